import csv
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from bnevals_core import Score, load_run, render_report
from bnevals_core.reports import wording
from bnevals_core.reports.junit import JUnitCase, JUnitSuite, junit_xml
from bnevals_core.reports.terminal import print_summary
from bnevals_core.store.run import ModelEntry
from bnevals_core.support.text import one_line
from support.made_runs import BUNDLED, HOSTILE, OFFICIAL, answer, exchange, hostile_run, make_run

ARMS = {("m", False): "PFVF", ("m", True): "PPPF"}
PROSE = ["md", "html", "terminal", "json"]
any_text = st.text(st.sampled_from(HOSTILE) | st.characters(), max_size=40)


def test_a_demonstration_says_so_before_anything_else(report):
    text = report(make_run({("m", False): "PE"}, demonstration=True, engine=BUNDLED))
    first = text.index("This is a demonstration, not evidence")
    assert first < min(text.index("incomplete"), text.index("stand-in"), 400)
    assert "BaseNative eval results" not in text[:first]


def test_a_sound_run_has_no_caveat_and_names_its_engine(report):
    text = report(make_run(ARMS))
    assert not re.search("not evidence|are incomplete|only shard|stand-in (tools|engine)|Replayed", text)
    assert all(fact in text for fact in ("npm", "2.1.0", OFFICIAL.digest[:12]))


def test_every_caveat_is_in_every_format(report):
    model = ModelEntry(
        label="m", provider="tape", name="m", recording=True, details={"note": "Recorded from a small model."}
    )
    arms = {("m", False): "PE", ("m", True): "PP"}
    text = report(make_run(arms, ids=["a", "c"], case_ids=list("abcd"), shard=(1, 2), engine=BUNDLED, models=[model]))
    for words in ("are incomplete", "1 of 4 answers", "shard 1 of 2", "stand-in tools", "--engine npm:", "Replayed"):
        assert words in text
    assert "Recorded from a small model." in text


def test_recordings_with_one_note_share_a_notice(report):
    models = [ModelEntry(label=name, provider="tape", name=name, recording=True) for name in ("m", "n")]
    text = report(make_run({("m", False): "P", ("n", False): "P"}, models=models))
    assert "m, n: Played from a recording" in text


def test_rescoring_does_not_make_stand_in_tools_official(report):
    text = report(make_run(ARMS, engine=OFFICIAL, tools_engine=BUNDLED))
    assert "that of stand-in tools" in text
    assert "The models saw the tools of bundled" in text
    assert "stand-in tools" not in report(make_run(ARMS, engine=BUNDLED, tools_engine=OFFICIAL))


def test_a_run_with_nothing_scored_shows_no_rate(report):
    assert not re.search(r"\d\.\d%(?!\"|\))", report(make_run({("m", False): "EE", ("m", True): "EE"})))


@pytest.mark.parametrize("report", [*PROSE, "xml"], indirect=True)
def test_an_empty_shard_is_reported(report):
    run = make_run(ARMS, shard=(5, 5))
    run.results.clear()
    assert "only shard 5 of 5" in report(run)


def test_no_format_holds_a_character_that_acts(report):
    text = report(hostile_run())
    assert not re.search("[\x00\x07\x1b\u202e\ud800\uffff]", text)
    assert "7*7" in text.replace("\\", "")


@pytest.mark.parametrize("report", PROSE, indirect=True)
def test_findings_name_the_remedy(report):
    cut = Score(passed=False, failed_at="generate")
    cases = [[answer("F", score=cut, exchanges=[exchange(stop="length", model="other-model")])]]
    text = report(make_run({("m", False): cases, ("m", True): cases}))
    for words in ("--max-tokens", "Tools used 0%", "other-model", "Every model fails 1 case"):
        assert words in text


@pytest.mark.parametrize("report", ["md", "html", "terminal"], indirect=True)
def test_an_unknown_price_is_not_free(report):
    text = report(make_run({("m", False): [[answer("P", exchanges=[exchange(cost=None)])]]}))
    assert "unknown" in text
    assert "$0" not in text


def test_rounding_never_claims_all_or_nothing():
    assert [wording.percent(share) for share in (0, 1e-4, 0.9999, 1)] == ["0.0%", "<0.1%", ">99.9%", "100.0%"]
    assert [wording.dollars(cost) for cost in (0, 1e-6, 0.5, 1234)] == ["$0.00", "<$0.0001", "$0.5000", "$1,234.00"]


def test_json_has_the_promised_shape():
    document = json.loads(render_report(make_run({("m", False): "PPPVE", ("m", True): "PPPPP"}), "json"))
    assert (document["format"], document["engine"]["name"], document["sandbox"]["name"]) == (1, "npm", "bwrap")
    arm, (delta,) = document["runs"][0], document["deltas"]
    figures = {"model": "m", "tools": False, "passed": 3, "scored": 4, "errors": 1, "pass_rate": 0.75}
    assert arm.items() >= (figures | {"drift_rate": 0.25}).items()
    result = {"id": "case-03", "sample": 0, "outcome": "fail", "failed_at": "validate", "drift": ["vue"]}
    assert arm["results"][3].items() >= (result | {"template": "<p>hi</p>"}).items()
    assert (delta["model"], delta["lift"], delta["verdict"]) == ("m", 0.25, "inconclusive")
    assert delta["low"] < 0 < delta["high"]


def paths(value, at=""):
    if isinstance(value, dict):
        return {at} | {path for key, item in value.items() for path in paths(item, f"{at}.{key}")}
    return {at} | {path for item in value for path in paths(item, at)} if isinstance(value, list) else {at}


def test_json_keeps_every_field_of_the_first_release():
    folder = Path(__file__).parents[1] / "data" / "runs-0.1.0"
    then = json.loads((folder / "finished.json").read_bytes())
    now = json.loads(render_report(load_run(folder / "finished"), "json"))
    # That option named a folder of the machine.
    assert paths(then) - paths(now) == {".models.options.folder"}


def test_json_keeps_text_exactly():
    assert json.loads(render_report(hostile_run(), "json"))["runs"][0]["results"][0]["template"] == HOSTILE


def test_markdown_ranks_the_models():
    text = render_report(make_run({("weak", False): "PFFF", ("lost", False): "EEEE", ("able", False): "PPPV"}), "md")
    assert "| able | plain | 3/4 | 75.0% | 30.1 to 95.4% | 25.0% (vue 1) | 0 | 1-2 |\n| weak | plain | 1/4 |" in text
    assert text.index("| weak") < text.index("| lost | plain | 0/0 | n/a | n/a | n/a | 4 | n/a |")


def test_markdown_shows_hostile_text_as_it_is():
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(render_report(hostile_run(), "md"))
    spans = [span for token in tokens for span in token.children or []]
    assert {span.type for span in spans} == {"text", "strong_open", "strong_close"}
    assert one_line(HOSTILE) in [span.content for span in spans]
    assert not re.search(r"https://|www\.", render_report(hostile_run(), "md"))


@given(any_text.filter(lambda text: text.strip()))
def test_any_label_stays_one_markdown_cell(label):
    tokens = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .parse(render_report(make_run({(label, False): "P"}), "md"))
    )
    first_cell = next(tokens[index + 1] for index, token in enumerate(tokens) if token.type == "td_open")
    assert [(span.type, span.content) for span in first_cell.children] == [("text", one_line(label))]


def test_csv_has_a_row_for_each_answer():
    rows = list(csv.DictReader(io.StringIO(render_report(make_run({("m", True): "PV EP"}), "csv"), newline="")))
    assert [(row["id"], row["sample"], row["outcome"], row["drift"], row["cost"]) for row in rows] == [
        ("case-00", "0", "pass", "", "0.001"),
        ("case-00", "1", "fail", "vue", "0.001"),
        ("case-01", "0", "error", "", ""),
        ("case-01", "1", "pass", "", "0.001"),
    ]


@pytest.mark.parametrize(
    "formula", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\n=1", "a;=1", "a\n=1", "\uff1d1"]
)
def test_csv_holds_no_formula(formula):
    cases = [[answer("F", score=Score(passed=False, reason=formula, template=formula))]]
    text = render_report(make_run({(formula, False): cases}, ids=[formula]), "csv")
    cells = [cell for row in csv.reader(io.StringIO(text, newline="")) for cell in row]
    assert not [part for cell in cells for part in re.split("[;\t\n]", cell) if re.match(r"\s*[=+\-@\uff1d]", part)]


def test_junit_tells_failures_from_errors():
    root = ElementTree.fromstring(render_report(make_run({("m", False): "PFVE"}), "xml"))
    assert [root.get(total) for total in ("tests", "failures", "errors")] == ["4", "2", "1"]
    assert [[(problem.tag, problem.get("type")) for problem in case] for case in root.iter("testcase")] == [
        [],
        [("failure", "assertions")],
        [("failure", "validate")],
        [("error", None)],
    ]


@given(any_text)
def test_junit_is_well_formed_whatever_the_text(text):
    suite = JUnitSuite(text, [JUnitCase(text, "failure", text, text, text)], {text: text})
    root = ElementTree.fromstring("".join(junit_xml(text, [suite])).encode("utf-8"))
    assert [node.tag for node in root.iter()][1:] == ["testsuite", "properties", "property", "testcase", "failure"]


@pytest.mark.parametrize("label", ["ollama:x", "openaiCompatible:a-long-name@http://127.0.0.1:8000/v1", "模型" * 50])
def test_the_terminal_summary_fits_80_columns_and_cuts_no_figure(label, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    print_summary(make_run({(label, False): "FF VE FF", (label, True): "PP PP PP"}, engine=BUNDLED, demonstration=True))
    text = capsys.readouterr().out
    assert max(map(cell_len, text.splitlines())) <= 80
    assert re.search(r" 0.0% +100.0% +\+100.0 +-10 to \+100 +inconclusive +20%/0%\n", text)


def test_the_terminal_breaks_no_word_however_many_arms(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    names = [f"docs-of-release-{number}" for number in range(12)]
    print_summary(make_run({("m", name): "pF" for name in names}), full=True)
    mistakes = capsys.readouterr().out.split("Why answers fail")[1].split("Failed answers")[0]
    assert set(mistakes.split()) >= {*names, "wrong_behaviour"}
    assert max(map(cell_len, mistakes.splitlines())) <= 80


def test_the_terminal_obeys_no_rich_markup(capsys):
    print_summary(make_run({("[red]m[/bold]:smile:", False): "P"}))
    assert "[red]m[/bold]:smile:" in capsys.readouterr().out
