"""What the checks find, and how each finding names its place."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from bnevals_core.model.result import Key
from bnevals_core.support.text import excerpt, one_line


class Finding(NamedTuple):
    """`problem` is always our own words, so findings of a kind share it. The rest may quote the folder."""

    subject: Key | str
    problem: str
    detail: str = ""

    def __str__(self) -> str:
        detail = f" ({excerpt(self.detail)})" if self.detail else ""
        return one_line(f"{excerpt(str(self.subject), 700)}: {self.problem}{detail}")


@dataclass
class Findings:
    """All that was found, by how much it matters."""

    faults: list[Finding] = field(default_factory=list)
    """The folder is not what it claims to be."""
    gaps: list[Finding] = field(default_factory=list)
    """What could not be checked, and bears on the figures."""
    notes: list[Finding] = field(default_factory=list)
    """What a reader should know, though it changes no figure."""


def abridged(findings: list[Finding], limit: int | None = 20) -> list[str]:
    """A line for each finding, in `limit` lines. Every kind comes once before any comes twice, since one edit to a
    manifest can touch every result."""
    distinct = list(dict.fromkeys(findings))
    if limit is None or len(distinct) <= limit:
        return list(map(str, distinct))
    seen = Counter[str]()

    def turn(finding: Finding) -> int:
        seen[finding.problem] += 1
        return seen[finding.problem]

    shown = set(sorted(distinct, key=turn)[: limit - 1])
    lines = [str(finding) for finding in distinct if finding in shown]
    return [*lines, f"and {len(distinct) - len(shown):,} more, which `verify --all` lists"]
