"""Providers in runs as a user starts them, with the real tool loop and the real sandbox."""

import json
import re
from contextlib import ExitStack
from pathlib import Path

from bnevals_core.plugins import loader
from bnevals_core.testing import Loopback
from support.cli import bn_evals
from support.project import RIGHT, WRONG, Project
from support.provider_session import SERVERS
from support.strict_servers import ChatServer, Raw, Say

CASE = {"id": "a", "tier": "T1", "prompt": "Show x.", "context": {"x": 41}}


def repaired_by_tools(request):
    if not request.tools:
        return "<p>nothing</p>"
    return "<p>{{ x }}</p>" if request.results else Say("\ud83d", [("validate_template", {"template": "<p>{{ x </p>"})])


def test_each_provider_runs_the_tool_loop_and_gets_only_its_own_key(tmp_path):
    (tmp_path / "prompts").mkdir()
    case = {**CASE, "assertions": [{"type": "renders_contains", "value": "41"}]}
    (tmp_path / "prompts/a.json").write_text(json.dumps(case), encoding="utf-8")
    keys = {name: f"canary-0123456789-of-{name}-only" for name in SERVERS if name != "ollama"}
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(cls(repaired_by_tools, key=keys.get(name))) for name, cls in SERVERS.items()
        }
        models = ",".join(f"{name}:m@{server.url}" for name, server in servers.items())
        env = {loader.provider(name).key_name: key for name, key in keys.items()}
        done = bn_evals("--models", models, "--out", "out.json", cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stderr
    assert [delta["lift"] for delta in json.loads((tmp_path / "out.json").read_bytes())["deltas"]] == [1] * 5
    for name, server in servers.items():
        assert len(server.asked) == 3
        assert [owner for owner, key in keys.items() if key in repr(server.requests)] == [name] * (name in keys)
    assert not any(b"canary" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_failing_run_shows_no_key_and_no_address_and_imports_no_sdk(tmp_path):
    project = Project(tmp_path, None)
    path = "/canary0123456789/v1"
    with ChatServer(routes={f"{path}/models": Raw(404, "")}) as server:
        server.chat_path = f"{path}/chat/completions"
        unknown = Raw(400, {"error": f"No route to {server.root}{path} by way of 10.1.2.3:99, for canary-in-a-list"})
        server.script = lambda request: unknown if request.tools else Raw(500, {"error": f"XML syntax error {unknown}"})
        outs = [f"out.{kind}" for kind in ("html", "md", "csv", "xml", "json")]
        done = project.cli(
            "openaiCompatible:m",
            *("--base-url", server.root + path),
            *("--option", 'openaiCompatible.extra_body={"fallbacks": [{"api_key": "canary-in-a-list"}]}'),
            *(word for out in outs for word in ("--out", out)),
            cwd=tmp_path,
            env={"PYTHONPROFILEIMPORTTIME": "1"},
        )
    assert done.returncode == 3, done.stderr
    assert len(server.asked) == 2
    assert "canary" not in project.stored() + done.stdout + done.stderr
    texts = {out: (tmp_path / out).read_text("utf-8") for out in outs}
    assert "No route to" in project.stored()
    assert "400" in texts["out.json"] and not any("No route to" in text for text in texts.values())
    assert [out for out, text in texts.items() if re.search(r"127\.0\.0\.1|10\.1\.2\.3", text)] == []
    assert re.findall(r"\| +(anthropic|openai|ollama|httpx2?)$", done.stderr, re.MULTILINE) == []


def test_a_plugin_of_0_1_0_works_and_its_faults_make_no_lift(tmp_path):
    project = Project(tmp_path, None)
    project.cases(12)
    source = (Path(__file__).parents[1] / "data/provider-of-0.1.0.txt").read_text("utf-8")
    failed = set()

    def acme(request):
        """Always wrong at its first try. With tools, the server reports that try as a fault, and the next is right."""
        prompt = request.body["messages"][0]["user"]
        if request.body["tools"] and prompt not in failed:
            failed.add(prompt)
            return Raw(500, {"error": "flux"})
        text = RIGHT if request.body["tools"] else WRONG
        return Raw(200, {"text": text, "calls": [], "finish": "done", "model": "m", "usage": {"output_tokens": 5}})

    with Loopback(acme) as server:
        env = project.install_plugin("bnevals_acme", source)
        done = project.cli(f"acme:m@{server.root}", "--out", "out.json", cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stderr
    (delta,) = project.json("out.json")["deltas"]
    assert delta["lift"] == 1
    assert delta["strict_lift"] == 0
    assert delta["verdict"] == "inconclusive"


def test_an_answer_that_came_as_reasoning_fails_and_the_report_names_the_cause(tmp_path, monkeypatch, scorer):
    monkeypatch.chdir(tmp_path)
    body = {"choices": [{"message": {"reasoning_content": RIGHT}, "finish_reason": "stop"}]}
    with ChatServer([Raw(200, body)]) as server:
        (result,) = Project(tmp_path, scorer).run(server, arms=["plain"], out=["out.md"]).results
    assert result.score.failed_at == "generate"
    assert "reasoning parser" in (tmp_path / "out.md").read_text("utf-8")
