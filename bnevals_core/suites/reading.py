"""Reads files that cannot be trusted, and keeps the small JSON files of the user's data folder."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from bnevals_core.support import jsontext
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import data_folder, to_json, write_atomically
from bnevals_core.support.validation import problems_of

MIB = 2**20


class TooLargeError(ValueError):
    """Something passes its size limit."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"is larger than {limit / MIB:g} MiB")


def _is_one(number: object) -> object:
    if jsontext.json_type(number) != "number":
        raise ValueError("should be the number 1")
    if number != 1:
        raise ValueError(f"is {number}, and this version of bn-evals reads only 1")
    return number


FormatOne = Annotated[int, BeforeValidator(_is_one)]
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


class DataFile(BaseModel):
    """A file of the data folder, changed under a lock and replaced whole. A subclass gives its name and its fields."""

    model_config = ConfigDict(defer_build=True)

    file_name: ClassVar[str]
    format: FormatOne = 1

    @classmethod
    def read(cls) -> Self:
        """What the file holds. A damaged one is refused, since starting afresh would forget which keys are trusted."""
        path = data_folder() / cls.file_name
        try:
            return cls.model_validate(jsontext.parse_file(path.read_bytes()))
        except FileNotFoundError:
            return cls()
        except ValueError as error:
            problem = problems_of(error)[0] if isinstance(error, ValidationError) else error
            raise RefusedError(f"{path} cannot be used, and was left as it is: {problem}") from error

    @classmethod
    @contextmanager
    def editing(cls) -> Iterator[Self]:
        """Changes are saved if the block ends well."""
        from filelock import FileLock

        folder = data_folder()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / f"{cls.file_name}.lock"):
            content = cls.read()
            yield content
            write_atomically(folder / cls.file_name, to_json(content, indent=2) + "\n")
