"""Stored replies are scored again with no model, and only where they answer the question as it now stands."""

import shutil
from pathlib import Path

import pytest

from bnevals_core import CorpusError, EngineError, RefusedError, load_run, rescore, verify
from support.cli import bn_evals
from support.corpora import greeting
from support.engines import copy_engine, stamp
from support.project import RIGHT, case_number, essence, outcomes
from support.published import command, snapshot

NOBODY = {"hidden": None, "assertions": [{"type": "renders_contains", "value": "nobody"}]}


@pytest.fixture
def old(project, server):
    project.cases(3)
    finished = project.run(server, run_dir="old")
    server.asked.clear()
    return finished


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """An engine whose renderer has begun to give nothing for a paragraph."""
    packages = copy_engine(tmp_path_factory.mktemp("release") / "packages", "7.2.0")
    stamp(packages, "''")
    server = packages / "server/index.js"
    new = "(given[0].startsWith('<p') ? '' : plain(...given))"
    server.write_text(server.read_text("utf-8").replace("plain(...given)", new), "utf-8")
    return packages


def test_with_nothing_changed_it_gives_the_same_run_from_the_folder_alone(old, project, server):
    shutil.rmtree("prompts")
    before = snapshot(old.folder)
    done = bn_evals("rescore", "old", "--out", "again.json")
    assert done.returncode == 0
    assert "No reply's outcome changed." in done.stdout
    assert essence(load_run(".bn-evals/0001-rescored")) == essence(old)
    assert project.json("again.json")["runs"][0]["passed"] == 2
    assert snapshot(old.folder) == before
    assert server.asked == []
    assert command("rescore", "old", "--run-dir", "old").returncode == 2


def test_a_changed_assertion_flips_replies_and_says_why(old, project):
    project.write({"prompts/c01.json": greeting(id="c01", prompt=old.cases["c01"]["prompt"], **NOBODY)})
    done = command("rescore", "old", "--corpus", "prompts", "--run-dir", "new", "--full")
    assert done.returncode == 0
    broken, _, fixed = done.stdout.partition("Broken: 1 answer in 1 case")[2].partition("Fixed: 1 answer in 1 case")
    assert "c01 (the case changed)" in broken
    assert " (tools), sample 0: now failing at assertions: renders_contains" in broken
    assert " (plain), sample 0: was failing at assertions: selector_text" in fixed
    assert outcomes(load_run("new")) == ["pass", "pass", "pass", "pass", "fail", "pass"]
    assert verify("new", allow_unsigned=True).verified


@pytest.mark.parametrize(
    "change",
    [
        {"prompt": "Case 0: other words."},
        {"context": {"name": "Zoë", "more": 1}},
        {"state": {"n": 1}},
        {"handlers": ["go"]},
    ],
)
def test_a_reply_does_not_answer_a_question_that_has_changed(old, project, change):
    project.cases(1, **change)
    done = rescore("old", corpus="prompts")
    assert done.reworded == ["c00"]
    assert done.flips == []
    assert [(result.outcome, result.exchanges) for result in done.after.results if result.id == "c00"] == [
        ("error", ())
    ] * 2


def test_new_and_removed_cases_are_named_and_a_run_asks_only_what_is_missing(old, project, server):
    project.cases(4)
    project.cases(1, prompt="Case 0: other words.")
    (project.root / "prompts/c02.json").unlink()
    done = command("rescore", "old", "--corpus", "prompts", "--run-dir", "new")
    assert done.returncode == 3
    for line in ("has changed: c00.", "New, so not answered: c03.", "left out: c02.", "incomplete"):
        assert line in done.stdout
    assert "error" not in outcomes(project.run(server, run_dir="new"))
    assert {case_number(asked) for asked in server.asked} == {0, 3}


def test_a_filtered_run_stays_filtered_and_a_shard_keeps_its_cases(project, server):
    project.cases(3)
    project.run(server, run_dir="part", cases=["c00"])
    project.run(server, run_dir="shard", shard=(2, 2))
    assert rescore("shard", corpus="prompts").after.manifest.asked_ids == ["c01"]
    project.cases(4)
    assert rescore("part", corpus="prompts").after.manifest.case_ids == ["c00"]
    with pytest.raises(RefusedError, match="Merge first"):
        rescore("shard", corpus="prompts")


def test_a_corpus_that_no_reply_answers_is_refused(old, project):
    project.cases(3, prompt="Something else.")
    with pytest.raises(RefusedError, match="No reply"):
        rescore("old", corpus="prompts")


def test_it_tells_what_a_release_broke_and_whose_tools_the_models_saw(old, project, server, release):
    done = command("rescore", "old", "--engine", release, "--run-dir", "new", "--out", "new.md")
    assert done.returncode == 0
    assert done.stdout.startswith("Broken: 5 answers in 3 cases (c00, c01, c02). --full says why.\nThe engine was")
    assert "The models saw the tool answers of bundled" in done.stdout
    assert "stand-in tools" in (project.root / "new.md").read_text("utf-8")
    assert load_run("new").manifest.tools_engine == old.manifest.engine
    assert verify("new", allow_unsigned=True, engine=release).verified

    with pytest.raises(EngineError, match="Say which"):
        rescore("new")
    back = rescore("new", engine="bundled").after
    assert essence(back) == essence(old)
    assert back.manifest.tools_engine is None

    # Going on with the new engine must not mix its tools' answers with the old one's.
    assert command("--models", old.manifest.models[0].label, "--engine", release, "--run-dir", "new").returncode == 0
    assert {asked.tools for asked in server.asked} == {True}


def test_a_reference_that_now_fails_stops_it(old, project, release):
    project.write({"fixtures/c01.html": RIGHT})
    with pytest.raises(CorpusError, match="fails its own case 'c01'"):
        rescore("old", corpus="prompts", engine=release)
    assert not (project.root / ".bn-evals").exists()


def test_a_demonstration_stays_one_and_model_written_cases_make_one(old, project):
    project.cases(3, author="model")
    with pytest.raises(CorpusError, match="a model wrote"):
        rescore("old", corpus="prompts")
    assert rescore("old", corpus="prompts", allow_generated=True, run_dir="demo").after.manifest.demonstration
    project.cases(3)
    assert rescore("demo", corpus="prompts").after.manifest.demonstration


def test_a_rescore_that_fails_leaves_no_half_run(old, monkeypatch):
    async def interrupted(*_):
        raise RefusedError("Stopped.")

    monkeypatch.setattr("bnevals_core.runs.rescore.score_stored", interrupted)
    with pytest.raises(RefusedError, match="Stopped"):
        rescore("old", run_dir="new")
    assert not Path("new").exists()


def test_each_draft_keeps_the_codes_that_the_validator_gave_it(old):
    (draft,) = rescore("old").after.results[-1].drafts
    assert draft.turn == 0
    assert draft.codes == ["BN_E_FOREIGN_DIRECTIVE"]
