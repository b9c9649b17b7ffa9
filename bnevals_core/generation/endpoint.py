"""The MCP server through which an agent reaches one sample's tools. It runs none: it hands each call to the loop."""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Self

from aiohttp import web

from bnevals_core import __version__
from bnevals_core.generation.wire import MISSHAPEN, encode
from bnevals_core.model.conversation import Tool, ToolCall, ToolResult

_REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26")
_LARGEST_REQUEST = 32 * 2**20
_NO_SUCH_METHOD = -32601


class Endpoint:
    """Serves `url` on loopback inside an `async with`, to whoever sends `token` as a bearer token."""

    def __init__(self, tools: Sequence[Tool], answer: Callable[[ToolCall], Awaitable[ToolResult]]) -> None:
        self.token = secrets.token_urlsafe(32)
        self.url = ""
        self.was_listed = False
        self._tools = tools
        self._answer = answer
        self._calls: set[asyncio.Task[Any]] = set()

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=_LARGEST_REQUEST)
        app.router.add_post("/mcp", self._serve)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/mcp"
        return self

    async def __aexit__(self, *_: object) -> None:
        for call in self._calls:
            call.cancel()
        await self._runner.cleanup()

    async def _serve(self, request: web.Request) -> web.StreamResponse:
        given = request.headers.get("authorization", "").encode("utf-8", "replace")
        if not secrets.compare_digest(given, f"Bearer {self.token}".encode("ascii")):
            # Not 401, which would send a client looking for a login.
            return web.Response(status=403)
        try:
            message = json.loads(await request.read())
            if "id" not in message.keys() or "method" not in message:  # noqa: SIM118
                return web.Response(status=202)
            method, params = message["method"], dict(message.get("params") or {})
            is_call = method == "tools/call"
            call = ToolCall(name=params["name"], arguments=params.get("arguments") or {}) if is_call else None
        except (*MISSHAPEN, RecursionError):
            return web.Response(status=400)
        reply = {"jsonrpc": "2.0", "id": message["id"]}
        if call:
            return await self._call(request, reply, call)
        return web.Response(body=encode(reply | self._outcome(method, params)), content_type="application/json")

    def _outcome(self, method: object, params: dict[str, Any]) -> dict[str, Any]:
        match method:
            case "initialize":
                asked = params.get("protocolVersion")
                about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "bn-evals", "version": __version__}}
                return {"result": {"protocolVersion": asked if asked in _REVISIONS else _REVISIONS[0], **about}}
            case "tools/list":
                self.was_listed = True
                listed = [
                    {"name": t.name, "description": t.description, "inputSchema": t.parameters} for t in self._tools
                ]
                return {"result": {"tools": listed}}
            case "ping":
                return {"result": {}}
        return {"error": {"code": _NO_SUCH_METHOD, "message": "Method not found"}}

    async def _call(self, request: web.Request, reply: dict[str, Any], call: ToolCall) -> web.StreamResponse:
        """A call waits until the model's turn is whole, which may be longer than a client waits for headers."""
        if task := asyncio.current_task():
            self._calls.add(task)
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        answer = await self._answer(call)
        result = {"content": [{"type": "text", "text": answer.text}], "isError": answer.is_error}
        await response.write_eof(b"event: message\ndata: %s\n\n" % encode(reply | {"result": result}))
        return response
