"""The rubrics of tool suites.

`exact`, `json-match` and `one-of` are also those of Nimbus, the agent whose format suites follow. The others are ours.
"""

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import count, islice
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field, field_validator
from pydantic_core import SchemaError, SchemaValidator, core_schema

from bnevals_core import JsonValue, Mismatch, Rubric, ToolResult, hookimpl, json_type

_TYPES = ("string", "number", "boolean", "null", "array", "object")
_SHOWN = 160
_DIFF_LINES = 20


def _check_expression(expression: str) -> str:
    try:
        _searcher(expression)
    except SchemaError as error:
        raise ValueError(f"is not a regular expression that can be used ({str(error).splitlines()[-1]})") from error
    return expression


def _check_markers(pattern: Any) -> Any:
    if isinstance(pattern, dict) and pattern.keys() == {"$type", "$matches"} and pattern["$type"] == "string":
        if not isinstance(pattern["$matches"], str):
            raise ValueError("$matches should be a regular expression, as a string")
        _check_expression(pattern["$matches"])
    elif isinstance(pattern, dict) and "$type" in pattern and (len(pattern) > 1 or pattern["$type"] not in _TYPES):
        raise ValueError(f"$type stands alone and names one of {', '.join(_TYPES)}; $$type is the plain key")
    if isinstance(pattern, dict | list):
        for member in pattern.values() if isinstance(pattern, dict) else pattern:
            _check_markers(member)
    return pattern


_Pattern = Annotated[JsonValue, AfterValidator(_check_markers)]


class Exact(Rubric):
    """The text is `value`, character for character."""

    rubric: Literal["exact"]
    value: str

    def check(self, reply: ToolResult) -> None:
        if reply.text != self.value:
            raise Mismatch("text differs", _diff(self.value, reply.text))


class JsonMatch(Rubric):
    """The text is JSON that fits `value`: objects may have more keys, and `{"$type": T}` stands for any T."""

    rubric: Literal["json-match"]
    value: _Pattern

    def check(self, reply: ToolResult) -> None:
        _fit(self.value, reply.parsed(), "pattern did not match")


class OneOf(Rubric):
    """The text, or the JSON value at the pointer `path`, is one of `values`."""

    rubric: Literal["one-of"]
    values: list[JsonValue] = Field(min_length=1)
    path: str | None = None

    @field_validator("path")
    @classmethod
    def _is_pointer(cls, path: str | None) -> str:
        if path is None or path[:1] not in ("", "/"):
            raise ValueError('should be a JSON Pointer: "" or a string that starts with /')
        return path

    def check(self, reply: ToolResult) -> None:
        if self.path is None:
            candidates = [reply.text]
            with suppress(Mismatch):
                candidates.append(reply.parsed())
        else:
            candidates = [_follow(self.path, reply.parsed())]
        if all(
            any(_differences(value, found, as_pattern=False, more_keys=False))
            for value in self.values
            for found in candidates
        ):
            expected = f"one of {_show(self.values)}"
            raise Mismatch("value not in set", _difference(self.path or "", expected, _show(candidates[-1])))


class _Added(Rubric):
    yields: ClassVar[bool] = True
    """A plugin that has a rubric of the same name keeps it."""


class Contains(_Added):
    """The text holds `value`."""

    rubric: Literal["contains"]
    value: str = Field(min_length=1)

    def check(self, reply: ToolResult) -> None:
        if self.value not in reply.text:
            raise Mismatch("text is missing", f"expected {_show(self.value)}")


class Matches(_Added):
    """The regular expression `value` matches somewhere in the text."""

    rubric: Literal["matches"]
    value: Annotated[str, Field(min_length=1), AfterValidator(_check_expression)]

    def check(self, reply: ToolResult) -> None:
        if not _matches(self.value, reply.text):
            raise Mismatch("text does not match", f"expected {_show(self.value)}")


class Structured(_Added):
    """The structured output fits `value`, a pattern as in `json-match`."""

    rubric: Literal["structured"]
    value: _Pattern

    def check(self, reply: ToolResult) -> None:
        if reply.structured is None:
            raise Mismatch("no structured output")
        _fit(self.value, reply.structured, "structured output differs")


class Blocks(_Added):
    """The resources, images and other blocks that are not text fit the patterns in `value`, in order."""

    rubric: Literal["blocks"]
    value: list[_Pattern]

    def check(self, reply: ToolResult) -> None:
        _fit(self.value, list(reply.blocks), "blocks differ")


class Listing(_Added):
    """A listing has the members of `value`, by name, and no others. Each is a pattern, with no more keys."""

    rubric: Literal["listing"]
    value: list[_Pattern]

    def check(self, reply: ToolResult) -> None:
        expected, found = _by_name(self.value), _by_name(reply.parsed())
        if expected is None or found is None:
            raise Mismatch("listing differs", "the value and the reply should be arrays of objects with a name")
        if not all(isinstance(member["name"], str) for member in self.value):
            # A name that changes is a pattern, so only the order can pair the members.
            expected, found = (
                dict(zip(map(str, count()), members, strict=False)) for members in (self.value, reply.parsed())
            )
        changes = list(_added_and_removed(expected, found))
        for name in (name for name in expected if name in found):
            differences = _differences(expected[name], found[name], as_pattern=True, more_keys=False)
            changes += [f"changed {name}: {difference}" for difference in differences]
        if changes:
            more = [f"and {len(changes) - _DIFF_LINES} more"] if len(changes) > _DIFF_LINES else []
            raise Mismatch("listing differs", "\n".join(changes[:_DIFF_LINES] + more))


class AnyReply(_Added):
    """Any reply will do, so long as its error flag is as expected."""

    rubric: Literal["any"]

    def check(self, reply: ToolResult) -> None:
        pass


class Setup(_Added):
    """A call that is made for its effect on later ones. It earns nothing, and costs a case if it fails."""

    counts: ClassVar[bool] = False

    rubric: Literal["setup"]

    def check(self, reply: ToolResult) -> None:
        pass


def _searcher(expression: str) -> SchemaValidator:
    """Pydantic's engine takes linear time, so no suite and no reply can hold up the host, as they could with `re`."""
    return SchemaValidator(core_schema.str_schema(pattern=expression, regex_engine="rust-regex"))


def _matches(expression: str, text: str) -> bool:
    return _searcher(expression).isinstance_python(text.encode(errors="replace").decode())


def _fit(pattern: Any, found: Any, reason: str) -> None:
    if differences := list(islice(_differences(pattern, found, as_pattern=True, more_keys=True), 5)):
        raise Mismatch(reason, "\n".join(differences))


def _show(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN else f"{text[:_SHOWN]}..."


def _difference(pointer: str, expected: str, found: str) -> str:
    return f"at {pointer or 'the root'}: expected {expected}, found {found}"


def _by_name(members: Any) -> dict[str, Any] | None:
    """The members of a listing, if it is one. A name that comes again gets a number."""
    if not isinstance(members, list) or not all(isinstance(one, dict) and "name" in one for one in members):
        return None
    uses, named = Counter[str](), {}
    for member in members:
        name = member["name"] if isinstance(member["name"], str) else _show(member["name"])
        uses[name] += 1
        named[name if uses[name] == 1 else f"{name} ({uses[name]})"] = member
    return named


def _added_and_removed(expected: dict[str, Any], found: dict[str, Any]) -> Iterator[str]:
    yield from (f"removed {name}" for name in expected if name not in found)
    yield from (f"added {name}" for name in found if name not in expected)


def _differences(expected: Any, found: Any, pointer: str = "", *, as_pattern: bool, more_keys: bool) -> Iterator[str]:
    """Each place where `found` departs from `expected`. Markers and escapes are a pattern's alone."""
    deeper = partial(_differences, as_pattern=as_pattern, more_keys=more_keys)
    if as_pattern and isinstance(expected, dict) and "$type" in expected:
        if json_type(found) != expected["$type"]:
            yield _difference(pointer, f"any {expected['$type']}", _show(found))
        elif "$matches" in expected and not _matches(expected["$matches"], found):
            yield _difference(pointer, f"a match for {_show(expected['$matches'])}", _show(found))
    elif isinstance(expected, dict) and isinstance(found, dict):
        keys = {key[1:] if as_pattern and key.startswith("$$") else key: member for key, member in expected.items()}
        for key in keys if more_keys else keys | found:
            below = f"{pointer}/{key.replace('~', '~0').replace('/', '~1')}"
            if key not in found:
                yield _difference(below, _show(keys[key]), "no such key")
            elif key not in keys:
                yield _difference(below, "no such key", _show(found[key]))
            else:
                yield from deeper(keys[key], found[key], below)
    elif isinstance(expected, list) and isinstance(found, list):
        if len(expected) != len(found):
            yield _difference(pointer, f"an array of {len(expected)}", f"one of {len(found)}")
            named, twins = _by_name(expected), _by_name(found)
            if named and twins:
                yield from _added_and_removed(named, twins)
                return
        for index, (member, counterpart) in enumerate(zip(expected, found, strict=False)):
            yield from deeper(member, counterpart, f"{pointer}/{index}")
    elif isinstance(expected, str) and isinstance(found, str) and expected != found:
        # Two long strings, such as images, may be alike for all that is shown of their start.
        first = _first_difference(expected, found)
        start = first - _SHOWN // 4 if first > _SHOWN // 2 else 0
        where = f"{pointer or 'the root'}, from character {start + 1}" if start else pointer
        yield _difference(where, _show(expected[start:]), _show(found[start:]))
    elif json_type(expected) != json_type(found) or expected != found:
        yield _difference(pointer, _show(expected), _show(found))


def _first_difference(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (this, that) in pairs if this != that), min(len(one), len(other)))


def _follow(pointer: str, value: Any) -> Any:
    for step in pointer.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and re.fullmatch("0|[1-9][0-9]{0,9}", key) and int(key) < len(value):
            value = value[int(key)]
        else:
            raise Mismatch("path not found", f"at {pointer}: there is no {_show(key)} in {_show(value)}")
    return value


def _diff(expected: str, found: str) -> str:
    """The lines around the first difference, quoted so that spaces and line ends show."""
    first = _first_difference(expected, found)
    line, column = expected.count("\n", 0, first) + 1, first - expected.rfind("\n", 0, first)
    # A window, because difflib is quadratic and a reply may be a megabyte.
    start = first - min(column - 1, _SHOWN // 4)
    before, after = (text[start : start + 4000].splitlines(keepends=True) for text in (expected, found))
    changes = list(difflib.unified_diff(before[:200], after[:200], n=1))[2:]
    shown = [f"{change[0]} {_show(change[1:])}" for change in changes if not change.startswith("@@")]
    heading = f"first difference at line {line}, column {column} (- expected, + found)"
    return "\n".join([heading, *shown[:_DIFF_LINES]])


@hookimpl
def bnevals_assertions() -> list[type[Rubric]]:
    return [Exact, JsonMatch, OneOf, Contains, Matches, Structured, Blocks, Listing, AnyReply, Setup]
