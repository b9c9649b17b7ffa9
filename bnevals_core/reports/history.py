"""The report of rates and lifts across runs."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from bnevals_core.model.result import arm_name
from bnevals_core.reports import markdown, notices
from bnevals_core.reports.chart import Chart, Figure, chart
from bnevals_core.reports.document import ARM, MODEL, Column, Document, Notice, tabulate, with_rows
from bnevals_core.reports.json_report import json_pieces
from bnevals_core.reports.output import save
from bnevals_core.reports.rate_tables import doubt_note, gap_columns, gap_text, lift_columns, lift_text, rate_text
from bnevals_core.reports.wording import engine_name, minute, percent_range, points_range
from bnevals_core.stats.history import Change, History, Snapshot
from bnevals_core.support.text import counted, listed

FORMATS = ("html", "md", "json")

_LONGEST_LABEL = 14


def write_history(found: History, path: str | os.PathLike[str]) -> None:
    """Save a history as `.html`, which has the charts, or as `.md` or `.json`."""
    save(path, FORMATS, lambda format: _render(found, format))


def _render(found: History, format: str) -> Iterator[str]:
    document = history_document(found)
    if format == "json":
        caveats = [str(notice) for notice in document.caveats]
        return json_pieces({"notices": caveats, "format": 1, "complete": found.complete, **found.model_dump()})
    if format == "md":
        return markdown.render(document)
    from bnevals_core.reports import static_page

    return static_page.render(document, list(_charts(found)))


class _Row(NamedTuple):
    model: str
    arm: str
    run: str
    point: Any


def history_document(found: History) -> Document:
    """The history as tables. Runs go by their numbers, since two folders may have one name."""
    numbered = list(enumerate(found.runs, 1))
    rates = [_Row(one.model, one.arm, str(number), one) for number, run in numbered for one in run.rates]
    lifts = [_Row(one.model, one.arm, str(number), one) for number, run in numbered for one in run.lifts]
    gaps = [_Row(one.model, one.arm, str(number), one) for number, run in numbered for one in run.gaps]
    models, arms = [row.model for row in rates], [row.arm for row in rates]
    for rows in (rates, lifts, gaps):
        rows.sort(key=lambda row: (models.index(row.model), arms.index(row.arm)))
    run_columns = [
        Column("Run", lambda row: str(row[0])),
        Column("Folder", lambda row: row[1].name, numeric=False),
        Column("Started (UTC)", lambda row: minute(row[1].created), numeric=False),
        Column("Engine", lambda row: engine_name(row[1].engine), numeric=False, minor=True),
        Column("What changed", lambda row: "; ".join(map(_change, row[1].changes)), numeric=False),
    ]
    first = [MODEL, ARM, Column("Run", lambda row: row.run)]
    rate_columns = [
        Column("Passed", lambda row: f"{row.point.passed}/{row.point.scored}"),
        Column("Rate", lambda row: rate_text(row.point)),
        Column("95% interval", lambda row: percent_range(row.point.low, row.point.high)),
    ]
    over = Column("Over", lambda row: row.point.baseline, numeric=False)
    control = Column("Control", lambda row: row.point.control, numeric=False)
    tables = {
        "runs": tabulate("Runs", numbered, run_columns),
        "rates": tabulate("Pass rates", rates, first + rate_columns),
        "lifts": tabulate("Lifts", lifts, [*first, over, *lift_columns(lambda row: row.point)], _notes(lifts)),
        "gaps": tabulate("Gaps", gaps, [*first, control, *gap_columns(lambda row: row.point)], _notes(gaps)),
    }
    return Document(
        title="BaseNative eval history",
        caveats=list(_caveats(found)),
        scope=f"{counted(len(found.runs), 'run')}, on the {counted(len(found.common_cases), 'case')} common to all.",
        tables=with_rows(tables, (model for run in found.runs for model in run.manifest.models)),
    )


def _notes(rows: list[_Row]) -> list[str]:
    return ["In percentage points. Each interval stands alone.", *doubt_note(row.point for row in rows)]


def _change(change: Change) -> str:
    names = f"edited {listed(change.names, 3)}" if change.kind == "corpus" else listed(change.names, 3)
    return f"{change.kind} ({names})" if change.names else change.kind


def _caveats(found: History) -> Iterator[Notice]:
    manifests = [run.manifest for run in found.runs]
    models = [model for manifest in manifests for model in manifest.models]
    if any(manifest.demonstration for manifest in manifests):
        yield notices.DEMONSTRATION
    if broken := [run.name for run in found.runs if any(point.errors for point in run.rates)]:
        yield Notice("incomplete", "Some runs are incomplete", f"Errors are left out of {listed(broken)}.")
    if doubtful := sum(point.doubtful for run in found.runs for point in run.rates):
        yield notices.doubt(f"{counted(doubtful, 'answer')} of these runs")
    if more := [f"{run.left_out:,} of {run.name}" for run in found.runs if run.left_out]:
        yield Notice("corpora", "Cases that some run lacks are left out", f"{listed(more)}.")
    for run in found.runs:
        yield from notices.reused([run.reused], f"the answers of {run.name}")
    yield from notices.stand_ins(manifests)
    yield from notices.labels(models)
    yield from notices.agents(models)
    yield from notices.replayed(models)


def _mark(run: Snapshot) -> str:
    version = run.engine.version[:_LONGEST_LABEL]
    return ", ".join(f"engine {version}" if one.kind == "engine" else one.kind for one in run.changes)


def _charts(found: History) -> Iterator[Chart]:
    baselines = {lift.baseline for run in found.runs for lift in run.lifts}
    rates, lifts, gaps = (defaultdict[str, dict[int, Figure]](dict) for _ in range(3))
    for number, run in enumerate(found.runs):
        for rate in run.rates:
            if rate.pass_rate is not None:
                text = f"{rate_text(rate)}, {percent_range(rate.low, rate.high)}"
                figure = Figure(rate.pass_rate, rate.strict_pass_rate or 0, rate.low or 0, rate.high or 0, text)
                rates[arm_name(rate.model, rate.arm)][number] = figure
        for lift in run.lifts:
            if lift.lift is not None:
                text = f"{lift_text(lift)} over {lift.baseline}, {points_range(lift.low, lift.high)}"
                # Lifts over different baselines measure different things, so no line joins them.
                name = arm_name(lift.model, lift.arm) + f" over {lift.baseline}" * (len(baselines) > 1)
                lifts[name][number] = Figure(lift.lift, lift.strict_lift or 0, lift.low or 0, lift.high or 0, text)
        for gap in run.gaps:
            if gap.gap is not None:
                text = f"{gap_text(gap)}, {points_range(gap.low, gap.high)}"
                name = f"{arm_name(gap.model, gap.arm)} against {gap.control}"
                gaps[name][number] = Figure(gap.gap, gap.strict_gap or 0, gap.low or 0, gap.high or 0, text)
    styles = {name: number for number, name in enumerate(rates | lifts | gaps)}
    runs = [
        (f"{number}. {run.name[:_LONGEST_LABEL]}", run.created[:10], _mark(run))
        for number, run in enumerate(found.runs, 1)
    ]
    if rates:
        yield chart("Pass rate by run", rates, styles, runs, lambda value: f"{value:.0%}")
    for title, series in ("Lift", lifts), ("Gap", gaps):
        if series:
            yield chart(f"{title} by run, in points", series, styles, runs, _tick)


def _tick(value: float) -> str:
    return f"{value * 100:+.0f}" if value else "0"
