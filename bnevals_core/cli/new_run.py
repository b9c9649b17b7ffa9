"""What the commands that make a run share: the options of `merge` and `rescore`, and how each command ends."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bnevals_core.cli.options import PATH, Command, out_option, report_options
from bnevals_core.support.errors import BnEvalsError, RefusedError

if TYPE_CHECKING:
    from bnevals_core.stats.summary import Summary
    from bnevals_core.store.run import Run

_run_dir_option = click.option(
    "--run-dir", metavar="DIR", type=PATH, help="Keep the new run here.  [default: under .bn-evals]"
)


def new_run_options(command: Command) -> Command:
    """Add `run_dir`, `out` and the keywords of `deliver`."""
    return _run_dir_option(out_option(report_options(command)))


def check_reports(out: Iterable[Path], sources: Iterable[Path]) -> None:
    """Refuse the reports that cannot be written, or would be written into a run that is only to be read."""
    from bnevals_core.reports.output import check_output
    from bnevals_core.support.files import within

    problems = [problem for path in out for problem in check_output(path)]
    problems += [
        f"--out {path} is inside {source}, which must stay as it is."
        for path in out
        for source in sources
        if within(path, source)
    ]
    if problems:
        raise RefusedError(*problems)


def deliver(run: Run, out: Sequence[Path], *, full: bool, open_page: bool, reveal_hidden: bool) -> Summary:
    """Write the reports, and show and return the summary."""
    from bnevals_core.cli.progress import say
    from bnevals_core.reports.output import write_report
    from bnevals_core.stats.summary import summarize

    say(f"Run folder: {run.folder}")
    summary = summarize(run)
    for path in out:
        write_report(run, path, summary, reveal_hidden=reveal_hidden)
    show(run, summary, out, full=full, open_page=open_page, reveal_hidden=reveal_hidden)
    return summary


def show(
    run: Run, summary: Summary, written: Sequence[str | Path], *, full: bool, open_page: bool, reveal_hidden: bool
) -> None:
    """Print the summary, name the reports that were written, and open the page if that is asked for."""
    from bnevals_core.cli.browser import open_in_browser
    from bnevals_core.cli.progress import say
    from bnevals_core.reports.output import write_report
    from bnevals_core.reports.terminal import print_summary

    print_summary(run, summary, full=full)
    if written:
        say(f"Wrote {', '.join(map(str, written))}")
    if open_page:
        write = partial(write_report, run, summary=summary, reveal_hidden=reveal_hidden)
        open_in_browser([Path(path) for path in written], write)


def require_complete(run: Run, summary: Summary) -> None:
    """End with exit code 3 if any result is an error."""
    if summary.errors:
        raise BnEvalsError(
            f"The run is incomplete: {summary.errors} of {len(run.results)} results are errors. "
            f"To ask the models for what it lacks, run them with --run-dir {run.folder}"
        )
