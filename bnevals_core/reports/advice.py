"""What a run suggests that the framework's owner change. Each entry sums up a table, and names the next step."""

from collections.abc import Iterator, Sequence

from bnevals_core.model.arm import CHECKERS, PLAIN, REFERENCE
from bnevals_core.reports.document import Notice
from bnevals_core.stats.mistakes import Mistake
from bnevals_core.stats.summary import Summary
from bnevals_core.store.run import Manifest
from bnevals_core.support.text import counted
from bnevals_core.toolsets.engine import REFERENCE_TOOL

_NAMED = 3
_FEWEST_REDRAFTS = 3


def advice(manifest: Manifest, summary: Summary) -> Iterator[Notice]:
    """The changes to the framework first, then those to the experiment."""
    # A failed assertion is about what the case asked for, which no validator can know.
    if patterns := [one for one in summary.missed_mistakes if one.kind != "assertion"]:
        yield Notice("rules", "Add rules to the validator", f"{missed_text(summary)} Start with {_counts(patterns)}.")
    if rejected := [one for one in summary.mistakes if one.kind == "validator"]:
        detail = f"The validator's commonest errors in final answers: {_counts(rejected)}."
        yield Notice("teach", "Teach these first", f"{detail} For example: {rejected[0].example}")
    weak = [one for one in summary.repairs if one.redrafted >= _FEWEST_REDRAFTS and one.repaired < one.redrafted / 2]
    if weak:
        rates = ", ".join(f"{one.code} in {one.repaired:,} of {one.redrafted:,}" for one in weak[:_NAMED])
        yield Notice("messages", "Reword these messages", f"The next draft seldom repaired them: {rates}.")
    names = {arm.name for arm in manifest.arms}
    if summary.deltas and not names >= {CHECKERS, REFERENCE} and (read := reference_text(manifest, summary)):
        remedy = f"To tell which one helps, run --arms {PLAIN},{CHECKERS},{REFERENCE}."
        yield Notice("arms", "Separate the validator from the reference", read, remedy)
    if unsure := [delta for delta in summary.deltas if delta.why == "noise" and (delta.lift or 0) > 0]:
        detail = f"{len(unsure):,} of {counted(len(summary.deltas), 'lift')} came out above zero but within noise."
        yield Notice("power", "Add cases", detail, "To learn how many, run bn-evals power --from RUN --lift L.")


def missed_text(summary: Summary) -> str:
    """How many of the failures the validator had accepted."""
    missed = sum(arm.validator_missed for arm in summary.runs)
    failed = sum(arm.scored - arm.passed for arm in summary.runs)
    return f"The validator had accepted {missed:,} of {counted(failed, 'failed answer')}."


def reference_text(manifest: Manifest, summary: Summary) -> str:
    """How many answers read the reference, in the arms that offer it among other tools. Empty if none does."""
    names = [arm.name for arm in manifest.arms if REFERENCE_TOOL in arm.tool_names and len(arm.tools) > 1]
    arms = [arm for arm in summary.runs if arm.arm in names]
    read, scored = sum(arm.tool_use.read_reference for arm in arms), sum(arm.scored for arm in arms)
    counts = f"{read:,} of {counted(scored, 'answer')} read the reference"
    return f"The tools hold both a validator and the language's reference; {counts}." if scored else ""


def _counts(mistakes: Sequence[Mistake]) -> str:
    def name(mistake: Mistake) -> str:
        return f"an error at {mistake.code}" if mistake.kind == "stage" else mistake.code

    return ", ".join(f"{name(one)} in {counted(one.count, 'answer')}" for one in mistakes[:_NAMED])
