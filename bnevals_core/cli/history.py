"""`bn-evals history`: follow rates and lifts across runs."""

import sys
from pathlib import Path

import click

from bnevals_core.cli.options import PATH
from bnevals_core.support.errors import BnEvalsError
from bnevals_core.support.text import inert


@click.command()
@click.argument("folders", metavar="RUN...", type=PATH, nargs=-1, required=True)
@click.option(
    "--out", metavar="FILE", type=PATH, multiple=True, help="Write .html with charts, .md or .json. Repeatable."
)
def command(folders: tuple[Path, ...], out: tuple[Path, ...]) -> None:
    """Show the rates and lifts of several runs, oldest first, on the cases that all of them asked.

    It marks where the engine, the scorer, the corpus, a model or an arm changed. Exits 3 if a run is incomplete.
    """
    from bnevals_core.reports.history import FORMATS, history_document, write_history
    from bnevals_core.reports.output import require_outputs
    from bnevals_core.reports.terminal import print_document
    from bnevals_core.stats.history import history
    from bnevals_core.store.folder import load_run

    require_outputs(out, FORMATS)
    found = history(map(load_run, folders))
    for path in out:
        write_history(found, path)
        click.echo(inert(f"Wrote {path}"), err=True)
    print_document(history_document(found))
    if not found.complete:
        sys.exit(BnEvalsError.exit_code)
