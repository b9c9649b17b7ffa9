"""The JUnit report: a suite for each model and arm, and a test for each answer."""

from collections.abc import Iterator

from bnevals_core.model.result import Result, arm_name
from bnevals_core.reports.junit import JUnitCase, JUnitSuite, junit_xml
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.wording import TITLE
from bnevals_core.stats.summary import by_arm
from bnevals_core.support.text import excerpt

_LONGEST_BODY = 10_000


def render(outline: Outline) -> Iterator[str]:
    """The report, in pieces."""
    manifest = outline.run.manifest
    headlines = dict.fromkeys(caveat.headline for caveat in outline.caveats)
    notices = {f"Notice {number}": str(caveat) for number, caveat in enumerate(outline.caveats, 1)}
    # Most viewers show the names of suites and nothing above them.
    mark = "Demonstration, not evidence: " if manifest.demonstration else ""
    suites = [
        JUnitSuite(
            mark + arm_name(*arm), [_case(result, manifest.samples) for result in results], notices | outline.provenance
        )
        for arm, results in by_arm(outline.run).items()
    ]
    return junit_xml(". ".join([*headlines, TITLE]), suites)


def _case(result: Result, samples: int) -> JUnitCase:
    name = result.id if samples == 1 else f"{result.id} [sample {result.sample}]"
    seconds = sum(step.seconds for step in result.exchanges)
    score = result.score
    if score is None:
        return JUnitCase(name, "error", excerpt(result.error or ""), seconds=seconds)
    if score.passed:
        return JUnitCase(name, seconds=seconds)
    details = [f"{check.type}: {check.detail}" for check in score.assertions if not check.passed]
    body = excerpt("\n\n".join(filter(None, [*(details or [score.reason or ""]), score.template])), _LONGEST_BODY)
    return JUnitCase(name, "failure", excerpt(score.reason or ""), score.failed_at or "", body, seconds)
