"""Parses JSON that people type, and says what is wrong with it in their terms."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import webencodings

from bnevals_core.support.errors import CorpusError
from bnevals_core.support.text import excerpt

DEPTH_LIMIT = 64
TOO_DEEP = f"is nested more than {DEPTH_LIMIT} levels deep"


def decoded(data: bytes) -> str:
    """The text of a file that a person saved: UTF-8, or UTF-16 with its byte-order mark. Raises `CorpusError`."""
    try:
        text, _ = webencodings.decode(data, webencodings.UTF8, "strict")
    except UnicodeDecodeError as error:
        raise CorpusError(not_unicode(error)) from None
    if "\0" in text:
        raise CorpusError("holds zero bytes, so it is not UTF-8 text. Save the file as UTF-8.")
    return text


class PaddedFloat(float):
    """A number that a file spelt like `1.50`. Where text is wanted, the zero was probably meant."""


def parse_json(data: bytes | str, *, one_line: bool = False) -> Any:
    """JSON that has one meaning: no key given twice, no NaN or infinity, and no endless nesting.

    With `one_line`, `data` is a line of JSON Lines, whose number the caller gives.
    """
    try:
        value = json.loads(data, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        raise CorpusError(not_json(error, one_line=one_line)) from None
    except UnicodeDecodeError as error:
        raise CorpusError(not_unicode(error)) from None
    except RecursionError:
        raise CorpusError(TOO_DEEP) from None
    except ValueError:
        raise CorpusError("holds a number with too many digits") from None
    if isinstance(value, dict | list) and (problems := list(dict.fromkeys(_faults(value, ())))):
        raise CorpusError(*problems)
    return value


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


def not_unicode(error: UnicodeDecodeError) -> str:
    """Where a file stops being text."""
    line = error.object.count(b"\n", 0, error.start) + 1
    return f"line {line}: is not valid {error.encoding.upper()} text. Save the file as UTF-8."


def field_name(location: Sequence[str | int]) -> str:
    """A place in a file, such as `assertions[0].value`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{excerpt(step, 60)}" for step in location)
    return "".join(steps).removeprefix(".")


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
        yield f"{field_name(location[:2])}: {TOO_DEEP}"
        return
    for key, value in parent.items() if isinstance(parent, dict) else enumerate(parent):
        if isinstance(value, (str, int)):
            continue
        if isinstance(value, (dict, list)):
            yield from _faults(value, (*location, key))
        elif isinstance(value, _Repeated):
            yield f"{field_name((*location, key))}: is given {value.times} times. Keep one."
        elif isinstance(value, float) and not math.isfinite(value):
            yield f"{field_name((*location, key))}: should be a finite number. JSON has no NaN or Infinity."
