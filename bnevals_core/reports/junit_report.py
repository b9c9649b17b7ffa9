"""The JUnit report: a suite for each model and arm, and a test for each answer."""

from collections.abc import Iterator

from bnevals_core.model.result import Result, arm_name
from bnevals_core.reports.document import Document
from bnevals_core.reports.junit import JUnitCase, JUnitSuite, JUnitTotals, junit_xml
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.rate_tables import gap_text, lift_text, rate_text
from bnevals_core.reports.wording import both, dollars, judged, p_value, points_range
from bnevals_core.stats.outcomes import reason_of
from bnevals_core.stats.paired import Lift
from bnevals_core.stats.summary import ArmSummary, Summary
from bnevals_core.store.run import Manifest
from bnevals_core.support.text import excerpt, listed

_LONGEST_BODY = 10_000
_MOST_MISTAKES = 8


def render(outline: Outline) -> Iterator[str]:
    """The report, in pieces."""
    run, summary = outline.run, outline.summary
    shared = dict(_of_the_run(outline))

    def suite(arm: ArmSummary) -> JUnitSuite:
        return JUnitSuite(
            suite_name(outline, arm_name(arm.model, arm.arm)),
            (_case(result, run.manifest) for result in run.results_of(arm.model, arm.arm)),
            notices(outline) | dict(_figures(arm, summary)) | shared,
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


def _of_the_run(outline: Outline) -> Iterator[tuple[str, str]]:
    """JUnit has no place for these but in every suite."""
    yield "Finding", outline.finding
    for heading, its in outline.lists.items():
        yield from ((f"{heading} {number}", str(notice)) for number, notice in enumerate(its, 1))
    yield from outline.provenance.items()


def _figures(arm: ArmSummary, summary: Summary) -> Iterator[tuple[str, str]]:
    yield "Pass rate", rate_text(arm)
    if arm.agent:
        yield "Agent", arm.agent
    if arm.doubtful:
        yield "Doubtful samples", str(arm.doubtful)
    for delta in summary.deltas:
        if (delta.model, delta.arm) == (arm.model, arm.arm):
            yield f"Lift over {delta.baseline}", _lift(delta)
    for pooled in summary.pooled_deltas:
        if pooled.arm == arm.arm:
            yield "Lift over all models", _lift(pooled)
    for gap in summary.gaps:
        if (gap.model, gap.arm) == (arm.model, arm.arm):
            interval = points_range(gap.low, gap.high)
            yield f"Gap to {gap.control}", f"{gap_text(gap)}, interval {interval}, {judged(gap.verdict, gap.why)}"
    if arm.tied_with:
        yield "Tied with", listed(arm.tied_with)
    if arm.tools:
        yield "Answers that read the reference", str(arm.tool_use.read_reference)
    yield from ((f"Pass rate of the tag {tag}", rate_text(rate)) for tag, rate in arm.tags.items())
    for one in arm.mistakes[:_MOST_MISTAKES]:
        yield f"Mistake {one.code}", f"{one.count:,}, in {listed(one.cases, 3)}: {one.example}"
    yield from ((f"Repaired {one.code}", f"{one.repaired} of {one.redrafted}") for one in arm.repairs)
    if arm.tokens_per_pass:
        yield "Tokens for each pass", f"{arm.tokens_per_pass:.0f}"
        yield "Cost for each pass", dollars(arm.cost_per_pass)


def _lift(lift: Lift) -> str:
    interval, p = points_range(lift.low, lift.high), both(p_value, lift.p, lift.strict_p)
    return f"{lift_text(lift)}, interval {interval}, p {p}, {judged(lift.verdict, lift.why)}"


def _case(result: Result, manifest: Manifest) -> JUnitCase:
    name = result.id if manifest.samples == 1 else f"{result.id} [sample {result.sample}]"
    seconds = result.seconds
    score, reason = result.score, reason_of(result) or ""
    if score is None:
        return JUnitCase(name, "error", excerpt(reason), seconds=seconds)
    if score.passed:
        return JUnitCase(name, seconds=seconds)
    details = [f"{check.type}: {check.detail}" for check in score.assertions if not check.passed]
    body = excerpt("\n\n".join(filter(None, [*(details or [reason]), score.template])), _LONGEST_BODY)
    return JUnitCase(name, "failure", excerpt(reason), score.failed_at or "", body, seconds)
