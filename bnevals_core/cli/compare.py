"""`bn-evals compare`: list what changed between two runs, and gate on it."""

import sys
from pathlib import Path

import click

from bnevals_core.cli.options import PATH
from bnevals_core.support.errors import BnEvalsError


@click.command()
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
def command(a: Path, b: Path) -> None:
    """List the cases that flipped from the run in folder A to the one in B, with a paired interval.

    Exits 1 only if B is worse beyond noise, for some model in some arm. Otherwise it exits 3 if errors left the
    comparison incomplete. Two runs of one model each are compared even if the models differ.
    """
    from bnevals_core.reports.comparison import print_comparison
    from bnevals_core.stats.compare import compare
    from bnevals_core.store.folder import load_run

    before, after = load_run(a), load_run(b)
    comparison = compare(before, after)
    print_comparison(before, after, comparison)
    if comparison.regressed:
        sys.exit(1)
    if not comparison.complete:
        sys.exit(BnEvalsError.exit_code)
