"""The demonstration shows what it claims to, through the live pipeline."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import get_args

import pytest

from bnevals_core import CorpusError, demo, load_corpus
from bnevals_core.corpus.check import check_corpus
from bnevals_core.model.conversation import Turn
from bnevals_core.model.score import Stage
from bnevals_core.plugins import loader
from bnevals_core.store.folder import load_run
from support.cli import bn_evals

RECORD_DEMO = Path(__file__).parents[2] / "scripts/record-demo"
ARMS = "plain,tools,checkers,reference"
SAMPLES = "replay:model-written-samples"


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    done = bn_evals("demo", "--engine", "bundled", "--arms", ARMS, "--run-dir", "run", "--out", "demo.md", cwd=folder)
    assert done.returncode == 0, done.stderr
    return done, folder


@pytest.fixture(scope="module")
def apps_shown(tmp_path_factory):
    folder = tmp_path_factory.mktemp("apps")
    done = bn_evals("demo", "--apps", "--engine", "bundled", "--run-dir", "run", cwd=folder)
    assert done.returncode == 0, done.stderr
    return done, folder


@pytest.fixture(scope="module")
def results(shown):
    return list(load_run(shown[1] / "run").results)


@pytest.fixture(scope="module")
def samples(results):
    return [result for result in results if result.model == SAMPLES]


def test_the_cases_are_marked_and_catch_every_wrong_answer_tried(scorer):
    with pytest.raises(CorpusError, match="--allow-generated"):
        load_corpus(demo.CASES)
    corpus = load_corpus(demo.CASES, allow_generated=True, scorer=scorer)
    assert {case.author for case in corpus} == {"model"}
    check = check_corpus(corpus, scorer)
    assert check.findings == []
    assert list(corpus.references) == [case.id for case in corpus]
    assert corpus.unused == []
    assert sorted(case.tier for case in corpus) == sorted(["T1", "T2", "T3", "T4", "T5"] * 4)
    assert check.mutants > 3 * len(corpus)


def test_the_cases_use_every_family_of_assertions():
    used = {each.type for case in load_corpus(demo.CASES, allow_generated=True) for each in case.assertions}
    families = {loader.claims()["assertion", name][0].name for name in used}
    assert families == {"text", "directive", "hydrate", "dom", "interaction"}


def test_it_ranks_both_recordings_and_says_that_it_is_a_demonstration(shown):
    done, folder = shown
    for report in (done.stderr + done.stdout, (folder / "demo.md").read_text(encoding="utf-8")):
        assert "demonstration" in report[:400].lower()
        assert "model-written-samples" in report
        assert "granite-350m" in report
        assert "measure no model" in " ".join(report.split())


def test_the_samples_fail_at_several_stages_and_drift_several_ways(samples):
    assert {result.score.failed_at for result in samples} == {None, *get_args(Stage)} - {"render", "load"}
    assert {name for result in samples for name in result.score.drift} >= {"vue", "angular", "svelte", "react"}


def test_a_sample_passes_despite_a_false_alarm(samples):
    assert any(result.score.passed and any(found.overruled for found in result.score.diagnostics) for result in samples)


def test_the_real_tools_reject_the_drafts_that_the_samples_repair(samples):
    repaired = [result for result in samples if result.tools and result.first_draft_drift and result.score.passed]
    assert len(repaired) >= 3
    assert all(result.exchanges[0].results[0].is_error for result in repaired)


def test_the_apps_show_basenative_beside_react_on_one_screen(apps_shown):
    done, folder = apps_shown
    assert len((done.stdout + done.stderr).splitlines()) <= 40
    assert "measure no model and no framework" in done.stderr
    results = list(load_run(folder / "run").results)
    assert Counter(result.arm for result in results if result.score.passed) == {"plain": 2, "tools": 6, "react": 7}
    causes = {cause.name for result in results for cause in result.score.causes}
    assert causes >= {"uncalled_signal", "unknown_name", "no_framework"}


def test_every_app_has_a_hidden_variant_and_a_reference_in_both_frameworks():
    corpus = load_corpus(demo.APP_CASES, demo.APP_FIXTURES, allow_generated=True)
    assert all(case.by_model and case.kind == "app" and case.hidden for case in corpus)
    assert {(case_id, "react") for case_id in corpus.references} == {(case.id, "react") for case in corpus}
    assert (set(corpus.controls), corpus.unused) == ({(case.id, "react") for case in corpus}, [])


@pytest.mark.parametrize("arguments", [["--corpus", "mine"], ["--samples", "2"], ["--arms", "vue", "--apps"]])
def test_options_that_the_demo_cannot_honour_are_refused(tmp_path, arguments):
    done = bn_evals("demo", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert arguments[0] in done.stderr
    assert not list(tmp_path.iterdir())


def test_it_needs_no_browser(results):
    assert [result.key for result in results if result.score.judged_by == "browser"] == []


def turns_in(recording):
    lines = map(json.loads, recording.read_bytes().splitlines())
    return {(line["id"], line["arm"]): [Turn.model_validate(turn) for turn in line["turns"]] for line in lines}


@pytest.mark.parametrize("model", [*demo.MODELS, *demo.APP_MODELS])
def test_a_recording_matches_todays_prompts_and_tools(request, tmp_path, model):
    shown = request.getfixturevalue("shown" if model in demo.MODELS else "apps_shown")
    recording = demo.RECORDINGS / f"{model.removeprefix('replay:')}.jsonl"
    again = tmp_path / "again.jsonl"
    subprocess.run([sys.executable, RECORD_DEMO, shown[1] / "run", again, "--model", model], check=True)
    assert turns_in(again) == turns_in(recording)
    today, then = (json.loads(file.with_suffix(".shown.json").read_bytes()) for file in (again, recording))
    assert today == then, "The recording is stale. bnevals_core/demo/README.md says how to make it again."
