"""Reads one case file or one template file, and says what is wrong with it in the owner's terms."""

import io
import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bnevals_core.corpus.case import Case
from bnevals_core.corpus.strict_json import field_name, not_unicode, parse_json
from bnevals_core.errors import CorpusError
from bnevals_core.inert import excerpt

CASE_LIMIT = 1024 * 1024
TEMPLATE_LIMIT = 256 * 1024


# Pydantic speaks of Python's types, and the owner wrote JSON.
_WORDING = {
    "missing": "is missing",
    "dict_type": "should be an object, {...}",
    "model_type": "should be an object, {...}",
    "list_type": "should be a list, [...]",
    "tuple_type": "should be a list, [...]",
    "string_type": "should be text in double quotes",
    "int_type": "should be a whole number such as 2, without quotes",
}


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


def validate_case(fields: dict[str, Any]) -> Case:
    """The case that `fields` describe. Raises `CorpusError` with a line for each fault."""
    if is_blank(fields):
        raise CorpusError(f"the case {fields.get('id')!r} is still blank. Write its prompt and its assertions.")
    try:
        return Case.model_validate(fields)
    except ValidationError as error:
        raise CorpusError(*case_problems(error)) from None


def is_blank(fields: dict[str, Any]) -> bool:
    """Whether the case is as `corpus new` left it."""
    return fields.get("prompt") == "" and fields.get("assertions") == []


def case_problems(error: ValidationError) -> list[str]:
    """One line for each fault, such as `assertions[0].value: is missing`."""
    problems = []
    for fault in error.errors(include_url=False):
        message = _WORDING.get(fault["type"]) or fault["msg"].removeprefix("Value error, ").replace("Input sh", "sh", 1)
        if fault["type"] == "literal_error":
            message += f", not {excerpt(repr(fault['input']), 60)}"
        problems.append(f"{field_name(fault['loc'])}: {message}" if fault["loc"] else message)
    return list(dict.fromkeys(problems))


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
