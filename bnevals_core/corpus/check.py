"""Tests the tests: each case must pass its fixture, and fail templates that are known to be wrong."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Literal

from bnevals_core.corpus.references import failure, score_references
from bnevals_core.plugins.assertion import ActionAssertion, Assertion
from bnevals_core.support.values import Value

if TYPE_CHECKING:
    from bnevals_core.corpus.corpus import Corpus
    from bnevals_core.scoring.case import Case
    from bnevals_core.scoring.scorer import Scorer

# Extra fields are kept, but whoever writes one of these expects it to be checked.
_TELLING_FIELDS = ("then", "selector", "count", "flags", "args", "arguments")

Kind = Literal["fixture", "ignored", "empty", "comment", "hard-coded", "mutant"]


class Flaw(Value):
    """A template on which a case gives the wrong verdict."""

    id: str
    kind: Kind
    template: str
    detail: str = ""
    """Why the fixture failed, which field is ignored, or how the mutant was broken."""


class CorpusCheck(Value):
    """What checking a corpus found."""

    findings: list[Flaw]
    mutants: int
    """How many broken copies of fixtures were tried."""


def check_corpus(corpus: Corpus, scorer: Scorer) -> CorpusCheck:
    """Score every fixture, and then the wrong templates that each case ought to fail."""
    scores = score_references(corpus, scorer)
    findings = [
        Flaw(id=case_id, kind="fixture", template=corpus.references[case_id], detail=failure(score))
        for case_id, score in scores.items()
        if not score.passed
    ]
    for case in corpus:
        ignored = _ignored_fields([*case.assertions, *(one for hidden in case.hidden for one in hidden.assertions)])
        findings += [Flaw(id=case.id, kind="ignored", template="", detail=detail) for detail in ignored]
    # Breaking a fixture that fails already would show nothing.
    outputs = {case_id: score.html or "" for case_id, score in scores.items() if score.passed}

    def suspects_of(case: Case) -> list[Flaw]:
        suspects = _shortcuts(case, outputs.get(case.id))
        if case.id in outputs:
            suspects += [
                Flaw(id=case.id, kind="mutant", template=mutant.template, detail=mutant.description)
                for mutant in scorer.mutants(corpus.references[case.id], case)
            ]
        return suspects

    with ThreadPoolExecutor() as threads:
        trials = [
            (suspect, case)
            for case, suspects in zip(corpus, threads.map(suspects_of, corpus), strict=True)
            for suspect in suspects
        ]
    verdicts = scorer.score_many((suspect.template, case) for suspect, case in trials)
    findings += [suspect for (suspect, _), score in zip(trials, verdicts, strict=True) if score.passed]
    return CorpusCheck(
        findings=sorted(findings, key=lambda finding: finding.id),
        mutants=sum(suspect.kind == "mutant" for suspect, _ in trials),
    )


def _ignored_fields(assertions: Iterable[Assertion]) -> Iterator[str]:
    for assertion in assertions:
        yield from (
            f"{assertion.type} ignores `{name}`" for name in assertion.model_extra or () if name in _TELLING_FIELDS
        )
        if isinstance(assertion, ActionAssertion):
            yield from _ignored_fields(assertion.then)


def _shortcuts(case: Case, output: str | None) -> list[Flaw]:
    """Answers that do none of the work. Each is a finding if the case passes it."""
    # The comment holds the right output, to catch an assertion that reads what no user sees.
    remark = (output or "no answer").replace("--", "- -")
    shortcuts = [
        Flaw(id=case.id, kind="empty", template=""),
        Flaw(id=case.id, kind="comment", template=f"<!-- {remark} -->"),
    ]
    if output is not None:
        shortcuts.append(Flaw(id=case.id, kind="hard-coded", template=output))
    return shortcuts
