"""Two sides set against each other case by case: arms, models or runs. A verdict must survive the worst case."""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import fsum
from typing import Literal, NamedTuple

from bnevals_core.stats.rates import Passes, Tallies, Tally
from bnevals_core.stats.statistics import Z95, bonett_price, mean, sign_flip, smallest_lift
from bnevals_core.support.values import Value

Verdict = Literal["helps", "hurts", "inconclusive"]
Ranking = Literal["better", "worse", "inconclusive"]
Standing = Literal["ahead", "behind", "inconclusive"]
Why = Literal["no_pairs", "noise", "doubt"]
"""Why a verdict is inconclusive: no case was paired, the interval holds zero, or it fails in the worst case."""

_VERDICTS: dict[Ranking, Verdict] = {"better": "helps", "worse": "hurts", "inconclusive": "inconclusive"}
_STANDINGS: dict[Ranking, Standing] = {"better": "ahead", "worse": "behind", "inconclusive": "inconclusive"}
# Means of equal shares can differ by rounding.
_TIE = 1e-12


class Pairing(NamedTuple):
    """Each case's share of passes on two sides, for the cases that have one on both."""

    shares: dict[str, tuple[float, float]]

    @property
    def differences(self) -> list[float]:
        return [second - first for first, second in self.shares.values()]

    @property
    def difference(self) -> float | None:
        return mean(self.differences)

    @property
    def rates(self) -> tuple[float | None, float | None]:
        pairs = self.shares.values()
        return mean([first for first, _ in pairs]), mean([second for _, second in pairs])

    @property
    def wins(self) -> int:
        return sum(difference > _TIE for difference in self.differences)

    @property
    def losses(self) -> int:
        return sum(difference < -_TIE for difference in self.differences)

    def interval(self, z: float = Z95) -> tuple[float, float] | tuple[None, None]:
        return bonett_price(self.differences, z) if self.shares else (None, None)

    def ranking(self, z: float = Z95) -> Ranking:
        """How the second side stands to the first."""
        low, high = self.interval(z)
        return "better" if (low or 0) > 0 else "worse" if (high or 0) < 0 else "inconclusive"


class Contrast:
    """A second side against a first. Given several pairs of sides, each case has the mean of their shares."""

    def __init__(self, *sides: tuple[Tallies, Tallies]) -> None:
        self._sides = sides
        self._has_doubt = any(case.doubtful for pair in sides for side in pair for case in side.values())
        self.scored = self._pair(Tally.as_scored, Tally.as_scored)

    @cached_property
    def strict(self) -> Pairing:
        return self._pair(Tally.strictly, Tally.strictly) if self._has_doubt else self.scored

    @cached_property
    def worst(self) -> Pairing:
        """All doubt counts against the second side. No case drops out for a sample that was lost."""
        return self._pair(Tally.at_best, Tally.strictly) if self._has_doubt else self.scored

    @cached_property
    def best(self) -> Pairing:
        """All doubt counts for the second side."""
        return self._pair(Tally.strictly, Tally.at_best) if self._has_doubt else self.scored

    @property
    def dropped(self) -> int:
        """Cases that both sides asked, and that an error left unscored on one."""
        asked = {case for first, second in self._sides for case in first if case in second}
        return len(asked) - len(self.scored.shares)

    def decide(self, z: float = Z95) -> tuple[Ranking, Why | None]:
        """How the second side stands to the first, and why if that is inconclusive."""
        ranking = self.scored.ranking(z)
        if ranking == "inconclusive":
            return ranking, "noise" if self.scored.shares else "no_pairs"
        if (self.worst if ranking == "better" else self.best).ranking(z) != ranking:
            return "inconclusive", "doubt"
        return ranking, None

    def _pair(self, read_first: Callable[[Tally], Passes], read_second: Callable[[Tally], Passes]) -> Pairing:
        found: dict[str, list[tuple[float, float]]] = {}
        for first, second in self._sides:
            for case, tally in first.items():
                one, other = read_first(tally), read_second(second.get(case, Tally()))
                if one.of and other.of:
                    found.setdefault(case, []).append((one.passed / one.of, other.passed / other.of))
        return Pairing({case: _middle(pairs) for case, pairs in found.items()})


def _middle(pairs: Sequence[tuple[float, float]]) -> tuple[float, float]:
    if len(pairs) == 1:
        return pairs[0]
    return fsum(first for first, _ in pairs) / len(pairs), fsum(second for _, second in pairs) / len(pairs)


class Lift(Value):
    """What an arm changed from the baseline, on the cases scored in both. With no such case the figures are None."""

    lift: float | None
    strict_lift: float | None
    """With every doubtful sample of both arms as a failure."""
    worst_lift: float | None
    """With all doubt counted against the arm. `helps` must hold of this too, as `hurts` must of `best_lift`."""
    best_lift: float | None
    low: float | None
    high: float | None
    p: float | None
    """Of the two-sided sign-flip test on the cases' differences."""
    strict_p: float | None
    verdict: Verdict
    why: Why | None
    """Only for an inconclusive verdict."""
    verdict_as_scored: Verdict
    verdict_at_best: Verdict
    """With all doubt counted for the arm."""
    rate_without: float | None
    rate_with: float | None
    strict_rate_without: float | None
    strict_rate_with: float | None
    pairs: int
    dropped: int
    """Cases that an error left unscored in either arm."""
    wins: int
    losses: int
    smallest_lift: float | None
    """The least that so many pairs could show. None if they are too few to show any."""


def lift(contrast: Contrast, samples: int) -> Lift:
    """The lift of the second side over the first, with `samples` answers to a case on each."""
    scored, strict = contrast.scored, contrast.strict
    differences = scored.differences
    low, high = scored.interval()
    ranking, why = contrast.decide()
    p = _p(scored)
    return Lift(
        lift=scored.difference,
        strict_lift=strict.difference,
        worst_lift=contrast.worst.difference,
        best_lift=contrast.best.difference,
        low=low,
        high=high,
        p=p,
        strict_p=p if strict == scored else _p(strict),
        verdict=_VERDICTS[ranking],
        why=why,
        verdict_as_scored=_VERDICTS[scored.ranking()],
        verdict_at_best=_VERDICTS[contrast.best.ranking()],
        rate_without=scored.rates[0],
        rate_with=scored.rates[1],
        strict_rate_without=strict.rates[0],
        strict_rate_with=strict.rates[1],
        pairs=len(differences),
        dropped=contrast.dropped,
        wins=scored.wins,
        losses=scored.losses,
        smallest_lift=smallest_lift(len(differences), samples),
    )


class Gap(Value):
    """An arm less a control, on the cases scored in both. Its figures are those of a `Lift`, under other names."""

    gap: float | None
    strict_gap: float | None
    worst_gap: float | None
    best_gap: float | None
    low: float | None
    high: float | None
    verdict: Standing
    why: Why | None
    rate: float | None
    control_rate: float | None
    pairs: int
    dropped: int
    wins: int
    losses: int


def gap(contrast: Contrast) -> Gap:
    """The gap from the first side, the control, to the second."""
    scored = contrast.scored
    (low, high), (ranking, why) = scored.interval(), contrast.decide()
    return Gap(
        gap=scored.difference,
        strict_gap=contrast.strict.difference,
        worst_gap=contrast.worst.difference,
        best_gap=contrast.best.difference,
        low=low,
        high=high,
        verdict=_STANDINGS[ranking],
        why=why,
        rate=scored.rates[1],
        control_rate=scored.rates[0],
        pairs=len(scored.shares),
        dropped=contrast.dropped,
        wins=scored.wins,
        losses=scored.losses,
    )


def _p(pairing: Pairing) -> float | None:
    return sign_flip(pairing.differences) if pairing.shares else None
