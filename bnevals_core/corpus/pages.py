"""Splits a case into the pages that it opens, so that a broken answer can be tried where it should fail first."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from bnevals_core.model import requests
from bnevals_core.model.score import Score
from bnevals_core.plugins.assertion import Assertion, Verdict
from bnevals_core.scoring.case import Case, Function, Variant

Sighting = tuple[int, Any, int]
"""A probe's number, a value that it saw, and the index of the check by which it first had."""


class _ReadProbes(Assertion):
    """Always holds, and reports the calls of the probes' function."""

    function: str

    def needs(self) -> Sequence[requests.Request]:
        return [requests.ReadCalls(self.function)]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        # Only a simple value can be written into a copy, so all others count as one.
        calls: Iterator[list[Any]] = (
            [[] if isinstance(one, dict | list) else one for one in call] for call in answers[0]
        )
        return Verdict(True, "", "\n".join(dict.fromkeys(map(json.dumps, calls))))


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

    def up_to(self, index: int) -> Self:
        """Only as far as the checks that read what the one at `index` did."""
        has_read = False
        for end, check in enumerate(self.checks[index:], index):
            needs = check.needs()
            if has_read and any(isinstance(request, requests.Action) for request in needs):
                return self.with_checks(self.checks[:end])
            has_read |= not all(isinstance(request, requests.Action | requests.ReadObstacle) for request in needs)
        return self

    def with_probes(self, function: str) -> Self:
        """With a function for an answer's probes to call, whose calls are read after each check."""
        read = _ReadProbes(type="", function=function)
        functions = self.case.functions | {function: Function(js="(probe, value) => value")}
        return self.with_checks([one for check in self.checks for one in (check, read)], functions=functions)


def sightings_in(score: Score) -> list[Sighting]:
    """What the probes saw, from the score of a page `with_probes`."""
    first: dict[str, int] = {}
    for index, result in enumerate(score.assertions[1::2]):
        for call in result.found.splitlines():
            first.setdefault(call, index)
    calls = ((json.loads(call), index) for call, index in first.items())
    return [(call[0], None if call[1:] in ([], ["[undefined]"]) else call[1], index) for call, index in calls]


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
