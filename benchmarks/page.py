"""Makes a run, and prints what writing its results page takes, the page's size, and how soon Chromium shows it.

    python -m benchmarks.page                                       5,000 conversations of 107 kB
    python -m benchmarks.page --conversations 50000 --kilobytes 5
    python -m benchmarks.page --conversations 1000 --kilobytes 0    short answers

The conversations are the demo's. Each gets reasoning and templates of its own, in random words, which compress worse
than real text. It needs GNU time and Chromium.
"""

import argparse
import random
import shutil
import string
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.timing import time_command
from bnevals_core import Run, load_run
from bnevals_core.model.result import Key, Result
from bnevals_core.store.folder import JOURNAL
from bnevals_core.store.questions import corpus_digest
from bnevals_core.store.results import LazyList
from tests.support.stored_runs import write_run

PROGRAM = [sys.executable, "-m", "bnevals_core"]
SAMPLES = 5
CHANCE = random.Random(0)
WORDS = ["".join(CHANCE.choices(string.ascii_lowercase, k=CHANCE.randint(2, 9))) for _ in range(20_000)]
PROSE = " ".join(CHANCE.choices(WORDS, k=3_000_000))


def words(length: int) -> str:
    start = CHANCE.randrange(len(PROSE) - length)
    return PROSE[start : start + length]


def enlarged(demo: Run, conversations: int, size: int) -> Run:
    originals, manifest = {result.key: result for result in demo.results}, demo.manifest
    entries = [(model.label, arm.name) for model in manifest.models for arm in manifest.arms]
    numbers = range(max(conversations // (len(entries) * SAMPLES), 1))
    sources = {f"c{number:05}": manifest.case_ids[number % len(manifest.case_ids)] for number in numbers}
    cases = {case: demo.cases[source] | {"id": case} for case, source in sources.items()}

    def result(key: Key) -> Result:
        model, arm, case, sample = key
        original = originals[Key(model, arm, sources[case], 0)]
        steps = []
        for step in original.exchanges:
            text = f"<think>{words(size // len(original.exchanges))}</think>{step.turn.text}"
            steps.append(step.model_copy(update={"turn": step.turn.model_copy(update={"text": text})}))
        score = original.score
        if score and score.template and size:
            score = score.model_copy(update={"template": f"{score.template}<!-- {words(300)} -->"})
        return original.model_copy(update={"id": case, "sample": sample, "exchanges": tuple(steps), "score": score})

    keys = [Key(*entry, case, sample) for entry in entries for case in cases for sample in range(SAMPLES)]
    changes = {"case_ids": list(cases), "corpus_digest": corpus_digest(cases), "samples": SAMPLES}
    return Run(manifest.model_copy(update=changes), cases, LazyList(keys, result), demo.folder)


def seconds_to_open(page: Path, case: str) -> float:
    """From the start of loading until a link's answer is shown."""
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(f"{page.as_uri()}#case={case}", timeout=0)
        tab.wait_for_selector("dialog[open] section", timeout=0)
        return float(tab.evaluate("performance.now()")) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--conversations", type=int, default=5000)
    parser.add_argument("--kilobytes", type=int, default=107, help="The length of each conversation's reasoning.")
    parser.add_argument("--demo", type=Path, help="The folder of a run of the demo. By default one is made.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not arguments.demo:
            time_command([*PROGRAM, "demo", "--run-dir", "demo"], folder)
        demo = load_run(arguments.demo or folder / "demo")
        run = write_run(enlarged(demo, arguments.conversations, arguments.kilobytes * 1000), folder / "run")
        print(f"{len(run.results):,} conversations, {(folder / 'run' / JOURNAL).stat().st_size / 1e6:,.0f} MB")
        for ending in ("md", "html"):
            print(f"report, {ending:<6}{time_command([*PROGRAM, 'report', 'run', '--out', f'page.{ending}'], folder)}")
        seconds = seconds_to_open(folder / "page.html", run.manifest.case_ids[-1])
        print(f"The page is {(folder / 'page.html').stat().st_size / 1e6:.1f} MB, and opens in {seconds:.2f} s")


if __name__ == "__main__":
    main()
