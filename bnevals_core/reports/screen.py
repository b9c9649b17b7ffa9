"""Lays text and tables out for a terminal of 80 columns or more."""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import groupby

import rich.table
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from bnevals_core.reports.document import Column, Notice, Table
from bnevals_core.support.text import inert, one_line

_COLOURS = dict.fromkeys(("helps", "better", "ahead"), "green") | dict.fromkeys(("hurts", "worse", "behind"), "red")
_WIDEST = 120
_UNLIMITED = 1_000_000
_GAP = "  "
_BEFORE_BRACKET = re.compile(r" (?=\()")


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


class Screen:
    """Lines for standard output. Rich gets only `Text`, never markup."""

    def __init__(self) -> None:
        self._console = _Console()
        self.width = max(20, min(self._console.width, _WIDEST))
        self.lines: list[Text] = []

    def print(self) -> None:
        self._console.print(Text("\n").join(self.lines), soft_wrap=True)

    def gap(self) -> None:
        if self.lines:
            self.lines.append(Text())

    def line(self, text: str, style: str = "", *, lead: str = "") -> None:
        """A paragraph. `lead` comes before it, as a warning."""
        self._paragraph(Text.assemble((lead and f"{lead} ", "bold yellow"), (one_line(text), style)))

    def unbroken(self, text: str, style: str = "") -> None:
        """One line as it is, such as a command to copy."""
        self.lines.append(Text(inert(text).replace("\n", " "), style))

    def heading(self, text: str) -> None:
        self.gap()
        if text:
            self.line(text, "bold")

    def notices(self, notices: Iterable[Notice], colour: str = "") -> None:
        for notice in notices:
            self._paragraph(Text.assemble((f"{notice.headline}.", f"bold {colour}"), " ", notice.body))

    def table(self, table: Table) -> None:
        """A table without its minor columns."""
        self.heading(table.title)
        columns = [column for column in table.columns if not column.minor]
        cells = [[cell for cell, at in zip(row, table.columns, strict=True) if not at.minor] for row in table.rows]
        rows = [[cell.text for cell in row] for row in cells]
        fits = self._fits(columns, rows)
        self._grid(columns, rows if fits else [[cell.short or cell.text for cell in row] for row in cells])
        if table.notes:
            self.line(" ".join(table.notes), "dim")

    def _fits(self, columns: list[Column], rows: list[list[str]]) -> bool:
        return sum(_widths(columns, rows)) + len(_GAP) * (len(columns) - 1) <= self.width

    def _grid(self, columns: list[Column], rows: list[list[str]]) -> None:
        # Rather than break a model's name, give one that is too long a line of its own above its rows.
        skip = int(columns[0].is_model and not self._fits(columns, rows))
        room = self.width - len(_GAP) * (len(columns) - 1)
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

        def lay_out(cells: Iterable[Iterable[Text]]) -> list[Text]:
            grid = rich.table.Table.grid(padding=(0, len(_GAP)))
            for column, width in zip(columns[skip:], widths, strict=True):
                grid.add_column(justify="right" if column.numeric else "left", overflow="fold", width=width)
            for row in cells:
                grid.add_row(*row)
            return _lines(grid, self._console, _UNLIMITED)

        spare = room - sum(widths)
        names = (cell_len(name) for name in (columns[0].title, *(row[0] for row in rows)))
        margin = max((width for width in names if width <= spare), default=0) + len(_GAP) if skip else 0

        def add(name: Text, lines: list[Text]) -> None:
            if name.cell_len + len(_GAP) > margin and name:
                self._paragraph(name)
                name = Text()
            for line in lines:
                self.lines.append(name + " " * (margin - name.cell_len) + line)
                name = Text()

        title = columns[0].title if cell_len(columns[0].title) < margin else ""
        add(Text(title, "dim"), lay_out([(Text(column.title, "dim") for column in columns[skip:])]))
        for name, group in groupby(rows, key=lambda row: row[:skip]):
            add(Text("".join(name)), lay_out(map(_cell, row[skip:], widths) for row in group))

    def _paragraph(self, text: Text) -> None:
        lines = [text] if text.cell_len <= self.width else list(text.wrap(self._console, self.width - len(_GAP)))
        for line in lines:
            line.rstrip()
        self.lines += [lines[0], *(Text(_GAP) + line for line in lines[1:])]
