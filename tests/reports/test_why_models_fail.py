import csv
import io
import json

import pytest

from bnevals_core import Score, merge, render_report, summarize
from bnevals_core.model.arm import Arm, ServerInfo
from bnevals_core.model.conversation import Tool
from bnevals_core.model.result import Draft
from bnevals_core.model.score import AssertionResult, Cause, Diagnostic, Idiom, RuntimeDiagnostic
from bnevals_core.store.questions import corpus_digest
from support.made_runs import TOOLS, answer, exchange, make_run
from support.stored_runs import write_run

PREVENT = Idiom(framework="vue", name="submit.prevent", line=1, col=1, text="submit.prevent=go")
CHECK = AssertionResult(type="after_submit", passed=False, detail="wanted a-secret-value")


def error(code, **more):
    return Diagnostic(code=code, severity="error", line=1, col=1, message=f"About {code}.", **more)


def failed(at, drafts=(), **score):
    """An answer that gave the validator a draft with each list of codes, in turn."""
    steps = [*(exchange(calls=["validate_template"]) for _ in drafts), exchange()]
    drafts = [Draft(turn=turn, codes=codes) for turn, codes in enumerate(drafts)]
    score = Score(passed=False, failed_at=at, template="<p>hi</p>", **score)
    return [answer("F", score=score, exchanges=steps, drafts=drafts)]


REJECTED = failed("validate", [["STUBBORN", "EASY"], ["STUBBORN"]], diagnostics=[error("STUBBORN")] * 2)
WARNED = failed(
    "assertions", runtime_diagnostics=[RuntimeDiagnostic(stage="hydrate", code="BN_EFFECT_LOOP", message="Inert.")]
)
DRIFTED = failed("assertions", assertions=[CHECK], drift=["vue"], idioms=[PREVENT])
RUN = make_run(
    {("m", True): [REJECTED, REJECTED, WARNED, DRIFTED, "P"]}, tags=[["forms"], [], [], [], ["forms"]], format=2
)
ARM = summarize(RUN).runs[0]


def test_an_older_runs_causes_are_derived_from_its_scores():
    mistakes = json.loads(render_report(RUN, "json"))["runs"][0]["mistakes"]
    assert [(one["code"], one["count"], one["cases"]) for one in mistakes] == [
        ("STUBBORN", 2, ["case-00", "case-01"]),
        ("BN_EFFECT_LOOP", 1, ["case-02"]),
        ("submit.prevent (vue)", 1, ["case-03"]),
    ]


def test_the_validators_misses_come_with_their_idioms():
    assert ARM.validator_missed == 2
    assert [one.code for one in ARM.missed_mistakes] == ["BN_EFFECT_LOOP", "submit.prevent (vue)"]


def test_an_overruled_alarm_is_neither_a_mistake_nor_an_acceptance():
    cases = [failed("assertions", assertions=[CHECK], diagnostics=[error("FALSE", overruled=True)])]
    (arm,) = summarize(make_run({("m", True): cases})).runs
    assert [one.code for one in arm.mistakes] == ["wrong_behaviour"]
    assert arm.validator_missed == 0


def test_a_repair_is_judged_by_the_next_draft_or_the_answer():
    assert [(one.code, one.repaired, one.redrafted) for one in ARM.repairs] == [("STUBBORN", 0, 4), ("EASY", 2, 2)]


def test_a_server_gets_no_credit_for_a_diagnostic_that_it_never_gave():
    steps = [exchange("GIVEN", calls=["validate_template"]), exchange()]
    drafts = [Draft(turn=0, codes=["GIVEN", "UNSAID"])]
    run = make_run({("m", True): [[answer("P", exchanges=steps, drafts=drafts)]]})
    run.manifest.arms[0] = Arm(name="tools", tools=TOOLS, server=ServerInfo(command="node server.js", digest="0"))
    assert [one.code for one in summarize(run).repairs] == ["GIVEN"]


def test_a_draft_that_nothing_followed_is_not_counted_as_unrepaired():
    steps = [exchange(calls=["validate_template"]), exchange("", stop="length")]
    score, drafts = Score(passed=False, failed_at="generate"), [Draft(turn=0, codes=["X"])]
    (repair,) = summarize(make_run({("m", True): [[answer("F", score=score, exchanges=steps, drafts=drafts)]]})).repairs
    assert repair.shown == 1
    assert repair.redrafted == 0


@pytest.mark.parametrize("words", ["STUBBORN", "BN_EFFECT_LOOP", "submit.prevent", "EASY", "forms", "case-03"])
def test_every_format_says_why_models_fail(report, words):
    assert words in report(RUN)


@pytest.mark.parametrize("report", ["md", "terminal", "json", "xml"], indirect=True)
@pytest.mark.parametrize(
    "words",
    [
        "submit.prevent is not BaseNative. 1 answer; the validator missed it. submit.prevent=go",
        "The validator gives STUBBORN. 2 answers; the validator caught it. About STUBBORN.",
        "seldom repaired them: STUBBORN in 0 of 4.",
    ],
)
def test_a_report_says_what_to_change(report, words):
    assert words in report(RUN).replace("**", "")


def test_a_run_with_nothing_to_mend_gives_no_advice():
    assert json.loads(render_report(make_run({("m", False): "PP", ("m", True): "PP"}), "json"))["advice"] == []


def test_markdown_puts_the_advice_before_the_details():
    headings = [line for line in render_report(RUN, "md").splitlines() if line.startswith("## ")]
    assert headings[:3] == ["## Pass rate", "## What to change", "## Worth a look"]


def test_markdown_quotes_no_assertion():
    assert "a-secret-value" not in render_report(RUN, "md")


def caused(*causes):
    return failed("assertions", assertions=[CHECK], causes=list(causes))


def test_causes_are_totalled_over_all_models_with_the_best_example():
    bare = Cause(name="uncalled_signal", text="{{ n }}", caught=True)
    mended = Cause(name="uncalled_signal", text="{{ count }}", fix="{{ count() }}")
    run = make_run({("a", False): [caused(bare), caused(bare, bare)], ("b", False): [caused(mended), caused()]})
    first, second = summarize(run).mistakes
    assert (first.count, first.caught, first.example, first.fix) == (3, 2, "{{ count }}", "{{ count() }}")
    assert (second.code, second.count) == ("wrong_behaviour", 1)
    assert json.loads(render_report(run, "json"))["advice"] == [
        "A signal is read without being called. 3 answers; the validator caught 2. {{ count }} -> {{ count() }}"
    ]


def test_a_new_score_with_no_cause_gets_none_made_up():
    run = make_run({("m", False): [WARNED, DRIFTED]}, version="0.3.0")
    assert [one.code for one in summarize(run).mistakes] == ["wrong_behaviour"]


def test_a_merge_of_older_runs_names_the_causes_that_they_do(tmp_path):
    for model, failure in ("a", WARNED), ("b", DRIFTED):
        old = {"version": "0.2.0", "corpus_digest": corpus_digest(make_run({(model, False): "F"}).cases)}
        write_run(make_run({(model, False): [failure]}, **old), tmp_path / model)
    merged = merge([tmp_path / "a", tmp_path / "b"], tmp_path / "both")
    assert [one.code for one in summarize(merged).mistakes] == ["BN_EFFECT_LOOP", "submit.prevent (vue)"]


def test_an_older_runs_unbound_name_is_unknown_and_its_remarks_are_no_causes():
    warning = Diagnostic(code="BN_E_UNBOUND_REF", severity="warning", line=1, col=1, message="No such name: Number.")
    remark = RuntimeDiagnostic(stage="hydrate", code="BN_HYDRATE_NO_DIRECTIVES", message="")
    run = make_run(
        {("m", False): [failed("assertions", diagnostics=[warning], runtime_diagnostics=[remark])]}, format=2
    )
    assert [(one.code, one.caught) for one in summarize(run).mistakes] == [("unknown_name", 1)]


def test_rates_by_tag():
    assert {tag: rate.pass_rate for tag, rate in ARM.tags.items()} == {"forms": 0.5}


def test_a_pass_is_priced_with_all_the_arms_requests():
    assert ARM.tokens_per_pass == 9 * 110
    assert ARM.cost_per_pass == pytest.approx(0.009)


WEAK = make_run({("m", False): "PP FF PF PP pP", ("m", True): "PP FF FP FF PP"})


@pytest.mark.parametrize(
    ("kind", "numbers"),
    [("flaky", [2]), ("passed_by_all", [0]), ("failed_by_all", [1]), ("separate_nothing", [0, 1, 2])],
)
def test_cases_that_tell_little(kind, numbers):
    cases = [f"case-{number:02}" for number in numbers]
    assert getattr(summarize(WEAK), kind) == cases
    rows = csv.DictReader(io.StringIO(render_report(WEAK, "csv")))
    assert sorted({row["id"] for row in rows if kind in row["case_kinds"].split()}) == cases


def with_reference(*others):
    reading = [answer("P", exchanges=[exchange(calls=["list_directives"]), exchange()])]
    tools = Arm(name="tools", tools=[*TOOLS, Tool(name="list_directives", description="", parameters={})])
    run = make_run({("m", False): "FFF", ("m", True): [reading, "P", "F"]} | {("m", one): "PFF" for one in others})
    run.manifest.arms[1] = tools
    return run


@pytest.mark.parametrize("report", ["md", "terminal", "json", "xml"], indirect=True)
def test_the_default_arms_name_those_that_would_separate_the_two(report):
    words = "1 of 3 answers read the reference. To tell which one helps, run --arms plain,checkers,reference."
    assert words in report(with_reference())


def test_the_default_figure_is_the_lift_from_the_tools():
    assert "## The lift from the tools" in render_report(with_reference(), "md")


def test_any_number_of_arms_share_one_table():
    run = with_reference("checkers", "reference", "llms-txt")
    text = render_report(run, "md")
    rows = text.split("## The lift from each arm\n\n")[1].split("\n\n")[0].splitlines()[2:]
    assert [row.split(" | ")[1] for row in rows] == ["tools", "checkers", "reference", "llms-txt"]
    assert "--arms" not in text
