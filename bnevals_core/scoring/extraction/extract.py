"""Takes the template out of a model's reply, without editing it."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from bnevals_core.scoring.extraction.choice import Candidate, final_template
from bnevals_core.scoring.extraction.fences import Block, split_fences
from bnevals_core.scoring.extraction.markup import (
    HOLDS_MARKUP,
    JSON_START,
    PROGRAM_LINE,
    STARTS_AS_MARKUP,
    is_dynamic,
    program_has_markup,
)
from bnevals_core.scoring.extraction.prose import loose_markup, quoted_markup
from bnevals_core.scoring.extraction.reasoning import answer_parts

# Tool calls in each model's syntax, and what a chat template leaves around an answer. They look like markup.
_WRAPPING = re.compile(
    r"<((?:\w{1,12}:)?(?i:tool_?calls?)|tool_response|function_calls?|function(?==)|invoke|\uff5cDSML\uff5c\w{1,30}+)"
    r"[\s=>].*?(?:</\1>|\Z)|<\|tool_call>.*?(?:<tool_call\|>|\Z)"
    r"|<\|tool_call_(?:begin|start)\|>.*?(?:<\|tool_call_end\|>|\Z)|(?:\[TOOL_CALLS\]|\bto=functions\.).*"
    r"|(?:<\|\w{1,30}\|>|<start_of_turn>)(?:(?:assistant|model)(?=[\n<]))?|<\uff5c[\w\u2581]{1,30}\uff5c>"
    r"|</?(?:answer|final_answer|final|response|solution)>",
    re.DOTALL,
)
_PROGRAM_LANGUAGE = re.compile(
    r"[jt]s|javascript|typescript|java|kotlin|swift|dart|c|cpp|cs|csharp|go|rust|py|python|rb|ruby|sh|bash|shell|console"
    r"|s?css|json[c5]?|ya?ml"
)
_IN_BACKTICKS = re.compile(r"\s*+`(<[A-Za-z][^`]*>)`\s*+")
_PROGRAM_END = re.compile(r".*[;})>][ \t]*+(?=[\r\n]|\Z)", re.DOTALL)
# Room for a blank line or two before a reply's first word.
_OPENING = 4
_PADDING = " \t\r\n\f\v\ufeff\u200b"


class Extraction(NamedTuple):
    """What was taken from a reply."""

    template: str | None
    candidates: int
    """The number of different templates that it was chosen among. Above 1, the choice may be wrong."""


class _Form(Enum):
    FENCED = auto()
    LOOSE = auto()
    PROGRAM = auto()
    """Code with markup in its syntax, such as a JSX component. It is scored so that its drift is counted."""
    QUOTED = auto()


class _Found(NamedTuple):
    form: _Form
    start: int
    end: int


def without_reasoning(reply: str) -> str:
    """The reply less its reasoning. Reasoning that is never closed runs to the end."""
    return "".join(answer_parts(reply)).strip()


def extract(reply: str) -> str | None:
    """The model's final template, always a substring of the reply, or None if the reply has no markup."""
    return extraction(reply).template


def extraction(reply: str) -> Extraction:
    """The model's final template, and how many the reply held."""
    parts = [part for answer in answer_parts(reply) for part in _WRAPPING.split(answer)[::2]]
    text = "\n".join(parts)
    found: list[_Found] = []
    offset = 0
    for part in parts:
        for block in split_fences(part):
            base = offset + block.start
            found += (
                _Found(form, base + a, base + b) for form, a, b in _markup_in(part[block.start : block.end], block)
            )
        offset += len(part) + 1
    candidates = []
    said_from = 0
    for _, start, end in _contenders(text, found):
        candidates.append(Candidate(text[start:end].strip(_PADDING), lead=text[said_from:start]))
        said_from = end
    return Extraction(final_template(candidates) if candidates else None, len({c.text for c in candidates}))


def _markup_in(text: str, block: Block) -> Iterator[_Found]:
    body = text.lstrip(_PADDING)
    if not body or (JSON_START.match(body) and block.closed):
        return
    if quoted := _IN_BACKTICKS.fullmatch(text):
        yield _Found(_Form.FENCED, *quoted.span(1))
        return
    starts_as_markup = STARTS_AS_MARKUP.match(body)
    in_program_language = _PROGRAM_LANGUAGE.fullmatch(block.language or "")
    program_start = None if starts_as_markup else 0 if in_program_language else _program_start(text)
    if program_start is not None:
        whole = _PROGRAM_END.match(text, program_start)
        if whole and program_has_markup(whole[0]):
            yield _Found(_Form.PROGRAM, *whole.span())
    elif not block.closed:
        yield from _loose(text)
    elif starts_as_markup or HOLDS_MARKUP.search(body):
        yield _Found(_Form.FENCED, 0, len(text))


def _program_start(text: str) -> int | None:
    """Where a program starts, if it does so before any markup."""
    program = PROGRAM_LINE.search(text)
    return program.start() if program and not any(loose_markup(text[: program.start()])) else None


def _loose(text: str) -> Iterator[_Found]:
    spans = list(loose_markup(text))
    yield from (_Found(_Form.LOOSE, *span) for span in spans)
    if not spans:
        yield from (_Found(_Form.QUOTED, *span) for span in sorted(quoted_markup(text)))


def _contenders(text: str, found: list[_Found]) -> list[_Found]:
    """The pieces that may be the answer. The plainer forms of an answer shut out the others."""
    if len(found) <= 1:
        return found
    if any(piece.form in (_Form.FENCED, _Form.PROGRAM) for piece in found):
        # Beside a code block, only whole elements are more than a remark that mentions some syntax.
        found = [piece for piece in found if piece.form is not _Form.LOOSE or _stands_alone(text, piece)]
    blocks = [piece for piece in found if piece.form in (_Form.FENCED, _Form.LOOSE)]
    if any(is_dynamic(text[piece.start : piece.end]) for piece in blocks):
        return blocks
    return [piece for piece in found if piece.form is _Form.PROGRAM] or blocks or found


def _stands_alone(text: str, piece: _Found) -> bool:
    """Whether loose markup is whole elements, or opens the reply without introducing something else."""
    first, last = text[piece.start], text[piece.end - 1]
    return (first, last) == ("<", ">") or (piece.start <= _OPENING and last != ":")
