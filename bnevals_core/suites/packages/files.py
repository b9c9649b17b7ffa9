"""The files of a package, in a folder or as one `.tgz` archive.

They are read once, so the bytes that are checked are the bytes that run. An archive is unpacked in memory, and never
by the paths that it names.
"""

import gzip
import hashlib
import io
import os
import re
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from bnevals_core.suites.reading import MIB, TooLargeError, read_limited
from bnevals_core.support import jsontext

Files = Mapping[str, bytes]
"""Contents by relative path, with `/` between the parts."""

MANIFEST = "nimbus.extension.json"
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


MAX_PACKED_BYTES = 50 * MIB
_MAX_HEADER_BYTES = 2048 * MAX_ENTRIES
_MAX_NAME = 1024
_MAX_PART_BYTES = 255
_TOO_LARGE = f"unpacks to more than {MAX_BYTES // MIB} MiB"


def pack(files: Files) -> bytes:
    """The same files always give the same bytes. Raises `ValueError`."""
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w", encoding="utf-8") as archive:
        for name in sorted(files, key=jsontext.utf16):
            member = tarfile.TarInfo(_safe_name(name))
            member.size = len(files[name])
            archive.addfile(member, io.BytesIO(files[name]))
    packed = gzip.compress(plain.getbuffer(), mtime=0)
    if len(packed) > MAX_PACKED_BYTES:
        raise TooLargeError(MAX_PACKED_BYTES)
    return packed


def unpack(packed: bytes) -> dict[str, bytes]:
    """The package's files in an archive. Raises `ValueError`."""
    try:
        # Bounded before tarfile sees it, because tarfile believes the size of an extended header.
        plain = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(MAX_BYTES + _MAX_HEADER_BYTES + 1)
        if len(plain) > MAX_BYTES + _MAX_HEADER_BYTES:
            raise ValueError(_TOO_LARGE)
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:", encoding="utf-8") as archive:
            files = _read_members(archive)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, RecursionError) as error:
        raise ValueError(f"is neither a folder nor a sound .tgz archive ({error})") from error
    if clash := {str(parent) for name in files for parent in PurePosixPath(name).parents} & files.keys():
        raise ValueError(f"holds {min(clash)!r} as both a file and a folder")
    return {name: content for name, content in files.items() if belongs(name)}


def _read_members(archive: tarfile.TarFile) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    size = 0
    for count, member in enumerate(archive, start=1):
        name = _safe_name(member.name)
        size += member.size
        if count > MAX_ENTRIES:
            raise ValueError(f"has more than {MAX_ENTRIES} entries")
        if member.size < 0 or size > MAX_BYTES:
            raise ValueError(_TOO_LARGE)
        if member.isdir():
            continue
        if not member.isreg() or (content := archive.extractfile(member)) is None:
            raise ValueError(f"holds {name!r}, a link or a special file")
        if name in files:
            raise ValueError(f"holds {name!r} twice")
        files[name] = content.read()
    return files


def _safe_name(name: str) -> str:
    path = PurePosixPath(name)
    # The backslash and the colon would lead out of the folder on Windows.
    if path.is_absolute() or ".." in path.parts or set(name) & set("\\:\0") or len(name) > _MAX_NAME:
        raise ValueError(f"holds {name[:200]!r}, a path that could lead outside the package")
    if any(len(os.fsencode(part)) > _MAX_PART_BYTES for part in path.parts):
        raise ValueError(f"holds {name[:200]!r}, a name too long for a file")
    return str(path)
