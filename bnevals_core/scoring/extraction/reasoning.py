"""Separates a model's answer from its reasoning, and from whatever it wrote after the end of its turn."""

import re
from collections.abc import Iterator

_NAMES = (
    r"(?:\w{1,12}:)?(?:think|thinking|thought|thoughts|reason|reasoning|reflection|analysis|scratchpad|scratch_pad"
    r"|inner_monologue|thought_process|thinking_process|chain_of_thought)"
)
_OPENER = (
    rf"<(?P<name>{_NAMES})(?:\s[^<>\n]{{0,200}})?>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|channel\|>analysis|<\|channel>thought"
)
_CLOSER = (
    rf"</(?P<closed>{_NAMES})\s*>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>"
    r"|<\|channel\|>final.{0,40}?<\|message\|>|<\|end\|>|<channel\|>|(?-i:assistantfinal)"
)
_BAR = r"[|\uff5c]"
_END_TOKEN = re.compile(
    rf"(?:<|\[(?=\||e~))(?<!(?<!`)`.)(?:(?:{_BAR}|\w{{1,12}}:)?(?:eos|end.?of.?(?:text|turn\w{{0,6}}|sentence)){_BAR}?[>\]]"
    rf"|{_BAR}(?:im_end|eot|eot_id|eom_id|return|call|user|observation){_BAR}>|turn\|>|e~\["
    # The start of the user's next turn.
    r"|(?:\|im_start\||\|start_header_id\||start_of_turn)>user\b"
    # Where gpt-oss goes on after `<|end|>`, that closed only a channel.
    r"|\|end\|>(?!\s*+<\|(?:start\|>assistant|channel)))",
    re.IGNORECASE,
)
# Backticks just after `<code>` are text.
_FENCE = r"(?<!<code>)(?<!`)`{3,}|(?<!~)~{3,}"
# The lookahead lets the search pass quickly over prose.
_MARK = re.compile(
    rf"(?=[<\[◁`~]|assistantfinal)(?:(?P<opener>{_OPENER})|(?P<closer>{_CLOSER})|(?P<fence>{_FENCE}))", re.IGNORECASE
)


def answer_parts(reply: str) -> list[str]:
    """The stretches of a reply that are not reasoning, in order."""
    reply = _END_TOKEN.split(reply, 1)[0]
    # Mistral's end token is also the end tag of an element.
    if not re.search(r"<s[\s>]", turn := reply.partition("</s>")[0]):
        reply = turn
    parts: list[str] = []
    start, end = 0, len(reply.rstrip())
    thinking: str | None = None
    fenced = False
    elements: set[str] = set()
    for mark in _marks(reply):
        # Models open with `<think>` and close with `</thinking>`.
        name = (mark["name"] or mark["closed"] or "think").lower().removesuffix("ing")
        if thinking:
            if mark["closer"] and name == thinking:
                thinking, start = None, mark.end()
        elif mark["fence"]:
            fenced = not fenced
        elif mark["opener"] and fenced:
            elements.add(name)
        elif mark["opener"]:
            parts.append(reply[start : mark.start()])
            thinking = name
        elif name not in elements and (not fenced or _at_line_edge(reply, mark)):
            # The chat template supplied the opener, so all so far was reasoning. A draft there may leave a fence open.
            # But once reasoning has ended, a second closer at the very end is a stray after the answer.
            is_stray = start > 0 and mark.end() == end
            parts = [*parts, reply[start : mark.start()]] if is_stray else []
            start, fenced = mark.end(), False
    return parts if thinking else [*parts, reply[start:]]


def _marks(reply: str) -> Iterator[re.Match[str]]:
    """Every mark but those that are only mentioned, as inline code."""
    for mark in _MARK.finditer(reply):
        quoted = reply.endswith("`", 0, mark.start()) and reply.startswith("`", mark.end())
        if not quoted or reply.endswith("```", 0, mark.start()):
            yield mark


def _at_line_edge(reply: str, mark: re.Match[str]) -> bool:
    return reply.endswith("\n", 0, mark.start()) or reply.startswith(("\n", "\r"), mark.end())
