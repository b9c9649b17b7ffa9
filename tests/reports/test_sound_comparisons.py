import json
import random
from math import comb

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from bnevals_core import render_report, summarize
from bnevals_core.stats.paired import Contrast
from bnevals_core.stats.rates import Tally
from bnevals_core.stats.statistics import holm, shared_z, sign_flip
from support.made_runs import make_run


def models(**cases):
    return make_run({(model, False): marks for model, marks in cases.items()})


@settings(max_examples=40, deadline=None)
@given(st.integers(1, 7), st.data())
def test_p_is_scipys_exact_permutation_test(samples, data):
    gains = data.draw(st.lists(st.integers(-samples, samples), min_size=2, max_size=11))
    theirs = stats.permutation_test([gains], lambda x, axis: x.sum(axis), permutation_type="samples", vectorized=True)
    assert sign_flip(gain / samples for gain in gains) == pytest.approx(theirs.pvalue)


@pytest.mark.parametrize(("wins", "losses"), [(26, 4), (540, 460), (15_150, 14_850)])
def test_with_one_sample_p_is_scipys_sign_test(wins, losses):
    theirs = stats.binomtest(wins, wins + losses).pvalue
    tolerance = {"abs": 0.006} if wins > 10_000 else {"rel": 1e-9}
    assert sign_flip([1] * wins + [-1] * losses + [0] * 9) == pytest.approx(theirs, **tolerance)


def test_a_p_that_is_too_large_to_count_is_near_scipys_and_always_the_same():
    gains = random.Random(3).choices(range(-100, 106), k=400)
    theirs = stats.permutation_test(
        [gains], lambda x, axis: x.sum(axis), permutation_type="samples", vectorized=True, n_resamples=5000, rng=1
    )
    p = sign_flip(gain / 105 for gain in gains)
    assert p == pytest.approx(theirs.pvalue, abs=0.03)
    assert sign_flip(gain / 105 for gain in reversed(gains)) == p


def test_shares_that_differ_only_by_rounding_tie():
    assert sign_flip([1 - 2 / 3, 0 - 1 / 3, 1.0]) == sign_flip([1 / 3, -1 / 3, 1.0]) == 0.75


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


def test_each_lift_has_its_arm_baseline_and_p():
    run = make_run({("m", "docs"): "F" * 8, ("m", True): "P" * 6 + "FF", ("m", False): "F" * 7 + "P"})
    deltas = json.loads(render_report(run, "json"))["deltas"]
    assert [(one["arm"], one["baseline"], one["p"]) for one in deltas] == [
        ("tools", "docs", 2 * comb(6, 0) / 2**6),
        ("plain", "docs", 1),
    ]


def test_lifts_with_the_same_replies_do_not_count_in_the_correction():
    arms = {("m", False): "F" * 8, ("m", "a"): "P" * 8, ("m", "same"): "F" * 8, ("m", "other"): "V" * 8}
    assert [delta.p_corrected for delta in summarize(make_run(arms)).deltas] == [2 * 2 / 2**8, None, 1]


def test_model_pairs_are_paired_on_cases():
    run = models(a="P" * 26 + "F" * 4 + "P" * 18 + "P", b="F" * 26 + "P" * 22 + "E")
    (pair,) = json.loads(render_report(run, "json"))["model_pairs"]
    assert pair.items() >= {"a": "a", "b": "b", "arm": "plain", "verdict": "better", "dropped": 1}.items()
    assert [pair["difference"], pair["low"], pair["high"]] == pytest.approx([22 / 48, 0.2548, 0.6252], abs=5e-5)


def test_more_pairs_widen_each_interval_unless_their_replies_are_the_same():
    a, b = "P" * 20, "F" * 6 + "P" * 14
    assert summarize(models(a=a, b=b)).model_pairs[0].verdict == "better"
    assert summarize(models(a=a, b=b, c="V" * 20)).model_pairs[0].confidence == 1 - 0.05 / 3
    assert summarize(models(a=a, b=b, c=b)).model_pairs[0].confidence == 1 - 0.05 / 2


def test_a_leaderboard_ties_what_it_cannot_separate():
    run = models(best="P" * 30, good="P" * 28 + "FF", weak="F" * 30)
    assert [arm.places for arm in summarize(run).runs] == [(1, 2), (1, 2), (3, 3)]
    assert "| best | good | plain | 30 | +6.7 | -8.5 to +21.0 | tied |" in render_report(run, "md")


def test_doubt_cannot_win_a_place():
    (pair,) = summarize(models(a="p" * 20, b="F" * 20)).model_pairs
    assert pair.verdict == "inconclusive"
    assert pair.why == "doubt"


def test_pooling_copies_of_a_model_adds_no_evidence():
    arms = {(model, tools): "PPPPFFFF" if tools else "F" * 8 for model in "abcde" for tools in (False, True)}
    summary = summarize(make_run(arms))
    shared = {"lift", "low", "high", "p", "pairs", "verdict"}
    assert summary.pooled_deltas[0].model_dump(include=shared) == summary.deltas[0].model_dump(include=shared)


def test_the_pooled_lift_is_the_mean_over_cases_of_the_models_that_scored_them():
    arms = {("a", False): "FF", ("a", True): "PP", ("b", False): "FE", ("b", True): "FP"}
    assert summarize(make_run(arms)).pooled_deltas[0].lift == 0.75


def draw(chance, chances, samples):
    return {
        case: Tally(passed=sum(chance.random() < p for _ in range(samples)), scored=samples)
        for case, p in enumerate(chances)
    }


@pytest.mark.parametrize(("cases", "samples"), [(20, 1), (60, 1), (30, 3)])
def test_false_alarms_when_nothing_differs(cases, samples):
    chance, trials = random.Random(1), 600
    alarms = dict.fromkeys(["verdict", "p", "pooled", "any of 6 pairs"], 0)
    for _ in range(trials):
        chances = [chance.random() for _ in range(cases)]
        a, b, c, d = sides = [draw(chance, chances, samples) for _ in range(4)]
        pairs = [(x, y) for place, x in enumerate(sides) for y in sides[:place]]
        alarms["verdict"] += Contrast((a, b)).decide()[0] != "inconclusive"
        alarms["p"] += sign_flip(Contrast((a, b)).scored.differences) <= 0.05
        alarms["pooled"] += Contrast((a, b), (c, d)).decide()[0] != "inconclusive"
        alarms["any of 6 pairs"] += any(Contrast(pair).decide(shared_z(6))[0] != "inconclusive" for pair in pairs)
    print(f"{cases} x {samples}:", {name: f"{count / trials:.1%}" for name, count in alarms.items()})
    # 5%, and two standard errors of so many trials.
    assert max(alarms.values()) / trials < 0.068


def test_the_pooled_interval_covers_the_truth_when_models_share_their_gains():
    chance, trials, covered = random.Random(1), 600, 0
    for _ in range(trials):
        gains = chance.choices([0.6, 0, 0], k=30)
        sides = [(draw(chance, [0.3] * 30, 1), draw(chance, [0.3 + gain for gain in gains], 1)) for _ in range(4)]
        low, high = Contrast(*sides).scored.interval()
        covered += low <= 0.2 <= high
    print(f"pooled: {covered / trials:.1%}")
    assert covered / trials >= 0.94


def test_a_note_names_a_verdict_whose_p_was_too_large_even_before_the_correction():
    run = make_run({("m", False): "FFFFFFFPPP", ("m", True): "PPPPPPPFPP", ("m", "docs"): "PFFFFFFPPP"})
    assert "p is over 0.05 for m (tools)." in render_report(run, "md")
