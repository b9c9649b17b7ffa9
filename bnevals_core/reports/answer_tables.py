"""The tables that say how models used the tools, what that cost, and which requests failed."""

from functools import partial
from typing import NamedTuple

from bnevals_core.reports.document import ARM, MODEL, Column, Table, tabulate
from bnevals_core.reports.wording import UNKNOWN, dollars, percent
from bnevals_core.stats.answers import ErrorCause
from bnevals_core.stats.statistics import share
from bnevals_core.stats.summary import ArmSummary, Summary
from bnevals_core.store.run import Manifest
from bnevals_core.toolsets.engine import REFERENCE_TOOL


def answer_tables(manifest: Manifest, summary: Summary, arms: list[ArmSummary]) -> dict[str, Table]:
    """By name, in reading order. `arms` orders the rows."""
    offered = list(dict.fromkeys(name for arm in manifest.arms for name in arm.tool_names))
    return {
        "tools": _tool_use([arm for arm in arms if arm.tools], offered, manifest),
        "cost": _cost(arms, summary),
        "errors": _faults(arms),
    }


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
    ]
    note = "Two shares of answers, then numbers of calls."
    return tabulate("Tool use", arms, columns, [note])


def cost_text(summary: Summary) -> str:
    """What the whole run cost. Empty if that is nothing, or is unknown."""
    replaced = summary.replaced.cost
    of_which = f", of which {dollars(replaced)} on answers that were replaced" if replaced else ""
    return f"It cost {dollars(summary.spending.cost)}{of_which}." if summary.spending.cost else ""


def _cost(arms: list[ArmSummary], summary: Summary) -> Table:
    columns = [
        MODEL,
        ARM,
        Column("Requests", lambda arm: f"{arm.spending.requests:,}", minor=True),
        Column("Tokens in", lambda arm: f"{arm.spending.input_tokens:,}"),
        Column("Of which cached", lambda arm: f"{arm.spending.cached_tokens:,}", minor=True),
        Column("Tokens out", lambda arm: f"{arm.spending.output_tokens:,}"),
        Column("Tokens/pass", lambda arm: f"{arm.tokens_per_pass:,.0f}" if arm.tokens_per_pass else UNKNOWN),
    ]
    if any(arm.spending.requests and arm.spending.cost != 0 for arm in arms):
        columns.append(Column("Cost", lambda arm: dollars(arm.spending.cost) if arm.spending.requests else UNKNOWN))
    if any(arm.cost_per_pass for arm in arms):
        columns.append(Column("Cost/pass", lambda arm: dollars(arm.cost_per_pass) if arm.passed else UNKNOWN))
    used = [arm for arm in arms if arm.spending.input_tokens or arm.spending.output_tokens or arm.spending.cost]
    return tabulate("Tokens and cost", used, columns, filter(None, [cost_text(summary)]))


class _Fault(NamedTuple):
    model: str
    arm: str
    outcome: str
    cause: ErrorCause


def _faults(arms: list[ArmSummary]) -> Table:
    rows = [
        _Fault(arm.model, arm.arm, outcome, cause)
        for arm in arms
        for outcome, causes in (("error", arm.error_causes), ("doubt", arm.doubt_causes))
        for cause in causes
    ]
    columns = [
        MODEL,
        ARM,
        Column("Led to", lambda row: row.outcome, numeric=False),
        Column("Times", lambda row: f"{row.cause.count:,}"),
        Column("Fault", lambda row: row.cause.message, numeric=False),
    ]
    return tabulate("Errors and doubt", rows, columns, ["The run's journal has each fault's whole message."])
