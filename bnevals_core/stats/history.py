"""Rates and lifts across runs, on the cases that all of them asked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal

from bnevals_core.model.identity import EngineInfo
from bnevals_core.stats.compare import offer
from bnevals_core.stats.outcomes import outcomes
from bnevals_core.stats.paired import Contrast, Lift, lift
from bnevals_core.stats.rates import Rate, only, rate
from bnevals_core.store.run import Run
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.values import Value


class Change(Value):
    """Something that differs from the run before, and that may have moved the figures."""

    kind: Literal["engine", "scorer", "corpus", "model", "arm"]
    names: list[str] = []
    """The models or arms that changed, came or went. For the corpus, the common cases that were edited."""


class RatePoint(Rate):
    """One model's pass rate in one arm of one run."""

    model: str
    arm: str


class LiftPoint(Lift):
    """One model's lift in one arm of one run."""

    model: str
    arm: str
    baseline: str


class Snapshot(Value):
    """One run of a history."""

    name: str
    """Of its folder."""
    created: str
    engine: EngineInfo
    left_out: int
    """Cases that it asked and some other run did not."""
    changes: list[Change]
    rates: list[RatePoint]
    lifts: list[LiftPoint]


class History(Value):
    """Runs in the order in which they began."""

    runs: list[Snapshot]
    common_cases: list[str]

    @property
    def complete(self) -> bool:
        """No answer to a common case ended in an error."""
        return not any(point.errors for run in self.runs for point in run.rates)


def history(runs: Iterable[Run]) -> History:
    """Set runs side by side. Those that began together, as a run and its rescorings do, keep the order given.

    Raises `RefusedError` if they have no case in common.
    """
    ordered = sorted(runs, key=lambda run: run.manifest.created)
    if not ordered:
        raise RefusedError("Name the runs to follow.")
    everywhere = set.intersection(*(set(run.manifest.asked_ids) for run in ordered))
    common = [case for case in ordered[0].manifest.asked_ids if case in everywhere]
    if not common:
        raise RefusedError("no case was asked in every one of these runs, so there is nothing to compare")
    return History(runs=[_snapshot(ordered[: count + 1], common) for count in range(len(ordered))], common_cases=common)


def _snapshot(so_far: Sequence[Run], common: list[str]) -> Snapshot:
    run = so_far[-1]
    manifest, baseline = run.manifest, run.manifest.arms[0].name
    tallies = {entry: only(common, its.tallies) for entry, its in outcomes(run).items()}
    lifts = {
        (model, arm): lift(Contrast((tallies[model, baseline], its)), manifest.samples)
        for (model, arm), its in tallies.items()
        if arm != baseline
    }
    return Snapshot(
        name=run.folder.resolve().name if run.folder else f"run {len(so_far)}",
        created=manifest.created,
        engine=manifest.engine,
        left_out=len(manifest.asked_ids) - len(common),
        changes=list(_changes(so_far[-2], run, common)) if len(so_far) > 1 else [],
        rates=[RatePoint(**dict(rate(its, manifest.samples)), model=m, arm=a) for (m, a), its in tallies.items()],
        lifts=[LiftPoint(**dict(its), model=m, arm=a, baseline=baseline) for (m, a), its in lifts.items()],
    )


def _changes(before: Run, after: Run, common: list[str]) -> Iterator[Change]:
    old, new = before.manifest, after.manifest
    if old.engine.digest != new.engine.digest:
        yield Change(kind="engine")
    if old.scorer and new.scorer and old.scorer.digest != new.scorer.digest:
        yield Change(kind="scorer")
    edited = [case for case in common if before.cases[case] != after.cases[case]]
    if edited or old.corpus_digest != new.corpus_digest:
        yield Change(kind="corpus", names=edited)
    models = ({m.label: (m.provider, m.name, m.digest, m.options) for m in one.models} for one in (old, new))
    if names := _differing(*models):
        yield Change(kind="model", names=names)
    arms = ({arm.name: offer(arm) for arm in one.arms} for one in (old, new))
    if names := _differing(*arms) or ([new.arms[0].name] if old.arms[0].name != new.arms[0].name else []):
        yield Change(kind="arm", names=names)


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    return [name for name in {**old, **new} if old.get(name) != new.get(name)]
