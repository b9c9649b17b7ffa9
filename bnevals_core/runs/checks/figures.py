"""Reads the figures and verdicts back out of a report, and leaves its sentences and styling.

Reports that earlier releases wrote are read with this too, so it relies on as little of the layout as it can.
"""

import csv
import html
import io
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

from bnevals_core.reports.wording import arm_word

Row = tuple[str, ...]
"""A model's label, or "" for none, and then the figures that stand with it, in order."""

_VERDICTS = ("helps", "hurts", "inconclusive")
_NUMBER = re.compile(r"(?<![\w.])-?\d[\d,]*(?:\.\d+)?%?")
_CODE = re.compile(r"<(script|style)\b([^<>]*)>(.*?)(?:</\1>|\Z)", re.DOTALL)
_ROW_END = re.compile(r"</(?:tr|li|table|section)>|<p\b")
_AXIS = re.compile(r"<text\b[^<>]*>[^<>]*")
_TAG = re.compile(r"<[^<>]*>")


@dataclass(frozen=True)
class Figures:
    """What a report claims: as data where its format names each field, and as rows where a person reads it."""

    data: Any = None
    rows: list[Row] = field(default_factory=list)


def read_figures(text: str, format: str, labels: Collection[str]) -> Figures:
    """Raises `ValueError` if `text` is no report of that format. `labels` are the models' as reports show them."""
    try:
        match format:
            case "json":
                return Figures(_having("runs", json.loads(text)))
            case "csv":
                return Figures(_csv(text))
            case "xml":
                return Figures(_junit(text, labels))
            case "md":
                return Figures(rows=list(_markdown(text, labels)))
            case _:
                return _page(text, labels)
    except (csv.Error, ElementTree.ParseError, RecursionError) as error:
        raise ValueError(error) from None


def _having(name: str, data: object) -> object:
    if not (isinstance(data, dict) and name in data):
        raise ValueError(f"it has no {name}")
    return data


def _csv(text: str) -> list[object]:
    # A template may be longer than the default limit on a cell.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    return [_having("outcome", row) for row in csv.DictReader(io.StringIO(text))]


def _junit(text: str, labels: Collection[str]) -> list[dict[str, object]]:
    if "<!DOCTYPE" in text:
        raise ValueError("it could declare entities")
    return [
        {
            "tag": node.tag,
            "models": [label for label in labels if label in node.get("classname", node.get("name", ""))],
            **{name: node.get(name) for name in ("tests", "failures", "errors", "type")},
        }
        for node in ElementTree.fromstring(text).iter()
        if node.tag in ("testsuites", "testsuite", "testcase", "failure", "error", "skipped")
    ]


def _markdown(text: str, labels: Collection[str]) -> Iterator[Row]:
    for line in text.splitlines():
        if line.lstrip().startswith("|"):
            cells = [re.sub(r"\\(.)", r"\1", cell) for cell in re.split(r"(?<!\\)\|", line)]
            yield from _rows(cells, labels, is_table=True)


def _page(text: str, labels: Collection[str]) -> Figures:
    grid = [line for _, about, code in _CODE.findall(text) if "grid-data" in about for line in code.splitlines()]
    blocks = _ROW_END.split(_AXIS.sub("", _CODE.sub("", text)))
    rows = [row for block in blocks for row in _rows(_TAG.split(block), labels, is_table="<td" in block)]
    return Figures([json.loads(line) for line in grid], rows)


def _rows(pieces: list[str], labels: Collection[str], *, is_table: bool) -> Iterator[Row]:
    """A row for each piece that is a label and nothing else. A sentence that names a model is only a sentence."""
    words = (*_VERDICTS, arm_word(False), arm_word(True))
    rows: list[list[str]] = [[""]]
    for piece in (html.unescape(piece).strip() for piece in pieces):
        if piece in labels:
            rows.append([piece])
        else:
            rows[-1] += [piece] if piece in words else [n.replace(",", "") for n in _NUMBER.findall(piece)]
    # Headings hold no decimals, so a line of a table that has some and no known label is an invented model's.
    if is_table and any("." in figure for figure in rows[0]):
        yield tuple(rows[0])
    yield from map(tuple, rows[1:])
