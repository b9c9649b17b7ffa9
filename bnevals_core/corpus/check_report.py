"""Words the result of a corpus check for the owner."""

import difflib
from collections.abc import Iterator
from itertools import groupby
from typing import get_args

from bnevals_core.corpus.check import CorpusCheck, Flaw
from bnevals_core.corpus.corpus import Corpus
from bnevals_core.scoring.case import Tier
from bnevals_core.support.text import counted

CASES_A_TIER = 20
_WIDTH = 110

_WORDING = {
    "fixture": "its fixture fails {detail}",
    "ignored": "{detail}, so the assertion checks less than it seems to.",
    "empty": "an empty template passes. Assert something that a right answer shows.",
    "comment": "a template that is only a comment passes. Assert something that a right answer shows.",
    "hard-coded": "its own output, hard-coded, passes. Add a `hidden` variant with other data.",
    "mutant": "a broken copy of its fixture still passes: {detail}",
}


def describe(check: CorpusCheck, corpus: Corpus) -> Iterator[str]:
    """The lines of the report: findings by case, what was left out, coverage and a verdict."""
    for case_id, findings in groupby(check.findings, key=lambda finding: finding.id):
        for finding in findings:
            yield f"{case_id}: {_WORDING[finding.kind].format(detail=finding.detail)}"
            if finding.kind == "mutant":
                yield from (f"    {line}" for line in _diff(corpus.references[case_id], finding.template))
        yield ""
    without_fixture = [case.id for case in corpus if case.id not in corpus.references]
    for title, lines in (("No fixture, so not shown to be passable:", without_fixture), ("Not used:", corpus.unused)):
        if lines:
            yield from (title, *(f"    {line}" for line in lines), "")
    yield f"Coverage, against {CASES_A_TIER} cases a tier:"
    for tier in get_args(Tier):
        count = sum(case.tier == tier for case in corpus)
        yield f"    {tier}  {count:>3}/{CASES_A_TIER}  {'#' * min(count, CASES_A_TIER):.<{CASES_A_TIER}}"
    yield ""
    yield _verdict(check, corpus)


def _verdict(check: CorpusCheck, corpus: Corpus) -> str:
    caught = check.mutants - sum(finding.kind == "mutant" for finding in check.findings)
    tally = f"{counted(len(corpus), 'case')}, {counted(len(corpus.references), 'fixture')}"
    return f"{tally}, {caught} of {check.mutants} broken copies caught. {_findings(check.findings)}."


def _findings(findings: list[Flaw]) -> str:
    cases = len({finding.id for finding in findings})
    return f"{counted(len(findings), 'finding')} in {counted(cases, 'case')}" if findings else "No findings"


def _diff(fixture: str, mutant: str) -> list[str]:
    """A unified diff without file names. Long lines are cut down to the part where the change starts."""
    lines = list(difflib.unified_diff(fixture.split("\n"), mutant.split("\n"), n=1, lineterm=""))[2:]
    change = next((at for at, (old, new) in enumerate(zip(fixture, mutant, strict=False)) if old != new), len(mutant))
    column = len(fixture[:change].rpartition("\n")[2])
    start = 0 if column < _WIDTH * 2 // 3 else column - _WIDTH // 3
    return [line if line.startswith("@@") else f"{line[0]} {_window(line[1:], start)}" for line in lines]


def _window(line: str, start: int) -> str:
    start = start if len(line) > start else 0
    return f"{'...' if start else ''}{line[start : start + _WIDTH]}{'...' if len(line) > start + _WIDTH else ''}"
