import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnevals_core import Score, render_report, summarize
from bnevals_core.model.score import Diagnostic
from bnevals_core.stats.statistics import wilson
from support.made_runs import answer, exchange, make_run


def arm_of(cases, **more):
    return summarize(make_run({("m", True): cases}, **more)).runs[0]


def delta_of(without, with_tools, **more):
    return summarize(make_run({("m", False): without, ("m", True): with_tools}, **more)).deltas[0]


def test_errors_leave_every_denominator():
    arm = arm_of("PPPVE")
    assert (arm.passed, arm.scored, arm.errors, arm.pass_rate, arm.drift_rate) == (3, 4, 1, 0.75, 0.25)
    assert (arm.low, arm.high) == wilson(0.75, 4)
    assert (arm.stages["validate"], arm.drift_by_framework) == (1, {"vue": 1})


def test_nothing_scored_is_unknown_and_not_zero():
    summary = summarize(make_run({("m", False): "EE", ("m", True): "PF"}))
    arm, delta = summary.runs[0], summary.deltas[0]
    assert {arm.pass_rate, arm.low, arm.high, arm.drift_rate, arm.tool_use.rate, arm.pass_at[1]} == {None}
    assert (delta.lift, delta.low, delta.high, delta.verdict, delta.dropped) == (None, None, None, "inconclusive", 2)
    assert not summary.complete


def test_samples_move_the_rate_but_only_cases_narrow_its_interval():
    arm = arm_of("PPP PFE EEE FFF")
    assert (arm.passed, arm.scored, arm.cases) == (4, 8, 3)
    assert (arm.low, arm.high) == wilson(0.5, 3)
    assert arm.pass_at == pytest.approx({1: 0.5, 2: 2 / 3, 3: 0.5})


def test_an_error_in_one_arm_makes_no_win():
    delta = delta_of("EEEEEEPF", "PPPPPPPF")
    assert (delta.lift, delta.pairs, delta.dropped, delta.verdict) == (0, 2, 6, "inconclusive")
    assert delta.rate_without == delta.rate_with == 0.5


def test_the_verdicts():
    without, with_tools = "F" * 26 + "P" * 22, "P" * 26 + "F" * 4 + "P" * 18
    delta = delta_of(without, with_tools)
    assert (delta.lift, delta.low, delta.high) == pytest.approx((22 / 48, 0.2548, 0.6252), abs=5e-5)
    assert (delta.wins, delta.losses, delta.verdict) == (26, 4, "helps")
    assert delta_of(with_tools, without).verdict == "hurts"
    assert delta_of("F" * 20, "P" + "F" * 19).verdict == "inconclusive"


def test_the_lift_of_several_samples_compares_each_cases_share():
    assert delta_of("PF FE", "PP PF").lift == 0.5


def test_tiers_have_their_own_rates_and_lifts():
    summary = summarize(make_run({("m", False): "FFPE", ("m", True): "PFPP"}, tiers=["T2", "T2", "T1", "T1"]))
    assert list(summary.tiers.items()) == [("T1", 2), ("T2", 2)]
    assert {tier: rate.pass_rate for tier, rate in summary.runs[0].tiers.items()} == {"T1": 1, "T2": 0}
    assert [(lift.lift, lift.dropped) for lift in summary.deltas[0].tiers.values()] == [(0, 1), (0.5, 0)]


def test_one_arm_has_no_lift():
    assert summarize(make_run({("m", False): "PF"})).deltas == []


def test_tool_use_and_drift_in_the_first_draft():
    steps = [exchange(calls=["a", "b"]), exchange(calls=["a"], recovered=True), exchange()]
    arm = arm_of([[answer("P", exchanges=steps, first_draft_drift=["vue"])], "P", [answer("E", exchanges=steps[:1])]])
    assert (arm.tool_use.answers, arm.tool_use.rate) == (1, 0.5)
    assert arm.tool_use.calls == {"a": 2, "b": 1}
    assert arm.tool_use.recovered_calls == 1
    assert (arm.first_draft_drift_rate, arm.drift_rate) == (0.5, 0)


@pytest.mark.parametrize(
    ("said", "source", "headline"),
    [("<p>hi</p>", "earlier_turn", "Taken from an earlier turn"), ("", "tool_call", "Taken from a tool call")],
)
def test_an_answer_that_was_not_in_the_last_turn_is_counted(said, source, headline):
    step = exchange("<p>hi</p>", calls=["validate_template"])
    turn = step.turn.model_copy(update={"text": said, "tool_calls": (step.results[0].call,)})
    steps = [step.model_copy(update={"turn": turn}), exchange("That template is valid.")]
    run = make_run({("m", True): [[answer("P", exchanges=steps)], "P"]})
    assert getattr(summarize(run).runs[0].extraction, source) == 1
    assert f"**{headline}.** 1 answer of m (tools)" in render_report(run, "md")


def test_each_limit_is_told_from_other_failures_to_generate():
    def failed(*exchanges):
        return [answer("F", score=Score(passed=False, failed_at="generate", reason="Stopped."), exchanges=exchanges)]

    calling = exchange('{"name": "validate_template", "arguments": {}}', calls=["validate_template"], recovered=True)
    cases = [failed(exchange(stop=stop)) for stop in ("length", "length", "refusal")]
    cases += [failed(calling, exchange(stop="context")), failed(*[calling] * 9)]
    assert summarize(make_run({("m", True): cases})).runs[0].truncated == {"tokens": 2, "context": 1, "tool_rounds": 1}


def test_overruled_false_alarms_are_counted_by_answer():
    alarm = Diagnostic(code="X", severity="error", line=1, col=1, message="", overruled=True)
    assert arm_of([[answer("P", score=Score(passed=True, diagnostics=[alarm, alarm]))], "P"]).overruled == 1


def test_errors_group_by_cause_and_not_by_request_id():
    messages = ["HTTP 500 (req_1a)", "HTTP 429 (req_2b), wait 1.5s", "HTTP 429 (req_3c), wait 20s", "HTTP 503 (req_4d)"]
    causes = arm_of([[answer("E", error=message)] for message in messages]).error_causes
    assert [(cause.message[:8], cause.count) for cause in causes] == [("HTTP 429", 2), ("HTTP 500", 1), ("HTTP 503", 1)]


@pytest.mark.parametrize(("prices", "cost"), [((0.25, 0.5), 0.75), ((0.0, 0.0), 0), ((0.25, None), None)])
def test_cost_includes_errors_and_is_unknown_if_any_price_is(prices, cost):
    cases = [[answer(mark, exchanges=[exchange(cost=price)])] for mark, price in zip("PE", prices, strict=True)]
    spent = arm_of(cases).spending
    assert (spent.requests, spent.input_tokens, spent.output_tokens, spent.cost) == (2, 200, 20, cost)


def test_a_case_is_failed_by_all_only_if_every_model_was_scored_on_it():
    arms = {("a", False): "FFFF", ("a", True): "FPFE", ("b", False): "VFEF", ("b", True): "FFEF"}
    assert summarize(make_run(arms)).failed_by_all == ["case-00", "case-03"]


samples = st.text("PFVE", min_size=3, max_size=3)


@given(st.lists(st.tuples(samples, samples, st.sampled_from(["T1", "T2"])), min_size=1, max_size=12))
def test_the_figures_add_up(cases):
    without, with_tools, tiers = map(list, zip(*cases, strict=True))
    summary = summarize(make_run({("m", False): without, ("m", True): with_tools}, tiers=tiers))
    for arm in summary.runs:
        assert arm.passed + sum(arm.stages.values()) == arm.scored == 3 * len(cases) - arm.errors
        assert sum(tier.passed for tier in arm.tiers.values()) == arm.passed
        assert not arm.scored or 0 <= arm.low <= arm.pass_rate <= arm.high <= 1
    delta = summary.deltas[0]
    assert delta.pairs + delta.dropped == len(cases)
    assert not delta.pairs or delta.lift == pytest.approx(delta.rate_with - delta.rate_without)
