import json
import re
from xml.etree import ElementTree

import pytest

from bnevals_core import RefusedError, history, write_history
from bnevals_core.store.run import ModelEntry
from support.cli import bn_evals
from support.made_runs import BUNDLED, answer, exchange, hostile_run, make_run
from support.stored_runs import write_run


def on_day(day, without="FF", with_tools="PF", arm=True, **more):
    return make_run({("m", False): without, ("m", arm): with_tools}, created=f"2027-01-{day:02}T12:00:00Z", **more)


def saved(tmp_path, runs, ending):
    write_history(history(runs), tmp_path / f"history.{ending}")
    return (tmp_path / f"history.{ending}").read_text(encoding="utf-8")


def test_runs_go_by_date_and_count_only_common_cases():
    found = history([on_day(2, "FFP", "PPP", ids=list("abz")), on_day(1, "PFF", "PPF", ids=list("yab"))])
    assert found.common_cases == ["a", "b"]
    assert [run.lifts[0].lift for run in found.runs] == [0.5, 1]
    assert [run.rates[0].pass_rate for run in found.runs] == [0, 0]


def edited():
    run = on_day(2)
    run.cases["case-01"]["prompt"] = "Wave."
    return run


@pytest.mark.parametrize(
    ("after", "changes"),
    [
        (on_day(2, "PP", "PP"), []),
        (on_day(2, engine=BUNDLED), [("engine", [])]),
        (on_day(2, corpus_digest="other"), [("corpus", [])]),
        (edited(), [("corpus", ["case-01"])]),
        (on_day(2, models=[ModelEntry(label="m", provider="mock", name="m", digest="new")]), [("model", ["m"])]),
        (on_day(2, [[answer("F", exchanges=[exchange(model="m-2027")])], "F"]), [("model", ["m"])]),
        (on_day(2, arm="docs"), [("arm", ["tools", "docs"])]),
    ],
)
def test_what_changed_is_marked(after, changes):
    assert [(change.kind, change.names) for change in history([on_day(1), after]).runs[1].changes] == changes


@pytest.mark.parametrize("runs", [[], [on_day(1), on_day(2, ids=["x", "y"])]])
def test_runs_with_nothing_in_common_are_refused(runs):
    with pytest.raises(RefusedError):
        history(runs)


def test_the_chart_draws_a_higher_rate_higher_and_marks_a_change_between_its_runs(tmp_path):
    page = saved(tmp_path, [on_day(1), on_day(2, "FF", "PP", engine=BUNDLED)], "html")
    chart = ElementTree.fromstring(re.search(r"(?s)<svg.*?</svg>", page)[0])
    first, second = chart.find("g[@class='series c1']").iter("circle")
    assert float(second.get("cy")) < float(first.get("cy"))
    mark = chart.find("g[@class='mark']/text")
    assert mark.text == "engine 0.1.0"
    assert float(first.get("cx")) < float(mark.get("x")) < float(second.get("cx"))


def test_no_line_joins_lifts_over_different_baselines(tmp_path):
    later = make_run({("m", "docs"): "FF", ("m", True): "PP"}, created="2027-01-02T12:00:00Z")
    lifts = ElementTree.fromstring(re.findall(r"(?s)<svg.*?</svg>", saved(tmp_path, [on_day(1), later], "html"))[1])
    assert [len(line.get("points").split()) for line in lifts.iter("polyline")] == [1, 1]


@pytest.mark.parametrize("ending", ["html", "md"])
def test_both_figures_are_shown_where_they_differ(tmp_path, ending):
    assert "+100.0 (strict +50.0)" in saved(tmp_path, [on_day(1), on_day(2, "FF", "Pp")], ending)


@pytest.mark.parametrize("ending", ["html", "md", "json"])
def test_answers_of_an_earlier_command_are_counted(tmp_path, ending):
    run = on_day(2, [[answer("F", command="2027-01-01T08:00:00Z")]], "E", commands=["2027-01-02T12:00:00Z"])
    assert "1 of the answers of made arrived at 2027-01-01 08:00" in saved(tmp_path, [run], ending)


def test_hostile_text_stays_text(tmp_path):
    assert not re.search("<script|<img|[\x00\x1b\u202e]", saved(tmp_path, [hostile_run()] * 2, "html"))


@pytest.mark.parametrize(("second", "code"), [("PP", 0), ("PE", 3)])
def test_the_command_writes_each_format(tmp_path, second, code):
    write_run(on_day(1), tmp_path / "a")
    write_run(on_day(2, "FF", second), tmp_path / "b")
    done = bn_evals("history", "b", "a", "--out", "h.html", "--out", "h.json", cwd=tmp_path)
    assert done.returncode == code
    assert [run["name"] for run in json.loads((tmp_path / "h.json").read_bytes())["runs"]] == ["a", "b"]
    assert b"<svg" in (tmp_path / "h.html").read_bytes()
