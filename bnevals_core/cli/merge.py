"""`bn-evals merge`: join the shards of a run."""

from pathlib import Path

import click

from bnevals_core.cli.new_run import check_reports, deliver, new_run_options, require_complete
from bnevals_core.cli.options import PATH


@click.command("merge")
@click.argument("folders", metavar="RUN...", nargs=-1, required=True, type=PATH)
@new_run_options
def command(folders: tuple[Path, ...], run_dir: Path | None, out: tuple[Path, ...]) -> None:
    """Join the folders of a run that was split with --shard into a new one. It needs no key or sandbox.

    Gaps, overlaps and any mismatch of corpus, engine, models or settings are refused (exit 2). If a shard has errors,
    so has the merged run (exit 3).
    """
    from bnevals_core.runs.merge import merge

    check_reports(out, folders)
    run = merge(folders, run_dir)
    deliver(run, out)
    require_complete(run)
