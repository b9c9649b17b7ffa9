"""Lays a document out for a terminal of 80 columns or more, and prints the summary that ends a run."""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from bnevals_core.reports.document import Column, Document, Notice, Table
from bnevals_core.reports.mistake_tables import mistake_tables
from bnevals_core.reports.outline import Outline
from bnevals_core.stats.summary import Summary
from bnevals_core.store.run import Run
from bnevals_core.support.text import counted, one_line

_LEFT_OUT = ("tier-lift", "stages", "drift", "tools", "coverage")
_MOST_MISTAKES = 3
_MOST_ROWS = 30
_COLOURS = {"helps": "green", "better": "green", "hurts": "red", "worse": "red"}
_WIDEST = 120
_UNLIMITED = 1_000_000
_GAP = "  "
_BEFORE_BRACKET = re.compile(r" (?=\()")


def print_summary(run: Run, summary: Summary | None = None, *, full: bool = False) -> None:
    """Print a run's main figures to standard output. Given its `summary`, it reads no result."""
    outline = Outline.of(run, summary)
    brief = mistake_tables(outline.summary, outline.arms, _MOST_MISTAKES)
    tables = {name: brief.get(name, table) for name, table in outline.tables.items() if name not in _LEFT_OUT}
    if len(outline.summary.tiers) < 2:
        tables.pop("tiers", None)
    # The model's own faults are under "Worth a look".
    if not any(arm.attempts[kind].requests for arm in outline.arms for kind in ("doubtful", "not_served")):
        tables.pop("attempts", None)
    for name in tables.keys() & {"pairs", "tags"}:
        table = tables[name]
        if more := len(table.rows[_MOST_ROWS:]):
            notes = [*table.notes, f"The Markdown report has {counted(more, 'more row')}."]
            tables[name] = replace(table, rows=table.rows[:_MOST_ROWS], notes=notes)
    print_document(replace(outline, tables=tables))


def print_document(document: Document) -> None:
    """Print a document to standard output, without its minor columns and its provenance."""
    screen = _Screen()
    screen.notices(document.caveats, "yellow")
    screen.heading(document.title)
    screen.line(document.scope)
    for table in document.tables.values():
        screen.table(table)
    # What is printed last stays on the screen.
    for heading, notices in reversed(document.lists.items()):
        screen.heading(heading)
        screen.notices(notices)


def plain_table(rows: Sequence[Sequence[str]]) -> str:
    """Rows of one-line cells as columns two spaces apart, with no style and no wrapping."""
    grid = rich.table.Table.grid(padding=(0, len(_GAP)))
    for row in rows:
        grid.add_row(*map(Text, row))
    return "\n".join(line.plain for line in _lines(grid, Console(file=io.StringIO()), _UNLIMITED))


def _lines(grid: rich.table.Table, console: Console, width: int) -> list[Text]:
    """Rich pads every line to the table's width, which shows in a log or a diff."""
    rendered = console.render_lines(grid, console.options.update_width(width), pad=False)
    lines = [Text.assemble(*((part.text, part.style or "") for part in line)) for line in rendered]
    for line in lines:
        line.rstrip()
    return lines


def _cell(text: str, width: int) -> Text:
    return Text(text if cell_len(text) <= width else _BEFORE_BRACKET.sub("\n", text, count=1), _COLOURS.get(text, ""))


def _widths(columns: Sequence[Column], rows: Sequence[Sequence[str]], room: int = _UNLIMITED) -> list[int]:
    """Widths that fit in `room`, if they can with no word broken. Rich alone would break codes and figures."""
    texts = [[column.title, *(row[place] for row in rows)] for place, column in enumerate(columns)]

    def longest(parts: Callable[[str, Column], Iterable[str]]) -> list[int]:
        """The widths at which no column's cells wrap but between their `parts`. Titles wrap between words."""
        return [
            max(1, *map(cell_len, [*column.title.split(), *(part for cell in cells for part in parts(cell, column))]))
            for column, (_, *cells) in zip(columns, texts, strict=True)
        ]

    widths = [max(1, *map(cell_len, cells)) for cells in texts]
    # First prose wraps, then a strict figure goes under its own, and then figures wrap.
    for least in (
        longest(lambda cell, column: [cell] if column.numeric else cell.split()),
        longest(lambda cell, column: _BEFORE_BRACKET.split(cell) if column.numeric else cell.split()),
        longest(lambda cell, _: cell.split()),
    ):
        while sum(widths) > room and (spare := [at for at, width in enumerate(widths) if width > least[at]]):
            widths[max(spare, key=widths.__getitem__)] -= 1
    return widths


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
            self._paragraph(Text.assemble((f"{notice.headline}.", f"bold {colour}"), " ", notice.body))

    def table(self, table: Table) -> None:
        self.heading(table.title)
        columns = [column for column in table.columns if not column.minor]
        rows = [[cell.text for cell, at in zip(row, table.columns, strict=True) if not at.minor] for row in table.rows]
        self._grid(columns, rows)
        if table.notes:
            self.line(" ".join(table.notes), "dim")

    def _grid(self, columns: list[Column], rows: list[list[str]]) -> None:
        # Rather than break a model's name, give each a line of its own above its rows.
        skip = int(columns[0].groups and sum(_widths(columns, rows)) + len(_GAP) * (len(columns) - 1) > self._width)
        room = self._width - len(_GAP) * (len(columns) - 1)
        widths = _widths(columns[skip:], [row[skip:] for row in rows], room)
        keys = next((place for place, column in enumerate(columns) if place and column.numeric), len(columns))
        if sum(widths) > room and len(columns) - keys > 2:
            # As with many arms or tiers: go on in a second block, under the same leading columns.
            middle = (keys + len(columns) + 1) // 2
            for part in slice(keys, middle), slice(middle, None):
                self._grid(columns[:keys] + columns[part], [row[:keys] + row[part] for row in rows])
            return
        while sum(widths) > room and max(widths) > 1:
            widths[widths.index(max(widths))] -= 1

        def lay_out(cells: Iterable[Iterable[Text]]) -> None:
            grid = rich.table.Table.grid(padding=(0, len(_GAP)))
            for column, width in zip(columns[skip:], widths, strict=True):
                grid.add_column(justify="right" if column.numeric else "left", overflow="fold", width=width)
            for row in cells:
                grid.add_row(*row)
            self._print([Text(_GAP * skip) + line for line in _lines(grid, self._console, _UNLIMITED)])

        lay_out([(Text(column.title, "dim") for column in columns[skip:])])
        for name, group in groupby(rows, key=lambda row: row[:skip]):
            if name:
                self.line(name[0])
            lay_out(map(_cell, row[skip:], widths) for row in group)

    def _paragraph(self, text: Text) -> None:
        lines = [text] if text.cell_len <= self._width else list(text.wrap(self._console, self._width - len(_GAP)))
        for line in lines:
            line.rstrip()
        self._print([lines[0], *(Text(_GAP) + line for line in lines[1:])])

    def _print(self, lines: list[Text]) -> None:
        if lines:
            self._is_blank = False
            self._console.print(Text("\n").join(lines), soft_wrap=True)
