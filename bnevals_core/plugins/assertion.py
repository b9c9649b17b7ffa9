"""The contract of an assertion plugin."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationError

from bnevals_core.model.fields import Written, problem
from bnevals_core.model.javascript import SearchText
from bnevals_core.model.requests import Action, Markup, Request, View
from bnevals_core.plugins import loader
from bnevals_core.support.errors import PluginError
from bnevals_core.support.text import excerpt


@dataclass(frozen=True)
class Verdict:
    """Whether an assertion holds. The two phrases complete "expected ..." and "found ..."."""

    passed: bool
    expected: str
    found: str


def show(value: Any) -> str:
    """A value as a verdict quotes it: JSON, cut if it is long. Markup keeps its own quotes, to stay readable."""
    return f'"{excerpt(value)}"' if isinstance(value, str) else excerpt(json.dumps(value, ensure_ascii=False))


class Assertion(Written):
    """One check of a case. A subclass narrows `type` to a `Literal`, which is its name, and adds its own fields."""

    type: str

    @abstractmethod
    def needs(self) -> Sequence[Request]:
        """What the sandbox must do and observe, in order."""

    @abstractmethod
    def judge(self, answers: Sequence[Any]) -> Verdict:
        """Decide from the answers, one for each request."""


def _from_plugin(data: Any) -> Assertion:
    if isinstance(data, Assertion):
        return data
    if not isinstance(data, dict) or not isinstance(data.get("type"), str):
        raise ValueError('an assertion is an object with a "type"')
    try:
        model = loader.assertion(data["type"])
    except PluginError as error:
        raise ValidationError.from_exception_data("Assertion", [problem(("type",), str(error))]) from None
    return model.model_validate(data)


AnyAssertion = Annotated[SerializeAsAny[Assertion], BeforeValidator(_from_plugin)]
"""An assertion of any installed type."""


class TextSearch(Assertion):
    """Holds if `value` is in the markup of `view`, or if it is not and is not `wanted`."""

    value: SearchText
    view: ClassVar[View] = "rendered"
    wanted: ClassVar[bool] = True

    def needs(self) -> Sequence[Request]:
        return [Markup(view=self.view)]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        position = answers[0].find(self.value)
        start = max(0, position - 100)
        found = show(("..." if start else "") + answers[0][start:])
        return Verdict((position >= 0) == self.wanted, ("" if self.wanted else "no ") + show(self.value), found)


class ActionAssertion(Assertion):
    """Does something to the page, and then holds if `then` does. The effect persists."""

    then: Annotated[
        list[AnyAssertion],
        Field(min_length=1),
        BeforeValidator(
            lambda then: then if isinstance(then, list) else [then],
            json_schema_input_type=Assertion | Annotated[list[Assertion], Field(min_length=1)],
        ),
    ]

    @abstractmethod
    def action(self) -> Action:
        """What to do."""

    @abstractmethod
    def describe(self) -> str:
        """The action as it completes "after ..."."""

    def needs(self) -> Sequence[Request]:
        return [self.action(), *(replace(request, view="live") for inner in self.then for request in inner.needs())]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        if not answers[0]:
            return Verdict(False, f"an element for {self.describe()}", "nothing that the selector matches")
        verdicts = judge_all(self.then, answers[1:])
        told = [verdict for verdict in verdicts if not verdict.passed] or verdicts
        return Verdict(
            all(verdict.passed for verdict in verdicts),
            f"after {self.describe()}: " + " and ".join(verdict.expected for verdict in told),
            " and ".join(dict.fromkeys(verdict.found for verdict in told)),
        )


def judge_all(assertions: Sequence[Assertion], answers: Sequence[Any]) -> list[Verdict]:
    """Give each assertion its share of the answers to all their requests."""
    remaining = iter(answers)
    return [assertion.judge(list(islice(remaining, len(assertion.needs())))) for assertion in assertions]
