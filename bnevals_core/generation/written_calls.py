"""Finds tool calls that a model wrote into its text. Scored as templates, they would make tools seem to hurt."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from typing import Any

from bnevals_core.model.conversation import ToolCall
from bnevals_core.scoring.extraction.extract import without_reasoning

_OBJECT = re.compile(r'\{\s*"')
_NAMED = re.compile(r'\{\s*"name"\s*:\s*"(\w+)"')
# The forms of Llama 3.1, which holds JSON, and of Qwen3-Coder, which holds parameters.
_FUNCTION = re.compile(r"<function=(\w+)>((?:(?!</?function\b).)*)</function>", re.S)
_PARAMETER = re.compile(r"<parameter=(\w+)>\n?((?:(?!</?parameter\b).)*?)\n?</parameter>", re.S)
_ARGUMENTS = ("arguments", "parameters", "args", "input")
# Any tag but those that models wrap their calls in.
_MARKUP = re.compile(r"<(?!/?(?:tool|function))/?[A-Za-z]")
# Each try can read to the end of the reply, so their number is bounded.
_MOST_OBJECTS = 200
# Not strict, since models leave the template's line breaks unescaped.
_DECODER = json.JSONDecoder(strict=False)


class MalformedCallError(ValueError):
    """The text is meant as a call of an offered tool, but is not JSON."""


def _as_call(data: dict[str, Any], offered: Collection[str]) -> ToolCall | None:
    name = data.get("name", data.get("tool"))
    arguments = next((data[field] for field in _ARGUMENTS if field in data), None)
    if not isinstance(name, str):
        return None
    if name in offered:
        arguments = _DECODER.decode(arguments) if isinstance(arguments, str) else arguments or {}
        if not isinstance(arguments, dict):
            raise ValueError("the arguments are not an object")
    return ToolCall(name=name, arguments=arguments) if isinstance(arguments, dict) else None


def _as_json(tagged: re.Match[str]) -> str:
    name, body = tagged.groups()
    parameters = {field: _typed(value) for field, value in _PARAMETER.findall(body)}
    arguments = json.dumps(parameters) if parameters or not body.strip() else body
    return f'{{"name": "{name}", "arguments": {arguments}}}'


def _typed(parameter: str) -> object:
    """A parameter is plain text, unless it is an object, such as a context."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(parameter), dict | list):
            return value
    return parameter


def written_calls(reply: str, offered: Collection[str]) -> tuple[ToolCall, ...]:
    """The calls that `reply` ends with. One in reasoning, or followed by markup, was only talked about."""
    if not any(sign in reply for sign in ('"name"', '"tool"', "<function=")):
        return ()
    text = _FUNCTION.sub(_as_json, without_reasoning(reply))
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
