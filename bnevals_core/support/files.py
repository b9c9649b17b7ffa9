"""Reading, writing and hashing JSON and text, the same way everywhere."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any


def _plain(value: object) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True)
    raise TypeError(f"{type(value).__name__} is not JSON")


@cache
def _encoder(indent: int | None, sort_keys: bool) -> json.JSONEncoder:
    """Made once, and not looking for cycles, which end in a `RecursionError` anyway: both are slow on small values."""
    separators = (",", ":") if indent is None else None
    return json.JSONEncoder(
        default=_plain, indent=indent, sort_keys=sort_keys, separators=separators, check_circular=False
    )


def to_json(value: object, *, indent: int | None = None, sort_keys: bool = False) -> str:
    """ASCII JSON of plain data and models. Pydantic's own encoder refuses lone surrogates, which replies can hold."""
    return _encoder(indent, sort_keys).encode(value)


def digest(value: object) -> str:
    """SHA-256 of a value's JSON, whatever the order of its keys."""
    return hashlib.sha256(to_json(value, sort_keys=True).encode("ascii")).hexdigest()


def write_atomically(path: Path, content: bytes | str | Iterable[str]) -> None:
    """Replace `path` whole or not at all. Text is written as UTF-8, with lone surrogates as escapes."""
    pieces = [content] if isinstance(content, bytes | str) else content
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("wb") as file:
            for piece in pieces:
                file.write(piece.encode("utf-8", "backslashreplace") if isinstance(piece, str) else piece)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def data_folder() -> Path:
    """BNEVALS_DATA, or else the platform's usual place. It may not exist yet."""
    from platformdirs import user_data_path

    override = os.environ.get("BNEVALS_DATA")
    return Path(override).expanduser().absolute() if override else user_data_path("bn-evals", appauthor=False)


def within(path: Path, folder: Path) -> bool:
    """Whether `path` is `folder` or lies under it, by whatever links."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
