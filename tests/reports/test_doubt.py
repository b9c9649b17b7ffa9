"""Doubtful samples, attempts and earlier commands, in the figures and in every format."""

import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnevals_core import Score, render_report, summarize
from bnevals_core.model.conversation import Usage
from bnevals_core.model.result import Attempt
from support.made_runs import BUNDLED, OFFICIAL, answer, exchange, make_run

WITH_FIGURES = ["md", "html", "terminal", "xml"]
WITH_FINDINGS = [*WITH_FIGURES, "json"]


def two_arms(without, with_tools, **more):
    return make_run({("m", False): without, ("m", True): with_tools}, **more)


def delta_of(without, with_tools):
    return summarize(two_arms(without, with_tools)).deltas[0]


def stopped(stop):
    return [answer("F", score=Score(passed=False, failed_at="generate"), exchanges=[exchange(stop=stop)])]


def test_json_has_the_strict_figures():
    document = json.loads(render_report(two_arms("PFFFF", "PppeF"), "json"))
    assert document["runs"][1].items() >= {"doubtful": 3, "pass_rate": 0.75, "strict_pass_rate": 0.2}.items()
    assert document["deltas"][0].items() >= {"lift": 0.5, "strict_lift": 0}.items()


@pytest.mark.parametrize(
    ("without", "with_tools", "verdict", "why"),
    [
        ("F" * 20, "P" * 20, "helps", None),
        ("F" * 20, "P" * 18 + "pp", "helps", None),
        ("P" * 10 + "F" * 10, "P" * 10 + "p" * 10, "inconclusive", "doubt"),
        ("P" * 10 + "p" * 10, "P" * 10 + "F" * 10, "inconclusive", "doubt"),
        # Strictly the tools win every case, but only because the baseline's passes are in doubt.
        ("p" * 20, "P" * 20, "inconclusive", "noise"),
        ("P" * 20, "f" * 20, "hurts", None),
        # The draws that were lost may be the very ones that the tools would have lost, or the baseline won.
        ("F" * 10 + "P" * 10, "P" * 10 + "e" * 10, "inconclusive", "doubt"),
        ("F" * 10 + "e" * 10, "P" * 10 + "F" * 10, "inconclusive", "doubt"),
        ("E" * 20, "P" * 20, "inconclusive", "no_pairs"),
    ],
)
def test_a_verdict_survives_the_worst_case(without, with_tools, verdict, why):
    delta = delta_of(without, with_tools)
    assert delta.verdict == verdict
    assert delta.why == why


@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("PPF"), st.sampled_from("pfe")), min_size=20, max_size=40))
def test_asking_again_for_bad_draws_never_makes_a_lift(cases):
    first_draws = "".join(first for first, _ in cases)
    drawn_again = "".join(first if first == "P" else second for first, second in cases)
    assert delta_of(first_draws, drawn_again).verdict == "inconclusive"
    assert delta_of(drawn_again, first_draws).verdict == "inconclusive"


@pytest.mark.parametrize("report", WITH_FIGURES, indirect=True)
@pytest.mark.parametrize("words", ["100.0% (strict 50.0%)", "+50.0 (strict 0.0)", "inconclusive (doubt)"])
def test_both_figures_are_shown_where_they_differ(report, words, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    assert words in report(two_arms("P" * 10 + "F" * 10, "P" * 10 + "p" * 10))


def test_every_rate_of_a_table_has_its_strict_figure():
    arms = {(model, arm): "pp pp pp" if arm and model == "a" else "FF FF FF" for model in "ab" for arm in (False, True)}
    text = render_report(make_run(arms, tiers=["T2", "T2"], tags=[["x"], ["x"]]), "md")
    sections = {section.split("\n")[0] for section in text.split("\n## ") if "(strict " in section}
    assert sections == {
        *("Pass rate", "The lift from the tools", "Model against model"),
        *("Pass rate by tier", "Pass rate by tag"),
    }


@pytest.mark.parametrize("report", ["md", "terminal"], indirect=True)
def test_a_run_without_doubt_shows_one_figure(report):
    assert "strict" not in report(two_arms("PFE", "PPF"))


def test_csv_marks_each_doubtful_answer():
    rows = list(csv.DictReader(io.StringIO(render_report(make_run({("m", False): "Pp"}), "csv"))))
    assert [(row["doubtful"], row["attempts"]) for row in rows] == [("false", ""), ("true", "doubtful")]


def test_attempts_are_counted_by_kind_and_lost_draws_are_paid_for():
    lost = Attempt(kind="doubtful", message="HTTP 500", usage=Usage(input_tokens=7), cost=0.5)
    waited = Attempt(kind="not_served", message="HTTP 429")
    run = make_run({("m", True): [[answer("P", attempts=[waited, waited, lost])], stopped("refusal")]})
    (arm,) = summarize(run).runs
    requests = {kind: spent.requests for kind, spent in arm.attempts.items()}
    assert requests == {"answered": 1, "model_fault": 1, "doubtful": 1, "not_served": 2}
    assert arm.spending.input_tokens == 207
    assert arm.spending.cost == 0.502


def test_a_lost_draw_that_reported_no_tokens_is_not_called_free():
    (arm,) = summarize(make_run({("m", True): "p"})).runs
    assert arm.attempts["doubtful"].cost is None
    assert arm.spending.cost == 0.001


def test_a_request_that_was_not_served_leaves_no_mark():
    run = make_run({("m", True): [[answer("P", attempts=[Attempt(kind="not_served", message="HTTP 429")])]]})
    assert summarize(run).runs[0].strict_pass_rate == 1


@pytest.mark.parametrize("report", WITH_FINDINGS, indirect=True)
@pytest.mark.parametrize(
    "words", ["2 answers of m (tools). Each fails at generate.", "Refusals", "Extraction chose one"]
)
def test_the_models_faults_and_extractions_choices_are_worth_a_look(report, words):
    chosen = [answer("P", score=Score(passed=True, candidates=2))]
    cases = [stopped("malformed_call"), stopped("malformed_call"), stopped("refusal"), chosen]
    assert words in report(make_run({("m", True): cases}))


@pytest.mark.parametrize(
    ("cases", "is_told"), [(["P", "F"], True), (["P", stopped("malformed_call")], False), (["F", "F"], False)]
)
def test_assertions_are_suspected_only_if_they_were_tried_and_others_pass(cases, is_told):
    assert ("Check that the assertions" in render_report(make_run({("m", True): cases}), "md")) is is_told


def test_every_format_counts_the_answers_of_earlier_commands(report):
    old, new = "2027-01-01T09:30:00.000+00:00", "2027-01-02T12:00:00.000+00:00"
    cases = [[answer("P", command=command)] for command in (old, old, new)]
    assert "2 of 3 answers arrived at 2027-01-01 09:30 UTC" in report(make_run({("m", False): cases}, commands=[new]))


@pytest.mark.parametrize(
    ("modules", "arm", "words"),
    [
        (BUNDLED.stand_ins, True, "stand-in tools. They word"),
        (["@basenative/validate"], True, "stand-in tools. The stand-ins are @basenative/validate."),
        (["@basenative/mcp"], "reference", "stand-in tools. The stand-ins are @basenative/mcp."),
        (["@basenative/runtime"], True, "Scored by a stand-in engine. The stand-ins are @basenative/runtime."),
        (BUNDLED.stand_ins, "docs", "Scored by a stand-in engine. It is not"),
    ],
)
def test_the_stand_in_notice_goes_by_module_and_not_by_the_engines_name(modules, arm, words):
    engine = OFFICIAL.model_copy(update={"name": "path", "stand_ins": modules})
    run = make_run({("m", False): "P", ("m", arm): "P"}, engine=engine)
    assert words in json.loads(render_report(run, "json"))["notices"][0]
