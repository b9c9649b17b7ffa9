"""Lists and hashes a folder's files without following a link."""

import hashlib
import io
import stat
from collections import deque
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bnevals_core.audit.findings import Finding
from bnevals_core.corpus.folders import canonical
from bnevals_core.store.folder import CASES, JOURNAL, MANIFEST, SIGNATURE

RUN_FILES = (MANIFEST, CASES, JOURNAL)
MIB = 2**20

_MOST_ENTRIES = 1000
_MOST_BYTES = 4096 * MIB
# These are parsed whole, in memory.
_LIMITS = {MANIFEST: 32 * MIB, CASES: 256 * MIB, SIGNATURE: 256 * MIB}
# What Windows and macOS leave in a folder or a zip. Git's files and our lock start with a dot.
_LITTER = ("Thumbs.db", "desktop.ini", "__MACOSX")


class File(NamedTuple):
    """An ordinary file of the folder."""

    path: Path
    digest: str


def hash_files(folder: Path, faults: list[Finding]) -> dict[str, File]:
    """Each file by its relative path. Only these may be opened: the rest are faults, or hidden."""
    files: dict[str, File] = {}
    waiting, entries, room = deque([folder]), 0, _MOST_BYTES
    while waiting:
        for path in sorted(waiting.popleft().iterdir()):
            if path.name.startswith(".") or path.name in _LITTER:
                continue
            if (entries := entries + 1) > _MOST_ENTRIES:
                faults.append(Finding("the folder", f"holds more than {_MOST_ENTRIES:,} files, which no run needs"))
                return files
            name, status = canonical(path.relative_to(folder).as_posix()), path.lstat()
            if stat.S_ISDIR(status.st_mode):
                waiting.append(path)
            elif not stat.S_ISREG(status.st_mode):
                faults.append(Finding(name, "is a link or a special file, and was not opened"))
            elif status.st_size > (limit := min(room, _LIMITS.get(name, room))):
                faults.append(Finding(name, "is too large to check", f"over {limit // MIB:,} MiB"))
            elif name in files:
                faults.append(Finding(name, "is the name of two files"))
            else:
                room -= status.st_size
                files[name] = File(path, digest_of(path.open("rb")))
    return files


def digest_of(file: BinaryIO) -> str:
    """SHA-256, with every line ending read as a line feed, since a git checkout may change them."""
    total = hashlib.sha256()
    with io.TextIOWrapper(file, encoding="latin-1") as text:
        while piece := text.read(MIB):
            total.update(piece.encode("latin-1"))
    return total.hexdigest()
