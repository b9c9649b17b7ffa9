"""Pass rates, from each case's count of passes."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bnevals_core.model.result import Result
from bnevals_core.stats.statistics import mean, pass_at, share, wilson
from bnevals_core.support.values import Value

_USUAL_K = (1, 2, 5, 10, 100)


class Passes(NamedTuple):
    """So many passes out of so many samples."""

    passed: int
    of: int


class Tally(NamedTuple):
    """How one model's samples of one case came out in one arm."""

    passed: int = 0
    scored: int = 0
    errors: int = 0
    doubtful: int = 0
    doubtful_passes: int = 0
    doubtful_errors: int = 0
    server_failures: int = 0
    """Failed samples in which the arm's server crashed, hung or sent junk."""

    @property
    def rate(self) -> float:
        """The share passed. Only a tally with a scored sample has one."""
        return self.passed / self.scored

    def adding(self, result: Result) -> "Tally":
        """This tally with one more sample."""
        outcome, doubtful = result.outcome, result.doubtful
        passed, error = outcome == "pass", outcome == "error"
        return Tally(
            self.passed + passed,
            self.scored + (not error),
            self.errors + error,
            self.doubtful + doubtful,
            self.doubtful_passes + (doubtful and passed),
            self.doubtful_errors + (doubtful and error),
            self.server_failures + (outcome == "fail" and result.server_fault),
        )

    def as_scored(self) -> Passes:
        """Errors are left out."""
        return Passes(self.passed, self.scored)

    def strictly(self) -> Passes:
        """Every doubtful sample is a failure, whether or not it was answered in the end."""
        return Passes(self.passed - self.doubtful_passes, self.scored + self.doubtful_errors)

    def at_best(self) -> Passes:
        """A doubtful sample that has no score is a pass, and so is a sample that the arm's server failed."""
        return Passes(self.passed + self.doubtful_errors + self.server_failures, self.scored + self.doubtful_errors)


Tallies = Mapping[str, Tally]
"""By case id."""


class Rate(Value):
    """A pass rate and its 95% interval. With nothing scored they are None."""

    passed: int
    scored: int
    errors: int
    doubtful: int
    """Samples of which a draw may have been lost, scored or not."""
    cases: int
    """Those with a scored sample: the n of the interval."""
    pass_rate: float | None
    strict_pass_rate: float | None
    """With every doubtful sample as a failure."""
    best_pass_rate: float | None
    """With all doubt counted for the model."""
    low: float | None
    high: float | None
    pass_at: dict[int, float | None]
    """pass@k by k, over the cases with at least k scored samples."""
    strict_pass_at: dict[int, float | None]


def only(cases: Iterable[str], tallies: Tallies) -> Tallies:
    """The tallies of some cases."""
    return {case: tallies[case] for case in cases}


def rate(tallies: Tallies, samples: int) -> Rate:
    """The pass rate of the given cases."""
    total = Tally(*map(sum, zip(*tallies.values(), strict=True)))
    cases = sum(case.scored > 0 for case in tallies.values())
    pass_rate = share(*total.as_scored())
    low, high = (None, None) if pass_rate is None else wilson(pass_rate, cases)
    at = _pass_at([case.as_scored() for case in tallies.values()], samples)
    return Rate(
        passed=total.passed,
        scored=total.scored,
        errors=total.errors,
        doubtful=total.doubtful,
        cases=cases,
        pass_rate=pass_rate,
        strict_pass_rate=share(*total.strictly()),
        best_pass_rate=share(*total.at_best()),
        low=low,
        high=high,
        pass_at=at,
        strict_pass_at=_pass_at([case.strictly() for case in tallies.values()], samples) if total.doubtful else at,
    )


def _pass_at(cases: list[Passes], samples: int) -> dict[int, float | None]:
    sizes = (*(k for k in _USUAL_K if k < samples), samples)
    return {k: mean([pass_at(k, *case) for case in cases if case.of >= k]) for k in sizes}
