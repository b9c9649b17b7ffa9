"""Words the result of a corpus check for the owner."""

import difflib
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import get_args

from bnevals_core.corpus.case import Tier
from bnevals_core.corpus.check import CorpusCheck, Finding

CASES_A_TIER = 20
_WIDTH = 110

_WORDING = {
    "fixture": "its fixture fails {detail}",
    "empty": "an empty template passes. Assert something that a right answer shows.",
    "comment": "a template that is only a comment passes. Assert something that a right answer shows.",
    "hard-coded": "its own output, hard-coded, passes. Add a `hidden` variant with other data.",
    "mutant": "a broken copy of its fixture still passes: {detail}",
}


def describe(check: CorpusCheck, references: Mapping[str, str]) -> Iterator[str]:
    """The lines of the report: findings by case, cases without a fixture, coverage and a verdict."""
    for case_id, findings in groupby(check.findings, key=lambda finding: finding.id):
        for finding in findings:
            yield f"{case_id}: {_WORDING[finding.kind].format(detail=finding.detail)}"
            if finding.kind == "mutant":
                yield from (f"    {line}" for line in _diff(references[case_id], finding.template))
        yield ""
    if check.without_fixture:
        yield "No fixture, so not shown to be passable:"
        yield from (f"    {case_id}" for case_id in check.without_fixture)
        yield ""
    yield f"Coverage, against {CASES_A_TIER} cases a tier:"
    for tier in get_args(Tier):
        count = check.tiers.get(tier, 0)
        yield f"    {tier}  {count:>3}/{CASES_A_TIER}  {'#' * min(count, CASES_A_TIER):.<{CASES_A_TIER}}"
    yield ""
    yield _verdict(check, len(references))


def _verdict(check: CorpusCheck, fixtures: int) -> str:
    caught = check.mutants - sum(finding.kind == "mutant" for finding in check.findings)
    tally = f"{_count(sum(check.tiers.values()), 'case')}, {_count(fixtures, 'fixture')}"
    return f"{tally}, {caught} of {check.mutants} broken copies caught. {_findings(check.findings)}."


def _findings(findings: list[Finding]) -> str:
    cases = len({finding.id for finding in findings})
    return f"{_count(len(findings), 'finding')} in {_count(cases, 'case')}" if findings else "No findings"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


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
