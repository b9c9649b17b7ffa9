"""A run's figures for one screen: a row for each model."""

from collections.abc import Callable, Sequence
from typing import Any

from bnevals_core.reports.document import MODEL, Column, Table, tabulate, with_rows
from bnevals_core.reports.notices import agent_labels
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.rate_tables import gap_text, lift_text, model_of, place_text, rate_text
from bnevals_core.reports.wording import UNKNOWN, judged, percent, percent_range, points, points_range
from bnevals_core.stats.paired import Lift
from bnevals_core.stats.summary import Delta, ModelGap, PooledDelta, PooledGap

_Difference = Delta | PooledDelta | ModelGap | PooledGap


def overview(outline: Outline, *, strict: bool) -> list[Table]:
    """Each model's rates, with its lift or gap if it has only one. Any more get a table of their own.

    With `strict`, a figure has the strict one beside it where they differ.
    """
    summary, manifest = outline.summary, outline.run.manifest
    rates = {(arm.model, arm.arm): arm for arm in outline.arms}
    models = list(dict.fromkeys(arm.model for arm in outline.arms))
    lifts: Sequence[_Difference] = [*outline.deltas, *summary.pooled_deltas]
    gaps: Sequence[_Difference] = [*outline.gaps, *summary.pooled_gaps]

    def rate_column(name: str) -> Column:
        return Column(
            name, lambda model: rate_text(rates[model, name]) if strict else percent(rates[model, name].pass_rate)
        )

    def drift(model: str) -> str:
        shares = (rates[model, arm.name].drift_rate for arm in manifest.arms if not arm.is_control)
        return "/".join(UNKNOWN if share is None else f"{share:.0%}" for share in shares)

    columns = [MODEL._replace(read=str), *(rate_column(arm.name) for arm in manifest.arms)]
    beside, rest = (outline.deltas, gaps) if lifts else (outline.gaps, [])
    if len(beside) == len(models):
        by_model: dict[str, _Difference] = {row.model: row for row in beside}
        columns += _differences("Lift" if lifts else "Gap", by_model.__getitem__, strict=strict)
    elif beside:
        rest = [*lifts, *gaps]
    else:
        only = {arm.model: arm for arm in outline.arms}
        columns.append(Column("95% interval", lambda model: percent_range(only[model].low, only[model].high)))
        if len(models) > 1:
            columns.append(Column("Place", lambda model: place_text(only[model])))
    if not all(arm.is_control for arm in manifest.arms):
        columns.append(Column("Drift", drift))

    order = [*models, *map(model_of, rest)]
    more = [
        MODEL._replace(read=model_of),
        Column("Arms", _sides, numeric=False),
        *_differences("Points", lambda row: row, strict=strict),
    ]
    tables = {
        "models": tabulate("", models, columns),
        "differences": tabulate("", sorted(rest, key=lambda row: order.index(model_of(row))), more),
    }
    return list(with_rows(tables, agent_labels(manifest.models)).values())


def _sides(row: _Difference) -> str:
    return f"{row.arm} over {row.baseline}" if isinstance(row, Lift) else f"{row.arm} against {row.control}"


def _differences(title: str, of: Callable[[Any], _Difference], *, strict: bool) -> list[Column]:
    """The columns of a lift or a gap, given how to get a row's."""

    def figure(row: _Difference) -> str:
        if isinstance(row, Lift):
            return lift_text(row) if strict else points(row.lift)
        return gap_text(row) if strict else points(row.gap)

    return [
        Column(title, lambda row: figure(of(row))),
        Column("95% interval", lambda row: points_range(of(row).low, of(row).high)),
        Column("Verdict", lambda row: judged(of(row).verdict, of(row).why), numeric=False),
    ]
