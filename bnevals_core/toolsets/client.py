"""The official MCP client, over the pipes of a confined process. Nothing that the process does can hold up the host.

The SDK takes a second to import, so this module is imported only once a server is started.
"""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, Self

from mcp import ClientSession, MCPError, types
from mcp.shared.message import SessionMessage
from pydantic import RootModel, ValidationError

from bnevals_core import __version__
from bnevals_core.isolation.backend import Confined
from bnevals_core.support import jsontext
from bnevals_core.support.text import excerpt
from bnevals_core.support.validation import problems_of
from bnevals_core.toolsets.replies import LISTINGS, NoReply

# Room for the largest reply that can pass, fully escaped and repeated as structured content.
_MAX_OUTPUT_MIB = 16
# A request of the server's counts as this much output, since the SDK starts a task for each.
_REQUEST_BYTES = 16 * 1024
_MAX_PAGES = 100
_READ_SECONDS = 0.1
_AS_IT_CAME = RootModel[dict[str, Any]]
_UNCACHED = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
# The SDK refuses a result without these. Small servers leave them out, and no verdict depends on them.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "initialize": {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "", "version": ""}},
    "server/discover": {"capabilities": {}, **_UNCACHED},
    **{method: _UNCACHED for method, _ in LISTINGS.values()},
    "resources/read": _UNCACHED,
    "prompts/get": {"resultType": "complete"},
    "tools/call": {"resultType": "complete", "content": []},
}
_REQUESTS: dict[str, type[types.ClientRequest]] = {
    "tools/list": types.ListToolsRequest,
    "tools/call": types.CallToolRequest,
    "resources/list": types.ListResourcesRequest,
    "resources/templates/list": types.ListResourceTemplatesRequest,
    "resources/read": types.ReadResourceRequest,
    "prompts/list": types.ListPromptsRequest,
    "prompts/get": types.GetPromptRequest,
}


class _Pipes:
    """The two streams of the SDK. They end, with a `fault`, when the server passes a limit or goes away.

    The server is read only while it owes an answer, so what it writes at other times costs us nothing.
    """

    def __init__(self, process: Confined) -> None:
        self.fault: NoReply | None = None
        self.tools_changed = False
        self._process = process
        self._thread = ThreadPoolExecutor(1, "bn-evals-server")
        self._outgoing: deque[bytes] = deque()
        self._incoming: deque[SessionMessage] = deque()
        self._sent = asyncio.Event()
        self._asked: types.JSONRPCRequest | None = None
        self._unfinished = bytearray()
        self._stray = b""
        self.allow(0)

    def allow(self, seconds: float) -> None:
        """Start the limits on time and output afresh."""
        self._seconds, self._deadline, self._received = seconds, time.monotonic() + seconds, 0

    def stray_output(self) -> str:
        """The last output since the latest answer that was no message. Logging there is a common mistake."""
        return excerpt((self._unfinished or self._stray).decode("utf-8", "replace").strip())

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message.model_dump(by_alias=True, exclude_unset=True)
        if isinstance(item.message, types.JSONRPCRequest):
            self._asked = item.message
            # The SDK leaves out empty parameters, which small servers read without looking.
            message.setdefault("params", {})
        self._outgoing.append(jsontext.encode(message) + b"\n")
        self._sent.set()

    async def receive(self) -> SessionMessage:
        while not self._incoming:
            if self.fault:
                raise StopAsyncIteration
            self._sent.clear()
            if self._outgoing or self._asked:
                await asyncio.get_running_loop().run_in_executor(self._thread, self._exchange, self._asked)
            else:
                await self._sent.wait()
        return self._incoming.popleft()

    __anext__ = receive

    def __aiter__(self) -> Self:
        return self

    async def aclose(self) -> None:
        self._thread.shutdown(wait=False)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _exchange(self, asked: types.JSONRPCRequest | None) -> None:
        """Write what is waiting, then read for a moment: the server may be waiting for an answer of ours."""
        try:
            while self._outgoing:
                self._process.write(self._outgoing.popleft(), self._left())
            if asked:
                seconds = min(self._left(), _READ_SECONDS)
                with suppress(TimeoutError):
                    self._take(self._process.read(seconds), asked)
        except TimeoutError:
            self.fault = NoReply("timeout", f"no answer within {self._seconds:g} s")
        except (OSError, EOFError):
            self.fault = NoReply("crash", "the process ended or closed its streams")

    def _left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    def _take(self, chunk: bytes, asked: types.JSONRPCRequest) -> None:
        if not chunk:
            raise EOFError
        self._received += len(chunk)
        self._unfinished += chunk
        if max(self._received, len(self._unfinished)) > _MAX_OUTPUT_MIB * 2**20:
            self.fault = NoReply("too-large", f"over {_MAX_OUTPUT_MIB} MiB of output and no answer")
        elif b"\n" in chunk:
            *lines, self._unfinished = self._unfinished.split(b"\n")
            for line in filter(None, map(bytearray.strip, lines)):
                try:
                    self._take_line(bytes(line), asked)
                except ValueError:
                    self._stray = bytes(line)

    def _take_line(self, line: bytes, asked: types.JSONRPCRequest) -> None:
        message = jsontext.parse(line.decode("utf-8", "replace")) if line.startswith(b"{") else {}
        # A line of a JSON log may have an `id` or a `method` too, so only `jsonrpc` marks a message.
        if message.get("jsonrpc") != "2.0":
            raise ValueError("no message")
        if "method" in message and "id" in message:
            self._received += _REQUEST_BYTES
            self._incoming.append(SessionMessage(types.JSONRPCRequest.model_validate(message)))
        elif "method" in message:
            self.tools_changed |= message["method"] == "notifications/tools/list_changed"
        elif message.get("id") == asked.id:
            self._stray, self._asked = b"", None
            self._incoming.append(SessionMessage(_response(message, asked)))


def _response(message: dict[str, Any], asked: types.JSONRPCRequest) -> types.JSONRPCResponse | types.JSONRPCError:
    """The answer to a request, however malformed: the SDK would pass over it and wait for another."""
    if (error := message.get("error")) is not None:
        try:
            data = types.ErrorData.model_validate(error)
        except ValidationError:
            data = types.ErrorData(code=types.INTERNAL_ERROR, message=excerpt(jsontext.encode(error).decode()))
        return types.JSONRPCError(jsonrpc="2.0", id=asked.id, error=data)
    result = message.get("result")
    result = _DEFAULTS[asked.method] | result if isinstance(result, dict) else {}
    tools = result.get("tools")
    for tool in tools if asked.method == "tools/list" and isinstance(tools, list) else ():
        for name in ("inputSchema", "outputSchema") if isinstance(tool, dict) else ():
            if isinstance(schema := tool.get(name, {} if name == "inputSchema" else None), dict):
                # Since 2026-07-28 an output may be of any type.
                tool[name] = schema if name == "outputSchema" and _is_stamped(asked) else {"type": "object"} | schema
    return types.JSONRPCResponse(jsonrpc="2.0", id=asked.id, result=result)


def _is_stamped(request: types.JSONRPCRequest) -> bool:
    return types.PROTOCOL_VERSION_META_KEY in (request.params or {}).get("_meta", {})


class Client:
    """One server process, asked one thing at a time. A request raises `NoReply`."""

    def __init__(self, process: Confined) -> None:
        self._process = process
        self._pipes = _Pipes(process)
        about = types.Implementation(name="bn-evals", version=__version__)
        self._session = ClientSession(self._pipes, self._pipes, client_info=about)
        self._opened, self._closing = asyncio.Event(), asyncio.Event()
        # In a task of its own, since the SDK would wrap our caller's errors in groups and tie it to one task.
        self._holder = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        async with self._session:
            self._opened.set()
            await self._closing.wait()

    @property
    def revision(self) -> str:
        """The revision of the protocol that was agreed on."""
        return self._session.protocol_version or ""

    @property
    def instructions(self) -> str:
        """What the server wants a model to be told."""
        return self._session.instructions or ""

    @property
    def tools_changed(self) -> bool:
        """Whether the server has announced a change to its tools since they were listed."""
        return self._pipes.tools_changed

    def declares(self, capability: str) -> bool:
        """Whether the server says that it has `tools`, `resources` or `prompts`."""
        return getattr(self._session.server_capabilities, capability, None) is not None

    def stray_output(self) -> str:
        """The last line on standard output that was not JSON-RPC."""
        return self._pipes.stray_output()

    def stderr(self) -> str:
        """The end of the server's standard error."""
        return self._process.stderr()

    async def connect(self, seconds: float) -> None:
        """Agree on a revision.

        The handshake comes first: a server that refuses it can still be asked `server/discover`, whereas some older
        ones hang or exit if that is the first thing that they hear.
        """
        await self._opened.wait()
        with self._asking(seconds):
            try:
                await self._session.initialize()
            except MCPError as refusal:
                try:
                    await self._session.discover()
                except MCPError as error:
                    raise refusal if error.code == types.METHOD_NOT_FOUND else error from None

    async def listing(self, kind: str, seconds: float) -> list[dict[str, Any]]:
        """All of one of the `LISTINGS`, as the server gives it."""
        method, key = LISTINGS[kind]
        if kind == "tools":
            self._pipes.tools_changed = False
        members: list[dict[str, Any]] = []
        params: dict[str, Any] = {}
        last = None
        with self._asking(seconds):
            for _ in range(_MAX_PAGES):
                page = await self._send(method, params)
                members += page[key] if page[key] != last else []
                last = page[key]
                # An empty cursor is a cursor, unless it leads back to the page that gave it.
                if (cursor := page.get("nextCursor")) in (None, params.get("cursor")):
                    return members
                params = {"cursor": cursor}
        raise NoReply("bad-reply", f"the list of {kind} has more than {_MAX_PAGES} pages")

    async def request(self, method: str, params: dict[str, Any], seconds: float) -> dict[str, Any]:
        """The result of `tools/call`, `resources/read` or `prompts/get`."""
        with self._asking(seconds):
            while True:
                result = await self._send(method, params)
                if result.get("resultType") != "input_required":
                    return result
                if result.get("inputRequests"):
                    raise NoReply("bad-reply", "the server asks for input, and there is nobody to give it")
                params = params | {"requestState": result.get("requestState")}
                await asyncio.sleep(_READ_SECONDS)

    async def _send(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        request = _REQUESTS[method].model_validate({"params": params or None})
        return (await self._session.send_request(request, _AS_IT_CAME)).root

    async def close(self) -> None:
        """End the process."""
        self._closing.set()
        await asyncio.to_thread(self._process.kill)
        await self._holder

    @contextmanager
    def _asking(self, seconds: float) -> Iterator[None]:
        self._pipes.allow(seconds)
        try:
            yield
        except MCPError as error:
            detail = f"JSON-RPC error {error.code}: {excerpt(error.message)}"
            raise self._pipes.fault or NoReply("crash", detail, error.message, error.code) from error
        except ValidationError as error:
            raise NoReply("bad-reply", excerpt(f"the result breaks the protocol: {problems_of(error)[0]}")) from error
        except (RuntimeError, ValueError) as error:
            # How the SDK refuses a revision that it does not know, and arguments that it cannot encode.
            raise NoReply("bad-reply", excerpt(str(error))) from error
