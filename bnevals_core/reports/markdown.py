"""Lays a document out as Markdown."""

import re
from collections.abc import Iterator

from bnevals_core.reports.document import Cell, Document, Notice, Table
from bnevals_core.support.text import one_line

# What starts markup, mathematics or a bare link within a line. No one else's text ever starts a line.
_MARKUP = re.compile(r"[\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|\$(?!\d)|:(?=//)|(?<=www)\.", re.IGNORECASE)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_BEFORE_THE_LISTS = ("rates", "lift", "gaps")


def render(document: Document) -> Iterator[str]:
    """The report, in pieces."""
    caveats = [f"> {_notice(notice)}\n\n" for notice in document.caveats]
    # Even the title comes after the word that this is a demonstration.
    caveats.insert(1 if document.banner else 0, f"# {document.title}\n\n")
    if document.finding:
        caveats.insert(2 if document.banner else 1, f"**{_text(document.finding)}**\n\n")
    yield from caveats
    yield f"{_text(document.scope)}\n"
    tables = document.tables.items()
    yield from (piece for name, table in tables if name in _BEFORE_THE_LISTS for piece in _table(table))
    for heading, notices in document.lists.items():
        yield f"\n## {heading}\n\n"
        yield from (f"- {_notice(notice)}\n" for notice in notices)
    yield from (piece for name, table in tables if name not in _BEFORE_THE_LISTS for piece in _table(table))
    if document.provenance:
        yield "\n## How this was measured\n\n"
        yield from (f"- {_text(name)}: {_text(value)}\n" for name, value in document.provenance.items())


def _text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text)).translate(_ENTITIES)


def _notice(notice: Notice) -> str:
    return f"**{_text(notice.headline)}.** {_text(notice.body)}"


def _cell(cell: Cell) -> str:
    return _text(f"{cell.text} ({cell.detail})" if cell.detail else cell.text)


def _table(table: Table) -> Iterator[str]:
    yield f"\n## {table.title}\n\n"
    heading = [_text(column.title) for column in table.columns]
    rule = ["---:" if column.numeric else "---" for column in table.columns]
    for row in (heading, rule, *([_cell(cell) for cell in cells] for cells in table.rows)):
        yield f"| {' | '.join(row)} |\n"
    if table.notes:
        yield f"\n{_text(' '.join(table.notes))}\n"
