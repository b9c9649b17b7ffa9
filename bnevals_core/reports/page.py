"""The HTML report: one page that needs nothing else, and can load nothing else."""

import base64
import hashlib
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple
from urllib.parse import quote, urlencode

import jinja2

from bnevals_core.reports import page_data, wording
from bnevals_core.reports.document import Cell, Table
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.rate_tables import place_text
from bnevals_core.stats.roles import roles
from bnevals_core.stats.summary import Summary
from bnevals_core.support.text import counted, excerpt, inert, one_line

_STYLES = ("page", "figures", "cases", "answer", "print")
# Each comes after those that it imports.
_MODULES = ("dom", "data", "address", "filters", "grid", "difference", "answer", "dialog", "theme", "main")
_MODULE_SYNTAX = re.compile(r"^import [^;]+;\n|^export ", re.MULTILINE)
_COUNTED = {"Errors": "errors", "Doubtful": "doubtful", "Won": "better", "Lost": "worse"}
"""The columns whose figure counts the answers of a filter."""


class _Cell(NamedTuple):
    """A table's cell, with its text in parts: each some words, and the address that they link to, if any."""

    parts: list[tuple[str, str]]
    detail: str
    shade: float | None
    style: str


def render(outline: Outline) -> Iterator[str]:
    """The report, in pieces."""
    style = "".join(_asset(f"{name}.css") for name in _STYLES)
    # One file can import nothing, so the modules are joined, and share one scope.
    script = "".join(_MODULE_SYNTAX.sub("", _asset(f"{name}.js")) for name in _MODULES)
    return _template().generate(
        report=outline,
        manifest=outline.run.manifest,
        roles=roles(outline.run.manifest),
        ticks=_ticks(outline.summary),
        packs=page_data.packs(outline),
        style=style,
        script=script,
        policy=(
            f"default-src 'none'; script-src '{_hash(script)}'; style-src '{_hash(style)}'; img-src data:; "
            "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
        ),
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.filters |= {"one_line": one_line, "excerpt": excerpt, "with_code": _with_code, "breakable": _breakable}
    environment.globals |= {
        "say": vars(wording) | {"counted": counted, "place": place_text},
        "stages": page_data.STAGE_MEANINGS,
        "groups_of": _groups,
        "address": _address,
    }
    return environment.get_template("page.html.jinja")


def _asset(name: str) -> str:
    return files("bnevals_core.reports").joinpath("assets", name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode('utf-8')).digest()).decode('ascii')}"


def _with_code(text: str) -> list[tuple[str, bool]]:
    """The text in parts, each with whether it stood in backticks."""
    return [(part, index % 2 == 1) for index, part in enumerate(re.split(r"`([^`]+)`", text))]


def _breakable(name: str) -> list[str]:
    """A name in the parts between which a line may break."""
    return re.split(r"(?<=[:/_])", one_line(name))


def _ticks(summary: Summary) -> list[float]:
    """A round axis, centred on zero, that holds every interval and every strict figure."""
    ends = [(one.low, one.high, one.strict_lift) for one in (*summary.deltas, *summary.pooled_deltas)]
    ends += [(one.low, one.high, one.strict_gap) for one in (*summary.gaps, *summary.pooled_gaps)]
    widest = max((abs(end or 0) for its in ends for end in its), default=0)
    reach = next((reach for reach in (0.1, 0.2, 0.4, 0.6, 0.8) if reach >= widest), 1)
    return [reach * step / 2 for step in range(-2, 3)]


def _groups(table: Table, models: list[str]) -> tuple[int, list[tuple[str, list[list[_Cell]]]]]:
    """How many columns to skip, and the rows in groups. A model's name heads its rows, which leaves them the width.

    A mistake links to the answers that made it, and a count of answers to those that it counts.
    """
    titles = [column.title for column in table.columns]
    skip = int(table.columns[0].is_model)
    labels = {one_line(shown): label for label in models for shown in (f"{label} (agent)", label)}

    def cells(row: list[Cell]) -> list[_Cell]:
        named = {title: cell.text for title, cell in zip(titles, row, strict=True)}
        model, control = labels.get(named.get("Model", ""), ""), named.get("Control")
        where = {"mistake": named.get("Mistake", ""), "only-model": model, "only-arm": named.get("Arm", "")}

        def parts(title: str, cell: Cell) -> list[tuple[str, str]]:
            if title in _COUNTED and cell.text != "0":
                show = _COUNTED[title] + (f":{control}" if control else "")
                return [(cell.text, _address({"show": show} | where))]
            return [(cell.text, _address(where))] if title == "Mistake" else _case_links(cell, where)

        return [
            _Cell(
                parts(column.title, cell),
                cell.detail,
                cell.shade,
                "number" if column.numeric else f"as-{column.title.lower().replace(' ', '-')}",
            )
            for column, cell in zip(table.columns[skip:], row[skip:], strict=True)
        ]

    groups: dict[str, list[list[_Cell]]] = {}
    for row in table.rows:
        groups.setdefault(row[0].text if skip else "", []).append(cells(row))
    return skip, list(groups.items())


def _case_links(cell: Cell, where: dict[str, str]) -> list[tuple[str, str]]:
    parts, rest = [], cell.text
    for case in cell.cases:
        before, name, rest = rest.partition(one_line(case) or rest)
        parts += [(before, ""), (name, _address({"case": case} | where))]
    return [part for part in [*parts, (rest, "")] if part[0]]


def _address(state: dict[str, str]) -> str:
    return f"#{urlencode({name: inert(value) for name, value in state.items() if value}, quote_via=quote, safe=':/')}"
