"""What a run suggests that the framework's owner change."""

from collections.abc import Iterator

from bnevals_core.model.arm import CHECKERS, PLAIN, REFERENCE
from bnevals_core.reports import causes
from bnevals_core.reports.document import Notice
from bnevals_core.stats.mistakes import Mistake
from bnevals_core.stats.summary import Summary
from bnevals_core.store.run import Manifest
from bnevals_core.support.text import counted
from bnevals_core.toolsets.engine import REFERENCE_TOOL

_NAMED = 3
_FEWEST_REDRAFTS = 3


def worst_causes(summary: Summary) -> list[Mistake]:
    """The three commonest causes that the framework's owner could do something about."""
    return [one for one in summary.mistakes if one.kind not in ("stage", "behaviour")][:_NAMED]


def advice(manifest: Manifest, summary: Summary) -> Iterator[Notice]:
    """The changes to the framework first, then those to the experiment."""
    for one in worst_causes(summary):
        yield Notice("cause", causes.sentence(one), causes.tally(one), example=" ".join(causes.example(one)))
    weak = [one for one in summary.repairs if one.redrafted >= _FEWEST_REDRAFTS and one.repaired < one.redrafted / 2]
    if weak:
        rates = ", ".join(f"{one.code} in {one.repaired:,} of {one.redrafted:,}" for one in weak[:_NAMED])
        detail = f"The next draft seldom repaired them: {rates}."
        yield Notice("messages", "Reword these messages", detail, brief=f"Reword these messages. {detail}")
    names = {arm.name for arm in manifest.arms}
    if summary.deltas and not names >= {CHECKERS, REFERENCE} and (read := reference_text(manifest, summary)):
        remedy = f"To tell which one helps, run --arms {PLAIN},{CHECKERS},{REFERENCE}."
        yield Notice("arms", "Separate the validator from the reference", read, remedy)
    if unsure := [delta for delta in summary.deltas if delta.why == "noise" and (delta.lift or 0) > 0]:
        detail = f"{len(unsure):,} of {counted(len(summary.deltas), 'lift')} came out above zero but within noise."
        remedy = "To learn how many, run bn-evals power --from RUN --lift L."
        yield Notice(
            "power", "Add cases", detail, remedy, "Add cases, to tell a lift from noise: bn-evals power says how many."
        )


def reference_text(manifest: Manifest, summary: Summary) -> str:
    """How many answers read the reference, in the arms that offer it among other tools. Empty if none does."""
    names = [arm.name for arm in manifest.arms if REFERENCE_TOOL in arm.tool_names and len(arm.tools) > 1]
    arms = [arm for arm in summary.runs if arm.arm in names]
    read, scored = sum(arm.tool_use.read_reference for arm in arms), sum(arm.scored for arm in arms)
    counts = f"{read:,} of {counted(scored, 'answer')} read the reference"
    return f"The tools hold both a validator and the language's reference; {counts}." if scored else ""
