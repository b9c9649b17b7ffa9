"""Makes a run of many long conversations, and prints the time and the peak memory of each command on it.

    python -m benchmarks.large_run                              5,000 conversations, a journal of 550 MB
    python -m benchmarks.large_run --conversations 50000
    python -m benchmarks.large_run --program old/bin/bn-evals   another release, on a run in its own format

One case is really run, on a recording. Its two conversations are then copied to every other case and sample.
It needs GNU time, and room for two copies of the journal.
"""

import argparse
import json
import os
import random
import shutil
import string
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import time_command
from bnevals_core.store.folder import CASES, JOURNAL, MANIFEST, read_setup
from bnevals_core.store.questions import corpus_digest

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
    """A conversation of about `size` bytes for each arm, nearly all of it reasoning that compresses as prose does."""
    chance = random.Random(0)
    words = ["".join(chance.choices(string.ascii_lowercase, k=5)) for _ in range(500)]

    def thought(length: int) -> str:
        return f"<think>{' '.join(chance.choices(words, k=length // 6))}</think>"

    calls = [{"id": "1", "name": "validate_template", "arguments": {"template": draft}} for draft in DRAFTS]
    share = size // (len(calls) + 1)
    turns = {
        False: [{"text": thought(size) + "<p>{{ other }}</p>"}],
        True: [
            *({"text": thought(share), "tool_calls": [call]} for call in calls),
            {"text": thought(share) + ANSWER},
        ],
    }
    lines = (json.dumps({"id": "c00000", "tools": tools, "turns": its}) + "\n" for tools, its in turns.items())
    (folder / "model.jsonl").write_text("".join(lines), encoding="utf-8")


def write_cases(folder: Path, case_ids: list[str]) -> None:
    (folder / "corpus").mkdir(exist_ok=True)
    for case_id in case_ids:
        (folder / f"corpus/{case_id}.json").write_text(json.dumps({"id": case_id, **CASE}), encoding="utf-8")


def write_shard(seed: Path, case_ids: list[str], index: int, folder: Path) -> None:
    """Copies the seed's files as plain data, so that the shard has the format of the release that made the seed."""
    manifest, stored = (json.loads((seed / name).read_bytes()) for name in (MANIFEST, CASES))
    (case,), (prompts,) = stored["cases"].values(), stored["prompts"].values()
    cases = {case_id: case | {"id": case_id} for case_id in case_ids}
    manifest |= {"case_ids": case_ids, "corpus_digest": corpus_digest(cases), "samples": SAMPLES, "shard": (index, 2)}
    stored |= {"cases": cases, "prompts": dict.fromkeys(case_ids[index - 1 :: 2], prompts)}
    folder.mkdir()
    for name, data in ((MANIFEST, manifest), (CASES, stored)):
        (folder / name).write_text(json.dumps(data), encoding="utf-8")

    lines = [json.loads(text) for text in (seed / JOURNAL).read_bytes().splitlines()]
    requests = {question.arm: question.request for question in read_setup(seed).all_questions()}
    with (folder / JOURNAL).open("w", encoding="utf-8") as journal:
        for question in read_setup(folder).all_questions():
            own = {"id": question.id, "sample": question.sample, "request": question.request}
            own |= dict.fromkeys(("scoring", "basis"), question.scoring)
            for line in (line for line in lines if line["request"] == requests[question.arm]):
                text = json.dumps({name: own.get(name, value) for name, value in line.items()})
                # No two texts are equal, or a reader could keep one for all.
                print(text.replace("<think>", f"<think>{question.request[:12]} "), file=journal)


def processor_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def measure(program: list[str], folder: Path, conversations: int, size: int) -> None:
    def show(*arguments: object, name: str = "") -> None:
        before = processor_seconds()
        timing = time_command([*program, *arguments], folder, {"BNEVALS_DATA": str(folder / "data")})
        print(f"{name or arguments[0]!s:<18}{timing}, {processor_seconds() - before:.1f} s of CPU", flush=True)

    case_ids = [f"c{number:05}" for number in range(max(conversations // (2 * SAMPLES), 2))]
    write_recording(folder, size)
    write_cases(folder, case_ids[:1])
    time_command([*program, *RUN, "--run-dir", "seed"], folder)
    time_command([*program, "keygen", "--out", "key"], folder)
    write_cases(folder, case_ids)
    for index in (1, 2):
        write_shard(folder / "seed", case_ids, index, folder / f"shard-{index}")

    show("merge", "shard-1", "shard-2", "--run-dir", "run")
    for index in (1, 2):
        shutil.rmtree(folder / f"shard-{index}")
    print(f"{len(case_ids) * 2 * SAMPLES:,} conversations, {(folder / 'run' / JOURNAL).stat().st_size / 1e6:,.0f} MB")
    show(*RUN, "--samples", SAMPLES, "--run-dir", "run", name="resume")
    show("report", "run", "--out", "run/results.json", "--out", "run/results.md", name="report")
    show("report", "run", "--out", "results.csv", "--out", "results.xml", name="report, CSV, XML")
    show("rescore", "run", "--run-dir", "rescored")
    show("compare", "run", "rescored")
    show("history", "run", "rescored", "--out", "history.html")
    show("power", "--from", "run", "--lift", "0.1")
    # Another limit on rounds has every answer scored again, as an upgrade does.
    show(*RUN, "--samples", SAMPLES, "--run-dir", "rescored", "--max-tool-rounds", 9, name="resume, scoring")
    shutil.rmtree(folder / "rescored")
    show("sign", "run", "--key", "key")
    show("verify", "run")
    show("report", "run", "--out", "results.html", name="report, HTML")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--conversations", type=int, default=5000)
    parser.add_argument("--kilobytes", type=int, default=107, help="The length of each conversation.")
    parser.add_argument("--program", type=Path, help="The bn-evals to measure. By default, this one.")
    parser.add_argument("--keep", type=Path, help="A new folder in which to leave the run.")
    arguments = parser.parse_args()
    program = [str(arguments.program.absolute())] if arguments.program else [sys.executable, "-m", "bnevals_core"]
    with tempfile.TemporaryDirectory() as temporary:
        folder = (arguments.keep or Path(temporary)).absolute()
        folder.mkdir(exist_ok=not arguments.keep)
        measure(program, folder, arguments.conversations, arguments.kilobytes * 1000)


if __name__ == "__main__":
    main()
