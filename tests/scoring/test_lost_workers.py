"""Whose fault it is when a sandbox is lost. Real workers, disturbed from outside."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest

from bnevals_core import SandboxError, Scorer
from bnevals_core.isolation import worker
from bnevals_core.isolation.backend import Launch

CASE = {"assertions": [{"type": "renders_contains", "value": "done"}]}
SOME_WORK = """<template @for="x of 'x'.repeat(700).split('')">""" * 2 + "</template>" * 2 + "done"


def our_nodes(parent=None):
    """The Node processes among our descendants."""
    for children in Path(f"/proc/{parent or os.getpid()}/task").glob("*/children"):
        for child in children.read_text(encoding="ascii").split():
            if Path(f"/proc/{child}/comm").read_text(encoding="ascii").startswith(("node", "MainThread")):
                yield int(child)
            yield from our_nodes(child)


@pytest.mark.parametrize("sandbox", ["bwrap"], indirect=True)
def test_time_off_the_cpu_is_not_charged_to_a_template(sandbox):
    others = set(our_nodes())
    with Scorer(sandbox, engine="bundled", workers=1) as scorer:
        scorer.score("done", CASE)
        (node,) = set(our_nodes()) - others
        pending = scorer.submit(SOME_WORK, CASE)
        time.sleep(0.05)
        os.kill(node, signal.SIGSTOP)
        threading.Timer(5.5, os.kill, (node, signal.SIGCONT)).start()
        assert pending.result().passed
        assert node in set(our_nodes())


@pytest.mark.parametrize(
    ("program", "cause"), [("setInterval(() => {}, 1e6)", "stalled"), ("process.exit(3)", "ended")]
)
def test_a_sandbox_that_never_answers_is_an_error(monkeypatch, program, cause):
    monkeypatch.setattr(worker, "STALL_SECONDS", 1 if cause == "stalled" else 30)
    monkeypatch.setattr(worker, "Launch", lambda _, **walls: Launch(["node", "-e", program], **walls))
    with Scorer(engine="bundled") as scorer, pytest.raises(SandboxError, match=cause):
        scorer.score("done", CASE)
