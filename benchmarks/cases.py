"""Times loading a corpus, `corpus check` and `score`, through the library and the command line.

python -m benchmarks.cases 10 10000
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import yaml

from benchmarks import workload
from benchmarks.timing import time_command
from bnevals_core import Scorer, load_corpus
from bnevals_core.corpus.check import check_corpus

_PROGRAM = (sys.executable, "-m", "bnevals_core")


def _timed(work: Callable[[], object], count: int) -> str:
    clock, cpu = time.perf_counter(), time.process_time()
    work()
    return f"{time.perf_counter() - clock:.2f} s, {(time.process_time() - cpu) / count * 1000:.2f} ms of Python a case"


def _write(folder: Path, items: list[workload.Item]) -> None:
    for name in ("json", "yaml", "fixtures"):
        (folder / name).mkdir()
    for item in items:
        name = item.case["id"]
        typed = yaml.dump(item.case, Dumper=yaml.CSafeDumper, default_flow_style=None, sort_keys=False)
        (folder / f"json/{name}.json").write_text(json.dumps(item.case), encoding="utf-8")
        (folder / f"yaml/{name}.yaml").write_text(typed, encoding="utf-8")
        if item.valid:
            (folder / f"fixtures/{name}.html").write_text(item.template, encoding="utf-8")
    lines = (json.dumps({"case": item.case, "template": item.template}) + "\n" for item in items)
    (folder / "lines.jsonl").write_text("".join(lines), encoding="utf-8")


def _rows(folder: Path, count: int, scorer: Scorer) -> Iterator[tuple[str, object]]:
    items = [workload.item(number) for number in range(count)]
    _write(folder, items)
    load = partial(load_corpus, allow_generated=True)
    for ending in ("json", "yaml"):
        yield f"load_corpus, {ending}", _timed(partial(load, folder / ending), count)
    yield "score_many", _timed(lambda: list(scorer.score_many((item.template, item.case) for item in items)), count)
    yield "check_corpus", _timed(partial(check_corpus, load(folder / "json"), scorer), count)
    yield "bn-evals score", time_command([*_PROGRAM, "score", "lines.jsonl"], folder)
    # These cases have no hidden variants, so the check has findings.
    check = [*_PROGRAM, "corpus", "check", "--corpus", "yaml", "--allow-generated"]
    yield "bn-evals corpus check, yaml", time_command(check, folder, codes=(1,))


@click.command(help=__doc__)
@click.argument("counts", nargs=-1, type=click.IntRange(1), required=True)
def main(counts: tuple[int, ...]) -> None:
    with Scorer(engine="bundled") as scorer:
        first = workload.item(0)
        scorer.score(first.template, first.case)
        for count in counts:
            with TemporaryDirectory() as folder:
                for name, figure in _rows(Path(folder), count, scorer):
                    click.echo(f"| {name} | {count:,} cases | {figure} |")


if __name__ == "__main__":
    main()
