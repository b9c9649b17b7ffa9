"""The sentences of a report: what a reader must know before the figures, and what to look into after them."""

from collections.abc import Iterator
from typing import NamedTuple

from bnevals_core.model.result import arm_name
from bnevals_core.reports.wording import engine_name
from bnevals_core.stats.summary import Limit, Summary
from bnevals_core.store.run import Manifest, ModelEntry, Run
from bnevals_core.support.text import counted, excerpt, listed, one_line

_LIMITS: dict[Limit, str] = {
    "tokens": "Cut off at the token limit",
    "context": "Out of context",
    "tool_rounds": "Out of tool rounds",
}
_REMEDIES: dict[Limit, str] = {
    "tokens": "Raise --max-tokens.",
    "context": "On Ollama, raise --num-ctx.",
    "tool_rounds": "Raise --max-tool-rounds.",
}


class Notice(NamedTuple):
    """`headline` is always our own words. `detail` may quote a user or a model."""

    kind: str
    headline: str
    detail: str

    def __str__(self) -> str:
        return one_line(f"{self.headline}. {self.detail}")


DEMONSTRATION = Notice(
    "demonstration",
    "This is a demonstration, not evidence",
    "A model wrote cases in this corpus, so the scores say nothing about how well any model writes BaseNative.",
)


def is_replayed(model: ModelEntry) -> bool:
    """The answers came from a recording."""
    return model.provider == "replay"


def caveats(run: Run, summary: Summary) -> Iterator[Notice]:
    """What limits the meaning of the figures, the gravest first."""
    manifest = run.manifest
    if manifest.demonstration:
        yield DEMONSTRATION
    if not summary.complete:
        yield Notice(
            "incomplete",
            "These results are incomplete",
            f"{summary.errors:,} of {counted(len(run.results), 'answer')} ended in an error or never came. "
            "Errors count neither for nor against a model. Run the same command again to finish.",
        )
    if manifest.shard:
        yield Notice(
            "shard",
            f"This is only shard {manifest.shard[0]} of {manifest.shard[1]}",
            f"It holds {len(manifest.asked_ids):,} of {counted(len(manifest.case_ids), 'case')}. "
            "Join the shards with bn-evals merge.",
        )
    if len(manifest.case_ids) < len(run.cases):
        yield Notice(
            "filtered",
            "This is part of the corpus",
            f"Filters chose {len(manifest.case_ids):,} of its {counted(len(run.cases), 'case')}.",
        )
    yield from _engines(manifest)
    for model in filter(is_replayed, manifest.models):
        note = model.details.get("note") or "Played from a recording; no model was asked in this run."
        yield Notice("replayed", "Replayed answers", f"{model.label}: {excerpt(str(note), 500)}")


def _engines(manifest: Manifest) -> Iterator[Notice]:
    # Rescoring changes the engine that judges, but not the tools that the models saw.
    tools = (manifest.tools_engine or manifest.engine) if manifest.has_tools else None
    if tools and tools.name == "bundled":
        yield stand_in(has_lift=True)
    elif manifest.engine.name == "bundled":
        yield stand_in(has_lift=False)
    if tools and tools != manifest.engine:
        yield Notice(
            "rescored",
            "The tools were those of another engine",
            f"The models saw the tools of {engine_name(tools)}. Only the scoring is by {engine_name(manifest.engine)}.",
        )


def stand_in(*, has_lift: bool) -> Notice:
    """What to know about the bundled engine."""
    remedy = "For the official packages, pass --engine npm:VERSION or --engine PATH."
    if has_lift:
        reason = "They word their answers differently from BaseNative's own."
        return Notice("stand-in", "The lift is that of stand-in tools", f"{reason} {remedy}")
    return Notice("stand-in", "Scored by a stand-in engine", f"It is not BaseNative's own code. {remedy}")


def findings(run: Run, summary: Summary) -> Iterator[Notice]:
    """What may have moved the figures, other than the models' skill."""
    for limit, headline in _LIMITS.items():
        if where := _by_arm(summary, [arm.truncated.get(limit, 0) for arm in summary.runs]):
            yield Notice("truncated", headline, f"{where} Each fails at generate. {_REMEDIES[limit]}")
    for delta in summary.deltas:
        if delta.tools_used == 0:
            yield Notice("unused-tools", "Tools used 0%", f"{delta.model} never called one, so its lift is not theirs.")
    for arm in summary.runs:
        if calls := arm.tool_use.recovered_calls:
            yield Notice(
                "recovered", "Calls recovered", f"{arm.model} wrote {counted(calls, 'tool call')} as plain text."
            )
    if where := _by_arm(summary, [arm.overruled for arm in summary.runs]):
        yield Notice("overruled", "Validator false alarms overruled", f"{where} A known false alarm fails nothing.")
    for model in run.manifest.models:
        names = sorted({name for arm in summary.runs if arm.model == model.label for name in arm.answered_by})
        if set(names) - {model.name}:
            yield Notice("answered-by", "Answered under another name", f"{model.label}: {listed(names)}.")
    if summary.failed_by_all:
        yield Notice(
            "failed-by-all",
            f"Every model fails {counted(len(summary.failed_by_all), 'case')}",
            f"Check that the assertions ask only what the prompt does: {listed(summary.failed_by_all)}.",
        )


def _by_arm(summary: Summary, counts: list[int]) -> str:
    parts = [
        f"{counted(count, 'answer')} of {arm_name(arm.model, arm.arm)}"
        for arm, count in zip(summary.runs, counts, strict=True)
        if count
    ]
    return f"{'; '.join(parts)}." if parts else ""
