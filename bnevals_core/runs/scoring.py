"""Turns stored exchanges into a verdict. A live run, `rescore` and `verify` all come through here."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any

from bnevals_core.corpus.needs import require_assertion_types
from bnevals_core.generation.loop import Answered, Ask, Failed, next_step
from bnevals_core.model.conversation import Exchange
from bnevals_core.model.result import Draft, Outcome, Result
from bnevals_core.model.score import Score
from bnevals_core.scoring.case import Case, validate_case
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.store.journal import History, Journal
from bnevals_core.store.lines import ErrorLine, ScoreLine
from bnevals_core.store.questions import Question
from bnevals_core.store.run import Manifest
from bnevals_core.support.blocking import wait_for
from bnevals_core.support.errors import CorpusError, SandboxError
from bnevals_core.toolsets.engine import EngineTools


def _templates(exchanges: Sequence[Exchange]) -> list[tuple[int, str, bool]]:
    """Each template that the model gave to a tool: the index of its turn, its text, and whether the call was run."""
    return [
        (index, template, bool(exchange.results))
        for index, exchange in enumerate(exchanges)
        for call in exchange.turn.tool_calls or [result.call for result in exchange.results]
        if isinstance(template := call.arguments.get("template"), str)
    ]


async def score_stored(
    history: History, question: Question, case: Case, manifest: Manifest, scorer: Scorer
) -> ScoreLine | ErrorLine:
    """The question scored afresh from its stored turns, under the manifest's tools and limit on rounds.

    An unfinished conversation, or a sandbox that fails, gives an error. No model is asked and no tool is run.
    """
    log = history.log(question)
    step = next_step(log.exchanges, manifest.arm(question.arm).tool_names, manifest.max_tool_rounds)
    if isinstance(step, Ask) and step.problem:
        return ErrorLine(error=step.problem, unscored=getattr(step, "doubtful", True))
    if not isinstance(step, Answered | Failed):
        return ErrorLine(error="The conversation is unfinished.")
    templates = _templates(log.exchanges[: step.turns])
    # Many samples wait for the sandbox at once, and none may hold its whole conversation meanwhile.
    del log
    try:
        if isinstance(step, Failed):
            score = Score(passed=False, failed_at="generate", reason=step.reason)
        else:
            score = await scorer.ascore_reply(step.reply, case)
        first = templates[0][1] if templates else score.template
        drift = score.drift if first is None or first == score.template else await scorer.adrift(first, case)
    except SandboxError as error:
        return ErrorLine(error=str(error), unscored=True)
    drafts: list[Draft] = []
    return ScoreLine(scoring=question.scoring, turns=step.turns, score=score, first_draft_drift=drift, drafts=drafts)


async def settle(journal: Journal, question: Question, case: Case, manifest: Manifest, scorer: Scorer) -> Outcome:
    """Score the question's stored turns, and write the score, or why there is none."""
    return journal.conclude(question, await score_stored(journal.history, question, case, manifest, scorer))


async def score_result(result: Result, case: Case, manifest: Manifest, scorer: Scorer) -> Result:
    """`result` scored afresh from its exchanges."""
    from bnevals_core.store.lines import SampleLog

    log = SampleLog(result.exchanges, None, result.command, result.attempts)
    question = Question(result.model, result.arm, result.tools, result.id, result.sample, result.prompt, "", "")
    history: Any = type("One", (), {"log": lambda *_: log})()
    log.ending = await score_stored(history, question, case, manifest, scorer)
    return log.result(question)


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
