"""What changed between two runs, and whether it is more than noise."""

from collections.abc import Iterator

from bnevals_core.model.arm import Arm
from bnevals_core.stats.outcomes import Entry, Outcomes, Reuse, all_reuse, outcomes
from bnevals_core.stats.paired import Contrast, Ranking, Why
from bnevals_core.stats.published import published_run
from bnevals_core.stats.rates import Tally
from bnevals_core.stats.statistics import shared_z
from bnevals_core.store.run import ModelEntry, Run
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.values import Value


class Flip(Value):
    """A case whose share of passes differs, or in which the same reply has another verdict."""

    id: str
    before: Tally
    after: Tally
    reason: str
    """Why it failed, in the run where it did worse."""
    same_reply: bool
    """The very same reply passed in one run and failed in the other, so the scoring changed."""


class ArmChange(Value):
    """One model in one arm, on the cases scored in both runs. With no such case the figures are None."""

    model: str
    model_after: str
    """Differs from `model` only when two runs of one model each are compared."""
    arm: str
    tools: bool
    pairs: int
    dropped: int
    """Cases that an error left unscored in either run."""
    errors: int
    """Answers to the common cases, in either run, as is `doubtful`."""
    doubtful: int
    rate_before: float | None
    rate_after: float | None
    change: float | None
    strict_rate_before: float | None
    strict_rate_after: float | None
    strict_change: float | None
    low: float | None
    high: float | None
    verdict: Ranking
    why: Why | None
    same_replies: bool
    """Every compared reply is the same in both runs, as after `rescore`."""
    may_be_worse: bool
    """It is worse beyond noise once all doubt counts against the second run."""
    broken: list[Flip]
    fixed: list[Flip]


class Comparison(Value):
    """Two runs side by side."""

    arms: list[ArmChange]
    confidence: float
    """Of each interval. It is raised above 0.95 so that all of them hold together 95% of the time."""
    common_cases: list[str]
    edited_cases: list[str]
    """Those of the common cases that are not written the same in both runs."""
    unmatched: list[Entry]
    """What only one of the runs asked."""
    reused_before: Reuse
    reused_after: Reuse
    complete: bool
    """No compared answer ended in an error."""
    reveals_hidden: bool = False
    """The reasons may quote hidden variants."""

    @property
    def regressed(self) -> bool:
        """Some model did worse in some arm beyond noise, or a reply that had passed now fails."""
        return any(arm.verdict == "worse" for arm in self.arms)

    @property
    def cleared(self) -> bool:
        """Nothing regressed, and neither errors nor doubtful samples could be hiding that something did."""
        return self.complete and not self.regressed and not any(arm.may_be_worse for arm in self.arms)


def compare(before: Run, after: Run, *, reveal_hidden: bool = False) -> Comparison:
    """Pair two runs by model, arm and case id. Raises `RefusedError` if they have nothing in common."""
    matches = dict(_matches(before, after))
    asked_after = set(after.manifest.asked_ids)
    common = [case for case in before.manifest.asked_ids if case in asked_after]
    if not matches:
        raise RefusedError("these runs have no model and arm in common, so there is nothing to compare")
    if not common:
        raise RefusedError("these runs have no case in common, so there is nothing to compare")

    old, new = (outcomes(published_run(run, reveal_hidden=reveal_hidden)) for run in (before, after))
    sides = {entry: (old[entry], new[match]) for entry, match in matches.items()}
    paired = [(a, b) for a, b in sides.values() if any(a.samples[case] and b.samples[case] for case in common)]
    if not paired:
        raise RefusedError("errors left no case scored in both runs, so there is nothing to compare")
    # The same replies can raise no false alarm, so they must not make the others harder to catch.
    tested = max(1, sum(not a.same_replies(b) for a, b in paired))
    arms = [
        _change(entry, match[0], bool(after.manifest.arm(entry[1]).tools), *sides[entry], shared_z(tested))
        for entry, match in matches.items()
    ]
    return Comparison(
        arms=arms,
        confidence=1 - 0.05 / tested,
        common_cases=common,
        edited_cases=[case for case in common if before.cases[case] != after.cases[case]],
        unmatched=[one for one in old if one not in matches] + [one for one in new if one not in matches.values()],
        reused_before=all_reuse(side.reused for side in old.values()),
        reused_after=all_reuse(side.reused for side in new.values()),
        complete=not any(arm.errors for arm in arms),
        reveals_hidden=reveal_hidden,
    )


def offer(arm: Arm) -> object:
    """What makes an arm the same in two runs. The wording of the engine's own tools is the engine's."""
    return arm.preamble, arm.tool_names, arm.server and arm.server.identity, arm.hint, arm.framework


def settings(model: ModelEntry) -> object:
    """What makes a model the same in two runs, beside its name."""
    return model.digest, model.options, model.agent


def _matches(before: Run, after: Run) -> Iterator[tuple[Entry, Entry]]:
    old, new = ([model.label for model in run.manifest.models] for run in (before, after))
    # With one model on each side there is only one thing that the user can mean.
    partners = {old[0]: new[0]} if len(old) == len(new) == 1 else {label: label for label in old if label in new}
    for label, partner in partners.items():
        for arm in before.manifest.arms:
            if arm.name in (other.name for other in after.manifest.arms):
                yield (label, arm.name), (partner, arm.name)


def _change(entry: Entry, model_after: str, tools: bool, old: Outcomes, new: Outcomes, z: float) -> ArmChange:
    contrast = Contrast((old.tallies, new.tallies))
    scored, strict, same_replies = contrast.scored, contrast.strict, old.same_replies(new)

    def flips(better: Outcomes, worse: Outcomes) -> list[Flip]:
        found = ((case, _why_worse(case, better, worse)) for case in scored.shares)
        return [
            Flip(id=case, before=old.tallies[case], after=new.tallies[case], reason=how[0], same_reply=how[1])
            for case, how in found
            if how
        ]

    broken, fixed = flips(old, new), flips(new, old)
    # A rescoring has the very draws of its run, lost ones included, so their doubt is no difference between the two.
    same_draws = same_replies and all(_doubts(old, case) == _doubts(new, case) for case in scored.shares)
    verdict, why = contrast.decide(z)
    if any(flip.same_reply for flip in broken):
        verdict, why = "worse", None
    elif same_draws and fixed:
        verdict, why = "better", None
    tallies = [side.tallies[case] for case in old.tallies if case in new.tallies for side in (old, new)]
    low, high = scored.interval(z)
    return ArmChange(
        model=entry[0],
        model_after=model_after,
        arm=entry[1],
        tools=tools,
        pairs=len(scored.shares),
        dropped=contrast.dropped,
        errors=sum(tally.errors for tally in tallies),
        doubtful=sum(tally.doubtful for tally in tallies),
        rate_before=scored.rates[0],
        rate_after=scored.rates[1],
        change=scored.difference,
        strict_rate_before=strict.rates[0],
        strict_rate_after=strict.rates[1],
        strict_change=strict.difference,
        low=low,
        high=high,
        verdict=verdict,
        why=why,
        same_replies=same_replies,
        may_be_worse=not same_draws and "worse" in (scored.ranking(z), contrast.worst.ranking(z)),
        broken=broken,
        fixed=fixed,
    )


def _doubts(side: Outcomes, case: str) -> list[bool]:
    return [sample.doubtful for sample in side.samples[case].values()]


def _why_worse(case: str, better: Outcomes, worse: Outcomes) -> tuple[str, bool] | None:
    """Why a case did worse on one side, if it did, and whether that was a reply that passed on the other."""
    passing = {sample.reply for sample in better.samples[case].values() if sample.passed}
    failures = [sample for sample in worse.samples[case].values() if not sample.passed]
    if same := [sample for sample in failures if sample.reply in passing]:
        return same[0].reason, True
    return (failures[0].reason, False) if worse.tallies[case].rate < better.tallies[case].rate else None
