"""The tables that say why answers fail. Arms go across, to show what each one mends."""

from functools import partial

from bnevals_core.reports import causes
from bnevals_core.reports.document import Cell, Column, Table, tabulate
from bnevals_core.reports.wording import UNKNOWN, percent, rarer_note
from bnevals_core.stats.mistakes import Mistake, Repair, all_mistakes, all_repairs
from bnevals_core.stats.statistics import share
from bnevals_core.stats.summary import ArmSummary, Summary
from bnevals_core.support.text import counted, listed

_MOST_ROWS = 30
_MOST_CASES = 3


def mistake_tables(summary: Summary) -> dict[str, Table]:
    """By name, in reading order."""
    return {"mistakes": _mistakes(summary.runs), "repairs": _repairs(summary)}


def _mistakes(arms: list[ArmSummary]) -> Table:
    def by_arm(name: str) -> Column:
        its = [arm for arm in arms if arm.arm == name]
        counts = {one.code: one.count for one in all_mistakes(one for arm in its for one in arm.mistakes)}
        scored = sum(arm.scored for arm in its)

        def cell(row: Mistake) -> Cell:
            count = counts.get(row.code, 0)
            return Cell(f"{count:,}" if scored else UNKNOWN, shade=share(count, scored))

        return Column(name, cell)

    every = all_mistakes(one for arm in arms for one in arm.mistakes)
    names = list(dict.fromkeys(arm.arm for arm in arms))
    columns = [
        Column("Mistake", lambda one: Cell(one.code, causes.sentence(one)), numeric=False),
        Column("Answers", lambda one: f"{one.count:,}"),
        *(by_arm(name) for name in names if len(names) > 1),
        Column("Caught", lambda one: f"{one.caught:,}" if one.caught or one.missed else UNKNOWN),
        Column("Example", lambda one: one.example, numeric=False, minor=True),
        Column("Right form", lambda one: one.fix, numeric=False, minor=True),
        Column("Cases", lambda one: Cell(listed(one.cases, _MOST_CASES), cases=one.cases[:_MOST_CASES]), False, True),
    ]
    notes = ["Failed answers of all models. One can count in several rows. Caught: the validator reported it."]
    if missed := sum(arm.validator_missed for arm in arms):
        failed = sum(arm.scored - arm.passed for arm in arms)
        notes.append(f"It had accepted {missed:,} of {counted(failed, 'failed answer')}.")
    return tabulate("Why answers fail", every[:_MOST_ROWS], columns, notes + rarer_note(len(every[_MOST_ROWS:])))


def _repairs(summary: Summary) -> Table:
    def cell(repairs: dict[str, Repair], row: Repair) -> Cell:
        its = repairs.get(row.code)
        if not (its and its.redrafted):
            return Cell(UNKNOWN)
        rate = its.repaired / its.redrafted
        return Cell(f"{its.repaired:,}/{its.redrafted:,}", percent(rate), rate)

    columns = [Column("Diagnostic", lambda row: row.code, numeric=False), Column("Drafts", lambda r: f"{r.shown:,}")]
    for name in dict.fromkeys(arm.arm for arm in summary.runs if arm.repairs):
        repairs = all_repairs(one for arm in summary.runs if arm.arm == name for one in arm.repairs)
        columns.append(Column(name, partial(cell, {one.code: one for one in repairs})))
    note = "In each arm: of the drafts with the diagnostic that another followed, those whose next was free of it."
    notes = [note, *rarer_note(len(summary.repairs[_MOST_ROWS:]))]
    return tabulate("Repairs by diagnostic", summary.repairs[:_MOST_ROWS], columns, notes)
