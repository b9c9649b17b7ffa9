"""Assertions that use the page as a person would, and read what that did to signals and handlers."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictBool

from bnevals_core import (
    ActionAssertion,
    Assertion,
    Count,
    Name,
    Place,
    Selector,
    Text,
    Verdict,
    hookimpl,
    optional,
    requests,
    same_json,
    show,
)

_BOX_TYPE = r"""\[\s*type\s*=\s*["']?(?:checkbox|radio)["']?\s*\]"""
_A_DAY = 24 * 60 * 60 * 1000
_FOR_BOXES = "A checkbox or a radio button takes after_check."


def _typeable(value: Any) -> Any:
    if isinstance(value, list):
        raise ValueError("a list cannot be typed. To choose several options, use after_select.")
    if isinstance(value, bool):
        raise ValueError(f"{show(value)} cannot be typed. {_FOR_BOXES} For the word, put it in quotes.")
    return value


def _not_null(value: Any) -> Any:
    if value is None or isinstance(value, dict):
        raise ValueError("should be an option's value or label, or a list of them")
    return value


class _ByUser(ActionAssertion):
    navigates: StrictBool = optional(False, "Whether it may submit a form in a way that would reload the page.")


class _OnFirstMatch(_ByUser):
    selector: Selector


class AfterClick(_OnFirstMatch):
    """After a click on `selector`, `then` holds."""

    type: Literal["after_click"]

    def action(self) -> requests.Action:
        return requests.Click(self.selector, navigates=self.navigates)

    def describe(self) -> str:
        return f"clicking {show(self.selector)}"


class _WithText(_OnFirstMatch):
    value: Annotated[Text, BeforeValidator(_typeable, json_schema_input_type=str | float)]

    def describe(self) -> str:
        return f"typing {show(self.value)} into {show(self.selector)}"

    def mistake(self, place: Place) -> str | None:
        if isinstance(self.selector, str):
            is_box = bool(re.search(rf"{_BOX_TYPE}(?:\[[^\]]*\]|[.#][\w-]+)*\s*$", self.selector))
        else:
            is_box = getattr(self.selector, "role", None) in ("checkbox", "radio", "switch")
        return f"{self.type} enters text, and {show(self.selector)} takes none. {_FOR_BOXES}" if is_box else None

    def explain(self, obstacle: requests.Obstacle) -> str:
        if obstacle["reason"] == "unsuitable":
            return f"{obstacle['detail']}, which takes no text (a box takes after_check, and a select after_select)"
        return super().explain(obstacle)


class AfterInput(_WithText):
    """After `selector` gets `value` and fires `input` and `change`, `then` holds."""

    type: Literal["after_input"]

    def action(self) -> requests.Action:
        return requests.Input(self.selector, self.value, navigates=self.navigates)


class AfterType(_WithText):
    """After `value` is typed into `selector`, key by key, `then` holds. There is no `change` until the focus leaves."""

    type: Literal["after_type"]

    def action(self) -> requests.Action:
        return requests.Type(self.selector, self.value, navigates=self.navigates)

    def mistake(self, place: Place) -> str | None:
        return (
            super().mistake(place) if self.value else "typing nothing does nothing. To clear a field, use after_input."
        )


class AfterSubmit(_OnFirstMatch):
    """After `selector` fires `submit`, `then` holds."""

    type: Literal["after_submit"]

    def action(self) -> requests.Action:
        return requests.Submit(self.selector, navigates=self.navigates)

    def describe(self) -> str:
        return f"submitting {show(self.selector)}"


class AfterPress(_ByUser):
    """After `key` is pressed on `selector`, or else on the element that has the focus, `then` holds."""

    type: Literal["after_press"]
    key: Annotated[Text, Field(description="A key's name, such as Enter, ArrowRight or Shift+Tab.")]
    selector: Selector | None = None

    def action(self) -> requests.Action:
        return requests.Press(self.key, self.selector, navigates=self.navigates)

    def describe(self) -> str:
        return f"pressing {self.key}" + ("" if self.selector is None else f" on {show(self.selector)}")

    def mistake(self, place: Place) -> str | None:
        actions = {type(one) for one in place.earlier if isinstance(one, _ByUser)}
        if self.selector is None and actions == {AfterInput} and not self.key.endswith("Tab"):
            return "after_input moves no focus, so this key would go nowhere. Give a `selector`, or use after_type."
        return None


class AfterFocus(_OnFirstMatch):
    """After `selector` gets the focus, `then` holds."""

    type: Literal["after_focus"]

    def action(self) -> requests.Action:
        return requests.Focus(self.selector, navigates=self.navigates)

    def describe(self) -> str:
        return f"focusing {show(self.selector)}"


class AfterBlur(_OnFirstMatch):
    """After the focus leaves `selector`, `then` holds."""

    type: Literal["after_blur"]

    def action(self) -> requests.Action:
        return requests.Blur(self.selector, navigates=self.navigates)

    def describe(self) -> str:
        return f"leaving {show(self.selector)}"


class AfterCheck(_OnFirstMatch):
    """After the box `selector` is ticked, or unticked if `value` is false, `then` holds."""

    type: Literal["after_check"]
    value: StrictBool

    def action(self) -> requests.Action:
        return requests.Check(self.selector, self.value, navigates=self.navigates)

    def describe(self) -> str:
        return f"{'ticking' if self.value else 'unticking'} {show(self.selector)}"


class AfterSelect(_OnFirstMatch):
    """After the option `value`, or each in a list, is chosen in `selector` by its value or its label, `then` holds."""

    type: Literal["after_select"]
    value: Annotated[list[Text] | Text, Field(union_mode="left_to_right"), BeforeValidator(_not_null)]

    def action(self) -> requests.Action:
        values = self.value if isinstance(self.value, list) else [self.value]
        return requests.Choose(self.selector, values, navigates=self.navigates)

    def describe(self) -> str:
        return f"choosing {show(self.value)} in {show(self.selector)}"


class AfterWait(ActionAssertion):
    """After `ms` more milliseconds of virtual time, `then` holds."""

    type: Literal["after_wait"]
    ms: Annotated[Count, Field(le=_A_DAY, description="Milliseconds, up to a day.")]

    def action(self) -> requests.Action:
        return requests.Wait(self.ms)

    def describe(self) -> str:
        return f"waiting {self.ms} ms"


class AfterReload(ActionAssertion):
    """After the page is loaded again, with its storage kept, `then` holds."""

    type: Literal["after_reload"]

    def action(self) -> requests.Action:
        return requests.Reload()

    def describe(self) -> str:
        return "reloading"


class SignalEquals(Assertion):
    """After the actions so far, the signal or computed `signal` holds `value`."""

    type: Literal["signal_equals"]
    signal: Name
    value: Any

    def needs(self) -> Sequence[requests.Request]:
        return [requests.ReadSignal(self.signal)]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        return Verdict(same_json(answers[0], self.value), f"{self.signal} to be {show(self.value)}", show(answers[0]))


def _calls(count: int) -> str:
    return {0: "no call", 1: "1 call"}.get(count, f"{count} calls")


class HandlerCalled(Assertion):
    """The handler or function `name` has been called: exactly `count` times, and once with `args`, if given."""

    type: Literal["handler_called"]
    name: Name
    count: Count | None = None
    args: list[Any] | None = None

    def needs(self) -> Sequence[requests.Request]:
        return [requests.ReadCalls(self.name), requests.CountIdleCalls(self.name)]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        calls, idle = answers
        often_enough = bool(calls) if self.count is None else len(calls) == self.count
        with_args = self.args is None or any(same_json(call, self.args) for call in calls)
        expected = f"{'a call' if self.count is None else _calls(self.count)} of {self.name}"
        if self.args is not None:
            expected += f" with {show(self.args)}" if self.count is None else f", one with {show(self.args)}"
        found = _calls(len(calls)) + (f": {', '.join(map(self._as_call, calls[:12]))}" if calls else "")
        # No call can have had `args` when none is wanted, so there they name the call that must not happen.
        if self.count == 0 and self.args is not None:
            return Verdict(not with_args, f"no call of {self.name} with {show(self.args)}", found)
        # `:onclick="save()"` calls the handler while mounting, and leaves the button dead.
        if calls and idle == len(calls):
            return Verdict(False, expected, f"{found}, made by mounting and not by an action")
        return Verdict(often_enough and with_args, expected, found)

    def _as_call(self, arguments: list[Any]) -> str:
        return f"{self.name}({', '.join(map(show, arguments[:12]))})"


@hookimpl
def bnevals_assertions() -> list[type[Assertion]]:
    return [
        *(AfterClick, AfterInput, AfterType, AfterSubmit, AfterPress, AfterFocus, AfterBlur, AfterCheck, AfterSelect),
        *(AfterWait, AfterReload, SignalEquals, HandlerCalled),
    ]
