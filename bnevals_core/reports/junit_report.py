"""The JUnit report: a suite for each model and arm, and a test for each answer."""

from collections.abc import Iterator

from bnevals_core.model.result import Result, arm_name
from bnevals_core.reports.document import Document
from bnevals_core.reports.junit import JUnitCase, JUnitSuite, JUnitTotals, junit_xml
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.rate_tables import lift_text, rate_text
from bnevals_core.reports.wording import judged
from bnevals_core.stats.mistakes import Mistake
from bnevals_core.stats.outcomes import reason_of
from bnevals_core.stats.summary import ArmSummary, Summary
from bnevals_core.store.run import Manifest
from bnevals_core.support.text import excerpt, listed

_LONGEST_BODY = 10_000
_MOST_MISTAKES = 8


def render(outline: Outline) -> Iterator[str]:
    """The report, in pieces."""
    run, summary = outline.run, outline.summary
    findings = {f"Worth a look {number}": str(notice) for number, notice in enumerate(outline.findings, 1)}

    def suite(arm: ArmSummary) -> JUnitSuite:
        return JUnitSuite(
            suite_name(outline, arm_name(arm.model, arm.arm)),
            (_case(result, run.manifest) for result in run.results_of(arm.model, arm.arm)),
            notices(outline) | dict(_figures(arm, summary)) | findings | outline.provenance,
            JUnitTotals(arm.scored + arm.errors, arm.scored - arm.passed, arm.errors, time=arm.seconds),
        )

    return junit_xml(name(outline), list(map(suite, summary.runs)))


def name(document: Document) -> str:
    """The name of the whole, led by the caveats' headlines."""
    return ". ".join([*dict.fromkeys(caveat.headline for caveat in document.caveats), document.title])


def suite_name(document: Document, name: str) -> str:
    """Most viewers show the names of suites and nothing above them."""
    return f"Demonstration, not evidence: {name}" if document.banner else name


def notices(document: Document) -> dict[str, str]:
    """The caveats, as properties."""
    return {f"Notice {number}": str(caveat) for number, caveat in enumerate(document.caveats, 1)}


def _figures(arm: ArmSummary, summary: Summary) -> Iterator[tuple[str, str]]:
    def count(mistake: Mistake) -> str:
        return f"{mistake.count:,}, in {listed(mistake.cases, 3)}"

    yield "Pass rate", rate_text(arm)
    for delta in summary.deltas:
        if (delta.model, delta.arm) == (arm.model, arm.arm):
            yield f"Lift over {delta.baseline}", f"{lift_text(delta)}, {judged(delta.verdict, delta.why)}"
    yield from ((f"Pass rate of the tag {tag}", rate_text(rate)) for tag, rate in arm.tags.items())
    yield from ((f"Mistake {one.code}", count(one)) for one in arm.mistakes[:_MOST_MISTAKES])
    yield from ((f"Idiom {one.code}", count(one)) for one in arm.idioms[:_MOST_MISTAKES])
    yield "Failures that the validator accepted", str(arm.validator_missed)
    yield from ((f"Repaired {one.code}", f"{one.repaired} of {one.redrafted}") for one in arm.repairs)


def _case(result: Result, manifest: Manifest) -> JUnitCase:
    name = result.id if manifest.samples == 1 else f"{result.id} [sample {result.sample}]"
    seconds = sum(step.seconds for step in result.exchanges)
    score, reason = result.score, reason_of(result, manifest) or ""
    if score is None:
        return JUnitCase(name, "error", excerpt(reason), seconds=seconds)
    if score.passed:
        return JUnitCase(name, seconds=seconds)
    details = [f"{check.type}: {check.detail}" for check in score.assertions if not check.passed]
    body = excerpt("\n\n".join(filter(None, [*(details or [reason]), score.template])), _LONGEST_BODY)
    return JUnitCase(name, "failure", excerpt(reason), score.failed_at or "", body, seconds)
