"""JSON as JavaScript reads and writes it, so that a suite scores here what it scores in Nimbus."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any, Literal, NoReturn

from bnevals_core.support.errors import CorpusError
from bnevals_core.support.strict_json import decoded, not_json

JsonType = Literal["string", "number", "boolean", "null", "array", "object"]

MAX_DEPTH = 64
"""How deep a value in a suite or a reply may be nested."""
# Far past any depth that a format here accepts, and well inside Python's recursion limit.
_PRUNED_AT = 128
_STRING = r'"(?:[^"\\]++|\\.)*+"?'
_STRING_OR_BRACKET = re.compile(rf"{_STRING}|[\[\]{{}}]", re.DOTALL)
_STRING_OR_INFINITY = re.compile(rf"({_STRING})|Infinity")


def _number(text: str) -> int | float:
    """The nearest double. A whole one becomes the integer that JavaScript would print for it."""
    value = float(text)
    if not value.is_integer() or abs(value) >= 1e21:
        return value
    return int(value) if abs(value) <= 2**53 else int(Decimal(repr(value)))


def _not_json(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_decode = json.JSONDecoder(parse_int=_number, parse_float=_number, parse_constant=_not_json).decode


def parse(text: str) -> Any:
    """The value of `text`, or `ValueError`. Nesting that would exhaust the stack is checked, then cut off."""
    try:
        return _decode(text)
    except RecursionError:
        return _parse_pruned(text)


def _parse_pruned(text: str) -> Any:
    layers: list[list[str]] = [[]]
    level = copied = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in "[{":
            level += 1
            if level % _PRUNED_AT == 0:
                layers[-1].append(text[copied : token.start()])
                layers.append([])
                copied = token.start()
        elif token[0] in "]}":
            if level % _PRUNED_AT == 0:
                if level == 0:
                    raise ValueError("a bracket closes nothing")
                _decode("".join(layers.pop()) + text[copied : token.end()])
                layers[-1].append(" null ")
                copied = token.end()
            level -= 1
    if level:
        raise ValueError("a bracket is never closed")
    return _decode("".join(layers[0]) + text[copied:])


def parse_file(data: bytes) -> Any:
    """The value in a file that a person saved, or `ValueError`."""
    try:
        return parse(decoded(data))
    except CorpusError as error:
        raise ValueError(str(error)) from error
    except json.JSONDecodeError as error:
        raise ValueError(not_json(error)) from error


def encode(value: object, *, indent: int | None = None) -> bytes:
    """UTF-8 JSON with non-ASCII text left raw and lone surrogates escaped. Infinity is `1e999`, which reads back."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, separators=(",", ": " if indent else ":"))
    if "Infinity" in text:
        text = _STRING_OR_INFINITY.sub(lambda token: token[1] or "1e999", text)
    return text.encode("utf-8", "backslashreplace")


def json_type(value: object) -> JsonType:
    """What JSON calls `value`. Unlike in Python, a boolean is not a number."""
    match value:
        case bool():
            return "boolean"
        case int() | float():
            return "number"
        case str():
            return "string"
        case list():
            return "array"
        case dict():
            return "object"
    return "null"


def depth(value: object) -> int:
    """0 for a scalar; for a container, 1 more than its deepest member."""
    levels, members = 0, [value]
    while containers := [member for member in members if isinstance(member, list | dict)]:
        levels += 1
        members = [inner for outer in containers for inner in (outer.values() if isinstance(outer, dict) else outer)]
    return levels


def utf16(text: str) -> bytes:
    """The form in which JavaScript sorts and counts a string."""
    return text.encode("utf-16-be", "surrogatepass")


def in_property_order(keys: Iterable[str]) -> list[str]:
    """Keys as JavaScript visits them: array indices first, ascending, then the others as they came."""

    def rank(key: str) -> int:
        return min(int(key), 2**32 - 1) if re.fullmatch("0|[1-9][0-9]{0,9}", key) else 2**32 - 1

    return sorted(keys, key=rank)
