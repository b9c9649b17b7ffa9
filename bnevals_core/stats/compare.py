"""What changed between two runs, and whether it is more than noise."""

from collections.abc import Iterator
from typing import Literal

from bnevals_core.model.result import Result
from bnevals_core.stats.paired import Contrast
from bnevals_core.stats.rates import Tallies, Tally
from bnevals_core.stats.statistics import mean, shared_z
from bnevals_core.stats.summary import Entry, by_arm, tally
from bnevals_core.store.run import Run
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.values import Value


class Flip(Value):
    """A case whose share of passes differs."""

    id: str
    before: Tally
    after: Tally
    reason: str
    """Why it failed, in the run where it did worse."""


class ArmChange(Value):
    """One model in one arm, on the cases scored in both runs. With no such case the figures are None."""

    model: str
    model_after: str
    """Differs from `model` only when two runs of one model each are compared."""
    arm: str
    tools: bool
    pairs: int
    dropped: int
    """Cases that an error left unscored in either run."""
    rate_before: float | None
    rate_after: float | None
    change: float | None
    low: float | None
    high: float | None
    verdict: Literal["better", "worse", "inconclusive"]
    broken: list[Flip]
    fixed: list[Flip]


class Comparison(Value):
    """Two runs side by side."""

    arms: list[ArmChange]
    confidence: float
    """Of each interval. It is raised above 0.95 so that all of them hold together 95% of the time."""
    common_cases: list[str]
    edited_cases: list[str]
    """Those of the common cases that are not written the same in both runs."""
    unmatched: list[Entry]
    """What only one of the runs asked."""
    complete: bool
    """No compared answer ended in an error."""

    @property
    def regressed(self) -> bool:
        """Some model did worse in some arm, beyond noise."""
        return any(arm.verdict == "worse" for arm in self.arms)


def compare(before: Run, after: Run) -> Comparison:
    """Pair two runs by model, arm and case id. Raises `RefusedError` if they have nothing in common."""
    old, new = by_arm(before), by_arm(after)
    matches = dict(_matches(before, after))
    asked_after = set(after.manifest.asked_ids)
    common = [case for case in before.manifest.asked_ids if case in asked_after]
    if not matches:
        raise RefusedError("these runs have no model and arm in common, so there is nothing to compare")
    if not common:
        raise RefusedError("these runs have no case in common, so there is nothing to compare")

    tallies = {arm: (tally(old[arm]), tally(new[match])) for arm, match in matches.items()}
    pairings = {arm: Contrast(sides) for arm, sides in tallies.items()}
    tested = sum(bool(pairing.scored.shares) for pairing in pairings.values())
    if not tested:
        raise RefusedError("errors left no case scored in both runs, so there is nothing to compare")
    return Comparison(
        arms=[
            _change(arm, match, pairings[arm], shared_z(tested), tallies[arm], (old[arm], new[match]))
            for arm, match in matches.items()
        ],
        confidence=1 - 0.05 / tested,
        common_cases=common,
        edited_cases=[case for case in common if before.cases[case] != after.cases[case]],
        unmatched=[arm for arm in old if arm not in matches] + [arm for arm in new if arm not in matches.values()],
        complete=not any(side[case].errors for sides in tallies.values() for side in sides for case in common),
    )


def _matches(before: Run, after: Run) -> Iterator[tuple[Entry, Entry]]:
    old, new = ([model.label for model in run.manifest.models] for run in (before, after))
    # With one model on each side there is only one thing that the user can mean.
    partners = {old[0]: new[0]} if len(old) == len(new) == 1 else {label: label for label in old if label in new}
    for label, partner in partners.items():
        for arm in before.manifest.arms:
            if arm.name in (other.name for other in after.manifest.arms):
                yield (label, arm.name), (partner, arm.name)


def _change(
    arm: Entry,
    match: Entry,
    contrast: Contrast,
    z: float,
    tallies: tuple[Tallies, Tallies],
    results: tuple[list[Result], list[Result]],
) -> ArmChange:
    def flips(cases: list[str], worse_side: list[Result]) -> list[Flip]:
        failures = [(one.id, one.score) for one in worse_side if one.score and not one.score.passed]
        reasons = {case: f"{score.failed_at}: {score.reason}" for case, score in failures}
        return [Flip(id=case, before=tallies[0][case], after=tallies[1][case], reason=reasons[case]) for case in cases]

    pairing = contrast.scored
    low, high = pairing.interval(z)
    rate_before, rate_after = pairing.rates
    return ArmChange(
        model=arm[0],
        model_after=match[0],
        arm=arm[1],
        tools=results[1][0].tools,
        pairs=len(pairing.shares),
        dropped=contrast.dropped,
        rate_before=rate_before,
        rate_after=rate_after,
        change=mean(pairing.differences),
        low=low,
        high=high,
        verdict=contrast.judge(z)[0],
        broken=flips([case for case, (old, new) in pairing.shares.items() if new < old], results[1]),
        fixed=flips([case for case, (old, new) in pairing.shares.items() if new > old], results[0]),
    )
