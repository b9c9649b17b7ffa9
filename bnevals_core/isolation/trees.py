"""Lists and hashes sets of files. Paths are plain strings, since this runs at every start."""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tarfile import TarInfo

Files = Mapping[str, str]
"""Files of the host, by the path (with forward slashes) that each is to have elsewhere."""


def walk(folder: Path | str, at: str, skip: Collection[str] = ()) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All that is under `folder`, with the path that it would have under `at`. Links are listed, never followed."""
    with os.scandir(folder) as listing:
        entries = sorted((entry for entry in listing if entry.name not in skip), key=lambda entry: entry.name)
    for entry in entries:
        place = f"{at}/{entry.name}"
        yield place, entry
        if entry.is_dir(follow_symlinks=False):
            yield from walk(entry.path, place, skip)


def is_special(entry: os.DirEntry[str]) -> bool:
    """Whether it is a socket, a pipe or a device: a way to talk to the host, even on a read-only disk."""
    return not (entry.is_symlink() or entry.is_file() or entry.is_dir())


def hash_file(path: str) -> str:
    """SHA-256 of a file's content."""
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        hashed = hashlib.sha256()
        while block := file.read(2**16):
            hashed.update(block)
    return hashed.hexdigest()


def readable(member: "TarInfo") -> "TarInfo":
    """An archive's member that any user can read, with nothing of its owner on the host."""
    member.mode = 0o755 if member.isdir() or member.mode & 0o100 else 0o644
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member
