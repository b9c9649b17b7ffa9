"""`bn-evals score`."""

import sys
from typing import Any

import click

from bnevals_core.cli.options import dom_option, scorer_options, start_scorer
from bnevals_core.support.errors import BnEvalsError

_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


@click.command("score")
@click.argument("file", type=_FILE, default="-")
@click.option("--case", "case_file", type=_FILE, help="Score FILE as one answer against this case, for reading.")
@click.option(
    "--framework", metavar="NAME", help="With --case, the app's: basenative (the default), react, vue or vanilla."
)
@scorer_options
@dom_option
@click.option("--screenshots", is_flag=True, help="Add a picture of the page to each line, as a data: URL.")
def command(file: str, case_file: str | None, framework: str | None, **sandbox: Any) -> None:
    """Score templates, apps or replies that you already have.

    FILE (standard input by default) holds JSON Lines of {"case": {...}, "template": "..."}, or with "reply" to extract
    the answer first. An app's line may name its "framework". One line of JSON comes out for each, in order.
    A bad line gives {"error": "..."} and exit code 3.

    With --case, FILE is one answer, and its output and each assertion are shown. If it fails, the exit code is 1.
    """
    if case_file is None and framework:
        raise click.UsageError('--framework goes with --case. In JSON Lines, give each line its "framework".')
    if case_file is None:
        _score_lines(file, sandbox)
    elif file == "-":
        raise click.UsageError("Name the template's file: bn-evals score --case CASE.json TEMPLATE.html")
    elif sandbox["screenshots"]:
        raise click.UsageError("--screenshots adds a picture to each line of JSON, and --case prints none.")
    else:
        _score_one(file, case_file, framework, sandbox)


def _score_lines(file: str, sandbox: dict[str, Any]) -> None:
    errors = 0
    with start_scorer(**sandbox) as scorer:
        from bnevals_core.scoring.stream import score_lines
        from bnevals_core.support.files import to_json

        scorer.require_browser([])
        # Not sys.stdin, nor closed here: either would wait for the thread that may still be reading when we stop.
        source = open(sys.stdin.fileno() if file == "-" else file, "rb", closefd=file != "-")  # noqa: SIM115
        for outcome in score_lines(source, scorer):
            errors += isinstance(outcome, str)
            print(to_json({"error": outcome} if isinstance(outcome, str) else outcome), flush=True)
    if errors:
        raise BnEvalsError(f"Lines that could not be scored, each with an error in its place: {errors}.")


def _score_one(template_file: str, case_file: str, framework: str | None, sandbox: dict[str, Any]) -> None:
    from bnevals_core.corpus.reading import in_file, read_case, read_template
    from bnevals_core.scoring.explain import explain

    case, template = read_case(case_file), read_template(template_file)
    with start_scorer(**sandbox) as scorer, in_file(case_file):
        scorer.require_browser([case])
        score = scorer.score(template, case, framework=framework)
    click.echo(explain(score))
    if not score.passed:
        raise click.exceptions.Exit(1)
