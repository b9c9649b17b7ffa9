"""From what a tool call returned to a verdict."""

from typing import Literal

from bnevals_core.plugins.rubric import Mismatch, Rubric, ToolReply
from bnevals_core.suites.reading import MIB
from bnevals_core.support.values import Value

MAX_REPLY_BYTES = MIB


class NoReply(Value):
    """A call that gave nothing to judge."""

    reason: Literal["timeout", "crash", "unknown-tool", "bad-reply", "too-large"]
    detail: str = ""


Answer = ToolReply | NoReply


def read_result(result: object) -> Answer:
    """The answer in the `result` of a `tools/call`."""
    if not isinstance(result, dict) or not isinstance(blocks := result.get("content"), list):
        return NoReply(reason="bad-reply", detail="the result has no `content` array")
    texts = [
        block["text"]
        for block in blocks
        if isinstance(block, dict) and block.get("type") == "text" and isinstance(block.get("text"), str)
    ]
    return ToolReply(text="\n".join(texts), is_error=result.get("isError") is True, blocks=tuple(blocks[len(texts) :]))


def is_too_large(reply: ToolReply) -> bool:
    """Whether the text passes the limit, which counts UTF-8 bytes."""
    return len(reply.text.encode("utf-8", "surrogatepass")) > MAX_REPLY_BYTES


def judge(expect: Rubric, answer: Answer) -> Mismatch | None:
    """The first thing that is wrong with the answer, if anything is."""
    if isinstance(answer, NoReply):
        return Mismatch(answer.reason, answer.detail)
    if is_too_large(answer):
        return Mismatch("too-large", "the reply's text is over 1 MiB")
    if answer.is_error != expect.error:
        return Mismatch("tool returned an error" if answer.is_error else "tool did not return an error")
    try:
        expect.check(answer)
    except Mismatch as mismatch:
        return mismatch
    return None
