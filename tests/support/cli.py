"""Runs the command line as a user does: in a process of its own."""

import os
import subprocess
import sys

PROGRAM = [sys.executable, "-m", "bnevals_core"]


def bn_evals(*arguments, cwd=None, env=None, stdin=""):
    """The finished process. `env` is added to ours. No failure that a test provokes may show a traceback."""
    done = subprocess.run(
        [*PROGRAM, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done
