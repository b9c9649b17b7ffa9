"""Follows docs/plugins.md as a reader does: writes its files, installs them, and runs its commands."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import bn_evals

PAGE = (Path(__file__).parents[2] / "docs/plugins.md").read_text(encoding="utf-8")
FILES = dict(re.findall(r"^`([\w./]+)`:\n\n```\w+\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
COMMANDS = [line for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL) for line in block.splitlines()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    for name, content in FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    packages = [line.removeprefix("pip install ") for line in COMMANDS if line.startswith("pip install ")]
    aside = ["--python", sys.executable, "--target", "site", "--offline", "--no-build-isolation", "--no-cache"]
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", *aside, *packages], cwd=folder, check=True)
    return folder


def run(folder, subcommand, url=""):
    (line,) = (line for line in COMMANDS if line.startswith(f"bn-evals {subcommand}"))
    done = bn_evals(*shlex.split(line.replace("$URL", url))[1:], cwd=folder, env={"PYTHONPATH": str(folder / "site")})
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("package", ["acme", "every"])
def test_each_plugin_is_short_and_gets_listed(folder, package):
    lines = [line for name, text in FILES.items() if name.startswith(f"{package}/") for line in text.splitlines()]
    assert 20 < len(list(filter(None, lines))) < 60
    assert f"bnevals-{package} 1.0" in run(folder, "plugins")


def test_the_provider_conforms_and_answers_a_run(folder):
    env = {**os.environ, "PYTHONPATH": str(folder / "site")}
    with subprocess.Popen([sys.executable, "stand_in.py"], cwd=folder, env=env, stdout=subprocess.PIPE) as stand_in:
        try:
            url = stand_in.stdout.readline().decode("ascii").strip()
            assert url, "the conformance kit found faults"
            run(folder, "demo", url)
        finally:
            stand_in.kill()
    arms = json.loads((folder / "acme.json").read_text(encoding="utf-8"))["runs"]
    assert [(arm["tools"], arm["errors"]) for arm in arms] == [(False, 0), (True, 0)]
    assert {result["template"] for arm in arms for result in arm["results"]} == {"<p>Hello</p>"}


def test_the_assertion_type_judges_as_the_page_says(folder):
    good, bad = map(json.loads, run(folder, "score").splitlines())
    assert good["passed"]
    assert bad["failed_at"] == "assertions"
    assert f"`{bad['assertions'][0]['detail']}`" in PAGE
