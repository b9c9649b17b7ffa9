"""Scores the same apps many times on more browsers than there are cores, and fails if any score ever differs.

python benchmarks/app_verdicts.py [--answers 50] [--rounds 20]
"""

import argparse
import json
import os
import time
from pathlib import Path
from typing import Any

from bnevals_core import Scorer, load_corpus

ROOT = Path(__file__).parent.parent
DEMO = ROOT / "bnevals_core/demo/apps"


def answers() -> list[dict[str, Any]]:
    """The tests' right and wrong apps in four frameworks, and then the demo's right ones."""
    rows = [json.loads(line) for line in (ROOT / "tests/apps/apps.jsonl").read_text("utf-8").splitlines()]
    for case in load_corpus(DEMO / "cases", allow_generated=True):
        for framework, ending in (("basenative", "html"), ("react", "react.html")):
            app = (DEMO / f"fixtures/{case.id}.{ending}").read_text("utf-8")
            rows.append({"id": f"{case.id}-{framework}", "template": app, "case": case, "framework": framework})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    rows = answers()[-options.answers :]
    seen: dict[str, set[str]] = {row["id"]: set() for row in rows}
    with Scorer(engine="bundled", workers=2 * (os.cpu_count() or 1)) as scorer:
        start = time.perf_counter()
        for _ in range(options.rounds):
            scoring = [scorer.submit(row["template"], row["case"], framework=row["framework"]) for row in rows]
            for row, future in zip(rows, scoring, strict=True):
                seen[row["id"]].add(future.result().model_dump_json(include={"passed", "reason", "causes"}))
        each = (time.perf_counter() - start) / options.rounds / len(rows)
    changed = {name: sorted(scores) for name, scores in seen.items() if len(scores) > 1}
    print(f"{len(rows)} apps, {options.rounds} times each: {len(changed)} changed. {each * 1000:.0f} ms an app.")
    if changed:
        raise SystemExit(json.dumps(changed, indent=2))


if __name__ == "__main__":
    main()
