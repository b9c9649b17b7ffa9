"""Results as text and as JUnit. Whatever came from a server, a package or a registry stays inert."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from bnevals_core.reports.junit import JUnitCase, JUnitSuite, junit_xml
from bnevals_core.suites.report import CaseResult, Report, tally
from bnevals_core.support.text import excerpt, inert

if TYPE_CHECKING:
    from bnevals_core.suites.comparison import Comparison
    from bnevals_core.suites.recorder import Recording

_CELL = 120
_ABSENT = "\u2014"


def one_line(text: str) -> str:
    """Inert, and unable to pass for a line of ours."""
    return inert(text).replace("\n", "\\n").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(map(one_line, lines))


def _quoted(text: str) -> Iterator[str]:
    return (f"    | {line}" for line in text.split("\n") if text)


def report_text(title: str, report: Report) -> str:
    """The score is the last line."""
    lines = [title]
    for suite, results in report.by_suite().items():
        lines.append("{suite}: {passed}/{cases}".format(suite=suite, **tally(results)))
        for result in results:
            if not result.passed:
                lines += [f"  FAIL {suite} {result.case}: {result.reason}", *_quoted(result.explanation)]
    if report.uncovered:
        lines.append(f"tools that no case covers: {excerpt(', '.join(report.uncovered), 2000)}")
    lines += [f"note: {note}" for note in report.notes]
    return _lines([*lines, f"score {report.score}/100 ({report.passed} of {len(report.results)} cases)"])


def report_junit(title: str, report: Report) -> str:
    """A test suite for each file."""
    properties = {"score": str(report.score), "uncovered tools": ", ".join(report.uncovered) or "none"}
    suites = [JUnitSuite(name, list(map(_junit_case, part)), properties) for name, part in report.by_suite().items()]
    return "".join(junit_xml(title, suites))


def _junit_case(result: CaseResult) -> JUnitCase:
    if result.reason is None:
        return JUnitCase(result.case, seconds=result.seconds)
    return JUnitCase(result.case, "failure", result.reason, result.rubric, result.explanation, result.seconds)


def recording_text(name: str, recording: Recording) -> str:
    """What was written and what was not."""
    lines = [f"wrote {name}: {len(recording.suite['cases'])} cases recorded, {len(recording.skipped)} skipped"]
    for skip in recording.skipped:
        lines += [f"  {skip.case}: {skip.why}", *_quoted(skip.detail)]
    lines += [f"note: {note}" for note in recording.notes]
    return _lines([*lines, "Review the file before you commit it: it holds what the server said, right or wrong."])


def table(rows: Sequence[Sequence[str]]) -> str:
    """Padded columns, two spaces apart."""
    cells = [[one_line(cell)[:_CELL] for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def comparison_text(rows: Sequence[Comparison], threshold: int) -> str:
    """Local scores against the registries'."""
    body = table([("id", "version", "local", "registry", "delta", "status"), *map(_comparison_row, rows)])
    return f"{body}\nthreshold {threshold}: {sum(row.status == 'regression' for row in rows)} regression(s)"


def _comparison_row(row: Comparison) -> tuple[str, ...]:
    statuses = {
        "ok": "ok",
        "regression": "REGRESSION",
        "no-suites": "no eval suites",
        "error": f"error {row.error and row.error.code}",
        "no-registry-score": f"no registry score: {row.standing.note}",
    }
    return (
        row.record.id,
        row.record.version,
        _ABSENT if row.local is None else str(row.local),
        "{score} ({name})".format(**row.registry) if row.registry else _ABSENT,
        _ABSENT if row.delta is None else f"{row.delta:+}" if row.delta else "0",
        statuses[row.status],
    )
