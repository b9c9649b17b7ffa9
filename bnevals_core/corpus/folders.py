"""Finds the case files and the fixtures in their folders, so that no case is left out in silence."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

SCHEMA_ENDING = ".schema.json"

# Under these endings a case may have been saved by mistake. Manuals, scripts and backups may quote one.
_SLIPS = ("", ".txt", ".jsn", ".jsonc", ".json5", ".jsonl", ".yaml", ".yml")
_CASE_KEYS = (rb"\bprompt[\"']?\s*:", rb"\bassertions[\"']?\s*:")
_GLANCE = 2**20
# Hidden files and folders, and what editors, word processors and archivers leave behind.
_DROPPINGS = (".", "#", "~$", "__MACOSX")


def case_files(folder: Path, problems: list[str]) -> list[Path]:
    """The JSON files under `folder`, in order. What is amiss is added to `problems`."""
    found = []
    for file in _walk(folder, set(), problems):
        if not has_ending(file, ".json"):
            if _is_misnamed_case(file):
                problems.append(f"{file}: looks like a case, but only .json files are read. Rename it, or move it out.")
        elif not file.is_file():
            problems.append(f"{file}: is a broken link, or not an ordinary file")
        elif not has_ending(file, SCHEMA_ENDING):
            found.append(file)
    return found


def fixture_files(folder: Path, problems: list[str]) -> list[Path]:
    """What seems meant as a fixture under `folder`, in order. What is amiss is added to `problems`."""
    return [file for file in _walk(folder, set(), problems) if has_ending(file, ".html", ".htm", ".html.txt")]


def has_ending(file: Path, *endings: str) -> bool:
    """Whether the name ends so, in any case of letters."""
    return file.name.lower().rstrip().endswith(endings)


def _is_misnamed_case(file: Path) -> bool:
    # With a JSON file of the same name beside it, it is that case's source or draft.
    if file.suffix.lower() not in _SLIPS or not file.is_file() or file.with_suffix(".json").exists():
        return False
    try:
        with file.open("rb") as opened:
            start = opened.read(_GLANCE).replace(b"\0", b"")  # Without its zeros, UTF-16 reads as ASCII.
    except OSError:
        return False
    return all(re.search(key, start) for key in _CASE_KEYS)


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
