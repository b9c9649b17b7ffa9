"""Tests the tests: each case must pass its fixture, and fail templates that are known to be wrong."""

from __future__ import annotations

import difflib
import json
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from itertools import groupby
from threading import Event
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from bnevals_core.corpus.corpus import Corpus, failure, score_references
from bnevals_core.scoring.case import Case, Tier, blind_to_actions
from bnevals_core.support.text import counted
from bnevals_core.support.values import Value

if TYPE_CHECKING:
    from bnevals_core.scoring.scorer import Scorer

CASES_A_TIER = 20
_WIDTH = 110

Kind = Literal["fixture", "order", "empty", "comment", "hard-coded", "hidden", "hedged", "mutant"]

_WORDING: dict[Kind, str] = {
    "fixture": "its fixture fails {detail}",
    "order": "{detail} stands below an action, but reads the page as it was before any. "
    "Put it under that action's `then`, or above the first action.",
    "empty": "an empty template passes. Assert something that a right answer shows.",
    "comment": "a template that is only a comment passes. Assert something that a right answer shows.",
    "hard-coded": "its own output, hard-coded, passes. Add a `hidden` variant with other data.",
    "hidden": "its fixture passes inside <div hidden>. Assert a text that a user sees, not the markup.",
    "hedged": "a copy that prints several spellings of each value passes. Assert the whole text of an element.",
    "mutant": "a broken copy of its fixture still passes: {detail}",
}


class Flaw(Value):
    """A way in which a case gives the wrong verdict."""

    id: str
    kind: Kind
    template: str = ""
    detail: str = ""
    """Why the fixture failed, which assertion is out of order, or how and where the mutant was broken."""
    change: str = ""
    """How the mutant was broken, without the place, which any edit of the fixture would move."""

    @property
    def message(self) -> str:
        """What is wrong and what to do, in a sentence or two."""
        return _WORDING[self.kind].format(detail=self.detail)

    @property
    def name(self) -> str | None:
        """What a case's `waive` calls it. A fixture that fails cannot be waived."""
        return None if self.kind == "fixture" else self.change if self.kind == "mutant" else self.kind


class CorpusCheck(Value):
    """What checking a corpus found."""

    findings: list[Flaw]
    waived: list[Flaw] = []
    mutants: int
    """How many broken copies of fixtures were tried."""


def check_case(case: Case, fixture: str, scorer: Scorer, *, stop: Event | None = None) -> CorpusCheck:
    """The findings of one case. Raises `CancelledError` soon after `stop` is set."""
    check = check_corpus(Corpus((case,), {case.id: fixture}), scorer)
    if stop and stop.is_set():
        raise CancelledError
    return check


def check_corpus(corpus: Corpus, scorer: Scorer) -> CorpusCheck:
    """Score every fixture, and then the wrong templates that each case ought to fail."""
    scorer.require_browser(corpus)
    scores = score_references(corpus, scorer)
    flaws = [
        Flaw(id=case_id, kind="fixture", template=corpus.references[case_id], detail=failure(score))
        for case_id, score in scores.items()
        if not score.passed
    ]
    flaws += [flaw for case in corpus for flaw in _out_of_order(case)]
    # Breaking a fixture that fails already would show nothing.
    outputs = {case_id: score.html or "" for case_id, score in scores.items() if score.passed}

    def suspects_of(case: Case) -> list[Flaw]:
        # The comment holds the right output, to catch an assertion that reads what no user sees.
        remark = (outputs.get(case.id) or "no answer").replace("--", "- -")
        suspects = [Flaw(id=case.id, kind="empty"), Flaw(id=case.id, kind="comment", template=f"<!-- {remark} -->")]
        if case.id in outputs:
            fixture = corpus.references[case.id]
            suspects += [
                Flaw(id=case.id, kind="hard-coded", template=outputs[case.id]),
                Flaw(id=case.id, kind="hidden", template=f"<div hidden>{fixture}</div>"),
                *(
                    Flaw(id=case.id, kind=one.kind, template=one.template, detail=one.description, change=one.change)
                    for one in scorer.mutants(fixture, case)
                ),
            ]
        return suspects

    with ThreadPoolExecutor() as threads:
        suspects = [suspect for found in threads.map(suspects_of, corpus) for suspect in found]
    flaws += _passing(suspects, corpus, scorer)
    flaws.sort(key=lambda flaw: flaw.id)
    waivers = {(case.id, name) for case in corpus for name in case.waive}
    return CorpusCheck(
        findings=[flaw for flaw in flaws if (flaw.id, flaw.name) not in waivers],
        waived=[flaw for flaw in flaws if (flaw.id, flaw.name) in waivers],
        mutants=sum(suspect.kind == "mutant" for suspect in suspects),
    )


def _passing(suspects: list[Flaw], corpus: Corpus, scorer: Scorer) -> list[Flaw]:
    """The suspects that pass their case. Most fail on its own data, so only the rest are given its hidden variants."""
    alone = {case.id: case.model_copy(update={"hidden": []}) for case in corpus}
    scores = scorer.score_many((suspect.template, alone[suspect.id]) for suspect in suspects)
    left = [suspect for suspect, score in zip(suspects, scores, strict=True) if score.passed]
    varied = {case.id: case for case in corpus if case.hidden}
    scores = scorer.score_many((suspect.template, varied[suspect.id]) for suspect in left if suspect.id in varied)
    return [suspect for suspect in left if suspect.id not in varied or next(scores).passed]


def _out_of_order(case: Case) -> Iterator[Flaw]:
    groups = {"": case.assertions} | {f"hidden[{at}].": hidden.assertions for at, hidden in enumerate(case.hidden)}
    for prefix, assertions in groups.items():
        for index in blind_to_actions(assertions):
            yield Flaw(id=case.id, kind="order", detail=f"{prefix}assertions[{index}] ({assertions[index].type})")


class ReportLine(NamedTuple):
    """A line of the report, and whether a diff adds or removes it."""

    text: str
    change: Literal["added", "removed"] | None = None


def describe(check: CorpusCheck, corpus: Corpus) -> Iterator[ReportLine]:
    """The report: findings by case, what was waived or left out, coverage and a verdict."""
    for case_id, findings in groupby(check.findings, key=lambda finding: finding.id):
        for finding in findings:
            yield ReportLine(f"{case_id}: {finding.message}")
            if finding.kind in ("mutant", "hedged"):
                yield from _diff(corpus.references[case_id], finding.template)
            if finding.name:
                yield ReportLine(
                    f'    If that is right: "waive": {{{json.dumps(finding.name, ensure_ascii=False)}: "why"}}'
                )
        yield ReportLine("")
    yield from map(ReportLine, _summary(check, corpus))


def _summary(check: CorpusCheck, corpus: Corpus) -> Iterator[str]:
    used = {(flaw.id, flaw.name) for flaw in check.waived}
    waivers = [(case.id, name, reason) for case in corpus for name, reason in case.waive.items()]
    idle = [
        f"{case_id}: waive: no finding is called {name!r}"
        for case_id, name, _ in waivers
        if (case_id, name) not in used
    ]
    sections = {
        "Waived:": [f"{case_id}: {name}: {reason}" for case_id, name, reason in waivers if (case_id, name) in used],
        "No fixture, so not shown to be passable:": [case.id for case in corpus if case.id not in corpus.references],
        "Not used:": corpus.unused + idle,
    }
    for title, lines in sections.items():
        if lines:
            yield from (title, *(f"    {line}" for line in lines), "")
    yield f"Coverage, against {CASES_A_TIER} cases a tier:"
    for tier in get_args(Tier):
        count = sum(case.tier == tier for case in corpus)
        yield f"    {tier}  {count:>3}/{CASES_A_TIER}  {'#' * min(count, CASES_A_TIER):.<{CASES_A_TIER}}"
    caught = check.mutants - sum(flaw.kind == "mutant" for flaw in [*check.findings, *check.waived])
    cases = counted(len({finding.id for finding in check.findings}), "case")
    verdict = f"{counted(len(check.findings), 'finding')} in {cases}" if check.findings else "No findings"
    tally = f"{counted(len(corpus), 'case')}, {counted(len(corpus.references), 'fixture')}"
    yield from ("", f"{tally}, {caught} of {check.mutants} broken copies caught. {verdict}.")


def _diff(fixture: str, mutant: str) -> Iterator[ReportLine]:
    """A unified diff without file names. Long lines are cut down to the part where the change starts."""
    lines = list(difflib.unified_diff(fixture.split("\n"), mutant.split("\n"), n=1, lineterm=""))[2:]
    change = next((at for at, (old, new) in enumerate(zip(fixture, mutant, strict=False)) if old != new), len(mutant))
    column = len(fixture[:change].rpartition("\n")[2])
    start = 0 if column < _WIDTH * 2 // 3 else column - _WIDTH // 3
    for line in lines:
        text = line if line[0] == "@" else f"{line[0]} {_window(line[1:], start)}"
        yield ReportLine(f"    {text}", "added" if line[0] == "+" else "removed" if line[0] == "-" else None)


def _window(line: str, start: int) -> str:
    start = start if len(line) > start else 0
    return f"{'...' if start else ''}{line[start : start + _WIDTH]}{'...' if len(line) > start + _WIDTH else ''}"
