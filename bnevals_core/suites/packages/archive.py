"""A package as one `.tgz` file. Archives are unpacked in memory, and never by the paths that they name."""

import gzip
import io
import os
import tarfile
import zlib
from pathlib import PurePosixPath

from bnevals_core.suites.packages.files import MAX_BYTES, MAX_ENTRIES, Files, belongs
from bnevals_core.suites.reading import MIB, TooLargeError
from bnevals_core.support import jsontext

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
