"""The HTML report: one page that needs nothing else, and can load nothing else."""

import base64
import hashlib
from collections.abc import Iterator
from importlib.resources import files

import jinja2

from bnevals_core.reports import wording
from bnevals_core.reports.notices import DEMONSTRATION
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.page_data import PageData
from bnevals_core.stats.summary import Delta
from bnevals_core.support.text import counted, listed, one_line


def render(outline: Outline) -> Iterator[str]:
    """The report, in pieces."""
    style, script = _asset("page.css") + _asset("cases.css"), _asset("cases.js")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["one_line"] = one_line
    return environment.from_string(_asset("page.html.jinja")).generate(
        report=outline,
        say=vars(wording) | {"counted": counted, "listed": listed},
        demonstration=DEMONSTRATION if outline.run.manifest.demonstration else None,
        replayed={model.label for model in outline.run.manifest.models if model.recording},
        ticks=_lift_ticks(outline.deltas),
        data=PageData(outline),
        style=style,
        script=script,
        policy=(
            f"default-src 'none'; script-src '{_hash(script)}'; style-src '{_hash(style)}'; img-src data:; "
            "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
        ),
    )


def _asset(name: str) -> str:
    return files("bnevals_core.reports").joinpath("assets", name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode('utf-8')).digest()).decode('ascii')}"


def _lift_ticks(deltas: list[Delta]) -> list[float]:
    """A round axis, centred on zero, that holds every interval."""
    widest = max((abs(end or 0) for delta in deltas for end in (delta.low, delta.high)), default=0)
    reach = next(reach for reach in (0.1, 0.2, 0.4, 0.6, 0.8, 1) if reach >= widest)
    return [reach * step / 2 for step in range(-2, 3)]
