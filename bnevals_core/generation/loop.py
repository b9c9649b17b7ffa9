"""The rules of the tool loop: given the turns so far, what happens next. Asking and rescoring both follow them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from bnevals_core.generation.written_calls import MalformedCallError, written_calls
from bnevals_core.model.conversation import Exchange, Message, ToolCall, ToolResult, ToolResults, Turn, UserMessage

_MOST_PAUSES = 8

Limit = Literal["tokens", "context", "tool_rounds"]


@dataclass(frozen=True)
class Ask:
    """The model's turn number `index` is needed."""

    index: int
    problem: str | None = None
    """Why the stored turn of that number is no use, through no fault of the model's."""


@dataclass(frozen=True)
class CallTools:
    """The calls of turn `index` need answers."""

    index: int
    calls: tuple[ToolCall, ...]
    recovered: bool


@dataclass(frozen=True)
class Answered:
    """The model gave `reply` in its first `turns` turns."""

    turns: int
    reply: str


@dataclass(frozen=True)
class Failed:
    """The case fails at `generate` after `turns` turns."""

    turns: int
    reason: str
    limit: Limit | None = None
    """The one that it ran into, if it did."""


def _cut_short(turn: Turn, index: int) -> Ask | Failed | None:
    """What a turn that is not whole leads to. Its calls are never run."""
    detail = f" ({turn.stop_detail})" if turn.stop_detail else ""
    # A provider that names a flag knows better than we do which limit was reached.
    knows = "--" in detail
    window = "" if knows else " Raise --num-ctx for Ollama, or the server's context size."
    match turn.stop:
        case "length":
            advice = f"{detail}." if knows else ". Raise --max-tokens."
            return Failed(index + 1, f"The reply was truncated at the token limit{advice}", "tokens")
        case "context" if index == 0:
            return Ask(index, f"The prompt and a first reply do not fit the context window{detail}.{window}")
        case "context":
            # Only the arm with tools gets this far, so dropping the case as an error would inflate the lift.
            return Failed(index + 1, f"The tool loop filled the context window{detail}.{window}", "context")
        case "refusal":
            return Failed(index + 1, f"The model refused{detail}.")
        case "malformed_call":
            return Failed(index + 1, f"The model made a malformed tool call{detail}.")
        case "unknown":
            return Ask(index, f"The provider stopped the reply for a reason that we do not know{detail}.")
    return None


def next_step(
    exchanges: Sequence[Exchange], offered: Collection[str], max_rounds: int
) -> Ask | CallTools | Answered | Failed:
    """Where a conversation stands, given the names of the tools on offer."""
    rounds = pauses = 0
    for index, exchange in enumerate(exchanges):
        turn = exchange.turn
        if ending := _cut_short(turn, index):
            return ending
        if turn.stop == "paused":
            pauses += 1
            if pauses > _MOST_PAUSES:
                return Ask(index, f"The provider paused the reply {pauses} times without finishing it.")
            continue
        try:
            calls = turn.tool_calls or (written_calls(turn.text, offered) if offered else ())
        except MalformedCallError as error:
            return Failed(index + 1, f"The model made a malformed tool call (to {error}, as text that is not JSON).")
        if not calls:
            begun = takewhile(lambda before: before.turn.stop == "paused", reversed(exchanges[:index]))
            return Answered(index + 1, "".join(reversed([turn.text, *(part.turn.text for part in begun)])))
        if not offered:
            return Failed(index + 1, "The model made a tool call, though no tool was on offer.")
        rounds += 1
        if rounds > max_rounds:
            reason = f"Still calling tools after {max_rounds} rounds. Raise --max-tool-rounds."
            return Failed(index + 1, reason, "tool_rounds")
        if not exchange.results:
            return CallTools(index, calls, recovered=not turn.tool_calls)
    return Ask(len(exchanges))


def _as_text(results: Sequence[ToolResult]) -> str:
    return "\n\n".join(f"Result of {result.call.name}:\n{result.text}" for result in results)


def messages(prompt: str, exchanges: Sequence[Exchange]) -> tuple[Message, ...]:
    """The conversation to send. Calls written as text have no ids, so their results go back as text too."""
    said: list[Message] = [UserMessage(text=prompt)]
    for exchange in exchanges:
        said.append(exchange.turn)
        if results := exchange.results:
            said.append(UserMessage(text=_as_text(results)) if exchange.recovered else ToolResults(results=results))
    return tuple(said)
