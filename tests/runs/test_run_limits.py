"""No gate is lost between the config file and the flags, and no spending between one command and the next."""

import asyncio
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

import pytest

from bnevals_core import Plan, RefusedError, Tool, ToolCall, ToolResult, Turn, load_plan, summarize
from bnevals_core.isolation.pool import Failure
from bnevals_core.model.arm import Arm
from bnevals_core.model.conversation import Exchange
from bnevals_core.runs.scoring import other_tool_answer
from support.project import RIGHT, WRONG, outcomes
from support.strict_servers import ChatServer, Raw, Say


@pytest.mark.parametrize(
    ("line", "flag", "merged"),
    [
        ("min_pass_rate = { plain = 0.9 }", {"tools": 0.5}, {"plain": 0.9, "tools": 0.5}),
        ("min_pass_rate = { tools = 0.9 }", {"tools": 0.5}, {"tools": 0.5}),
        ("min_pass_rate = 0.9", {"tools": 0.5}, {"*": 0.9, "tools": 0.5}),
        ("min_lift = { tools = 0.2 }", 0.1, {"tools": 0.2, "*": 0.1}),
        ("min_lift = 0.2", 0.1, {"*": 0.1}),
        ('must_help = ["tools"]', ["checkers"], ["tools", "checkers"]),
    ],
)
def test_a_flag_replaces_only_the_files_gate_on_the_same_arm(tmp_path, line, flag, merged):
    name, config = line.split()[0], tmp_path / "bn-evals.toml"
    config.write_text(line, encoding="utf-8")
    assert getattr(load_plan(config, models=["any:one"], **{name: flag}), name) == merged


def test_the_files_gate_still_fails_beside_a_flags(project):
    project.write({"bn-evals.toml": "min_pass_rate = { plain = 0.9 }"})
    with ChatServer(lambda request: RIGHT if request.tools else WRONG) as server:
        done = project.cli(server, "--min-pass-rate", "tools=0.5")
    assert (done.returncode, done.stderr.count("Gate passed"), done.stderr.count("Gate FAILED")) == (1, 1, 1)


@pytest.mark.parametrize("line", ["must_help = []", "min_pass_rate = {}", "min_lift = {}"])
def test_an_empty_gate_in_the_file_is_refused(tmp_path, line):
    (tmp_path / "bn-evals.toml").write_text(line, encoding="utf-8")
    with pytest.raises(RefusedError, match="is an empty gate"):
        load_plan(tmp_path / "bn-evals.toml", models=["any:one"])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--must-help", ""], "it is empty"),
        (["--min-lift", "tools=0.5", "--min-lift", "tools=0.1"], "two gates for tools"),
        (["--min-pass-rate", "0.5", "--min-pass-rate", "0.1"], "two gates for every arm"),
    ],
)
def test_an_empty_flag_and_two_gates_for_one_arm_are_refused(project, flags, words):
    done = project.cli("any:one", *flags)
    assert (done.returncode, words in done.stderr) == (2, True)


PLAN = {"arms": [{"name": "docs", "docs": "llms.txt"}], "run_dir": "run", "concurrency": 1}


def test_replaced_answers_count_towards_the_limit_and_the_reported_cost(project):
    project.cases(2)
    with ChatServer([Say(RIGHT, input_tokens=0, output_tokens=1000)]) as server:
        for draft in ("one", "two", "three"):
            project.write({"llms.txt": draft})
            finished = project.run(server, max_cost=2.5, prices={"openaiCompatible:m": (0, 1000)}, **PLAN)
    assert (len(server.asked), outcomes(finished)) == (3, ["error", "error"])
    summary = summarize(finished)
    assert (summary.spending.cost, summary.replaced.cost) == pytest.approx((3, 3))


@pytest.mark.parametrize(
    "reply",
    [Say(RIGHT, input_tokens=0, output_tokens=1000), Raw(200, {"choices": [{"message": {"content": RIGHT}}]})],
    ids=["without a price", "without a count"],
)
def test_so_do_those_that_were_stored_without_a_cost(project, reply):
    project.write({"llms.txt": "one"})
    with ChatServer([reply]) as server:
        project.run(server, **PLAN)
        Path("llms.txt").write_text("two", encoding="utf-8")
        finished = project.run(server, max_cost=0.5, prices={"openaiCompatible:m": (0, 1000)}, **PLAN)
    assert (len(server.asked), "--max-cost" in finished.results[0].error) == (1, True)


def test_a_providers_flag_is_given_like_a_field_and_a_misspelt_one_is_named(tmp_path):
    assert Plan(models=["ollama:m"], num_ctx=4096, ollama_url=None).provider_flags == {"num_ctx": 4096}
    (tmp_path / "bn-evals.toml").write_text("numctx = 4096", encoding="utf-8")
    with pytest.raises(RefusedError, match="Did you mean num_ctx"):
        load_plan(tmp_path / "bn-evals.toml", models=["ollama:m"])


@pytest.mark.parametrize(("words", "told"), [(["--numctx", "9"], "'--num-ctx'"), (["stray"], "extra argument (stray)")])
def test_a_word_that_is_no_flag_of_the_core_or_of_a_provider_is_refused(project, words, told):
    done = project.cli("any:one", *words)
    assert (done.returncode, told in done.stderr) == (2, True)


class OutOfTime:
    """A pool in which every job meets a limit. A real one would take seconds to."""

    def submit(self, _job, read):
        future = Future()
        future.set_result(read(Failure("it ran out of time")))
        return future


@pytest.mark.parametrize(("is_error", "differs"), [(True, None), (False, "render_preview")])
def test_a_call_that_runs_away_again_is_the_same_whichever_limit_stops_it(is_error, differs):
    call = ToolCall(name="render_preview", arguments={})
    stored = ToolResult(call=call, text="The call failed: it ran out of memory", is_error=is_error)
    arm = Arm(name="tools", tools=[Tool(name=call.name, description="", parameters={})])
    exchanges = [Exchange(turn=Turn(), results=(stored,))]
    assert asyncio.run(other_tool_answer(exchanges, arm, SimpleNamespace(pool=OutOfTime()))) == differs
