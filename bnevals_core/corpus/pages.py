"""Splits a case into the pages that it opens, so that a broken answer can be tried where it should fail first."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, Literal, Self

from bnevals_core.model import requests
from bnevals_core.model.score import Score
from bnevals_core.plugins.assertion import ActionAssertion, Assertion, Verdict
from bnevals_core.scoring.case import Case, Function, Variant

Sighting = tuple[int, Any]
"""A probe's number, and a value that it saw."""

_CHECKPOINT = "checkpoint"


class _ReadProbes(Assertion):
    """Always holds, and reports the calls of the probes' function."""

    function: str

    def needs(self) -> Sequence[requests.Request]:
        return [requests.ReadCalls(self.function)]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        seen = (json.dumps([probe, _simple(*values)]) for probe, *values in answers[0])
        return Verdict(True, "", f"[{','.join(dict.fromkeys(seen))}]")


def _simple(value: Any = None) -> Any:
    """Only a simple value can be written into a copy, so all others count as one."""
    return [] if isinstance(value, dict | list) else None if value == "[undefined]" else value


@dataclass(frozen=True)
class _Digest(requests.Request):
    """A digest of all the answers so far. If another is `wanted`, the steps end there."""

    kind = "Digest"
    wanted: str | None


class _Checkpoint(Assertion):
    """A step that reports the digest, and fails if another is `wanted`."""

    wanted: str | None

    def needs(self) -> Sequence[requests.Request]:
        return [_Digest(self.wanted)]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        return Verdict(self.wanted in (None, answers[0]), "", answers[0])


@dataclass(frozen=True)
class Page:
    """The assertions or the steps of one variant, as a case of their own."""

    case: Case
    field: Literal["assertions", "steps"]

    @property
    def checks(self) -> list[Assertion]:
        """Its assertions or its steps."""
        return self.case.steps if self.field == "steps" else self.case.assertions

    def with_checks(self, checks: list[Assertion], **changes: Any) -> Self:
        """The same page with other checks."""
        return type(self)(self.case.model_copy(update={self.field: checks, **changes}), self.field)

    @property
    def needs_a_target(self) -> bool:
        """Whether it clicks or types, which no answer that shows nothing can allow."""
        actions = (check.action() for check in self.checks if isinstance(check, ActionAssertion))
        return any(isinstance(action, requests.Click | requests.Type) for action in actions)

    def with_probes(self, function: str) -> Self:
        """With checkpoints, and a function for an answer's probes to call, whose calls are read at the end."""
        read = _ReadProbes(type="", function=function)
        functions = self.case.functions | {function: Function(js="(probe, value) => value")}
        return self.with_checks([*self._with_checkpoints(repeat(None)), read], functions=functions)

    def until_it_differs(self, probed: Score) -> Self:
        """With steps that take no further action once they have read otherwise than the fixture did `with_probes`.

        Only the host can judge a reading, so the sandbox would else play on past the step that fails.
        """
        digests = (result.found for result in probed.assertions if result.type == _CHECKPOINT)
        return self.with_checks(list(self._with_checkpoints(digests)))

    def _with_checkpoints(self, digests: Iterator[str | None]) -> Iterator[Assertion]:
        for check in self.checks:
            if self.field == "steps" and isinstance(check, ActionAssertion):
                yield _Checkpoint(type=_CHECKPOINT, wanted=next(digests))
            yield check


def is_undecided(score: Score) -> bool:
    """Whether steps `until_it_differs` ended early, though all had held so far."""
    return any(result.type == _CHECKPOINT and not result.passed for result in score.assertions)


def sightings_in(score: Score) -> list[Sighting]:
    """What the probes saw, from the score of a page `with_probes`."""
    read = next(result for result in score.assertions if not result.type)
    return [(probe, value) for probe, value in json.loads(read.found)]


def pages_of(case: Case) -> list[Page]:
    """An answer passes the case if it passes all of these."""
    alone = case.model_copy(update={"hidden": [], "assertions": [], "steps": []})
    pages = []
    variants: list[Case | Variant] = [case, *case.hidden]
    for variant in variants:
        state = case.state if variant.state is None else (case.state or {}) | variant.state
        data = {"context": case.context | (variant.context or {}), "state": state}
        for page, checks in ((Page(alone, "assertions"), variant.assertions), (Page(alone, "steps"), variant.steps)):
            if checks:
                pages.append(page.with_checks(checks, **data))
    return pages
