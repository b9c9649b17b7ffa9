"""Makes a run of many long conversations, and prints the time and the peak memory of each command on it.

    python -m benchmarks.large_run                              5,000 conversations, a journal of 550 MB
    python -m benchmarks.large_run --conversations 50000

One case is really run, on a recording. Its two conversations are then copied to every other case and sample.
It needs GNU time, and room for two copies of the journal.
"""

import argparse
import json
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from benchmarks.timing import time_command
from bnevals_core import Run, load_run
from bnevals_core.store.folder import JOURNAL, open_folder, read_setup
from bnevals_core.store.lines import ending_of
from bnevals_core.store.questions import corpus_digest

PROGRAM = [sys.executable, "-m", "bnevals_core"]
RUN = ["--models", "replay:model.jsonl", "--corpus", "corpus"]
SAMPLES = 5
ANSWER = "<p>{{ name }}</p>"
DRAFTS = ['<p v-if="name">{{ name }}</p>', "<p>{{ name </p>", ANSWER]
CASE = {
    "tier": "T1",
    "prompt": "Show the name in a paragraph.",
    "context": {"name": "Ada"},
    "assertions": [{"type": "selector_text", "selector": "p", "value": "Ada"}],
}


def write_recording(folder: Path, size: int) -> None:
    """A conversation of about `size` bytes for each arm, nearly all of it reasoning."""

    def thought(length: int) -> str:
        return f"<think>{'Let me see. ' * (length // 12)}</think>"

    calls = [{"id": "1", "name": "validate_template", "arguments": {"template": draft}} for draft in DRAFTS]
    share = size // (len(calls) + 1)
    turns = {
        "plain": [{"text": thought(size) + "<p>{{ other }}</p>"}],
        "tools": [
            *({"text": thought(share), "tool_calls": [call]} for call in calls),
            {"text": thought(share) + ANSWER},
        ],
    }
    lines = (json.dumps({"id": "c00000", "arm": arm, "turns": its}) + "\n" for arm, its in turns.items())
    (folder / "model.jsonl").write_text("".join(lines), encoding="utf-8")


def write_cases(folder: Path, case_ids: list[str]) -> None:
    (folder / "corpus").mkdir(exist_ok=True)
    for case_id in case_ids:
        (folder / f"corpus/{case_id}.json").write_text(json.dumps({"id": case_id, **CASE}), encoding="utf-8")


def write_shard(seed: Run, case_ids: list[str], index: int, folder: Path) -> None:
    setup = read_setup(Path(seed.folder or ""))
    (case,), (prompts,) = setup.cases.values(), setup.prompts.values()
    cases = {case_id: case | {"id": case_id} for case_id in case_ids}
    changes = {"case_ids": case_ids, "corpus_digest": corpus_digest(cases), "samples": SAMPLES, "shard": (index, 2)}
    manifest = setup.manifest.model_copy(update=changes)
    setup = replace(setup, manifest=manifest, cases=cases, prompts=dict.fromkeys(manifest.asked_ids, prompts))
    by_arm = {result.arm: result for result in seed.results}
    with open_folder(folder, setup) as journal:
        for question in setup.all_questions():
            journal.copy(question, by_arm[question.arm])
            journal.conclude(question, ending_of(question, by_arm[question.arm]))


def measure(folder: Path, conversations: int, size: int) -> None:
    def show(*arguments: object, name: str = "") -> None:
        timing = time_command([*PROGRAM, *arguments], folder, {"BNEVALS_DATA": str(folder / "data")})
        print(f"{name or arguments[0]!s:<16}{timing}", flush=True)

    case_ids = [f"c{number:05}" for number in range(max(conversations // (2 * SAMPLES), 2))]
    write_recording(folder, size)
    write_cases(folder, case_ids[:1])
    time_command([*PROGRAM, *RUN, "--run-dir", "seed"], folder)
    time_command([*PROGRAM, "keygen", "--out", "key"], folder)
    write_cases(folder, case_ids)
    for index in (1, 2):
        write_shard(load_run(folder / "seed"), case_ids, index, folder / f"shard-{index}")

    show("merge", "shard-1", "shard-2", "--run-dir", "run")
    for index in (1, 2):
        shutil.rmtree(folder / f"shard-{index}")
    print(f"{len(case_ids) * 2 * SAMPLES:,} conversations, {(folder / 'run' / JOURNAL).stat().st_size / 1e6:,.0f} MB")
    show(*RUN, "--samples", SAMPLES, "--run-dir", "run", name="resume")
    show("report", "run", "--out", "run/results.json", "--out", "run/results.md", name="report")
    show("report", "run", "--out", "results.html", name="report, HTML")
    show("rescore", "run", "--run-dir", "rescored")
    show("compare", "run", "rescored")
    show("sign", "run", "--key", "key")
    show("verify", "run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--conversations", type=int, default=5000)
    parser.add_argument("--kilobytes", type=int, default=107, help="The length of each conversation.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), arguments.conversations, arguments.kilobytes * 1000)


if __name__ == "__main__":
    main()
