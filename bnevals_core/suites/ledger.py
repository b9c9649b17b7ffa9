"""The small JSON files in the user's data folder: numbered by format, changed under a lock and replaced whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from bnevals_core.suites.errors import field_problems
from bnevals_core.suites.reading import FormatOne
from bnevals_core.support import jsontext
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import data_folder, to_json, write_atomically


class Ledger(BaseModel):
    """A subclass gives the file's name and its fields."""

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
            problem = field_problems(error)[0] if isinstance(error, ValidationError) else error
            raise RefusedError(f"{path} cannot be used, and was left as it is: {problem}") from error

    @classmethod
    @contextmanager
    def editing(cls) -> Iterator[Self]:
        """Changes are saved if the block ends well."""
        from filelock import FileLock

        folder = data_folder()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / f"{cls.file_name}.lock"):
            ledger = cls.read()
            yield ledger
            write_atomically(folder / cls.file_name, to_json(ledger, indent=2) + "\n")
