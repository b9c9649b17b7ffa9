"""The arithmetic behind every figure. docs/statistics.md gives the formulas and the reasons for them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from math import comb, fsum, lcm, sqrt
from random import Random
from statistics import NormalDist

# Floats are squared by multiplying: `**` may differ in the last digit between machines, and `verify` compares exactly.
Z95 = 1.96

# About a tenth of a second of multiplying, and then as long again of drawing.
_MOST_EXACT_WORK = 600_000
_DRAWS = 20_000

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
    return bonett_price_of_sums(len(differences), fsum(differences), fsum(d * d for d in differences), z)


def bonett_price_of_sums(cases: int, total: float, squares: float, z: float = Z95) -> Interval:
    """The same interval, from the sum of the differences and the sum of their squares."""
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
        if bonett_price_of_sums(cases, gained / samples, squares / samples**2)[0] > 0:
            return gained / samples / cases
    return None


def pass_at(k: int, passed: int, scored: int) -> float:
    """The chance that k of a case's samples, drawn without replacement, include a pass."""
    return 1 - comb(scored - passed, k) / comb(scored, k)


def shared_z(comparisons: int) -> float:
    """The z at which so many intervals hold all at once, 95% of the time (Bonferroni)."""
    # The logarithm behind it may differ in the last digit between machines.
    return max(Z95, round(NormalDist().inv_cdf(1 - 0.025 / max(comparisons, 1)), 9))


def sign_flip(differences: Iterable[float]) -> float:
    """The two-sided p of the sign-flip test: how often random signs give a sum at least as far from zero.

    The differences are those of shares, and are read as the fractions that they stand for, so that equal sums tie.
    """
    fractions: Counter[Fraction] = Counter()
    for difference, count in Counter(differences).items():
        fractions[Fraction(difference).limit_denominator(10**6)] += count
    unit = lcm(*(fraction.denominator for fraction in fractions))
    observed = abs(int(sum(fraction * count for fraction, count in fractions.items()) * unit))
    if not observed:
        return 1.0
    sizes: Counter[int] = Counter()
    for fraction, count in sorted(fractions.items()):
        if fraction:
            sizes[abs(int(fraction * unit))] += count
    exact = _exact_sign_flip(sizes, observed)
    return _seeded_sign_flip(sizes, observed) if exact is None else exact


def _exact_sign_flip(sizes: Mapping[int, int], observed: int) -> float | None:
    """Counts the ways to each sum, taking all differences of one size at once. None if that would be slow."""
    cases = sum(sizes.values())
    ways, work = {0: 1}, 0
    for size, count in sizes.items():
        # The counts have as many bits as there are cases, so each product costs more as they grow.
        work += len(ways) * (count + 1) * (1 + cases // 500)
        if work > _MOST_EXACT_WORK:
            return None
        before, ways, choices = ways, {}, 1
        for positive in range(count + 1):
            step = size * (2 * positive - count)
            for total, so_far in before.items():
                ways[total + step] = ways.get(total + step, 0) + so_far * choices
            choices = choices * (count - positive) // (positive + 1)
    return sum(count for total, count in ways.items() if abs(total) >= observed) / (1 << cases)


def _seeded_sign_flip(sizes: Mapping[int, int], observed: int) -> float:
    bits = Random(0).getrandbits
    totals = [0] * _DRAWS
    for size, count in sizes.items():
        totals = [total + size * (2 * bits(count).bit_count() - count) for total in totals]
    # The observed signs count as one more draw, so that p is never 0.
    return (1 + sum(abs(total) >= observed for total in totals)) / (1 + _DRAWS)


def holm(ps: Sequence[float]) -> list[float]:
    """Each p corrected for the number of them (Holm), in the order given."""
    corrected, floor = [1.0] * len(ps), 0.0
    for rank, index in enumerate(sorted(range(len(ps)), key=ps.__getitem__)):
        corrected[index] = floor = max(floor, min(1.0, ps[index] * (len(ps) - rank)))
    return corrected
