"""The tables that say why answers fail, and which cases tell little. Arms go across, to show what each one mends."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from bnevals_core.reports.advice import missed_text
from bnevals_core.reports.document import MODEL, Cell, Column, Table, tabulate
from bnevals_core.reports.wording import UNKNOWN, percent, rarer_note
from bnevals_core.stats.mistakes import Mistake, Repair, all_mistakes, all_repairs
from bnevals_core.stats.statistics import share
from bnevals_core.stats.summary import ArmSummary, Summary
from bnevals_core.support.text import listed


class _Row(NamedTuple):
    model: str
    mistake: Mistake


def mistake_tables(summary: Summary, arms: list[ArmSummary], most: int | None = None) -> dict[str, Table]:
    """By name, in reading order. `arms` orders the rows. With `most`, they are cut short for a terminal."""
    cases = 1 if most else 3
    return {
        "mistakes": _by_arm("Commonest mistakes", "Mistake", arms, lambda arm: arm.mistakes, most or 10, cases),
        "missed": _missed(summary, 2 * most if most else 20, cases),
        "repairs": _repairs(summary, 2 * most if most else 40),
        "idioms": _by_arm("Idioms that drifted", "Idiom", arms, lambda arm: arm.idioms, most or 10, cases),
        "weak-cases": _weak_cases(summary, most or 20),
    }


def weak_cases(summary: Summary) -> dict[str, list[str]]:
    """The ids of the cases that tell little, by the reason."""
    alike = {*summary.passed_by_all, *summary.failed_by_all}
    groups = {
        "Flaky cases": summary.flaky,
        "Cases that everything passes": summary.passed_by_all,
        "Cases that everything fails": summary.failed_by_all,
        "Other cases that separate nothing": [case for case in summary.separate_nothing if case not in alike],
    }
    return {kind: cases for kind, cases in groups.items() if cases}


def _named(cases: Sequence[str], most: int) -> Cell:
    return Cell(listed(cases, most), cases=cases[:most])


def _columns(noun: str, rows: list[_Row], counts: list[Column], cases: int) -> list[Column]:
    def named(row: _Row) -> Cell:
        return _named(row.mistake.cases if cases > 1 else row.mistake.cases[:1], cases)

    kind = Column("Kind", lambda row: row.mistake.kind, numeric=False, minor=True)
    return [
        Column(noun, lambda row: row.mistake.code, numeric=False),
        *([kind] if any(row.mistake.kind != "idiom" for row in rows) else []),
        *counts,
        Column("Cases" if cases > 1 else "As in", named, numeric=False),
        Column("Example", lambda row: row.mistake.example, numeric=False, minor=True),
    ]


def _by_arm(
    title: str, noun: str, arms: list[ArmSummary], read: Callable[[ArmSummary], list[Mistake]], most: int, cases: int
) -> Table:
    """Each model's `most` commonest, and the commonest of each of its arms."""
    counts = {(arm.model, arm.arm, one.kind, one.code): one.count for arm in arms for one in read(arm)}
    scored = {(arm.model, arm.arm): arm.scored for arm in arms}

    def cell(arm: str, row: _Row) -> Cell:
        count, of = counts.get((row.model, arm, row.mistake.kind, row.mistake.code), 0), scored[row.model, arm]
        return Cell(f"{count:,}" if of else UNKNOWN, shade=share(count, of))

    rows, left_out = [], 0
    for model in dict.fromkeys(arm.model for arm in arms):
        lists = [read(arm) for arm in arms if arm.model == model]
        every, firsts = all_mistakes(one for its in lists for one in its), {its[0].code for its in lists if its}
        shown = [one for place, one in enumerate(every) if place < most or one.code in firsts]
        rows += [_Row(model, one) for one in shown]
        left_out += len(every) - len(shown)
    by_arm = [Column(name, partial(cell, name)) for name in dict.fromkeys(arm.arm for arm in arms)]
    notes = ["Answers in each arm. One answer can count in several rows.", *rarer_note(left_out)]
    return tabulate(title, rows, [MODEL, *_columns(noun, rows, by_arm, cases)], notes)


def _missed(summary: Summary, most: int, cases: int) -> Table:
    # Failed assertions go last, since a rule can be written only for what shows in the template.
    every = sorted(summary.missed_mistakes, key=lambda one: one.kind == "assertion")
    rows = [_Row("", one) for one in every[:most]]
    columns = _columns("Mistake", rows, [Column("Answers", lambda row: f"{row.mistake.count:,}")], cases)
    notes = [missed_text(summary), "Over all models and arms.", *rarer_note(len(every[most:]))]
    return tabulate("Failures that the validator accepted", rows, columns, notes)


def _repairs(summary: Summary, most: int) -> Table:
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
    notes = [note, *rarer_note(len(summary.repairs[most:]))]
    return tabulate("Repairs by diagnostic", summary.repairs[:most], columns, notes)


def _weak_cases(summary: Summary, most: int) -> Table:
    columns = [
        Column("Kind", lambda row: row[0], numeric=False),
        Column("Number", lambda row: f"{len(row[1]):,}"),
        Column("Cases", lambda row: _named(row[1], most), numeric=False),
    ]
    return tabulate("Cases that tell little", weak_cases(summary).items(), columns)
