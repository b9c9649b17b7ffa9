"""`--open`: show a report's page in the user's browser."""

import tempfile
import webbrowser
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from bnevals_core.support.text import inert


def open_in_browser(out: Iterable[Path], write: Callable[[Path], None]) -> None:
    """Open the page among the reports `out`, which are written already, or else one that `write` saves."""
    page = next((path for path in out if path.suffix.lower() == ".html"), None)
    if page is None:
        # Not in the run's folder, where one more file would break a signature.
        page = Path(tempfile.mkdtemp(prefix="bn-evals-")) / "results.html"
        write(page)
    address = page.expanduser().resolve().as_uri()
    click.echo(inert(f"{'Opened' if webbrowser.open(address) else 'Found no browser. Open'} {address}"), err=True)
