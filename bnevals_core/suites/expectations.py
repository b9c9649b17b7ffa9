"""Derives an expectation from two answers to one call: exact where they agree, and looser where they differ.

Nimbus's rubrics are used wherever they can say it.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from bnevals_core.model.conversation import ToolResult
from bnevals_core.suites.caller import Answer
from bnevals_core.suites.scoring import mismatch_of
from bnevals_core.suites.suite_file import MAX_FILE_BYTES, read_rubric
from bnevals_core.support import jsontext
from bnevals_core.support.errors import Mismatch
from bnevals_core.toolsets.replies import NoReply, is_too_large

_MAX_BINARY_CHARACTERS = 64 * 1024
# A UUID, a date, a time and a hash.
_GENERATED = (
    "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}",
    "[0-9]{4}-[0-9]{2}-[0-9]{2}(?:T[0-9:.]+)?",
    "[0-9]{2}:[0-9]{2}:[0-9.]+",
    "[0-9a-f]{7,}",
)
_SHAPES = (*_GENERATED, r"-?[0-9]+(?:\.[0-9]+)?")
_SYMBOL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_SHAPE_OR_SYMBOL = re.compile("|".join([*(f"({shape})" for shape in _SHAPES), _SYMBOL.pattern]))

# As ISO 8601, JavaScript, HTTP and people write a date. A weekday counts only beside one of them.
_DATES = ("%Y-%m-%d", "%a %b %d %Y", "%a, %d %b %Y", "%B %d, %Y", "%d %B %Y", "%m/%d/%Y", "%Y/%m/%d")
# Far enough for the year, the month, the day and the weekday all to differ.
_LONG_AGO = timedelta(days=400)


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


def usable(answer: Answer) -> ToolResult:
    """The answer, if there is one. Raises `Unrecordable`."""
    if isinstance(answer, NoReply):
        why = "reply-too-large" if answer.reason == "too-large" else "call-failed"
        raise Unrecordable(why, "\n".join([f"{answer.reason}: {answer.detail}", *answer.clues]))
    return answer


def on_another_day(answer: Answer, today: date, sent: str) -> Answer:
    """The answer with the current date changed, unless it was `sent`. Two runs are too close to show that it moves."""
    if isinstance(answer, NoReply) or jsontext.depth([answer.structured, list(answer.blocks)]) > jsontext.MAX_DEPTH:
        return answer
    parts = {"text": answer.text, "structured": answer.structured, "blocks": list(answer.blocks)}
    written = original = jsontext.encode(parts).decode()
    # The days on either side are today in other time zones.
    for day in (today + timedelta(days=offset) for offset in (-1, 0, 1)):
        forms = [form for form in _DATES if day.strftime(form) in original]
        if forms and not any(day.strftime(form) in sent for form in _DATES):
            for form in (*forms, "%A"):
                written = written.replace(day.strftime(form), (day - _LONG_AGO).strftime(form))
    return answer if written == original else answer.model_copy(update=jsontext.parse(written))


def expectation(first: Answer, second: Answer) -> Expectation:
    """What both answers satisfy, and an empty reply would not. Raises `Unrecordable`."""
    one, other = usable(first), usable(second)
    if one.is_error != other.is_error:
        raise Unrecordable("error-flag-differs")
    if is_too_large(one) or is_too_large(other):
        raise Unrecordable("reply-too-large")
    parts, skips = [], {}
    for name, derive in {"text": _text, "structured output": _structured, "resources and images": _blocks}.items():
        try:
            parts += [_checked({**part, "error": one.is_error}, one, other) for part in derive(one, other)]
        except Unrecordable as skip:
            skips[name] = skip
    if not parts and skips:
        raise next(iter(skips.values()))
    if not parts and not one.is_error:
        raise Unrecordable("empty-reply", "a server that did nothing would pass")
    parts = parts or [{"rubric": "any", "error": True}]
    doubts = [f"no check of its {name} ({skip.why})" for name, skip in skips.items()]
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


def _text(one: ToolResult, other: ToolResult) -> Iterator[dict[str, Any]]:
    if one.text == other.text:
        if one.text.strip():
            yield {"rubric": "exact", "value": one.text}
        return
    try:
        values = [jsontext.parse(result.text) for result in (one, other)]
    except ValueError:
        yield {"rubric": "matches", "value": _regex(one.text, other.text)}
    else:
        yield {"rubric": "json-match", "value": _pattern(*values)}


def _structured(one: ToolResult, other: ToolResult) -> Iterator[dict[str, Any]]:
    if not all(result.structured in (None, {}) or _repeats_text(result) for result in (one, other)):
        yield {"rubric": "structured", "value": _pattern(one.structured, other.structured)}


def _repeats_text(result: ToolResult) -> bool:
    """Whether structured output is the text over again, perhaps under one key, as the SDKs make it."""
    candidates = [result.structured]
    if isinstance(result.structured, dict) and len(result.structured) == 1:
        candidates += result.structured.values()
    said = [result.text, result.text.split("\n")]
    with suppress(Mismatch):
        said.append(result.parsed())
    return bool(result.text.strip()) and any(candidate in said for candidate in candidates)


def _blocks(one: ToolResult, other: ToolResult) -> Iterator[dict[str, Any]]:
    if one.blocks or other.blocks:
        shortened = ([_without_large_data(block) for block in result.blocks] for result in (one, other))
        yield {"rubric": "blocks", "value": _pattern(*shortened)}


def _without_large_data(block: Any) -> Any:
    if not isinstance(block, dict):
        return block
    large = [key for key in ("data", "blob") if len(str(block.get(key))) > _MAX_BINARY_CHARACTERS]
    return {key: _without_large_data(v) if key == "resource" else v for key, v in block.items() if key not in large}


def _regex(one: str, other: str) -> str:
    """An expression for the whole of both texts, in which only the words that differ are free.

    Ids and times are expected to differ. If other words that differ make up most of a text, they are the answer itself.
    """
    words, others = (re.split(r"(\s+)", text) for text in (one, other))
    if words[1::2] != others[1::2]:
        raise Unrecordable("changes-not-json")
    pairs = list(zip(words, others, strict=True))
    same = "".join(word for word, twin in pairs if word == twin)
    loose = sum(len(word) for word, twin in pairs if word != twin and not _are_generated(word, twin))
    if loose > len(same) or not (re.search(r"[^\W\d]", same) or _are_generated(one, other)):
        raise Unrecordable("changes-not-json", "too little of the text stays the same")
    pieces = (
        _SYMBOL.sub(r"\\\g<0>", word) if word == twin else _shape(word) if _shape(word) == _shape(twin) else r"\S+"
        for word, twin in pairs
    )
    return f"^{''.join(pieces)}$"


def _are_generated(word: str, twin: str) -> bool:
    """Whether both hold an id or a time, and are alike around it."""
    return _shape(word) == _shape(twin) and any(shape in _shape(word) for shape in _GENERATED)


def _shape(word: str) -> str:
    return _SHAPE_OR_SYMBOL.sub(
        lambda found: _SHAPES[found.lastindex - 1] if found.lastindex else f"\\{found[0]}", word
    )


def _pattern(one: Any, other: Any) -> Any:
    if jsontext.depth([one, other]) > jsontext.MAX_DEPTH + 1:
        raise Unrecordable("reply-too-deep")
    pattern = _merge(one, other)
    if jsontext.depth(pattern) > jsontext.MAX_DEPTH:
        raise Unrecordable("reply-too-deep")
    if pattern in ({}, []) or (isinstance(pattern, dict) and "$type" in pattern):
        raise Unrecordable("changes-shape", "nothing but the type stays the same")
    return pattern


def _merge(one: Any, other: Any) -> Any:
    kind, other_kind = jsontext.json_type(one), jsontext.json_type(other)
    if kind != other_kind:
        raise Unrecordable("changes-type", f"{kind}, then {other_kind}")
    if kind == "array":
        if len(one) != len(other):
            raise Unrecordable("changes-shape", f"an array of {len(one)}, then of {len(other)}")
        return [_merge(*pair) for pair in zip(one, other, strict=True)]
    if kind == "object":
        shared = [key for key in jsontext.in_property_order(one) if key in other]
        if not shared and (one or other):
            raise Unrecordable("changes-shape", "two objects share no key")
        return {f"${key}" if key.startswith("$") else key: _merge(one[key], other[key]) for key in shared}
    return one if one == other else {"$type": kind}
