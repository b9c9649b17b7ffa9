"""Finds the case files and the fixtures in their folders, so that none is left out in silence."""

import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

SCHEMA_ENDING = ".schema.json"

# Endings of files that were surely meant to be read, by the ending that they should have had.
_MISNAMED = {
    ".json": (".json.txt", ".jsonc", ".json5", ".jsonl", ".yaml", ".yml"),
    ".html": (".html.txt", ".htm"),
}
# Hidden files and folders, and what editors, word processors and archivers leave behind.
_DROPPINGS = (".", "#", "~$", "__MACOSX")


def case_files(folder: Path, problems: list[str]) -> list[Path]:
    """The case files under `folder`, in order. What is amiss is added to `problems`."""
    return [file for file in _find(folder, ".json", problems) if not file.name.endswith(SCHEMA_ENDING)]


def fixture_files(folder: Path, problems: list[str]) -> list[Path]:
    """The fixtures under `folder`, in order. What is amiss is added to `problems`."""
    return _find(folder, ".html", problems)


def _find(folder: Path, ending: str, problems: list[str]) -> list[Path]:
    found = []
    for entry in _walk(folder, set(), problems):
        name = entry.name.lower().rstrip()
        if name.endswith(_MISNAMED[ending]):
            problems.append(f"{entry.path}: only files that end in {ending} are read. Rename it, or move it out.")
        elif name.endswith(ending) and not entry.is_file():
            problems.append(f"{entry.path}: is a broken link, or not an ordinary file")
        elif name.endswith(ending):
            found.append(Path(entry.path))
    return found


def _walk(folder: Path, seen: set[Path], problems: list[str]) -> Iterator[os.DirEntry[str]]:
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
                yield entry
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
