"""`bn-evals merge`: join shards, or runs of other models or arms."""

from pathlib import Path

import click

from bnevals_core.cli.new_run import check_reports, deliver, new_run_options, require_complete
from bnevals_core.cli.options import PATH


@click.command("merge")
@click.argument("folders", metavar="RUN...", nargs=-1, required=True, type=PATH)
@click.option("--keep-first", is_flag=True, help="Where two runs have one model's arm, take the first run's answers.")
@new_run_options
def command(
    folders: tuple[Path, ...], keep_first: bool, run_dir: Path | None, out: tuple[Path, ...], **shown: bool
) -> None:
    """Join shards, or runs of other models or arms on one corpus, into a new run. It needs no key or sandbox.

    Gaps, overlaps and any mismatch of corpus, engine, scorer or settings are refused (exit 2). If a run has errors, or
    a model lacks an arm that another has, the merged run is incomplete (exit 3).
    """
    from bnevals_core.runs.merge import merge

    check_reports(out, folders)
    run = merge(folders, run_dir, keep_first=keep_first)
    require_complete(run, deliver(run, out, **shown))
