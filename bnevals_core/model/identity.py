"""What a report says about where its verdicts came from."""

from typing import Literal

from bnevals_core.model.sandboxes import Isolation, SandboxName
from bnevals_core.support.values import Value


class EngineInfo(Value):
    """The BaseNative engine. It holds no path of this machine, since runs get published."""

    name: Literal["bundled", "npm", "path"]
    version: str
    digest: str
    """Of the engine's own code and the versions of the libraries that it imports, so it is the same on any machine."""
    packages: dict[str, str] = {}
    """The version of each of the four modules, and of the libraries that they import."""


class SandboxInfo(Value):
    """The confinement."""

    name: SandboxName
    isolation: Isolation
    version: str
    """Of the Docker engine or of bubblewrap."""
