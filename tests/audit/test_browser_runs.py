"""Screenshots are kept with their scores, and a browser's verdicts with its version."""

import shutil
from pathlib import Path

import pytest

from bnevals_core import Plan, Scorer, load_run, merge, rescore, run, sign, verify
from support.corpora import greeting
from support.project import RIGHT, Project, spec
from support.published import Forger, command
from support.strict_servers import ChatServer


def pictures(finished):
    return [(result.score.screenshot or "")[:11] for result in finished.results]


@pytest.fixture(scope="module")
def camera(quickest_sandbox):
    with Scorer(quickest_sandbox, engine="bundled", workers=1, screenshots=True) as started:
        yield started


@pytest.fixture(scope="module")
def merged(tmp_path_factory, camera):
    root = tmp_path_factory.mktemp("pictures")
    Project(root, camera).cases(2)
    with ChatServer(lambda _: RIGHT) as server:
        plan = {"models": [spec(server)], "corpus": root / "prompts", "mcp_delta": False}
        shards = [run(Plan(**plan, shard=(i, 2), run_dir=root / f"{i}"), scorer=camera).folder for i in (1, 2)]
    return merge(shards, root / "run").folder


@pytest.fixture
def folder(merged, tmp_path, monkeypatch, quickest_sandbox):
    monkeypatch.setenv("BNEVALS_SANDBOX", quickest_sandbox)
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(merged, Path("run"))


def test_they_survive_a_merge(folder):
    assert pictures(load_run(folder)) == ["data:image/"] * 2


def test_a_rescore_takes_them_again_unless_told_not_to(folder):
    assert command("rescore", folder, "--run-dir", "with").returncode == 0
    assert pictures(load_run("with")) == ["data:image/"] * 2
    assert pictures(rescore(folder, screenshots=False).after) == ["", ""]


def test_they_are_signed_and_verify_says_that_it_did_not_take_them_again(folder, original):
    sign(folder, original.key)
    found = verify(folder, original.public)
    assert found.verified
    assert [note.subject for note in found.notes] == ["the screenshots"]

    result = found.run.results[0].key
    Forger(folder).edit_line(result, "score", lambda line: line["score"].update(screenshot="data:image/webp;base64,"))
    assert result in [fault.subject for fault in verify(folder).faults]


def test_a_finished_run_gains_them_without_asking_and_keeps_them(project, camera, quickest_sandbox):
    with ChatServer(lambda _: RIGHT) as server, Scorer(quickest_sandbox, engine="bundled") as plain:
        plan = Plan(models=[spec(server)], mcp_delta=False, run_dir="run")
        taken = [pictures(run(plan, scorer=scorer)) for scorer in (plain, camera, camera, plain)]
    assert taken == [[""], ["data:image/"], ["data:image/"], ["data:image/"]]
    assert [line["kind"] for line in Forger(Path("run")).lines()] == ["sent", "turn", "score", "score"]
    assert verify("run", allow_unsigned=True, sandbox=quickest_sandbox).verified


def test_a_new_browser_calls_nothing_forged_and_gives_its_own_verdicts_on_resume(project, camera, quickest_sandbox):
    with ChatServer([RIGHT]) as server:
        plan = Plan(models=[spec(server)], mcp_delta=False, run_dir="run")
        assert run(plan, scorer=camera).manifest.scorer.browser == camera.browser_version()
        forger = Forger(Path("run"))
        forger.edit("manifest.json", lambda manifest: manifest["scorer"].update(browser="1.0"))
        forger.write([line | {"browser": "1.0"} if line["kind"] == "score" else line for line in forger.lines()])
        assert verify("run", allow_unsigned=True, sandbox=quickest_sandbox).verified
        run(plan, scorer=camera)
    assert [line["browser"] for line in forger.lines() if "score" in line] == ["1.0", camera.browser_version()]


@pytest.mark.parametrize("sandbox", ["bwrap"], indirect=True)
def test_without_a_browser_a_rescore_is_refused_and_verify_counts_what_it_could_score(project, sandbox, monkeypatch):
    project.cases(2)
    accessible = {"type": "accessible"}
    project.write({"prompts/c01.json": greeting(id="c01", assertions=[*greeting()["assertions"], accessible])})
    with ChatServer(lambda _: RIGHT) as server:
        run(Plan(models=[spec(server)], mcp_delta=False, run_dir="run", sandbox=sandbox))
    monkeypatch.setenv("BNEVALS_CHROMIUM", "nowhere")
    assert command("rescore", "run", "--sandbox", sandbox).returncode == 2
    done = command("verify", "run", "--allow-unsigned", "--sandbox", sandbox)
    assert done.returncode == 3
    assert "1 of 2 stored answers scored again" in done.stdout
