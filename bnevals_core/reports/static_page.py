"""Lays a document out as one HTML page with no script, which can load nothing."""

from collections.abc import Iterator, Sequence
from importlib.resources import files

import jinja2

from bnevals_core.reports import chart
from bnevals_core.reports.document import Document
from bnevals_core.support.text import one_line


def render(document: Document, charts: Sequence[chart.Chart] = ()) -> Iterator[str]:
    """The page, in pieces. The charts come before the tables."""
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: one_line(value) if isinstance(value, str) else value,
    )
    source = files("bnevals_core.reports").joinpath("static_page.html.jinja").read_text(encoding="utf-8")
    return environment.from_string(source).generate(document=document, charts=charts, size=chart)
