"""The contract of an agent: a provider that runs its own tool loop, in a program of its own."""

from __future__ import annotations

import os
import signal
import sys
from abc import abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, ClassVar

from bnevals_core.generation.attempt import still_answering
from bnevals_core.model.conversation import Conversation, Tool, Turn
from bnevals_core.plugins.provider import Provider
from bnevals_core.support.errors import FinalError, ModelUnavailableError
from bnevals_core.support.text import excerpt

if TYPE_CHECKING:
    from asyncio.subprocess import Process

INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR", "TZ"),
    *("SYSTEMROOT", "COMSPEC", "PATHEXT", "USERPROFILE", "TEMP", "TMP"),
    *("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
)
"""All that an agent's program gets of our environment. No key is among them."""
_LONGEST_LINE = 32 * 2**20


@dataclass(frozen=True)
class AgentTask:
    """One sample, as an agent is given it."""

    prompt: str
    folder: Path
    """An empty one, to run in."""
    sample: int = 0
    tools: Sequence[Tool] = ()
    mcp_url: str | None = None
    """Where the tools are served, over MCP's streamable HTTP. None if there are none."""
    mcp_token: str = field(default="", repr=False)
    """The bearer token that `mcp_url` demands. Pass it in the environment, since any user can read a command line."""

    def check_tools(self, names: Collection[str]) -> None:
        """Raise unless the agent's own list of all its tools is exactly the arm's."""
        ours = {tool.name for tool in self.tools}
        differences = (("lacks", ours - set(names)), ("also has", set(names) - ours))
        if told := [f"{how} {excerpt(', '.join(sorted(some)))}" for how, some in differences if some]:
            raise FinalError(f"The agent's tools are not the arm's: it {' and '.join(told)}.", doubtful=False)


class AgentProcess:
    """A running program, which is written to and read by lines."""

    def __init__(self, process: Process, errors: IO[bytes]) -> None:
        assert process.stdin and process.stdout
        self._process, self._input, self._output, self._errors = process, process.stdin, process.stdout, errors

    def send(self, text: str, *, last: bool = False) -> None:
        """Write a line to its input. With `last`, the input then ends."""
        self._input.write(f"{text}\n".encode("utf-8", "replace"))
        if last:
            self._input.close()

    async def lines(self) -> AsyncIterator[str]:
        """Its output. Each line counts as a sign of life for `--timeout`."""
        async for line in self._output:
            still_answering()
            yield line.decode("utf-8", "replace").rstrip("\r\n")

    async def output(self) -> str:
        """All its output. Raises if it fails, so that its complaint is never scored as the model's answer."""
        text = "\n".join([line async for line in self.lines()])
        if await self._process.wait():
            raise FinalError(f"The agent's program failed, with {await self.ending()} {excerpt(text)}".strip())
        return text

    async def ending(self) -> str:
        """Once its output has ended: its exit code and its last words, for an error's message."""
        code = await self._process.wait()
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 400))
        return f"exit code {code}. {' '.join(self._errors.read().decode('utf-8', 'replace').split())}".strip()


class Agent(Provider):
    """The core serves it the arm's tools, and runs and journals every call. It must have no other tool."""

    default_concurrency = 2
    reports_calls: ClassVar[bool] = False
    """Whether `converse` yields the turns that call tools. If not, each call counts as a turn of its own."""

    @abstractmethod
    async def version(self) -> str:
        """Of its program. One table never mixes two."""

    @abstractmethod
    def converse(self, task: AgentTask) -> AsyncGenerator[Turn, str | None]:
        """Run the agent once, and yield each turn as soon as it is whole. The core ends it when it has the answer.

        Calls go under the names in `task.tools`. If the model wrote a call as text, `yield` returns the results, to
        be sent as the user's next message.
        """

    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        raise FinalError("An agent is asked through `converse`.", doubtful=False)

    @asynccontextmanager
    async def spawn(
        self, command: Sequence[str], folder: Path, env: Mapping[str, str] | None = None
    ) -> AsyncIterator[AgentProcess]:
        """Run a program with `env` and `INHERITED`. It and its children end with the block, or if we are killed."""
        # Every command imports the providers, and most start neither an event loop nor a process.
        import asyncio

        from bnevals_core.isolation.reaper import reaper

        direct = ",".join(
            filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1,localhost"])
        )
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        whole = inherited | {"NO_PROXY": direct, "no_proxy": direct} | dict(env or {})
        with TemporaryFile() as errors:
            try:
                process = await asyncio.create_subprocess_exec(
                    *command,
                    cwd=folder,
                    env=whole,
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=errors,
                    limit=_LONGEST_LINE,
                    start_new_session=True,
                )
            except OSError as error:
                raise ModelUnavailableError(f"Cannot run {command[0]}: {error.strerror}.") from None
            # A negative id names the whole group.
            group = process.pid if sys.platform == "win32" else -process.pid
            try:
                reaper.tell("here", "process", str(group))
                yield AgentProcess(process, errors)
            finally:
                with suppress(OSError):
                    os.kill(group, getattr(signal, "SIGKILL", signal.SIGTERM))
                reaper.tell("gone", "process", str(group))
                # Unlike `wait`, this also empties and closes the pipes.
                await process.communicate(b"")
