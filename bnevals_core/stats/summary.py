"""Every figure that a report shows, worked out from a run's results."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import fsum
from typing import get_args

from bnevals_core.generation.loop import Failed, next_step
from bnevals_core.generation.loop import Limit as Limit
from bnevals_core.model.result import Result
from bnevals_core.model.score import Stage
from bnevals_core.stats.paired import Contrast, Lift, lift
from bnevals_core.stats.rates import Rate, Tallies, Tally, rate
from bnevals_core.stats.statistics import share
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.values import Value

STAGES: tuple[Stage, ...] = get_args(Stage)

Entry = tuple[str, str]
"""A model's label, and an arm's name."""

# Request ids, addresses and waits differ between errors of one cause. An HTTP status does not.
_PARTICULARS = re.compile(r"\b(?![45]\d\d\b(?!\.\d))[\w.-]*\d[\w.-]*")


class ToolUse(Value):
    """How the scored answers used the tools."""

    answers: int
    """Those that made at least one call."""
    rate: float | None
    calls: dict[str, int]
    recovered_calls: int
    """Calls that the model wrote as plain text."""


class Spending(Value):
    """What the answers took, those that ended in an error included."""

    requests: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: float | None
    """In US dollars. None unless every request has a known price."""


class ErrorCause(Value):
    """Errors that differ only in their particulars. `message` is the first of them."""

    message: str
    count: int


class ArmSummary(Rate):
    """One model in one arm. Rates divide by `scored`."""

    model: str
    arm: str
    tools: bool
    tiers: dict[str, Rate]
    stages: dict[Stage, int]
    drifted: int
    drift_rate: float | None
    drift_by_framework: dict[str, int]
    first_draft_drifted: int
    first_draft_drift_rate: float | None
    tool_use: ToolUse
    overruled: int
    """Answers in which a validator error was overruled as a known false alarm."""
    truncated: dict[Limit, int]
    """Answers that failed at `generate` because they ran into a limit."""
    error_causes: list[ErrorCause]
    spending: Spending
    answered_by: dict[str, int]
    """Requests, by the model that the response named."""


class Delta(Lift):
    """One model's lift."""

    model: str
    arm: str
    baseline: str
    tools_used: float | None
    """The share of scored answers with tools that called one."""
    tiers: dict[str, Lift]


class Summary(Value):
    """A run in figures. Models and arms are in the order of the manifest."""

    runs: list[ArmSummary]
    deltas: list[Delta]
    """One for each model and each arm but the first."""
    tiers: dict[str, int]
    """The number of asked cases in each."""
    failed_by_all: list[str]
    """Cases on which every model was scored and none ever passed."""

    @property
    def errors(self) -> int:
        return sum(arm.errors for arm in self.runs)

    @property
    def complete(self) -> bool:
        """Everything that the run set out to ask was scored. A shard can be complete."""
        return not self.errors


def by_arm(run: Run) -> dict[Entry, list[Result]]:
    """The results of each model in each arm."""
    manifest = run.manifest
    arms: dict[Entry, list[Result]] = {
        (model.label, arm.name): [] for model in manifest.models for arm in manifest.arms
    }
    for result in run.results:
        arms[result.model, result.arm].append(result)
    return arms


def tier_of(run: Run, case: str) -> str:
    """The tier of the case with this id."""
    return str(run.cases[case].get("tier") or "none")


def summarize(run: Run) -> Summary:
    """Work out a run's figures."""
    manifest = run.manifest
    tiers: dict[str, list[str]] = {}
    for case in manifest.asked_ids:
        tiers.setdefault(tier_of(run, case), []).append(case)
    tiers = dict(sorted(tiers.items()))

    results = by_arm(run)
    tallies = {arm: tally(answers) for arm, answers in results.items()}
    arms = {arm: _summarize_arm(arm, results[arm], tallies[arm], tiers, manifest) for arm in results}
    baseline = manifest.arms[0].name
    deltas = [
        _delta(arms[model, arm], baseline, tallies[model, baseline], tallies[model, arm], tiers, manifest.samples)
        for model, arm in arms
        if arm != baseline
    ]
    return Summary(
        runs=list(arms.values()),
        deltas=deltas,
        tiers={tier: len(cases) for tier, cases in tiers.items()},
        failed_by_all=_failed_by_all(tallies, manifest.asked_ids),
    )


def _summarize_arm(
    arm: Entry, results: Sequence[Result], tallies: Tallies, tiers: dict[str, list[str]], manifest: Manifest
) -> ArmSummary:
    samples = manifest.samples
    scored = [result for result in results if result.score is not None]
    scores = [result.score for result in scored if result.score is not None]
    stages = Counter(score.failed_at for score in scores)
    drifted = sum(bool(score.drift) for score in scores)
    first_draft_drifted = sum(bool(result.first_draft_drift) for result in scored)
    return ArmSummary(
        **dict(rate(tallies, samples)),
        model=arm[0],
        arm=arm[1],
        tools=bool(manifest.arm(arm[1]).tools),
        tiers={tier: rate(_only(cases, tallies), samples) for tier, cases in tiers.items()},
        stages={stage: stages[stage] for stage in STAGES},
        drifted=drifted,
        drift_rate=share(drifted, len(scored)),
        drift_by_framework=_count(framework for score in scores for framework in score.drift),
        first_draft_drifted=first_draft_drifted,
        first_draft_drift_rate=share(first_draft_drifted, len(scored)),
        tool_use=_tool_use(scored),
        overruled=sum(
            any(found.overruled and found.severity == "error" for found in score.diagnostics) for score in scores
        ),
        truncated=Counter(limit for result in scored if (limit := _limit_met(result, manifest))),
        error_causes=_error_causes(results),
        spending=spending(results),
        answered_by=_count(step.turn.model for result in results for step in result.exchanges if step.turn.model),
    )


def _delta(
    arm: ArmSummary, baseline: str, without: Tallies, with_tools: Tallies, tiers: dict[str, list[str]], samples: int
) -> Delta:
    return Delta(
        **dict(lift(Contrast((without, with_tools)), samples)),
        model=arm.model,
        arm=arm.arm,
        baseline=baseline,
        tools_used=arm.tool_use.rate,
        tiers={tier: lift(Contrast((_only(cases, without), with_tools)), samples) for tier, cases in tiers.items()},
    )


def _only(cases: list[str], tallies: Tallies) -> Tallies:
    return {case: tallies[case] for case in cases}


def _count(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())


def _tool_use(scored: Sequence[Result]) -> ToolUse:
    # A call counts once it was run, so those of a turn that was cut off or came after the last round do not.
    steps = [step for result in scored for step in result.exchanges]
    answers = sum(any(step.results for step in result.exchanges) for result in scored)
    return ToolUse(
        answers=answers,
        rate=share(answers, len(scored)),
        calls=_count(answer.call.name for step in steps for answer in step.results),
        recovered_calls=sum(len(step.results) for step in steps if step.recovered),
    )


def _limit_met(result: Result, manifest: Manifest) -> Limit | None:
    if result.score is None or result.score.failed_at != "generate":
        return None
    step = next_step(result.exchanges, manifest.arm(result.arm).tool_names, manifest.max_tool_rounds)
    return step.limit if isinstance(step, Failed) else None


def _error_causes(results: Sequence[Result]) -> list[ErrorCause]:
    causes: dict[str, list[str]] = {}
    for result in results:
        if result.score is None:
            message = result.error or "no answer"
            causes.setdefault(_PARTICULARS.sub("", message[:200]), []).append(message)
    commonest = sorted(causes.values(), key=len, reverse=True)
    return [ErrorCause(message=messages[0], count=len(messages)) for messages in commonest]


def spending(results: Sequence[Result]) -> Spending:
    """Add up the tokens and dollars of some results."""
    steps = [step for result in results for step in result.exchanges]
    prices = [step.cost for step in steps if step.cost is not None]
    return Spending(
        requests=len(steps),
        input_tokens=sum(step.turn.usage.input_tokens for step in steps),
        output_tokens=sum(step.turn.usage.output_tokens for step in steps),
        cached_tokens=sum(step.turn.usage.cached_tokens for step in steps),
        cost=fsum(prices) if steps and len(prices) == len(steps) else None,
    )


def _failed_by_all(tallies: Mapping[Entry, Tallies], cases: list[str]) -> list[str]:
    models = {model for model, _ in tallies}
    return [
        case
        for case in cases
        if not any(arm[case].passed for arm in tallies.values())
        and models == {model for (model, _), arm in tallies.items() if arm[case].scored}
    ]


def tally(results: Iterable[Result]) -> dict[str, Tally]:
    """Count one model's results in one arm, case by case."""
    tallies: dict[str, Tally] = {}
    for result in results:
        tallies[result.id] = tallies.get(result.id, Tally()).adding(result)
    return tallies
