"""How many cases and samples it takes to show a lift. docs/statistics.md gives the model behind it."""

from bisect import bisect_left
from collections import Counter
from math import fsum, sqrt
from statistics import NormalDist

from bnevals_core.stats.outcomes import outcomes
from bnevals_core.stats.paired import Contrast
from bnevals_core.stats.roles import roles
from bnevals_core.stats.statistics import Z95, smallest_lift
from bnevals_core.store.run import Run
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.text import listed
from bnevals_core.support.values import Value

MOST_CASES = 1_000_000
_MOST_SAMPLES = 1000
_USUAL_SAMPLES = (1, 2, 3, 5, 10)

Population = dict[tuple[float, float], float]
"""The share of cases that have each chance of a pass in the baseline and in the arm."""
_Moments = tuple[float, float, float, float]


class Design(Value):
    """What one number of samples gives."""

    samples: int
    power: float | None
    """The chance of the verdict `helps`, if a number of cases was given."""
    smallest_lift: float | None
    """The least that so many cases could show, at best."""
    cases_for_80: int | None
    """The cases that give a chance of 80%. None if that is more than a million."""
    cases_for_90: int | None


class Power(Design):
    """The chance of showing a true lift, with the samples asked about and with other usual numbers."""

    lift: float
    cases: int | None
    baseline_rate: float
    designs: list[Design]


def power(
    *,
    lift: float | None = None,
    cases: int | None = None,
    samples: int | None = None,
    run: Run | None = None,
    model: str | None = None,
    arm: str | None = None,
) -> Power:
    """The chance that a true `lift`, a share such as 0.1, gets the verdict `helps`, and the cases that it needs.

    With a `run`, cases are taken to be like its own, for one `model` and `arm` or for all, and it gives the defaults.
    """
    if lift is not None and not 0 < lift <= 1:
        raise RefusedError("The lift must be a share above 0 and at most 1, such as 0.1 for 10 points.")
    for name, number, most in (("cases", cases, MOST_CASES), ("samples", samples, _MOST_SAMPLES)):
        if number is not None and not 1 <= number <= most:
            raise RefusedError(f"The number of {name} must be from 1 to {most:,}.")
    seen_with = run.manifest.samples if run and roles(run.manifest).lifted else None
    if run:
        population = _like(run, model, arm)
        cases, samples = cases or len(run.manifest.asked_ids), samples or run.manifest.samples
        lift = lift or _lift_of(population)
        if lift < 1e-9:
            raise RefusedError("The run shows no lift above 0, so name the lift to look for.")
    elif lift is None or model or arm:
        raise RefusedError("Name a run to learn from." if model or arm else "Name the lift to look for, such as 0.1.")
    else:
        # Chances spread evenly from 0 to 1, or over less where the lift needs the room.
        chances = ((step + 0.5) / 20 * min(1, 2 * (1 - lift)) for step in range(20))
        population = _shares(Counter((chance, chance) for chance in chances))
    population, samples = _with_lift(population, lift), samples or 1
    counts = sorted({*_USUAL_SAMPLES, samples})
    designs = {count: _design(_moments(population, count, seen_with), cases, count) for count in counts}
    return Power(
        **dict(designs[samples]),
        lift=lift,
        cases=cases,
        baseline_rate=fsum(first * weight for (first, _), weight in population.items()),
        designs=list(designs.values()),
    )


def _like(run: Run, model: str | None, arm: str | None) -> Population:
    """The shares of passes that the run's cases had."""
    labels, (baseline, others, _) = [one.label for one in run.manifest.models], roles(run.manifest)
    for noun, chosen, known in (("model", model, labels), ("arm with a lift", arm, others)):
        if chosen is not None and chosen not in known:
            raise RefusedError(f"The run has no {noun} called {chosen!r}. It has: {listed(known) or 'none'}.")
    found, seen = outcomes(run), Counter[tuple[float, float]]()
    for label in [model] if model else labels:
        first = found[label, baseline].tallies
        for name in [arm] if arm else others:
            seen.update(Contrast((first, found[label, name].tallies)).scored.shares.values())
        if not others:
            # One arm shows no disagreement, and half a made-up pass and failure keep its cases from seeming certain.
            chances = ((one.passed + 0.5) / (one.scored + 1) for one in first.values() if one.scored)
            seen.update((chance, chance) for chance in chances)
    if not seen:
        raise RefusedError("Errors left the run no scored case to learn from.")
    return _shares(seen)


def _shares(counts: Counter[tuple[float, float]]) -> Population:
    total = counts.total()
    return {pair: count / total for pair, count in counts.items()}


def _lift_of(population: Population) -> float:
    return fsum((second - first) * weight for (first, second), weight in population.items())


def _with_lift(population: Population, lift: float) -> Population:
    """To raise the lift, the arm mends some cases wholly. To lower it, some cases swap their two chances."""
    now = _lift_of(population)
    is_raised = lift >= now
    limit = fsum((1 - first) * weight for (first, _), weight in population.items()) if is_raised else -now
    if is_raised and lift > limit + 1e-9:
        raise RefusedError(f"The baseline passes {1 - limit:.1%}, so no lift can be more than {limit:.3g}.")
    moved = min(1.0, (lift - now) / (limit - now)) if limit != now else 0
    mixed: Population = {}
    for (first, second), weight in population.items():
        for pair, part in ((first, second), 1 - moved), ((first, 1.0) if is_raised else (second, first), moved):
            mixed[pair] = mixed.get(pair, 0) + weight * part
    return mixed


def _design(moments: _Moments, cases: int | None, samples: int) -> Design:
    def needed(chance: float) -> int | None:
        found = bisect_left(range(MOST_CASES + 1), chance, lo=1, key=lambda count: _chance(moments, count))
        return found if found <= MOST_CASES else None

    return Design(
        samples=samples,
        power=cases and _chance(moments, cases),
        smallest_lift=cases and smallest_lift(cases, samples),
        cases_for_80=needed(0.8),
        cases_for_90=needed(0.9),
    )


def _moments(population: Population, samples: int, seen_with: int | None) -> _Moments:
    """The first four moments of a case's difference, from the cumulants of its two binomial shares.

    Shares that were seen with a few samples are not true chances: their noise is taken out, or it would count twice.
    """
    mean = _lift_of(population)
    between = within = c3 = c4 = 0.0
    for (first, second), weight in population.items():
        u, v = first * (1 - first), second * (1 - second)
        k1, k2 = second - first - mean, (u + v) / samples
        k3 = (v * (1 - 2 * second) - u * (1 - 2 * first)) / samples**2
        k4 = (v * (1 - 6 * v) + u * (1 - 6 * u)) / samples**3
        between += weight * k1**2
        within += weight * (u + v)
        c3 += weight * (k3 + 3 * k2 * k1 + k1**3)
        c4 += weight * (k4 + 4 * k3 * k1 + 3 * k2**2 + 6 * k2 * k1**2 + k1**4)
    c2 = between + within / samples
    if within and seen_with and seen_with > 1:
        noise = within / (seen_with - 1)
        scale = (max(0, between - noise) + noise * seen_with / samples) / c2
        c2, c3, c4 = c2 * scale, c3 * scale**1.5, c4 * scale**2
    return mean, c2 + mean**2, c3 + 3 * c2 * mean + mean**3, c4 + 4 * c3 * mean + 6 * c2 * mean**2 + mean**4


def _chance(moments: _Moments, cases: int) -> float:
    """The interval lies above zero when `a * sum(d) > z * sqrt(sum(d * d) + 2)`. The gap is taken as normal."""
    m1, m2, m3, m4 = moments
    a, root = sqrt(1 + Z95**2 / (cases + 2)), sqrt(cases * m2 + 2)
    if a * cases <= Z95 * sqrt(cases + 2):
        return 0.0
    b = Z95 / (2 * root)
    gap = a * cases * m1 - Z95 * root
    variance = cases * (a * a * (m2 - m1 * m1) - 2 * a * b * (m3 - m1 * m2) + b * b * (m4 - m2 * m2))
    return NormalDist().cdf(gap / sqrt(variance)) if variance > 1e-12 else float(gap > 0)
