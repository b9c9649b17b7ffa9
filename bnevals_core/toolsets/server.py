"""An MCP server in the sandbox, as suites and arms use it: its files are gathered once, and each session is fresh."""

import asyncio
import os
import re
import shlex
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from bnevals_core.isolation.backend import Backend, Confined, Launch
from bnevals_core.isolation.choose import choose_backend
from bnevals_core.model.conversation import Tool, ToolCall, ToolResult
from bnevals_core.support.errors import NoSandboxError, RefusedError, SandboxError
from bnevals_core.support.files import digest
from bnevals_core.toolsets.command import Command
from bnevals_core.toolsets.replies import NoReply, is_too_large, read_result, text_or_structured
from bnevals_core.toolsets.view import CODE, View

if TYPE_CHECKING:
    from bnevals_core.toolsets.client import Client

START_SECONDS = 60
CALL_SECONDS = 30
_STDERR_SHOWN = 1000
_RUN_FILES = ("manifest.json", "journal.jsonl")
# What stands near the top of a report: the title, the first columns of CSV, or the first key of JSON.
_REPORT_MARK = re.compile(
    rb'BaseNative eval (results|comparison|history)|notice"?[,;]"?model"?[,;]"?tools|\A\{\s*"notices":'
)
_REPORT_TOP = 64 * 1024

_backend = cache(choose_backend)


def backend_for(sandbox: str | None, needed: str | None = None) -> Backend:
    """The back end that the user chose, or else the one that is needed, or else any. Raises `NoSandboxError`."""
    try:
        return _backend(sandbox or os.environ.get("BNEVALS_SANDBOX") or needed)
    except NoSandboxError as error:
        hint = "A server that is not JavaScript needs bubblewrap, or Docker with an image that holds it."
        raise NoSandboxError(*error.problems, *([hint] if needed == "bwrap" else [])) from error


class StartError(SandboxError):
    """A server did not start and list its tools. `stderr` is its own."""

    def __init__(self, message: str, stderr: str = "") -> None:
        super().__init__(message)
        self.stderr = stderr


class Session:
    """Calls that share one process, and so its state. A call that breaks the process leaves a fresh one to the next."""

    def __init__(self, backend: Backend, launch: Launch) -> None:
        self.tools: dict[str, dict[str, Any]] = {}
        self.revision = self.instructions = ""
        self._backend = backend
        self._launch = launch
        self._client: Client | None = None

    async def start(self, seconds: float = START_SECONDS) -> "Client":
        """Start the server and list its tools, unless it is running. Raises `StartError`."""
        if self._client:
            return self._client
        client = self._client = await self._new_client()
        try:
            await client.connect(seconds)
            self.tools = await client.list_tools(seconds)
        except NoReply as fault:
            await self.close()
            lines = [f"The server did not list its tools: {fault.detail}.", *_stray_output(client)]
            raise StartError("\n".join(lines), client.stderr()) from fault
        self.revision, self.instructions = client.revision, client.instructions
        return client

    async def _new_client(self) -> "Client":
        starting = asyncio.get_running_loop().run_in_executor(None, self._backend.start, self._launch)
        # Here, so that the server starts while the SDK loads.
        from bnevals_core.toolsets.client import Client

        try:
            return Client(await asyncio.shield(starting))
        except asyncio.CancelledError:
            starting.add_done_callback(_kill_unwanted)
            raise
        except SandboxError as error:
            raise StartError(str(error)) from error

    async def tool(self, name: str, seconds: float) -> dict[str, Any] | None:
        """A tool as the server lists it now. Since 2026-07-28 a server need not announce a new one."""
        client = await self.start()
        if client.tools_changed or name not in self.tools:
            async with self._watching(client):
                self.tools = await client.list_tools(seconds)
        return self.tools.get(name)

    async def call(self, call: ToolCall, seconds: float) -> ToolResult:
        """Run a tool. Raises `NoReply`, or `StartError`."""
        client = await self.start()
        async with self._watching(client):
            return read_result(await client.call(call.name, call.arguments, seconds), call)

    async def close(self) -> None:
        """End the server. The next call starts a fresh one."""
        client, self._client = self._client, None
        if client:
            await client.close()

    @asynccontextmanager
    async def _watching(self, client: "Client") -> AsyncIterator[None]:
        """End a server that is broken, and add its last words to the fault."""
        try:
            yield
        except NoReply as fault:
            if fault.ends_server:
                await self.close()
                stderr = client.stderr().strip()[-_STDERR_SHOWN:]
                fault.clues = [*_stray_output(client), *([f"stderr: {stderr}"] if stderr else [])]
            raise


def _kill_unwanted(started: "asyncio.Future[Confined]") -> None:
    if not started.exception():
        started.result().kill()


def _stray_output(client: "Client") -> list[str]:
    stray = client.stray_output()
    return [f"stdout, which is not a line of JSON-RPC 2.0: {stray}"] if stray else []


@dataclass(frozen=True)
class ToolSession:
    """The server as one conversation has it."""

    _session: Session

    async def call(self, call: ToolCall) -> ToolResult:
        """Run a tool. What a call does to the server is an error for the model to read. Raises `StartError`."""
        try:
            result = await self._session.call(call, CALL_SECONDS)
        except NoReply as fault:
            restarted = " The server was restarted." if fault.ends_server else ""
            text = fault.rpc_error or f"The call failed: {fault.detail}.{restarted}"
            return ToolResult(call=call, text=text, is_error=True)
        result = ToolResult(call=call, text=_for_a_model(result), is_error=result.is_error)
        if is_too_large(result):
            return ToolResult(call=call, text="The call failed: the reply is over 1 MiB.", is_error=True)
        return result


def _for_a_model(result: ToolResult) -> str:
    """All of a result that can be said in text."""
    parts = [text_or_structured(result)]
    for block in result.blocks:
        held = block["resource"] if block["type"] == "resource" else block
        # Where the protocol has no `text`, as in an image, nothing has checked that one is a string.
        text = held["text"] if isinstance(held.get("text"), str) else ""
        parts.append(text or f"[{block['type']}: {held.get('uri') or held.get('mimeType')}]")
    return "\n".join(filter(None, parts))


def _is_report(path: Path) -> bool:
    """Whether an earlier command wrote it, under whatever name. Reports quote the cases' checks."""
    if path.suffix in CODE or not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return bool(_REPORT_MARK.search(file.read(_REPORT_TOP)))


class ServerTools:
    """The tools of any server, for an arm. An async context manager, which raises `RefusedError` if it cannot start.

    The server never sees the `hidden` files and folders, nor any run's folder or report, nor what lies loose in
    `folder` and is named neither by the command nor by the code. `digest` covers the command and all that is shown.
    """

    tools: list[Tool]
    instructions: str
    digest: str

    def __init__(self, command: str, folder: Path, sandbox: str | None = None, hidden: Sequence[Path] = ()) -> None:
        self._command = command
        self._folder = folder.resolve()
        self._sandbox = sandbox
        self._hidden = {path.resolve() for path in hidden}

    async def __aenter__(self) -> Self:
        with ExitStack() as undo:
            stage = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="bn-evals-server-")))
            try:
                self._prepare(stage)
                async with self._session() as session:
                    await session.start()
            except (ValueError, OSError) as error:
                raise RefusedError(f"The server `{self._command}` cannot start: {error}") from error
            except StartError as error:
                said = error.stderr.strip()[-_STDERR_SHOWN:]
                lines = [f"The server `{self._command}` cannot start. {error}", *self._notes, said]
                raise RefusedError("\n".join(filter(None, lines))) from error
            if not session.tools:
                raise RefusedError(f"The server `{self._command}` lists no tools.")
            self._undo = undo.pop_all()
        self.instructions = session.instructions
        self.tools = [
            Tool(name=name, description=tool.get("description") or "", parameters=tool["inputSchema"])
            for name, tool in session.tools.items()
        ]
        return self

    async def __aexit__(self, *_: object) -> None:
        self._undo.close()

    @asynccontextmanager
    async def session(self) -> AsyncIterator[ToolSession]:
        """A process for one conversation, which starts at its first call. Make one call at a time."""
        async with self._session() as session:
            yield ToolSession(session)

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[Session]:
        session = Session(self._backend, self._launch)
        try:
            yield session
        finally:
            await session.close()

    def _hides(self, path: Path) -> bool:
        return path in self._hidden or all(os.path.lexists(path / name) for name in _RUN_FILES) or _is_report(path)

    def _prepare(self, stage: Path) -> None:
        if not (words := shlex.split(self._command)):
            raise ValueError("the command is empty.")
        command = Command(words, self._folder)
        self._backend = backend_for(self._sandbox, command.sandbox_needed())
        view = View(self._folder, stage, self._hides)
        self._launch = command.launch(self._backend.name, view)
        # An arm has no way to name more folders, so the packages that a workspace links in come by themselves.
        while missing := [folder for kind, folder in view.left_out() if kind == "package"]:
            view.show_project(missing[0])
        for path in filter(Path.is_dir, self._hidden):
            view.cover(path)
        view.drop_unmentioned(words)
        view.finish()
        self._notes = view.notes()
        self.digest = digest([[view.relocated(word) for word in words], view.digest()])
