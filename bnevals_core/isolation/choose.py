"""Picks the back end, or refuses and says what to install."""

import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from bnevals_core.isolation.backend import Backend
from bnevals_core.model.sandboxes import short_name
from bnevals_core.support.errors import NoSandboxError

if TYPE_CHECKING:
    from bnevals_core.isolation.toolchain import Toolchain


def _docker() -> Backend:
    # The SDK takes a tenth of a second to import, which a machine with no trace of Docker need not spend.
    traces = ("/var/run/docker.sock", os.path.expanduser("~/.docker"))  # noqa: PTH111
    configured = any(os.environ.get(name) for name in ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG"))
    if sys.platform == "linux" and not configured and not any(map(os.path.exists, traces)):
        raise NoSandboxError(
            "no engine found. Install Docker (https://docs.docker.com/get-docker/) or set DOCKER_HOST."
        )
    from bnevals_core.isolation.docker.backend import Docker

    return Docker()


def _bubblewrap() -> Backend:
    if sys.platform != "linux":
        raise NoSandboxError("bubblewrap runs only on Linux.")
    from bnevals_core.isolation.bubblewrap.backend import Bubblewrap

    return Bubblewrap()


BACKENDS: dict[str, Callable[[], Backend]] = {"docker": _docker, "bwrap": _bubblewrap}


def choose_backend(name: str | None = None) -> Backend:
    """The back end called `name`, or by BNEVALS_SANDBOX, or else the first that works. Raises `NoSandboxError`."""
    name = short_name(name or os.environ.get("BNEVALS_SANDBOX"))
    if name and name not in BACKENDS:
        raise NoSandboxError(f"Unknown sandbox {name!r}. --sandbox and BNEVALS_SANDBOX take docker or bubblewrap.")
    reasons = []
    for candidate in [name] if name else BACKENDS:
        try:
            return BACKENDS[candidate]()
        except NoSandboxError as error:
            reasons.append(f"  {candidate}: {error}")
    raise NoSandboxError("No sandbox is available, and untrusted code is never run without one.", *reasons)


def choose_toolchain(backend: Backend) -> "Toolchain":
    """The host's where there is one, since it knows the user's registry, proxy and certificates."""
    from bnevals_core.isolation.toolchain import HostToolchain

    try:
        return HostToolchain()
    except NoSandboxError:
        if backend.name != "docker":
            raise
    from bnevals_core.isolation.docker.build_tools import ContainerToolchain

    return ContainerToolchain(backend)
