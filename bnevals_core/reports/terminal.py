"""What the terminal shows of a run: by default, only what fits one screen."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from functools import partial
from pathlib import Path

from bnevals_core.reports import causes
from bnevals_core.reports.advice import worst_causes
from bnevals_core.reports.answer_tables import cost_text
from bnevals_core.reports.document import Document, Table
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.overview import overview
from bnevals_core.reports.screen import Screen
from bnevals_core.reports.screen import plain_table as plain_table
from bnevals_core.reports.wording import clipped
from bnevals_core.stats.mistakes import Mistake
from bnevals_core.stats.summary import Summary
from bnevals_core.store.run import Run
from bnevals_core.support.text import one_line

MOST_LINES = 34
"""Of a screen of 40, which leaves a command some for its own words."""
_MOST_LINES_WITHOUT_ADVICE = 22
_THINGS_TO_CHANGE = 3
_INDENT = "   "
_WRAPPING = 20
"""About what a paragraph of two lines loses to its margin and its break."""


class Squeeze(IntEnum):
    """How a screen is made to fit. Each step includes those before it, and none drops a warning."""

    NONE = 0
    NO_STRICT = 1
    """The strict figures are left to the warning about doubt."""
    JOINED = 2
    """The warnings run together."""
    NO_BLANK_LINES = 3


def print_summary(run: Run, summary: Summary | None = None, *, full: bool = False, advice: bool = True) -> None:
    """Print a run's main figures to standard output, or with `full` every table.

    Without `advice` it leaves out what to change and how to see the rest. Given the `summary`, it reads no result.
    """
    outline = Outline.of(run, summary)
    if full:
        screen = _whole(outline)
        if outline.summary.mistakes:
            screen.heading("An example of each mistake")
            _causes(screen, outline.summary.mistakes[: len(outline.tables["mistakes"].rows)])
        _lists(screen, outline)
    else:
        screen = fitted(partial(_summary, outline, advice), MOST_LINES if advice else _MOST_LINES_WITHOUT_ADVICE)
    screen.print()


def print_document(document: Document) -> None:
    """Print a document to standard output, without its minor columns and its provenance."""
    screen = _whole(document)
    _lists(screen, document)
    screen.print()


def fitted(lay_out: Callable[[Squeeze], Screen], most_lines: int = MOST_LINES) -> Screen:
    """The roomiest layout that fits, or else the tightest."""
    for squeeze in Squeeze:
        screen = lay_out(squeeze)
        if squeeze >= Squeeze.NO_BLANK_LINES:
            screen.lines = [line for line in screen.lines if line]
        if len(screen.lines) <= most_lines:
            break
    return screen


def opening(document: Document, tables: Iterable[Table], notes: Sequence[str], squeeze: Squeeze) -> Screen:
    """The finding, the tables and all that could make them wrong."""
    screen = Screen()
    screen.line(document.finding, "bold", lead=f"{document.banner.headline}." if document.banner else "")
    for table in tables:
        screen.table(table)
    screen.line(" ".join([document.scope, *notes]), "dim")
    if warnings := list(dict.fromkeys(one.brief for one in (*document.caveats, *document.findings) if one.brief)):
        screen.gap()
        for warning in [" ".join(warnings)] if squeeze >= Squeeze.JOINED else warnings:
            screen.line(warning, lead="!")
    return screen


def _summary(outline: Outline, advice: bool, squeeze: Squeeze) -> Screen:
    summary = outline.summary
    screen = opening(outline, overview(outline, strict=squeeze < Squeeze.NO_STRICT), [cost_text(summary)], squeeze)
    if errors := [cause for arm in summary.runs for cause in arm.error_causes]:
        said = one_line(max(errors, key=lambda cause: cause.count).said)
        screen.line(clipped(f"The commonest error: {said}", 2 * screen.width - _WRAPPING), lead="!")
    if not advice:
        return screen
    named = worst_causes(summary)
    others = [notice.brief for notice in outline.advice if notice.brief][: _THINGS_TO_CHANGE - len(named)]
    if named or others:
        screen.heading("What to change")
        _causes(screen, named)
        for number, text in enumerate(others, len(named) + 1):
            screen.line(f"{number}. {text}")
    screen.gap()
    screen.unbroken(f"For the rest: bn-evals report {_typed(outline.run.folder)} --full, or --open", "dim")
    return screen


def _causes(screen: Screen, mistakes: Iterable[Mistake]) -> None:
    for number, mistake in enumerate(mistakes, 1):
        screen.line(f"{number}. {causes.sentence(mistake)}. {causes.tally(mistake)}")
        parts = causes.example(mistake)
        whole = "  ".join(parts)
        for part in [whole] if len(whole) + len(_INDENT) <= screen.width else parts:
            screen.unbroken(_INDENT + clipped(part, screen.width - len(_INDENT)), "cyan")


def _typed(folder: Path) -> str:
    here = Path.cwd()
    return shlex.quote(str(folder.relative_to(here) if folder.is_relative_to(here) else folder))


def _whole(document: Document) -> Screen:
    screen = Screen()
    screen.notices(document.caveats, "yellow")
    screen.heading(document.title)
    for text in filter(None, (document.finding, document.scope)):
        screen.line(text)
    for table in document.tables.values():
        screen.table(table)
    return screen


def _lists(screen: Screen, document: Document) -> None:
    # What is printed last stays on the screen.
    for heading, notices in reversed(document.lists.items()):
        screen.heading(heading)
        screen.notices(notices)
