"""Results as text and as JUnit. Whatever came from a server, a package or a registry stays inert."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from bnevals_core.reports.junit import JUnitCase, JUnitSuite, junit_xml
from bnevals_core.suites.errors import EvalError
from bnevals_core.suites.report import CaseResult, SuiteReport, tally
from bnevals_core.support.text import excerpt, inert, one_line

if TYPE_CHECKING:
    from bnevals_core.suites.installed import ScorePair
    from bnevals_core.suites.recorder import Recording

_CELL = 120
_ABSENT = "\u2014"


def _quoted(text: str) -> Iterator[str]:
    return (f"    | {inert(line)}" for line in text.splitlines())


def _notes(notes: Iterable[str]) -> Iterator[str]:
    return (one_line(f"note: {note}") for note in notes)


def _title(report: SuiteReport) -> str:
    return one_line(f"{report.id} {report.version or ''}")


def report_text(report: SuiteReport) -> str:
    """The score is the last line."""
    lines = [_title(report)]
    for suite, results in report.by_suite().items():
        lines.append(one_line("{suite}: {passed}/{cases}".format(suite=suite, **tally(results))))
        for result in results:
            if not result.passed:
                lines += [f"  FAIL {one_line(f'{suite} {result.case}: {result.reason}')}", *_quoted(result.explanation)]
    for kind, names in report.uncovered_by_kind().items():
        if names:
            lines.append(f"{kind} that no case covers: {one_line(excerpt(', '.join(names), 2000))}")
    lines += [*_notes(report.notes), f"MCP revision {report.revision}"]
    return "\n".join([*lines, f"score {report.score}/100 ({report.passed} of {len(report.results)} cases)"])


def report_junit(report: SuiteReport) -> str:
    """A test suite for each file."""
    properties = {"score": str(report.score)}
    properties |= {
        f"uncovered {kind}": ", ".join(names) or "none" for kind, names in report.uncovered_by_kind().items()
    }
    properties["MCP revision"] = report.revision
    suites = [JUnitSuite(name, list(map(_junit_case, part)), properties) for name, part in report.by_suite().items()]
    return "".join(junit_xml(_title(report), suites))


def refusal_junit(error: EvalError) -> str:
    """One test that is in error, for a run that has no score."""
    case = JUnitCase("run the suites", "error", one_line(error.message), error.code.value, str(error))
    return "".join(junit_xml("bn-evals suite", [JUnitSuite("bn-evals suite", [case])]))


def _junit_case(result: CaseResult) -> JUnitCase:
    if result.reason is None:
        return JUnitCase(result.case, seconds=result.seconds)
    return JUnitCase(result.case, "failure", result.reason, result.rubric, result.explanation, result.seconds)


def recording_text(recording: Recording) -> str:
    """What was written and what was not."""
    counts = f"{len(recording.suite['cases'])} cases recorded, {len(recording.skipped)} skipped"
    lines = [one_line(f"wrote {recording.file}: {counts}")]
    for skip in recording.skipped:
        lines += [f"  {one_line(skip.case)}: {skip.why}", *_quoted(skip.detail)]
    lines += _notes(recording.notes)
    return "\n".join([*lines, "Review the file before you commit it: it holds what the server said, right or wrong."])


def table(rows: Sequence[Sequence[str]]) -> str:
    """Padded columns, two spaces apart."""
    # Here, so that scoring a suite does not load the reports of runs.
    from bnevals_core.reports.terminal import plain_table

    return plain_table([[one_line(cell)[:_CELL] for cell in row] for row in rows])


def comparison_text(rows: Sequence[ScorePair], threshold: int) -> str:
    """Local scores against the registries'."""
    body = table([("id", "version", "local", "registry", "delta", "status"), *map(_comparison_row, rows)])
    return f"{body}\nthreshold {threshold}: {sum(row.status == 'regression' for row in rows)} regression(s)"


def _comparison_row(row: ScorePair) -> tuple[str, ...]:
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
