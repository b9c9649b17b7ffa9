import random
from itertools import combinations, product
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnevals_core.stats.statistics import bonett_price, pass_at, shared_z, smallest_lift, wilson


def test_the_lift_interval_of_26_wins_4_losses_and_18_ties():
    assert bonett_price([1] * 26 + [-1] * 4 + [0] * 18) == pytest.approx((0.2548, 0.6252), abs=5e-5)


@given(st.integers(1, 500), st.floats(0.001, 0.999))
def test_each_end_of_a_wilson_interval_is_where_the_score_test_just_rejects(cases, rate):
    for end in wilson(rate, cases):
        assert abs(rate - end) == pytest.approx(1.96 * (end * (1 - end) / cases) ** 0.5)


@pytest.mark.parametrize("cases", [1, 3, 20, 10_000])
def test_wilson_reaches_the_ends_exactly(cases):
    assert wilson(0, cases) == (0, pytest.approx(1.96**2 / (cases + 1.96**2)))
    assert wilson(1, cases) == (pytest.approx(cases / (cases + 1.96**2)), 1)


@given(st.lists(st.floats(-1, 1), min_size=1))
def test_the_lift_interval_holds_the_lift_and_is_symmetric_in_the_arms(differences):
    low, high = bonett_price(differences)
    assert -1 <= low <= fmean(differences) <= high <= 1
    assert bonett_price([-d for d in differences]) == pytest.approx((-high, -low))


@pytest.mark.parametrize(("cases", "samples"), [(1, 1), (2, 1), (3, 1), (4, 1), (8, 1), (4, 2), (5, 2), (4, 4)])
def test_the_smallest_lift_is_the_least_of_all_possible_results_that_help(cases, samples):
    possible = product([step / samples for step in range(-samples, samples + 1)], repeat=cases)
    least = min((fmean(result) for result in possible if bonett_price(result)[0] > 0), default=None)
    assert smallest_lift(cases, samples) == pytest.approx(least)


@pytest.mark.parametrize(("k", "passed"), list(product([1, 2, 5], range(6))))
def test_pass_at_k_counts_the_draws_that_hold_a_pass(k, passed):
    draws = combinations([True] * passed + [False] * (5 - passed), k)
    assert pass_at(k, passed, 5) == pytest.approx(fmean(map(any, draws)))


def test_shared_z():
    assert [round(shared_z(count), 3) for count in (1, 2, 10)] == [1.96, 2.241, 2.807]


# Each world is a list of equally likely kinds of case: the chance of a pass without tools and with them.
WORLDS = {
    "no effect": [(0.5, 0.5)],
    "mixed": [(0.1, 0.3), (0.4, 0.8), (0.9, 0.85), (0.6, 0.6)],
    "all or nothing": [(0, 0), (0, 1), (1, 1), (1, 1), (0, 1), (1, 0)],
    "rare gains": [(1, 1)] * 19 + [(0, 1)],
    "large effect": [(0.05, 0.9)],
}


@pytest.mark.parametrize(("cases", "samples"), [(20, 1), (100, 1), (20, 5), (60, 3)])
@pytest.mark.parametrize("world", WORLDS)
def test_intervals_cover_the_truth(world, cases, samples):
    chance, kinds, trials = random.Random(1), WORLDS[world], 1000
    true_rate, true_lift = fmean(a for a, _ in kinds), fmean(b - a for a, b in kinds)

    def share_passed(p):
        return sum(chance.random() < p for _ in range(samples)) / samples

    rates = lifts = 0
    for _ in range(trials):
        drawn = [(share_passed(a), share_passed(b)) for a, b in chance.choices(kinds, k=cases)]
        low, high = wilson(fmean(a for a, _ in drawn), cases)
        rates += low <= true_rate <= high
        low, high = bonett_price([b - a for a, b in drawn])
        lifts += low <= true_lift <= high
    print(f"{world}, {cases} x {samples}: rate {rates / trials:.1%}, lift {lifts / trials:.1%}")
    # Counts are discrete, so Wilson's true coverage dips to 92% near the ends. The trials add a point of noise.
    assert rates / trials >= 0.91
    assert lifts / trials >= 0.93
