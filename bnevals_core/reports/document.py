"""What reports are made of: notices and tables of plain text. Each format only lays them out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from bnevals_core.store.run import ModelEntry
from bnevals_core.support.text import one_line


class Notice(NamedTuple):
    """`headline` is one line, safe to print. `detail` may quote a user or a model as they wrote."""

    kind: str
    headline: str
    detail: str
    remedy: str = ""
    """What the person who made the run can do about it."""
    brief: str = ""
    """The gist, for the terminal's one screen. A notice without one is left to `--full`."""
    example: str = ""
    """Code, which follows the detail."""

    @property
    def body(self) -> str:
        """All that follows the headline."""
        return one_line(f"{self.detail} {self.example} {self.remedy}")

    def __str__(self) -> str:
        return f"{self.headline}. {self.body}".rstrip()


class Cell(NamedTuple):
    """`detail` is shown where there is room, and `shade`, from 0 to 1, where there is colour."""

    text: str
    detail: str = ""
    shade: float | None = None
    cases: Sequence[str] = ()
    """The ids of the cases that the text names, for a format that can link to them."""
    short: str = ""
    """A model's name without its provider, for a table that would not fit otherwise."""


class Column(NamedTuple):
    """`read` gives a row's cell. A `minor` column is left out where space is short."""

    title: str
    read: Callable[[Any], str | Cell]
    numeric: bool = True
    minor: bool = False
    is_model: bool = False
    """It names models. If it comes first, a name for which there is no room becomes a line above its rows."""


@dataclass(frozen=True)
class Table:
    """A titled table, with the notes that a reader needs for it."""

    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    notes: list[str]


@dataclass(frozen=True, kw_only=True)
class Document:
    """A report, before it is laid out. Its tables are in reading order."""

    title: str
    finding: str = ""
    """What it comes to, in plain sentences."""
    caveats: list[Notice]
    """What limits the meaning of the figures, the gravest first."""
    scope: str
    """What it is about, in a line."""
    tables: dict[str, Table]
    advice: list[Notice] = field(default_factory=list)
    """What to change."""
    findings: list[Notice] = field(default_factory=list)
    """What may have moved the figures."""
    provenance: dict[str, str] = field(default_factory=dict)

    @property
    def banner(self) -> Notice | None:
        """The caveat that comes before even the title."""
        return next((notice for notice in self.caveats if notice.kind == "demonstration"), None)

    @property
    def lists(self) -> dict[str, list[Notice]]:
        """The advice and the findings, by heading, if there are any."""
        lists = {"What to change": self.advice, "Worth a look": self.findings}
        return {heading: notices for heading, notices in lists.items() if notices}


MODEL = Column("Model", lambda row: row.model, numeric=False, is_model=True)
ARM = Column("Arm", lambda row: row.arm, numeric=False)


def tabulate(title: str, items: Iterable[Any], columns: Sequence[Column], notes: Iterable[str] = ()) -> Table:
    """A table with a row for each item."""

    def cell(value: str | Cell) -> Cell:
        if isinstance(value, str):
            return Cell(one_line(value))
        return value._replace(text=one_line(value.text), detail=one_line(value.detail))

    return Table(
        title,
        [column._replace(title=one_line(column.title)) for column in columns],
        [[cell(column.read(item)) for column in columns] for item in items],
        [one_line(note) for note in notes],
    )


def with_rows(tables: dict[str, Table], models: Iterable[ModelEntry]) -> dict[str, Table]:
    """The tables that have something to show. Each model's name gains its short form, and says if it is an agent."""
    by_label = {one_line(model.label): model for model in models}
    shorts = [label.removeprefix(f"{model.provider}:") for label, model in by_label.items()]
    names = {}
    for (label, model), short in zip(by_label.items(), shorts, strict=True):
        mark = " (agent)" if model.agent else ""
        names[label] = Cell(label + mark, short=short + mark if shorts.count(short) == 1 else "")

    def named(columns: list[Column], row: list[Cell]) -> list[Cell]:
        return [names.get(cell.text, cell) if at.is_model else cell for cell, at in zip(row, columns, strict=True)]

    return {
        name: replace(table, rows=[named(table.columns, row) for row in table.rows])
        for name, table in tables.items()
        if table.rows
    }
