"""One sandboxed Node process, and the lines that pass between it and us."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from bnevals_core.isolation.backend import Backend, Launch
from bnevals_core.isolation.bundles import Bundles
from bnevals_core.isolation.frameworks import Library
from bnevals_core.support.text import excerpt

# The worker speaks after every quarter second of CPU, so this long a silence is a stall however busy the machine is.
STALL_SECONDS = 30.0
# Optimised code dies with its realm, so making it costs more than it saves. Nobody minds a pause to collect garbage.
_FOR_SPEED = ("--no-opt", "--no-incremental-marking")
_COMMAND = ("node", "--disallow-code-generation-from-strings", *_FOR_SPEED, "/app/main.cjs")

# What each sandbox must get right before it is believed. It renders, mounts and clicks.
_KNOWN_JOB = {
    "op": "score",
    "template": '<button @click="n.set(n() + 1)">{{ n() }}</button>',
    "variants": [{"data": {"state": {"n": 1}}, "assertions": [[{"kind": "Click", "view": "live", "selector": "*"}]]}],
}
_KNOWN_PAGES = {"rendered": "<button>1</button>", "mounted": "<button>1</button>", "clicked": "<button>2</button>"}


class WorkerLost(Exception):
    """The worker gave no reply, and is of no more use."""

    def __init__(self, cause: str, *, limit: bool = False, crash: bool = False, unsound: bool = False) -> None:
        super().__init__(cause)
        self.limit = limit
        """It said that the job had passed a limit."""
        self.crash = crash
        """It ended without a word."""
        self.unsound = unsound
        """It got the known template wrong."""


def _mistake_in(reply: dict[str, Any]) -> str | None:
    """What is wrong with a reply to the known job, if anything."""
    found = reply.get("result")
    if not found or found.get("failure"):
        return str(found["failure"] if found else next(iter(reply.values())))
    pages = dict(zip(_KNOWN_PAGES, [found["html"], *found["dom"]], strict=False))
    for state, expected in _KNOWN_PAGES.items():
        if expected not in (page := pages.get(state) or ""):
            return f"once {state} it should hold {expected}, but is {json.dumps(page)}"
    return None


class Worker:
    """Answers jobs in the order in which they were sent."""

    def __init__(self, backend: Backend, bundles: Bundles, *, browser: bool = False) -> None:
        self._process = backend.start(Launch(_COMMAND, folders={"/app": bundles.folder}, browser=browser))
        self._unread = bytearray()
        self.progress: dict[str, Any] = {}
        """What traced jobs have reported so far."""
        self._proven = False
        self._libraries: set[str] = set()
        self.send([json.dumps(_KNOWN_JOB).encode("ascii") + b"\n"])

    def with_library(self, job: bytes, library: Library | None) -> bytes:
        """A job's line, with its framework's code if this worker has not been sent that yet."""
        if library is None or library.key in self._libraries:
            return job
        self._libraries.add(library.key)
        return b'{"library":' + library.json + b"," + job[1:]

    def send(self, jobs: Sequence[bytes]) -> None:
        """Hand over jobs, each a line of JSON. If the worker is gone, `receive` says why."""
        with suppress(OSError):
            self._process.write(b"".join(jobs), STALL_SECONDS)

    def receive(self) -> dict[str, Any]:
        """The next reply: a `result`, the job's `failure`, `needs_browser`, or our own `error`."""
        self.wait_until_ready()
        return self._receive()

    def wait_until_ready(self) -> None:
        """Raises `WorkerLost` unless it starts, and gets the known template right."""
        if not self._proven and (mistake := _mistake_in(self._receive())):
            raise WorkerLost(excerpt(mistake, 1000), unsound=True)
        self._proven = True

    def _receive(self) -> dict[str, Any]:
        while True:
            try:
                message: dict[str, Any] = json.loads(self._read_line())
            except RecursionError:
                return {"failure": "its output is too deeply nested"}
            if "limit" in message:
                raise WorkerLost(message["limit"], limit=True)
            if "fault" in message:
                raise WorkerLost(message["fault"])
            if "progress" not in message:
                return message
            self.progress.update(message["progress"])

    def _read_line(self) -> bytearray:
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            try:
                chunk = self._process.read(STALL_SECONDS)
            except TimeoutError:
                raise WorkerLost(f"it stalled for {STALL_SECONDS:g} s without using the CPU") from None
            except OSError:
                chunk = b""
            if not chunk:
                raise WorkerLost(f"it ended: {excerpt(self._process.stderr().strip()) or 'no message'}", crash=True)
            self._unread += chunk
        line = self._unread[:end]
        del self._unread[: end + 1]
        return line

    def kill(self) -> None:
        """End the process. Safe from any thread, and safe to repeat."""
        self._process.kill()
