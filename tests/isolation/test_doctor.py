"""bn-evals doctor."""

import re
import shutil

import pytest

from support.cli import bn_evals
from support.engines import copy_engine, serving, stamp
from support.strict_servers import OllamaServer


@pytest.fixture
def ollama():
    with OllamaServer(models=["tiny:1b"]) as server:
        yield server.url


def findings(done):
    return {subject: (status, text) for status, subject, text in re.findall(r"^(\w+) +(\S+) +(.*)", done.stdout, re.M)}


def test_a_sound_machine(sandbox, ollama, bundled):
    keys = {"ANTHROPIC_API_KEY": "sk-canary", "OPENAI_API_KEY": " "}
    done = bn_evals("doctor", "--sandbox", sandbox, "--ollama-url", ollama, env=keys)
    found = findings(done)
    assert done.returncode == 0, done.stdout
    assert found["sandbox"][1].startswith(sandbox)
    assert bundled.engine.digest[:12] in found["engine"][1]
    assert found["scoring"][0] == "ok"
    assert found["browser"][0] == "ok"
    assert found["plugins"][0] == "ok"
    assert found["anthropic"] == ("ok", "ANTHROPIC_API_KEY is set")
    assert found["openai"] == ("note", "OPENAI_API_KEY is not set")
    assert found["ollama"][0] == "ok"
    assert "tiny:1b" in found["ollama"][1]
    assert "canary" not in done.stdout + done.stderr


@pytest.mark.parametrize("sandbox", ["bwrap"], indirect=True)
def test_a_missing_browser_is_a_note(sandbox, ollama, tmp_path):
    done = bn_evals(
        "doctor", "--sandbox", sandbox, "--ollama-url", ollama, env={"BNEVALS_CHROMIUM": f"{tmp_path}/none"}
    )
    assert done.returncode == 0, done.stdout
    assert findings(done)["browser"][0] == "note"


def test_every_fault_is_listed_at_once(tmp_path):
    (tmp_path / "faulty.py").write_text("raise RuntimeError('no \\x1b[31mluck')", "utf-8")
    (about := tmp_path / "faulty-1.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: faulty\nVersion: 1\n", "utf-8")
    (about / "entry_points.txt").write_text("[bnevals]\nfaulty = faulty\n", "utf-8")
    bare = {"PATH": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/none", "PYTHONPATH": str(tmp_path)}
    with serving({}) as (address, _):
        done = bn_evals("doctor", "--ollama-url", f"http://me:canary-word@{address}", env=bare)
    failed = {subject for subject, (status, _) in findings(done).items() if status == "FAIL"}
    assert (done.returncode, failed) == (1, {"sandbox", "ollama", "plugins"})
    assert r"no \x1b[31mluck" in done.stdout and "canary" not in done.stdout


def test_an_ollama_that_was_not_asked_for_may_be_absent():
    with serving({}) as (address, asked):
        done = bn_evals("doctor", env={"OLLAMA_HOST": address})
    assert asked and (done.returncode, findings(done)["ollama"][0]) == (0, "note")


def test_another_engine_is_compared_with_the_bundled_one(ollama, own_cache, tmp_path):
    def doctor():
        return bn_evals("doctor", "--engine", tmp_path, "--ollama-url", ollama)

    packages = copy_engine(tmp_path / "packages")
    assert findings(doctor())["agreement"][0] == "ok"

    stamp(packages)
    done = doctor()
    assert (done.returncode, findings(done)["agreement"][0]) == (0, "note") and "stamped" in done.stdout

    shutil.rmtree(packages / "mcp")
    done = doctor()
    assert done.returncode == 1 and "@basenative/mcp" in findings(done)["engine"][1]
