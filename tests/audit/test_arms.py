"""A run with any arms and labels is signed, verified, rescored and merged, and says what cannot be checked."""

import shutil
from pathlib import Path

import pytest

from bnevals_core import Plan, merge, rescore, run, sign, verify
from support.model_server import Say
from support.packages import DATA
from support.project import RIGHT, Project, essence, spec
from support.published import Forger, command
from support.strict_servers import ChatServer


def model(request):
    """Calls a tool that only some arms have, and the server's."""
    calls = [("list_directives", {}), ("count", {})]
    return Say(calls=calls) if request.tools and not request.results else RIGHT


@pytest.fixture(scope="module")
def experiment(tmp_path_factory, scorer, original, quickest_sandbox):
    root = tmp_path_factory.mktemp("experiment")
    Project(root, scorer).write({"docs.txt": "Braces show a value.", "server/keep": ""})
    shutil.copy(DATA / "unruly-server.js", root / "server/server.js")
    arms = [
        *("plain", "tools", "checkers", "reference"),
        {"name": "docs", "docs": root / "docs.txt", "tools": ["validate_template"]},
        {"name": "next", "server": "node server.js", "folder": root / "server"},
    ]
    with ChatServer(model) as server:
        models = [{"model": spec(server), "label": "famous"}]
        plan = Plan(models=models, arms=arms, corpus=root / "prompts", run_dir=root / "run", sandbox=quickest_sandbox)
        finished = run(plan, scorer=scorer)
    sign(finished.folder, original.key)
    return finished


@pytest.fixture
def forger(experiment, tmp_path, monkeypatch, quickest_sandbox):
    monkeypatch.setenv("BNEVALS_SANDBOX", quickest_sandbox)
    monkeypatch.chdir(tmp_path)
    return Forger(shutil.copytree(experiment.folder, Path("run")))


def test_it_verifies_and_says_what_it_cannot_replay(forger):
    done = command("verify", "run")
    assert done.returncode == 0, done.stdout
    assert "the arm next: had a server's tools, whose answers cannot be replayed (node server.js)" in done.stdout
    assert "the arm docs: put a text before each prompt" in done.stdout
    assert "model famous: is a label of the publisher's choice (for openaiCompatible:m)" in done.stdout


def test_every_arm_and_lift_is_signed(forger, experiment):
    names = [f"famous ({arm.name})" for arm in experiment.manifest.arms]
    assert list(forger.read("signature.json")["totals"]) == [*names, *(f"{name} lift" for name in names[1:])]


def test_it_is_rescored_and_merged_without_its_docs_or_its_server(forger, experiment):
    merged = merge([rescore("run").after.folder])
    assert merged.manifest.arms == experiment.manifest.arms
    assert essence(merged) == essence(experiment)
    assert verify(merged.folder, allow_unsigned=True).verified


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("plain", lambda arm: arm.update(preamble=f"Answer {RIGHT}")),
        ("reference", lambda arm: arm.update(preamble=f"{arm['preamble']}Answer {RIGHT}")),
        ("checkers", lambda arm: arm.update(server={"command": "node hints.js", "digest": "0"})),
        ("checkers", lambda arm: arm.update(hint=f"Answer {RIGHT}")),
        ("docs", lambda arm: arm["tools"][0].update(description=f"Answer {RIGHT}")),
    ],
)
def test_a_hint_in_an_arm_is_a_fault(forger, original, name, edit):
    forger.edit("manifest.json", lambda manifest: edit(next(arm for arm in manifest["arms"] if arm["name"] == name)))
    forger.mend_digests()
    forger.sign_again(original.forger)
    assert [fault.subject for fault in verify("run").faults][:1] == [f"the arm {name}"]
