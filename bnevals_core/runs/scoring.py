"""Turns stored turns into a verdict. A live run, `rescore` and `verify` all come through here."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from bnevals_core.generation.loop import Answered, Ask, Failed, drafts_in, next_step
from bnevals_core.model.arm import Arm
from bnevals_core.model.conversation import Exchange
from bnevals_core.model.result import Draft, Outcome
from bnevals_core.model.score import Review, Score
from bnevals_core.plugins.assertion import require_assertion_types
from bnevals_core.scoring.case import Case, stored_case
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.store.journal import Journal, JournalIndex
from bnevals_core.store.lines import ErrorLine, SampleLog, ScoreLine
from bnevals_core.store.questions import Question
from bnevals_core.store.run import Manifest
from bnevals_core.support.blocking import wait_for
from bnevals_core.support.errors import CorpusError, SandboxError
from bnevals_core.toolsets.engine import EngineTools, answer_calls

_KEPT_CASES = 1024
_BYTES_UNDER_WAY = 8 * 2**20


def _drafts(exchanges: Sequence[Exchange]) -> list[tuple[int, str, bool]]:
    """Each template that the model gave to a tool: the index of its turn, its text, and whether the call was run."""
    return [
        (index, template, bool(exchange.results))
        for index, exchange in enumerate(exchanges)
        for call in exchange.turn.tool_calls or [result.call for result in exchange.results]
        for template in drafts_in(call)
    ]


async def score_stored(
    history: JournalIndex, question: Question, case: Case, manifest: Manifest, scorer: Scorer
) -> ScoreLine | ErrorLine:
    """The question scored afresh from its stored turns, under the manifest's tools and limit on rounds.

    An unfinished conversation, or a sandbox that fails, gives an error. No model is asked and no tool is run.
    """
    log = history.log(question)
    arm = manifest.arm(question.arm)
    step = next_step(log.exchanges, arm.tool_names, manifest.max_tool_rounds, case.kind)
    if isinstance(step, Ask) and step.problem:
        return ErrorLine(error=step.problem, unscored=step.doubtful)
    if not isinstance(step, Answered | Failed):
        return ErrorLine(error="The conversation is unfinished.")
    # Only BaseNative has a validator to review a draft, or anything to drift from.
    turns, drafts = step.turns, [] if arm.is_control else _drafts(log.exchanges[: step.turns])
    scoring: Score | Awaitable[Score]
    try:
        if isinstance(step, Failed):
            scoring = Score(passed=False, failed_at="generate", reason=step.reason, candidates=0)
        else:
            scoring = scorer.ascore_reply(step.reply, case, framework=arm.framework)
        # Many samples wait for the sandbox at once, and none may hold its conversation meanwhile.
        del log, step
        score = scoring if isinstance(scoring, Score) else await scoring
        reviews: dict[str | None, Review | Score] = {score.template: score}
        for _, template, _ in drafts:
            reviews[template] = reviews.get(template) or await scorer.areview(template, case)
    except SandboxError as error:
        return ErrorLine(error=str(error), unscored=True)
    return ScoreLine(
        scoring=question.scoring,
        turns=turns,
        score=score,
        first_draft_drift=(reviews[drafts[0][1]] if drafts else score).drift,
        drafts=[
            Draft(turn=turn, codes=[found.code for found in reviews[text].diagnostics if found.severity == "error"])
            for turn, text, was_run in drafts
            if was_run
        ],
        browser=scorer.browser_version() if score.judged_by == "browser" else None,
        screenshots=scorer.screenshots,
    )


def reusable_score(log: SampleLog, question: Question, scorer: Scorer) -> ScoreLine | None:
    """The stored score, unless the answer must be scored again, as it must to get a picture that it lacks."""
    scored = log.score(question)
    return scored if scored and (scored.screenshots or not scorer.screenshots) else None


async def settle(journal: Journal, question: Question, case: Case, manifest: Manifest, scorer: Scorer) -> Outcome:
    """Score the question's stored turns, and write the score, or why there is none."""
    return journal.conclude(question, await score_stored(journal.history, question, case, manifest, scorer))


def stored_cases(stored: Mapping[str, dict[str, Any]]) -> Callable[[str], Case]:
    """Gives a run's own cases by id. Raises `RefusedError` if any cannot be used here, as for want of a plugin.

    Most are built anew when wanted, since a large corpus takes far more memory as models than as data.
    """
    require_assertion_types(stored.values())

    @lru_cache(_KEPT_CASES)
    def case(case_id: str) -> Case:
        return stored_case(stored[case_id])

    problems = []
    for case_id in stored:
        try:
            case(case_id)
        except CorpusError as error:
            problems += [f"The run's case {case_id!r}: {problem}" for problem in error.problems]
    if problems:
        raise CorpusError(*problems)
    return case


def require_sound(case_ids: Sequence[str], case: Callable[[str], Case], scorer: Scorer) -> None:
    """Refuse a run's own cases if this release finds faults in them that only the sandbox can see."""
    found = zip(case_ids, scorer.problems(map(case, case_ids)), strict=True)
    if problems := [f"The run's case {case_id!r}: {problem}" for case_id, its in found for problem in its]:
        raise CorpusError(*problems)


def for_each(questions: Iterable[Question], work: Callable[[Question], Awaitable[None]], at_once: int) -> None:
    """Do `work` on every question, with `at_once` under way."""
    queue = iter(questions)

    async def drain() -> None:
        for question in queue:
            await work(question)

    async def together() -> None:
        await asyncio.gather(*(drain() for _ in range(at_once)))

    wait_for(together())


def how_many_at_once(history: JournalIndex, questions: Iterable[Question], scorer: Scorer) -> int:
    """Enough conversations to keep the sandboxes busy, but fewer if they are long."""
    longest = max(map(history.size, questions), default=0)
    return min(scorer.window, max(_BYTES_UNDER_WAY // (longest + 1), scorer.workers))


async def other_tool_answer(exchanges: Sequence[Exchange], arm: Arm, scorer: Scorer) -> str | None:
    """The first of the engine's tools that now answers a call of this conversation otherwise than it did."""
    for exchange in exchanges:
        calls = [stored.call for stored in exchange.results]
        again = await answer_calls(calls, arm.tool_names, EngineTools(scorer.pool).call)
        for stored, fresh in zip(exchange.results, again, strict=True):
            # Which limit a runaway call meets first depends on the machine.
            both_ran_away = fresh.hit_limit and stored.is_error
            if (fresh.text, fresh.is_error) != (stored.text, stored.is_error) and not both_ran_away:
                return stored.call.name
    return None
