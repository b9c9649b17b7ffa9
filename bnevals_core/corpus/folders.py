"""Finds the case files and the fixtures in their folders, so that no case is left out in silence."""

import difflib
import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from bnevals_core.corpus.reading import YAML_ENDINGS, has_ending, read_template
from bnevals_core.model.framework import FRAMEWORKS
from bnevals_core.support.errors import CorpusError

K = TypeVar("K")

SCHEMA_ENDING = ".schema.json"

# Under these endings a case may have been saved by mistake. Manuals, scripts and backups may quote one.
_SLIPS = ("", ".txt", ".jsn", ".jsonc", ".json5", ".jsonl")
_CASE_KEY = re.compile(rb"\b(prompt|assertions|steps)[\"']?\s*:")
_LEAVES_FOLDER = re.compile(r"^(?:[/\\]|[A-Za-z]:)|(?:^|[/\\])\.\.(?:$|[/\\])")
_GLANCE = 2**20
# Hidden files and folders, and what editors, word processors and archivers leave behind.
_DROPPINGS = (".", "#", "~$", "__MACOSX")
# Guessing is slow, and a crowd of strays means part of a corpus rather than a slip of the pen.
_MOST_GUESSES = 10


def case_files(folder: Path, problems: list[str]) -> list[Path]:
    """The JSON files under `folder`, and the YAML files that look like cases. What is amiss is added to `problems`."""
    found = []
    for file in _walk(folder, set(), problems):
        if not has_ending(file, ".json", *YAML_ENDINGS):
            if _is_misnamed_case(file):
                problems.append(
                    f"{file}: looks like a case, but only .json, .yaml and .yml are read. Rename it, or move it out."
                )
        elif not file.is_file():
            problems.append(f"{file}: is a broken link, or not an ordinary file")
        elif has_ending(file, *YAML_ENDINGS):
            # Other programs' YAML may use what a case cannot, such as tags, and must stop nothing.
            if (keys := _case_keys(file)) is None or keys - {b"steps"}:
                found.append(file)
        elif not has_ending(file, SCHEMA_ENDING):
            found.append(file)
    return found


def _is_misnamed_case(file: Path) -> bool:
    # With a case file of the same name beside it, it is that case's source or draft.
    if file.suffix.lower() not in _SLIPS or not file.is_file():
        return False
    if any(file.with_suffix(ending).exists() for ending in (".json", *YAML_ENDINGS)):
        return False
    return {b"prompt"} < (_case_keys(file) or set())


def _case_keys(file: Path) -> set[bytes] | None:
    """The keys of a case that the file holds, or None if it cannot be read."""
    try:
        with file.open("rb") as opened:
            start = opened.read(_GLANCE).replace(b"\0", b"")  # Without its zeros, UTF-16 reads as ASCII.
    except OSError:
        return None
    return set(_CASE_KEY.findall(start.lower()))


@dataclass(frozen=True)
class Fixtures:
    """A folder of reference answers."""

    templates: dict[str, str] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    """Both by their case's id."""
    controls: dict[tuple[str, str], str] = field(default_factory=dict)
    control_files: dict[tuple[str, str], Path] = field(default_factory=dict)
    """An app's answers in other frameworks, by its id and the framework's key."""
    unused: list[str] = field(default_factory=list)
    """Each file that is no case's, and why."""


def read_fixtures(folder: Path, case_ids: Collection[str], problems: list[str], apps: Collection[str] = ()) -> Fixtures:
    """Each case's `<id>.html`, and `<id>.<framework>.html` of the `apps` among them, in the folder or any subfolder.

    What is amiss is added to `problems`.
    """
    ids = {canonical(case_id).strip(): case_id for case_id in case_ids}
    found, strays = Fixtures(), []

    def keep(file: Path, key: K, files: dict[K, Path], texts: dict[K, str]) -> None:
        if (first := files.setdefault(key, file)) != file:
            problems.append(f"{file}: is a second fixture for {case_id or app!r}, after {first}. Keep one.")
        elif not file.is_file():
            problems.append(f"{file}: is a broken link, or not an ordinary file")
        else:
            try:
                texts[key] = read_template(file)
            except CorpusError as error:
                problems.extend(error.problems)

    for file in _walk(folder, set(), problems):
        if not has_ending(file, ".html", ".htm", ".html.txt"):
            continue
        name = canonical(file.relative_to(folder).with_suffix("").as_posix())
        stem, _, framework = name.rpartition(".")
        case_id, app = (ids.get(one) or ids.get(one.rpartition("/")[2]) for one in (name, stem))
        if not has_ending(file, ".html"):
            found.unused.append(f"{file}: a fixture's name must end in .html")
        elif case_id is not None:
            keep(file, case_id, found.files, found.templates)
        elif app is not None and app in apps:
            keep(file, (app, framework.lower()), found.control_files, found.controls)
            if framework.lower() not in FRAMEWORKS:
                found.unused.append(f"{file}: only a run with an arm in {framework!r} can check it")
        else:
            strays.append(file)

    lacking = {case_id.lower(): case_id for case_id in case_ids if case_id not in found.files}
    for file in strays:
        close = difflib.get_close_matches(file.stem.lower(), lacking, n=1) if len(strays) <= _MOST_GUESSES else []
        guess = f" Did you mean {lacking[close[0]]}.html?" if close else ""
        found.unused.append(f"{file}: no case has the id {file.stem!r}.{guess}")
    return found


def _walk(folder: Path, seen: set[Path], problems: list[str]) -> Iterator[Path]:
    # Links to folders are followed, but each folder only once, since links can form a loop.
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    try:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith(_DROPPINGS):
                continue
            if entry.is_dir():
                yield from _walk(Path(entry.path), seen, problems)
            else:
                yield Path(entry.path)
    except OSError as error:
        problems.append(f"{error.filename}: cannot be read ({error.strerror})")


def fixtures_beside(corpus: Path) -> Path:
    """Where the fixtures of a corpus are, unless the owner says otherwise."""
    return Path(os.path.normpath(corpus / os.pardir / "fixtures"))


def leaves_folder(case_id: str) -> bool:
    """Whether a file named after this id would lie outside its folder, on any system."""
    return bool(_LEAVES_FOLDER.search(case_id))


def canonical(name: str) -> str:
    """One spelling of a name. macOS may store the accents in a file's name apart from their letters."""
    return unicodedata.normalize("NFC", name)
