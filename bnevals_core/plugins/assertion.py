"""The contract of an assertion plugin."""

import json
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import BeforeValidator, SerializeAsAny, ValidationError, ValidationInfo, WrapValidator

from bnevals_core.model.fields import CasePart, is_stored, optional, problem
from bnevals_core.model.javascript import SearchText, texts_in
from bnevals_core.model.locators import Locator
from bnevals_core.model.requests import Action, Markup, Obstacle, ReadObstacle, Reload, Request, View, Wait
from bnevals_core.plugins import loader
from bnevals_core.support.errors import PluginError
from bnevals_core.support.text import excerpt

_JSON = json.JSONEncoder(ensure_ascii=False)
_HOLDERS = ("assertions", "steps", "assertion", "then", "hidden")
_OBSTACLES = {
    "missing": "nothing that the selector matches",
    "hidden": "only {detail}, which is hidden",
    "inert": "only {detail}, which is inert or behind a modal dialog",
    "covered": "{detail}, which something else covers",
    "reloads": "a submit that would reload the page",
    "unsuitable": "{detail}, which is the wrong kind of element for that",
    "unfocusable": "{detail}, which cannot take the focus",
    "no-option": "no such option: {detail}",
    "not-typed": "{detail}, which takes keys as in en-US. To give it that value, use after_input",
}


@dataclass(frozen=True)
class Verdict:
    """Whether an assertion holds. The two phrases complete "expected ..." and "found ..."."""

    passed: bool
    expected: str
    found: str


def show(value: Any) -> str:
    """A value as a verdict quotes it: JSON, cut if it is long. Markup keeps its own quotes, to stay readable."""
    if isinstance(value, str):
        return f'"{excerpt(value)}"'
    return excerpt(str(value) if isinstance(value, Locator) else _JSON.encode(value))


class Place(NamedTuple):
    """Where an assertion stands in its case."""

    given: Any
    """The prompt and the first data."""
    earlier: Sequence["Assertion"] = ()
    """The assertions before it, with those that they hold and those that hold it."""
    top_level: bool = True
    in_steps: bool = False

    def gives(self, text: str) -> bool:
        """Whether the prompt or the first data holds `text` as whole words."""
        pattern = re.compile(rf"(?<!\w){re.escape(text)}(?!\w)")
        return any(pattern.search(given) for given in texts_in(self.given))


class Assertion(CasePart):
    """One check of a case. A subclass narrows `type` to a `Literal`, which is its name, and adds its own fields."""

    # Type checkers let a subclass narrow a field only if it is `Any`.
    type: Any
    note: Any = optional(None, "A remark for people. Nothing reads it.")

    @abstractmethod
    def needs(self) -> Sequence[Request]:
        """What the sandbox must do and observe, in order."""

    @abstractmethod
    def judge(self, answers: Sequence[Any]) -> Verdict:
        """Decide from the answers, one for each request."""

    def parts(self) -> Sequence["Assertion"]:
        """The assertions that it holds."""
        return ()

    def shown_texts(self) -> tuple[str | Locator, list[str]] | None:
        """A selector and the exact texts that it must show, if that is what this checks."""
        return None

    def mistake(self, place: Place) -> str | None:
        """Why it would fail right answers here, and what to write instead. A case with such a mistake is refused."""
        return None


def with_parts(assertion: Assertion) -> Iterator[Assertion]:
    """An assertion, and then all that it holds at any depth."""
    yield assertion
    for part in assertion.parts():
        yield from with_parts(part)


def step_needs(assertion: Assertion) -> list[Request]:
    """Its requests as a step or under a `then`, where all of them read the live page."""
    return [request if request.view == "live" else replace(request, view="live") for request in assertion.needs()]


def mistake_in(assertion: Assertion, place: Place) -> str | None:
    """Why an assertion cannot stand in this place, and what to write instead."""
    if isinstance(assertion, ActionAssertion) and not place.in_steps:
        if isinstance(assertion.action(), Wait | Reload):
            return f"{assertion.type} works only in `steps`, where time passes"
        if not assertion.then:
            return "in `assertions`, an action needs a `then`. Add one, or use `steps`, where it needs none."
    return assertion.mistake(place)


def _from_plugin(data: Any, _: object, info: ValidationInfo) -> Assertion:
    if isinstance(data, Assertion):
        return data
    if not isinstance(data, dict) or not isinstance(data.get("type"), str):
        raise ValueError('an assertion is an object with a "type"')
    try:
        model: type[Assertion] = loader.assertion(data["type"])
    except PluginError as error:
        raise ValidationError.from_exception_data("Assertion", [problem(("type",), str(error))]) from None
    # Said here, it also reaches a plugin's own nested models, which by default would ignore an unknown field.
    is_open = is_stored(info) or model.model_config["extra"] == "allow"
    return model.model_validate(data, context=info.context, extra=None if is_open else "forbid")


AnyAssertion = Annotated[SerializeAsAny[Assertion], WrapValidator(_from_plugin)]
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
        BeforeValidator(
            lambda then: then if isinstance(then, list) else [then],
            json_schema_input_type=Assertion | list[Assertion],
        ),
    ] = optional([], "What must hold afterwards. In steps, the next step can say so instead.")

    @abstractmethod
    def action(self) -> Action:
        """What to do."""

    @abstractmethod
    def describe(self) -> str:
        """The action as it completes "after ..."."""

    def explain(self, obstacle: Obstacle) -> str:
        """Why the action could not be done, as it completes "found ..."."""
        if obstacle["reason"] == "missing" and obstacle["detail"]:
            return f"{_OBSTACLES['missing']}; nearest: {obstacle['detail']}"
        return _OBSTACLES[obstacle["reason"]].format(detail=excerpt(obstacle["detail"]) or "an element")

    def parts(self) -> Sequence[Assertion]:
        return self.then

    def needs(self) -> Sequence[Request]:
        return [self.action(), ReadObstacle(), *(request for part in self.then for request in step_needs(part))]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        done, obstacle, *observed = answers
        if not done:
            return Verdict(False, f"{self.describe()} to work", self.explain(obstacle))
        if not self.then:
            return Verdict(True, f"{self.describe()} to work", "that it did")
        verdicts = judge_all(self.then, observed)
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


def require_assertion_types(cases: Iterable[object]) -> None:
    """Refuse in one line, where validating would give a line for each assertion. The cases are plain data."""
    if missing := sorted(set(_types_in(list(cases))) - set(loader.names("assertion"))):
        raise PluginError(
            f"These cases need assertion types that no working plugin offers: {excerpt(', '.join(missing))}. "
            "Install their plugins. `bn-evals plugins` lists those that you have."
        )


def _types_in(cases: list[object]) -> Iterator[str]:
    waiting = [(case, False) for case in cases]
    while waiting:
        data, is_assertion = waiting.pop()
        if isinstance(data, list):
            waiting += [(item, is_assertion) for item in data]
        elif isinstance(data, dict):
            if is_assertion and isinstance(data.get("type"), str):
                yield data["type"]
            waiting += [(data.get(name), name != "hidden") for name in _HOLDERS]
