"""Reads one case file or one template file, and says what is wrong with it in the owner's terms."""

import io
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bnevals_core.corpus.case import Case
from bnevals_core.errors import CorpusError
from bnevals_core.inert import excerpt

CASE_LIMIT = 1024 * 1024
TEMPLATE_LIMIT = 256 * 1024
DEPTH_LIMIT = 64

_TOO_DEEP = f"is nested more than {DEPTH_LIMIT} levels deep"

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
        raise CorpusError(f"{path}: {_not_unicode(error)}") from None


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


def parse_json(data: bytes | str, *, one_line: bool = False) -> Any:
    """JSON that has one meaning: no key given twice, no NaN or infinity, and no endless nesting.

    With `one_line`, `data` is a line of JSON Lines, whose number the caller gives.
    """
    try:
        value = json.loads(data, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        raise CorpusError(not_json(error, one_line=one_line)) from None
    except UnicodeDecodeError as error:
        raise CorpusError(_not_unicode(error)) from None
    except RecursionError:
        raise CorpusError(_TOO_DEEP) from None
    except ValueError:
        raise CorpusError("holds a number with too many digits") from None
    if isinstance(value, dict | list) and (problems := list(dict.fromkeys(_faults(value, ())))):
        raise CorpusError(*problems)
    return value


def case_problems(error: ValidationError) -> list[str]:
    """One line for each fault, such as `assertions[0].value: is missing`."""
    problems = []
    for fault in error.errors(include_url=False):
        message = _WORDING.get(fault["type"]) or fault["msg"].removeprefix("Value error, ").replace("Input sh", "sh", 1)
        if fault["type"] == "literal_error":
            message += f", not {excerpt(repr(fault['input']), 60)}"
        problems.append(f"{_field(fault['loc'])}: {message}" if fault["loc"] else message)
    return list(dict.fromkeys(problems))


def not_json(error: json.JSONDecodeError, *, one_line: bool = False) -> str:
    """Where typed JSON goes wrong, and the likely slip."""
    if not error.doc.strip():
        return "is empty"
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    if after.startswith(("//", "/*", "#")):
        cause = "JSON has no comments"
    elif after.startswith("```"):
        cause = "remove the Markdown fence around it"
    elif "trailing comma" in error.msg or (before.endswith(",") and after.startswith(("}", "]"))):
        cause = "JSON allows no comma before a closing bracket"
    elif after.startswith(("'", "\u2018", "\u2019", "\u201c", "\u201d")):
        cause = "JSON needs straight double quotes"
    elif error.msg.startswith("Invalid \\"):
        cause = "write a backslash as \\\\"
    elif error.msg.startswith("Invalid control"):
        cause = "inside quotes, write a line break as \\n and a tab as \\t"
    elif error.msg == "Extra data":
        cause = f"{after[:20]!r} follows the end of the JSON"
    else:
        cause = f"{error.msg.removesuffix(' at')} at {after[:20]!r}" if after else "it ends too early"
    if one_line:
        return f"column {error.pos + 1}: is not valid JSON: {cause}. Each input must be one JSON object on one line."
    return f"line {error.lineno}, column {error.colno}: is not valid JSON: {cause}"


def _in_file(path: str | Path, error: CorpusError) -> CorpusError:
    return CorpusError(*(f"{path}: {problem}" for problem in error.problems))


def _field(location: Sequence[str | int]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{excerpt(step, 60)}" for step in location)
    return "".join(steps).removeprefix(".")


def _read_bytes(path: Path, limit: int, rule: str) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise CorpusError(f"{path}: cannot be read ({error.strerror})") from None
    if len(data) > limit:
        raise CorpusError(f"{path}: is too large: {rule}")
    return data


@dataclass(frozen=True)
class _Repeated:
    """Stands in for the value of a key that was given more than once, until its place in the file is known."""

    times: int


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        found.update({key: _Repeated(times) for key, times in Counter(key for key, _ in pairs).items() if times > 1})
    return found


def _faults(parent: dict[str, Any] | list[Any], location: tuple[str | int, ...]) -> Iterator[str]:
    if len(location) >= DEPTH_LIMIT:
        yield f"{_field(location[:2])}: {_TOO_DEEP}"
        return
    for key, value in parent.items() if isinstance(parent, dict) else enumerate(parent):
        if isinstance(value, str):
            continue
        if isinstance(value, dict | list):
            yield from _faults(value, (*location, key))
        elif isinstance(value, _Repeated):
            yield f"{_field((*location, key))}: is given {value.times} times. Keep one."
        elif isinstance(value, float) and not math.isfinite(value):
            yield f"{_field((*location, key))}: should be a finite number. JSON has no NaN or Infinity."


def _not_unicode(error: UnicodeDecodeError) -> str:
    line = error.object.count(b"\n", 0, error.start) + 1
    return f"line {line}: is not valid {error.encoding.upper()} text. Save the file as UTF-8."
