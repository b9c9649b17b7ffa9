"""The JSON report: every figure unrounded, and each result's verdict."""

from collections.abc import Iterator
from typing import Any

from bnevals_core.model.result import Result
from bnevals_core.reports.outline import Outline
from bnevals_core.stats.summary import by_arm, tier_of
from bnevals_core.store.run import Run
from bnevals_core.support.files import to_json

FORMAT = 1

# Deep enough to give each result a line of its own, which suits grep and diff and keeps the encoder's fast path.
_UNFOLDED_LEVELS = 4


def render(outline: Outline) -> Iterator[str]:
    """The report, in pieces."""
    run, summary, manifest = outline.run, outline.summary, outline.run.manifest
    results = by_arm(run)
    document = {
        "notices": [str(notice) for notice in outline.caveats],
        "format": FORMAT,
        "demonstration": manifest.demonstration,
        "complete": summary.complete,
        **manifest.model_dump(
            include={"shard", "created", "version", "engine", "sandbox", "corpus_digest", "samples", "models"}
        ),
        "tools_engine": manifest.tools_engine,
        "tiers": summary.tiers,
        "deltas": [{"model": delta.model, **delta.model_dump()} for delta in summary.deltas],
        "findings": [str(notice) for notice in outline.findings],
        "failed_by_all": summary.failed_by_all,
        "runs": [
            {
                "model": arm.model,
                "tools": arm.tools,
                **arm.model_dump(),
                "results": (verdict(run, result) for result in results[arm.model, arm.arm]),
            }
            for arm in summary.runs
        ],
    }
    yield from _unfold(document, 0)
    yield "\n"


def verdict(run: Run, result: Result) -> dict[str, Any]:
    """How one answer came out, as flat data."""
    score = result.score
    return {
        "id": result.id,
        "tier": tier_of(run, result.id),
        "sample": result.sample,
        "outcome": result.outcome,
        "failed_at": score.failed_at if score else None,
        "reason": score.reason if score else result.error,
        "drift": score.drift if score else [],
        "first_draft_drift": result.first_draft_drift,
        "tool_calls": sum(len(step.results) for step in result.exchanges),
        "template": score.template if score else None,
    }


def _unfold(value: object, level: int) -> Iterator[str]:
    if level == _UNFOLDED_LEVELS or not value or not isinstance(value, dict | list | Iterator):
        yield to_json(value)
        return
    if isinstance(value, dict):
        brackets, entries = "{}", ((f"{to_json(str(key))}: ", item) for key, item in value.items())
    else:
        brackets, entries = "[]", (("", item) for item in value)
    indent = "\n" + "  " * level
    yield brackets[0]
    for index, (key, item) in enumerate(entries):
        yield f"{',' if index else ''}{indent}  {key}"
        yield from _unfold(item, level + 1)
    yield indent + brackets[1]
