"""Controls, their gaps, agents, and samples that a server failed."""

import json
import random

import pytest
from scipy import stats

from bnevals_core import RefusedError, compare, history, power, render_report, summarize, write_history
from bnevals_core.model.arm import Arm
from bnevals_core.model.framework import FRAMEWORKS
from bnevals_core.model.score import Cause, Score
from bnevals_core.reports.comparison import comparison_document
from bnevals_core.store.run import ModelEntry
from support.made_runs import answer, exchange, make_run
from support.page_runs import with_cases


def apps(arms, version="19.1.0", **more):
    """A run of apps, in which an arm that is named for a framework asks in it."""
    run = make_run(arms, **more)
    for place, arm in enumerate(run.manifest.arms):
        if arm.name in FRAMEWORKS:
            run.manifest.arms[place] = Arm(name=arm.name, framework=arm.name, framework_version=version)
    return with_cases(run, kind="app")


RUN = apps({("m", False): "P" * 5 + "F" * 15, ("m", True): "P" * 17 + "F" * 3, ("m", "react"): "P" * 18 + "FF"})


def test_a_control_has_gaps_and_no_lift_or_drift():
    report = json.loads(render_report(RUN, "json"))
    assert [(one["arm"], one["baseline"]) for one in report["deltas"]] == [("tools", "plain")]
    assert [(one["model"], one["arm"], one["control"], one["gap"], one["verdict"]) for one in report["gaps"]] == [
        ("m", "plain", "react", -0.65, "behind"),
        ("m", "tools", "react", -0.05, "inconclusive"),
    ]
    assert [one["drift_rate"] for one in report["runs"]] == [0, 0, None]
    assert report["frameworks"]["react"] == "React 19.1.0"


@pytest.mark.parametrize(("seed", "samples"), [(1, 1), (2, 1), (3, 3), (4, 5)])
def test_a_gap_agrees_with_scipy(seed, samples):
    chance = random.Random(seed)
    own, control = ([chance.choices("PF", (rate, 1 - rate), k=samples) for _ in range(40)] for rate in (0.4, 0.7))
    (gap,) = summarize(apps({("m", False): own, ("m", "vue"): control})).gaps
    differences = [(a.count("P") - b.count("P")) / samples for a, b in zip(own, control, strict=True)]
    # Bonett and Price's interval is Wald's, after one more win and one more loss.
    padded = [*differences, 1, -1]
    assert gap.gap == pytest.approx(stats.tmean(differences))
    expected = stats.norm.interval(0.95, stats.tmean(padded), stats.sem(padded, ddof=0))
    assert (gap.low, gap.high) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("own", "control", "verdict", "why"),
    [
        ("P" * 20, "F" * 20, "ahead", None),
        ("P" * 10 + "p" * 10, "P" * 10 + "F" * 10, "inconclusive", "doubt"),
        ("P" * 10 + "F" * 10, "P" * 10 + "p" * 10, "inconclusive", "doubt"),
        ("P" * 20, "E" * 20, "inconclusive", "no_pairs"),
    ],
)
def test_a_gap_survives_the_worst_case(own, control, verdict, why):
    (gap,) = summarize(apps({("m", False): own, ("m", "react"): control})).gaps
    assert (gap.verdict, gap.why) == (verdict, why)


def test_without_basenative_lifts_are_over_the_first_arm():
    summary = summarize(apps({("m", "react"): "PF", ("m", "vue"): "PP"}))
    assert [(one.arm, one.baseline, one.lift) for one in summary.deltas] == [("vue", "react", 0.5)]
    assert not summary.gaps


def test_the_validator_misses_nothing_in_an_app_since_it_reads_none():
    cause = Cause(name="unknown_name", text="{{ Number(n) }}")
    run = apps({("m", False): [[answer("F", score=Score(passed=False, failed_at="assertions", causes=[cause]))]]})
    assert "** 1 answer. {{ Number(n) }}" in render_report(run, "md")


def test_a_controls_mistakes_are_nothing_for_basenative_to_change():
    broken = [answer("F", score=Score(passed=False, failed_at="load", causes=[Cause(name="compile_error")]))]
    summary = summarize(apps({("m", False): "F", ("m", "react"): [broken]}))
    assert [one.code for one in summary.mistakes] == ["wrong_behaviour"]
    assert [one.code for one in summary.runs[1].mistakes] == ["compile_error"]
    assert summary.runs[0].validator_missed == 0


@pytest.mark.parametrize("report", ["md", "terminal", "xml"], indirect=True)
def test_a_report_gives_each_gap(report):
    assert all(words in report(RUN) for words in ("-65.0", "behind", "cannot tell BaseNative (tools) from React"))


def test_history_follows_gaps_and_marks_a_new_version_of_the_control(tmp_path):
    arms = {("m", False): "PF", ("m", "react"): "PP"}
    before, after = apps(arms), apps(arms, version="20.0.0")
    found = history([before, after])
    assert [(run.lifts, run.gaps[0].gap) for run in found.runs] == [([], -0.5)] * 2
    assert [(change.kind, change.names) for change in found.runs[1].changes] == [("arm", ["react"])]
    write_history(found, tmp_path / "history.html")
    assert "Gap by run" in (tmp_path / "history.html").read_text("utf-8")
    caveats = comparison_document(before, after, compare(before, after)).caveats
    assert "The frameworks differ. A has React 19.1.0 and B has React 20.0.0." in map(str, caveats)


def test_power_learns_nothing_from_a_control():
    assert power(run=RUN).lift == pytest.approx(0.6)
    with pytest.raises(RefusedError, match="It has: tools"):
        power(run=RUN, arm="react")


def test_an_agents_row_says_so(report):
    run = make_run({("m", False): "P"}, models=[ModelEntry(label="m", provider="coder", name="m", agent="2.1.7")])
    assert "Answers from an agent" in report(run)
    assert "2.1.7" in report(run)
    assert "| m (agent) | plain |" in render_report(run, "md")


def test_a_sample_that_its_server_failed_is_a_pass_at_best():
    step = exchange(calls=["validate_template"])
    crashed = step.model_copy(update={"results": (step.results[0].model_copy(update={"server_fault": "crash"}),)})
    run = make_run({("m", True): [[answer("F", exchanges=[crashed, exchange()])]] * 20, ("m", "next"): "P" * 20})
    summary = summarize(run)
    broken, (delta,) = summary.runs[0], summary.deltas
    assert (broken.doubtful, broken.pass_rate, broken.best_pass_rate) == (20, 0, 1)
    assert (delta.lift, delta.worst_lift, delta.verdict, delta.why) == (1, 0, "inconclusive", "doubt")
