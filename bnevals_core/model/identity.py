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
    stand_ins: list[str] = []
    """Those of the four modules that are the bundled stand-ins, however they were given."""


class SandboxInfo(Value):
    """The confinement."""

    name: SandboxName
    isolation: Isolation
    version: str
    """Of the Docker engine or of bubblewrap."""


class PluginInfo(Value):
    """An assertion plugin."""

    version: str
    digest: str
    """Of its code, since a bundled or an editable plugin changes without a new version."""


class ScorerInfo(Value):
    """All that turns a reply into a score, but for the engine and the case."""

    digest: str
    """Of the worker, and of all the Python between a case and its prompt, and between a reply and its score."""
    plugins: dict[str, PluginInfo] = {}
    """Those whose assertion types the cases use, by name."""
    dom: str = "auto"
    browser: str | None = None
    """Its version, once it has given a verdict."""
    screenshots: bool = False
    """Some command asked for pictures. They change no verdict."""
    follows_another: bool = False
    """Other code scored the run before, and so may have run its tools or read its calls."""
