"""The command and the library as users meet them: choosing cases, cost, gates, output and event loops."""

import asyncio
import os
import pty
import re
from contextlib import suppress
from pathlib import Path

import pytest

from bnevals_core import Plan, Usage, arun, load_run, run
from bnevals_core.cli.progress import Lines
from bnevals_core.runs.cost import price_for
from bnevals_core.runs.models import resolve
from bnevals_core.runs.preview import preview
from bnevals_core.stats.summary import summarize
from support.cloud_servers import OpenAIServer
from support.corpora import greeting
from support.project import RIGHT, careful, outcomes, spec
from support.strict_servers import ChatServer, Raw, Say


def test_the_summary_goes_to_stdout_and_progress_to_stderr_in_plain_lines(project):
    project.cases(2)
    with ChatServer(careful) as server:
        done = project.cli("openaiCompatible:m", "--base-url", server.url, "--min-pass-rate", 0.5)
    assert (done.returncode, "50.0%" in done.stdout, "\x1b" in done.stderr) == (0, True, False)
    assert outcomes(load_run(re.search("Run folder: (.*)", done.stderr)[1])) == ["pass", "fail", "pass", "pass"]


def test_a_log_gets_a_line_of_progress_now_and_then(project, monkeypatch, capsys):
    monkeypatch.setattr("bnevals_core.cli.progress._SECONDS_BETWEEN_LINES", 0)
    project.cases(2)
    with ChatServer(careful) as server:
        run(Plan(models=[spec(server)]), scorer=project.scorer, progress=Lines())
    assert "4/4, 3 passed, 1 failed, 0 errors" in capsys.readouterr().err


def test_a_terminal_gets_live_bars(project):
    ours, theirs = pty.openpty()
    shown = b""
    with ChatServer([RIGHT]) as server:
        process = project.start(server, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "140"})
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
        process.communicate()
    os.close(ours)
    assert (process.returncode, b"\x1b[" in shown, b"2 passed" in shown) == (0, True, True)


def test_a_rate_under_the_gate_exits_1(project):
    project.cases(2)
    with ChatServer(careful) as server:
        done = project.cli(server, "--min-pass-rate", 0.51)
    assert done.returncode == 1
    assert "(plain) passed 1 of 2" in done.stderr


def test_odd_text_survives_a_narrow_encoding(project):
    project.write({"prompts/c00.json": "\ufeff" + Path("prompts/c00.json").read_text("utf-8")})
    env = {"PYTHONIOENCODING": "cp1252", "PYTHONWARNDEFAULTENCODING": "1", "PYTHONWARNINGS": "always::EncodingWarning"}
    reply = RIGHT + "<i>🎉 \ud83d</i>"
    with ChatServer([reply], models=["模型"]) as server:
        done = project.cli(spec(server, "模型"), "--run-dir", "run", "--out", "a.md", "--out", "a.json", env=env)
    assert (done.returncode, re.search(r"bnevals_.*EncodingWarning", done.stderr)) == (0, None)
    assert load_run("run").results[0].exchanges[0].turn.text == reply


def test_tiers_globs_and_shards_choose_the_cases(project):
    project.cases(5)
    project.write({"prompts/form.json": greeting(id="form", tier="T4")})
    with ChatServer([RIGHT]) as server:

        def asked(**plan):
            return [result.id for result in project.run(server, mcp_delta=False, **plan).results]

        assert asked(tiers=["t4"]) == ["form"]
        assert asked(tiers=["T1"], cases=["*[01]", "form"]) == ["c00", "c01"]
        assert [asked(shard=(i, 4)) for i in (1, 2, 3, 4)] == [["c00", "c04"], ["c01", "form"], ["c02"], ["c03"]]
        assert asked(shard=(7, 7), out=["empty.md", "empty.html"]) == []


def test_a_dry_run_needs_no_key_contacts_nothing_and_writes_nothing(project):
    project.cases(3)
    with ChatServer() as server:
        done = project.cli("openai:gpt-4o", "--option", f"openai.base_url={server.url}", "--dry-run", "--samples", 2)
    assert (done.returncode, server.requests, Path(".bn-evals").exists()) == (0, [], False)
    assert done.stdout.count("Case 2: show the name") == 2
    assert re.search(r"12 requests, or up to 60 with tool rounds; estimated \$0\.\d\d, at most \$", done.stdout)


def test_a_dry_run_counts_only_what_the_folder_lacks(project):
    with ChatServer([RIGHT]) as server:
        project.run(server, run_dir="run")
        (estimate,) = asyncio.run(preview(Plan(models=[spec(server)], run_dir="run", samples=3))).estimates
    assert (estimate.reused, estimate.fewest_requests, estimate.typical_cost) == (2, 4, None)


def test_an_answer_without_token_counts_is_not_free_and_stops_a_run_with_a_limit(project):
    project.cases(3)
    plan = {"prices": {"openaiCompatible:m": (1, 1)}, "concurrency": 1}
    with ChatServer([Raw(200, {"choices": [{"message": {"content": RIGHT}}]})]) as server:
        limited = project.run(server, max_cost=5, **plan)
        assert (len(server.asked), "--max-cost cannot be kept" in limited.results[-1].error) == (1, True)
        finished = project.run(server, **plan)
    assert [(arm.passed, arm.spending.cost) for arm in summarize(finished).runs] == [(3, None), (3, None)]


def test_a_listed_model_is_priced_from_its_tokens(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "any")
    with OpenAIServer([Say(RIGHT, input_tokens=1000, output_tokens=100)], models=["gpt-4o"]) as server:
        finished = project.run("openai:gpt-4o", options={"openai": {"base_url": server.url}})
    assert [arm.spending.cost for arm in summarize(finished).runs] == pytest.approx([0.0035, 0.0035])


@pytest.mark.parametrize(
    ("prices", "cost"),
    [({}, 0.3 + 0.18 + 1.125 + 1.5), ({"sonnet": (1, 2)}, 1.2), ({"sonnet": (1, 2, 0.1, 5)}, 0.1 + 0.06 + 1.5 + 0.2)],
)
def test_cache_reads_and_writes_have_prices_of_their_own(prices, cost):
    plan = Plan(models=[{"model": "anthropic:claude-sonnet-4-5", "label": "sonnet"}], prices=prices)
    (model,), _ = resolve(plan, [])
    usage = Usage(input_tokens=1000, cached_tokens=600, cache_write_tokens=300, output_tokens=100)
    assert price_for(model, plan)(usage, None) == pytest.approx(cost / 1000)


def test_max_cost_stops_within_a_request_and_a_higher_one_resumes(project):
    project.cases(20)
    with ChatServer([Say(RIGHT, input_tokens=0, output_tokens=1000)]) as server:
        plan = {"prices": {"openaiCompatible:m": (0, 1000)}, "concurrency": 16}
        stopped = project.run(server, max_cost=9.5, **plan)
        assert len(server.asked) == 10
        assert sum("--max-cost" in (result.error or "") for result in stopped.results) == 30
        project.run(server, max_cost=9.5, **plan)
        assert len(server.asked) == 10
        assert outcomes(project.run(server, max_cost=100, **plan)) == ["pass"] * 40
    assert len(server.asked) == 40


def test_the_library_works_inside_a_running_loop_and_prints_nothing(project, capfd):
    async def notebook(plan):
        return run(plan), await arun(plan, scorer=project.scorer)

    with ChatServer(careful) as server:
        blocking, awaited = asyncio.run(notebook(Plan(models=[spec(server)], out=["out.md"])))
    assert outcomes(blocking) == outcomes(awaited) == ["pass", "pass"]
    assert load_run(awaited.folder) == awaited
    assert (capfd.readouterr(), Path("out.md").exists()) == (("", ""), True)
