import json
import random
from itertools import product

import pytest

from bnevals_core import RefusedError, power
from bnevals_core.stats.statistics import bonett_price
from support.cli import bn_evals
from support.made_runs import make_run
from support.stored_runs import write_run

# 30% of cases are won and 10% lost.
RUN = make_run({("m", False): "FFFPPPPFFF", ("m", True): "PPPFPPPFFF"})


def simulated(draw_case, cases, samples):
    """How often made-up runs get the verdict `helps`. `draw_case` gives a case's two chances of a pass."""
    chance, trials = random.Random(1), 1500

    def difference(first, second):
        return sum((chance.random() < second) - (chance.random() < first) for _ in range(samples)) / samples

    runs = ([difference(*draw_case(chance)) for _ in range(cases)] for _ in range(trials))
    return sum(bonett_price(differences)[0] > 0 for differences in runs) / trials


@pytest.mark.parametrize(("cases", "samples", "lift"), [(20, 1, 0.3), (100, 1, 0.1), (40, 3, 0.15), (30, 5, 0.25)])
def test_the_chance_is_that_of_simulated_runs(cases, samples, lift):
    def draw_case(chance):
        first = chance.random()
        return first, 1 if chance.random() < 2 * lift else first

    found, truth = power(lift=lift, cases=cases, samples=samples).power, simulated(draw_case, cases, samples)
    print(f"{cases} x {samples}, lift {lift}: {found:.1%}, simulated {truth:.1%}")
    assert found == pytest.approx(truth, abs=0.04)


@pytest.mark.parametrize("samples", [1, 3, 10])
def test_a_runs_own_noise_is_not_counted_twice(samples):
    # Every outcome of three samples a side, as often as chances of 1/2 and 2/3 give it.
    pairs = list(product(map("".join, product("PF", repeat=3)), map("".join, product("PPF", repeat=3))))
    run = make_run({("m", arm): " ".join(pair[arm] for pair in pairs) for arm in (False, True)})
    truth = simulated(lambda _: (1 / 2, 2 / 3), 40, samples)
    assert power(run=run, cases=40, samples=samples).power == pytest.approx(truth, abs=0.04)


# These are sums over every possible result.
@pytest.mark.parametrize(("cases", "exact"), [(20, 0.26), (60, 0.70), (100, 0.90)])
def test_the_chance_with_cases_like_a_runs(cases, exact):
    assert power(run=RUN, cases=cases).power == pytest.approx(exact, abs=0.02)


def test_a_run_gives_the_defaults():
    assert power(run=RUN) == power(run=RUN, cases=10, samples=1, lift=power(run=RUN).lift)
    assert power(run=RUN).lift == pytest.approx(0.2)


@pytest.mark.parametrize("run", [None, RUN, make_run({("m", False): "PF FF PP"})])
def test_the_cases_needed_are_the_fewest_that_reach_the_chance(run):
    needed = power(lift=0.1, run=run).cases_for_80
    assert power(lift=0.1, run=run, cases=needed - 1).power < 0.8 <= power(lift=0.1, run=run, cases=needed).power


def test_three_cases_can_show_nothing():
    assert power(lift=1, cases=3).power == 0


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({}, "Name the lift"),
        ({"lift": 10}, "0.1 for 10 points"),
        ({"lift": float("nan")}, "must be a share"),
        ({"lift": 0.1, "cases": 0}, "number of cases"),
        ({"lift": 0.1, "samples": 10**9}, "number of samples"),
        ({"lift": 0.1, "model": "m"}, "Name a run"),
        ({"lift": 0.9, "run": RUN}, "no lift can be more than 0.6"),
        ({"run": RUN, "arm": "plain"}, "It has: tools"),
        ({"run": make_run({("m", False): "P", ("m", True): "F"})}, "no lift above 0"),
        ({"lift": 0.1, "run": make_run({("m", False): "E", ("m", True): "F"})}, "no scored case"),
    ],
)
def test_a_question_without_an_answer_is_refused(question, words):
    with pytest.raises(RefusedError, match=words):
        power(**question)


def test_the_command_says_how_many_cases():
    done = bn_evals("power", "--cases", "60", "--samples", "3", "--lift", "0.15")
    assert f"it takes {power(lift=0.15, samples=3).cases_for_80} cases" in " ".join(done.stdout.split())


def test_the_command_learns_from_a_run(tmp_path):
    write_run(RUN, tmp_path)
    done = bn_evals("power", "--cases", "60", "--from", tmp_path, "--format", "json")
    assert json.loads(done.stdout)["power"] == power(run=RUN, cases=60).power
