"""Runs suites against a server."""

import time
from collections.abc import Mapping

from bnevals_core.plugins.rubric import ToolReply
from bnevals_core.suites.report import CaseResult, Report
from bnevals_core.suites.server.session import Session
from bnevals_core.suites.suite_file import Suite, SuiteCase
from bnevals_core.suites.verdict import judge
from bnevals_core.support.text import excerpt

_REPLY_SHOWN = 1000


def run_suites(session: Session, suites: Mapping[str, Suite]) -> Report:
    """Every case, in order."""
    results = [_run_case(session, name, case) for name, suite in suites.items() for case in suite.cases]
    called = {case.tool for suite in suites.values() for case in suite.cases}
    uncovered = [tool for tool in session.tools if tool not in called]
    return Report(results=results, uncovered=uncovered, notes=session.notes())


def _run_case(session: Session, suite: str, case: SuiteCase) -> CaseResult:
    began = time.monotonic()
    answer = session.call(case)
    mismatch = judge(case.expect, answer)
    return CaseResult(
        suite=suite,
        case=case.name,
        rubric=case.expect.rubric,
        reason=mismatch.reason if mismatch else None,
        detail=mismatch.detail if mismatch else "",
        reply=excerpt(answer.text, _REPLY_SHOWN) if mismatch and isinstance(answer, ToolReply) else None,
        seconds=time.monotonic() - began,
    )
