"""What the terminal shows of a run: by default, only what fits one screen."""

import shlex
from collections.abc import Iterable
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

_THINGS_TO_CHANGE = 3
_INDENT = "   "
_WRAPPING = 20
"""About what a paragraph of two lines loses to its margin and its break."""


def print_summary(run: Run, summary: Summary | None = None, *, full: bool = False, advice: bool = True) -> None:
    """Print a run's main figures to standard output, or with `full` every table.

    Without `advice` it ends with the warnings. Given the `summary`, it reads no result.
    """
    outline = Outline.of(run, summary)
    if full:
        _whole(outline, outline.summary.mistakes).print()
        return
    screen = opening(outline, overview(outline), cost_text(outline.summary))
    if advice:
        _advise(screen, outline)
    screen.print()


def print_document(document: Document) -> None:
    """Print a document to standard output, without its minor columns and its provenance."""
    _whole(document, []).print()


def opening(document: Document, tables: Iterable[Table], note: str = "") -> Screen:
    """The finding, the tables and all that could make them wrong."""
    screen = Screen()
    if document.banner:
        screen.line(f"{document.banner.headline}.", "bold yellow")
    screen.line(document.finding, "bold")
    for table in tables:
        screen.table(table)
    screen.line(f"{document.scope} {note}", "dim")
    if warnings := dict.fromkeys(one.brief for one in (*document.caveats, *document.findings) if one.brief):
        screen.gap()
        for warning in warnings:
            screen.line(warning, lead="!")
    return screen


def _advise(screen: Screen, outline: Outline) -> None:
    if errors := [cause for arm in outline.summary.runs for cause in arm.error_causes]:
        said = one_line(max(errors, key=lambda cause: cause.count).said)
        screen.line(clipped(f"The commonest error: {said}", 2 * screen.width - _WRAPPING), lead="!")
    named = worst_causes(outline.summary)
    others = [notice.brief for notice in outline.advice if notice.brief][: _THINGS_TO_CHANGE - len(named)]
    if named or others:
        screen.heading("What to change")
        _causes(screen, named)
        for number, text in enumerate(others, len(named) + 1):
            screen.line(f"{number}. {text}")
    screen.gap()
    screen.unbroken(f"For the rest: bn-evals report {_typed(outline.run.folder)} --full, or --open", "dim")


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


def _whole(document: Document, mistakes: list[Mistake]) -> Screen:
    screen = Screen()
    screen.notices(document.caveats, "yellow")
    screen.heading(document.title)
    for text in filter(None, (document.finding, document.scope)):
        screen.line(text)
    for table in document.tables.values():
        screen.table(table)
    if mistakes:
        screen.heading("An example of each mistake")
        _causes(screen, mistakes[: len(document.tables["mistakes"].rows)])
    # What is printed last stays on the screen.
    for heading, notices in reversed(document.lists.items()):
        screen.heading(heading)
        screen.notices(notices)
    return screen
