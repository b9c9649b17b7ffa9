"""Pass rates and paired differences, from each case's count of passes."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from bnevals_core.model.result import Result
from bnevals_core.stats.statistics import Z95, bonett_price, mean, pass_at, share, smallest_lift, wilson
from bnevals_core.support.values import Value

Verdict = Literal["helps", "hurts", "inconclusive"]

_USUAL_K = (1, 2, 5, 10, 100)


class Tally(NamedTuple):
    """How one model's samples of one case came out in one arm."""

    passed: int = 0
    scored: int = 0
    errors: int = 0

    @property
    def rate(self) -> float:
        """The share passed. Only a tally with a scored sample has one."""
        return self.passed / self.scored


Tallies = Mapping[str, Tally]
"""By case id."""


class Rate(Value):
    """A pass rate and its 95% interval. With nothing scored they are None."""

    passed: int
    scored: int
    errors: int
    cases: int
    """Those with a scored sample: the n of the interval."""
    pass_rate: float | None
    low: float | None
    high: float | None
    pass_at: dict[int, float | None]
    """pass@k by k, over the cases with at least k scored samples."""


class Lift(Value):
    """What the tools changed, on the cases scored in both arms. With no such case the figures are None."""

    lift: float | None
    low: float | None
    high: float | None
    verdict: Verdict
    rate_without: float | None
    rate_with: float | None
    pairs: int
    dropped: int
    """Cases that an error left unscored in either arm."""
    wins: int
    losses: int
    smallest_lift: float | None
    """The least that so many pairs could show. None if they are too few to show any."""


class Pairing(NamedTuple):
    """Each case's share of passes on two sides, for the cases scored on both."""

    shares: dict[str, tuple[float, float]]
    dropped: int

    @property
    def differences(self) -> list[float]:
        return [second - first for first, second in self.shares.values()]

    @property
    def rates(self) -> tuple[float | None, float | None]:
        pairs = self.shares.values()
        return mean([first for first, _ in pairs]), mean([second for _, second in pairs])

    def interval(self, z: float = Z95) -> tuple[float, float] | tuple[None, None]:
        return bonett_price(self.differences, z) if self.shares else (None, None)


def tally(results: Iterable[Result]) -> dict[str, Tally]:
    """Count one model's results in one arm, case by case."""
    tallies: dict[str, Tally] = {}
    for result in results:
        passed, scored, errors = tallies.get(result.id, (0, 0, 0))
        outcome = result.outcome
        tallies[result.id] = Tally(
            passed + (outcome == "pass"), scored + (outcome != "error"), errors + (outcome == "error")
        )
    return tallies


def rate(tallies: Tallies, samples: int) -> Rate:
    """The pass rate of the given cases."""
    counted = [case for case in tallies.values() if case.scored]
    passed, scored = sum(case.passed for case in counted), sum(case.scored for case in counted)
    pass_rate = share(passed, scored)
    low, high = (None, None) if pass_rate is None else wilson(pass_rate, len(counted))
    return Rate(
        passed=passed,
        scored=scored,
        errors=sum(case.errors for case in tallies.values()),
        cases=len(counted),
        pass_rate=pass_rate,
        low=low,
        high=high,
        pass_at={
            k: mean([pass_at(k, case.passed, case.scored) for case in counted if case.scored >= k])
            for k in (*(k for k in _USUAL_K if k < samples), samples)
        },
    )


def pair(first: Tallies, second: Tallies) -> Pairing:
    """Set side by side the cases that both sides asked."""
    common = [(case, first[case], second[case]) for case in first if case in second]
    shares = {case: (one.rate, other.rate) for case, one, other in common if one.scored and other.scored}
    return Pairing(shares, dropped=len(common) - len(shares))


def lift(without: Tallies, with_tools: Tallies, samples: int) -> Lift:
    """The paired lift of the given cases."""
    pairing = pair(without, with_tools)
    differences = pairing.differences
    low, high = pairing.interval()
    rate_without, rate_with = pairing.rates
    return Lift(
        lift=mean(differences),
        low=low,
        high=high,
        verdict="helps" if (low or 0) > 0 else "hurts" if (high or 0) < 0 else "inconclusive",
        rate_without=rate_without,
        rate_with=rate_with,
        pairs=len(differences),
        dropped=pairing.dropped,
        wins=sum(difference > 0 for difference in differences),
        losses=sum(difference < 0 for difference in differences),
        smallest_lift=smallest_lift(len(differences), samples),
    )
