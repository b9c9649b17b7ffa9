"""Turns stored exchanges into a verdict. A live run, `rescore` and `verify` all come through here."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bnevals_core.errors import SandboxError
from bnevals_core.generation.loop import Answered, Ask, Failed, next_step
from bnevals_core.scoring.score import Score

if TYPE_CHECKING:
    from collections.abc import Sequence

    from bnevals_core.corpus.case import Case
    from bnevals_core.runs.records import Exchange, Manifest, Result
    from bnevals_core.scoring.scorer import Scorer


def _first_draft(exchanges: Sequence[Exchange]) -> str | None:
    """The first template that the model gave to a tool."""
    for exchange in exchanges:
        for call in exchange.turn.tool_calls or [result.call for result in exchange.results]:
            if isinstance(draft := call.arguments.get("template"), str):
                return draft
    return None


async def judge(result: Result, case: Case, manifest: Manifest, scorer: Scorer) -> Result:
    """`result` scored afresh from its exchanges, under the manifest's tools and limit on rounds.

    An unfinished conversation, or a sandbox that fails, gives an error. No model is asked and no tool is run.
    """
    step = next_step(result.exchanges, manifest.tool_names(result.tools), manifest.max_tool_rounds)
    if not isinstance(step, Answered | Failed):
        problem = step.problem if isinstance(step, Ask) else None
        return _unscored(result, problem or result.error or "The conversation is unfinished.")
    exchanges = result.exchanges[: step.turns]
    try:
        if isinstance(step, Failed):
            score = Score(passed=False, failed_at="generate", reason=step.reason)
        else:
            score = await scorer.ascore_reply(step.reply, case)
        draft = _first_draft(exchanges)
        drift = score.drift if draft is None or draft == score.template else await scorer.adrift(draft, case)
    except SandboxError as error:
        return _unscored(result, str(error))
    return result.model_copy(update={"exchanges": exchanges, "score": score, "error": None, "first_draft_drift": drift})


def _unscored(result: Result, error: str) -> Result:
    return result.model_copy(update={"score": None, "error": error, "first_draft_drift": []})
