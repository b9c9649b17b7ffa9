"""Measures how far an engine, in the sandbox, agrees with recorded vectors, and lists each row that differs."""

from pathlib import Path

import click

from bnevals_core import Scorer
from bnevals_core.cli.options import dom_option, scorer_options
from bnevals_core.model.sandboxes import Isolation
from bnevals_core.model.score import Dom
from bnevals_core.scoring import agreement
from bnevals_core.support.text import inert


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path), default=agreement.SHIPPED)
@scorer_options
@dom_option
def main(folder: Path, sandbox: str | None, isolation: Isolation, engine: str | None, dom: Dom) -> None:
    with Scorer(sandbox, isolation, engine, dom=dom) as scorer:
        click.echo(f"engine: {scorer.engine.name} {scorer.engine.version}")
        for kind in (*agreement.ENGINE_KINDS, "score"):
            rows = agreement.read_vectors(kind, folder)
            wrong = []
            for row, found in zip(rows, agreement.answers(scorer, kind, rows), strict=True):
                expected = agreement.recorded(kind, row)
                if names := agreement.differences(scorer, expected, found):
                    wrong.append(f"    {row['id']}: {agreement.describe(names[0], expected, found)}")
            right = len(rows) - len(wrong)
            click.echo(inert("\n".join([f"{kind}: {right} of {len(rows)} ({right / len(rows):.2%})", *wrong])))


if __name__ == "__main__":
    main()
