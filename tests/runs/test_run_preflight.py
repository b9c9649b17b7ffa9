"""Whatever can be found before spending is found then, and all at once."""

from pathlib import Path

import pytest

from bnevals_core import NoSandboxError, RefusedError, Scorer
from support.corpora import greeting
from support.engines import copy_engine
from support.project import RIGHT, WRONG, outcomes, spec
from support.strict_servers import ChatServer, OllamaServer

PLUGIN = """
from bnevals_core import Provider, Turn, hookimpl

class Hosted(Provider):
    name, key_name = "hosted", "HOSTED_KEY"

    @property
    def endpoint(self):
        return f"https://{self.model}.invalid"

    async def complete(self, conversation, tools):
        if conversation.case_id == "c00":
            raise KeyError(self.key)
        return Turn(text="<p>{{ name }}</p>") if conversation.case_id == "c01" else "a string"

class Other(Hosted):
    name, key_name = "other", "OTHER_KEY"

@hookimpl
def bnevals_providers():
    return [Hosted, Other]
"""


def test_every_problem_is_listed_at_once_and_nothing_is_spent(project):
    env = project.install_plugin("hosted", PLUGIN)
    project.write(
        {
            "prompts/regex.json": greeting(id="regex", assertions=[{"type": "renders_matches", "value": "("}]),
            "prompts/typo.json": greeting(id="typo", contxt={}),
            "file": "",
        }
    )
    with OllamaServer(models=["small"]) as ollama, ChatServer() as server:
        ollama.capabilities = ["completion"]
        models = ["hosted:a", "other:b", "ollama:absent:7b", "ollama:small", "olama:x", "bare", spec(server, "nope")]
        models += [spec(server), spec(server)]
        done = project.cli(
            ",".join(models), "--ollama-url", ollama.url, "--out", "file/out.md", "--out", "a.pdf", env=env
        )
    assert (done.returncode, done.stdout, ollama.asked, server.asked) == (2, "", [], [])
    for told in (
        *("regex.json", "typo.json", "HOSTED_KEY", "OTHER_KEY", "billed apart", "ollama:MODEL is free"),
        *("ollama pull absent:7b", "--no-mcp-delta", "Did you mean 'ollama'", "provider:model", "'nope'"),
        *("named twice", "file/out.md", "a.pdf"),
    ):
        assert told in done.stderr
    assert not Path(".bn-evals").exists()


def test_a_failing_reference_stops_the_run_before_any_request(project):
    project.write({"fixtures/c00.html": WRONG})
    with ChatServer() as server, pytest.raises(RefusedError, match=r"c00\.html.*fails its own case"):
        project.run(server)
    assert not server.asked


def test_an_empty_tool_list_refuses_the_run(project, tmp_path):
    packages = copy_engine(tmp_path / "engine/packages")
    (packages / "mcp/index.js").write_text("export const handleMessage = () => ({ result: { tools: [] } });", "utf-8")
    with (
        Scorer(engine=packages) as project.scorer,
        ChatServer() as server,
        pytest.raises(RefusedError, match="offers no tools") as refusal,
    ):
        project.run(server, out=[tmp_path / "results.pdf"])
    assert "--no-mcp-delta" in str(refusal.value)
    assert "results.pdf" in str(refusal.value)


def test_model_written_cases_need_the_flag_and_mark_the_run(project):
    project.cases(1, author="model")
    with ChatServer([RIGHT]) as server:
        with pytest.raises(RefusedError, match="--allow-generated"):
            project.run(server)
        assert project.run(server, allow_generated=True).manifest.demonstration


def test_one_key_is_refused_for_two_hosts(project):
    done = project.cli("hosted:a,hosted:b", env=project.install_plugin("hosted", PLUGIN) | {"HOSTED_KEY": "k" * 20})
    assert (done.returncode, "never goes to two hosts" in done.stderr) == (2, True)


def test_a_key_goes_to_a_lone_local_server_but_never_to_two(project, monkeypatch):
    monkeypatch.setenv("OPENWEIGHT_API_KEY", "the-key-of-one-server\n")
    with ChatServer([RIGHT], key="the-key-of-one-server") as keyed:
        assert outcomes(project.run(keyed)) == ["pass", "pass"]
    with ChatServer([RIGHT]) as one, ChatServer([RIGHT]) as two:
        project.run(one, two)
    assert not any("authorization" in request.headers for request in one.requests + two.requests)


def test_a_plugins_exception_is_an_error_without_a_traceback_or_its_key(project):
    project.cases(3)
    env = project.install_plugin("hosted", PLUGIN) | {"HOSTED_KEY": "canary-0123456789"}
    done = project.cli("hosted:a", "--no-mcp-delta", "--out", "out.json", env=env)
    assert [result["outcome"] for result in project.json("out.json")["runs"][0]["results"]] == [
        "error",
        "pass",
        "error",
    ]
    assert (done.returncode, "KeyError" in done.stderr, "not a Turn" in done.stderr) == (3, True, True)
    assert "canary" not in done.stdout + done.stderr + project.stored()


def test_a_broken_plugin_stops_only_the_runs_that_need_it(project):
    env = project.install_plugin("shaky", "raise ImportError('no libshaky')")
    with ChatServer([RIGHT]) as server:
        assert project.cli(server, env=env).returncode == 0
    done = project.cli("shaky:m", env=env)
    assert (done.returncode, "no libshaky" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("plan", "told"),
    [
        ({"tiers": ["T4"]}, "--tier T4 matches no case"),
        ({"cases": ["c00", "typo*"]}, r"--case typo\* matches no case"),
        ({"options": {"openaiCompatible": {"sede": 1}}}, "sede: no such option"),
        ({"options": {"olama": {"seed": 1}}}, "Did you mean 'ollama'"),
        ({"num_ctx": 4096}, "--num-ctx serves only ollama:MODEL"),
        ({"ollama_url": "http://127.0.0.1:9"}, "--ollama-url serves only ollama:MODEL"),
        ({"options": {"ollama": {"think": True}}}, "no model of the run is of that provider"),
        ({"max_cost": 1}, "price of .* is unknown"),
        ({"prices": {"openai:x": (1, 1)}}, "not in --models"),
        ({"run_dir": "run", "out": ["run/cases.json"]}, "would overwrite"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(project, plan, told):
    with ChatServer() as server, pytest.raises(RefusedError, match=told):
        project.run(server, **plan)


@pytest.mark.parametrize(
    "arguments",
    [
        ("--samples", 0),
        ("--shard", "3/2"),
        ("--shard", "x"),
        ("--max-cost", "nan"),
        ("--min-pass-rate", 80),
        ("--option", "x"),
        ("--no-mcp-delta", "--arms", "tools"),
    ],
)
def test_a_bad_flag_is_named(project, arguments):
    done = project.cli("replay:none", *arguments)
    assert (done.returncode, arguments[0] in done.stderr) == (2, True)


PRESS = {"type": "after_press", "key": "Tab", "then": {"type": "selector_focused", "selector": "button"}}


@pytest.fixture
def no_browser(project, monkeypatch):
    def absent(_):
        raise NoSandboxError("Install Chromium.")

    monkeypatch.setattr("bnevals_core.isolation.sandbox.Sandbox.browser", absent)
    project.write({"prompts/keys.json": greeting(id="keys", state={}, assertions=[PRESS], hidden=[])})


def test_a_case_that_needs_a_missing_browser_is_refused(project, no_browser):
    with ChatServer() as server, pytest.raises(RefusedError, match=r"'keys' needs a browser.*Install Chromium"):
        project.run(server)


def test_the_other_cases_can_be_asked_without_one(project, no_browser):
    project.write({"fixtures/keys.html": "<p>This would fail its case.</p>"})
    with ChatServer([RIGHT]) as server:
        assert outcomes(project.run(server, cases=["c00"])) == ["pass", "pass"]
