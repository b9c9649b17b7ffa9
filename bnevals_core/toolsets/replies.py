"""What a call to an MCP server comes to: a result, or the reason that there is none."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from bnevals_core.model.conversation import ToolCall, ToolResult
from bnevals_core.support import jsontext

LISTINGS = {
    "tools": ("tools/list", "tools"),
    "resources": ("resources/list", "resources"),
    "resource-templates": ("resources/templates/list", "resourceTemplates"),
    "prompts": ("prompts/list", "prompts"),
}
"""What a server can list: the method, and the key of its result."""
_MAX_TEXT_BYTES = 2**20
_OFFLINE = re.compile("EAI_AGAIN|ENOTFOUND|ENETUNREACH|failure in name resolution|Network is unreachable")


@dataclass
class NoReply(Exception):
    """A call gave no result. The reasons are those of Nimbus, whose suites we run; `detail` says what happened."""

    reason: Literal["timeout", "crash", "unknown-tool", "bad-reply", "too-large"]
    detail: str = ""
    rpc_error: str | None = None
    """The message of a JSON-RPC error, after which the server still works."""
    rpc_code: int | None = None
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


def read_resource(result: dict[str, Any]) -> ToolResult:
    """The result of `resources/read`. Its blocks are its contents, less their text."""
    parts = [_text_apart(content) for content in result["contents"]]
    return ToolResult(text=_joined(parts), blocks=tuple(rest for _, rest in parts))


def read_prompt(result: dict[str, Any]) -> ToolResult:
    """The result of `prompts/get`. Its blocks are its messages, less their text."""
    messages = result["messages"]
    parts = [_text_apart(message["content"]) for message in messages]
    blocks = (message | {"content": rest} for message, (_, rest) in zip(messages, parts, strict=True))
    return ToolResult(text=_joined(parts), blocks=tuple(blocks))


def read_listing(members: list[dict[str, Any]]) -> ToolResult:
    """A listing as JSON, in the order of its names."""
    ordered = sorted(members, key=lambda member: (member["name"], str(member.get("uri", ""))))
    return ToolResult(text=jsontext.encode(ordered, indent=2).decode())


def _text_apart(content: dict[str, Any]) -> tuple[str | None, dict[str, Any]]:
    if not isinstance(content.get("text"), str):
        return None, content
    return content["text"], {key: value for key, value in content.items() if key != "text"}


def _joined(parts: list[tuple[str | None, dict[str, Any]]]) -> str:
    return "\n".join(text for text, _ in parts if text is not None)


def text_or_structured(result: ToolResult) -> str:
    """The text, or else the structured output as JSON."""
    return result.text or ("" if result.structured is None else jsontext.encode(result.structured).decode())


def for_a_model(result: ToolResult) -> str:
    """All of a result that can be said in text, each part once."""
    parts = [result.text, "" if _repeats_text(result) else _written(result.structured)]
    for block in result.blocks:
        held = block["resource"] if block["type"] == "resource" else block
        # Where the protocol has no `text`, as in an image, nothing has checked that one is a string.
        text = held["text"] if isinstance(held.get("text"), str) else ""
        parts.append(text or f"[{block['type']}: {held.get('uri') or held.get('mimeType')}]")
    return "\n".join(filter(None, parts))


def _repeats_text(result: ToolResult) -> bool:
    """Whether the text says all that the structured output does. SDKs wrap what is no object in a single key."""
    if (whole := result.structured) is None:
        return True
    inner = next(iter(whole.values())) if isinstance(whole, dict) and len(whole) == 1 else whole
    with suppress(ValueError):
        if jsontext.parse(result.text) in (whole, inner):
            return True
    # A list is sent as one text block for each member.
    members = "".join(map(_written, inner if isinstance(inner, list) else [inner]))
    said = _unspaced(result.text)
    return bool(said) and (said == _unspaced(members) or _unspaced(_written(whole)) in said)


def _written(value: object) -> str:
    return value if isinstance(value, str) else jsontext.encode(value).decode()


def _unspaced(text: str) -> str:
    return "".join(text.split())


def network_note(said: str) -> list[str]:
    """A line to add if a server's words show that it wanted the network."""
    return ["The sandbox has no network, so the server must work offline."] if _OFFLINE.search(said) else []


def is_too_large(result: ToolResult) -> bool:
    """Whether the text is over 1 MiB, counted in UTF-8 bytes."""
    return len(result.text.encode("utf-8", "surrogatepass")) > _MAX_TEXT_BYTES
