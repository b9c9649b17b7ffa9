"""The interface that Docker and bubblewrap share: start a confined process and talk to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from bnevals_core.model.sandboxes import SandboxName

MEMORY_LIMIT = 512 * 2**20
PROCESS_LIMIT = 128
"""Threads count too, and Node starts with about a dozen."""
SCRATCH_LIMIT = 256 * 2**20
STDERR_LIMIT = 64 * 2**10
NOBODY = 65534
HOSTNAME = "sandbox"
FIXED_ENVIRONMENT = {"TZ": "UTC", "LANG": "C.UTF-8", "HOME": "/tmp"}
SEARCH_PATH = "/opt/node/bin:/usr/local/bin:/usr/bin:/bin"


@dataclass(frozen=True)
class Launch:
    """A program to confine: no network, no credentials, a read-only root, not root, limited memory and processes."""

    command: Sequence[str]
    """`node` is always on the path, unless `image` replaces ours."""
    folders: Mapping[str, Path] = field(default_factory=dict)
    """Folders of the host, by the absolute path at which each appears, read-only."""
    workdir: str = "/"
    environment: Mapping[str, str] = field(default_factory=dict)
    """All that there is, beside a fixed path, time zone and locale."""
    scratch: bool = False
    """Whether there is a small writable /tmp, which ends with the process."""
    image: str | None = None
    """Docker only: the image to run in place of ours."""


class Confined(Protocol):
    """A running, confined process. One thread talks to it; any thread may kill it."""

    def write(self, data: bytes, timeout: float) -> None:
        """Send to its standard input. Raises `TimeoutError` if it does not read, another `OSError` if it is gone."""

    def read(self, timeout: float) -> bytes:
        """Some of its standard output, or nothing once it has ended. Raises `TimeoutError`."""

    def stderr(self) -> str:
        """The last 64 KiB of its standard error."""

    def kill(self) -> None:
        """End it and all that it started, and free what it held. Safe to repeat."""


class Backend(Protocol):
    """A way to confine processes. None of them outlives ours, however ours ends."""

    name: SandboxName
    version: str

    def start(self, launch: Launch) -> Confined:
        """Start a process. Safe to call from several threads. Raises `SandboxError`."""
