"""The real Claude Code, which `scripts/test` installs, against a strict server. It has no network and no login."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from pathlib import Path

import pytest

from bnevals_core import RefusedError, load_run, verify
from support import offline
from support.cli import PROGRAM
from support.cloud_servers import AnthropicServer
from support.model_server import Broken, Cut, Raw, Say, require
from support.needs import missing, require_program
from support.project import RIGHT, VUE, Project, outcomes

MODEL = "claude-sonnet-5-6"
VALIDATE = "mcp__bn__validate_template"
TOKEN = "dummy-subscription-token"


class Service(AnthropicServer):
    """Also takes the fields and the system messages that Claude Code adds."""

    fields = AnthropicServer.fields | {"system", "metadata", "thinking", "context_management"}

    def __init__(self, script):
        super().__init__(script, models=[MODEL])

    def key_of(self, request):
        return request.headers.get("x-api-key") or super().key_of(request)

    def check(self, request):
        require(request.body["model"] == MODEL, "model: unknown", 404, "model_not_found")
        body = {name: value for name, value in request.body.items() if value != []}
        body["messages"] = [message for message in body["messages"] if message["role"] != "system"]
        shown = type(request)(**vars(request) | {"body": body})
        super().check(shown)
        request.prompt, request.results = shown.prompt, shown.results


def refusal(status, message, kind="invalid_request_error", headers=None):
    return Raw(status, {"type": "error", "error": {"type": kind, "message": message}}, headers or {})


def validate(*templates):
    return Say(calls=[(VALIDATE, {"template": template}) for template in templates])


class Unfinished:
    """A whole call, in a turn that never says that it is over."""

    say = validate(VUE)

    def spoil(self, events, server):
        return events[:-2]


class ClaudeProject(Project):
    def __init__(self, root, scorer, aside):
        super().__init__(root, scorer)
        self.aside = aside
        (aside / "home").mkdir()

    def model(self, url, name=MODEL, *, subscription=False, reaches_tools=True, arguments=()):
        """With `subscription`, we are given no address, and only the wrapper turns the program to `url`."""
        installed = Path(__file__).parents[2].glob(".tools/claude-code/node_modules/@anthropic-ai/*/claude")
        program = os.environ.get("BNEVALS_TEST_CLAUDE_CODE") or next(installed, None)
        env = {"HOME": str(self.aside / "home"), "PATH": "/usr/bin:/bin"}
        settings = {
            "program": str(program or missing("Claude Code is not installed: run scripts/test")),
            "bwrap": require_program("bwrap"),
            "log": str(self.aside / "starts"),
            "env": env | ({"ANTHROPIC_BASE_URL": url} if subscription else {}),
            "reaches_tools": reaches_tools,
            "arguments": arguments,
        }
        (self.aside / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
        command = shlex.join([sys.executable, "-SP", offline.__file__, str(self.aside / "settings.json")])
        options = {"command": command} | ({} if subscription else {"base_url": url})
        return {"model": f"claude-code:{name}", "options": options}

    def one(self, script, arm="tools", settings=None, **plan):
        with Service(script) as server:
            model = self.model(server.url, **settings or {})
            (result,) = self.run(model, **{"arms": [arm], "retries": 0} | plan).results
        return result, server

    @property
    def starts(self):
        lines = (self.aside / "starts").read_text("utf-8").splitlines()
        return [start for start in map(json.loads, lines) if "--print" in start["arguments"]]


@pytest.fixture
def project(tmp_path, tmp_path_factory, monkeypatch, scorer):
    aside = tmp_path_factory.mktemp("aside")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(aside / "config"))
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN", raising=False)
    return ClaudeProject(tmp_path, scorer, aside)


def test_a_run_has_only_the_arms_tools_and_nothing_of_the_users(project, monkeypatch):
    secret = project.aside / "secret.txt"
    secret.write_text("canary-file", encoding="utf-8")
    (project.aside / "home/.claude").mkdir()
    (project.aside / "home/.claude/CLAUDE.md").write_text("canary-instructions", encoding="utf-8")
    project.write({"CLAUDE.md": "canary-instructions"})
    project.cases(1, prompt=f"Case 0: show the name in a paragraph, as in @{secret}")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "canary-key")
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", "canary-login")

    def script(request):
        return validate(VUE, RIGHT) if request.tools and not request.results else Say(RIGHT, output_tokens=7)

    with Service(script) as server:
        finished = project.run(project.model(server.url), run_dir="run", max_tokens=4321)
        assert outcomes(project.run(project.model(server.url), run_dir="run", max_tokens=4321)) == ["pass"] * 2
    assert len(server.asked) == 3
    assert "canary" not in repr([server.requests, project.starts])
    offered = {tuple(sorted(tool["name"] for tool in request.body.get("tools", []))) for request in server.asked}
    assert offered == {(), tuple(sorted(f"mcp__bn__{name}" for name in finished.manifest.arm("tools").tool_names))}
    assert {request.body["max_tokens"] for request in server.asked} == {4321}
    plain, tools = finished.results
    assert {request.prompt for request in server.asked} == {plain.prompt, tools.prompt}
    first, last = tools.exchanges
    assert [call.name for call in first.turn.tool_calls] == ["validate_template"] * 2
    seen = next(request.results for request in server.asked if request.results)
    assert seen == [result.text for result in first.results] and seen[0] != seen[1]
    assert tools.first_draft_drift and not tools.doubtful
    assert (last.turn.usage.output_tokens, last.turn.model, last.cost) == (7, MODEL, None)
    assert finished.manifest.models[0].agent.startswith("2.")
    assert not verify("run", allow_unsigned=True, engine="bundled").faults


@pytest.mark.parametrize(
    ("steps", "stage", "stop"),
    [
        ([Say(RIGHT, stop="length")], "generate", "length"),
        ([Say("")], "extract", "end"),
        ([Say("No.", stop="refusal")], "generate", "refusal"),
        ([Say(calls=[(VALIDATE, '{"templ')])], "generate", "malformed_call"),
        ([validate(VUE), refusal(400, "prompt is too long: 250000 tokens > 200000 maximum")], "generate", "context"),
        ([validate(VUE)] * 3, "generate", "end"),
    ],
    ids=["cut at the limit", "empty", "refused", "broken call", "full window", "too many rounds"],
)
def test_the_models_fault_ends_the_draw_though_the_program_would_ask_again(project, steps, stage, stop):
    result, _ = project.one([*steps, RIGHT], max_tool_rounds=2)
    assert (result.score.failed_at, result.exchanges[-1].turn.stop, result.doubtful) == (stage, stop, False)
    assert len(result.exchanges) == len(steps)


@pytest.mark.parametrize(
    ("step", "doubtful"),
    [
        (Cut(RIGHT, clean=True), True),
        (Broken("flux", RIGHT), True),
        (Unfinished(), True),
        (refusal(529, "Overloaded", "overloaded_error"), False),
    ],
    ids=["cut", "broken", "cut after a call", "busy"],
)
def test_only_we_ask_again_and_a_lost_reply_is_doubtful(project, step, doubtful):
    def script(request):
        return RIGHT if len(project.starts) > 1 else step

    result, _ = project.one(script, retries=1)
    assert (result.outcome, result.doubtful, len(result.attempts)) == ("pass", doubtful, 1)


def test_a_whole_answer_stands_if_its_stream_is_then_cut(project):
    class LacksItsLastEvent:
        say = RIGHT

        def spoil(self, events, server):
            return events[:-1]

    result, _ = project.one([LacksItsLastEvent(), VUE], arm="plain")
    assert (result.outcome, result.attempts) == ("pass", ())


def test_a_tool_that_it_does_not_have_is_not_run(project):
    marker = project.aside / "ran"
    calls = [("Bash", {"command": f"touch {marker}"}), ("validate_template", {"template": VUE})]
    result, server = project.one([Say(calls=calls), RIGHT])
    assert result.outcome == "pass" and not marker.exists()
    assert all("no such tool" in answer.text for answer in result.exchanges[0].results)
    assert all("No such tool" in text for text in server.asked[1].results)


def test_a_call_written_as_text_is_run_as_for_any_model(project):
    result, server = project.one([json.dumps({"name": "validate_template", "arguments": {"template": VUE}}), RIGHT])
    assert result.outcome == "pass" and result.exchanges[0].recovered
    assert result.exchanges[0].results[0].text in server.asked[1].results[0]


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"reaches_tools": False}, "it lacks check_expression"), ({"arguments": ["--tools", "Read"]}, "also has")],
)
def test_other_tools_than_the_arms_make_the_sample_an_error(project, settings, words):
    result, _ = project.one([RIGHT], settings=settings)
    assert words in result.error


def test_it_does_not_turn_to_another_model(project):
    with Service([RIGHT]) as server:
        server.models = ["claude-sonnet-5-5"]
        (result,) = project.run(project.model(server.url, "sonnet"), arms=["plain"]).results
    assert result.outcome == "error" and not result.doubtful
    assert {request.body["model"] for request in server.requests} == {MODEL}


def test_the_preflight_gives_the_command_that_signs_in(project):
    with pytest.raises(RefusedError, match=r"CLAUDE_CONFIG_DIR=\S+/bn-evals/claude-code .* auth login"):
        project.run(project.model("http://127.0.0.1:9", subscription=True))
    with pytest.raises(RefusedError, match="leave out --seed"):
        project.run(project.model("http://127.0.0.1:9"), seed=1)
    with pytest.raises(RefusedError, match="There is no program"):
        project.run({"model": "claude-code:sonnet", "options": {"command": str(project.aside / "none")}})


RESETS = int(time.time()) + 7200
AT_THE_LIMIT = {"anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": RESETS}


def test_at_the_subscriptions_limit_the_run_stops_and_the_same_command_goes_on_even_after_an_update(
    project, monkeypatch
):
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", TOKEN)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "canary-key")
    project.cases(3)
    with Service([RIGHT, refusal(429, "limit", "rate_limit_error", AT_THE_LIMIT), RIGHT]) as server:
        server.key = TOKEN
        model, wrapper = project.model(server.url, subscription=True), project.aside / "claude"
        command, model["options"]["command"] = model["options"]["command"], str(wrapper)

        def run_as(version):
            rename = rf"s/[0-9.]+( \(Claude Code)/{version}\1/; s/(claude_code_version...)[0-9.]+/\1{version}/"
            wrapper.write_text(f"#!/bin/sh\n{command} \"$@\" | sed -uE '{rename}'\n", encoding="utf-8")
            wrapper.chmod(0o755)
            return project.run(model, arms=["plain"], concurrency=1, run_dir="run")

        stopped = run_as("9.0.1")
        assert sorted(outcomes(stopped)) == ["error", "error", "pass"]
        assert all(time.strftime("%H:%M", time.localtime(RESETS)) in r.error for r in stopped.results if r.error)
        run_as("9.0.2")
        finished = run_as("9.0.3")
    assert [(result.outcome, result.doubtful) for result in finished.results] == [("pass", False)] * 3
    assert len(server.asked) == 4
    assert finished.manifest.models[0].agent == "9.0.1, 9.0.2"
    assert sorted(result.exchanges[0].agent for result in finished.results) == ["9.0.1", "9.0.2", "9.0.2"]
    assert TOKEN not in project.stored() and "canary" not in repr(project.starts)


@pytest.mark.parametrize(("arm", "turns"), [("plain", [RIGHT]), ("tools", [validate(VUE), RIGHT])])
def test_no_sample_begins_on_extra_usage_which_is_billed(project, monkeypatch, arm, turns):
    class PastTheLimit(Service):
        def respond(self, request):
            reply = super().respond(request)
            return replace(reply, headers={**reply.headers, **AT_THE_LIMIT, **extra_usage})

    extra_usage = {"anthropic-ratelimit-unified-overage-status": "allowed"}
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", TOKEN)
    project.cases(2)
    with PastTheLimit(turns) as server:
        stopped = project.run(project.model(server.url, subscription=True), arms=[arm], concurrency=1)
    assert sorted((r.outcome, r.doubtful) for r in stopped.results) == [("error", False), ("pass", False)]
    assert len(server.asked) == len(turns)


def is_running(group):
    states = subprocess.run(["ps", "-eo", "pgid=,stat="], capture_output=True, encoding="ascii", check=True).stdout
    return any(line.split()[0] == str(group) and "Z" not in line for line in states.splitlines())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_us_and_a_conversation_that_is_begun_again_is_doubtful(project, ending):
    waiting = threading.Event()

    def script(request):
        if request.results and not waiting.is_set():
            waiting.set()
            server.closed.wait(120)
        return RIGHT if request.results else validate(VUE)

    with Service(script) as server:
        model = project.model(server.url)
        options = [f"--option=claude-code.{name}={value}" for name, value in model["options"].items()]
        command = [*PROGRAM, "--models", model["model"], *options, "--arms", "tools", "--run-dir", "run"]
        with subprocess.Popen([*command, "--engine", "bundled"], stderr=subprocess.PIPE) as running:
            assert waiting.wait(120)
            (start,) = project.starts
            assert is_running(start["group"])
            running.send_signal(ending)
            assert b"Traceback" not in running.communicate()[1]
        deadline = time.monotonic() + 60
        while is_running(start["group"]):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        project.run(model, arms=["tools"], run_dir="run")
    (result,) = load_run("run").results
    assert (result.outcome, result.doubtful, len(result.exchanges)) == ("pass", True, 2)
    assert not verify("run", allow_unsigned=True, engine="bundled").faults


@pytest.mark.ollama
def test_it_asks_a_real_model_on_ollama(project):
    url = os.environ.get("BNEVALS_TEST_OLLAMA_URL") or missing("Set BNEVALS_TEST_OLLAMA_URL=$(scripts/ollama start)")
    # The model would take half a minute to read the program's own system prompt.
    model = project.model(url, "granite-tools", arguments=["--system-prompt", "Be brief."])
    (result,) = project.run(model, arms=["plain"], max_tokens=8).results
    assert result.score, result.error
    assert result.exchanges[0].turn.usage.input_tokens > 0
