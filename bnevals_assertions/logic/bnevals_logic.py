"""Assertions made of others."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from bnevals_core import AnyAssertion, Assertion, Verdict, hookimpl, judge_all, requests


def _only_observes(assertion: Assertion) -> Assertion:
    # An action would change the page whether or not its branch counts, and `not` would pass when it cannot be done.
    if any(isinstance(request, requests.Action) for request in assertion.needs()):
        raise ValueError(f"{assertion.type} is an action. Put it outside, and `not` or `any_of` under its `then`.")
    return assertion


Observation = Annotated[AnyAssertion, AfterValidator(_only_observes)]


class Not(Assertion):
    """`assertion` does not hold."""

    type: Literal["not"]
    assertion: Observation

    def parts(self) -> Sequence[Assertion]:
        return [self.assertion]

    def needs(self) -> Sequence[requests.Request]:
        return self.assertion.needs()

    def judge(self, answers: Sequence[Any]) -> Verdict:
        verdict = self.assertion.judge(answers)
        return Verdict(not verdict.passed, f"anything but {verdict.expected}", verdict.found)


class AnyOf(Assertion):
    """At least one of `assertions` holds."""

    type: Literal["any_of"]
    assertions: Annotated[list[Observation], Field(min_length=1)]

    def parts(self) -> Sequence[Assertion]:
        return self.assertions

    def needs(self) -> Sequence[requests.Request]:
        return [request for assertion in self.assertions for request in assertion.needs()]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        verdicts = judge_all(self.assertions, answers)
        return Verdict(
            any(verdict.passed for verdict in verdicts),
            " or ".join(verdict.expected for verdict in verdicts),
            " and ".join(dict.fromkeys(verdict.found for verdict in verdicts)),
        )


@hookimpl
def bnevals_assertions() -> list[type[Assertion]]:
    return [Not, AnyOf]
