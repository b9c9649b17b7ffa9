"""An MCP server for the length of a run: started, asked, and started afresh when a call has broken it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from bnevals_core import __version__
from bnevals_core.isolation.backend import Backend, Launch
from bnevals_core.suites.errors import Code, EvalError
from bnevals_core.suites.reading import MIB
from bnevals_core.suites.server.connection import MAX_OUTPUT_BYTES, Connection, Flooded, RpcError
from bnevals_core.suites.server.schemas import SchemaChecker
from bnevals_core.suites.suite_file import Call
from bnevals_core.suites.verdict import Answer, NoReply, read_result
from bnevals_core.support.errors import SandboxError
from bnevals_core.support.text import excerpt

_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "bn-evals", "version": __version__},
}
_MAX_PAGES = 100
_STDERR_SHOWN = 1000


@dataclass(frozen=True)
class Limits:
    """In seconds."""

    case: float = 30
    start: float = 60
    run: float = 600


class Session:
    """A context manager. Calls share one process, and so its state, until one of them ends it."""

    def __init__(self, backend: Backend, launch: Launch, limits: Limits, notes: Sequence[str]) -> None:
        self.tools: dict[str, dict[str, Any]] = {}
        self._backend = backend
        self._launch = launch
        self._limits = limits
        self._notes = notes
        self._run_ends = time.monotonic() + limits.run
        self._connection: Connection | None = None

    def __enter__(self) -> Self:
        self._schemas = SchemaChecker()
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.reset()
        self._schemas.close()

    def notes(self) -> list[str]:
        """What a reader of the results should know."""
        return [*self._notes, *(f"{name} was not checked: {why}" for name, why in self._schemas.unusable.items())]

    def reset(self) -> None:
        """End the server. The next call starts a fresh one."""
        if self._connection:
            self._connection.process.kill()
            self._connection = None

    def call(self, call: Call) -> Answer:
        """The answer to a call. The names of failures are Nimbus's, and each one's detail says what really happened."""
        self._check_run_limit()
        connection = self._connection or self._start()
        tool = self.tools.get(call.tool)
        if tool is None:
            return NoReply(reason="unknown-tool", detail=excerpt(f"the server has: {', '.join(self.tools) or 'none'}"))
        if problem := self._schemas.problem(f"the inputSchema of {call.tool}", tool.get("inputSchema"), call.input):
            return NoReply(reason="bad-reply", detail=f"not sent: the input breaks the tool's inputSchema {problem}")
        try:
            params = {"name": call.tool, "arguments": call.input}
            result = connection.request("tools/call", params, self._deadline(self._limits.case))
        except (TimeoutError, EOFError, Flooded, RpcError) as error:
            self._check_run_limit()
            return self._lost(_failure(error, self._limits.case), connection)
        if isinstance(result, dict):
            result.setdefault("content", [])
            if result.get("structuredContent") is not None and result.get("isError") is not True:
                name = f"the outputSchema of {call.tool}"
                if problem := self._schemas.problem(name, tool.get("outputSchema"), result["structuredContent"]):
                    detail = f"structuredContent breaks the tool's outputSchema {problem}"
                    return self._lost(NoReply(reason="crash", detail=detail), connection)
        return read_result(result)

    def _lost(self, failure: NoReply, connection: Connection) -> NoReply:
        self.reset()
        stderr = connection.process.stderr().strip()[-_STDERR_SHOWN:]
        lines = [failure.detail, *_stray_output(connection), *([f"stderr: {stderr}"] if stderr else [])]
        return NoReply(reason=failure.reason, detail="\n".join(lines))

    def _start(self) -> Connection:
        try:
            connection = self._connection = Connection(self._backend.start(self._launch))
        except SandboxError as error:
            raise EvalError(Code.START_FAILED, str(error)) from error
        deadline = self._deadline(self._limits.start)
        try:
            connection.request("initialize", _HELLO, deadline)
            connection.notify("notifications/initialized", deadline)
            self.tools = _list_tools(connection, deadline)
        except (TimeoutError, EOFError, Flooded, RpcError) as error:
            self._check_run_limit()
            self.reset()
            message = f"The server did not list its tools: {_failure(error, self._limits.start).detail}."
            clues = [*_stray_output(connection), *(f"note: {note}" for note in self._notes)]
            raise EvalError(Code.START_FAILED, message, *clues, stderr=connection.process.stderr()) from error
        return connection

    def _deadline(self, seconds: float) -> float:
        return min(time.monotonic() + seconds, self._run_ends)

    def _check_run_limit(self) -> None:
        if time.monotonic() >= self._run_ends:
            raise EvalError(Code.RUN_TIMEOUT, f"The run took more than {self._limits.run:g} s, so it has no score.")


def _stray_output(connection: Connection) -> list[str]:
    stray = connection.stray_output()
    return [f"stdout, which is not a line of JSON-RPC 2.0: {stray}"] if stray else []


def _failure(error: Exception, seconds: float) -> NoReply:
    match error:
        case TimeoutError():
            return NoReply(reason="timeout", detail=f"no answer within {seconds:g} s")
        case Flooded():
            return NoReply(reason="too-large", detail=f"over {MAX_OUTPUT_BYTES // MIB} MiB of output and no answer")
        case EOFError():
            return NoReply(reason="crash", detail="the process ended or closed its streams")
    return NoReply(reason="crash", detail=str(error))


def _list_tools(connection: Connection, deadline: float) -> dict[str, dict[str, Any]]:
    tools: dict[str, dict[str, Any]] = {}
    params: dict[str, Any] = {}
    for _ in range(_MAX_PAGES):
        page = connection.request("tools/list", params, deadline)
        listed = page.get("tools") if isinstance(page, dict) else None
        if not isinstance(listed, list) or not all(_is_tool(tool) for tool in listed):
            raise RpcError("its answer is not a list of named tools")
        tools.update({tool["name"]: tool for tool in listed})
        if not (cursor := page.get("nextCursor")) or not isinstance(cursor, str):
            return tools
        params = {"cursor": cursor}
    raise RpcError(f"the list has more than {_MAX_PAGES} pages")


def _is_tool(tool: object) -> bool:
    return isinstance(tool, dict) and isinstance(tool.get("name"), str)
