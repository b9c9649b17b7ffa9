"""Prints what changed between two runs."""

from collections.abc import Iterator

from bnevals_core.model.result import arm_name
from bnevals_core.reports.notices import DEMONSTRATION, Notice, is_replayed, stand_in
from bnevals_core.reports.tables import ARM, MODEL, Column, tabulate
from bnevals_core.reports.terminal import Screen
from bnevals_core.reports.wording import engine_name, percent, points, points_range
from bnevals_core.stats.compare import Comparison, Flip
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.text import counted, excerpt, listed

_LONGEST_REASON = 160


def print_comparison(before: Run, after: Run, comparison: Comparison) -> None:
    """Print the comparison of run A, `before`, with run B, `after`, to standard output."""
    screen = Screen()
    screen.notices(_caveats({"A": before.manifest, "B": after.manifest}, comparison), "yellow")
    columns = [
        MODEL,
        ARM,
        Column("A", lambda arm: percent(arm.rate_before)),
        Column("B", lambda arm: percent(arm.rate_after)),
        Column("Change", lambda arm: points(arm.change)),
        Column(f"{comparison.confidence * 100:.4g}% interval", lambda arm: points_range(arm.low, arm.high)),
        Column("Verdict", lambda arm: arm.verdict, numeric=False),
    ]
    screen.table(tabulate("From A to B", comparison.arms, columns, _notes(before.manifest, after.manifest, comparison)))
    for arm in comparison.arms:
        for title, flips in (("Broken", arm.broken), ("Fixed", arm.fixed)):
            if flips:
                screen.heading(f"{title}: {counted(len(flips), 'case')}, {arm_name(arm.model_after, arm.arm)}")
                for flip in flips:
                    screen.line(_flip(flip))
    if comparison.regressed:
        screen.heading("B is worse than A, beyond noise.")
    else:
        screen.heading(f"No regression beyond noise{'' if comparison.complete else ' in what was scored'}.")


def _flip(flip: Flip) -> str:
    before, after = (f"{side.passed}/{side.scored}" for side in (flip.before, flip.after))
    tense = "now fails" if flip.after.rate < flip.before.rate else "had failed"
    return f"{flip.id}: {before} to {after}, {tense} at {excerpt(flip.reason, _LONGEST_REASON)}"


def _notes(before: Manifest, after: Manifest, comparison: Comparison) -> Iterator[str]:
    yield f"Change is in percentage points, paired over {counted(len(comparison.common_cases), 'case')}."
    if comparison.confidence > 0.95:
        yield "The intervals are widened so that all hold together 95% of the time."
    for arm in comparison.arms:
        if arm.dropped:
            yield f"{arm_name(arm.model, arm.arm)}: {counted(arm.dropped, 'case')} dropped for an error."
    if before.engine.digest == after.engine.digest:
        yield f"Engine: {engine_name(before.engine)}."


def _caveats(sides: dict[str, Manifest], comparison: Comparison) -> Iterator[Notice]:
    before, after = sides.values()
    if before.demonstration or after.demonstration:
        yield DEMONSTRATION
    if not comparison.complete:
        yield Notice("incomplete", "This comparison is incomplete", "Answers that ended in an error are left out.")
    for side, manifest in sides.items():
        if manifest.shard:
            yield Notice("shard", f"{side} is only shard {manifest.shard[0]} of {manifest.shard[1]}", "")
    yield from _differences(before, after, comparison)
    if "bundled" in (before.engine.name, after.engine.name):
        yield stand_in(has_lift=False)
    if replayed := dict.fromkeys(model.label for model in before.models + after.models if is_replayed(model)):
        yield Notice("replayed", "Replayed answers", f"{listed(list(replayed))}.")


def _differences(before: Manifest, after: Manifest, comparison: Comparison) -> Iterator[Notice]:
    if before.engine.digest != after.engine.digest:
        engines = f"A has {engine_name(before.engine)} and B has {engine_name(after.engine)}."
        yield Notice("engines", "The engines differ", engines)
    alone = [len(manifest.asked_ids) - len(comparison.common_cases) for manifest in (before, after)]
    if before.corpus_digest != after.corpus_digest or any(alone):
        headline = "The corpora differ" if before.corpus_digest != after.corpus_digest else "The cases asked differ"
        left_out = f"Left out: {counted(alone[0], 'case')} only in A and {alone[1]:,} only in B. " if any(alone) else ""
        edited = f"Edited, and compared by id: {listed(comparison.edited_cases)}." if comparison.edited_cases else ""
        yield Notice("corpora", headline, left_out + edited)
    old, new = ({model.label: model for model in manifest.models} for manifest in (before, after))
    for label, partner in {arm.model: arm.model_after for arm in comparison.arms}.items():
        if label != partner:
            yield Notice("models", "The models differ", f"A is {label} and B is {partner}.")
        elif (old[label].digest, old[label].options) != (new[label].digest, new[label].options):
            yield Notice("models", "A model's digest or options differ", f"{label}.")
    if comparison.unmatched:
        names = [arm_name(*arm) for arm in comparison.unmatched]
        yield Notice("unmatched", "In one run only, and not compared", f"{listed(names)}.")
