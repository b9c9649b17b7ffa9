"""Choosing a sandbox and filling the cache, as happens on a new machine."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bnevals_core import NoSandboxError, RefusedError
from bnevals_core.isolation.cache import cached
from bnevals_core.isolation.choose import choose_backend
from bnevals_core.isolation.host import find_node
from support.cli import PROGRAM, bn_evals
from support.confined import descendants, status, wait_for

LINE = json.dumps(
    {"case": {"id": "c", "assertions": [{"type": "renders_contains", "value": "2"}]}, "template": "<p>{{ 1 + 1 }}</p>"}
)
only_bwrap = pytest.mark.parametrize("sandbox", ["bwrap"], indirect=True)


def program(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n", "utf-8")
    (folder / name).chmod(0o755)


@pytest.mark.skipif(sys.platform != "linux", reason="the advice is Linux's")
def test_with_no_sandbox_the_refusal_says_what_to_install(tmp_path):
    bare = {"PATH": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/none", "BNEVALS_SANDBOX": ""}
    done = bn_evals("score", stdin=LINE, env=bare)
    assert (done.returncode, done.stdout) == (2, "")
    assert "Install or start Docker" in done.stderr and "Install the package bubblewrap" in done.stderr


@only_bwrap
def test_bubblewrap_stands_in_for_docker_unless_docker_was_asked_for(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    monkeypatch.delenv("BNEVALS_SANDBOX", raising=False)
    assert choose_backend(None).name == "bwrap"
    monkeypatch.setenv("BNEVALS_SANDBOX", "docker")
    with pytest.raises(NoSandboxError, match="no engine answers"):
        choose_backend(None)
    assert choose_backend("bwrap").name == "bwrap"


def test_no_name_turns_the_sandbox_off(monkeypatch):
    monkeypatch.setenv("BNEVALS_SANDBOX", "none")
    with pytest.raises(NoSandboxError, match="docker or bubblewrap"):
        choose_backend(None)


@only_bwrap
def test_a_bubblewrap_that_may_not_confine_is_refused_with_its_reason(sandbox, tmp_path, monkeypatch):
    program(tmp_path, "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(NoSandboxError, match=r"uid map: Permission denied.*user namespaces"):
        choose_backend(sandbox)


@pytest.mark.parametrize(
    ("script", "message"), [("echo v18.19.0 /usr/bin/node", "too old"), ("exit 1", "does not run")]
)
def test_an_unusable_node_is_refused(tmp_path, monkeypatch, script, message):
    program(tmp_path, "node", script)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("BNEVALS_CACHE", str(tmp_path / "cache"))
    with pytest.raises(NoSandboxError, match=message):
        find_node()


def test_a_killed_build_and_then_two_runs_at_once_on_a_cold_cache(bundled, tmp_path):
    cold = {"BNEVALS_CACHE": str(tmp_path / "cache")}
    pipe = subprocess.PIPE
    with subprocess.Popen([*PROGRAM, "score"], env={**os.environ, **cold}, stdin=pipe, stderr=pipe) as killed:
        killed.stdin.write(f"{LINE}\n".encode("ascii"))
        killed.stdin.flush()
        wait_for(lambda: list(tmp_path.glob("cache/tools/*/draft/node_modules/*")), "npm to be under way")
        tools = descendants(killed.pid)
        killed.kill()
    wait_for(lambda: not any(map(status, tools)), "the build's tools to end")

    with ThreadPoolExecutor() as threads:
        runs = list(threads.map(lambda _: bn_evals("score", stdin=LINE, env=cold), range(2)))
    assert [(run.returncode, json.loads(run.stdout)["passed"]) for run in runs] == [(0, True)] * 2
    assert sum("Building" in run.stderr for run in runs) == 1
    assert list(tmp_path.glob("cache/*/*/draft")) == []
    # Built elsewhere, it is the same to the byte, so it holds no path of this machine.
    (built,) = tmp_path.glob("cache/bundles/*/out")
    assert [
        file.name for file in built.iterdir() if file.read_bytes() != (bundled.folder / file.name).read_bytes()
    ] == []
    assert bn_evals("score", stdin=LINE, env=cold).stderr == ""
    shutil.rmtree(tmp_path / "cache")


def test_a_failed_build_leaves_nothing_and_old_entries_are_dropped(tmp_path, monkeypatch):
    monkeypatch.setenv("BNEVALS_CACHE", str(tmp_path))
    old, used = (cached("things", key, lambda draft: None) for key in ("old", "used"))
    for folder in (old, used):
        os.utime(folder, (0, 0))
    assert cached("things", "used", pytest.fail) == used
    with pytest.raises(ZeroDivisionError):
        cached("things", "new", lambda draft: 1 / 0)
    assert [entry for entry in used.parent.iterdir() if entry.is_dir()] == [used]


def test_an_unusable_cache_is_refused_with_a_way_out(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("BNEVALS_CACHE", str(tmp_path / "file"))
    with pytest.raises(RefusedError, match="BNEVALS_CACHE"):
        cached("things", "key", pytest.fail)
