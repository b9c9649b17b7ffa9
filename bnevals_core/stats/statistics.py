"""The arithmetic behind every figure. docs/statistics.md gives the formulas and the reasons for them."""

from collections.abc import Sequence
from math import comb, fsum, sqrt

# Floats are squared by multiplying: `**` may differ in the last digit between machines, and `verify` compares exactly.
Z95 = 1.96

Interval = tuple[float, float]


def share(part: float, whole: float) -> float | None:
    """`part / whole`. A share of nothing is None: it is unknown, which is not the same as zero."""
    return part / whole if whole else None


def mean(values: Sequence[float]) -> float | None:
    """The mean, or None of no values."""
    return share(fsum(values), len(values))


def wilson(rate: float, cases: int) -> Interval:
    """The 95% Wilson interval around `rate`. Samples of one case are not independent, so only cases count as n."""
    weight = Z95 * Z95 / cases
    middle = (rate + weight / 2) / (1 + weight)
    reach = sqrt(weight * rate * (1 - rate) + weight * weight / 4) / (1 + weight)
    # At the ends rounding can leave the interval a hair short of the rate itself.
    return 0.0 if rate == 0 else middle - reach, 1.0 if rate == 1 else middle + reach


def bonett_price(differences: Sequence[float], z: float = Z95) -> Interval:
    """The Bonett-Price interval for the mean of paired differences, each between -1 and 1."""
    return _bonett_price(len(differences), fsum(differences), fsum(d * d for d in differences), z)


def _bonett_price(cases: int, total: float, squares: float, z: float) -> Interval:
    # One made-up win and one made-up loss keep the interval honest when the real cases all agree.
    padded = cases + 2
    middle = total / padded
    reach = z * sqrt(((squares + 2) / padded - middle * middle) / padded)
    return max(-1.0, middle - reach), min(1.0, middle + reach)


def smallest_lift(cases: int, samples: int) -> float | None:
    """The least lift whose interval can lie above zero, or None if even a win in every case is not enough.

    The kindest data have no losses, and their gains spread evenly over the cases.
    """
    for gained in range(1, cases * samples + 1):
        each, with_one_more = divmod(gained, cases)
        squares = (cases - with_one_more) * each**2 + with_one_more * (each + 1) ** 2
        if _bonett_price(cases, gained / samples, squares / samples**2, Z95)[0] > 0:
            return gained / samples / cases
    return None


def pass_at(k: int, passed: int, scored: int) -> float:
    """The chance that k of a case's samples, drawn without replacement, include a pass."""
    return 1 - comb(scored - passed, k) / comb(scored, k)


def shared_z(comparisons: int) -> float:
    """The z at which so many intervals hold all at once, 95% of the time (Bonferroni)."""
    from statistics import NormalDist

    return max(Z95, NormalDist().inv_cdf(1 - 0.025 / comparisons))
