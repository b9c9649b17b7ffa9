"""Gates: what a plan requires of the figures. Doubtful samples can leave one undecided, but never decide it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from bnevals_core.model.arm import Arm
from bnevals_core.model.result import arm_name
from bnevals_core.reports.wording import both
from bnevals_core.runs.plan import EVERY_ARM, Plan, limits_by_arm
from bnevals_core.stats.summary import ArmSummary, Delta, Summary
from bnevals_core.support.values import Value

_ROUNDING = 1e-9

GateOutcome = Literal["pass", "fail", "undecided"]


class GateResult(Value):
    """One gate, for one model in one arm."""

    model: str
    arm: str
    outcome: GateOutcome
    """`undecided` if results are missing, or if the doubtful samples could turn it either way."""
    message: str


def gate_problems(plan: Plan, stored: Sequence[Arm] = ()) -> Iterator[str]:
    """Why a gate of the plan could never be judged, in a folder that already holds the arms `stored`."""
    specs = plan.arm_specs
    arms = [arm.name for arm in specs]
    has_controls = not all(arm.is_control for arm in specs) or not all(arm.is_control for arm in stored)
    lifted = [arm.name for arm in specs if not (has_controls and arm.is_control)][1:]
    gates = {
        "--min-pass-rate": (limits_by_arm(plan.min_pass_rate), arms),
        "--min-lift": (limits_by_arm(plan.min_lift), lifted),
        "--must-help": (plan.must_help, lifted),
    }
    for flag, (named, judged) in gates.items():
        if named and not judged:
            yield f"{flag} needs a lift. Name the baseline and another arm in --arms. A control has none."
        else:
            for name in named:
                if name not in (EVERY_ARM, *judged):
                    yield f"{flag} names the arm {name}, and can judge only {', '.join(judged)}."


def check_gates(plan: Plan, summary: Summary, models: list[str] | None = None) -> list[GateResult]:
    """Judge the plan's gates, in the arms that it names, for the models with these labels or else for all."""
    arms = {arm.name for arm in plan.arm_specs}
    rates = {(rate.model, rate.arm): rate for rate in summary.runs if models is None or rate.model in models}
    # A shard may hold no case.
    rates = {entry: rate for entry, rate in rates.items() if rate.scored or rate.errors}
    results = []
    for rate in rates.values():
        if rate.arm in arms and (least := _limit(plan.min_pass_rate, rate.arm)) is not None:
            results.append(_result([rate], *_judge_rate(rate, least)))
    for delta in summary.deltas:
        if delta.arm in arms and (delta.model, delta.arm) in rates:
            sides = [rates[delta.model, delta.arm], rates[delta.model, delta.baseline]]
            if (least := _limit(plan.min_lift, delta.arm)) is not None:
                results.append(_result(sides, *_judge_lift(delta, least)))
            if not {delta.arm, EVERY_ARM}.isdisjoint(plan.must_help):
                results.append(_result(sides, *_judge_verdict(delta)))
    return results


def _limit(gate: float | Mapping[str, float] | None, arm: str) -> float | None:
    limits = limits_by_arm(gate)
    return limits.get(arm, limits.get(EVERY_ARM))


def _result(rates: list[ArmSummary], outcome: GateOutcome, message: str) -> GateResult:
    # The missing results could turn a gate either way.
    if any(rate.errors for rate in rates):
        outcome, message = "undecided", "lacks results, so its gate is not judged."
    model, arm = rates[0].model, rates[0].arm
    return GateResult(model=model, arm=arm, outcome=outcome, message=f"{arm_name(model, arm)} {message}")


def _outcome(worst: float, best: float, least: float) -> GateOutcome:
    return "pass" if worst >= least - _ROUNDING else "fail" if best < least - _ROUNDING else "undecided"


def _judge_rate(rate: ArmSummary, least: float) -> tuple[GateOutcome, str]:
    scored, strict, best = rate.pass_rate or 0, rate.strict_pass_rate or 0, rate.best_pass_rate or 0
    outcome = _outcome(strict, best, least)
    passed, gate = f"passed {rate.passed} of {rate.scored}", f"--min-pass-rate {least:g}"
    if outcome != "undecided":
        strictly = f" (strict {strict:.1%})" if strict != scored else ""
        return outcome, f"{passed}{strictly}, {'under' if outcome == 'fail' else 'which meets'} {gate}."
    doubt = f"its {rate.doubtful} doubtful samples"
    if scored >= least - _ROUNDING:
        return outcome, f"{passed}, which meets {gate}, but only {strict:.1%} if {doubt} fail."
    return outcome, f"{passed}, under {gate}, but up to {best:.1%} if {doubt} pass."


def _judge_lift(delta: Delta, least: float) -> tuple[GateOutcome, str]:
    worst, best = delta.worst_lift or 0, delta.best_lift or 0
    outcome = _outcome(worst, best, least)
    meets = {
        "pass": "which meets",
        "fail": "under",
        "undecided": f"but doubtful samples put it anywhere from {worst:+.3f} to {best:+.3f}, on both sides of",
    }[outcome]
    lift = both(lambda value: f"{value or 0:+.3f}", delta.lift, delta.strict_lift)
    return outcome, f"has a lift of {lift} over {delta.baseline}, {meets} --min-lift {least:g}."


def _judge_verdict(delta: Delta) -> tuple[GateOutcome, str]:
    if delta.verdict == "helps":
        return "pass", "helps, as --must-help requires."
    if delta.verdict_as_scored == "helps":
        return (
            "undecided",
            "helps as scored, but not if the doubtful samples fall against it, so --must-help is not met.",
        )
    if delta.verdict_at_best == "helps":
        return "undecided", "helps only if the doubtful samples fall in its favour, so --must-help is not met."
    return "fail", f"has the verdict {delta.verdict}, and --must-help requires helps."
