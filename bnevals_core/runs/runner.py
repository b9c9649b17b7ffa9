"""Carries out a plan: the preflight, every model's questions, then the reports."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bnevals_core.model.conversation import Usage
from bnevals_core.reports.output import write_report
from bnevals_core.runs.asking import SCORING_WORKERS, ModelRunner, score
from bnevals_core.runs.cost import Budget
from bnevals_core.runs.plan import Plan
from bnevals_core.runs.preflight import Ready, preflight
from bnevals_core.runs.progress import Progress
from bnevals_core.runs.resume import is_unanswered
from bnevals_core.runs.scoring import reusable_score
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.stats.summary import Summary, summarize
from bnevals_core.store.folder import mark_finished, open_folder
from bnevals_core.store.journal import Journal
from bnevals_core.store.lines import ErrorLine, SampleLog
from bnevals_core.store.questions import Question
from bnevals_core.store.run import Run
from bnevals_core.support.blocking import wait_for
from bnevals_core.support.errors import BnEvalsError, RefusedError


@dataclass(frozen=True)
class Finished:
    """A run, and the labels of those of its models that the plan named."""

    run: Run
    labels: list[str]
    is_complete: bool
    """Whether all that the plan names has a score."""

    @cached_property
    def summary(self) -> Summary:
        return summarize(self.run)


async def arun(plan: Plan, *, scorer: Scorer | None = None, progress: Progress | None = None) -> Run:
    """Ask and score all that `plan` names and its folder lacks, write its reports, and return the run.

    Raises `RefusedError`, with nothing spent, if the preflight finds problems. What goes unanswered is an error among
    the results, not an exception. A given `scorer` replaces the plan's sandbox and engine, and stays open.
    """
    finished = await ask_and_score(plan, scorer, progress or Progress())
    await asyncio.to_thread(write_reports, finished, plan)
    return finished.run


def run(plan: Plan, *, scorer: Scorer | None = None, progress: Progress | None = None) -> Run:
    """`arun` for code that is not async. It also works where an event loop is already running, as in Jupyter."""
    return wait_for(arun(plan, scorer=scorer, progress=progress))


async def ask_and_score(plan: Plan, scorer: Scorer | None, progress: Progress) -> Finished:
    """All of `arun` that needs the sandbox."""
    async with preflight(plan, scorer) as ready:
        with open_folder(ready.folder, ready.setup) as journal:
            is_complete = await _ask_all(ready, journal, progress)
            return Finished(await asyncio.to_thread(journal.run), [model.label for model in ready.models], is_complete)


def write_reports(finished: Finished, plan: Plan) -> None:
    """Write the plan's reports. Only then does a complete run count as finished."""
    for path in map(Path, plan.out):
        try:
            write_report(finished.run, path, finished.summary, reveal_hidden=plan.reveal_hidden)
        except (OSError, RefusedError) as error:
            # No longer a refusal, which would say that nothing was spent.
            why = f"{path}: cannot be written: {error.strerror}" if isinstance(error, OSError) else error
            raise BnEvalsError(
                f"{why}. The answers are safe: `bn-evals report {finished.run.folder}` writes their reports."
            ) from error
    if finished.is_complete:
        mark_finished(finished.run.folder)


async def _ask_all(ready: Ready, journal: Journal, progress: Progress) -> bool:
    """Whether all that the plan names has a score."""
    manifest, budget = ready.setup.manifest, Budget(ready.plan.max_cost)
    runners = {model.label: ModelRunner(ready, model, journal, budget, progress) for model in ready.models}
    kept_unscored = []
    questions = ready.setup.all_questions()
    for question in journal.history.other_questions(questions):
        _count_unasked(ready, journal.history.log(question), question, budget)
    for question in questions:
        log = journal.history.log(question)
        if question.model in runners and question.arm in ready.arms:
            budget.spent += log.spent
            runners[question.model].take(question, log)
            continue
        _count_unasked(ready, log, question, budget)
        if not (log.exchanges or log.ending):
            # Without a line, `verify` would take the sample for one that was removed.
            journal.conclude(question, ErrorLine(error="Not answered: no command has asked for it.", tried=False))
        elif not (
            reusable_score(log, question, ready.scorer) or is_unanswered(log, manifest.arm(question.arm), manifest)
        ):
            kept_unscored.append(question)
    total = len(manifest.asked_ids) * len(ready.arms) * manifest.samples
    progress.started(ready.folder, total, {label: runner.reused for label, runner in runners.items()})
    for subject, note in ready.notes:
        progress.noted(subject, note)
    lanes: dict[tuple[str, str], list[ModelRunner]] = {}
    for model in ready.models:
        # Models that share hardware go in turn, or the server would swap them in and out for every request.
        lane = ("server", model.server) if model.provider.shares_hardware else ("model", model.label)
        lanes.setdefault(lane, []).append(runners[model.label])
    try:
        async with asyncio.TaskGroup() as group:
            for lane_runners in lanes.values():
                group.create_task(_in_turn(lane_runners))
            queue = iter(kept_unscored)
            for _ in range(min(SCORING_WORKERS, len(kept_unscored))):
                group.create_task(_score_all(ready, journal, queue))
    except ExceptionGroup as failures:
        # Every worker meets the same full disk; the caller wants that one error.
        first: Exception = failures
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        raise first from None
    return not any(runner.has_errors for runner in runners.values())


def _count_unasked(ready: Ready, log: SampleLog, question: Question, budget: Budget) -> None:
    """--max-cost is for all that the folder has spent, on answers that were replaced too."""
    budget.spent += log.spent
    model = next((model for model in ready.models if model.label == question.model), None)
    if model and ready.plan.max_cost is not None and (price := ready.prices[model.label]):
        budget.count_unpriced(log, price, price(Usage(output_tokens=model.provider.options.max_tokens), None))


async def _in_turn(runners: list[ModelRunner]) -> None:
    for runner in runners:
        await runner.run()


async def _score_all(ready: Ready, journal: Journal, queue: Iterator[Question]) -> None:
    """The folder's other models and arms are asked nothing, but one table has one scorer and one set of cases."""
    for question in queue:
        await score(ready, journal, question)
