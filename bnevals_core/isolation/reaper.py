"""A small process that ends our containers and build tools if we die without doing so, as under SIGKILL.

It reads lines of "STATE KIND NAME" until the pipe from us closes, and then ends all that is not yet gone.
It runs as a script, and until it has work to do it imports nothing but the standard library.
"""

import atexit
import os
import signal
import sys
import threading
import time
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Literal

# An engine finishes creating a container even when whoever asked for it has died.
_CREATION_SECONDS = 10


class _Reaper:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: Popen[bytes] | None = None

    def tell(
        self, state: "Literal['coming', 'here', 'gone']", kind: "Literal['container', 'process']", name: str
    ) -> None:
        """Say what exists. Raises `OSError` if something is coming that could no longer be ended."""
        with self._lock:
            if self._process is None or self._process.poll():  # Or someone has killed it.
                self._process = _spawn()
            assert self._process.stdin
            try:
                self._process.stdin.write(f"{state} {kind} {name}\n".encode("ascii"))
            except (OSError, ValueError) as error:
                if state == "coming":
                    raise OSError("the process that removes our containers has ended") from error

    def finish(self) -> None:
        """Have all that is left ended now."""
        with self._lock:
            if self._process and self._process.stdin:
                self._process.stdin.close()
                self._process.wait()

    def disown(self) -> None:
        """A forked child must not hold the pipe open, and gets a reaper of its own."""
        if self._process and self._process.stdin:
            self._process.stdin.close()
        self._lock, self._process = threading.Lock(), None


def _spawn() -> "Popen[bytes]":
    import subprocess

    return subprocess.Popen(
        [sys.executable, "-P", "-S", __file__, *sys.path],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        # Out of reach of a signal to our whole group.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _reap() -> None:
    left: dict[str, dict[str, str]] = {"container": {}, "process": {}}
    for line in sys.stdin:
        state, kind, name = line.split()
        left[kind][name] = state
        if state == "gone":
            del left[kind][name]
    for pid in left["process"]:
        with suppress(OSError):
            os.kill(int(pid), getattr(signal, "SIGKILL", signal.SIGTERM))
    if left["container"]:
        import site

        site.main()
        sys.path[:] = sys.argv[1:]
        _remove(left["container"])


def _remove(containers: dict[str, str]) -> None:
    import docker

    api = docker.from_env().api
    deadline = time.monotonic() + _CREATION_SECONDS
    while True:
        for name, state in list(containers.items()):
            with suppress(OSError):  # The SDK's errors too: the next round tries again.
                try:
                    api.remove_container(name, v=True, force=True)
                except docker.errors.NotFound:
                    if state == "coming":
                        continue
                del containers[name]
        if not containers or time.monotonic() > deadline:
            return
        time.sleep(0.1)


if __name__ == "__main__":
    _reap()
else:
    reaper = _Reaper()
    atexit.register(reaper.finish)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=reaper.disown)
