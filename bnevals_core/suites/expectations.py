"""Derives an expectation from two answers to one call: exact where they agree, and looser where they differ.

Nimbus's rubrics are used wherever they can say it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bnevals_core.model.conversation import ToolResult
from bnevals_core.suites.caller import Answer
from bnevals_core.suites.changing_text import NO_CLOCK, Clock, expression, shape
from bnevals_core.suites.scoring import mismatch_of
from bnevals_core.suites.suite_file import MAX_FILE_BYTES, read_rubric
from bnevals_core.support import jsontext
from bnevals_core.support.errors import Mismatch
from bnevals_core.support.text import excerpt, listed
from bnevals_core.toolsets.replies import NoReply, is_too_large

_MAX_BINARY_CHARACTERS = 64 * 1024
_MAX_MATCHED_CHARACTERS = 64 * 1024


class Unrecordable(Exception):
    """No expectation would be both stable and worth having. `why` is the skip's name."""

    def __init__(self, why: str, detail: str = "") -> None:
        super().__init__(why, detail)
        self.why = why
        self.detail = detail


@dataclass(frozen=True)
class Expectation:
    """The `expect` of a case, and the ways in which it checks less than it may seem to."""

    expect: dict[str, Any] | list[dict[str, Any]]
    doubts: Sequence[str] = ()


class _Merger:
    """Makes a pattern of two values, and keeps note of each place where that checks less than they hold."""

    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.by_shape: list[str] = []
        self._by_type: list[str] = []
        self._dropped: list[str] = []

    def doubts(self) -> list[str]:
        kinds = {
            "only the shape of what changes is checked at": self.by_shape,
            "only the type is checked at": self._by_type,
            "nothing is checked at": self._dropped,
        }
        return [f"{kind} {listed(places)}" for kind, places in kinds.items() if places]

    def pattern(self, one: Any, other: Any) -> Any:
        if jsontext.depth([one, other]) > jsontext.MAX_DEPTH + 1:
            raise Unrecordable("reply-too-deep")
        self.clock = self.clock.for_reply(jsontext.encode(one).decode())
        pattern = self._merge(one, other, "")
        if jsontext.depth(pattern) > jsontext.MAX_DEPTH:
            raise Unrecordable("reply-too-deep")
        if pattern in ({}, []) or (isinstance(pattern, dict) and list(pattern) == ["$type"]):
            raise Unrecordable("changes-shape", "nothing but the type stays the same")
        return pattern

    def _merge(self, one: Any, other: Any, at: str) -> Any:
        kind, other_kind = jsontext.json_type(one), jsontext.json_type(other)
        if kind != other_kind:
            raise Unrecordable("changes-type", f"{kind}, then {other_kind}")
        if kind == "array":
            if len(one) != len(other):
                raise Unrecordable("changes-shape", f"an array of {len(one)}, then of {len(other)}")
            return [self._merge(*pair, f"{at}/{index}") for index, pair in enumerate(zip(one, other, strict=True))]
        if kind == "object":
            shared = [key for key in jsontext.in_property_order(one) if key in other]
            if not shared and (one or other):
                raise Unrecordable("changes-shape", "two objects share no key")
            self._dropped += [f"{at}/{key}" for key in sorted(one.keys() ^ other.keys())]
            merged = {key: self._merge(one[key], other[key], f"{at}/{key}") for key in shared}
            return {f"${key}" if key.startswith("$") else key: member for key, member in merged.items()}
        if one == other and not (kind == "string" and self.clock.shows_in(one)):
            return one
        regex = kind == "string" and len(one) <= _MAX_MATCHED_CHARACTERS and shape(one, other, self.clock)
        (self.by_shape if regex else self._by_type).append(at or "the root")
        return {"$type": kind} | ({"$matches": regex} if regex else {})


def usable(answer: Answer) -> ToolResult:
    """The answer, if there is one. Raises `Unrecordable`."""
    if isinstance(answer, NoReply):
        why = "reply-too-large" if answer.reason == "too-large" else "call-failed"
        raise Unrecordable(why, "\n".join([f"{answer.reason}: {answer.detail}", *answer.clues]))
    return answer


def expectation(first: Answer, second: Answer, clock: Clock = NO_CLOCK, *, is_listing: bool = False) -> Expectation:
    """What both answers satisfy at any time, and an empty reply would not. Raises `Unrecordable`."""
    one, other = usable(first), usable(second)
    if one.is_error != other.is_error:
        raise Unrecordable("error-flag-differs")
    if is_too_large(one) or is_too_large(other):
        raise Unrecordable("reply-too-large")
    derivations = {"text": _text, "structured output": _structured, "blocks": _blocks}
    if is_listing and not one.is_error:
        derivations = {"listing": _listing}
    parts, skips, loose = [], {}, defaultdict[str, list[str]](list)
    for name, derive in derivations.items():
        merger = _Merger(clock.for_reply(one.text))
        try:
            parts += [_checked({**part, "error": one.is_error}, one, other) for part in derive(one, other, merger)]
            for doubt in merger.doubts():
                loose[doubt].append(name)
        except Unrecordable as skip:
            skips[name] = skip
    if not parts and skips:
        raise next(iter(skips.values()))
    if not parts and not one.is_error:
        raise Unrecordable("empty-reply", "a server that did nothing would pass")
    parts = parts or [{"rubric": "any", "error": True}]
    doubts = [f"in its {' and '.join(names)}, {doubt}" for doubt, names in loose.items()]
    doubts += [f"no check of its {name} ({skip.why})" for name, skip in skips.items()]
    if [_without_large_data(block) for block in one.blocks] != list(one.blocks):
        doubts.append("no check of its binary data over 64 KiB")
    return Expectation(parts if len(parts) > 1 else parts[0], doubts)


def _checked(expect: dict[str, Any], *results: ToolResult) -> dict[str, Any]:
    """Tried as it will be read back."""
    written = jsontext.encode(expect)
    if len(written) > MAX_FILE_BYTES:
        raise Unrecordable("reply-too-large")
    with suppress(ValueError):
        rubric = read_rubric(jsontext.parse(written.decode()))
        if not any(mismatch_of(rubric, result) for result in results):
            return expect
    raise Unrecordable("self-check-failed")


def _text(one: ToolResult, other: ToolResult, merger: _Merger) -> Iterator[dict[str, Any]]:
    if one.text == other.text and not merger.clock.shows_in(one.text):
        if one.text.strip():
            yield {"rubric": "exact", "value": one.text}
        return
    try:
        value, twin = (jsontext.parse(result.text) for result in (one, other))
    except ValueError:
        if not (found := expression(one.text, other.text, merger.clock)):
            raise Unrecordable("changes-not-json", "too little of the text stays the same") from None
        merger.by_shape += [f'"{excerpt(piece, 40)}"' for piece in found.free]
        yield {"rubric": "matches", "value": found.regex}
    else:
        yield {"rubric": "json-match", "value": merger.pattern(value, twin)}


def _listing(one: ToolResult, other: ToolResult, merger: _Merger) -> Iterator[dict[str, Any]]:
    members, twins = jsontext.parse(one.text), jsontext.parse(other.text)
    yield {"rubric": "listing", "value": merger.pattern(members, twins) if members or twins else []}


def _structured(one: ToolResult, other: ToolResult, merger: _Merger) -> Iterator[dict[str, Any]]:
    if not all(result.structured in (None, {}) or _wraps_text(result) for result in (one, other)):
        yield {"rubric": "structured", "value": merger.pattern(one.structured, other.structured)}


def _wraps_text(result: ToolResult) -> bool:
    """Whether structured output is the text under `result`. The Python SDK makes both from one value."""
    said = [result.text, result.text.split("\n")]
    with suppress(Mismatch):
        said.append(result.parsed())
    return bool(result.text.strip()) and result.structured in [{"result": value} for value in said]


def _blocks(one: ToolResult, other: ToolResult, merger: _Merger) -> Iterator[dict[str, Any]]:
    if one.blocks or other.blocks:
        blocks, twins = ([_without_large_data(block) for block in result.blocks] for result in (one, other))
        yield {"rubric": "blocks", "value": merger.pattern(blocks, twins)}


def _without_large_data(block: Any) -> Any:
    if not isinstance(block, dict):
        return block
    large = [key for key in ("data", "blob") if len(str(block.get(key))) > _MAX_BINARY_CHARACTERS]
    return {key: _without_large_data(v) if key == "resource" else v for key, v in block.items() if key not in large}
