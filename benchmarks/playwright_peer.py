"""Times `bn-evals score` beside Playwright Test, on the same right answers and steps, with two workers each.

Start it with `python -m benchmarks.playwright_peer`. It needs two cores, bubblewrap, npm and Chromium.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import click
from ruamel.yaml import YAML

from benchmarks.timing import Timing, middle, time_command
from bnevals_core.isolation.host import find_chromium

ROOT = Path(__file__).parents[1]
PEER = ROOT / "benchmarks/playwright"
TOOLS = ROOT / ".tools/playwright"
APPS = ROOT / "bnevals_core/demo/apps"
PROGRAM = Path(sys.executable).with_name("bn-evals")
WORKERS = 2
Line = dict[str, Any]


def templates() -> Iterator[Line]:
    for case in YAML(typ="safe").load(PEER / "templates.yaml"):
        yield {"template": case.pop("answer"), "case": case}


def apps() -> Iterator[Line]:
    """The demo's, in BaseNative and in React, without their hidden variants."""
    for file in sorted((APPS / "cases").iterdir()):
        case = YAML(typ="safe").load(file) | {"hidden": []}
        for framework, suffix in {"basenative": ".html", "react": ".react.html"}.items():
            answer = (APPS / "fixtures" / f"{case['id']}{suffix}").read_text(encoding="utf-8")
            yield {"template": answer, "case": case, "framework": framework}


WORKLOADS: dict[str, Callable[[], Iterator[Line]]] = {"templates": templates, "apps": apps}


def prepare(folder: Path, lines: list[Line]) -> None:
    """Write both tools' input. No two answers are the same text, so neither gains by remembering one."""
    TOOLS.mkdir(parents=True, exist_ok=True)
    shutil.copy(PEER / "package.json", TOOLS)
    subprocess.run(["npm", "install", "--silent", "--prefer-offline", "--ignore-scripts"], cwd=TOOLS, check=True)
    (folder / "node_modules").symlink_to(TOOLS / "node_modules")
    for script in PEER.glob("*.mjs"):
        shutil.copy(script, folder)
    with (folder / "lines.jsonl").open("w", encoding="utf-8") as file:
        for number, line in enumerate(lines):
            answer = line["template"].replace("</script>", f"// {number}\n</script>") + f"<!-- {number} -->"
            print(json.dumps(line | {"template": answer}), file=file)
    subprocess.run(["node", "prepare.mjs", ROOT / "sandbox/engine/runtime/index.js"], cwd=folder, check=True)


def ours(folder: Path, count: int, sandbox: str) -> Timing:
    """A time counts only if every answer passes."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:WORKERS]))  # It starts a worker for each core.
    command = ["taskset", "-c", cores, PROGRAM, "score", "lines.jsonl", "--engine", "bundled", "--sandbox", sandbox]
    timing = time_command(command, folder)
    passed = sum(json.loads(line).get("passed", False) for line in (folder / "stdout").read_bytes().splitlines())
    if passed != count:
        raise SystemExit(f"bn-evals passed {passed} of {count}")
    return timing


def playwright(folder: Path, count: int) -> Timing:
    """It runs the answers, so it is confined too."""
    test = ["node_modules/.bin/playwright", "test", f"--workers={WORKERS}", "--reporter=json", "--output=/dev/shm/out"]
    command = [ROOT / "scripts/confined", "env", f"CHROMIUM={find_chromium().program}", *test]
    timing = time_command(command, folder, codes=(0, 1))
    passed = json.loads((folder / "stdout").read_bytes())["stats"]["expected"]
    if passed != count:
        raise SystemExit(f"Playwright Test passed {passed} of {count}")
    return timing


@click.command(help=__doc__)
@click.argument("workloads", nargs=-1, type=click.Choice(list(WORKLOADS)))
@click.option("--sandbox", "sandboxes", multiple=True, default=["docker", "bwrap"], show_default=True)
@click.option("--answers", default=200, show_default=True)
@click.option("--repeats", default=3, show_default=True, help="Each figure is the median of this many.")
def main(workloads: tuple[str, ...], sandboxes: tuple[str, ...], answers: int, repeats: int) -> None:
    click.echo(f"| {answers} answers | Playwright Test | {' | '.join(sandboxes)} |\n|---|---|{'---|' * len(sandboxes)}")
    for name in workloads or WORKLOADS:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            prepare(folder, list(islice(cycle(WORKLOADS[name]()), answers)))
            for sandbox in sandboxes:
                ours(folder, answers, sandbox)  # Builds whatever is not built yet.
            # In turns, so that a change in the machine's load meets each.
            rounds = [
                [playwright(folder, answers), *(ours(folder, answers, sandbox) for sandbox in sandboxes)]
                for _ in range(repeats)
            ]
        theirs, *mine = (middle(side).seconds for side in zip(*rounds, strict=True))
        figures = [f"{theirs:.1f} s", *(f"{seconds:.1f} s, {theirs / seconds:.1f}x" for seconds in mine)]
        click.echo(f"| {name.capitalize()} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
