"""Reads files whose size and kind cannot be trusted."""

import stat
from pathlib import Path

MIB = 2**20


class TooLargeError(ValueError):
    """Something passes its size limit."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"is larger than {limit / MIB:g} MiB")


def read_limited(path: Path, limit: int) -> bytes:
    """The content of a regular file of at most `limit` bytes. A pipe or a device would never end."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("is not a regular file")
    if status.st_size > limit:
        raise TooLargeError(limit)
    with path.open("rb") as file:
        return file.read(status.st_size)
