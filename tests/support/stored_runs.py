"""Stores a run that was made in memory. The page's benchmark uses it too."""

import os
from pathlib import Path

from bnevals_core.model.result import Result
from bnevals_core.store.folder import open_folder
from bnevals_core.store.lines import ErrorLine, SampleLog, ScoreLine
from bnevals_core.store.questions import Question, Setup
from bnevals_core.store.run import Run


def write_run(run: Run, path: str | os.PathLike[str]) -> Run:
    """Store `run` as a new folder, which `--run-dir` can resume, and return it as stored."""
    prompts = {case_id: {arm.name: "" for arm in run.manifest.arms} for case_id in run.manifest.asked_ids}
    for result in run.results:
        if result.prompt:
            prompts[result.id][result.arm] = result.prompt
    setup = Setup(run.manifest, run.cases, prompts)
    questions = {question.key: question for question in setup.all_questions()}
    with open_folder(Path(path), setup, is_new=True) as journal:
        for result in run.results:
            if question := questions.get(result.key):
                journal.copy(question, SampleLog(result.exchanges, None, result.command, tuple(result.attempts)))
                journal.conclude(question, _ending_of(question, result))
        return journal.run()


def _ending_of(question: Question, result: Result) -> ScoreLine | ErrorLine:
    """The line that holds a result's score or error."""
    if result.score is None:
        return ErrorLine(error=result.error or "Not answered yet.")
    return ScoreLine(
        scoring=question.scoring,
        turns=len(result.exchanges),
        score=result.score,
        first_draft_drift=result.first_draft_drift,
        drafts=result.drafts,
        browser=question.browser if result.score.judged_by == "browser" else None,
        screenshots=result.score.screenshot is not None,
    )
