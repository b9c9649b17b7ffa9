"""The tables that say where answers failed, how they drifted and used tools, and what they cost."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

from bnevals_core.model.score import Stage
from bnevals_core.reports.document import ARM, MODEL, Cell, Column, Table, tabulate
from bnevals_core.reports.wording import UNKNOWN, dollars, percent, rarer_note
from bnevals_core.stats.answers import STAGES, ErrorCause
from bnevals_core.stats.spending import AttemptKind
from bnevals_core.stats.statistics import share
from bnevals_core.stats.summary import ArmSummary, Summary
from bnevals_core.store.run import Manifest
from bnevals_core.support.text import excerpt
from bnevals_core.toolsets.engine import REFERENCE_TOOL

_MOST_CAUSES = 20
_ATTEMPTS: dict[AttemptKind, str] = {
    "answered": "answered",
    "model_fault": "the model's fault",
    "doubtful": "doubtful",
    "not_served": "not served",
}

Item = TypeVar("Item")


class _Row(NamedTuple, Generic[Item]):
    model: str
    arm: str
    item: Item


def _rows(arms: Iterable[ArmSummary], items: Callable[[ArmSummary], Iterable[Item]]) -> list[_Row[Item]]:
    return [_Row(arm.model, arm.arm, item) for arm in arms for item in items(arm)]


def answer_tables(manifest: Manifest, summary: Summary, arms: list[ArmSummary]) -> dict[str, Table]:
    """By name, in reading order. `arms` orders the rows."""
    offered = list(dict.fromkeys(name for arm in manifest.arms for name in arm.tool_names))
    return {
        "stages": _stages(arms),
        "drift": _drift(arms),
        "tools": _tool_use([arm for arm in arms if arm.tools], offered, manifest),
        "cost": _cost(arms),
        "attempts": _attempts(arms),
        "errors": _causes("Errors", "Errors", arms, lambda arm: arm.error_causes),
        "doubts": _causes("Doubtful attempts", "Attempts", arms, lambda arm: arm.doubt_causes),
        "coverage": _coverage(summary.tiers),
    }


def _answers(count: int, arm: ArmSummary) -> Cell:
    return Cell(str(count) if arm.scored else UNKNOWN, shade=share(count, arm.scored))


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


def _tool_use(arms: list[ArmSummary], offered: list[str], manifest: Manifest) -> Table:
    def calls(tool: str, arm: ArmSummary) -> str:
        return str(arm.tool_use.calls.get(tool, 0)) if tool in manifest.arm(arm.arm).tool_names else UNKNOWN

    def read_reference(arm: ArmSummary) -> str:
        is_offered = REFERENCE_TOOL in manifest.arm(arm.arm).tool_names
        return percent(share(arm.tool_use.read_reference, arm.scored) if is_offered else None)

    def invented(arm: ArmSummary) -> int:
        return sum(count for tool, count in arm.tool_use.calls.items() if tool not in manifest.arm(arm.arm).tool_names)

    columns = [
        MODEL,
        ARM,
        Column("Tools used", lambda arm: percent(arm.tool_use.rate)),
        Column("Read the reference", read_reference),
        *(Column(tool, partial(calls, tool)) for tool in offered),
        *([Column("No such tool", lambda arm: str(invented(arm)))] if any(map(invented, arms)) else []),
        Column("Recovered", lambda arm: str(arm.tool_use.recovered_calls)),
    ]
    note = "Two shares of answers, then numbers of calls. Recovered calls were written as plain text, and run."
    return tabulate("Tool use", arms, columns, [note])


def _cost(arms: list[ArmSummary]) -> Table:
    columns = [
        MODEL,
        ARM,
        Column("Requests", lambda arm: f"{arm.spending.requests:,}", minor=True),
        Column("Tokens in", lambda arm: f"{arm.spending.input_tokens:,}"),
        Column("Of which cached", lambda arm: f"{arm.spending.cached_tokens:,}", minor=True),
        Column("Tokens out", lambda arm: f"{arm.spending.output_tokens:,}"),
        Column("Cost", lambda arm: dollars(arm.spending.cost) if arm.spending.requests else UNKNOWN),
        Column("Tokens/pass", lambda arm: f"{arm.tokens_per_pass:,.0f}" if arm.tokens_per_pass else UNKNOWN),
    ]
    if any(arm.cost_per_pass for arm in arms):
        columns.append(Column("Cost/pass", lambda arm: dollars(arm.cost_per_pass) if arm.passed else UNKNOWN))
    return tabulate("Tokens and cost", arms, columns)


def _attempts(arms: list[ArmSummary]) -> Table:
    rows = _rows(arms, lambda arm: ((kind, spent) for kind, spent in arm.attempts.items() if spent.requests))
    columns = [
        MODEL,
        ARM,
        Column("Kind", lambda row: _ATTEMPTS[row.item[0]], numeric=False),
        Column("Requests", lambda row: f"{row.item[1].requests:,}"),
        Column("Tokens in", lambda row: f"{row.item[1].input_tokens:,}"),
        Column("Tokens out", lambda row: f"{row.item[1].output_tokens:,}"),
        Column("Cost", lambda row: dollars(row.item[1].cost)),
    ]
    note = "A fault of the model's fails its sample. A doubtful attempt marks it. One not served leaves no mark."
    is_plain = all(row.item[0] == "answered" for row in rows)
    return tabulate("Attempts by kind", [] if is_plain else rows, columns, [note])


def _causes(title: str, noun: str, arms: list[ArmSummary], read: Callable[[ArmSummary], list[ErrorCause]]) -> Table:
    causes = sorted(_rows(arms, read), key=lambda row: -row.item.count)
    columns = [
        MODEL,
        ARM,
        Column(noun, lambda row: str(row.item.count)),
        Column("Cause", lambda row: excerpt(row.item.message), numeric=False),
    ]
    return tabulate(title, causes[:_MOST_CAUSES], columns, rarer_note(len(causes[_MOST_CAUSES:])))


def _coverage(tiers: dict[str, int]) -> Table:
    columns = [Column("Tier", lambda tier: tier, numeric=False), Column("Cases", lambda tier: str(tiers[tier]))]
    return tabulate("Corpus coverage", tiers, columns)
