"""The core with one provider and one assertion family: what it can do, and how it refuses the rest."""

import json

import pytest

from bnevals_core.cli import COMMANDS
from support.corpora import GREETING_ANSWER, greeting, write_files
from support.distributions import call, environment, uv
from support.strict_servers import OllamaServer

OF_ANOTHER_FAMILY = greeting(assertions=[{"type": "renders_contains", "value": "Zoë"}])


@pytest.fixture(scope="module")
def programs(checkout, tmp_path_factory):
    parts = ["bnevals_core", "bnevals_providers/ollama", "bnevals_assertions/dom"]
    return environment(tmp_path_factory.mktemp("core"), *(checkout / part for part in parts))


def test_no_other_sdk_or_plugin_is_installed(programs):
    listed = json.loads(uv("pip", "list", "--format", "json", "--python", programs.parent).stdout)
    versions = {package["name"]: package["version"] for package in listed}
    assert versions["bn-evals"].endswith("+core")
    assert {name for name in versions if name.startswith("bnevals")} == {"bnevals-ollama", "bnevals-dom"}
    assert not versions.keys() & {"anthropic", "openai"}


def test_it_asks_a_model_and_scores_the_answers(programs, tmp_path):
    write_files(tmp_path, {"prompts/greeting.json": greeting()})
    with OllamaServer(lambda request: GREETING_ANSWER if request.tools else "<p>Zoë</p>") as server:
        arguments = ["--models", "ollama:m", "--ollama-url", server.url, "--out", "out.json", "--out", "out.html"]
        call(programs / "bn-evals", *arguments, cwd=tmp_path)
    arms = json.loads((tmp_path / "out.json").read_bytes())["runs"]
    assert [(arm["tools"], arm["passed"], arm["scored"]) for arm in arms] == [(False, 0, 1), (True, 1, 1)]


def test_every_command_loads(programs):
    script = (
        f"from bnevals_core.cli import program\nfor name in {list(COMMANDS)}: print(program.get_command(None, name))"
    )
    assert call(programs / "python", "-I", "-c", script).stdout.count("<") == len(COMMANDS)


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        ("--models replay:none.jsonl", 2, "Unknown provider 'replay'"),
        ("demo", 2, "no working plugin offers: after_click"),
        ("corpus check", 2, "Unknown assertion type 'renders_contains'"),
        ("score answers.jsonl", 3, "Unknown assertion type 'renders_contains'"),
    ],
)
def test_what_needs_an_absent_plugin_says_so(programs, tmp_path, arguments, code, named):
    answer = {"case": OF_ANOTHER_FAMILY, "template": GREETING_ANSWER}
    write_files(tmp_path, {"prompts/greeting.json": OF_ANOTHER_FAMILY, "answers.jsonl": answer})
    done = call(programs / "bn-evals", *arguments.split(), cwd=tmp_path, code=code)
    assert named in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
