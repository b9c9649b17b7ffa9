"""Splits a case into the pages that it opens, so that a broken answer can be tried where it should fail first."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from bnevals_core.model import requests
from bnevals_core.model.score import Score
from bnevals_core.plugins.assertion import ActionAssertion, AnyAssertion, Assertion, Verdict, step_needs
from bnevals_core.scoring.case import Case, Function, Variant

Sighting = tuple[int, Any]
"""A probe's number, and a value that it saw."""

_DIGEST = "the fixture's digest"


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
    """A digest of the step's other answers. If one is `wanted` and it is another, the steps end there."""

    kind = "Digest"
    wanted: str | None


class _Compared(Assertion):
    """A step that reports the digest of its answers. If it holds with other answers than `wanted`, it is undecided."""

    step: AnyAssertion
    wanted: str | None = None

    def parts(self) -> Sequence[Assertion]:
        return [self.step]

    def needs(self) -> Sequence[requests.Request]:
        return [*step_needs(self.step), _Digest(self.wanted)]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        *own, digest = answers
        if not (verdict := self.step.judge(own)).passed:
            return verdict
        return Verdict(self.wanted in (None, digest), _DIGEST, digest)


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
        """With a function for an answer's probes to call, whose calls are read at the end, and steps' digests."""
        read = _ReadProbes(type="", function=function)
        functions = self.case.functions | {function: Function(js="(probe, value) => value")}
        checks = [_Compared(type=step.type, step=step) for step in self.case.steps] or self.checks
        return self.with_checks([*checks, read], functions=functions)

    def until_it_differs(self, probed: Score) -> Self:
        """With steps that end where an answer first reads otherwise than the fixture did `with_probes`.

        Only the host can judge a reading, so the sandbox would else play on past the step that fails.
        """
        digests = (result.found for result in probed.assertions)
        steps = [_Compared(type=step.type, step=step, wanted=next(digests)) for step in self.case.steps]
        return self.with_checks([*steps] or self.checks)


def is_undecided(score: Score) -> bool:
    """Whether steps `until_it_differs` ended at one that holds."""
    return any(not result.passed and result.expected == _DIGEST for result in score.assertions)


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
