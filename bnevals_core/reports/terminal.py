"""The summary that ends a run, for a terminal of 80 columns or more."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from bnevals_core.reports.notices import Notice
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.tables import MODEL, Table
from bnevals_core.reports.wording import TITLE
from bnevals_core.store.run import Run
from bnevals_core.support.text import one_line

_SHOWN = ("rates", "lift", "tiers", "stages", "cost", "errors")
_COLOURS = {"helps": "green", "better": "green", "hurts": "red", "worse": "red"}
_WIDEST = 120
_GAP = "  "


def print_summary(run: Run) -> None:
    """Print a run's main figures to standard output."""
    outline = Outline.of(run)
    screen = Screen()
    screen.notices(outline.caveats, "yellow")
    screen.heading(TITLE)
    screen.line(outline.scope)
    for name, table in outline.tables.items():
        if name in _SHOWN:
            screen.table(table)
    if outline.findings:
        screen.heading("Worth a look")
        screen.notices(outline.findings)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # Rich would exit 1, which means a failed gate. A reader such as `head` must not change the exit code.
        with suppress(SystemExit):
            super().on_broken_pipe()


class Screen:
    """Standard output. It hands Rich only `Text`, in which Rich looks for no markup."""

    def __init__(self) -> None:
        self._console = _Console()
        self._width = min(self._console.width, _WIDEST)
        self._is_blank = True

    def line(self, text: str, style: str = "") -> None:
        self._print(Text(one_line(text), style))

    def heading(self, text: str) -> None:
        if not self._is_blank:
            self._console.line()
        self.line(text, "bold")

    def notices(self, notices: Iterable[Notice], colour: str = "") -> None:
        for notice in notices:
            self._print(Text.assemble((f"{notice.headline}.", f"bold {colour}"), " ", one_line(notice.detail)))

    def table(self, table: Table) -> None:
        self.heading(table.title)
        shown = [index for index, column in enumerate(table.columns) if not column.minor]
        titles = [column.title for column in table.columns]
        rows = [[cell.text for cell in row] for row in table.rows]
        widths = [max(map(cell_len, column)) for column in zip(titles, *rows, strict=True)]
        # Rather than break a model's name or cut a figure, give each name a line of its own.
        is_stacked = table.columns[0] == MODEL and sum(widths[i] + len(_GAP) for i in shown) > self._width + len(_GAP)
        if is_stacked:
            shown.remove(0)

        def laid_out(row: list[str]) -> Text:
            line = Text(_GAP if is_stacked else "")
            for index in shown:
                padding = " " * (widths[index] - cell_len(row[index]))
                cell = padding + row[index] if table.columns[index].numeric else row[index] + padding
                line.append(cell + _GAP, _COLOURS.get(row[index], ""))
            line.rstrip()
            return line

        self._print(Text.assemble(laid_out(titles), style="dim"))
        for name, group in groupby(rows, key=lambda row: row[0]):
            if is_stacked:
                self.line(name)
            for row in group:
                self._print(laid_out(row))
        for note in table.notes:
            self.line(note, "dim")

    def _print(self, text: Text) -> None:
        self._is_blank = False
        lines = [text] if text.cell_len <= self._width else text.wrap(self._console, max(1, self._width - len(_GAP)))
        for number, line in enumerate(lines):
            line.rstrip()
            self._console.print(Text(_GAP if number else "") + line, soft_wrap=True)
