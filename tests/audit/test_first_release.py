"""What 0.1.0 stored opens with the same figures, is never called forged, and is not paid for again."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from bnevals_core import Plan, load_run, merge, render_report, rescore, run, sign, verify
from bnevals_core.runs.preview import preview
from support.project import essence, outcomes
from support.published import Forger, command

RUNS = Path(__file__).parents[1] / "data/runs-0.1.0"
FINISHED = ["pass", "fail", "pass", "pass", "pass", "pass"]


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch, quickest_sandbox):
    monkeypatch.setenv("BNEVALS_SANDBOX", quickest_sandbox)
    monkeypatch.chdir(shutil.copytree(RUNS, tmp_path / "runs"))


def resume(folder, scorer, **plan):
    return run(Plan(models=["replay:model.jsonl"], corpus="corpus", run_dir=folder, **plan), scorer=scorer)


def new_turns(folder):
    lines = Forger(Path(folder)).lines()
    return sorted(
        (line["id"], line["arm"], line["index"]) for line in lines if line["format"] > 1 and "exchange" in line
    )


def part_of(new, old):
    """`new`, with only the fields that `old` has."""
    if isinstance(old, dict):
        return {name: part_of(new[name], old[name]) for name in old}
    return [part_of(*both) for both in zip(new, old, strict=True)] if isinstance(old, list) else new


@pytest.mark.parametrize(
    ("folder", "report"), [("finished", "finished.json"), ("half", "half.json"), ("signed", "signed/results.json")]
)
def test_it_opens_with_the_same_figures(folder, report):
    old, new = json.loads(Path(report).read_bytes()), json.loads(render_report(load_run(folder), "json"))
    figures = {name: old[name] for name in ("complete", "tiers", "deltas", "runs", "failed_by_all")}
    for arm in figures["runs"]:
        # A report now gives an error's kind, where it gave the server's words.
        arm.pop("error_causes", None)
        for result in arm["results"]:
            if result["outcome"] == "error":
                del result["reason"]
    assert part_of(new, figures) == figures


def test_a_signed_run_holds_and_names_the_release_that_can_check_the_rest():
    done = command("verify", "signed", "--all")
    assert done.returncode == 3, done.stdout
    assert "the bn-evals 0.1.0 that made the run can check the rest" in done.stdout
    assert "4 stored answers scored again" in done.stdout


def test_one_that_scores_the_same_today_is_verified():
    done = command("verify", "ignored-fields")
    assert done.returncode == 0, done.stdout


def test_an_edit_to_a_signed_run_is_still_named():
    forger = Forger(Path("signed"))
    forger.remove(lambda line: line["kind"] == "score" and not line["score"]["passed"])
    done = command("verify", "signed")
    assert done.returncode == 1
    assert "the score was removed after signing" in done.stdout
    assert "the signed total is not what the replies give" in done.stdout


def test_a_finished_run_is_scored_again_and_nothing_is_asked(scorer, original):
    assert outcomes(resume("finished", scorer)) == FINISHED
    assert new_turns("finished") == []
    sign("finished", original.key)
    assert verify("finished", original.public).verified


def test_half_a_run_is_finished_from_where_it_stood(scorer):
    finished = resume("half", scorer)
    assert outcomes(finished) == FINISHED
    rest = [("c00", "tools", 1), ("c01", "tools", 1), ("c02", "plain", 0), ("c02", "tools", 0), ("c02", "tools", 1)]
    assert new_turns("half") == rest
    assert not any(result.doubtful for result in finished.results)
    earlier = [finished.manifest.earlier_command(result) for result in finished.results]
    assert earlier == [finished.manifest.created] * 2 + [None] * 4
    assert verify("half", allow_unsigned=True).verified


def test_asking_again_after_an_error_of_unknown_kind_is_doubtful(scorer):
    forger = Forger(Path("half"))
    forger.write([line | {"tried": True} if line["id"] == "c02" else line for line in forger.lines()])
    assert not any(result.attempts for result in load_run("half").results)
    for finished in (rescore("half").after, resume("half", scorer)):
        assert [result.id for result in finished.results if result.attempts] == ["c02", "c02"]


def test_no_providers_answers_would_be_paid_for_again():
    labels = [model.label for model in load_run("providers").manifest.models]
    plan = Plan(models=labels, corpus="corpus", cases=["c00"], mcp_delta=False, run_dir="providers")
    assert [estimate.reused for estimate in asyncio.run(preview(plan)).estimates] == [1] * 5


def test_shards_merge_and_the_merged_run_is_reused(scorer):
    assert essence(merge(["shard-2", "shard-1"], "all")) == essence(load_run("finished"))
    assert verify("all", allow_unsigned=True).faults == []
    asked = new_turns("all")
    assert outcomes(resume("all", scorer)) == FINISHED
    assert new_turns("all") == asked


@pytest.mark.parametrize("folder", ["finished", "signed", "ignored-fields"])
def test_it_is_rescored_into_a_run_that_verifies(folder):
    done = rescore(folder)
    assert done.flips == []
    assert done.after.manifest.corpus_digest == done.before.manifest.corpus_digest
    assert verify(done.after.folder, allow_unsigned=True).verified


def test_an_author_that_is_now_known_for_a_model_makes_a_demonstration(original):
    assert load_run("model-author").manifest.demonstration
    assert "is a demonstration" in command("verify", "model-author").stdout
    assert "is a demonstration" in command("sign", "model-author", "--key", original.key).stderr
    assert rescore("model-author").after.manifest.demonstration


def test_a_case_that_a_rescore_added_is_not_doubtful_once_it_is_asked(scorer):
    forger, new = (
        Forger(Path("half")),
        {"tried": True, "error": "Not answered: the case is new since the models were asked."},
    )
    forger.write([line | new if line["id"] == "c02" else line for line in forger.lines()])
    assert [result.key for result in resume("half", scorer).results if result.doubtful] == []


def test_it_is_signed_as_it_stands_and_the_advice_allows_for_the_new_signature(original):
    sign("finished", original.key)
    done = command("verify", "finished")
    assert done.returncode == 3
    assert "0.1.0 that made the run can check a copy without signature.json" in done.stdout
