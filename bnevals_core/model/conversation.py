"""What passes between the tool loop and a provider."""

import json
import math
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, FiniteFloat

from bnevals_core.support import jsontext
from bnevals_core.support.errors import Mismatch
from bnevals_core.support.usage import Usage as Usage
from bnevals_core.support.values import Value

MAX_DEPTH = 64
"""Of a call's arguments."""


class Tool(Value):
    """A tool on offer. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolCall(Value):
    """A model's request to run a tool."""

    id: str = ""
    name: str
    arguments: dict[str, Any]


class ToolResult(Value):
    """What a tool answered."""

    call: ToolCall = Field(default_factory=lambda: ToolCall(name="", arguments={}))
    text: str
    """Its text blocks, joined by newlines."""
    is_error: bool = False
    server_fault: str | None = None
    """How an arm's server failed this call: `crash`, `timeout` or `junk`. The fault may be our sandbox's."""
    server: str | None = None
    """The digest under which an arm's server has its answers stored, so that a resume knows which to repeat."""
    hit_limit: bool = Field(default=False, exclude=True)
    """The sandbox stopped the call. Which limit it met first depends on the machine."""
    structured: Any = Field(default=None, exclude=True)
    """An MCP server's `structuredContent`. This and `blocks` are for rubrics: a model and a run get only the text."""
    blocks: tuple[Any, ...] = Field(default=(), exclude=True)
    """The resources, images and other blocks that are not text, as JSON data."""

    def parsed(self) -> Any:
        """The text as JSON, in which every number is a double. Raises `Mismatch`."""
        try:
            value = jsontext.parse(self.text)
        except ValueError as error:
            raise Mismatch("reply is not JSON", str(error)) from error
        if jsontext.depth(value) > jsontext.MAX_DEPTH:
            raise Mismatch("reply too deep", f"it is nested more than {jsontext.MAX_DEPTH} deep")
        return value


Stop = Literal[
    "end",  # the turn is whole, whether or not it calls tools
    "length",  # cut off at the token limit
    "context",  # the conversation does not fit the model's window
    "refusal",  # declined, or blocked by the provider's policy
    "malformed_call",  # a tool call that cannot be read
    "repetition",  # the server stopped a model that was repeating itself
    "reasoning_only",  # it ended with reasoning and no answer, as when a server's reasoning parser is set wrongly
    "paused",  # unfinished: the provider wants the turn sent back to go on
    "unknown",  # a reason that we do not know, which is never taken for success
]


class Turn(Value):
    """One turn of the model's."""

    text: str = ""
    """The answer, without any reasoning that the provider keeps apart."""
    tool_calls: tuple[ToolCall, ...] = ()
    stop: Stop = "end"
    stop_detail: str = ""
    """The provider's own word for why it stopped."""
    to_raise: str = ""
    """For `length` and `context`: the setting that gives more room, from `Provider.setting`, if it is not the usual."""
    usage: Usage = Usage()
    model: str | None = None
    """The model that answered, as the response names it."""
    raw: Any = None
    """The turn as it came, as JSON data, for the provider to send back unchanged."""

    def calling(self, calls: Iterable[tuple[object, object, object]]) -> Self:
        """This turn with its calls, each an id, a name, and arguments that may still be JSON text.

        A turn that is not whole gets none, and one with a call that cannot be read becomes a `malformed_call`.
        """
        if self.stop != "end":
            return self
        try:
            read = tuple(_call(*call) for call in calls)
        except _UnreadableCallError as error:
            return self.model_copy(update={"stop": "malformed_call", "stop_detail": str(error)})
        return self.model_copy(update={"tool_calls": read}).storable() if read else self

    def storable(self) -> Self:
        """This turn with nothing in it that a journal, a tool or the next request could not take."""
        changes = {}
        if (raw := _plain(self.raw, 2 * MAX_DEPTH)) is not self.raw:
            changes["raw"] = raw
        if any(_plain(call.arguments, MAX_DEPTH) is not call.arguments for call in self.tool_calls):
            changes["tool_calls"] = ()
            if self.stop == "end":
                detail = "its arguments are nested too deeply, or hold a number that is not finite"
                changes |= {"stop": "malformed_call", "stop_detail": detail}
        return self.model_copy(update=changes) if changes else self


def _plain(value: Any, depth: int) -> Any:
    """JSON data with None for what is too deep or not finite. It is the same object if nothing was."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return None
    items = list(value.values()) if isinstance(value, dict) else value
    plain = [_plain(item, depth - 1) for item in items]
    if all(new is old for new, old in zip(plain, items, strict=True)):
        return value
    return dict(zip(value, plain, strict=True)) if isinstance(value, dict) else plain


class _UnreadableCallError(Exception):
    pass


def _call(id: object, name: object, given: object) -> ToolCall:
    if not (name and isinstance(name, str)):
        raise _UnreadableCallError("it names no tool")
    try:
        arguments: Any = json.loads(given.strip() or "null") if isinstance(given, str) else given
        return ToolCall(id="" if id is None else str(id), name=name, arguments={} if arguments is None else arguments)
    except (ValueError, RecursionError):
        raise _UnreadableCallError("its arguments are no JSON object") from None


class UserMessage(Value):
    """The prompt, or the results of calls that the model wrote as plain text and that so have no ids."""

    text: str


class ToolResults(Value):
    """The answers to all the calls of the turn before."""

    results: tuple[ToolResult, ...]


Message = UserMessage | Turn | ToolResults


class Conversation(Value):
    """Everything said so far. It starts with the prompt."""

    messages: tuple[Message, ...]
    preamble: str = ""
    """The start of the first message's text that all conversations of the arm share, and that a provider may cache."""
    sample: int = 0
    """Which repeat of the question this is, from 0. A provider that sends a seed adds this to it."""
    case_id: str = ""
    arm: str = ""
    """This and `case_id` are for providers that play recordings. Neither is sent to a model."""


class Exchange(Value):
    """One turn of the model's, and what its tool calls answered."""

    turn: Turn
    results: tuple[ToolResult, ...] = ()
    recovered: bool = False
    """The calls were written as plain JSON text."""
    cost: FiniteFloat | None = None
    """In US dollars, where the price is known."""
    seconds: float = 0
    time: str | None = None
    """When the turn arrived, in ISO 8601. Runs of format 1 did not keep it."""
    agent: str | None = Field(default=None, exclude_if=lambda version: version is None)
    """The version of the agent that gave the turn, if one did."""
