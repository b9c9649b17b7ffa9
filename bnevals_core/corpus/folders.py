"""Finds the case files and the fixtures in their folders, so that no case is left out in silence."""

import difflib
import os
import re
import unicodedata
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from bnevals_core.corpus.reading import YAML_ENDINGS, has_ending, read_template
from bnevals_core.support.errors import CorpusError

SCHEMA_ENDING = ".schema.json"

# Under these endings a case may have been saved by mistake. Manuals, scripts and backups may quote one.
_SLIPS = ("", ".txt", ".jsn", ".jsonc", ".json5", ".jsonl")
_CASE_KEYS = (rb"\bprompt[\"']?\s*:", rb"\bassertions[\"']?\s*:")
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
            if (keys := _case_keys(file)) is None or any(keys):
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
    return all(_case_keys(file) or [False])


def _case_keys(file: Path) -> list[bool] | None:
    """Whether the file holds each of a case's telling keys, or None if it cannot be read."""
    try:
        with file.open("rb") as opened:
            start = opened.read(_GLANCE).replace(b"\0", b"")  # Without its zeros, UTF-16 reads as ASCII.
    except OSError:
        return None
    return [bool(re.search(key, start, re.IGNORECASE)) for key in _CASE_KEYS]


@dataclass(frozen=True)
class Fixtures:
    """A folder of reference answers."""

    templates: dict[str, str] = field(default_factory=dict)
    files: dict[str, Path] = field(default_factory=dict)
    """Both by their case's id."""
    unused: list[str] = field(default_factory=list)
    """Each file that is no case's, and why."""


def read_fixtures(folder: Path, case_ids: Collection[str], problems: list[str]) -> Fixtures:
    """Each case's `<id>.html`, directly in the folder or in any subfolder. What is amiss is added to `problems`."""
    ids = {canonical(case_id).strip(): case_id for case_id in case_ids}
    found, strays = Fixtures(), []
    for file in _walk(folder, set(), problems):
        if not has_ending(file, ".html", ".htm", ".html.txt"):
            continue
        name = canonical(file.relative_to(folder).with_suffix("").as_posix())
        case_id = ids.get(name) or ids.get(name.rpartition("/")[2])
        if not has_ending(file, ".html"):
            found.unused.append(f"{file}: a fixture's name must end in .html")
        elif case_id is None:
            strays.append(file)
        elif (first := found.files.setdefault(case_id, file)) != file:
            problems.append(f"{file}: is a second fixture for {case_id!r}, after {first}. Keep one.")
        elif not file.is_file():
            problems.append(f"{file}: is a broken link, or not an ordinary file")
        else:
            try:
                found.templates[case_id] = read_template(file)
            except CorpusError as error:
                problems += error.problems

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
    path = PureWindowsPath(case_id)
    return bool(path.anchor) or os.pardir in path.parts


def canonical(name: str) -> str:
    """One spelling of a name. macOS may store the accents in a file's name apart from their letters."""
    return unicodedata.normalize("NFC", name)
