"""The tables that say how well models did: rates, lifts and model against model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from bnevals_core.model.arm import PLAIN, TOOLS
from bnevals_core.model.result import arm_name
from bnevals_core.reports.advice import reference_text
from bnevals_core.reports.document import ARM, MODEL, Cell, Column, Table, tabulate
from bnevals_core.reports.wording import (
    UNKNOWN,
    both,
    interval_title,
    judged,
    p_value,
    percent,
    percent_range,
    points,
    points_range,
)
from bnevals_core.stats.paired import Gap, Lift
from bnevals_core.stats.rates import Rate
from bnevals_core.stats.roles import roles
from bnevals_core.stats.summary import ArmSummary, Delta, ModelGap, ModelPair, PooledGap, Summary
from bnevals_core.store.run import Manifest
from bnevals_core.support.text import counted, listed

ALL_MODELS = "All models"
_WON_AND_LOST = [
    Column("Won", lambda row: str(row.wins), minor=True),
    Column("Lost", lambda row: str(row.losses), minor=True),
]


def rate_tables(
    manifest: Manifest, summary: Summary, arms: list[ArmSummary], deltas: list[Delta], gaps: list[ModelGap]
) -> dict[str, Table]:
    """By name, in reading order. `arms`, `deltas` and `gaps` order the rows."""
    return {
        "rates": _rates(arms, manifest),
        "lift": _lift(deltas, summary, manifest),
        "gaps": _gaps([*gaps, *summary.pooled_gaps]),
        "pairs": _pairs(summary.model_pairs),
        "tiers": _tiers(arms, _telling(summary.tiers, manifest)),
        "tags": _tags(arms, _telling(summary.tags, manifest)),
    }


def _telling(groups: Mapping[str, int], manifest: Manifest) -> dict[str, int]:
    """The tiers or tags whose rates say something new: those with several cases, but not with all."""
    return {name: size for name, size in groups.items() if 1 < size < len(manifest.asked_ids)}


def model_of(row: Lift | Gap) -> str:
    """The model whose lift or gap this is."""
    return row.model if isinstance(row, Delta | ModelGap) else ALL_MODELS


def rate_text(rate: Rate) -> str:
    """A pass rate, with the strict one where that differs."""
    return both(percent, rate.pass_rate, rate.strict_pass_rate)


def lift_text(lift: Lift) -> str:
    """A lift, with the strict one where that differs."""
    return both(points, lift.lift, lift.strict_lift)


def gap_text(gap: Gap) -> str:
    """A gap, with the strict one where that differs."""
    return both(points, gap.gap, gap.strict_gap)


def place_text(arm: ArmSummary) -> str:
    """A model's place in an arm: `1`, or `1-2` where it is tied."""
    if arm.places is None:
        return UNKNOWN
    best, worst = arm.places
    return str(best) if best == worst else f"{best}-{worst}"


def _rates(arms: list[ArmSummary], manifest: Manifest) -> Table:
    samples = manifest.samples
    columns = [
        MODEL,
        ARM,
        Column("Passed", lambda arm: f"{arm.passed}/{arm.scored}"),
        Column("Rate", rate_text),
        Column("95% interval", lambda arm: percent_range(arm.low, arm.high)),
    ]
    notes = []
    if samples > 1:
        columns.append(
            Column(f"pass@{samples}", lambda a: both(percent, a.pass_at[samples], a.strict_pass_at[samples]))
        )
        notes.append(f"Each case was asked {samples} times. The interval counts cases, not samples.")
        if any(arm.errors for arm in arms):
            notes.append(f"As scored, pass@{samples} leaves out each case with an error.")
    columns.append(Column("Drift", _drift_cell))
    if any(arm.errors for arm in arms):
        columns.append(Column("Errors", lambda arm: str(arm.errors), minor=True))
    if any(arm.doubtful for arm in arms):
        columns.append(Column("Doubtful", lambda arm: str(arm.doubtful), minor=True))
    if len(manifest.models) > 1:
        columns.append(Column("Place", place_text))
    if any(arm.tied_with for arm in arms):
        notes.append("A range of places is a tie: these cases cannot separate those models.")
    return tabulate("Pass rate", arms, columns, notes)


def _drift_cell(arm: ArmSummary) -> Cell:
    return Cell(percent(arm.drift_rate), listed([f"{name} {n:,}" for name, n in arm.drift_by_framework.items()], 3))


def lift_columns(lift: Callable[[Any], Lift]) -> list[Column]:
    """The columns of any table of lifts, given how to get a row's."""

    def column(title: str, read: Callable[[Lift], str], **more: bool) -> Column:
        return Column(title, lambda row: read(lift(row)), **more)

    return [
        column("Cases", lambda its: str(its.pairs), minor=True),
        column("Without", lambda its: both(percent, its.rate_without, its.strict_rate_without), minor=True),
        column("With", lambda its: both(percent, its.rate_with, its.strict_rate_with), minor=True),
        column("Lift", lift_text),
        column("95% interval", lambda its: points_range(its.low, its.high)),
        column("Verdict", lambda its: judged(its.verdict, its.why), numeric=False),
    ]


def doubt_note(rows: Iterable[Lift | Gap | ModelPair], verdict: str = "Inconclusive") -> list[str]:
    """The note that a table needs if doubt decided any of its verdicts."""
    note = f"{verdict} (doubt): a difference shows as scored, but not once doubtful samples count against it."
    return [note] if any(row.why == "doubt" for row in rows) else []


def _lift(deltas: list[Delta], summary: Summary, manifest: Manifest) -> Table:
    baseline, lifted, _ = roles(manifest)
    is_default = [baseline, *lifted] == [PLAIN, TOOLS]

    def of_a_model(title: str, read: Callable[[Delta], str], **more: bool) -> Column:
        return Column(title, lambda row: read(row) if isinstance(row, Delta) else "", **more)

    columns = [MODEL._replace(read=model_of), *([] if is_default else [ARM]), *lift_columns(lambda row: row)]
    columns.append(Column("p", lambda row: both(p_value, row.p, row.strict_p)))
    if sum(delta.p_corrected is not None for delta in deltas) > 1:
        columns.append(
            of_a_model("Corrected p", lambda d: both(p_value, d.p_corrected, d.strict_p_corrected), minor=True)
        )
    if any(manifest.arm(name).tools for name in lifted):
        columns.append(of_a_model("Tools used", lambda delta: percent(delta.tools_used)))
    title = "The lift from the tools" if is_default else "The lift from each arm"
    notes = [*_lift_notes(deltas, baseline), *doubt_note(summary.pooled_deltas), reference_text(manifest, summary)]
    return tabulate(title, [*deltas, *summary.pooled_deltas], columns + _WON_AND_LOST, filter(None, notes))


def _lift_notes(deltas: list[Delta], baseline: str) -> Iterator[str]:
    yield f"Lift is in percentage points over the arm {baseline}, on the cases scored in both."
    yield from _dropped_note(deltas)
    for delta in deltas:
        if delta.why == "doubt":
            worst = points(delta.worst_lift if delta.verdict_as_scored == "helps" else delta.best_lift)
            yield (
                f"{arm_name(delta.model, delta.arm)} is inconclusive because of doubtful samples: "
                f"with them counted against the verdict, the lift is {worst}."
            )
    if any(delta.verdict == "inconclusive" and delta.pairs and (delta.p or 0) <= 0.05 for delta in deltas):
        yield "A small p says that the arm changed these cases. The verdict says whether to expect that on others."
    tested = [delta for delta in deltas if delta.p_corrected is not None]
    lucky = [arm_name(d.model, d.arm) for d in tested if d.verdict != "inconclusive" and (d.p_corrected or 0) > 0.05]
    if lucky and len(tested) > 1:
        yield f"Each verdict stands alone. Corrected for the number of lifts, p is over 0.05 for {listed(lucky)}."
    smallest = {delta.pairs: delta.smallest_lift for delta in deltas if delta.pairs}
    sizes = [
        f"{'none' if lift is None else points(lift)} with {counted(pairs, 'case')}"
        for pairs, lift in sorted(smallest.items(), reverse=True)
    ]
    if sizes:
        yield f"The smallest lift that could be shown, at best: {', '.join(sizes)}."


def _dropped_note(rows: Iterable[Delta | ModelGap]) -> Iterator[str]:
    if dropped := dict.fromkeys(f"{row.dropped:,} for {arm_name(row.model, row.arm)}" for row in rows if row.dropped):
        yield f"Cases dropped for an error in either arm: {', '.join(dropped)}."


def gap_columns(gap: Callable[[Any], Gap]) -> list[Column]:
    """The columns of any table of gaps, given how to get a row's."""
    return [
        Column("Cases", lambda row: str(gap(row).pairs), minor=True),
        Column("Gap", lambda row: gap_text(gap(row))),
        Column("95% interval", lambda row: points_range(gap(row).low, gap(row).high)),
        Column("Verdict", lambda row: judged(gap(row).verdict, gap(row).why), numeric=False),
    ]


def _gaps(gaps: list[ModelGap | PooledGap]) -> Table:
    control = Column("Control", lambda gap: gap.control, numeric=False)
    columns = [MODEL._replace(read=model_of), ARM, control, *gap_columns(lambda gap: gap), *_WON_AND_LOST]
    notes = [
        "The arm less the control, in percentage points, on the cases scored in both.",
        *_dropped_note(gap for gap in gaps if isinstance(gap, ModelGap)),
        *doubt_note(gaps),
    ]
    return tabulate("The gap to each control", gaps, columns, notes)


def _pairs(pairs: list[ModelPair]) -> Table:
    confidence = pairs[0].confidence if pairs else 0.95

    def verdict(pair: ModelPair) -> str:
        if pair.verdict != "inconclusive":
            return pair.verdict
        return "tied (same replies)" if pair.same_replies else judged("tied", pair.why) if pair.pairs else pair.verdict

    columns = [
        MODEL._replace(read=lambda pair: pair.a),
        MODEL._replace(title="Against", read=lambda pair: pair.b),
        ARM,
        Column("Cases", lambda pair: str(pair.pairs), minor=True),
        Column("Lead", lambda pair: both(points, pair.difference, pair.strict_difference)),
        Column(interval_title(confidence), lambda pair: points_range(pair.low, pair.high)),
        Column("Verdict", verdict, numeric=False),
    ]
    notes = ["In percentage points, on the cases scored for both. All the intervals hold together 95% of the time."]
    notes += doubt_note(pairs, "Tied")
    order = list(dict.fromkeys(pair.a for pair in pairs))
    return tabulate("Model against model", sorted(pairs, key=lambda pair: order.index(pair.a)), columns, notes)


def _rate_cell(rate: Rate) -> Cell:
    detail = f"{rate.passed}/{rate.scored}, {percent_range(rate.low, rate.high)}" if rate.scored else ""
    return Cell(rate_text(rate), detail, rate.pass_rate)


def _tiers(arms: list[ArmSummary], tiers: Iterable[str]) -> Table:
    def cell(tier: str, arm: ArmSummary) -> Cell:
        return _rate_cell(arm.tiers[tier])

    columns = [Column(tier, partial(cell, tier)) for tier in tiers]
    return tabulate("Pass rate by tier", arms if columns else [], [MODEL, ARM, *columns])


class _Tag(NamedTuple):
    model: str
    tag: str


def _tags(arms: Sequence[ArmSummary], tags: Mapping[str, int]) -> Table:
    """Tags go down the side, since a corpus may have any number."""
    by_entry = {(arm.model, arm.arm): arm for arm in arms}

    def cell(arm: str, row: _Tag) -> Cell:
        return _rate_cell(by_entry[row.model, arm].tags[row.tag])

    columns = [
        MODEL,
        Column("Tag", lambda row: row.tag, numeric=False),
        Column("Cases", lambda row: str(tags[row.tag])),
        *(Column(name, partial(cell, name)) for name in dict.fromkeys(arm.arm for arm in arms)),
    ]
    rows = [_Tag(model, tag) for model in dict.fromkeys(arm.model for arm in arms) for tag in tags]
    return tabulate("Pass rate by tag", rows, columns)
