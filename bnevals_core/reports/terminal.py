"""Lays a document out for a terminal of 80 columns or more, and prints the summary that ends a run."""

import io
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from bnevals_core.reports.answer_tables import mistakes
from bnevals_core.reports.document import MODEL, Document, Notice, Table
from bnevals_core.reports.outline import Outline
from bnevals_core.stats.summary import Summary
from bnevals_core.store.run import Run
from bnevals_core.support.text import one_line

_SHOWN = ("rates", "lift", "pooled-lift", "tiers", "mistakes", "cost", "errors", "doubts")
_MOST_MISTAKES = 3
_COLOURS = {"helps": "green", "better": "green", "hurts": "red", "worse": "red"}
_WIDEST = 120
_GAP = "  "


def print_summary(run: Run, summary: Summary | None = None) -> None:
    """Print a run's main figures to standard output. Given its `summary`, it reads no result."""
    outline = Outline.of(run, summary)
    tables = {name: outline.tables[name] for name in _SHOWN if name in outline.tables}
    if len(outline.summary.tiers) < 2:
        tables.pop("tiers", None)
    if "mistakes" in tables:
        missed = outline.tables["missed"].notes[:1] if "missed" in outline.tables else []
        tables["mistakes"] = replace(mistakes(outline.arms, _MOST_MISTAKES), notes=missed)
    print_document(replace(outline, tables=tables))


def print_document(document: Document) -> None:
    """Print a document to standard output, without its minor columns and its provenance."""
    screen = _Screen()
    screen.notices(document.caveats, "yellow")
    screen.heading(document.title)
    screen.line(document.scope)
    for table in document.tables.values():
        screen.table(table)
    if document.findings:
        screen.heading("Worth a look")
        screen.notices(document.findings)


def plain_table(rows: Sequence[Sequence[str]]) -> str:
    """Rows of one-line cells as columns two spaces apart, with no style and no wrapping."""
    grid = rich.table.Table.grid(padding=(0, len(_GAP)))
    for row in rows:
        grid.add_row(*map(Text, row))
    return "\n".join(line.plain for line in _lines(grid, Console(file=io.StringIO()), width=1_000_000))


def _lines(grid: rich.table.Table, console: Console, width: int) -> list[Text]:
    """Rich pads every line to the table's width, which shows in a log or a diff."""
    rendered = console.render_lines(grid, console.options.update_width(width), pad=False)
    lines = [Text.assemble(*((part.text, part.style or "") for part in line)) for line in rendered]
    for line in lines:
        line.rstrip()
    return lines


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # Rich would exit 1, which means a failed gate. A reader such as `head` must not change the exit code.
        with suppress(SystemExit):
            super().on_broken_pipe()


class _Screen:
    """Standard output. It hands Rich only `Text`, in which Rich looks for no markup."""

    def __init__(self) -> None:
        self._console = _Console()
        self._width = max(20, min(self._console.width, _WIDEST))
        self._is_blank = True

    def line(self, text: str, style: str = "") -> None:
        self._paragraph(Text(one_line(text), style))

    def heading(self, text: str) -> None:
        if not self._is_blank:
            self._console.line()
        self.line(text, "bold")

    def notices(self, notices: Iterable[Notice], colour: str = "") -> None:
        for notice in notices:
            self._paragraph(Text.assemble((f"{notice.headline}.", f"bold {colour}"), " ", one_line(notice.detail)))

    def table(self, table: Table) -> None:
        self.heading(table.title)
        columns = [column for column in table.columns if not column.minor]
        rows = [[cell.text for cell, at in zip(row, table.columns, strict=True) if not at.minor] for row in table.rows]
        widths = [max(map(cell_len, cells)) for cells in zip([column.title for column in columns], *rows, strict=True)]
        # Rather than break a model's name, give each a line of its own above its rows.
        skip = int(columns[0] == MODEL and sum(widths) + len(_GAP) * (len(widths) - 1) > self._width)
        # Where even that is too wide, Rich wraps the cells, and each model's rows then need their own headings.
        fits = sum(widths[skip:]) + len(_GAP) * (len(widths) - 1) <= self._width
        for number, (name, group) in enumerate(groupby(rows, key=lambda row: row[:skip])):
            grid = rich.table.Table.grid(padding=(0, len(_GAP)))
            for column, width in zip(columns[skip:], widths[skip:], strict=True):
                size = width if fits else None
                grid.add_column(justify="right" if column.numeric else "left", overflow="fold", width=size)
            if number == 0 or not fits:
                grid.add_row(*(Text(column.title, "dim") for column in columns[skip:]))
            for row in group:
                grid.add_row(*(Text(cell, _COLOURS.get(cell, "")) for cell in row[skip:]))
            lines = [Text(_GAP * skip) + line for line in _lines(grid, self._console, self._width - len(_GAP) * skip)]
            if name:
                self._print([lines.pop(0)] if number == 0 and fits else [])
                self.line(name[0])
            self._print(lines)
        if table.notes:
            self.line(" ".join(table.notes), "dim")

    def _paragraph(self, text: Text) -> None:
        lines = [text] if text.cell_len <= self._width else list(text.wrap(self._console, self._width - len(_GAP)))
        for line in lines:
            line.rstrip()
        self._print([lines[0], *(Text(_GAP) + line for line in lines[1:])])

    def _print(self, lines: list[Text]) -> None:
        if lines:
            self._is_blank = False
            self._console.print(Text("\n").join(lines), soft_wrap=True)
