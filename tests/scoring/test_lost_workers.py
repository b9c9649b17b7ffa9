"""Whose fault it is when a sandbox is lost. Real workers, that loop or are disturbed from outside."""

import os
import signal
import threading
import time
from pathlib import Path

import pytest

from bnevals_core import SandboxError, Scorer
from bnevals_core.isolation import bundles, worker
from bnevals_core.isolation.backend import Launch

CASE = {"assertions": [{"type": "renders_contains", "value": "done"}]}


def loops(depth):
    return """<template @for="x of 'x'.repeat(400).split('')">""" * depth + "</template>" * depth + "done"


def our_nodes(parent=None):
    """The Node processes among our descendants."""
    for children in Path(f"/proc/{parent or os.getpid()}/task").glob("*/children"):
        for child in children.read_text(encoding="ascii").split():
            if Path(f"/proc/{child}/comm").read_text(encoding="ascii").startswith(("node", "MainThread")):
                yield int(child)
            yield from our_nodes(child)


@pytest.fixture(autouse=True)
def short_limits(monkeypatch):
    """Workers with less CPU time, so that a loop takes seconds to test."""

    def read_code(folder, at, read=bundles.read_code):
        code = read(folder, at)
        if at == "worker":
            limits = code["worker/limits.js"].replace(b" CPU_SECONDS = 5;", b" CPU_SECONDS = 2;")
            code["worker/limits.js"] = limits.replace(b"BROWSER_CPU_SECONDS = 10;", b"BROWSER_CPU_SECONDS = 4;")
        return code

    monkeypatch.setattr(bundles, "read_code", read_code)


@pytest.mark.parametrize(
    ("template", "assertion", "stage", "reason"),
    [
        (loops(4), CASE["assertions"][0], "render", "it used more than 2 s of CPU"),
        ("a" * 60 + "!", {"type": "renders_matches", "value": "^(a+)+$"}, "assertions", "it used more than 2 s of CPU"),
        (
            """<p @mousedown="('a'.repeat(60) + '!').match('^(a+)+\\1b$')">done</p>""",
            {"type": "after_click", "selector": "p", "then": CASE["assertions"]},
            "hydrate",
            "it used more than 4 s of the browser's CPU",
        ),
    ],
    ids=["rendering", "the case's pattern", "in the browser"],
)
def test_a_loop_ends_that_case_alone(template, assertion, stage, reason):
    with Scorer(engine="bundled", workers=1) as scorer:
        endless = scorer.submit(template, {"assertions": [assertion]})
        following = scorer.submit("<p @mousedown='0'>done</p>", CASE | {"state": {}})
        assert (endless.result().failed_at, endless.result().reason) == (stage, reason)
        assert following.result().passed


@pytest.mark.parametrize("sandbox", ["bwrap"], indirect=True)
def test_time_off_the_cpu_is_not_charged_to_a_template(sandbox):
    others = set(our_nodes())
    with Scorer(sandbox, engine="bundled", workers=1) as scorer:
        scorer.score("done", CASE)
        (node,) = set(our_nodes()) - others
        pending = scorer.submit(loops(2), CASE)
        time.sleep(0.05)
        os.kill(node, signal.SIGSTOP)
        threading.Timer(2.5, os.kill, (node, signal.SIGCONT)).start()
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
