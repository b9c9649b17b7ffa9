"""A doubtful mark outlives every copy of a run, is signed, and cannot be taken out unseen."""

import json
from pathlib import Path

import pytest

from bnevals_core import load_run, merge, rescore, sign, summarize, verify
from bnevals_core.support.errors import SandboxError
from support.model_server import Raw
from support.project import RIGHT, case_number
from support.published import Forger, command, place
from support.strict_servers import ChatServer

FAULT = "upstream 10.1.2.3:8000 fell over"


@pytest.fixture
def doubtful(project, original, quickest_sandbox, monkeypatch):
    """A signed run in which both cases passed, but c00 only at the second request."""
    monkeypatch.setenv("BNEVALS_SANDBOX", quickest_sandbox)
    project.cases(2)
    faults = [Raw(500, {"error": {"message": FAULT}})]
    with ChatServer(lambda asked: faults.pop() if faults and not case_number(asked) else RIGHT) as server:
        finished = project.run(server, run_dir="run", mcp_delta=False)
    sign("run", original.key)
    return finished.results[0].key


def test_the_strict_figures_are_signed_and_verify(doubtful, original):
    (totals,) = json.loads(Path("run/signature.json").read_bytes())["totals"].values()
    assert totals["pass_rate"] == 1
    assert totals["strict_pass_rate"] == 0.5
    assert totals["doubtful"] == 1
    assert verify("run", original.public).verified


def test_the_mark_survives_rescoring_and_merging(doubtful):
    merged = merge([rescore("run").after.folder])
    assert [result.doubtful for result in merged.results] == [True, False]
    assert verify(merged.folder, allow_unsigned=True).verified


def remove_attempt(forger, key):
    forger.remove(lambda line: line["kind"] == "attempt")


def remove_attempt_and_its_request(forger, key):
    forger.remove(lambda line: place(line) == key and line["kind"] in ("sent", "attempt"))


def call_it_not_served(forger, key):
    forger.edit_line(key, "attempt", lambda line: line["attempt"].update(kind="not_served"))


@pytest.mark.parametrize("tamper", [remove_attempt, remove_attempt_and_its_request, call_it_not_served])
def test_taking_out_an_attempt_is_named_and_signing_again_does_not_clear_it(doubtful, original, tamper):
    forger = Forger(Path("run"))
    tamper(forger, doubtful)
    assert "the record of attempts was" in command("verify", "run").stdout
    forger.sign_again(original.forger)
    found = verify("run")
    if tamper is remove_attempt:
        assert found.summary.runs[0].strict_pass_rate == 0.5
    else:
        assert [fault.subject for fault in found.faults] == [doubtful]


def test_a_copy_of_a_run_that_has_lost_an_attempt_is_still_marked(doubtful):
    remove_attempt_and_its_request(Forger(Path("run")), doubtful)
    assert [result.doubtful for result in merge(["run"]).results] == [True, False]


def test_a_statement_of_the_old_format_cannot_leave_out_the_strict_figures(doubtful, original):
    forger = Forger(Path("run"))
    ((name, totals),) = forger.read("signature.json")["totals"].items()
    del totals["strict_pass_rate"]
    forger.sign_again(original.forger, format=1, totals={name: totals})
    assert [fault.subject for fault in verify("run").faults] == [name]


def test_an_answer_that_could_not_be_scored_stays_marked_once_it_is(project, monkeypatch):
    async def fail(*_):
        raise SandboxError("The sandbox would not start.")

    with ChatServer([RIGHT]) as server:
        with monkeypatch.context() as broken:
            broken.setattr(project.scorer, "ascore_reply", fail)
            project.run(server, run_dir="run", mcp_delta=False)
        assert verify("run", allow_unsigned=True).faults == []
        project.run(server, run_dir="run", mcp_delta=False)
    (arm,) = summarize(load_run("run")).runs
    assert arm.pass_rate == 1
    assert arm.strict_pass_rate == 0
    assert len(server.asked) == 1


def test_sign_declares_what_the_folder_holds(doubtful, original):
    Path("run/notes.txt").write_text("Notes.", "utf-8")
    told = command("sign", "run", "--key", original.key).stdout
    assert "every error in its server's words" in told
    assert load_run("run").manifest.models[0].endpoint in told
    assert "these other files: notes.txt" in told
