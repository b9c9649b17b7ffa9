"""Runs suites against a server, and judges each answer."""

import time
from collections.abc import Iterable, Mapping

from bnevals_core.model.conversation import ToolResult
from bnevals_core.plugins.rubric import Rubric
from bnevals_core.suites.caller import Answer, Caller
from bnevals_core.suites.errors import Code, EvalError
from bnevals_core.suites.report import CaseResult, SuiteReport
from bnevals_core.suites.suite_file import AllOf, Suite, SuiteCase
from bnevals_core.support.errors import Mismatch
from bnevals_core.support.text import excerpt
from bnevals_core.toolsets.replies import NoReply, is_too_large, network_note, text_or_structured

_REPLY_SHOWN = 1000


def mismatch_of(expect: Rubric, answer: Answer, asked: str = "tool") -> Mismatch | None:
    """The first thing that is wrong with the answer, if anything is."""
    if isinstance(answer, NoReply):
        return Mismatch(answer.reason, "\n".join([answer.detail, *answer.clues]))
    if is_too_large(answer):
        return Mismatch("too-large", "the reply's text is over 1 MiB")
    if answer.is_error != expect.error:
        return Mismatch(f"{asked} returned an error" if answer.is_error else f"{asked} did not return an error")
    for rubric in expect.parts if isinstance(expect, AllOf) else [expect]:
        try:
            returned: object = rubric.check(answer)  # type: ignore[func-returns-value]
        except Mismatch as mismatch:
            return mismatch
        if returned is not None:
            problem = f"The rubric {rubric.rubric!r} returned {excerpt(repr(returned), 60)}."
            raise EvalError(Code.INTERNAL, f"{problem} Its `check` must raise Mismatch to fail, and return nothing.")
    return None


async def run_suites(caller: Caller, suites: Mapping[str, Suite]) -> SuiteReport:
    """Every case, in order, on a fresh server."""
    await caller.begin_run()
    resources, prompts = await caller.offered("resources", "uri"), await caller.offered("prompts", "name")
    results = []
    for name, suite in suites.items():
        for case in suite.cases:
            result = await _run_case(caller, name, case)
            if case.expect.counts or not result.passed:
                results.append(result)
    cases = [case for suite in suites.values() for case in suite.cases]
    checks = [case for case in cases if case.expect.counts]
    return SuiteReport(
        results=results,
        revision=caller.session.revision,
        uncovered=_without(caller.session.tools, {case.tool for case in checks}),
        uncovered_resources=_without(resources, {case.resource for case in checks}),
        uncovered_prompts=_without(prompts, {case.prompt for case in checks}),
        beyond_nimbus=[case.name for case in cases if not case.fits_nimbus or case in caller.invalid_inputs],
        notes=caller.notes(with_hints=not all(result.passed for result in results)),
    )


def _without(names: Iterable[str], checked: set[str | None]) -> list[str]:
    return [name for name in names if name not in checked]


async def _run_case(caller: Caller, suite: str, case: SuiteCase) -> CaseResult:
    began = time.monotonic()
    answer = await caller.call(case, may_be_invalid=case.expect.error)
    mismatch = mismatch_of(case.expect, answer, "tool" if case.tool else "server")
    reply = None
    # The start of a listing says nothing that its differences do not.
    if mismatch and isinstance(answer, ToolResult) and (answer.is_error or not case.list):
        reply = excerpt(text_or_structured(answer), _REPLY_SHOWN)
    return CaseResult(
        suite=suite,
        case=case.name,
        rubric=case.expect.rubric,
        reason=mismatch.reason if mismatch else None,
        detail="\n".join(filter(None, [mismatch.detail, *network_note(reply or "")])) if mismatch else "",
        reply=reply,
        seconds=time.monotonic() - began,
    )
