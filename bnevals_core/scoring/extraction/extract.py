"""Takes the answer out of a model's reply, without editing it and without reading its words."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from bnevals_core.scoring.extraction.fences import Block, split_fences
from bnevals_core.scoring.extraction.markup import (
    HOLDS_MARKUP,
    JSON_START,
    PROGRAM_LINE,
    STARTS_AS_MARKUP,
    is_dynamic,
    markup_lines,
    program_has_markup,
    quoted_elements,
)
from bnevals_core.scoring.extraction.reasoning import answer_parts

# Tool calls in each model's syntax, and what a chat template leaves around an answer. They look like markup.
_WRAPPING = re.compile(
    r"<((?:\w{1,12}:)?(?i:tool_?calls?)|tool_response|function_calls?|function(?==)|invoke|\uff5cDSML\uff5c\w{1,30}+)"
    r"[\s=>].*?(?:</\1>|\Z)|<\|tool_call>.*?(?:<tool_call\|>|\Z)"
    r"|<\|tool_call_(?:begin|start)\|>.*?(?:<\|tool_call_end\|>|\Z)|(?:\[TOOL_CALLS\]|\bto=functions\.).*"
    r"|(?:<\|\w{1,30}\|>|<start_of_turn>)(?:(?:assistant|model)(?=[\n<]))?|<\uff5c[\w\u2581]{1,30}\uff5c>"
    r"|</?(?:answer|final_answer|final|response|solution)>"
    # Within a script, all of these are its own text.
    r"|(?P<script><script\b(?:(?!<script\b).)*?</script>)",
    re.DOTALL,
)
_PROGRAM_LANGUAGE = re.compile(
    r"[jt]s|javascript|typescript|java|kotlin|swift|dart|c|cpp|cs|csharp|go|rust|py|python|rb|ruby|sh|bash|shell|console"
    r"|s?css|json[c5]?|ya?ml"
)
_PROGRAM_END = re.compile(r".*[;})>][ \t]*+(?=[\r\n]|\Z)", re.DOTALL)
_SCRIPT = re.compile("<script", re.IGNORECASE)
_PADDING = " \t\r\n\f\v\ufeff\u200b"


class Extraction(NamedTuple):
    """What was taken from a reply."""

    template: str | None
    candidates: int
    """The number of different answers that it was chosen among. Above 1, the choice may be wrong."""


class _Piece(NamedTuple):
    text: str
    is_program: bool = False
    """Code with markup in its syntax, such as a JSX component. It is scored so that its drift is counted."""


def without_reasoning(reply: str) -> str:
    """The reply less its reasoning. Reasoning that is never closed runs to the end."""
    return "".join(answer_parts(reply)).strip()


def extract(reply: str, kind: Literal["template", "app"] = "template") -> str | None:
    """The model's final answer, always a substring of the reply, or None if the reply has none."""
    return extraction(reply, kind).template


def extraction(reply: str, kind: Literal["template", "app"] = "template") -> Extraction:
    """The model's final answer, and how many the reply held."""
    blocks = [block for answer in answer_parts(reply) for part in _unwrapped(answer) for block in split_fences(part)]
    fenced = [block for block in blocks if block.language is not None]
    unfenced = [block for block in blocks if block.language is None]
    if kind == "app":
        found = [_app_in(block) for block in fenced if _SCRIPT.search(block.text)] or list(map(_app_in, unfenced))
        apps = [app for text in found if (app := text.strip(_PADDING))]
        apps = list(filter(_SCRIPT.search, apps)) or apps
        return Extraction(apps[-1] if apps else None, len(set(apps)))
    pieces = (
        list(_pieces(fenced))
        or list(_pieces(unfenced))
        or [_Piece(element) for block in unfenced for element in quoted_elements(block.text)]
    )
    return _final(pieces) if pieces else Extraction(None, 0)


def _unwrapped(answer: str) -> Iterator[str]:
    """The stretches between calls and tokens."""
    start = 0
    for mark in _WRAPPING.finditer(answer):
        if not mark["script"]:
            yield answer[start : mark.start()]
            start = mark.end()
    yield answer[start:]


def _app_in(block: Block) -> str:
    return block.text if block.closed else markup_lines(block.text)


def _final(pieces: Sequence[_Piece]) -> Extraction:
    """The last that is at least half as long as the longest, among those with template syntax if any has it."""
    preferred = (
        [piece.text for piece in pieces if not piece.is_program and is_dynamic(piece.text)]
        or [piece.text for piece in pieces if piece.is_program]
        or [piece.text for piece in pieces]
    )
    longest = max(map(len, preferred))
    final = next(text for text in reversed(preferred) if 2 * len(text) >= longest)
    return Extraction(final, len({piece.text for piece in pieces}))


def _pieces(blocks: Sequence[Block]) -> Iterator[_Piece]:
    """The markup of each block that has any. Markup in a string, of JSON or of a program, is none."""
    for block in blocks:
        text = block.text.strip(_PADDING)
        if JSON_START.match(text) and (block.closed or text.endswith(("}", "]"))):
            continue
        if (start := _program_start(text, block.language)) is not None:
            if (program := _PROGRAM_END.match(text, start)) and program_has_markup(program[0]):
                yield _Piece(program[0].strip(_PADDING), is_program=True)
        elif block.closed and (STARTS_AS_MARKUP.match(text) or HOLDS_MARKUP.search(text)):
            yield _Piece(text)
        elif lines := markup_lines(text).strip(_PADDING):
            yield _Piece(lines)


def _program_start(text: str, language: str | None) -> int | None:
    """Where a program starts, if it does so before any markup."""
    if STARTS_AS_MARKUP.match(text):
        return None
    if _PROGRAM_LANGUAGE.fullmatch(language or ""):
        return 0
    program = PROGRAM_LINE.search(text)
    return program.start() if program and not markup_lines(text[: program.start()]) else None
