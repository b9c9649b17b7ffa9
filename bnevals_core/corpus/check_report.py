"""What `corpus check` prints."""

import difflib
import json
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple, get_args

from bnevals_core.corpus.check import CASES_A_TIER
from bnevals_core.corpus.corpus import Corpus
from bnevals_core.corpus.flaws import CorpusCheck
from bnevals_core.scoring.case import Tier
from bnevals_core.support.text import counted

_WIDTH = 110
_ADVICE = (
    "For each broken copy, add a check or a `hidden` variant that tells it from the fixture.",
    "If the prompt does not ask for that part, take it out of the fixture.",
)


class ReportLine(NamedTuple):
    """A line of the report, and whether a diff adds or removes it."""

    text: str
    change: Literal["added", "removed"] | None = None


def describe(check: CorpusCheck, corpus: Corpus, *, coverage: bool = True) -> Iterator[ReportLine]:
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
    if any(finding.kind == "mutant" for finding in check.findings):
        yield from map(ReportLine, (*_ADVICE, ""))
    yield from map(ReportLine, _summary(check, corpus, coverage))


def _summary(check: CorpusCheck, corpus: Corpus, coverage: bool) -> Iterator[str]:
    used = {(flaw.id, name) for flaw in check.waived for name in flaw.waivers}
    waivers = [(case.id, name, reason) for case in corpus for name, reason in case.waive.items()]
    idle = [
        f"{case_id}: waive: no finding is called {name!r}"
        for case_id, name, _ in waivers
        if (case_id, name) not in used
    ]
    sections = {
        "Waived:": [f"{case_id}: {name}: {reason}" for case_id, name, reason in waivers if (case_id, name) in used],
        "No fixture, so not shown to be passable:": [case.id for case in corpus if case.id not in corpus.references],
        "Still blank, so not checked:": [str(file) for file in corpus.blank],
        "Not used:": corpus.unused + idle,
    }
    for title, lines in sections.items():
        if lines:
            yield from (title, *(f"    {line}" for line in lines), "")
    if coverage:
        yield f"Coverage, against {CASES_A_TIER} cases a tier:"
        for tier in get_args(Tier):
            count = sum(case.tier == tier for case in corpus)
            yield f"    {tier}  {count:>3}/{CASES_A_TIER}  {'#' * min(count, CASES_A_TIER):.<{CASES_A_TIER}}"
        yield ""
    cases = counted(len({finding.id for finding in check.findings}), "case")
    verdict = f"{counted(len(check.findings), 'finding')} in {cases}" if check.findings else "No findings"
    tally = f"{counted(len(corpus), 'case')}, {counted(len(corpus.references), 'fixture')}"
    yield f"{tally}, {check.caught} of {check.mutants} broken copies caught. {verdict}."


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
