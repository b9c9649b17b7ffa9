"""The rules of the tool loop: given the turns so far, what happens next. Asking and rescoring both follow them."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from bnevals_core.generation.offer import offered_names, renamed
from bnevals_core.generation.written_calls import MalformedCallError, Written, written_calls
from bnevals_core.model.conversation import Exchange, Message, ToolCall, ToolResult, ToolResults, Turn, UserMessage
from bnevals_core.scoring.extraction.extract import extract, without_reasoning
from bnevals_core.scoring.extraction.markup import STARTS_AS_MARKUP, is_dynamic, marks

_MOST_PAUSES = 8
_FENCE = re.compile(r"```\w*")
_WORD = re.compile(r"\w")

Limit = Literal["tokens", "context", "tool_rounds"]
Cause = Literal[Limit, "malformed_call", "refusal", "repetition", "reasoning_only"]
Source = Literal["reply", "earlier_turn", "tool_call"]


@dataclass(frozen=True)
class Ask:
    """The model's turn number `index` is needed."""

    index: int
    problem: str | None = None
    """Why the stored turn of that number is no use."""
    doubtful: bool = False
    """The stored turn may be the model's own doing, so the sample is marked. Replacing it is a second draw."""
    detail: str = ""
    """The part of `problem` that is in a server's words."""

    @property
    def summary(self) -> str | None:
        """`problem`, fit to publish."""
        return self.problem and self.problem.replace(self.detail, "")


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
    """The text to score."""
    source: Source = "reply"
    """Where it is from. It is not the last turn's if that has no template and something before it has."""


@dataclass(frozen=True)
class Failed:
    """The case fails at `generate` after `turns` turns."""

    turns: int
    reason: str
    cause: Cause
    detail: str = ""
    """The part of `reason` that is in a server's words."""

    @property
    def summary(self) -> str:
        """`reason`, fit to publish."""
        return self.reason.replace(self.detail, "")

    @property
    def limit(self) -> Limit | None:
        """The one that it ran into, if it did."""
        return self.cause if self.cause in ("tokens", "context", "tool_rounds") else None


def _cut_short(turn: Turn, index: int) -> Ask | Failed | None:
    """What a turn that is not whole leads to. Its calls are never run."""
    detail = f" ({turn.stop_detail})" if turn.stop_detail else ""
    window = f"the context window{detail}. Raise {turn.to_raise or 'the context size of the server'}."
    match turn.stop:
        case "length":
            reason = f"The reply was truncated at the token limit. Raise {turn.to_raise or '--max-tokens'}."
            return Failed(index + 1, reason, "tokens")
        case "context" if index == 0:
            drawn = bool(turn.text or turn.usage.output_tokens)
            return Ask(index, f"The prompt and a first reply do not fit {window}", drawn, detail)
        case "context":
            # Only an arm with tools gets this far, so dropping the case as an error would inflate the lift.
            return Failed(index + 1, f"The tool loop filled {window}", "context", detail)
        case "refusal":
            return Failed(index + 1, f"The model refused{detail}.", "refusal", detail)
        case "malformed_call":
            return Failed(index + 1, f"The model made a malformed tool call{detail}.", "malformed_call", detail)
        case "repetition":
            return Failed(
                index + 1, f"The server stopped the model for repeating itself{detail}.", "repetition", detail
            )
        case "reasoning_only":
            reason = "The reply has reasoning but no answer. A server whose reasoning parser is set wrongly does this."
            return Failed(index + 1, reason, "reasoning_only")
        case "unknown":
            return Ask(index, f"The provider stopped the reply for a reason that we do not know{detail}.", True, detail)
    return None


def drafts_in(call: ToolCall) -> list[str]:
    """The templates given to a tool: its `template`, or else each argument that is markup with a tag in it.

    The second rule is for servers whose tools we do not know. It leaves out expressions and filters.
    """
    if isinstance(template := call.arguments.get("template"), str):
        return [template] if template.strip() else []
    texts = (value for value in call.arguments.values() if isinstance(value, str))
    return [text for text in texts if ("</" in text or text.lstrip().startswith("<")) and extract(text)]


def _is_within(markup: str, texts: Iterable[str]) -> bool:
    squeezed = "".join(markup.split())
    return any(squeezed in "".join(text.split()) for text in texts)


def _has_template(text: str, drafts: Sequence[str], results: Sequence[str]) -> bool:
    """Whether a turn has a template of its own. A remark that quotes a preview or part of a draft has none."""
    if (markup := extract(text)) is None:
        return False
    before, _, after = _FENCE.sub("", without_reasoning(text)).rpartition(markup)
    if not is_dynamic(markup) and _is_within(markup, results) and not _is_within(markup, drafts):
        return not (drafts and _WORD.search(before + after))
    beside = before.rpartition("\n")[2] + after.partition("\n")[0]
    in_sentence = _WORD.search(beside) or not STARTS_AS_MARKUP.match(markup)
    quotes = drafts and "<" in drafts[-1] and all(_is_within(mark, [drafts[-1], *results]) for mark in marks(markup))
    return not (in_sentence and quotes)


def _answer(turns: int, reply: str, earlier: Sequence[Written], results: Sequence[str]) -> Answered:
    """The last template in any turn's text, or else the last one given to a tool. Validity plays no part."""
    drafts = [draft for said in earlier for call in said.calls for draft in drafts_in(call)]
    if earlier and not _has_template(reply, drafts, results):
        for said in reversed(earlier):
            if _has_template(said.text, drafts, results):
                return Answered(turns, said.text, "earlier_turn")
        if drafts:
            # The fence keeps extraction from taking any of the draft's own text for a remark.
            draft = drafts[-1]
            return Answered(turns, draft if "```" in draft else f"```\n{draft}\n```", "tool_call")
    return Answered(turns, reply)


def _app(turns: int, reply: str, earlier: Sequence[Written]) -> Answered:
    """The last app in any turn's text. What a tool is given is never one."""
    if earlier and extract(reply, "app") is None:
        for said in reversed(earlier):
            if extract(said.text, "app") is not None:
                return Answered(turns, said.text, "earlier_turn")
    return Answered(turns, reply)


def _written(text: str, offered: Collection[str]) -> Written:
    """The calls in a turn's text, under the tools' own names."""
    own = {new: name for name, new in offered_names(offered).items()}
    said = written_calls(text, {*own, *offered})
    return Written(said.text, tuple(renamed(call, own) for call in said.calls))


def next_step(
    exchanges: Sequence[Exchange],
    offered: Collection[str],
    max_rounds: int,
    kind: Literal["template", "app"] = "template",
) -> Ask | CallTools | Answered | Failed:
    """Where a conversation stands, given the names of the tools on offer. `kind` decides only what the answer is."""
    rounds: list[Written] = []
    pauses = 0
    begun = ""
    for index, exchange in enumerate(exchanges):
        turn = exchange.turn
        if ending := _cut_short(turn, index):
            return ending
        text, begun = begun + turn.text, ""
        if turn.stop == "paused":
            pauses += 1
            if pauses > _MOST_PAUSES:
                return Ask(index, f"The provider paused the reply {pauses} times without finishing it.", True)
            begun = text
            continue
        try:
            said = Written(text, turn.tool_calls) if turn.tool_calls or not offered else _written(text, offered)
        except MalformedCallError as error:
            reason = f"The model made a malformed tool call (to {error}, as text that cannot be read)."
            return Failed(index + 1, reason, "malformed_call")
        if not said.calls and kind == "app":
            return _app(index + 1, text, rounds)
        if not said.calls:
            return _answer(index + 1, text, rounds, [each.text for past in exchanges[:index] for each in past.results])
        if not offered:
            return Failed(index + 1, "The model made a tool call, though no tool was on offer.", "malformed_call")
        rounds.append(said)
        if len(rounds) > max_rounds:
            reason = f"Still calling tools after {max_rounds} rounds. Raise --max-tool-rounds."
            return Failed(index + 1, reason, "tool_rounds")
        if not exchange.results:
            return CallTools(index, said.calls, recovered=not turn.tool_calls)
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
