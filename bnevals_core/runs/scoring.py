"""Turns stored exchanges into a verdict. A live run, `rescore` and `verify` all come through here."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from bnevals_core.corpus.needs import require_assertion_types
from bnevals_core.generation.loop import Answered, Ask, Failed, next_step
from bnevals_core.model.result import Result
from bnevals_core.model.score import Score
from bnevals_core.scoring.case import Case, validate_case
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.support.blocking import wait_for
from bnevals_core.support.errors import CorpusError, SandboxError
from bnevals_core.toolsets.engine import EngineTools

if TYPE_CHECKING:
    from collections.abc import Sequence

    from bnevals_core.model.conversation import Exchange
    from bnevals_core.model.result import Result
    from bnevals_core.scoring.case import Case
    from bnevals_core.scoring.scorer import Scorer
    from bnevals_core.store.run import Manifest


def _first_draft(exchanges: Sequence[Exchange]) -> str | None:
    """The first template that the model gave to a tool."""
    for exchange in exchanges:
        for call in exchange.turn.tool_calls or [result.call for result in exchange.results]:
            if isinstance(draft := call.arguments.get("template"), str):
                return draft
    return None


async def score_result(result: Result, case: Case, manifest: Manifest, scorer: Scorer) -> Result:
    """`result` scored afresh from its exchanges, under the manifest's tools and limit on rounds.

    An unfinished conversation, or a sandbox that fails, gives an error. No model is asked and no tool is run.
    """
    step = next_step(result.exchanges, manifest.arm(result.arm).tool_names, manifest.max_tool_rounds)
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


def stored_cases(stored: Mapping[str, dict[str, Any]]) -> dict[str, Case]:
    """A run's own cases by id. Raises `RefusedError` if any cannot be used here, as for want of a plugin."""
    require_assertion_types(stored.values())
    cases, problems = {}, []
    for case_id, fields in stored.items():
        try:
            cases[case_id] = validate_case(fields)
        except CorpusError as error:
            problems += [f"The run's case {case_id!r}: {problem}" for problem in error.problems]
    if problems:
        raise CorpusError(*problems)
    return cases


def require_sound(cases: Mapping[str, Case], scorer: Scorer) -> None:
    """Refuse a run's own cases if this release finds faults in them that only the sandbox can see."""
    found = zip(cases, scorer.problems(cases.values()), strict=True)
    if problems := [f"The run's case {case_id!r}: {problem}" for case_id, its in found for problem in its]:
        raise CorpusError(*problems)


def for_each(results: Iterable[Result], work: Callable[[Result], Awaitable[None]], scorer: Scorer) -> None:
    """Do `work` on every result, with enough under way to keep the sandboxes busy."""
    queue = iter(results)

    async def drain() -> None:
        for result in queue:
            await work(result)

    async def together() -> None:
        await asyncio.gather(*(drain() for _ in range(scorer.window)))

    wait_for(together())


async def other_tool_answer(result: Result, scorer: Scorer) -> str | None:
    """The first tool that now answers a call of this conversation otherwise than it did."""
    for stored in (answer for exchange in result.exchanges for answer in exchange.results):
        fresh = await EngineTools(scorer.pool).call(stored.call)
        # Which limit a runaway call meets first depends on the machine.
        both_ran_away = all(answer.text.startswith("The call failed:") for answer in (fresh, stored))
        if (fresh.text, fresh.is_error) != (stored.text, stored.is_error) and not both_ran_away:
            return stored.call.name
    return None
