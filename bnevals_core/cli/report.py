"""`bn-evals report`: rebuild a run's reports from its folder."""

import sys
from functools import partial
from pathlib import Path

import click

from bnevals_core.cli.browser import open_in_browser
from bnevals_core.cli.options import PATH, out_option, report_options
from bnevals_core.reports.output import FORMATS, report_pieces, require_outputs, write_report
from bnevals_core.support.errors import BnEvalsError
from bnevals_core.support.text import inert


@click.command()
@click.argument("folder", metavar="RUN", type=PATH)
@out_option
@report_options
@click.option("--format", type=click.Choice(list(FORMATS)), help="Print this report in place of the summary.")
def command(
    folder: Path, out: tuple[Path, ...], format: str | None, full: bool, open_page: bool, reveal_hidden: bool
) -> None:
    """Rebuild the reports of the run in the folder RUN. It needs no key, network or sandbox.

    Exits 3 if the run is incomplete; the reports are still written, and say so.
    """
    from bnevals_core.stats.summary import summarize
    from bnevals_core.store.folder import load_run

    require_outputs(out)
    run = load_run(folder)
    summary = summarize(run)
    write = partial(write_report, run, summary=summary, reveal_hidden=reveal_hidden)
    for path in out:
        write(path)
        click.echo(inert(f"Wrote {path}"), err=True)
    if format:
        stream = sys.stdout.buffer
        stream.writelines(
            piece.encode("utf-8") for piece in report_pieces(run, format, summary, reveal_hidden=reveal_hidden)
        )
        stream.flush()
    else:
        from bnevals_core.reports.terminal import print_summary

        print_summary(run, summary, full=full)
    if open_page:
        open_in_browser(out, write)
    if not summary.complete:
        sys.exit(BnEvalsError.exit_code)
