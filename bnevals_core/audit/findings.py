"""What the checks find, and how each finding names its place."""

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

    def unlike(self, *, by_same_code: bool) -> list[Finding]:
        """Where to put something that comes out otherwise here. Only the code that made it can call it false."""
        return self.faults if by_same_code else self.gaps


def abridged(findings: list[Finding], limit: int | None = 20) -> list[str]:
    """A line for each finding, but only `limit` of a kind: one edit to a manifest can touch every result."""
    kinds: dict[str, list[Finding]] = {}
    for finding in dict.fromkeys(findings):
        kinds.setdefault(finding.problem, []).append(finding)
    lines: list[str] = []
    for problem, alike in kinds.items():
        lines += map(str, alike[:limit])
        if limit is not None and len(alike) > limit:
            lines.append(f"and {len(alike) - limit:,} more: {problem}")
    return lines
