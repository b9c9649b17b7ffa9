"""Reads files whose size, kind and format cannot be trusted."""

import stat
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

MIB = 2**20


class TooLargeError(ValueError):
    """Something passes its size limit."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"is larger than {limit / MIB:g} MiB")


def _is_one(number: int) -> int:
    if number != 1:
        raise ValueError(f"is {number}, and this version of bn-evals reads only 1")
    return number


FormatOne = Annotated[int, AfterValidator(_is_one)]
"""The `format` of a file. `Literal[1]` would let `true` through."""


def read_limited(path: Path, limit: int) -> bytes:
    """The content of a regular file of at most `limit` bytes. A pipe or a device would never end."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ValueError("is not a regular file")
    if status.st_size > limit:
        raise TooLargeError(limit)
    with path.open("rb") as file:
        return file.read(status.st_size)
