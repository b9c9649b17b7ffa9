"""The JSON report: every figure unrounded, and each result's verdict."""

from collections.abc import Iterator
from typing import Any

from bnevals_core.model.result import Result
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.wording import framework_name
from bnevals_core.stats.mistakes import ending, mistakes_in, repairs_in, validator_accepted
from bnevals_core.stats.outcomes import reason_of
from bnevals_core.stats.roles import roles
from bnevals_core.stats.summary import tags_of, tier_of
from bnevals_core.store.run import Run
from bnevals_core.support.files import to_json

FORMAT = 1

_FROM_MANIFEST = {"shard", "created", "version", "engine", "scorer", "sandbox", "corpus_digest", "samples"}

# Deep enough to give each result a line of its own, which suits grep and diff and keeps the encoder's fast path.
_UNFOLDED_LEVELS = 4


def render(outline: Outline) -> Iterator[str]:
    """The report, in pieces."""
    run, summary, manifest = outline.run, outline.summary, outline.run.manifest
    return json_pieces(
        {
            "notices": [str(notice) for notice in outline.caveats],
            "format": FORMAT,
            "finding": outline.finding,
            "demonstration": manifest.demonstration,
            "complete": summary.complete,
            "reveals_hidden": outline.reveal_hidden,
            **manifest.model_dump(include=_FROM_MANIFEST),
            "models": [model.model_dump() for model in manifest.models],
            "arms": [arm.name for arm in manifest.arms],
            "baseline": roles(manifest).baseline,
            "controls": roles(manifest).controls,
            "frameworks": {arm.name: framework_name(arm) for arm in manifest.arms},
            "tools_engine": manifest.tools_engine,
            "deltas": [{"model": delta.model, "arm": delta.arm, **delta.model_dump()} for delta in summary.deltas],
            "gaps": [{"model": gap.model, "arm": gap.arm, "control": gap.control, **dict(gap)} for gap in summary.gaps],
            "advice": [str(notice) for notice in outline.advice],
            "findings": [str(notice) for notice in outline.findings],
            **summary.model_dump(exclude={"runs", "deltas", "gaps"}),
            "runs": (
                {
                    "model": arm.model,
                    "arm": arm.arm,
                    "tools": arm.tools,
                    **arm.model_dump(),
                    "results": (verdict(run, result) for result in run.results_of(arm.model, arm.arm)),
                }
                for arm in summary.runs
            ),
        }
    )


def verdict(run: Run, result: Result) -> dict[str, Any]:
    """How one answer came out, as flat data."""
    score, manifest = result.score, run.manifest
    repairs = list(repairs_in(result, ending(run, result), manifest.arm(result.arm))) if result.drafts else []
    return {
        "id": result.id,
        "tier": tier_of(run, result.id),
        "tags": tags_of(run, result.id),
        "sample": result.sample,
        "outcome": result.outcome,
        "doubtful": result.doubtful,
        "attempts": [attempt.kind for attempt in result.attempts if attempt.cause != "unscored"],
        "failed_at": score.failed_at if score else None,
        "reason": reason_of(result),
        "mistakes": [found.code for found in mistakes_in(run, result)],
        "validator_missed": validator_accepted(run, result),
        "repaired": [code for code, is_repaired in repairs if is_repaired],
        "not_repaired": [code for code, is_repaired in repairs if is_repaired is False],
        "drift": score.drift if score else [],
        "idioms": list(dict.fromkeys(idiom.name for idiom in score.idioms)) if score else [],
        "first_draft_drift": result.first_draft_drift,
        "candidates": score.candidates if score else None,
        "tool_calls": sum(len(step.results) for step in result.exchanges),
        "earlier_command": manifest.earlier_command(result),
        "template": score.template if score else None,
    }


def json_pieces(document: dict[str, Any]) -> Iterator[str]:
    """JSON in pieces. A list may be given as an iterator, so that it is never whole in memory."""
    yield from _unfold(document, 0)
    yield "\n"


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
