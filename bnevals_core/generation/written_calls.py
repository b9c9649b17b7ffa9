"""Finds tool calls that a model wrote as JSON in its text. Scored as templates, they would make tools seem to hurt."""

import json
import re
from collections.abc import Collection
from itertools import islice
from typing import Any

from bnevals_core.generation.conversation import ToolCall
from bnevals_core.generation.extract import without_reasoning

_OBJECT = re.compile(r'\{\s*"')
_NAMED = re.compile(r'\{\s*"name"\s*:\s*"(\w+)"')
# Any tag but those that models wrap their calls in.
_MARKUP = re.compile(r"<(?!/?(?:tool|function))/?[A-Za-z]")
# Each try can read to the end of the reply, so their number is bounded.
_MOST_OBJECTS = 200
# Not strict, since models leave the template's line breaks unescaped.
_DECODER = json.JSONDecoder(strict=False)


class MalformedCallError(ValueError):
    """The text is meant as a call of an offered tool, but is not JSON."""


def _as_call(data: dict[str, Any], offered: Collection[str]) -> ToolCall | None:
    name, arguments = data.get("name"), data.get("arguments", data.get("parameters"))
    if not isinstance(name, str):
        return None
    if name in offered:
        arguments = _DECODER.decode(arguments) if isinstance(arguments, str) else arguments or {}
        if not isinstance(arguments, dict):
            raise ValueError("the arguments are not an object")
    return ToolCall(name=name, arguments=arguments) if isinstance(arguments, dict) else None


def written_calls(reply: str, offered: Collection[str]) -> tuple[ToolCall, ...]:
    """The calls that `reply` ends with. One in reasoning, or followed by markup, was only talked about."""
    if '"name"' not in reply:
        return ()
    text = without_reasoning(reply)
    calls: list[ToolCall] = []
    start = end = 0
    for found in islice(_OBJECT.finditer(text), _MOST_OBJECTS):
        if found.start() < end:
            continue
        try:
            data, after = _DECODER.raw_decode(text, found.start())
            call = _as_call(data, offered)
        except (ValueError, RecursionError):
            named = _NAMED.match(text, found.start())
            if named and named[1] in offered and _stands_alone(text, found.start()):
                raise MalformedCallError(named[1]) from None
            continue
        if call:
            start, end = start if calls else found.start(), after
            calls.append(call)
    # Beside a template, an object that names no tool of ours is more likely sample data than a call.
    meant = any(call.name in offered for call in calls) or not _MARKUP.search(text, 0, start)
    return tuple(calls) if meant and not _MARKUP.search(text, end) else ()


def _stands_alone(text: str, start: int) -> bool:
    """Whether no answer comes before or after a broken object. Where it ends is unknown, so its fence tells."""
    return not _MARKUP.search(text, 0, start) and not _MARKUP.search(text[start:].partition("```")[2])
