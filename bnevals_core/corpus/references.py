"""Scores each fixture against its own case: one that fails shows that the case, or the engine, is at fault."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bnevals_core.corpus.corpus import Corpus
    from bnevals_core.model.score import Score
    from bnevals_core.scoring.scorer import Scorer


def failing_references(corpus: Corpus, scorer: Scorer) -> list[str]:
    """One problem for each fixture that fails its own case."""
    return [
        f"{corpus.reference_files.get(case_id, case_id)}: this fixture fails its own case {case_id!r} {failure(score)}"
        for case_id, score in score_references(corpus, scorer).items()
        if not score.passed
    ]


def score_references(corpus: Corpus, scorer: Scorer) -> dict[str, Score]:
    """The score of each fixture, by its case's id."""
    cases = [case for case in corpus if case.id in corpus.references]
    scores = scorer.score_many((corpus.references[case.id], case) for case in cases)
    return {case.id: score for case, score in zip(cases, scores, strict=True)}


def failure(score: Score) -> str:
    """Where a template failed, and why."""
    return f"at {score.failed_at}: {score.reason}"
