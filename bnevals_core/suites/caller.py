"""Puts a suite's calls to a server, and holds each call and its result to the schemas that the tool declares."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bnevals_core.model.conversation import ToolCall, ToolResult
from bnevals_core.suites.errors import Code, EvalError
from bnevals_core.suites.suite_file import Call
from bnevals_core.support import jsontext
from bnevals_core.support.text import excerpt
from bnevals_core.toolsets.replies import NoReply, read_listing, read_prompt, read_resource
from bnevals_core.toolsets.session import CALL_SECONDS, START_SECONDS, Session, StartError

Answer = ToolResult | NoReply
_LOOK_SECONDS = 5


@dataclass(frozen=True)
class Limits:
    """In seconds."""

    case: float = CALL_SECONDS
    run: float = 600


@dataclass
class ServerFiles:
    """What follows from the files that a server was shown."""

    relocated: Callable[[str], str] = str
    """Where the server finds a path of the host."""
    notes: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    """What was left out and how to bring it, which is worth saying once something has gone wrong."""


class Caller:
    """Calls share one process, and so its state, until one of them ends it. Its methods raise `EvalError`."""

    def __init__(self, session: Session, limits: Limits, files: ServerFiles) -> None:
        self.session = session
        self.invalid_inputs: list[Call] = []
        """The calls that were sent although they break their tool's schema."""
        self._limits = limits
        self._files = files
        self._schemas = SchemaChecker()
        self._run_ends = 0.0

    def notes(self, *, with_hints: bool) -> list[str]:
        """What a reader of the results should know."""
        unchecked = (f"{name} was not checked: {why}" for name, why in self._schemas.unusable.items())
        return [*self._files.notes, *(self._files.hints if with_hints else []), *unchecked]

    async def begin_run(self) -> None:
        """Start a fresh server, and the clock of a run."""
        await self.session.close()
        self._run_ends = time.monotonic() + self._limits.run
        await self._start()

    async def close(self) -> None:
        """End the server."""
        self._schemas.close()
        await self.session.close()

    def relocated(self, value: Any) -> Any:
        """An input, with each absolute path of the host changed to where the server finds it."""
        if isinstance(value, dict):
            return {key: self.relocated(member) for key, member in value.items()}
        if isinstance(value, list):
            return [self.relocated(member) for member in value]
        return self._files.relocated(value) if isinstance(value, str) and Path(value).is_absolute() else value

    async def call(self, call: Call, *, may_be_invalid: bool) -> Answer:
        """The answer to a call. Input that breaks the tool's schema is sent only if it `may_be_invalid`."""
        await self._start()
        try:
            return await (self._call(call, call.tool, may_be_invalid) if call.tool else self._fetch(call))
        except NoReply as fault:
            if fault.reason == "crash":
                # As in Nimbus, even where the process lives on, so that the cases after it score the same.
                await self.session.close()
            self._within_run(0)
            return fault

    async def offered(self, kind: str, key: str) -> list[str]:
        """The `key` of each of the server's resources or prompts. No score depends on them, so a fault gives none."""
        with suppress(NoReply):
            await self._start()
            if self.session.declares(kind):
                members = await self.session.listing(kind, self._within_run(min(self._limits.case, _LOOK_SECONDS)))
                return [member[key] for member in members]
        return []

    async def _fetch(self, call: Call) -> ToolResult:
        """A listing, a resource or a prompt."""
        seconds = self._within_run(self._limits.case)
        try:
            if call.list:
                return read_listing(await self.session.listing(call.list, seconds))
            if call.resource:
                return read_resource(await self.session.request("resources/read", {"uri": call.resource}, seconds))
            params = {"name": call.prompt, "arguments": self.relocated(call.input)}
            return read_prompt(await self.session.request("prompts/get", params, seconds))
        except NoReply as fault:
            if fault.rpc_error is None:
                raise
            # These have no error flag, so this is how a server refuses one.
            return ToolResult(text=fault.rpc_error, is_error=True)

    async def _call(self, call: Call, name: str, may_be_invalid: bool) -> ToolResult:
        tool = await self.session.tool(name, self._within_run(self._limits.case))
        if tool is None:
            raise NoReply("unknown-tool", excerpt(f"the server has: {', '.join(self.session.tools) or 'none'}"))
        sent = ToolCall(name=name, arguments=self.relocated(call.input))
        if problem := self._schemas.problem(f"the inputSchema of {name}", tool["inputSchema"], sent.arguments):
            return await self._call_invalid(
                call, sent, f"the input breaks the tool's inputSchema {problem}", may_be_invalid
            )
        result = await self.session.call(sent, self._within_run(self._limits.case))
        if (schema := tool.get("outputSchema")) is not None and not result.is_error:
            if "structured" not in result.model_fields_set:
                raise NoReply("crash", "the tool declares an outputSchema, and returned no structuredContent")
            if problem := self._schemas.problem(f"the outputSchema of {name}", schema, result.structured):
                raise NoReply("crash", f"structuredContent breaks the tool's outputSchema {problem}")
        return result

    async def _call_invalid(self, call: Call, sent: ToolCall, problem: str, is_wanted: bool) -> ToolResult:
        if not is_wanted:
            raise NoReply("bad-reply", f'not sent: {problem}. To send it, expect "error": true.')
        self.invalid_inputs.append(call)
        try:
            return await self.session.call(sent, self._within_run(self._limits.case))
        except NoReply as fault:
            if fault.rpc_error is None:
                raise
            # The protocol lets a server refuse such input in either way.
            return ToolResult(call=sent, text=fault.rpc_error, is_error=True)

    async def _start(self) -> None:
        try:
            await self.session.start(self._within_run(START_SECONDS))
        except StartError as error:
            self._within_run(0)
            notes = (f"note: {note}" for note in self.notes(with_hints=True))
            raise EvalError(Code.START_FAILED, str(error), *notes, stderr=error.stderr) from error

    def _within_run(self, seconds: float) -> float:
        """`seconds`, or what is left of the run if that is less. Raises once nothing is left."""
        if (left := self._run_ends - time.monotonic()) <= 0:
            raise EvalError(Code.RUN_TIMEOUT, f"The run took more than {self._limits.run:g} s, so it has no score.")
        return min(seconds, left)


class SchemaChecker:
    """Checks values against schemas that a server supplied.

    A schema is a small program: patterns and nested references can run for years. So the checks happen in a process of
    their own, which ends itself when one takes too long or too much memory.
    """

    def __init__(self) -> None:
        self.unusable: dict[str, str] = {}
        """Why a schema could not be applied, by its name."""
        self._endless: set[str] = set()
        self._start()

    def _start(self) -> None:
        self._worker = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("schema_worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def problem(self, name: str, schema: object, value: object) -> str | None:
        """How `value` breaks the schema. A schema that cannot be applied rejects nothing."""
        if not isinstance(schema, dict) or name in self._endless:
            return None
        assert self._worker.stdin and self._worker.stdout
        try:
            self._worker.stdin.write(jsontext.encode([schema, value]) + b"\n")
            self._worker.stdin.flush()
            answer = json.loads(self._worker.stdout.readline())
        except (OSError, ValueError, RecursionError):
            self._endless.add(name)
            self.close()
            self._start()
            answer = {"unusable": "it takes too much time or memory"}
        if "unusable" in answer:
            self.unusable[name] = answer["unusable"]
        problem: str | None = answer.get("problem")
        return problem

    def close(self) -> None:
        """End the process."""
        with suppress(OSError), self._worker:
            self._worker.kill()
