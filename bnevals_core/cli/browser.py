"""`--open`: show a report's page in the user's browser."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from bnevals_core.reports.output import unwritable
from bnevals_core.support.text import inert

_NAME = "page.html"


def open_in_browser(out: Iterable[Path], write: Callable[[Path], None]) -> None:
    """Open the page among the reports `out`, which are written already, or else one that `write` saves."""
    import webbrowser

    from bnevals_core.store.folder import HOME

    page = next((path for path in out if path.suffix.lower() == ".html"), None)
    if page is None:
        # In a run's folder one more file would break a signature, and Ubuntu's browsers cannot read /tmp.
        folder = HOME if HOME.is_dir() and not unwritable(HOME / _NAME) else Path(tempfile.mkdtemp(prefix="bn-evals-"))
        page = folder / _NAME
        write(page)
    address = page.expanduser().resolve().as_uri()
    click.echo(inert(f"{'Opened' if webbrowser.open(address) else 'Found no browser. Open'} {address}"), err=True)
