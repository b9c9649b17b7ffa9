"""How each sample came out: all that a rate or a comparison needs, and small enough to keep for any run."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from bnevals_core.model.result import Result
from bnevals_core.stats.rates import Tally
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.text import excerpt
from bnevals_core.support.values import Value

Entry = tuple[str, str]
"""A model's label, and an arm's name."""


class Sample(NamedTuple):
    """A scored sample."""

    reply: int
    """A hash of all that the model said. It means nothing outside this process."""
    passed: bool
    doubtful: bool
    reason: str
    """The stage at which it failed, and why."""


class Reuse(Value):
    """The scored answers that an earlier command got."""

    answers: int = 0
    first: str | None = None
    """When the oldest arrived, in ISO 8601."""
    last: str | None = None


def all_reuse(parts: Iterable[Reuse]) -> Reuse:
    """The sum of several."""
    some = [part for part in parts if part.answers]
    times = [time for part in some for time in (part.first, part.last) if time]
    count = sum(part.answers for part in some)
    return Reuse(answers=count, first=min(times, default=None), last=max(times, default=None))


class Outcomes:
    """Those of one model in one arm."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.tallies = dict.fromkeys(manifest.asked_ids, Tally())
        self.samples: dict[str, dict[int, Sample]] = {case: {} for case in self.tallies}
        """The scored ones, by case id and then by number."""
        self.answered_by: Counter[str] = Counter()
        """Requests, by the model that the response named."""
        self._reused_at: list[str] = []

    @property
    def reused(self) -> Reuse:
        times = self._reused_at
        return Reuse(answers=len(times), first=min(times, default=None), last=max(times, default=None))

    def add(self, result: Result) -> None:
        self.answered_by.update(step.turn.model for step in result.exchanges if step.turn.model)
        self.tallies[result.id] = self.tallies[result.id].adding(result)
        if score := result.score:
            turns = [step.turn for step in result.exchanges]
            said = [(turn.text, turn.stop, *((c.name, repr(c.arguments)) for c in turn.tool_calls)) for turn in turns]
            reason = "" if score.passed else excerpt(f"{score.failed_at}: {score.reason}")
            self.samples[result.id][result.sample] = Sample(hash(tuple(said)), score.passed, result.doubtful, reason)
            if began := self._manifest.earlier_command(result):
                self._reused_at.append(result.exchanges[-1].time or began)

    def same_replies(self, other: "Outcomes") -> bool:
        """Whether the two gave the very same replies to the cases scored in both. Then no chance lies between them."""
        paired = [(ours, theirs) for case, ours in self.samples.items() if ours and (theirs := other.samples.get(case))]
        return bool(paired) and all(_replies(ours) == _replies(theirs) for ours, theirs in paired)


def _replies(samples: dict[int, Sample]) -> dict[int, int]:
    return {number: sample.reply for number, sample in samples.items()}


def entries(manifest: Manifest) -> list[Entry]:
    """Each model in each arm, in the order of the run's results."""
    return [(model.label, arm.name) for model in manifest.models for arm in manifest.arms]


def outcomes(run: Run) -> dict[Entry, Outcomes]:
    """Go through a run's results once."""
    found = {entry: Outcomes(run.manifest) for entry in entries(run.manifest)}
    for result in run.results:
        found[result.model, result.arm].add(result)
    return found


def reason_of(result: Result) -> str | None:
    """Why a sample failed or ended in an error."""
    return result.score.reason if result.score else result.error
