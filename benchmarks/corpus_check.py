"""Times `corpus check` on eight realistic templates and eight apps: `python -m benchmarks.corpus_check`."""

import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.timing import middle, time_command
from bnevals_core import Scorer, load_corpus
from bnevals_core.corpus.check import check_case

_ROOT = Path(__file__).parents[1]
_CORPORA = {"templates": _ROOT / "tests/data/step-cases/cases", "apps": _ROOT / "bnevals_core/demo/apps/cases"}


def _each_case(folder: Path) -> list[float]:
    """The seconds that each case takes in warm sandboxes, as in the workbench."""
    corpus, seconds = load_corpus(folder, allow_generated=True), []
    with Scorer(engine="bundled") as scorer:
        for case in (corpus[0], *corpus):
            start = time.perf_counter()
            check_case(case, corpus.references[case.id], scorer)
            seconds.append(time.perf_counter() - start)
    return seconds[1:]


@click.command(help=__doc__)
@click.option("--repeats", default=3, show_default=True)
def main(repeats: int) -> None:
    for kind, folder in _CORPORA.items():
        seconds = _each_case(folder)
        click.echo(f"| check_case, {kind} | median {median(seconds):.2f} s, most {max(seconds):.2f} s | |")
        options = ["--corpus", folder, "--allow-generated", "--engine", "bundled"]
        with TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "bnevals_core", "corpus", "check", *options]
            timing = middle([time_command(command, Path(scratch)) for _ in range(repeats)])
            verdict = (Path(scratch) / "stdout").read_text(encoding="utf-8").splitlines()[-1]
        click.echo(f"| bn-evals corpus check, {kind} | {timing} | {verdict} |")


if __name__ == "__main__":
    main()
