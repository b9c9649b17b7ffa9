"""Runs of formats 2 and 3 open in every later release, and are not paid for again. Do not rebuild them."""

import shutil
from pathlib import Path

import pytest

from bnevals_core import load_plan, load_run, rescore, run, summarize, verify
from bnevals_core.runs import resume
from bnevals_core.runs.models import resolve
from bnevals_core.store.folder import HOME

DATA = Path(__file__).parents[1] / "data"
AS_SCORED = {"plain": "fail", "tools": "pass", "reference": "pass", "docs": "fail", "tips": "pass"}


def outcomes(finished):
    return {result.arm: result.outcome for result in finished.results}


def requests_in(folder):
    return Path(folder, "journal.jsonl").read_text("ascii").count('"kind":"sent"')


@pytest.fixture
def second_release(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DATA / "runs-0.2.0", tmp_path / "project"))


def test_every_arm_of_format_2_is_reused(second_release, scorer):
    asked = requests_in("finished")
    assert outcomes(load_run("finished")) == AS_SCORED
    assert outcomes(run(load_plan("bn-evals.toml", run_dir="finished"), scorer=scorer)) == AS_SCORED
    assert requests_in("finished") == asked


def test_a_servers_arm_of_format_2_is_rescored_with_the_words_that_it_was_asked(second_release, quickest_sandbox):
    done = rescore("finished", engine="bundled", sandbox=quickest_sandbox)
    assert (outcomes(done.after), done.reworded) == (AS_SCORED, [])


def test_the_same_command_finds_a_run_that_an_earlier_bundled_engine_left_unfinished(second_release, scorer):
    plan = load_plan("bn-evals.toml")
    models, _ = resolve(plan, [])
    then, _ = resume.place(plan, models, load_run("finished").manifest.engine)
    shutil.copytree("finished", then)
    assert resume.place(plan, models, scorer.engine)[0] == then
    (then / ".finished").write_text("0", encoding="ascii")
    assert resume.place(plan, models, scorer.engine)[0] not in HOME.iterdir()


def test_format_3_keeps_controls_a_servers_fault_and_replaced_answers():
    stored = load_run(DATA / "run-format-3")
    assert outcomes(stored) == {"plain": "fail", "docs": "pass", "tips": "fail", "react": "pass"}
    assert [result.arm for result in stored.results if result.doubtful] == ["tips"]
    assert stored.manifest.arm("react").framework_version == "19.3.1"
    summary = summarize(stored)
    assert {delta.arm: delta.lift for delta in summary.deltas} == {"docs": 1, "tips": 0}
    assert {gap.arm: gap.gap for gap in summary.gaps} == {"plain": -1, "docs": 0, "tips": -1}
    assert (summary.spending.cost, summary.replaced.cost) == pytest.approx((0.72, 0.12))


def test_format_3_is_never_called_forged(quickest_sandbox):
    assert verify(DATA / "run-format-3", sandbox=quickest_sandbox, allow_unsigned=True).faults == []
