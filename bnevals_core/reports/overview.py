"""A run's figures for one screen: a row for each model."""

from collections.abc import Callable
from typing import Any

from bnevals_core.reports.document import MODEL, Column, Table, tabulate, with_rows
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.rate_tables import place_text
from bnevals_core.reports.wording import UNKNOWN, judged, percent, percent_range, points, points_range
from bnevals_core.stats.paired import Lift
from bnevals_core.stats.summary import Delta, ModelGap, PooledDelta, PooledGap

_Difference = Delta | PooledDelta | ModelGap | PooledGap


def overview(outline: Outline) -> list[Table]:
    """Each model's rates, with its lift or gap if it has only one. Several get a second table, over all models."""
    summary, manifest = outline.summary, outline.run.manifest
    rates = {(arm.model, arm.arm): arm for arm in outline.arms}
    models = list(dict.fromkeys(arm.model for arm in outline.arms))
    each: list[Delta | ModelGap] = [*outline.deltas, *outline.gaps]

    def rate_column(name: str) -> Column:
        return Column(name, lambda model: percent(rates[model, name].pass_rate))

    def drift(model: str) -> str:
        shares = (rates[model, arm.name].drift_rate for arm in manifest.arms if not arm.is_control)
        return "/".join(UNKNOWN if share is None else f"{share:.0%}" for share in shares)

    columns = [MODEL._replace(read=str), *(rate_column(arm.name) for arm in manifest.arms)]
    is_beside = len(each) == len(models)
    if is_beside:
        by_model = {row.model: row for row in each}
        columns += _differences("Lift" if outline.deltas else "Gap", by_model.__getitem__)
    elif not each:
        only = {arm.model: arm for arm in outline.arms}
        columns.append(Column("95% interval", lambda model: percent_range(only[model].low, only[model].high)))
        if len(models) > 1:
            columns.append(Column("Place", lambda model: place_text(only[model])))
    if not all(arm.is_control for arm in manifest.arms):
        columns.append(Column("Drift", drift))

    rest = [] if is_beside else [*summary.pooled_deltas, *summary.pooled_gaps] or each
    sides = Column("Over all models" if len(models) > 1 else "Arms", _sides, numeric=False)
    tables = {
        "models": tabulate("", models, columns),
        "differences": tabulate("", rest, [sides, *_differences("Points", lambda row: row)]),
    }
    return list(with_rows(tables, manifest.models).values())


def _sides(row: _Difference) -> str:
    return f"{row.arm} over {row.baseline}" if isinstance(row, Lift) else f"{row.arm} against {row.control}"


def _differences(title: str, of: Callable[[Any], _Difference]) -> list[Column]:
    """The columns of a lift or a gap, given how to get a row's."""

    def figure(row: _Difference) -> str:
        return points(row.lift if isinstance(row, Lift) else row.gap)

    return [
        Column(title, lambda row: figure(of(row))),
        Column("95% interval", lambda row: points_range(of(row).low, of(row).high, decimals=0)),
        Column("Verdict", lambda row: judged(of(row).verdict, of(row).why), numeric=False),
    ]
