"""The tables of a report, as plain text in cells. Each format only lays them out."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from bnevals_core.model.score import Stage
from bnevals_core.reports import wording
from bnevals_core.reports.wording import percent, percent_range, points, points_range
from bnevals_core.stats.paired import Lift
from bnevals_core.stats.statistics import share
from bnevals_core.stats.summary import STAGES, ArmSummary, Delta, Summary
from bnevals_core.store.run import Manifest
from bnevals_core.support.text import counted, excerpt, one_line

_MOST_CAUSES = 20


class Cell(NamedTuple):
    """`detail` is shown where there is room, and `shade`, from 0 to 1, where there is colour."""

    text: str
    detail: str = ""
    shade: float | None = None


class Column(NamedTuple):
    """`read` gives a row's cell. A `minor` column is left out where space is short."""

    title: str
    read: Callable[[Any], str | Cell]
    numeric: bool = True
    minor: bool = False


@dataclass(frozen=True)
class Table:
    """A titled table, with the notes that a reader needs for it."""

    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    notes: list[str]


def tabulate(title: str, items: Iterable[Any], columns: Sequence[Column], notes: Iterable[str] = ()) -> Table:
    """A table with a row for each item."""

    def cell(value: str | Cell) -> Cell:
        return Cell(one_line(value)) if isinstance(value, str) else value

    return Table(
        title,
        [column._replace(title=one_line(column.title)) for column in columns],
        [[cell(column.read(item)) for column in columns] for item in items],
        [one_line(note) for note in notes],
    )


MODEL = Column("Model", lambda row: row.model, numeric=False)
ARM = Column("Arm", lambda row: row.arm, numeric=False)


def tables(manifest: Manifest, summary: Summary, arms: list[ArmSummary], deltas: list[Delta]) -> dict[str, Table]:
    """Every table that has something to show, by name, in reading order. `arms` and `deltas` order the rows."""
    every = {
        "rates": _rates(arms, manifest.samples),
        "lift": _lift(deltas),
        "tiers": _tiers(arms, summary.tiers),
        "tier-lift": _tier_lift(deltas),
        "stages": _stages(arms),
        "drift": _drift(arms),
        "tools": _tool_use(
            [arm for arm in arms if arm.tools],
            list(dict.fromkeys(name for arm in manifest.arms for name in arm.tool_names)),
        ),
        "cost": _cost(arms),
        "errors": _errors(arms),
        "coverage": _coverage(summary.tiers),
    }
    return {name: table for name, table in every.items() if table.rows}


def _rates(arms: list[ArmSummary], samples: int) -> Table:
    columns = [
        MODEL,
        ARM,
        Column("Passed", lambda arm: f"{arm.passed}/{arm.scored}"),
        Column("Rate", lambda arm: percent(arm.pass_rate)),
        Column("95% interval", lambda arm: percent_range(arm.low, arm.high)),
    ]
    notes = []
    if samples > 1:
        columns.append(Column(f"pass@{samples}", lambda arm: percent(arm.pass_at[samples])))
        notes.append(f"Each case was asked {samples} times. The interval counts cases, not samples.")
    columns.append(Column("Drift", lambda arm: percent(arm.drift_rate)))
    if any(arm.errors for arm in arms):
        columns.append(Column("Errors", lambda arm: str(arm.errors), minor=True))
    return tabulate("Pass rate", arms, columns, notes)


def _lift_columns(lift: Callable[[Any], Lift]) -> list[Column]:
    return [
        Column("Cases", lambda row: str(lift(row).pairs), minor=True),
        Column("Without", lambda row: percent(lift(row).rate_without), minor=True),
        Column("With", lambda row: percent(lift(row).rate_with), minor=True),
        Column("Lift", lambda row: points(lift(row).lift)),
        Column("95% interval", lambda row: points_range(lift(row).low, lift(row).high)),
        Column("Verdict", lambda row: lift(row).verdict, numeric=False),
    ]


def _lift(deltas: list[Delta]) -> Table:
    columns = [
        MODEL,
        *_lift_columns(lambda delta: delta),
        Column("Tools used", lambda delta: percent(delta.tools_used)),
        Column("Won", lambda delta: str(delta.wins), minor=True),
        Column("Lost", lambda delta: str(delta.losses), minor=True),
    ]
    return tabulate("MCP validation lift", deltas, columns, _lift_notes(deltas))


def _lift_notes(deltas: list[Delta]) -> Iterator[str]:
    yield "Lift is in percentage points, on the cases scored in both arms."
    if dropped := [f"{delta.dropped:,} for {delta.model}" for delta in deltas if delta.dropped]:
        yield f"Cases dropped for an error in either arm: {', '.join(dropped)}."
    smallest = {delta.pairs: delta.smallest_lift for delta in deltas if delta.pairs}
    sizes = [
        f"{'none' if lift is None else points(lift)} with {counted(pairs, 'case')}"
        for pairs, lift in sorted(smallest.items(), reverse=True)
    ]
    if sizes:
        yield f"The smallest lift that could be shown, at best: {', '.join(sizes)}."


def _tiers(arms: list[ArmSummary], tiers: Iterable[str]) -> Table:
    def cell(tier: str, arm: ArmSummary) -> Cell:
        rate = arm.tiers[tier]
        detail = f"{rate.passed}/{rate.scored}, {percent_range(rate.low, rate.high)}" if rate.scored else ""
        return Cell(percent(rate.pass_rate), detail, rate.pass_rate)

    return tabulate("Pass rate by tier", arms, [MODEL, ARM, *(Column(tier, partial(cell, tier)) for tier in tiers)])


class _TierLift(NamedTuple):
    model: str
    tier: str
    lift: Lift


def _tier_lift(deltas: list[Delta]) -> Table:
    rows = [_TierLift(delta.model, *tier) for delta in deltas if len(delta.tiers) > 1 for tier in delta.tiers.items()]
    columns = [
        MODEL,
        Column("Tier", lambda row: row.tier, numeric=False),
        *_lift_columns(lambda row: row.lift),
        Column("Smallest it could show", lambda row: points(row.lift.smallest_lift)),
    ]
    note = "Each interval stands alone. Among many, about one in twenty misses by chance."
    return tabulate("Lift by tier", rows, columns, [note])


def _answers(count: int, arm: ArmSummary) -> Cell:
    return Cell(str(count) if arm.scored else wording.UNKNOWN, shade=share(count, arm.scored))


def _stages(arms: list[ArmSummary]) -> Table:
    def cell(stage: Stage, arm: ArmSummary) -> Cell:
        return _answers(arm.stages[stage], arm)

    stages = [Column(stage, partial(cell, stage)) for stage in STAGES if any(arm.stages[stage] for arm in arms)]
    return tabulate("Where failures happen", arms if stages else [], [MODEL, ARM, *stages])


def _drift(arms: list[ArmSummary]) -> Table:
    def cell(framework: str, arm: ArmSummary) -> Cell:
        return _answers(arm.drift_by_framework.get(framework, 0), arm)

    frameworks = sum((Counter(arm.drift_by_framework) for arm in arms), Counter[str]())
    columns = [
        MODEL,
        ARM,
        Column("First draft", lambda arm: percent(arm.first_draft_drift_rate)),
        Column("Final", lambda arm: percent(arm.drift_rate)),
        *(Column(framework, partial(cell, framework)) for framework, _ in frameworks.most_common()),
    ]
    note = "The share of answers that use another framework's syntax, then the number of final answers that use each."
    return tabulate("Drift by framework", arms, columns, [note])


def _tool_use(arms: list[ArmSummary], offered: list[str]) -> Table:
    def calls(tool: str, arm: ArmSummary) -> str:
        return str(arm.tool_use.calls.get(tool, 0))

    def invented(arm: ArmSummary) -> int:
        return sum(count for tool, count in arm.tool_use.calls.items() if tool not in offered)

    columns = [
        MODEL,
        Column("Tools used", lambda arm: percent(arm.tool_use.rate)),
        *(Column(tool, partial(calls, tool)) for tool in offered),
        *([Column("No such tool", lambda arm: str(invented(arm)))] if any(map(invented, arms)) else []),
        Column("Recovered", lambda arm: str(arm.tool_use.recovered_calls)),
    ]
    note = "The share of answers that called a tool, then calls. Recovered calls were written as plain text, and run."
    return tabulate("Tool use", arms, columns, [note])


def _cost(arms: list[ArmSummary]) -> Table:
    columns = [
        MODEL,
        ARM,
        Column("Requests", lambda arm: f"{arm.spending.requests:,}", minor=True),
        Column("Tokens in", lambda arm: f"{arm.spending.input_tokens:,}"),
        Column("Of which cached", lambda arm: f"{arm.spending.cached_tokens:,}", minor=True),
        Column("Tokens out", lambda arm: f"{arm.spending.output_tokens:,}"),
        Column("Cost", lambda arm: wording.dollars(arm.spending.cost) if arm.spending.requests else wording.UNKNOWN),
    ]
    return tabulate("Tokens and cost", arms, columns)


class _Cause(NamedTuple):
    model: str
    arm: str
    errors: int
    message: str


def _errors(arms: list[ArmSummary]) -> Table:
    causes = [_Cause(arm.model, arm.arm, cause.count, cause.message) for arm in arms for cause in arm.error_causes]
    causes.sort(key=lambda cause: -cause.errors)
    columns = [
        MODEL,
        ARM,
        Column("Errors", lambda cause: str(cause.errors)),
        Column("Cause", lambda cause: excerpt(cause.message), numeric=False),
    ]
    rarer = len(causes[_MOST_CAUSES:])
    notes = [f"The JSON report lists {counted(rarer, 'rarer cause')} too."] if rarer else []
    return tabulate("Errors", causes[:_MOST_CAUSES], columns, notes)


def _coverage(tiers: dict[str, int]) -> Table:
    columns = [Column("Tier", lambda tier: tier, numeric=False), Column("Cases", lambda tier: str(tiers[tier]))]
    return tabulate("Corpus coverage", tiers, columns)
