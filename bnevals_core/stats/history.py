"""Rates and lifts across runs, on the cases that all of them asked."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from pydantic import Field

from bnevals_core.model.identity import EngineInfo
from bnevals_core.stats.compare import offer, settings
from bnevals_core.stats.outcomes import Reuse, all_reuse, outcomes
from bnevals_core.stats.paired import Contrast, Gap, Lift, gap, lift
from bnevals_core.stats.rates import Rate, only, rate
from bnevals_core.stats.roles import roles
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import digest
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


class GapPoint(Gap):
    """One model's gap from one arm to one control, in one run."""

    model: str
    arm: str
    control: str


class Snapshot(Value):
    """One run of a history."""

    name: str
    """Of its folder."""
    created: str
    engine: EngineInfo
    left_out: int
    """Cases that it asked and some other run did not."""
    reused: Reuse
    changes: list[Change]
    rates: list[RatePoint]
    lifts: list[LiftPoint]
    gaps: list[GapPoint]
    manifest: Manifest = Field(exclude=True, repr=False)


class History(Value):
    """Runs in the order in which they began."""

    runs: list[Snapshot]
    common_cases: list[str]

    @property
    def complete(self) -> bool:
        """No answer to a common case ended in an error."""
        return not any(point.errors for run in self.runs for point in run.rates)


class _Read:
    """All that a history needs of a run, so that only one run need be open at a time."""

    def __init__(self, run: Run) -> None:
        found = outcomes(run)
        self.name = run.folder.resolve().name
        self.manifest = run.manifest
        self.tallies = {entry: its.tallies for entry, its in found.items()}
        self.reused = all_reuse(its.reused for its in found.values())
        self.cases = {case: digest(run.cases[case]) for case in run.manifest.asked_ids}
        self.answered_by = {model.label: set[str]() for model in run.manifest.models}
        for (model, _), its in found.items():
            self.answered_by[model].update(its.answered_by)


def history(runs: Iterable[Run]) -> History:
    """Set runs side by side. Those that began together, as a run and its rescorings do, keep the order given.

    Raises `RefusedError` if they have no case in common.
    """
    ordered = sorted(map(_Read, runs), key=lambda run: run.manifest.created)
    if not ordered:
        raise RefusedError("Name the runs to follow.")
    common = [case for case in ordered[0].cases if all(case in run.cases for run in ordered)]
    if not common:
        raise RefusedError("no case was asked in every one of these runs, so there is nothing to compare")
    return History(runs=[_snapshot(ordered, place, common) for place in range(len(ordered))], common_cases=common)


def _snapshot(runs: list[_Read], place: int, common: list[str]) -> Snapshot:
    run = runs[place]
    manifest = run.manifest
    baseline, lifted, _ = parts = roles(manifest)
    tallies = {entry: only(common, its) for entry, its in run.tallies.items()}
    lifts = {
        (model, arm): lift(Contrast((tallies[model, baseline], its)), manifest.samples)
        for (model, arm), its in tallies.items()
        if arm in lifted
    }
    gaps = [
        GapPoint(**dict(gap(Contrast((tallies[m, control], tallies[m, arm])))), model=m, arm=arm, control=control)
        for m in (model.label for model in manifest.models)
        for arm, control in parts.against_controls
    ]
    return Snapshot(
        name=run.name,
        created=manifest.created,
        engine=manifest.engine,
        left_out=len(run.cases) - len(common),
        reused=run.reused,
        changes=list(_changes(runs[place - 1], run, common)) if place else [],
        rates=[RatePoint(**dict(rate(its, manifest.samples)), model=m, arm=a) for (m, a), its in tallies.items()],
        lifts=[LiftPoint(**dict(its), model=m, arm=a, baseline=baseline) for (m, a), its in lifts.items()],
        gaps=gaps,
        manifest=manifest,
    )


def _changes(before: _Read, after: _Read, common: list[str]) -> Iterator[Change]:
    old, new = before.manifest, after.manifest
    if old.engine.digest != new.engine.digest:
        yield Change(kind="engine")
    if old.scorer and new.scorer and old.scorer.digest != new.scorer.digest:
        yield Change(kind="scorer")
    edited = [case for case in common if before.cases[case] != after.cases[case]]
    if edited or old.corpus_digest != new.corpus_digest:
        yield Change(kind="corpus", names=edited)
    if names := _differing(_models(before), _models(after)):
        yield Change(kind="model", names=names)
    arms = ({arm.name: (offer(arm), arm.framework_version) for arm in one.arms} for one in (old, new))
    if names := _differing(*arms) or ([new.arms[0].name] if old.arms[0].name != new.arms[0].name else []):
        yield Change(kind="arm", names=names)


def _models(run: _Read) -> dict[str, object]:
    """What makes each model the same. A name such as `latest` may come to stand for another, as its responses say."""
    return {m.label: (m.spec, settings(m), run.answered_by[m.label]) for m in run.manifest.models}


def _differing(old: Mapping[str, object], new: Mapping[str, object]) -> list[str]:
    return [name for name in {**old, **new} if old.get(name) != new.get(name)]
