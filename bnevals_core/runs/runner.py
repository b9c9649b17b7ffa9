"""Carries out a plan: the preflight, every model's questions, then the reports."""

import asyncio
from pathlib import Path

from bnevals_core.model.result import Outcome
from bnevals_core.reports.output import write_report
from bnevals_core.runs.asking import ModelRunner
from bnevals_core.runs.cost import Budget
from bnevals_core.runs.plan import Plan
from bnevals_core.runs.preflight import Ready, preflight
from bnevals_core.runs.progress import Progress
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.store.folder import assemble, mark_finished, open_folder
from bnevals_core.store.journal import History, Journal
from bnevals_core.store.run import Run
from bnevals_core.support.blocking import wait_for
from bnevals_core.support.errors import BnEvalsError, RefusedError


async def arun(plan: Plan, *, scorer: Scorer | None = None, progress: Progress | None = None) -> Run:
    """Ask and score all that `plan` names and its folder lacks, write its reports, and return the run.

    Raises `RefusedError`, with nothing spent, if the preflight finds problems. What goes unanswered is an error among
    the results, not an exception. A given `scorer` replaces the plan's sandbox and engine, and stays open.
    """
    async with preflight(plan, scorer) as ready:
        with open_folder(ready.folder, ready.setup) as journal:
            await _ask_all(ready, journal, progress or Progress())
            finished = await asyncio.to_thread(assemble, ready.setup, journal.history, ready.folder)
    for path in plan.out:
        await asyncio.to_thread(_report, finished, path)
    if all(result.score for result in finished.results):
        mark_finished(ready.folder)
    return finished


def run(plan: Plan, *, scorer: Scorer | None = None, progress: Progress | None = None) -> Run:
    """`arun` for code that is not async. It also works where an event loop is already running, as in Jupyter."""
    return wait_for(arun(plan, scorer=scorer, progress=progress))


def _report(finished: Run, path: Path) -> None:
    try:
        write_report(finished, path)
    except (OSError, RefusedError) as error:
        # No longer a refusal, which would say that nothing was spent.
        why = f"{path}: cannot be written: {error.strerror}" if isinstance(error, OSError) else error
        raise BnEvalsError(
            f"{why}. The answers are safe in {finished.folder}, and the same command goes on."
        ) from error


def _standing(ready: Ready, history: History) -> tuple[dict[str, list[Outcome]], float]:
    """The outcomes that need no more work, by model, and what the run has cost so far."""
    reused: dict[str, list[Outcome]] = {}
    spent = 0.0
    for model in ready.setup.manifest.models:
        outcomes = reused[model.label] = []
        for question in ready.setup.questions(model) if history else ():
            spent += history.log(question).spent
            if scored := history.score(question):
                outcomes.append("pass" if scored.score.passed else "fail")
    return reused, spent


async def _ask_all(ready: Ready, journal: Journal, progress: Progress) -> None:
    manifest = ready.setup.manifest
    reused, spent = _standing(ready, journal.history)
    progress.started(ready.folder, len(manifest.asked_ids) * len(manifest.arms) * manifest.samples, reused)
    budget = Budget(ready.plan.max_cost, spent)
    lanes: dict[tuple[str, str], list[ModelRunner]] = {}
    for model in ready.models:
        if ready.earlier_digest(model.entry) not in (None, model.entry.digest):
            progress.noted(model.label, "its digest has changed, so answers from the earlier one are not used")
        # Models that share hardware go in turn, or the server would swap them in and out for every request.
        lane = ("server", model.server) if model.provider.shares_hardware else ("model", model.label)
        lanes.setdefault(lane, []).append(ModelRunner(ready, model, journal, budget, progress))
    try:
        async with asyncio.TaskGroup() as group:
            for runners in lanes.values():
                group.create_task(_in_turn(runners))
    except ExceptionGroup as failures:
        # Every worker meets the same full disk; the caller wants that one error.
        first: Exception = failures
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        raise first from None


async def _in_turn(runners: list[ModelRunner]) -> None:
    for runner in runners:
        await runner.run()
