"""Compares an engine with recorded vectors, or with another engine."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal

from bnevals_core.isolation.pool import required
from bnevals_core.model.javascript import same_json
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.support.errors import CorpusError, SandboxError
from bnevals_core.support.text import excerpt

Kind = Literal["validate", "render", "hydrate", "score"]
Row = dict[str, Any]

SHIPPED = Path(__file__).with_name("vectors")
ENGINE_KINDS: tuple[Kind, ...] = ("validate", "render", "hydrate")
_INPUTS = ("template", "context", "signals", "state", "steps")
_OUTPUTS = {
    "validate": ("valid", "diagnostics"),
    "render": ("html", "diagnostics"),
    "hydrate": ("dom", "controls", "state_after", "diagnostics"),
    "score": ("invalid_case", "passed", "failed_at", "assertions", "drift"),
}


def read_vectors(kind: Kind, folder: Path = SHIPPED) -> list[Row]:
    """The rows of one kind."""
    return [json.loads(line) for line in (folder / f"{kind}.jsonl").read_bytes().splitlines()]


def recorded(kind: Kind, row: Row) -> Row:
    """The right answer that a row records: the HTML standard's over happy-dom's, and that of the newer parser."""
    if "parser_9_1" in row:
        row = row["parser_9_1"]
    row = row | row.get("standard", {})
    if kind == "render" and "error" in row:
        return {"error": True}
    answer = {name: row[name] for name in _OUTPUTS[kind] if name in row}
    return answer | {"error": bool(row.get("error"))} if kind in ("render", "hydrate") else answer


def _probe(scorer: Scorer, job: Row) -> Future[Any]:
    return scorer._sandbox.probes.submit(job, required)


def _scored(scorer: Scorer, row: Row) -> Row:
    try:
        score = scorer.score(row["template"], row["case"])
    except CorpusError:
        return {"invalid_case": True}
    verdicts = [result.passed for result in score.assertions]
    return {"passed": score.passed, "failed_at": score.failed_at, "assertions": verdicts, "drift": bool(score.drift)}


def answers(scorer: Scorer, kind: Kind, rows: Sequence[Row]) -> Iterator[Row]:
    """What the scorer's engine answers to each row."""
    if kind == "score":
        yield from (_scored(scorer, row) for row in rows)
        return
    probe = {"op": f"probe-{kind}", "dom": scorer.dom if kind == "hydrate" else "auto"}
    jobs = [probe | {name: row[name] for name in _INPUTS if name in row} for row in rows]
    for future in [_probe(scorer, job) for job in jobs]:
        try:
            yield future.result()
        except SandboxError as error:
            yield {"error": str(error)}


def differences(scorer: Scorer, expected: Row, found: Row) -> list[str]:
    """The fields of `expected` that `found` gets wrong. DOMs are compared as trees, in the sandbox."""

    def agree(name: str) -> bool:
        # The shim answers no question about the values of controls.
        if same_json(expected[name], found.get(name)) or (name == "controls" and found.get("judged_by") == "shim"):
            return True
        if name != "dom" or name not in found:
            return False
        left, right = (_probe(scorer, {"op": "probe-trees", "sources": row[name]}) for row in (expected, found))
        return bool(left.result() == right.result())

    return [name for name in expected if name != "judged_by" and not agree(name)]


def describe(name: str, expected: Row, found: Row) -> str:
    """One difference, from where it starts."""
    left, right = json.dumps(expected[name]), json.dumps(found.get(name))
    shared = next((index for index, (a, b) in enumerate(zip(left, right, strict=False)) if a != b), 0)
    start = max(0, shared - 30)
    return f"{name}: " + " against ".join("..." * bool(start) + excerpt(text[start:], 100) for text in (left, right))


def disagreements(a: Scorer, b: Scorer) -> list[str]:
    """A line for each shipped vector on which two engines answer differently, `a` first."""
    lines = []
    for kind in ENGINE_KINDS:
        rows = read_vectors(kind)
        for row, left, right in zip(rows, answers(a, kind, rows), answers(b, kind, rows), strict=True):
            if names := differences(a, left, right):
                lines.append(f"{kind} {row['id']}: {describe(names[0], left, right)}")
    return lines
