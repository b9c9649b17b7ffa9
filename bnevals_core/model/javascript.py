"""JavaScript's view of the values in a case, since that is how a template prints and compares them."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from bnevals_core.support.strict_json import PaddedFloat

_SPACE = re.compile("[\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]+")
_STRICT_JSON = json.JSONEncoder(allow_nan=False)


def collapse_space(text: str) -> str:
    """`text` with each run of JavaScript's white space as one space, and none at the ends."""
    return _SPACE.sub(" ", text).strip(" ")


def same_json(left: Any, right: Any) -> bool:
    """Deep equality, where 1 is 1.0 but is not true."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(value, right[key]) for key, value in left.items())
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _print_number(number: float) -> str:
    shortest = Decimal(repr(float(number or 0))).normalize()
    return format(shortest, "f" if -7 < shortest.adjusted() < 21 else "e")


def _print(value: Any) -> str:
    match value:
        case str():
            return value
        case bool():
            return str(value).lower()
        case int() | float() if abs(value) < 1e308:
            return _print_number(value)
        case list():
            return ",".join("" if item is None else _print(item) for item in value)
    raise ValueError("must be text or a number, not null" if value is None else "must be text or a number")


def texts_in(data: Any) -> Iterator[str]:
    """Every text and number in JSON data, at any depth, as a template would print it."""
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from texts_in(item)
    elif isinstance(data, str) or (isinstance(data, int | float) and not isinstance(data, bool) and abs(data) < 1e308):
        yield _print(data)


def _as_text(value: Any) -> str:
    if isinstance(value, PaddedFloat):
        raise ValueError(f"is read as the number {_print(value)}. To keep its zeros, put it in quotes.")
    return _print(value)


def _filled(text: str) -> str:
    if not text:
        raise ValueError("must not be empty")
    return text


_FILLED_IN_SCHEMA = Field(json_schema_extra={"minLength": 1})

Text = Annotated[str, BeforeValidator(_as_text, json_schema_input_type=str | float | bool)]
"""Text to compare with. A number or a boolean is printed as a template would print it."""

SearchText = Annotated[Text, AfterValidator(_filled), _FILLED_IN_SCHEMA]
"""Text to search for. The empty text is found everywhere, so it is refused."""

Name = Annotated[str, AfterValidator(_filled), _FILLED_IN_SCHEMA]
"""A selector, or the name of something."""


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_$][A-Za-z0-9_$]*", name):
        raise ValueError(f"no template could use the name {name!r}; keep to letters, digits, _ and $")
    return name


Identifier = Annotated[Name, AfterValidator(_identifier)]
"""A name that an expression can use."""


_FUNCTION_START = re.compile(
    r"(?:\s|//.*\n|/\*(?s:.*?)\*/)*+(?:async\b\s*)?(?:(?P<only>[\w$]+)\s*=>|(?P<keyword>function\b[\s\w$]*)?\()"
)
_PARENTHESIS_OR_STRING = re.compile(r"""[()]|(["'`])(?:\\.|(?!\1).)*+\1?""", re.DOTALL)


def parameters_of(function: str) -> str:
    """The parameters in a function's source, as they are written. Raises `ValueError` if it starts as no function."""
    if start := _FUNCTION_START.match(function):
        if start["only"]:
            return start["only"]
        depth = 1
        for token in _PARENTHESIS_OR_STRING.finditer(function, start.end()):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if depth == 0:
                if start["keyword"] or function[token.end() :].lstrip().startswith("=>"):
                    return collapse_space(function[start.end() : token.start()])
                break
    raise ValueError("should be a JavaScript function, such as (id) => todos.set(...)")


def only_json(value: Any) -> Any:
    """Refuses what a program can put in a case and a file cannot, such as NaN or a set."""
    try:
        _STRICT_JSON.encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise ValueError(f"must be JSON data: {error}") from None
    return value


def _whole(number: Any) -> Any:
    return int(number) if isinstance(number, float) and number.is_integer() else number


Count = Annotated[int, Field(ge=0, strict=True), BeforeValidator(_whole)]
"""How many: 2 or 2.0, but not true or "2"."""
