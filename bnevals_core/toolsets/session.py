"""An MCP server in the sandbox, as suites and arms use it. Each session has a fresh process."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from bnevals_core.isolation.backend import Backend, Confined, Launch
from bnevals_core.isolation.choose import choose_backend
from bnevals_core.model.conversation import ToolCall, ToolResult
from bnevals_core.support.errors import NoSandboxError, SandboxError
from bnevals_core.toolsets.replies import NoReply, network_note, read_result

if TYPE_CHECKING:
    from bnevals_core.toolsets.client import Client

START_SECONDS = 60
CALL_SECONDS = 30
STDERR_SHOWN = 1000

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
            self.tools = await _tools(client, seconds)
        except NoReply as fault:
            await self.close()
            lines = [f"The server did not list its tools: {fault.detail}.", *_stray_output(client)]
            lines += network_note(client.stderr())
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

    def declares(self, capability: str) -> bool:
        """Whether the running server says that it has `resources` or `prompts`."""
        return self._client is not None and self._client.declares(capability)

    async def tool(self, name: str, seconds: float) -> dict[str, Any] | None:
        """A tool as the server lists it now. Since 2026-07-28 a server need not announce a new one."""
        client = await self.start()
        if client.tools_changed or name not in self.tools:
            async with self._watching(client):
                self.tools = await _tools(client, seconds)
        return self.tools.get(name)

    async def call(self, call: ToolCall, seconds: float) -> ToolResult:
        """Run a tool. Raises `NoReply`, or `StartError`."""
        params = {"name": call.name, "arguments": call.arguments}
        return read_result(await self.request("tools/call", params, seconds), call)

    async def request(self, method: str, params: dict[str, Any], seconds: float) -> dict[str, Any]:
        """The result as it came. Raises `NoReply`, or `StartError`."""
        client = await self.start()
        async with self._watching(client):
            return await client.request(method, params, seconds)

    async def listing(self, kind: str, seconds: float) -> list[dict[str, Any]]:
        """One of the `LISTINGS`. Raises `NoReply`, or `StartError`."""
        client = await self.start()
        async with self._watching(client):
            members = await client.listing(kind, seconds)
        if kind == "tools":
            self.tools = {tool["name"]: tool for tool in members}
        return members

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
                stderr = client.stderr().strip()[-STDERR_SHOWN:]
                fault.clues = [*_stray_output(client), *([f"stderr: {stderr}"] if stderr else [])]
            fault.clues += network_note(fault.detail + client.stderr() if fault.ends_server else fault.detail)
            raise


async def _tools(client: "Client", seconds: float) -> dict[str, dict[str, Any]]:
    """Small servers forget to declare their tools, so each is asked. One of resources or prompts may refuse."""
    try:
        return {tool["name"]: tool for tool in await client.listing("tools", seconds)}
    except NoReply as fault:
        if (
            fault.rpc_error is None
            or client.declares("tools")
            or not any(map(client.declares, ("resources", "prompts")))
        ):
            raise
        return {}


def _kill_unwanted(started: "asyncio.Future[Confined]") -> None:
    if not started.exception():
        started.result().kill()


def _stray_output(client: "Client") -> list[str]:
    stray = client.stray_output()
    return [f"stdout, which is not a line of JSON-RPC 2.0: {stray}"] if stray else []
