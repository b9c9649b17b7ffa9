"""A running bubblewrap: its pipes, and the thread that holds it to the limits that Docker gets from a cgroup."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import IO

from bnevals_core.isolation.backend import STDERR_LIMIT, Launch
from bnevals_core.support.errors import SandboxError

_START_SECONDS = 60
_LOOK_SECONDS = 0.1


class Supervised:
    """A `Confined`. The command must print a line break once its sandbox stands, and wait for one in reply."""

    def __init__(self, command: Sequence[str], descriptors: Sequence[int], launch: Launch) -> None:
        self._launch = launch
        self._stderr = b""
        self._killing = threading.Lock()
        started: Future[subprocess.Popen[bytes]] = Future()
        # --die-with-parent follows the thread that forked, so that thread has to last as long as the sandbox.
        self._supervisor = threading.Thread(target=self._run, args=(command, descriptors, started), daemon=True)
        self._supervisor.start()
        self._process = started.result()
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._writing, self._reading = threading.Lock(), threading.Lock()
        os.set_blocking(self._input.fileno(), False)
        try:
            if not (_ready(self._output, select.POLLIN, _START_SECONDS) and self._output.read(1)):
                raise SandboxError(f"bubblewrap could not start ({self.stderr().strip() or 'it gave no reason'}).")
            self.write(b"\n", _START_SECONDS)
        except BaseException:
            self.kill()
            raise

    def write(self, data: bytes, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        rest = memoryview(data)
        with self._writing:
            if self._input.closed:
                raise BrokenPipeError("The sandbox has ended.")
            while rest := rest[self._input.write(rest) or 0 :]:
                if not _ready(self._input, select.POLLOUT, deadline - time.monotonic()):
                    raise TimeoutError("The sandbox does not read.")

    def read(self, timeout: float) -> bytes:
        with self._reading:
            if self._output.closed:
                return b""
            if not _ready(self._output, select.POLLIN, timeout):
                raise TimeoutError("The sandbox does not answer.")
            return self._output.read(2**16)

    def stderr(self) -> str:
        # The last words of a process that has just ended may still be in the pipe.
        self._supervisor.join(_LOOK_SECONDS)
        return self._stderr.decode("utf-8", "replace")

    def kill(self) -> None:
        self._end(self._process)
        self._supervisor.join()
        with self._writing, self._reading:
            self._input.close()
            self._output.close()

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        with self._killing:
            # The group holds the namespace's first process, which takes the rest with it. Until it is waited for,
            # the group's number cannot pass to another.
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def _run(
        self, command: Sequence[str], descriptors: Sequence[int], started: Future[subprocess.Popen[bytes]]
    ) -> None:
        pipe = subprocess.PIPE
        try:
            # A session of its own has no terminal to type into, and does not get our Ctrl-C.
            process = subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, stderr=pipe, env={}, pass_fds=descriptors, start_new_session=True
            )
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(process)
        assert process.stderr
        with process.stderr:
            self._watch(process, process.stderr)
        self._end(process)

    def _watch(self, process: subprocess.Popen[bytes], stderr: IO[bytes]) -> None:
        # A look reads every thread, and Chromium has so many that it would cost 4% of a core.
        pause = _LOOK_SECONDS * (4 if self._launch.browser else 1)
        next_look = time.monotonic() + pause
        while True:
            if _ready(stderr, select.POLLIN, next_look - time.monotonic()):
                said = stderr.read(STDERR_LIMIT)
                if not said:
                    return
                self._stderr = (self._stderr + said)[-STDERR_LIMIT:]
            if time.monotonic() >= next_look:
                if excess := _excess(process.pid, self._launch):
                    self._stderr = (self._stderr + f"\nKilled: {excess}.\n".encode())[-STDERR_LIMIT:]
                    self._end(process)
                next_look = time.monotonic() + pause


def _ready(pipe: IO[bytes], event: int, timeout: float) -> bool:
    poll = select.poll()
    poll.register(pipe, event)
    return bool(poll.poll(min(max(timeout, 0) * 1000, 2**31 - 1)))


def _excess(pid: int, launch: Launch) -> str | None:
    """The limit that a process and its descendants have passed, if any. The kernel's own do not bind root."""
    memory = threads = 0
    family = [str(pid)]
    for member in family:
        with suppress(OSError):  # It has just ended.
            resident, shared = Path(f"/proc/{member}/statm").read_bytes().split()[1:3]
            memory += (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE")
            for thread in Path(f"/proc/{member}/task").iterdir():
                threads += 1
                family += (thread / "children").read_text("ascii").split()
        if memory > launch.memory_limit:
            return f"more than {launch.memory_limit // 2**20} MiB of memory"
        if threads > launch.process_limit + 1:  # One of them is bubblewrap itself, outside.
            return f"more than {launch.process_limit} processes and threads"
    return None
