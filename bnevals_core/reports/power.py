"""The report of how many cases and samples a lift needs."""

from bnevals_core.reports import notices
from bnevals_core.reports.document import Column, Document, Notice, tabulate
from bnevals_core.reports.wording import points
from bnevals_core.stats.power import MOST_CASES, Power
from bnevals_core.stats.roles import roles
from bnevals_core.store.run import Run
from bnevals_core.support.text import counted


def power_document(power: Power, run: Run | None) -> Document:
    """`run` is the one that the cases were taken to be like, if any."""
    scope = f"For an 80% chance it takes {_cases(power.cases_for_80)} cases with {counted(power.samples, 'sample')}."
    columns = [Column("Samples", lambda design: str(design.samples))]
    if power.cases:
        size = f"{counted(power.cases, 'case')} and {counted(power.samples, 'sample')}"
        scope = f"With {size}, the chance of the verdict helps is {_chance(power.power)}. {scope}"
        columns += [
            Column(f"Chance with {counted(power.cases, 'case')}", lambda design: _chance(design.power)),
            Column("Smallest lift", lambda design: points(design.smallest_lift)),
        ]
    columns += [
        Column("Cases for 80%", lambda design: _cases(design.cases_for_80)),
        Column("Cases for 90%", lambda design: _cases(design.cases_for_90)),
    ]
    baseline = f"a baseline of {power.baseline_rate:.0%}"
    if run:
        note = f"It takes cases to be like those of the run, with {baseline}."
    else:
        note = f"It assumes {baseline}, and an arm that mends some cases wholly. --from RUN uses a run's own cases."
    caveats = [notices.DEMONSTRATION] if run and run.manifest.demonstration else []
    if run and run.manifest.samples == 1 and roles(run.manifest).lifted:
        detail = "It cannot tell a flaky case from a hard one, so it shows no gain from more samples."
        caveats.append(Notice("one-sample", "The run has one sample of each case", detail))
    return Document(
        title=f"Power to show a true lift of {points(power.lift)} points",
        caveats=caveats,
        scope=scope,
        tables={"designs": tabulate("By the number of samples", power.designs, columns, [note])},
    )


def _chance(power: float | None) -> str:
    return "over 99%" if (power or 0) > 0.99 else f"{power or 0:.0%}"


def _cases(count: int | None) -> str:
    return f"over {MOST_CASES:,}" if count is None else f"{count:,}"
