"""`bn-evals report`: rebuild a run's reports from its folder."""

import sys
from pathlib import Path

import click

from bnevals_core.cli.options import PATH, out_option
from bnevals_core.reports.output import FORMATS, report_pieces, require_outputs, write_report
from bnevals_core.support.errors import BnEvalsError
from bnevals_core.support.text import inert


@click.command()
@click.argument("folder", metavar="RUN", type=PATH)
@out_option
@click.option("--format", type=click.Choice(list(FORMATS)), help="Print this report in place of the summary.")
def command(folder: Path, out: tuple[Path, ...], format: str | None) -> None:
    """Rebuild the reports of the run in the folder RUN. It needs no key, network or sandbox.

    Exits 3 if the run is incomplete; the reports are still written, and say so.
    """
    from bnevals_core.stats.summary import summarize
    from bnevals_core.store.folder import load_run

    require_outputs(out)
    run = load_run(folder)
    summary = summarize(run)
    for path in out:
        write_report(run, path, summary)
        click.echo(inert(f"Wrote {path}"), err=True)
    if format:
        stream = sys.stdout.buffer
        stream.writelines(piece.encode("utf-8") for piece in report_pieces(run, format, summary))
        stream.flush()
    else:
        from bnevals_core.reports.terminal import print_summary

        print_summary(run, summary)
    if not summary.complete:
        sys.exit(BnEvalsError.exit_code)
