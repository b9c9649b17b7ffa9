"""The tools of any MCP server, as an arm offers them to a model."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Self

from bnevals_core.isolation.backend import Backend, Launch
from bnevals_core.model.conversation import Tool, ToolCall, ToolResult
from bnevals_core.toolsets.replies import NoReply, for_a_model, is_too_large
from bnevals_core.toolsets.session import CALL_SECONDS, Session

# By this code JSON-RPC lets a server say that the fault is its own. Any other is an answer to the model's call.
_INTERNAL_ERROR = -32603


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
            return ToolResult(call=call, text=text, is_error=True, server_fault=_kind(fault))
        result = ToolResult(call=call, text=for_a_model(result), is_error=result.is_error)
        if is_too_large(result):
            text = "The call failed: the reply is over 1 MiB."
            return ToolResult(call=call, text=text, is_error=True, server_fault="junk")
        return result


def _kind(fault: NoReply) -> str | None:
    if fault.rpc_code not in (None, _INTERNAL_ERROR):
        return None
    return fault.reason if fault.reason in ("crash", "timeout") else "junk"


@dataclass(frozen=True)
class ServerTools:
    """A server that has been seen to start, and what it offers."""

    tools: list[Tool]
    instructions: str
    _backend: Backend
    _launch: Launch

    @classmethod
    async def listed(cls, backend: Backend, launch: Launch) -> Self:
        """Start the server once to learn its tools. Raises `StartError`."""
        session = Session(backend, launch)
        try:
            await session.start()
        finally:
            await session.close()
        tools = [
            Tool(name=name, description=tool.get("description") or "", parameters=tool["inputSchema"])
            for name, tool in session.tools.items()
        ]
        return cls(tools, session.instructions, backend, launch)

    @asynccontextmanager
    async def session(self) -> AsyncIterator[ToolSession]:
        """A process for one conversation, which starts at its first call. Make one call at a time."""
        session = Session(self._backend, self._launch)
        try:
            yield ToolSession(session)
        finally:
            await session.close()
