"""An arm: one condition under which a model is asked."""

from bnevals_core.model.conversation import Tool
from bnevals_core.model.framework import BASENATIVE, FRAMEWORKS, Framework
from bnevals_core.model.identity import EngineInfo
from bnevals_core.support.values import Value

PLAIN = "plain"
TOOLS = "tools"
CHECKERS = "checkers"
REFERENCE = "reference"
CONTROLS = tuple(name for name in FRAMEWORKS if name != BASENATIVE.name)
"""The built-in arms that ask in another framework, each of its own name."""


class ServerInfo(Value):
    """The MCP server that answers an arm's calls."""

    command: str
    digest: str
    """Of the command and all that it sees."""
    files: dict[str, str] = {}
    """The digest of each file that it sees, by path, so that a change can be named."""
    left_out: list[str] = []
    """What lies in its folders and was kept from it."""
    stored_as: dict[str, str] | None = None
    """The identity under which its answers are stored, if they were kept from a server that gave the same replies."""

    @property
    def identity(self) -> dict[str, str]:
        """What makes two servers the same to a model."""
        return self.stored_as or {"command": self.command, "digest": self.digest}


class Arm(Value):
    """All that a model gets beside a case's prompt. Arms differ in nothing else."""

    name: str
    framework: Framework = BASENATIVE
    framework_version: str | None = None
    """With which its answers are scored. None for BaseNative, whose version is the engine's."""
    preamble: str = ""
    """What goes before every prompt: docs, the reference, or a server's instructions."""
    tools: list[Tool] = []
    hint: str | None = None
    """The sentence that tells the model of the tools. None for the usual one."""
    server: ServerInfo | None = None
    """None where the tools, if any, are the engine's."""
    engine: EngineInfo | None = None
    """The engine whose tools answered, where that is not the one that scores the run."""
    continued_by: EngineInfo | None = None
    """A later engine whose tools answered too, because it finished the run. The arm then mixes the two."""

    @property
    def tool_names(self) -> list[str]:
        return [tool.name for tool in self.tools]

    @property
    def is_control(self) -> bool:
        """Whether it asks in another framework. In a run of only such arms, they have lifts over the first."""
        return self.framework.key != BASENATIVE.key

    @property
    def is_from_engine(self) -> bool:
        """Whether the model reads the engine's words, as its tools' answers or as the reference."""
        return self.name == REFERENCE or (bool(self.tools) and not self.server)
