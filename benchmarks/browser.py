"""Times answers that need Chromium, and counts those that do not: `python -m benchmarks.browser`."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import click

from bnevals_core import Case, Scorer
from bnevals_core.scoring import agreement

TEMPLATE = """<label>Search <input @keydown="last.set($event.key)"></label>
<button @click="last.set('Enter')">Go</button><p>{{ last() }}</p>"""
READING = {"type": "selector_text", "selector": "p", "value": "Enter"}
PRESS = {"type": "after_press", "selector": "input", "key": "Enter", "then": READING}
WORK: dict[str, dict[str, Any]] = {
    "Mount, one key press, one reading": PRESS,
    "The same, finding the field by its label": PRESS | {"selector": {"label": "Search"}},
    "Mount, a click found by role, one reading": {
        "type": "after_click",
        "selector": {"role": "button"},
        "then": READING,
    },
    "Mount and axe-core": {"type": "accessible"},
}
WARM_UP = 5
REPLIES = Path(__file__).parents[1] / "tests/data/real-replies.jsonl"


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


def shares(scorer: Scorer) -> Iterator[tuple[str, list[str | None]]]:
    """Which DOM answers each shipped vector, and each reply of a real model when it is mounted, clicked and read."""
    rows = agreement.read_vectors("hydrate")
    yield "Hydration vectors", [answer.get("judged_by") for answer in agreement.answers(scorer, "hydrate", rows)]
    reading = {"type": "selector_visible", "selector": "*", "value": True}
    assertions = [reading, {"type": "after_click", "selector": "*", "then": reading}]
    replies = [json.loads(line)["reply"] for line in REPLIES.read_bytes().splitlines()]
    scores = [scorer.score_reply(reply, {"assertions": assertions}) for reply in replies]
    yield "Real replies", [score.judged_by for score in scores]
    yield "Those that get as far as a page", [score.judged_by for score in scores if score.html is not None]


@click.command(help=__doc__)
@click.option("--sandbox", type=click.Choice(["docker", "bwrap"]))
@click.option("--repeats", default=50, show_default=True, help="Each warm figure is the median of this many.")
def main(sandbox: str | None, repeats: int) -> None:
    with Scorer(sandbox, workers=1) as scorer:
        click.echo("| Templates | Need no browser |\n|---|---|")
        for name, doms in shares(scorer):
            click.echo(f"| {name} | {len(doms) - doms.count('browser')} of {len(doms)} |")
        milliseconds(scorer, PRESS)  # Builds whatever is not built yet.
    click.echo("\n| Work | ms |\n|---|---|")
    with Scorer(sandbox, workers=1) as scorer:
        click.echo(f"| The first answer, which starts Chromium | {milliseconds(scorer, PRESS):.0f} |")
        for work, assertion in WORK.items():
            click.echo(f"| {work} | {warm_median(scorer, assertion, repeats):.0f} |")
    with Scorer(sandbox, workers=1, screenshots=True) as scorer:
        click.echo(f"| Mount, one key press, one reading, a screenshot | {warm_median(scorer, PRESS, repeats):.0f} |")


if __name__ == "__main__":
    main()
