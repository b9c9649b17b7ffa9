"""Scores a run's stored replies against other cases or another engine, into a new run."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from bnevals_core import __version__
from bnevals_core.corpus.corpus import Corpus, load_corpus
from bnevals_core.corpus.references import failing_references
from bnevals_core.generation.prompt import prompts_for
from bnevals_core.model.result import Key, Result
from bnevals_core.model.sandboxes import Isolation
from bnevals_core.reports.wording import engine_name
from bnevals_core.runs.copies import load_source, place_problems, store
from bnevals_core.runs.scoring import for_each, other_tool_answer, require_sound, score_result, stored_cases
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.store.questions import corpus_digest
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.errors import CorpusError, EngineError, RefusedError

_NEW = "Not answered: the case is new since the models were asked."
_REWORDED = "Not answered: the prompt, or data that it shows, has changed since the model was asked."


@dataclass(frozen=True)
class Rescoring:
    """A run before and after, and what changed. Cases are given by id."""

    before: Run
    after: Run
    flips: list[tuple[Result, Result]]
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
    fixtures: str | os.PathLike[str] | None = None,
    allow_generated: bool = False,
    run_dir: str | os.PathLike[str] | None = None,
    engine: str | os.PathLike[str] | None = None,
    sandbox: str | None = None,
    isolation: Isolation = "realm",
) -> Rescoring:
    """Score the replies in `folder` again, with `engine`, against `corpus` or else the run's own cases.

    No model is asked and `folder` is only read. The new run is kept in `run_dir`, or under `.bn-evals/`.
    """
    before = load_source(Path(folder))
    problems = place_problems(run_dir, [Path(folder)])
    if fixtures is not None and corpus is None:
        problems.append("--fixtures belongs to a corpus. Give --corpus too.")
    with Scorer(sandbox, isolation, engine) as scorer:
        try:
            if engine is None:
                _refuse_stand_in(before.manifest, scorer)
            if corpus is None:
                cases = _own_corpus(before, scorer)
            else:
                allowed = allow_generated or before.manifest.demonstration
                cases = _other_corpus(Path(corpus), None if fixtures is None else Path(fixtures), allowed, scorer)
        except RefusedError as error:
            raise type(error)(*problems, *error.problems) from None
        if problems:
            raise RefusedError(*problems)
        done = _rescore(before, cases, scorer)
    return replace(done, after=store(done.after, run_dir, "rescored"))


def _refuse_stand_in(manifest: Manifest, scorer: Scorer) -> None:
    """Whoever names no engine does not mean to put the bundled one in the place of the official packages."""
    if scorer.engine.name == "bundled" and manifest.engine.name != "bundled":
        raise EngineError(
            f"This run was scored with the engine {engine_name(manifest.engine)}, and the default here is the bundled "
            "one. Say which to use: --engine npm:VERSION, --engine PATH or --engine bundled."
        )


def _own_corpus(run: Run, scorer: Scorer) -> Corpus:
    cases = stored_cases(run.cases)
    require_sound(cases, scorer)
    return Corpus(tuple(cases.values()))


def _other_corpus(path: Path, fixtures: Path | None, allow_generated: bool, scorer: Scorer) -> Corpus:
    corpus = load_corpus(path, fixtures, allow_generated=allow_generated, scorer=scorer)
    if problems := failing_references(corpus, scorer):
        raise CorpusError(
            *problems,
            "A case that fails its own reference answer cannot score_result a model. Mend the case or the fixture. "
            "To see only what an engine does to the replies, leave out --corpus.",
        )
    return corpus


def _manifest(before: Run, corpus: Corpus, digest: str, scorer: Scorer) -> Manifest:
    old, chosen = before.manifest, set(before.manifest.case_ids)
    # The filters themselves are not stored, so a run that had any takes in no new case.
    case_ids = [case.id for case in corpus if case.id in chosen or len(chosen) == len(before.cases)]
    if old.shard and case_ids != old.case_ids:
        raise RefusedError("Cases were added or removed, which moves them between shards. Merge first, then rescore.")
    tools_engine = old.tools_engine or old.engine
    return old.model_copy(
        update={
            "version": __version__,
            "engine": scorer.engine,
            "arms": [
                arm.model_copy(update={"engine": None if tools_engine.digest == scorer.engine.digest else tools_engine})
                if arm.tools
                else arm
                for arm in old.arms
            ],
            "sandbox": scorer.sandbox,
            "corpus_digest": digest,
            "case_ids": case_ids,
            "demonstration": old.demonstration or corpus.generated,
        }
    )


def _carried_over(before: Run, manifest: Manifest, prompts: dict[str, dict[str, str]]) -> Iterator[Result]:
    """The new run's results, not yet judged. A reply answers only the very words that it was asked."""
    held = {result.key: result for result in before.results}
    for model, arm, case_id, sample in product(
        manifest.models, manifest.arms, manifest.asked_ids, range(manifest.samples)
    ):
        old, prompt = held.get(Key(model.label, arm.name, case_id, sample)), prompts[case_id][arm.name]
        if old and old.prompt == prompt:
            yield old
        else:
            why = _REWORDED if old else _NEW
            yield Result(
                model=model.label,
                arm=arm.name,
                tools=bool(arm.tools),
                id=case_id,
                sample=sample,
                prompt=prompt,
                error=why,
            )


def _rescore(before: Run, corpus: Corpus, scorer: Scorer) -> Rescoring:
    cases = {case.id: case for case in corpus}
    data = {case.id: case.model_dump(mode="json", by_alias=True) for case in corpus}
    manifest = _manifest(before, corpus, corpus_digest(data), scorer)
    prompts = {case_id: prompts_for(cases[case_id], manifest.arms, scorer) for case_id in manifest.asked_ids}
    results = {result.key: result for result in _carried_over(before, manifest, prompts)}
    answered = [result for result in results.values() if result.exchanges]
    # A shard may hold no case at all, and is still needed to merge the others.
    if before.results and not answered:
        raise RefusedError(f"No reply in {before.folder} answers these cases as they are now worded.")
    other_tool_answers = 0

    async def again(result: Result) -> None:
        nonlocal other_tool_answers
        # Both runs are in memory at once, so whatever comes out the same is held only once.
        if (judged := await score_result(result, cases[result.id], manifest, scorer)) != result:
            results[result.key] = judged
        if manifest.tools_engine and await other_tool_answer(result, scorer):
            other_tool_answers += 1

    for_each(answered, again, scorer)
    kept = [old for old in before.results if old.id in prompts]
    asked_before = set(before.manifest.asked_ids)
    return Rescoring(
        before=before,
        after=Run(manifest, data, list(results.values())),
        flips=[(old, results[old.key]) for old in answered if old.outcome != results[old.key].outcome],
        added=[case_id for case_id in manifest.asked_ids if case_id not in asked_before],
        removed=[case_id for case_id in before.manifest.asked_ids if case_id not in cases],
        reworded=list(dict.fromkeys(old.id for old in kept if old.prompt != results[old.key].prompt)),
        other_tool_answers=other_tool_answers,
    )
