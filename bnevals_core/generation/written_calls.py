"""Finds tool calls that a model wrote into its text. Scored as templates, they would make tools seem to hurt.

Each model's own syntax is first rewritten as `{"name": ..., "arguments": ...}`, so that one reader judges them all.
"""

import ast
import json
import re
import warnings
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from bnevals_core.model.conversation import ToolCall, Turn
from bnevals_core.scoring.extraction.extract import without_reasoning

_SIGN = re.compile(r'"name"|"tool"|<function=|tool.call|invoke name=|to=functions\.|\[TOOL_CALLS\]')
_OBJECT = re.compile(r'\{\s*"')
_NAMED = re.compile(r'\{\s*"name"\s*:\s*"([\w.-]+)"')
_NAMES = ("name", "tool", "tool_name")
_ARGUMENTS = ("arguments", "parameters", "args", "input")
# Any tag but those that models wrap their calls in.
_MARKUP = re.compile(r"<(?!/?(?:\w{1,12}:)?(?:tool|function|invoke))/?[A-Za-z]", re.I)
# Each try can read to the end of the reply, so their number is bounded.
_MOST_OBJECTS = 200
# Not strict, since models leave the template's line breaks unescaped.
_DECODER = json.JSONDecoder(strict=False)

_NAME = r"([\w.-]{1,128}+)"
_DSML = "(?:\uff5cDSML\uff5c)?"
_SEPARATOR = "<\uff5ctool\u2581sep\uff5c>"
_QWEN_PARAMETER = re.compile(r"<parameter=(\w+)>\n?((?:(?!</?parameter\b).)*?)\n?</parameter>", re.S)
_GLM_PARAMETER = re.compile(r"<arg_key>(\w+)</arg_key>\s*+<arg_value>((?:(?!</?arg_).)*+)</arg_value>", re.S)
_INVOKE_PARAMETER = re.compile(
    rf'<{_DSML}parameter name="(\w+)"[^<>]*+>((?:(?!</?{_DSML}parameter).)*+)</{_DSML}parameter>', re.S
)
_GEMMA_PIECE = re.compile(r'<\|"\|>(.*?)(?:<\|"\|>|\Z)|"(?:[^"\\]|\\.)*+"?|(?<![\w$-])([\w$-]++)(?=:)', re.S)
_PYTHON_REPLY = re.compile(rf"(?:```\w*+\s|<\|\w++\|>)?(\s*+\[?{_NAME}\(.*\)\]?)\s*+(?:```|<\|\w++\|>)?", re.S)
_PYTHON_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?""", re.S)


class MalformedCallError(ValueError):
    """The text is meant as a call of an offered tool, but its arguments cannot be read."""


class Written(NamedTuple):
    """A reply taken apart."""

    text: str
    """What the model said before its calls."""
    calls: tuple[ToolCall, ...] = ()


def _object(name: str, arguments: str) -> str:
    return f'{{"name": "{name}", "arguments": {arguments.strip() or "{}"}}}'


def _from_json(call: re.Match[str]) -> str:
    """Not every syntax marks where a call ends. What follows the JSON is dropped, as extraction drops it."""
    body = call[2].strip()
    with suppress(ValueError, RecursionError):
        body = body[: _DECODER.raw_decode(body)[1]]
    return _object(call[1], body)


def _from_tags(parameter: re.Pattern[str]) -> Callable[[re.Match[str]], str]:
    def rewrite(call: re.Match[str]) -> str:
        fields = ", ".join(f'"{name}": {_typed(value)}' for name, value in parameter.findall(call[2]))
        return _object(call[1], f"{{{fields}}}") if fields else _from_json(call)

    return rewrite


def _typed(parameter: str) -> str:
    """A parameter as JSON. It is plain text, unless it is an object, such as a context."""
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(parameter), dict | list):
            return parameter
    return json.dumps(parameter)


def _from_gemma(call: re.Match[str]) -> str:
    """JSON with bare keys, and a token in place of each quote."""
    return _object(call[1], _GEMMA_PIECE.sub(lambda m: json.dumps(m[m.lastindex]) if m.lastindex else m[0], call[2]))


class _JsonWords(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.Constant:
        return ast.Constant(json.loads(node.id))


def _from_python(calls: re.Match[str]) -> str:
    """A list of calls with literal keyword arguments. It is parsed and never run."""
    source = _PYTHON_STRING.sub(lambda string: string[0].replace("\n", r"\n"), calls[1].strip())
    with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
        objects = []
        for call in tree.elts if isinstance(tree, ast.List) else [tree]:
            if not isinstance(call, ast.Call) or call.args:
                raise ValueError("not a call with keywords")
            given = {keyword.arg: ast.literal_eval(_JsonWords().visit(keyword.value)) for keyword in call.keywords}
            objects.append(_object(ast.unparse(call.func), json.dumps(given)))
        return "".join(objects)
    return _object(calls[2], "unreadable")


_SYNTAXES = [
    (re.compile(pattern, re.S), rewrite)
    for pattern, rewrite in (
        # Llama 3.1, which holds JSON, and Qwen3-Coder, which holds parameters
        (rf"<function={_NAME}>((?:(?!</?function\b).)*+)(?:</function>)?", _from_tags(_QWEN_PARAMETER)),
        # GLM
        (rf"<tool_call>\s*+{_NAME}((?:(?!</?tool_call>).)*+)", _from_tags(_GLM_PARAMETER)),
        # DeepSeek V3.2 and MiniMax
        (rf'<{_DSML}invoke name="{_NAME}">((?:(?!</?{_DSML}invoke).)*+)', _from_tags(_INVOKE_PARAMETER)),
        # DeepSeek V3 and V3.1
        (
            rf"begin\uff5c>(?:function{_SEPARATOR})?{_NAME}(?:{_SEPARATOR}|\s++(?:```json)?)((?:(?!<\uff5c).)*+)",
            _from_json,
        ),
        # Gemma 4
        (rf"<\|tool_call>call:{_NAME}((?:(?!<\|?tool_call).)*+)", _from_gemma),
        # Kimi
        (rf"<\|tool_call_begin\|>\s*+(?:functions\.)?{_NAME}[:\d\s]*+<\|\w+\|>((?:(?!<\|tool_call).)*+)", _from_json),
        # gpt-oss
        (rf"\bto=functions\.{_NAME}.{{0,80}}?<\|message\|>((?:(?!<\|\w+\|>).)*+)", _from_json),
        # Mistral
        (rf"\[TOOL_CALLS\]\s*+{_NAME}(?:\[CALL_ID\]\w++)?(?:\[ARGS\])?((?:(?!\[TOOL_CALLS\]).)*+)", _from_json),
        # LFM
        (rf"<\|tool_call_start\|>(\s*+\[?\s*+{_NAME}\((?:(?!<\|tool_call).)*+)", _from_python),
    )
]


def _as_call(data: dict[str, Any], offered: Collection[str]) -> ToolCall | None:
    name = next((data[field] for field in _NAMES if field in data), None)
    arguments = next((data[field] for field in _ARGUMENTS if field in data), None)
    if not isinstance(name, str) or not (name in offered or isinstance(arguments, dict)):
        return None
    arguments = _DECODER.decode(arguments) if isinstance(arguments, str) else arguments or {}
    # The same rules as for a call that the provider reports.
    if calls := Turn().calling([("", name, arguments)]).tool_calls:
        return calls[0]
    raise ValueError("the arguments cannot be read")


def written_calls(reply: str, offered: Collection[str]) -> Written:
    """The calls that `reply` ends with. One in reasoning, or followed by markup, was only talked about."""
    if not (_SIGN.search(reply) or any(name in reply for name in offered)):
        return Written(reply)
    text = without_reasoning(reply)
    # Llama 3.2 and Gemma 3 mark a call by nothing but the tool's name.
    if (python := _PYTHON_REPLY.fullmatch(text)) and python[2] in offered:
        text = _from_python(python)
    for syntax, rewrite in _SYNTAXES:
        text = syntax.sub(rewrite, text)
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
    return Written(text[:start], tuple(calls)) if calls and meant and not _MARKUP.search(text, end) else Written(reply)


def _stands_alone(text: str, start: int) -> bool:
    """Whether no answer comes before or after a broken object. Where it ends is unknown, so its fence tells."""
    return not _MARKUP.search(text, 0, start) and not _MARKUP.search(text[start:].partition("```")[2])
