"""`bn-evals power`: how many cases and samples a lift needs."""

from pathlib import Path
from typing import Any

import click

from bnevals_core.cli.options import PATH


@click.command()
@click.option("--lift", metavar="L", type=float, help="The true lift to look for, as a share: 0.1 is 10 points.")
@click.option("--cases", metavar="N", type=int, help="The size of the corpus.")
@click.option("--samples", metavar="K", type=int, help="Answers to each case, in each arm.  [default: 1]")
@click.option("--from", "folder", metavar="RUN", type=PATH, help="Assume cases like this run's. It gives the defaults.")
@click.option("--model", metavar="LABEL", help="Learn from only this model of the run.")
@click.option("--arm", metavar="NAME", help="Learn from only this arm of the run, against its baseline.")
@click.option("--format", type=click.Choice(["md", "json"]), help="Print this in place of the summary.")
def command(folder: Path | None, format: str | None, **question: Any) -> None:
    """Give the chance that a true lift gets the verdict `helps`, and the number of cases that it needs."""
    from bnevals_core.reports import markdown
    from bnevals_core.reports.power import power_document
    from bnevals_core.reports.terminal import print_document
    from bnevals_core.stats.power import power
    from bnevals_core.store.folder import load_run

    run = load_run(folder) if folder else None
    found = power(run=run, **question)
    if format == "json":
        click.echo(found.model_dump_json(indent=2))
    elif format == "md":
        click.echo("".join(markdown.render(power_document(found, run))), nl=False)
    else:
        print_document(power_document(found, run))
