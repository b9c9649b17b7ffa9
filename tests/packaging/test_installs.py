"""Every documented way to install gives a working program in a clean environment outside the checkout."""

import json
import os
import re
import shutil
import sys

import pytest

from bnevals_core import __version__, demo
from support.corpora import write_files
from support.distributions import ROOT, build, call, environment, uv
from support.needs import missing


def assert_the_demo_runs(programs, folder, *options, env=None):
    # The page needs the report's assets.
    done = call(
        programs / "bn-evals", "demo", "--out", "demo.json", "--out", "demo.html", *options, cwd=folder, env=env
    )
    arms = json.loads((folder / "demo.json").read_bytes())["runs"]
    assert {(arm["model"], arm["scored"], arm["errors"]) for arm in arms} == {(model, 20, 0) for model in demo.MODELS}
    assert any(arm["passed"] for arm in arms)
    assert "demonstration" in done.stdout.lower()


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return environment(tmp_path_factory.mktemp("installed"), wheel)


def test_the_wheel(installed, tmp_path):
    assert_the_demo_runs(installed, tmp_path)


@pytest.mark.parametrize(("age", "resolution"), [("oldest", "lowest-direct"), ("newest", "highest")])
def test_the_oldest_and_the_newest_python_node_and_dependencies(checkout, wheel, tmp_path, age, resolution):
    versions = ROOT / ".tools/versions" / age / "bin"
    if not versions.is_dir():
        missing("scripts/test installs the other Pythons and Nodes")
    # Only what is asked for by name counts as direct.
    wanted = ["--requirements", checkout / "pyproject.toml", "--resolution", resolution]
    programs = environment(tmp_path / "env", wheel, *wanted, python=versions / "python")
    path = {"PATH": f"{versions}{os.pathsep}{os.environ['PATH']}"}
    assert_the_demo_runs(programs, tmp_path, "--sandbox", "bwrap", env=path)
    # The demo has neither started Docker nor loaded a provider's SDK.
    call(programs / "bn-evals", "doctor", "--sandbox", "docker", cwd=tmp_path)


def test_pip_in_the_checkout(checkout, tmp_path):
    # pip finds the dependencies already there, which saves it half a minute of unpacking.
    programs = environment(tmp_path / "env", "pip", "--requirements", checkout / "pyproject.toml")
    call(programs / "pip", "install", ".", cwd=checkout)
    assert_the_demo_runs(programs, tmp_path)


def test_the_sdist(sdist, tmp_path):
    assert_the_demo_runs(environment(tmp_path / "env", sdist), tmp_path)


def test_a_git_url(checkout, tmp_path):
    repository = tmp_path / "repository.git"
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    git = ["git", *identity, "--git-dir", repository, "--work-tree", "."]
    for step in (["init"], ["add", "."], ["commit", "--message", "All"]):
        call(*git, *step, cwd=checkout, env={"GIT_CONFIG_GLOBAL": "/dev/null"})
    assert_the_demo_runs(environment(tmp_path / "env", f"git+{repository.as_uri()}"), tmp_path)


def test_uv_tool(checkout, tmp_path):
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    uv("tool", "install", "--python", sys.executable, ".", cwd=checkout, env=places)
    assert_the_demo_runs(tmp_path / "bin", tmp_path)


def test_a_plugin_installed_on_its_own_replaces_its_bundled_copy_until_it_is_removed(checkout, wheel, tmp_path):
    programs = environment(tmp_path, wheel, checkout / "bnevals_assertions/text")
    listed = call(programs / "bn-evals", "plugins").stdout
    assert "bnevals-text" in listed
    assert "bnevals_assertions.text" not in listed
    uv("pip", "uninstall", "--python", tmp_path, "bnevals-text")
    listed = call(programs / "bn-evals", "plugins").stdout
    assert "bnevals_assertions.text" in listed
    assert "renders_contains" in listed


def test_a_type_checker_sees_the_real_types(installed, tmp_path):
    source = 'from bnevals_core import Scorer\nreveal_type(Scorer().score("", {}).drift)\nScorer().score(1, {})\n'
    write_files(tmp_path, {"user.py": source})
    mypy = [sys.executable, "-m", "mypy", "--strict", "--python-executable", installed / "python"]
    revealed, error, _ = call(*mypy, "user.py", cwd=tmp_path, code=1).stdout.splitlines()
    assert revealed.replace("builtins.", "").endswith('"list[str]"')
    assert error.startswith("user.py:3:")
    assert error.endswith("[arg-type]")


@pytest.mark.parametrize("checker", ["mypy", "pyright"])
def test_the_examples_in_the_docs_pass_a_type_checker(installed, tmp_path, checker):
    def examples(page):
        return re.findall(r"^```python\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)

    # The library's examples are one program, and each plugin is its own. The tutorial's tests import its first.
    files = {f"plugin_{number}.py": example for number, example in enumerate(examples("plugins.md"))}
    files["bnevals_acme.py"] = files.pop("plugin_0.py")
    write_files(tmp_path, {"library.py": "\n".join(examples("library.md")), **files})
    python = installed / "python"
    options = ["--check-untyped-defs", "--python-executable", python] if checker == "mypy" else ["--pythonpath", python]
    call(sys.executable, "-m", checker, *options, ".", cwd=tmp_path, env={"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"})


@pytest.mark.parametrize("wanted", ["bn-evals", f"bn-evals=={__version__}"])
def test_the_full_wheel_wins_over_the_core_beside_it(checkout, wheel, tmp_path, wanted):
    build(checkout / "bnevals_core", tmp_path)
    shutil.copy(wheel, tmp_path)
    pip = [sys.executable, "-m", "pip", "download", "--no-index", "--no-deps", "--find-links", tmp_path]
    call(*pip, "--dest", tmp_path / "chosen", wanted)
    assert [file.name for file in (tmp_path / "chosen").iterdir()] == [wheel.name]
