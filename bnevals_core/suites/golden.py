"""Derives an expectation from two answers to one call: exact where they agree, typed where they differ."""

from typing import Any

from bnevals_core.plugins.rubric import Mismatch, ToolReply
from bnevals_core.suites.suite_file import MAX_FILE_BYTES, read_rubric
from bnevals_core.suites.verdict import Answer, NoReply, is_too_large, judge
from bnevals_core.support import jsontext


class Unrecordable(Exception):
    """No expectation would be both stable and worth having. `why` is the skip's name."""

    def __init__(self, why: str, detail: str = "") -> None:
        super().__init__(why, detail)
        self.why = why
        self.detail = detail


def expectation(first: Answer, second: Answer) -> dict[str, Any]:
    """The `expect` that both answers satisfy. Raises `Unrecordable`."""
    one, other = _usable(first), _usable(second)
    if one.is_error != other.is_error:
        raise Unrecordable("error-flag-differs")
    if is_too_large(one) or is_too_large(other):
        raise Unrecordable("reply-too-large")
    if one.text == other.text:
        expect = {"rubric": "exact", "value": one.text, "error": one.is_error}
    else:
        expect = {"rubric": "json-match", "value": _pattern(one, other), "error": one.is_error}
    written = jsontext.encode(expect)
    if len(written) > MAX_FILE_BYTES:
        raise Unrecordable("reply-too-large")
    # Checked as it will be read back, so that nothing is recorded that would fail on replay.
    rubric = read_rubric(jsontext.parse_file(written))
    if judge(rubric, one) or judge(rubric, other):
        raise Unrecordable("self-check-failed")
    return expect


def _usable(answer: Answer) -> ToolReply:
    if isinstance(answer, NoReply):
        why = "reply-too-large" if answer.reason == "too-large" else "call-failed"
        raise Unrecordable(why, f"{answer.reason}: {answer.detail}")
    return answer


def _pattern(one: ToolReply, other: ToolReply) -> Any:
    values, reasons = [], []
    for reply in (one, other):
        try:
            values.append(reply.parsed())
        except Mismatch as mismatch:
            reasons.append(mismatch.reason)
    if reasons:
        raise Unrecordable("changes-not-json" if "reply is not JSON" in reasons else "reply-too-deep")
    pattern = _merge(*values)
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
