"""Which files make up a package. They are read once, so the bytes that are checked are the bytes that run."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from bnevals_core.suites.packages.manifest import MANIFEST
from bnevals_core.suites.reading import MIB, read_limited
from bnevals_core.support import jsontext

Files = Mapping[str, bytes]
"""Contents by relative path, with `/` between the parts."""

MAX_BYTES = 200 * MIB
MAX_ENTRIES = 5000
_FOLDERS = ("dist", "evals")


def belongs(name: str) -> bool:
    """Whether a relative path is part of a package."""
    top, inside, _ = name.partition("/")
    return top in _FOLDERS if inside else top == MANIFEST or bool(re.fullmatch(r"(?i)(readme|license)(\.\w+)?", top))


def read_files(folder: Path) -> dict[str, bytes]:
    """The package's files in `folder`. Raises `ValueError` for links, special files and too much."""
    files: dict[str, bytes] = {}
    room = MAX_BYTES
    for count, path in enumerate(_entries(folder), start=1):
        name = path.relative_to(folder).as_posix()
        if count > MAX_ENTRIES:
            raise ValueError(f"has more than {MAX_ENTRIES} files and folders")
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            raise ValueError(f"{name} is a link or a special file, which a package cannot hold")
        if path.is_file():
            if name in _FOLDERS:
                raise ValueError(f"{name} should be a folder")
            if path.stat().st_size > room:
                raise ValueError(f"is larger than {MAX_BYTES // MIB} MiB")
            files[name] = read_limited(path, room)
            room -= len(files[name])
    return files


def _entries(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name in _FOLDERS:
            yield path
            yield from path.rglob("*")
        elif belongs(path.name):
            yield path


def write_files(files: Files, folder: Path) -> None:
    """Put the files in a new folder, readable by a sandbox's user whatever our umask is."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def sha256(data: bytes) -> str:
    """In lower-case hex."""
    return hashlib.sha256(data).hexdigest()


def files_digest(files: Files) -> str:
    """One hash of all names and contents, as Nimbus computes it."""
    lines = sorted((f"{name}\0{sha256(content)}\n" for name, content in files.items()), key=jsontext.utf16)
    return sha256("".join(lines).encode("utf-8", "surrogatepass"))
