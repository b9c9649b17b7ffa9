"""`bn-evals compare`: list what changed between two runs, and gate on it."""

import sys
from functools import partial
from pathlib import Path

import click

from bnevals_core.cli.browser import open_in_browser
from bnevals_core.cli.options import PATH, out_option, report_options
from bnevals_core.support.errors import BnEvalsError
from bnevals_core.support.text import inert


@click.command()
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@out_option
@report_options
def command(a: Path, b: Path, out: tuple[Path, ...], full: bool, open_page: bool, reveal_hidden: bool) -> None:
    """List the cases that flipped from the run in folder A to the one in B, with a paired interval.

    Exits 1 if B is worse beyond noise for some model in some arm, or if a reply that passed in A fails in B.
    Otherwise it exits 3 if errors or doubtful samples could hide that. Two runs of one model each are compared even
    if the models differ.
    """
    from bnevals_core.reports.comparison import comparison_document, print_comparison, write_comparison
    from bnevals_core.reports.output import require_outputs
    from bnevals_core.reports.terminal import print_document
    from bnevals_core.stats.compare import compare
    from bnevals_core.store.folder import load_run

    require_outputs(out)
    before, after = load_run(a), load_run(b)
    comparison = compare(before, after, reveal_hidden=reveal_hidden)
    write = partial(write_comparison, before, after, comparison=comparison)
    for path in out:
        write(path)
        click.echo(inert(f"Wrote {path}"), err=True)
    if full:
        print_document(comparison_document(before, after, comparison))
    else:
        print_comparison(before, after, comparison)
    if open_page:
        open_in_browser(out, write)
    if comparison.regressed:
        sys.exit(1)
    if not comparison.cleared:
        sys.exit(BnEvalsError.exit_code)
