"""What a call to an MCP server comes to: a result, or the reason that there is none."""

from dataclasses import dataclass, field
from typing import Literal

from bnevals_core.model.conversation import ToolCall, ToolResult
from bnevals_core.support import jsontext

_MAX_TEXT_BYTES = 2**20


@dataclass
class NoReply(Exception):
    """A call gave no result. The reasons are those of Nimbus, whose suites we run; `detail` says what happened."""

    reason: Literal["timeout", "crash", "unknown-tool", "bad-reply", "too-large"]
    detail: str = ""
    rpc_error: str | None = None
    """The message of a JSON-RPC error, after which the server still works."""
    clues: list[str] = field(default_factory=list)
    """The last words of a server that has been ended."""

    @property
    def ends_server(self) -> bool:
        """Whether the process is of no more use."""
        return self.reason in ("timeout", "crash", "too-large") and self.rpc_error is None


def read_result(result: object, call: ToolCall) -> ToolResult:
    """The `result` of a `tools/call`. Raises `NoReply`."""
    if not isinstance(result, dict) or not isinstance(content := result.get("content"), list):
        raise NoReply("bad-reply", "the result has no `content` array")
    texts, blocks = [], []
    for block in content:
        is_text = isinstance(block, dict) and block.get("type") == "text" and isinstance(block.get("text"), str)
        texts.append(block["text"]) if is_text else blocks.append(block)
    structured = {"structured": result["structuredContent"]} if "structuredContent" in result else {}
    is_error = result.get("isError") is True
    return ToolResult(call=call, text="\n".join(texts), is_error=is_error, blocks=tuple(blocks), **structured)


def text_or_structured(result: ToolResult) -> str:
    """The text, or else the structured output as JSON. Where there is text, structured output only repeats it."""
    return result.text or ("" if result.structured is None else jsontext.encode(result.structured).decode())


def is_too_large(result: ToolResult) -> bool:
    """Whether the text is over 1 MiB, counted in UTF-8 bytes."""
    return len(result.text.encode("utf-8", "surrogatepass")) > _MAX_TEXT_BYTES
