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
BROWSER_MEMORY_LIMIT = 1536 * 2**20
BROWSER_PROCESS_LIMIT = 512
NOBODY = 65534
FILE_TIME = 1_700_000_000
"""When every file of a writable copy was last changed, so that a program's output does not depend on it."""
ETC = Path(__file__).with_name("etc")
"""The few files by which a program looks up `localhost` and its own user."""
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
    copies: Mapping[str, Path] = field(default_factory=dict)
    """The same, but each is a writable copy in memory, which ends with the process. An `image` needs sh and tar."""
    scratch: bool = False
    """Whether it gets what ordinary programs expect: a small /tmp and /dev/shm, `localhost`, and a user's name."""
    browser: bool = False
    """Whether it gets Chromium, at the path in BNEVALS_CHROMIUM, with fonts, a small /tmp and higher limits."""
    image: str | None = None
    """Docker only: the image to run in place of ours."""

    @property
    def scratch_sizes(self) -> dict[str, int]:
        """The empty writable folders that it gets, and the bytes that each may take."""
        return dict.fromkeys(["/tmp", "/dev/shm"] if self.scratch else ["/tmp"] if self.browser else [], SCRATCH_LIMIT)

    @property
    def memory_limit(self) -> int:
        return BROWSER_MEMORY_LIMIT if self.browser else MEMORY_LIMIT

    @property
    def process_limit(self) -> int:
        return BROWSER_PROCESS_LIMIT if self.browser else PROCESS_LIMIT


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

    def browser(self) -> str:
        """The version of the Chromium that a launch would get. Raises `NoSandboxError`, saying what to install."""
