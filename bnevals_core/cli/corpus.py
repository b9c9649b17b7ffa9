"""`bn-evals corpus`: writing and checking cases. Nothing here uses a model."""

from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import click

from bnevals_core.cli.options import PATH, allow_generated_option, dom_option, fixtures_option, scorer_options
from bnevals_core.scoring.case import Kind, Tier
from bnevals_core.support.text import inert

_corpus_option = click.option(
    "--corpus", type=PATH, metavar="DIR", default="prompts", show_default=True, help="The folder of cases."
)


@click.group("corpus")
def command() -> None:
    """Write and check cases. A person writes them: nothing here uses a model."""


@command.command()
@click.argument("case_id", metavar="ID")
@click.option(
    "--tier",
    type=click.Choice(get_args(Tier), case_sensitive=False),
    metavar="T1..T5",
    required=True,
    help="T1 one directive, T2 combinations, T3 signals, T4 whole forms, T5 bait for other frameworks' habits.",
)
@click.option(
    "--kind",
    type=click.Choice(get_args(Kind), case_sensitive=False),
    default="template",
    show_default=True,
    help="An app is one HTML file with scripts, which React and Vue can be asked for too.",
)
@click.option("--yaml", is_flag=True, help="Write YAML, which allows comments and long prompts.")
@_corpus_option
def new(case_id: str, tier: str, kind: Kind, yaml: bool, corpus: Path) -> None:
    """Start a blank case for you to fill in."""
    from bnevals_core.corpus.authoring import write_blank_case
    from bnevals_core.corpus.folders import fixtures_beside

    click.echo(inert(str(write_blank_case(corpus, case_id, tier, yaml=yaml, kind=kind))))
    fixture = fixtures_beside(corpus) / f"{case_id}.html"
    # A fixture is optional, so a folder that cannot be made is no reason to fail.
    with suppress(OSError):
        fixture.parent.mkdir(exist_ok=True)
    advice = f"Write its prompt and checks, put a right answer in {fixture}, then run `bn-evals corpus check`."
    click.echo(inert(advice), err=True)


@command.command()
@click.argument("case_id", metavar="[ID]", required=False)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port on 127.0.0.1.  [default: 8377, or any that is free]",
)
@click.option("--no-open", is_flag=True, help="Only print the address.")
@click.option("--config", type=PATH, metavar="FILE", help="A run's config file, to see the prompts of its arms too.")
@_corpus_option
@fixtures_option
@scorer_options
def edit(
    case_id: str | None,
    port: int | None,
    no_open: bool,
    config: Path | None,
    corpus: Path,
    fixtures: Path | None,
    **scorer_arguments: Any,
) -> None:
    """Write cases in the browser, by pointing and ticking."""
    from bnevals_core.workbench.server import serve

    serve(corpus, fixtures, config, scorer_arguments, case_id=case_id, port=port, opens=not no_open)


@command.command()
def schema() -> None:
    """Print the JSON Schema of a case, for editors.

    Save it as prompts/case.schema.json, and `corpus new` links each new case to it.
    """
    from bnevals_core.corpus.authoring import case_schema
    from bnevals_core.support.files import to_json

    click.echo(to_json(case_schema(), indent=2))


@command.command()
@_corpus_option
@fixtures_option
@click.option("--case", "only", metavar="GLOB", multiple=True, help="Only cases whose id matches. Repeatable.")
@allow_generated_option
@scorer_options
@dom_option
def check(
    corpus: Path, fixtures: Path | None, only: tuple[str, ...], allow_generated: bool, **scorer_arguments: Any
) -> None:
    """Find cases that fail a right answer or pass a wrong one.

    Each fixture must pass its case, also after harmless rewrites, and the case must reach every part of it.
    Broken copies of it, and a starter, must fail. Exits with 1 if there is a finding.
    """
    from bnevals_core.corpus.check import check_corpus
    from bnevals_core.corpus.check_report import describe
    from bnevals_core.corpus.corpus import find_cases, load_corpus
    from bnevals_core.scoring.scorer import Scorer

    # A first sandbox takes a while to build, and with no cases it would be for nothing.
    find_cases(corpus)
    with Scorer(**scorer_arguments) as scorer:
        cases = load_corpus(
            corpus, fixtures, allow_generated=allow_generated, scorer=scorer, only=only, skip_blank=True
        )
        result = check_corpus(cases, scorer)
    for line in describe(result, cases, coverage=not only):
        click.secho(inert(line.text), fg={"added": "green", "removed": "red", None: None}[line.change])
    if result.findings:
        raise SystemExit(1)
