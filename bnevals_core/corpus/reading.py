"""Reads one case file or one template file, and says what is wrong with it in the owner's terms."""

import io
import json
from pathlib import Path
from typing import Any

from bnevals_core.scoring.case import TEMPLATE_LIMIT, Case, validate_case
from bnevals_core.support.errors import CorpusError
from bnevals_core.support.strict_json import not_unicode, parse_json

CASE_LIMIT = 1024 * 1024


def read_case(path: str | Path) -> Case:
    """The case in a file. It needs no prompt or tier, since scoring does not."""
    fields = read_fields(Path(path))
    try:
        return validate_case(fields)
    except CorpusError as error:
        raise _in_file(path, error) from None


def read_template(path: str | Path) -> str:
    """The template in a file, trimmed as a model's answer is, with every line ending made a line feed."""
    data = _read_bytes(Path(path), TEMPLATE_LIMIT, "a template may hold 256 KiB")
    try:
        # The same encodings as a case file, by the same call that json.loads makes.
        return io.TextIOWrapper(io.BytesIO(data), encoding=json.detect_encoding(data)).read().strip()
    except UnicodeDecodeError as error:
        raise CorpusError(f"{path}: {not_unicode(error)}") from None


def read_fields(path: Path) -> dict[str, Any]:
    """The JSON object in a case file, not yet validated, less the `$schema` that only editors read."""
    data = _read_bytes(path, CASE_LIMIT, "a case file may hold 1 MiB")
    try:
        fields = parse_json(data)
    except CorpusError as error:
        raise _in_file(path, error) from None
    if not isinstance(fields, dict):
        raise CorpusError(f"{path}: should hold one case as a JSON object, {{...}}. Give each case a file of its own.")
    fields.pop("$schema", None)
    return fields


def _in_file(path: str | Path, error: CorpusError) -> CorpusError:
    return CorpusError(*(f"{path}: {problem}" for problem in error.problems))


def _read_bytes(path: Path, limit: int, rule: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise CorpusError(f"{path}: cannot be read ({error.strerror})") from None
    if len(data) > limit:
        raise CorpusError(f"{path}: is too large: {rule}")
    return data
