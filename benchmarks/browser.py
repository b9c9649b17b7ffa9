"""Times answers that need Chromium, on a warm sandbox, and prints a Markdown table: `python -m benchmarks.browser`."""

import time
from statistics import median
from typing import Any

import click

from bnevals_core import Case, Scorer

TEMPLATE = """<label>Search <input @keydown="last.set($event.key)"></label>
<button @click="last.set('Enter')">Go</button><p>{{ last() }}</p>"""
READING = {"type": "selector_text", "selector": "p", "value": "Enter"}
PRESS = {"type": "after_press", "selector": "input", "key": "Enter", "then": READING}
WORK: dict[str, dict[str, Any]] = {
    "Mount, one key press, one reading": PRESS,
    "The same, finding the field by its label": PRESS | {"selector": {"label": "Search"}},
    "Mount, a click found by role, one reading": {"type": "after_click", "selector": {"role": "button"}, "then": READING},
    "Mount and axe-core": {"type": "accessible"},
}
WARM_UP = 5


def milliseconds(scorer: Scorer, assertion: dict[str, Any]) -> float:
    """The clock time of one score. It counts only if the browser gave the right verdict."""
    case = Case.model_validate({"state": {"last": ""}, "assertions": [assertion]})
    start = time.perf_counter()
    score = scorer.score(TEMPLATE, case)
    elapsed = time.perf_counter() - start
    if not score.passed or score.judged_by != "browser":
        raise SystemExit(f"{assertion} was judged by the {score.judged_by}: {score.reason}")
    return elapsed * 1000


def warm_median(scorer: Scorer, assertion: dict[str, Any], repeats: int) -> float:
    return median([milliseconds(scorer, assertion) for _ in range(WARM_UP + repeats)][WARM_UP:])


@click.command(help=__doc__)
@click.option("--sandbox", type=click.Choice(["docker", "bwrap"]))
@click.option("--repeats", default=50, show_default=True, help="Each warm figure is the median of this many.")
def main(sandbox: str | None, repeats: int) -> None:
    with Scorer(sandbox, workers=1) as scorer:
        milliseconds(scorer, PRESS)  # Builds whatever is not built yet.
    click.echo("| Work | ms |\n|---|---|")
    with Scorer(sandbox, workers=1) as scorer:
        click.echo(f"| The first answer, which starts Chromium | {milliseconds(scorer, PRESS):.0f} |")
        for work, assertion in WORK.items():
            click.echo(f"| {work} | {warm_median(scorer, assertion, repeats):.0f} |")
    with Scorer(sandbox, workers=1, screenshots=True) as scorer:
        click.echo(f"| Mount, one key press, one reading, a screenshot | {warm_median(scorer, PRESS, repeats):.0f} |")


if __name__ == "__main__":
    main()
