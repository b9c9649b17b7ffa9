"""What a run comes to, in the plain sentences that open every report."""

from collections.abc import Iterator, Sequence

from bnevals_core.model.arm import PLAIN, TOOLS
from bnevals_core.reports.wording import points, points_range
from bnevals_core.stats.paired import Gap, Lift
from bnevals_core.stats.roles import roles
from bnevals_core.stats.statistics import share
from bnevals_core.stats.summary import Delta, ModelGap, PooledDelta, PooledGap, Summary
from bnevals_core.store.run import Manifest
from bnevals_core.support.text import one_line


def finding(manifest: Manifest, summary: Summary) -> str:
    """The largest lift and the gap to the first control, over all models. With neither, the pass rate."""
    return one_line(" ".join(_sentences(manifest, summary)))


def _sentences(manifest: Manifest, summary: Summary) -> Iterator[str]:
    who = manifest.models[0].label if len(manifest.models) == 1 else f"{len(manifest.models)} models"
    lifts: Sequence[Delta | PooledDelta] = summary.pooled_deltas or summary.deltas
    gaps: Sequence[ModelGap | PooledGap] = summary.pooled_gaps or summary.gaps
    arm = roles(manifest).baseline
    if best := max((one for one in lifts if one.pairs), key=lambda one: one.lift or 0, default=None):
        arm = best.arm
        yield _lift(who, best)
    gap = next((one for one in gaps if one.arm == arm and one.pairs), None)
    if gap:
        yield _gap("" if best else who, gap)
    elif not best:
        yield _rate(who, summary)


def _lift(who: str, lift: Delta | PooledDelta) -> str:
    is_usual = (lift.baseline, lift.arm) == (PLAIN, TOOLS)
    subject = "The tools" if is_usual else f"The arm {lift.arm}"
    ending = "" if is_usual else "s"
    verb = {"helps": f"help{ending}", "hurts": f"hurt{ending}"}.get(lift.verdict)
    rates = f"{who} passed {_whole(lift.rate_with)} with {'them' if is_usual else 'it'} and {_whole(lift.rate_without)}"
    rates += " without" if lift.baseline == PLAIN else f" in {lift.baseline}"
    claim = (
        f"{subject} {verb}" if verb else f"This run cannot tell whether {subject[0].lower()}{subject[1:]} help{ending}"
    )
    return f"{claim}: {rates} ({_difference(lift.lift, lift)})."


def _gap(who: str, gap: ModelGap | PooledGap) -> str:
    subject = "BaseNative" if gap.arm == PLAIN else f"BaseNative ({gap.arm})"
    claim = {
        "ahead": f"{subject} is ahead of {gap.control}",
        "behind": f"{subject} is behind {gap.control}",
        "inconclusive": f"This run cannot tell {subject} from {gap.control}",
    }[gap.verdict]
    rates = f"{_whole(gap.rate)} against {_whole(gap.control_rate)}"
    return f"{claim}: {f'{who} passed ' if who else ''}{rates} ({_difference(gap.gap, gap)})."


def _difference(value: float | None, whole: Lift | Gap) -> str:
    doubt = ", which doubtful samples could undo" if whole.why == "doubt" else ""
    return f"{points(value)} points, 95% interval {points_range(whole.low, whole.high)}{doubt}"


def _rate(who: str, summary: Summary) -> str:
    passed, scored = sum(arm.passed for arm in summary.runs), sum(arm.scored for arm in summary.runs)
    if not scored:
        return "No answer was scored, so there is no finding."
    return f"{who} passed {passed:,} of {scored:,} ({_whole(share(passed, scored))})."


def _whole(value: float | None) -> str:
    return f"{value or 0:.0%}"
