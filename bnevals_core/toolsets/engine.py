"""The engine's own MCP tools, which run in the scorer's warm sandboxes, and the limits on any tool's answers."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from bnevals_core.isolation.pool import Failure, Pool, awaited, required
from bnevals_core.model.conversation import Tool, ToolCall, ToolResult
from bnevals_core.support.errors import EngineError
from bnevals_core.support.text import excerpt

TOOL_NAMES = ("validate_template", "render_preview", "list_directives", "check_expression")
REFERENCE_TOOL = "list_directives"

# Every later request sends a turn's results again, so one turn must not be able to make them huge, or slow.
RESULT_CHARACTERS = 32_000
TURN_CHARACTERS = 96_000
TURN_CALLS = 32

Call = Callable[[ToolCall], Awaitable[ToolResult]]


async def answer_calls(calls: Sequence[ToolCall], offered: Sequence[str], run: Call) -> tuple[ToolResult, ...]:
    """What goes back to the model for one turn's calls. Only the tools on offer run, and only within the limits."""
    results = []
    room = TURN_CHARACTERS
    for number, call in enumerate(calls):
        if number >= TURN_CALLS or room <= 0:
            result = ToolResult(call=call, text="Not run: too much for one turn.", is_error=True)
        elif call.name not in offered:
            result = ToolResult(call=call, text=f"There is no such tool. Use {', '.join(offered)}.", is_error=True)
        else:
            whole = await run(call)
            result = whole.model_copy(update={"text": excerpt(whole.text, min(room, RESULT_CHARACTERS))})
        room -= len(result.text)
        results.append(result)
    return tuple(results)


def _tool_result(call: ToolCall, reply: dict[str, Any] | Failure) -> ToolResult:
    if isinstance(reply, Failure):
        return ToolResult(call=call, text=f"The call failed: {reply.reason}", is_error=True, hit_limit=True)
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

    async def reference(self) -> str:
        """All that `list_directives` teaches: its three listings."""
        listings = []
        for arguments in ({}, {"filter": "primitives"}, {"filter": "forbidden"}):
            result = await self.call(ToolCall(name=REFERENCE_TOOL, arguments=arguments))
            if result.is_error or not result.text.strip():
                raise EngineError(f"The engine's {REFERENCE_TOOL} gives no listing for {arguments}.")
            listings.append(result.text.strip())
        return "\n\n".join(listings)

    async def call(self, call: ToolCall) -> ToolResult:
        """Run a tool. A call that passes a limit is answered with an error, for the model to read."""
        job = {"op": "mcp", "method": "tools/call", "params": {"name": call.name, "arguments": call.arguments}}
        return await awaited(self._pool.submit(job, partial(_tool_result, call)))
