"""What a run comes to, in the plain sentences that open every report."""

from collections.abc import Iterator, Sequence

from bnevals_core.model.arm import PLAIN, TOOLS, Arm
from bnevals_core.model.result import arm_name
from bnevals_core.reports.wording import percent, percent_range, points, points_range
from bnevals_core.stats.paired import Gap, Lift
from bnevals_core.stats.roles import roles
from bnevals_core.stats.summary import ArmSummary, Delta, ModelGap, PooledDelta, PooledGap, Summary
from bnevals_core.store.run import Manifest
from bnevals_core.support.text import listed, one_line


def finding(manifest: Manifest, summary: Summary) -> str:
    """The largest lift and the gap to the first control, over all models. With neither, the pass rate."""
    return one_line(" ".join(_sentences(manifest, summary)))


def _sentences(manifest: Manifest, summary: Summary) -> Iterator[str]:
    who = manifest.models[0].label if len(manifest.models) == 1 else f"the {len(manifest.models)} models"
    lifts: Sequence[Delta | PooledDelta] = summary.pooled_deltas or summary.deltas
    gaps: Sequence[ModelGap | PooledGap] = summary.pooled_gaps or summary.gaps
    best = max((one for one in lifts if one.pairs), key=lambda one: one.lift or 0, default=None)
    arm = best.arm if best else roles(manifest).baseline
    gap = next((one for one in gaps if one.arm == arm and one.pairs), None)
    if best:
        yield _lift(who, best, len(lifts))
    if gap:
        yield _gap("" if best else who, gap, manifest.arm(gap.control))
    if not (best or gap):
        yield _rates([one for one in summary.runs if one.scored], has_arms=len(manifest.arms) > 1)


def _lift(who: str, lift: Delta | PooledDelta, among: int) -> str:
    is_usual = lift.arm == TOOLS and among == 1
    subject = "the tools" if is_usual else f"the arm {lift.arm}" + f", the best of {among}," * (among > 1)
    help, hurt, it = ("help", "hurt", "them") if is_usual else ("helps", "hurts", "it")
    claim = {
        "helps": f"T{subject[1:]} {help}",
        "hurts": f"T{subject[1:]} {hurt}",
        "inconclusive": f"This run cannot tell whether {subject} {help}",
    }[lift.verdict]
    without = "without" if lift.baseline == PLAIN else f"in the arm {lift.baseline}"
    rates = f"{who} passed {percent(lift.rate_with)} with {it} and {percent(lift.rate_without)} {without}"
    return f"{claim}: {rates} ({_difference(lift.lift, lift)})."


def _gap(who: str, gap: ModelGap | PooledGap, control: Arm) -> str:
    subject = "BaseNative" if gap.arm == PLAIN else f"BaseNative ({gap.arm})"
    rival = control.framework.title + f" ({control.name})" * (control.name != control.framework.key)
    claim = {
        "ahead": f"{subject} is ahead of {rival}",
        "behind": f"{subject} is behind {rival}",
        "inconclusive": f"This run cannot tell {subject} from {rival}",
    }[gap.verdict]
    rates = f"{percent(gap.rate)} against {percent(gap.control_rate)}"
    return f"{claim}: {who and f'{who} passed '}{rates} ({_difference(gap.gap, gap)})."


def _difference(value: float | None, whole: Lift | Gap) -> str:
    doubt = ", which doubtful samples could undo" if whole.why == "doubt" else ""
    return f"{points(value)} points, 95% interval {points_range(whole.low, whole.high)}{doubt}"


def _rates(scored: list[ArmSummary], *, has_arms: bool) -> str:
    if not scored:
        return "No answer was scored, so there is no finding."
    best = max(scored, key=lambda one: one.strict_pass_rate or 0)
    interval = f"95% interval {percent_range(best.low, best.high)}"
    rate = f"{best.passed:,} of {best.scored:,} ({percent(best.pass_rate)}, {interval})"
    who = arm_name(best.model, best.arm) if has_arms else best.model
    if len(scored) == 1:
        return f"{who} passed {rate}."
    lead = f", but this run cannot tell it from {listed(best.tied_with, 2)}" if best.tied_with else ""
    return f"{who} did best: it passed {rate}{lead}."
