"""Checks values against schemas that a server supplied.

A schema is a small program: patterns and nested references can run for years. So the checks happen in a process of
their own, which ends itself when one takes too long or too much memory.
"""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from bnevals_core.support import jsontext


class SchemaChecker:
    """Starts its process at once, so that it is ready by the time that the server is."""

    def __init__(self) -> None:
        self.unusable: dict[str, str] = {}
        """Why a schema could not be applied, by its name."""
        self._endless: set[str] = set()
        self._start()

    def _start(self) -> None:
        self._worker = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("schema_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def problem(self, name: str, schema: object, value: object) -> str | None:
        """How `value` breaks the schema. A schema that cannot be applied rejects nothing."""
        if not isinstance(schema, dict) or name in self._endless:
            return None
        assert self._worker.stdin and self._worker.stdout
        try:
            self._worker.stdin.write(jsontext.encode([schema, value]) + b"\n")
            self._worker.stdin.flush()
            answer = json.loads(self._worker.stdout.readline())
        except (OSError, ValueError, RecursionError):
            self._endless.add(name)
            self.close()
            self._start()
            answer = {"unusable": "it takes too much time or memory"}
        if "unusable" in answer:
            self.unusable[name] = answer["unusable"]
        problem: str | None = answer.get("problem")
        return problem

    def close(self) -> None:
        """End the process."""
        with suppress(OSError), self._worker:
            self._worker.kill()
