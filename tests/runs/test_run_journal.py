"""A run is never lost, and nothing is paid for twice."""

import json
import resource
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bnevals_core import BnEvalsError, RefusedError, load_run
from bnevals_core.stats.summary import summarize
from support.project import RIGHT, careful, case_number, essence, outcomes, spec
from support.stored_runs import write_run
from support.strict_servers import ChatServer, OllamaServer, Raw

STORED = Path(__file__).parents[1] / "data" / "run-format-1"


def turns_in(journal):
    return sum(b'"kind":"turn"' in line for line in journal.split(b"\n") if is_json(line))


def is_json(line):
    try:
        return bool(json.loads(line))
    except ValueError:
        return False


def test_a_journal_cut_at_any_byte_resumes_to_the_same_run(project):
    project.cases(2)
    with ChatServer(careful) as server:
        unbroken = project.run(server, run_dir="run")
        path = Path("run/journal.jsonl")
        whole = path.read_bytes()
        ends = [at + step for at, byte in enumerate(whole) if byte == ord("\n") for step in (0, 1)]

        @settings(max_examples=40, suppress_health_check=list(HealthCheck))
        @given(st.integers(0, len(whole)) | st.sampled_from(ends))
        def resumes(cut):
            path.write_bytes(whole[:cut])
            assert len(load_run("run").results) == 4
            server.asked.clear()
            assert essence(project.run(server, run_dir="run")) == essence(load_run("run")) == essence(unbroken)
            assert len(server.asked) == turns_in(whole) - turns_in(whole[:cut])
            assert all(map(is_json, path.read_bytes().splitlines()))

        resumes()


def test_a_damaged_line_costs_only_its_own_question(project):
    project.cases(3)
    with ChatServer([RIGHT]) as server:
        project.run(server, run_dir="run")
        path = Path("run/journal.jsonl")
        path.write_bytes(path.read_bytes().replace(b'"kind":"turn"', b"\0" * 13, 1))
        assert outcomes(load_run("run")).count("error") == 1
        resumed = project.run(server, run_dir="run")
    assert outcomes(resumed) == ["pass"] * 6
    assert len(server.asked) == 7
    assert sum(result.doubtful for result in resumed.results) == 1


def test_killed_twice_the_same_command_finishes_and_marks_the_two_lost_draws(project):
    project.cases(4)
    running = []

    def script(request):
        if len(server.asked) in (3, 8):
            running[-1].kill()
        return careful(request)

    with ChatServer(script) as server:
        for _ in range(3):
            running.append(project.start(server, "--concurrency", "1"))
            _, told = running[-1].communicate()
            (folder,) = Path(".bn-evals").glob("0*")
            with (folder / "journal.jsonl").open("ab") as journal:
                journal.write(b'{"format":1,"kind":"tu')
        assert [process.returncode for process in running] == [-signal.SIGKILL, -signal.SIGKILL, 0]
        assert f"Run folder: {folder}" in told
        assert len(server.asked) == 12 + 2
        unbroken = project.run(server)
    assert essence(load_run(folder)) == essence(unbroken)
    assert [attempt.cause for result in load_run(folder).results for attempt in result.attempts] == ["in_flight"] * 2
    assert unbroken.folder != folder


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_second_process_is_refused_and_an_interrupt_exits_130(project, number):
    asked, release = threading.Event(), threading.Event()
    with ChatServer(lambda _: asked.set() or (release.wait(60) and RIGHT)) as server:
        first = project.start(server)
        try:
            assert asked.wait(60)
            with pytest.raises(RefusedError, match="Another bn-evals"):
                project.run(server)
            first.send_signal(number)
            _, told = first.communicate(timeout=30)
        finally:
            release.set()
            first.kill()
    assert first.returncode == 130
    assert "Traceback" not in told
    assert "same command" in told
    (folder,) = Path(".bn-evals").glob("0*")
    assert {attempt.kind for result in load_run(folder).results for attempt in result.attempts} == {"not_served"}


def test_a_full_disk_stops_the_run_and_the_same_command_finishes_it(project):
    project.cases(20)
    with ChatServer([RIGHT]) as server:
        limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (25_000, 25_000))  # noqa: E731
        process = project.start(server, "--concurrency", "1", "--samples", "3", preexec_fn=limit)
        _, told = process.communicate()
        assert (process.returncode, "Traceback" in told, "make room" in told) == (3, False, True)
        assert outcomes(project.run(server, samples=3)) == ["pass"] * 120
    assert len(server.asked) <= 122


def test_a_run_dir_pays_only_for_what_is_new(project):
    with ChatServer([RIGHT], models=["m", "n"]) as server, ChatServer([RIGHT]) as other:

        def asked(*models, **plan):
            before = len(server.asked) + len(other.asked)
            project.run(*models, **{"run_dir": "run", "mcp_delta": False} | plan)
            return len(server.asked) + len(other.asked) - before

        assert [asked(server, samples=5), asked(server, samples=5), asked(server, samples=6)] == [5, 0, 1]
        assert asked(server, spec(server, "n")) == 1
        assert [asked(server, mcp_delta=True), asked(other), asked(server, temperature=0.1)] == [1, 1, 1]
        assert [asked(server, max_tokens=99), asked(server, seed=1), asked(spec(server) + "?deployment=b")] == [1, 1, 1]
        assert asked("openaiCompatible:m", base_url=server.url, timeout=9, concurrency=2) == 0
        project.cases(1, prompt="Greet.")
        assert asked(server) == 1
        project.cases(1)
        assert asked(server) == 0


def test_a_changed_assertion_or_fixture_only_rescores(project):
    with ChatServer(careful) as server:
        assert outcomes(project.run(server, run_dir="run")) == ["pass", "pass"]
        project.cases(1, hidden=None, assertions=[{"type": "renders_contains", "value": "<b>"}])
        project.write({"fixtures/c00.html": "<b>{{ name }}</b>"})
        assert outcomes(project.run(server, run_dir="run")) == outcomes(load_run("run")) == ["fail", "fail"]
    assert len(server.asked) == 3


def test_the_same_command_resumes_errors_and_starts_anew_once_finished(project):
    project.cases(2)
    down = [True]
    with ChatServer(lambda request: Raw(400, "no") if down and case_number(request) else RIGHT) as server:
        first = project.run(server, mcp_delta=False)
        down.clear()
        second, third = (project.run(server, mcp_delta=False) for _ in range(2))
    assert first.folder == second.folder != third.folder
    assert [case_number(request) for request in server.asked].count(0) == 2


def test_a_disk_too_full_to_start_on_is_a_refusal_that_names_the_folder(project):
    with ChatServer([RIGHT]) as server:
        limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))  # noqa: E731
        process = project.start(server, "--run-dir", "run", preexec_fn=limit)
        _, told = process.communicate()
    assert (process.returncode, "Cannot keep a run in run" in told, server.asked) == (2, True, [])


def test_a_run_that_died_writing_its_report_is_not_paid_for_again(project):
    def script(_):
        Path("out.json").mkdir(exist_ok=True)
        return RIGHT

    with ChatServer(script) as server:
        with pytest.raises(BnEvalsError, match="cannot be written") as failure:
            project.run(server, out=["out.json"])
        Path("out.json").rmdir()
        assert outcomes(project.run(server, out=["out.json"])) == ["pass", "pass"]
    assert (len(server.asked), isinstance(failure.value, RefusedError)) == (2, False)


def test_the_folder_of_runs_names_its_newest(project):
    with ChatServer([RIGHT]) as server:
        *_, newest = (project.run(server).folder for _ in range(2))
    with pytest.raises(RefusedError, match=f"newest is {newest}"):
        load_run(".bn-evals")


def test_a_finished_run_that_lost_its_end_is_resumed(project):
    with ChatServer([RIGHT]) as server:
        folder = project.run(server).folder
        (folder / "journal.jsonl").write_bytes((folder / "journal.jsonl").read_bytes()[:-9])
        assert (project.run(server).folder, len(server.asked)) == (folder, 2)


def test_a_run_dir_of_another_engine_is_refused(project):
    with ChatServer([RIGHT]) as server:
        manifest = project.run(server, run_dir="run").manifest.model_dump()
        project.write({"run/manifest.json": manifest | {"engine": manifest["engine"] | {"name": "npm", "digest": "0"}}})
        with pytest.raises(RefusedError, match="never mixes"):
            project.run(server, run_dir="run", samples=2)
    assert len(server.asked) == 2


def test_answers_of_two_ollama_digests_are_never_mixed(project):
    project.cases(2)
    with OllamaServer([RIGHT]) as server:
        plan = {"ollama_url": server.url, "run_dir": "run", "mcp_delta": False}
        project.run("ollama:m", **plan)
        server.digest = "e" * 64
        assert project.run("ollama:m", **plan).manifest.models[0].digest == server.digest
        assert len(server.asked) == 4
        server.script = lambda _: setattr(server, "digest", "f" * 64) or RIGHT
        assert outcomes(project.run("ollama:m", samples=2, **plan)) == ["pass", "error"] * 2


def test_the_default_folder_ignores_itself_in_git(project):
    with ChatServer([RIGHT]) as server:
        project.run(server)
    subprocess.run(["git", "init", "-q"], check=True)
    assert subprocess.check_output(["git", "status", "--porcelain"], encoding="utf-8") == "?? prompts/\n"


@pytest.mark.parametrize("name", ["mine/notes.txt", "mine/manifest.json", "mine/cases.json", "mine"])
def test_what_is_not_a_run_is_never_written_to(project, name):
    project.write({name: {"name": "my app"}})
    before = sorted(project.root.rglob("*")), project.stored()
    with ChatServer() as server, pytest.raises(RefusedError, match="mine"):
        project.run(server, run_dir="mine")
    assert (sorted(project.root.rglob("*")), project.stored()) == before


@pytest.mark.parametrize("name", ["manifest.json", "journal.jsonl"])
def test_a_newer_format_is_refused_and_left_alone(project, name):
    with ChatServer([RIGHT]) as server:
        project.run(server, run_dir="run")
        path = Path("run", name)
        path.write_bytes(
            path.read_bytes().replace(b'"format":3', b'"format":4').replace(b'"format": 3', b'"format": 4')
        )
        before = project.stored()
        with pytest.raises(RefusedError, match=r"format 4.*Upgrade"):
            load_run("run")
        with pytest.raises(RefusedError, match=r"format 4.*Upgrade"):
            project.run(server, run_dir="run", samples=2)
    assert project.stored() == before


def test_a_whole_run_written_anew_can_be_resumed(project):
    project.cases(2)
    with ChatServer(careful) as server:
        first = project.run(server)
        assert write_run(first, "copy").results == load_run("copy").results == first.results
        assert project.run(server, run_dir="copy").results == first.results
    assert len(server.asked) == 6


def test_a_stored_run_of_format_1_opens_whole(tmp_path):
    stored = load_run(shutil.copytree(STORED, tmp_path / "run"))
    assert outcomes(stored) == ["pass", "fail", "error", "pass", "pass", "fail"]
    assert [result.score and result.score.failed_at for result in stored.results][1::4] == ["assertions", "generate"]
    native, written = stored.results[3:5]
    assert not native.exchanges[0].recovered
    assert written.exchanges[0].recovered
    assert (native.first_draft_drift, native.exchanges[0].results[0].is_error) == (["vue"], True)
    assert (native.score.html, "Case 0" in native.prompt) == ("<p>Zoë</p>", True)
    assert "overloaded" in stored.results[2].error
    assert stored.cases["c00"]["hidden"][0]["context"] == {"name": "Bo"}
    assert [arm.spending.input_tokens for arm in summarize(stored).runs] == [20, 50]
