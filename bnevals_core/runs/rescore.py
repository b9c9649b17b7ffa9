"""Scores a run's stored replies against other cases or another engine, into a new run."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bnevals_core import __version__
from bnevals_core.corpus.corpus import Corpus, failing_references, load_corpus
from bnevals_core.generation.prompt import prompts_for
from bnevals_core.model.arm import Arm
from bnevals_core.model.result import Key, Result
from bnevals_core.model.sandboxes import Isolation
from bnevals_core.model.score import Dom
from bnevals_core.reports.wording import engine_name
from bnevals_core.runs.controls import control_problems, frameworks_of, require_no_packages, with_versions
from bnevals_core.runs.copies import Source, load_source, new_run, place_problems
from bnevals_core.runs.scorer_info import scorer_info
from bnevals_core.runs.scoring import (
    for_each,
    how_many_at_once,
    other_tool_answer,
    require_sound,
    score_stored,
    stored_cases,
)
from bnevals_core.scoring.case import Case
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.store.folder import RunJournal, has_model_author
from bnevals_core.store.lines import ErrorLine
from bnevals_core.store.questions import Question, Setup, corpus_digest
from bnevals_core.store.results import LazyList
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.errors import CorpusError, EngineError, RefusedError

_NEW = "Not answered: the case is new since the models were asked."
_REWORDED = "Not answered: the prompt, or data that it shows, has changed since the model was asked."


@dataclass(frozen=True)
class Rescoring:
    """A run before and after, and what changed. Cases are given by id."""

    before: Run
    after: Run
    flips: Sequence[tuple[Result, Result]]
    """Each reply whose outcome differs, as it was and as it is."""
    added: list[str]
    removed: list[str]
    reworded: list[str]
    """Cases that now ask something else. Like added ones, their results are errors until a model is asked."""
    other_tool_answers: int
    """Conversations in which this engine's tools would have answered the model otherwise."""


def rescore(
    folder: str | os.PathLike[str],
    *,
    corpus: str | os.PathLike[str] | None = None,
    fixtures: str | Path | None = None,
    allow_generated: bool = False,
    allow_packages: bool = False,
    run_dir: str | os.PathLike[str] | None = None,
    engine: str | os.PathLike[str] | None = None,
    sandbox: str | None = None,
    isolation: Isolation = "realm",
    dom: Dom = "auto",
    screenshots: bool | None = None,
) -> Rescoring:
    """Score the replies in `folder` again, with `engine`, against `corpus` or else the run's own cases.

    No model is asked and `folder` is only read. The new run is kept in `run_dir`, or under `.bn-evals/`.
    If the run has screenshots they are taken again, unless `screenshots` is False.
    An arm's own framework is installed only with `allow_packages`.
    """
    before = load_source(Path(folder))
    if not allow_packages:
        require_no_packages(before.manifest.arms)
    problems = place_problems(run_dir, [Path(folder)])
    if fixtures is not None and corpus is None:
        problems.append("--fixtures belongs to a corpus. Give --corpus too.")
    keeps_pictures = screenshots is None and bool(before.manifest.scorer and before.manifest.scorer.screenshots)
    with Scorer(sandbox, isolation, engine, dom=dom, screenshots=screenshots or keeps_pictures) as scorer:
        if keeps_pictures and not scorer.browser_version():
            problems.append("Taking the run's screenshots again needs Chromium. --no-screenshots leaves them out.")
        try:
            if engine is None:
                _refuse_stand_in(before.manifest, scorer)
            if corpus is None:
                data = before.run.cases
                case = stored_cases(data)
                require_sound(list(data), case, scorer)
            else:
                allowed = allow_generated or before.manifest.demonstration
                cases = load_corpus(Path(corpus), fixtures, allow_generated=allowed, scorer=scorer)
                _require_right_references(cases, before.manifest, scorer)
                data = {case.id: case.model_dump(mode="json", by_alias=True) for case in cases}
                case = {case.id: case for case in cases}.__getitem__
        except RefusedError as error:
            raise type(error)(*problems, *error.problems) from None
        if problems:
            raise RefusedError(*problems)
        manifest = _manifest(before.run, data, scorer)
        if problems := list(control_problems(map(case, manifest.asked_ids), manifest.arms)):
            raise CorpusError(*problems)
        scorer.require_browser(map(case, manifest.asked_ids))
        prompts = {case_id: prompts_for(case(case_id), manifest.arms, scorer) for case_id in manifest.asked_ids}
        setup = Setup(manifest, data, prompts)
        with new_run(setup, run_dir, "rescored") as journal:
            return _rescore(before, setup, case, scorer, journal)


def _refuse_stand_in(manifest: Manifest, scorer: Scorer) -> None:
    """Whoever names no engine does not mean to put the bundled one in the place of the official packages."""
    if scorer.engine.name == "bundled" and manifest.engine.name != "bundled":
        raise EngineError(
            f"This run was scored with the engine {engine_name(manifest.engine)}, and the default here is the bundled "
            "one. Say which to use: --engine npm:VERSION, --engine PATH or --engine bundled."
        )


def _require_right_references(corpus: Corpus, manifest: Manifest, scorer: Scorer) -> None:
    if problems := failing_references(corpus, scorer, frameworks_of(manifest.arms)):
        raise CorpusError(
            *problems,
            "A case that fails its own reference answer cannot judge a model. Mend the case or the fixture. "
            "To see only what an engine does to the replies, leave out --corpus.",
        )


def _manifest(before: Run, cases: dict[str, dict[str, Any]], scorer: Scorer) -> Manifest:
    old, chosen = before.manifest, set(before.manifest.case_ids)
    # The filters themselves are not stored, so a run that had any takes in no new case. A control can ask only apps.
    is_whole, only_apps = len(chosen) == len(before.cases), any(arm.is_control for arm in old.arms)
    case_ids = [
        case_id
        for case_id, case in cases.items()
        if case_id in chosen or (is_whole and (case.get("kind") == "app" or not only_apps))
    ]
    if old.shard and case_ids != old.case_ids:
        raise RefusedError("Cases were added or removed, which moves them between shards. Merge first, then rescore.")

    def as_asked(arm: Arm) -> Arm:
        engine = old.engine_of(arm)
        return arm.model_copy(update={"engine": engine if engine and engine.digest != scorer.engine.digest else None})

    return old.model_copy(
        update={
            "version": __version__,
            "engine": scorer.engine,
            "scorer": scorer_info(scorer, cases, old).model_copy(update={"screenshots": scorer.screenshots}),
            "sandbox": scorer.sandbox,
            "arms": with_versions(map(as_asked, old.arms), scorer),
            "corpus_digest": corpus_digest(cases),
            "case_ids": case_ids,
            "demonstration": old.demonstration or has_model_author(cases),
        }
    )


def _rescore(
    before: Source, setup: Setup, case: Callable[[str], Case], scorer: Scorer, journal: RunJournal
) -> Rescoring:
    manifest, history = setup.manifest, before.results.history
    asked = {question.key: question for question in before.results.questions}
    questions = setup.all_questions()
    reworded = {q.id: None for q in questions if q.key in asked and asked[q.key].prompt != q.prompt}
    flipped: set[Key] = set()
    replies = other_tool_answers = 0

    async def again(question: Question) -> None:
        nonlocal replies, other_tool_answers
        old, arm = asked.get(question.key), manifest.arm(question.arm)
        # A reply answers only the very words that it was asked.
        if not old or old.prompt != question.prompt:
            journal.conclude(question, ErrorLine(error=_REWORDED if old else _NEW, tried=False))
            return
        log = history.log(old)
        journal.copy(question, log)
        if not log.exchanges:
            journal.conclude(question, ErrorLine(error=log.error))
            return
        replies += 1
        ending = await score_stored(journal.history, question, case(question.id), manifest, scorer)
        if isinstance(ending, ErrorLine) and isinstance(log.ending, ErrorLine) and not ending.unscored:
            ending = ErrorLine(error=log.error)
        if journal.conclude(question, ending) != log.result(old).outcome:
            flipped.add(question.key)
        if arm.engine and await other_tool_answer(log.exchanges, arm, scorer):
            other_tool_answers += 1

    for_each(questions, again, how_many_at_once(history, asked.values(), scorer))
    # A shard may hold no case at all, and is still needed to merge the others.
    if asked and not replies:
        raise RefusedError(f"No reply in {before.folder} answers these cases as they are now worded.")
    asked_before = set(before.manifest.asked_ids)
    return Rescoring(
        before=before.run,
        after=journal.run(),
        flips=LazyList(
            [question for question in questions if question.key in flipped],
            lambda question: (history.result(asked[question.key]), journal.history.result(question)),
        ),
        added=[case_id for case_id in manifest.asked_ids if case_id not in asked_before],
        removed=[case_id for case_id in before.manifest.asked_ids if case_id not in setup.cases],
        reworded=list(reworded),
        other_tool_answers=other_tool_answers,
    )
