"""The engine's own MCP tools, which run in the scorer's warm sandboxes."""

from functools import partial
from typing import Any

from bnevals_core.isolation.pool import Failure, Pool, awaited, required
from bnevals_core.model.conversation import Tool, ToolCall, ToolResult
from bnevals_core.support.errors import EngineError

TOOL_NAMES = ("validate_template", "render_preview", "list_directives", "check_expression")


def _tool_result(call: ToolCall, reply: dict[str, Any] | Failure) -> ToolResult:
    if isinstance(reply, Failure):
        return ToolResult(call=call, text=f"The call failed: {reply.reason}", is_error=True)
    if "error" in reply:
        return ToolResult(call=call, text=reply["error"]["message"], is_error=True)
    text = "\n".join(block["text"] for block in reply["result"]["content"] if block["type"] == "text")
    return ToolResult(call=call, text=text, is_error=bool(reply["result"].get("isError")))


class EngineTools:
    """Lists and runs the four tools. Each call has a fresh realm."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def listing(self) -> list[Tool]:
        """The tools, as a model is offered them."""
        reply = self._pool.submit({"op": "mcp", "method": "tools/list"}, required).result()
        listed = {tool["name"]: tool for tool in reply.get("result", {}).get("tools", [])}
        if missing := [name for name in TOOL_NAMES if name not in listed]:
            raise EngineError(f"The engine offers no tools called {', '.join(missing)}.")
        return [
            Tool(name=name, description=listed[name]["description"], parameters=listed[name]["inputSchema"])
            for name in TOOL_NAMES
        ]

    async def call(self, call: ToolCall) -> ToolResult:
        """Run a tool. A call that passes a limit is answered with an error, for the model to read."""
        if call.name not in TOOL_NAMES:
            return ToolResult(call=call, text=f"There is no such tool. Use {', '.join(TOOL_NAMES)}.", is_error=True)
        job = {"op": "mcp", "method": "tools/call", "params": {"name": call.name, "arguments": call.arguments}}
        return await awaited(self._pool.submit(job, partial(_tool_result, call)))
