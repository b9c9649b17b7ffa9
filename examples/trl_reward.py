"""The scorer as a reward function for TRL's GRPOTrainer. docs/recipes.md explains it."""

import json
from concurrent.futures import Future
from functools import cache
from typing import Any

from bnevals_core import SandboxError, Score, Scorer


@cache
def _scorer() -> Scorer:
    """One for each training process, started when it is first needed."""
    return Scorer(engine="bundled")


def basenative_reward(completions: list[Any], case: list[str], **_: Any) -> list[float | None]:
    """1 for a pass and 0 for a failure. `case` is the dataset's column of cases, as JSON text."""
    replies = map(_text, completions)
    started = [_scorer().submit_reply(reply, json.loads(text)) for reply, text in zip(replies, case, strict=True)]
    return [_reward(score) for score in started]


def _text(completion: str | list[dict[str, Any]]) -> str:
    """Of a plain completion, or of the model's last message, which may have parts or only tool calls."""
    if isinstance(completion, str):
        return completion
    said = [message.get("content") for message in completion if message.get("role", "assistant") == "assistant"]
    content = (said and said[-1]) or ""
    return content if isinstance(content, str) else "".join(part["text"] for part in content if part["type"] == "text")


def _reward(score: Future[Score]) -> float | None:
    try:
        return float(score.result().passed)
    except SandboxError:
        # TRL leaves such a completion out. A 0 would punish the model for our fault.
        return None
