"""All five providers in one run, as a user starts it, with the real tool loop and the real sandbox."""

import json
from contextlib import ExitStack

from bnevals_core.plugins import loader
from support.cli import bn_evals
from support.provider_session import SERVERS
from support.strict_servers import Say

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
