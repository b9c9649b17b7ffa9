"""Times bn-evals, and promptfoo beside it, and prints a Markdown table. Start it through benchmarks/run."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import click

from benchmarks import workload
from benchmarks.timing import Timing, middle, time_command
from bnevals_core import Case, Scorer

PROGRAM = Path(sys.executable).with_name("bn-evals")
Row = tuple[str, object]


@dataclass(frozen=True)
class Bench:
    """What every measurement needs."""

    folder: Path
    url: str
    repeats: int

    def corpus(self, count: int) -> Path:
        folder = self.folder / f"corpus-{count}"
        return folder if folder.exists() else workload.write_corpus(folder, count)

    def repeat(self, *arguments: object) -> Timing:
        return middle([time_command([PROGRAM, *arguments], self.folder) for _ in range(self.repeats)])

    def ours(self, count: int, models: tuple[str, ...] = ("mock",), *flags: object) -> Timing:
        """One whole run. A time counts only if every verdict is right."""
        names = ",".join(f"openaiCompatible:{model}" for model in models)
        command = [PROGRAM, "--models", names, "--base-url", self.url, "--corpus", self.corpus(count)]
        arms = ["--no-mcp-delta"] if len(models) == 1 else []
        options = ["--allow-generated", "--concurrency", 16, "--out", "ours.json", *arms, *flags]
        timing = time_command([*command, *options], self.folder)
        for arm in json.loads((self.folder / "ours.json").read_bytes())["runs"]:
            if (arm["passed"], arm["scored"]) != (workload.passes(count), count):
                raise SystemExit(f"bn-evals passed {arm['passed']} of {arm['scored']}")
        return timing

    def promptfoo(self, count: int) -> Timing:
        config = workload.write_promptfoo_config(self.folder / "promptfoo.json", count, self.url)
        quiet = {f"PROMPTFOO_DISABLE_{what}": "1" for what in ("TELEMETRY", "UPDATE", "SHARING")}
        command = ["promptfoo", "eval", "-c", config, "-j", 16, "--no-cache", "--no-table", "-o", "theirs.json"]
        home = {"PROMPTFOO_CONFIG_DIR": str(self.folder / "promptfoo")}
        timing = time_command(command, self.folder, quiet | home, codes=(0, 100))
        passed = json.loads((self.folder / "theirs.json").read_bytes())["results"]["stats"]["successes"]
        if passed != workload.passes(count):
            raise SystemExit(f"promptfoo passed {passed} of {count}")
        return timing


def peers(bench: Bench) -> Iterator[Row]:
    bench.promptfoo(1)
    for count in (1, 1000):
        # In turns, so that a change in the machine's load meets both.
        pairs = [(bench.ours(count), bench.promptfoo(count)) for _ in range(bench.repeats)]
        ours, theirs = (middle(side) for side in zip(*pairs, strict=True))
        yield f"{count:,} case(s), bn-evals", f"{ours}: {theirs.seconds / ours.seconds:.1f}x"
        yield f"{count:,} case(s), promptfoo", theirs
    yield "The same 1,000 templates on a warm Scorer, with no model or journal", f"{scoring_alone(bench, 1000):.2f} s"


def scoring_alone(bench: Bench, count: int) -> float:
    """The seconds that no run of the workload can avoid, on top of its start."""
    items = [workload.item(number) for number in range(count)]
    pairs = [(item.template, Case.model_validate(item.case)) for item in items]
    seconds = []
    with Scorer() as scorer:
        for _ in range(1 + bench.repeats):
            start = time.perf_counter()
            if sum(score.passed for score in scorer.score_many(pairs)) != workload.passes(count):
                raise SystemExit("the scorer passed another number of templates")
            seconds.append(time.perf_counter() - start)
    return median(seconds[1:])


def latency(bench: Bench) -> Iterator[Row]:
    timings = [bench.ours(100, ("slow-a", "slow-b", "slow-c")) for _ in range(bench.repeats)]
    yield "3 models x 100 cases x 2 arms, 250 ms a reply", middle(timings)


def library(_: Bench) -> Iterator[Row]:
    seconds: dict[bool, list[float]] = {False: [], True: []}
    with Scorer() as scorer:
        for item in filter(lambda item: item.valid, map(workload.item, range(2000))):
            case = Case.model_validate(item.case)
            start = time.perf_counter()
            if not scorer.score(item.template, case).passed:
                raise SystemExit(f"{case.id} failed")
            seconds[case.state is not None].append(time.perf_counter() - start)
    for hydrated, times in seconds.items():
        yield f"A warm Scorer.score, {'hydrated' if hydrated else 'rendered'}", f"{median(times) * 1000:.1f} ms"


def scale(bench: Bench) -> Iterator[Row]:
    run = bench.folder / "large-run"
    yield "10,000 cases", bench.ours(10_000, ("mock",), "--run-dir", run)
    verify: list[object] = ["verify", run, "--allow-unsigned"]
    for arguments in (["report", run, "--out", "page.html"], ["compare", run, run], ["rescore", run], verify):
        yield f"{arguments[0]} of that run", time_command([PROGRAM, *arguments], bench.folder)
    for count in (1000, 100_000):
        with (bench.folder / "lines.jsonl").open("w", encoding="utf-8") as file:
            for item in map(workload.item, range(count)):
                print(json.dumps({"case": item.case, "template": item.template}), file=file)
        yield f"score, {count:,} lines", time_command([PROGRAM, "score", "lines.jsonl"], bench.folder)


def commands(bench: Bench) -> Iterator[Row]:
    for command in ("--help", "plugins", "demo"):
        yield command, bench.repeat(command)
    yield "demo, four arms", bench.repeat("demo", "--arms", "plain,checkers,reference,tools")
    yield "demo, --dom browser", bench.repeat("demo", "--dom", "browser")
    runs = sorted((bench.folder / ".bn-evals").iterdir())[-5:]
    yield "history, five runs of the demo", bench.repeat("history", *runs, "--out", "history.html")
    yield "power", bench.repeat("power", "--cases", 100, "--samples", 3, "--lift", 0.1)
    corpus = workload.write_workbench(bench.folder / "workbench", 5)
    yield "corpus check, 100 cases", bench.repeat("corpus", "check", "--corpus", corpus, "--allow-generated")
    time_command([PROGRAM, "extension", "new", "echo"], bench.folder)
    workload.write_suite(bench.folder / "echo", 200)
    yield "suite, 200 cases", bench.repeat("suite", "--package", "echo", "--min-score", 100)
    yield "20 cases, --isolation container", bench.ours(20, ("mock",), "--isolation", "container")


PARTS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    part.__name__: part for part in (peers, latency, library, scale, commands)
}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--repeats", default=5, show_default=True, help="Each small figure is the median of this many.")
def main(parts: tuple[str, ...], repeats: int) -> None:
    mock = subprocess.Popen([sys.executable, "-m", "benchmarks.mock_model"], stdout=subprocess.PIPE, encoding="ascii")
    assert mock.stdout
    try:
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(Path(folder), f"http://127.0.0.1:{int(mock.stdout.readline())}/v1", repeats)
            bench.ours(1)
            click.echo("| Work | Time, peak memory |\n|---|---|")
            for name in parts or PARTS:
                for work, figure in PARTS[name](bench):
                    click.echo(f"| {work} | {figure} |")
    finally:
        mock.kill()


if __name__ == "__main__":
    main()
