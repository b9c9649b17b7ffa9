"""The report of what changed between two runs."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bnevals_core.model.result import arm_name
from bnevals_core.reports import junit_report, markdown, notices, terminal
from bnevals_core.reports.csv_report import csv_line
from bnevals_core.reports.document import ARM, MODEL, Cell, Column, Document, Notice, Table, tabulate, with_rows
from bnevals_core.reports.json_report import json_pieces
from bnevals_core.reports.junit import JUnitCase, JUnitSuite, junit_xml
from bnevals_core.reports.output import FORMATS, save
from bnevals_core.reports.wording import (
    both,
    clipped,
    engine_name,
    framework_name,
    interval_title,
    judged,
    percent,
    points,
    points_range,
)
from bnevals_core.stats.compare import ArmChange, Comparison, Flip, compare, offer, settings
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.text import counted, excerpt, listed, one_line

_LONGEST_REASON = 160
_MOST_FLIPS = 200
_MOST_ON_SCREEN = 3


def write_comparison(
    before: Run, after: Run, path: str | os.PathLike[str], comparison: Comparison | None = None
) -> None:
    """Save the comparison of two runs, in the format that the ending of `path` names."""
    save(path, FORMATS, lambda format: _render(before, after, comparison or compare(before, after), format))


def comparison_document(before: Run, after: Run, comparison: Comparison) -> Document:
    """The comparison of run A, `before`, with run B, `after`."""
    notes = _notes(before.manifest, after.manifest, comparison)
    tables = {
        "changes": tabulate("From A to B", comparison.arms, _columns(comparison), notes),
        "broken": _flips("Broken", "Now fails at", _broken(comparison)),
        "fixed": _flips("Fixed", "Had failed at", [_Row(a, flip) for a in comparison.arms for flip in a.fixed]),
    }
    return Document(
        title="BaseNative eval comparison",
        finding=_conclusion(comparison),
        caveats=list(_caveats(before.manifest, after.manifest, comparison)),
        scope=f"Change is in percentage points, paired over {counted(len(comparison.common_cases), 'case')}.",
        tables=with_rows(tables, before.manifest.models + after.manifest.models),
    )


def print_comparison(before: Run, after: Run, comparison: Comparison) -> None:
    """Print what fits one screen: the verdicts, and if B is worse the first few cases that make it so."""
    document = comparison_document(before, after, comparison)
    tables = {"": tabulate("", comparison.arms, _columns(comparison, is_brief=True))}
    screen = terminal.opening(document, with_rows(tables, before.manifest.models + after.manifest.models).values())
    broken: dict[str, _Row] = {}
    for row in _broken(comparison):
        if row.flip.same_reply or row.change.verdict == "worse":
            broken.setdefault(row.flip.id, row)
    if broken:
        screen.heading(f"Did worse: {counted(len(broken), 'case')}" + ", such as" * (len(broken) > _MOST_ON_SCREEN))
    for row in list(broken.values())[:_MOST_ON_SCREEN]:
        screen.line(f"{row.flip.id}, {arm_name(row.model, row.arm)}, {_passes(row)}")
        screen.unbroken(f"  {clipped(one_line(row.flip.reason), screen.width - 2)}", "cyan")
    screen.gap()
    screen.line("--full lists every case that changed, and --open shows them in the browser.", "dim")
    screen.print()


def _columns(comparison: Comparison, *, is_brief: bool = False) -> list[Column]:
    def figure(write: Callable[[float | None], str], as_scored: float | None, strictly: float | None) -> str:
        return write(as_scored) if is_brief else both(write, as_scored, strictly)

    def interval(arm: ArmChange) -> str:
        return "same replies" if arm.same_replies else points_range(arm.low, arm.high)

    return [
        MODEL,
        ARM,
        Column("A", lambda arm: figure(percent, arm.rate_before, arm.strict_rate_before)),
        Column("B", lambda arm: figure(percent, arm.rate_after, arm.strict_rate_after)),
        Column("Change", lambda arm: figure(points, arm.change, arm.strict_change)),
        Column(interval_title(comparison.confidence), interval),
        Column("Verdict", _verdict, numeric=False),
    ]


def _render(before: Run, after: Run, comparison: Comparison, format: str) -> Iterator[str]:
    document = comparison_document(before, after, comparison)
    caveats = [str(notice) for notice in document.caveats]
    match format:
        case "json":
            verdicts = {"regressed": comparison.regressed, "cleared": comparison.cleared}
            return json_pieces(
                {"notices": caveats, "format": 1, "finding": document.finding, **verdicts, **_data(comparison)}
            )
        case "csv":
            rows = [{"notice": " ".join(caveats), **_counts(arm)} for arm in comparison.arms]
            return map(csv_line, [rows[0], *(row.values() for row in rows)])
        case "xml":
            cases = list(map(_junit_case, comparison.arms))
            suite = JUnitSuite(junit_report.suite_name(document, "From A to B"), cases, junit_report.notices(document))
            return junit_xml(junit_report.name(document), [suite])
        case "html":
            from bnevals_core.reports import static_page

            return static_page.render(document)
    return markdown.render(document)


def _data(comparison: Comparison) -> dict[str, object]:
    def flips(found: list[Flip]) -> list[dict[str, object]]:
        return [dict(flip) | {"before": flip.before._asdict(), "after": flip.after._asdict()} for flip in found]

    arms = [dict(arm) | {"broken": flips(arm.broken), "fixed": flips(arm.fixed)} for arm in comparison.arms]
    return comparison.model_dump(exclude={"arms"}) | {"arms": arms}


def _counts(arm: ArmChange) -> dict[str, object]:
    return dict(arm) | {"broken": [flip.id for flip in arm.broken], "fixed": [flip.id for flip in arm.fixed]}


def _junit_case(arm: ArmChange) -> JUnitCase:
    name, change = arm_name(arm.model_after, arm.arm), both(points, arm.change, arm.strict_change)
    if arm.verdict == "worse":
        body = "\n".join(f"{flip.id}: {flip.reason}" for flip in arm.broken[:_MOST_FLIPS])
        return JUnitCase(name, "failure", f"The pass rate changed by {change} points.", "worse", body)
    if arm.may_be_worse or arm.errors:
        return JUnitCase(name, "error", "Errors or doubtful samples may hide a regression.")
    return JUnitCase(name)


def _verdict(arm: ArmChange) -> str:
    if arm.verdict == "inconclusive" and arm.may_be_worse:
        return judged(arm.verdict, "doubt")
    return "unchanged" if arm.same_replies and not arm.broken and not arm.fixed else judged(arm.verdict, arm.why)


def _conclusion(comparison: Comparison) -> str:
    if rescored := len({flip.id for arm in comparison.arms for flip in arm.broken if flip.same_reply}):
        return f"B is worse than A: in {counted(rescored, 'case')} a reply that passed now fails, which is no noise."
    if comparison.regressed:
        return f"B is worse than A, beyond noise, for {_judged_as('worse', comparison)}."
    if any(arm.may_be_worse for arm in comparison.arms):
        return "Undecided: B is worse than A if the doubtful samples of both runs count against B."
    if not comparison.complete:
        return "Undecided: what was scored is not worse beyond noise, but errors left some answers out."
    sentences = ["No regression beyond noise."]
    if better := _judged_as("better", comparison):
        sentences.append(f"B is better for {better}.")
    if broken := {flip.id for arm in comparison.arms for flip in arm.broken}:
        fixed = {flip.id for arm in comparison.arms for flip in arm.fixed}
        sentences.append(
            f"{counted(len(broken), 'case')} did worse and {len(fixed):,} better, but the replies differ, "
            "and no model lost more than chance could explain."
        )
    return " ".join(sentences)


def _judged_as(verdict: str, comparison: Comparison) -> str:
    return listed([arm_name(arm.model_after, arm.arm) for arm in comparison.arms if arm.verdict == verdict], 2)


class _Row(NamedTuple):
    change: ArmChange
    flip: Flip

    @property
    def model(self) -> str:
        return self.change.model_after

    @property
    def arm(self) -> str:
        return self.change.arm


def _broken(comparison: Comparison) -> list[_Row]:
    """Those that decide the verdict come first."""
    rows = [_Row(arm, flip) for arm in comparison.arms for flip in arm.broken]
    return sorted(rows, key=lambda row: (not row.flip.same_reply, row.change.verdict != "worse"))


def _passes(row: _Row) -> str:
    return " to ".join(f"{side.passed}/{side.scored}" for side in (row.flip.before, row.flip.after))


def _flips(title: str, heading: str, rows: list[_Row]) -> Table:
    columns = [
        MODEL,
        ARM,
        Column("Case", lambda row: Cell(row.flip.id, cases=[row.flip.id]), numeric=False),
        Column("Passed", _passes),
        Column("Same reply", lambda row: "yes" if row.flip.same_reply else "no", numeric=False, minor=True),
        Column(heading, lambda row: excerpt(row.flip.reason, _LONGEST_REASON), numeric=False),
    ]
    more = len(rows[_MOST_FLIPS:])
    notes = [f"The JSON report lists {more:,} more."] if more else []
    cases = counted(len({row.flip.id for row in rows}), "case")
    return tabulate(f"{title}: {cases}", rows[:_MOST_FLIPS], columns, notes)


def _notes(before: Manifest, after: Manifest, comparison: Comparison) -> Iterator[str]:
    if comparison.confidence > 0.95:
        yield "The intervals are widened so that all hold together 95% of the time."
    for arm in comparison.arms:
        if arm.dropped:
            yield f"{arm_name(arm.model, arm.arm)}: {counted(arm.dropped, 'case')} dropped for an error."
    if before.engine.digest == after.engine.digest:
        yield f"Engine: {engine_name(before.engine)}."


def _caveats(before: Manifest, after: Manifest, comparison: Comparison) -> Iterator[Notice]:
    if before.demonstration or after.demonstration:
        yield notices.DEMONSTRATION
    if not comparison.complete:
        yield _on_screen("incomplete", "This comparison is incomplete", "Answers that ended in an error are left out.")
    if doubtful := sum(arm.doubtful for arm in comparison.arms):
        yield notices.doubt(f"{counted(doubtful, 'answer')} of the two runs")
    for side, manifest in ("A", before), ("B", after):
        if manifest.shard:
            yield _on_screen("shard", f"{side} is only shard {manifest.shard[0]} of {manifest.shard[1]}", "")
    yield from _differences(before, after, comparison)
    yield from notices.reused([comparison.reused_before], "the answers of A")
    yield from notices.reused([comparison.reused_after], "the answers of B")
    yield from notices.stand_ins([before, after], shows_lifts=False)
    yield from notices.labels(before.models + after.models)
    yield from notices.agents(before.models + after.models)
    yield from notices.replayed(before.models + after.models)
    if comparison.reveals_hidden:
        yield notices.REVEALED


def _on_screen(kind: str, headline: str, detail: str) -> Notice:
    notice = Notice(kind, headline, detail)
    return notice._replace(brief=str(notice))


def _differences(before: Manifest, after: Manifest, comparison: Comparison) -> Iterator[Notice]:
    if before.engine.digest != after.engine.digest:
        engines = f"A has {engine_name(before.engine)} and B has {engine_name(after.engine)}."
        yield _on_screen("engines", "The engines differ", engines)
    if before.scorer and after.scorer and before.scorer.digest != after.scorer.digest:
        yield _on_screen(
            "scorers", "The scorers differ", f"A is by bn-evals {before.version} and B by {after.version}."
        )
    alone = [len(manifest.asked_ids) - len(comparison.common_cases) for manifest in (before, after)]
    if before.corpus_digest != after.corpus_digest or any(alone):
        headline = "The corpora differ" if before.corpus_digest != after.corpus_digest else "The cases asked differ"
        left_out = f"Left out: {counted(alone[0], 'case')} only in A and {alone[1]:,} only in B. " if any(alone) else ""
        edited = f"Edited, and compared by id: {listed(comparison.edited_cases)}." if comparison.edited_cases else ""
        yield _on_screen("corpora", headline, left_out + edited)
    old, new = ({model.label: model for model in manifest.models} for manifest in (before, after))
    for label, partner in {arm.model: arm.model_after for arm in comparison.arms}.items():
        if label != partner:
            yield _on_screen("models", "The models differ", f"A is {label} and B is {partner}.")
        elif settings(old[label]) != settings(new[label]):
            yield _on_screen("models", "A model's digest, options or agent differ", f"{label}.")
    names = dict.fromkeys(arm.arm for arm in comparison.arms)
    if edited_arms := [name for name in names if offer(before.arm(name)) != offer(after.arm(name))]:
        yield _on_screen("arms", "An arm's docs, tools or server differ", f"{listed(edited_arms)}.")
    for a, b in dict.fromkeys((framework_name(before.arm(name)), framework_name(after.arm(name))) for name in names):
        if a != b:
            yield _on_screen("frameworks", "The frameworks differ", f"A has {a} and B has {b}.")
    if comparison.unmatched:
        alone_arms = [arm_name(*arm) for arm in comparison.unmatched]
        yield _on_screen("unmatched", "In one run only, and not compared", f"{listed(alone_arms)}.")
