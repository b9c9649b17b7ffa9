"""Assertions that use the page as a person would, and read what that did to signals and handlers."""

from collections.abc import Sequence
from typing import Any, Literal

from bnevals_core import ActionAssertion, Assertion, Count, Name, Text, Verdict, hookimpl, requests, same_json, show


class AfterClick(ActionAssertion):
    """After a click on the first match of `selector`, `then` holds."""

    type: Literal["after_click"]
    selector: Name

    def action(self) -> requests.Action:
        return requests.Click(self.selector)

    def describe(self) -> str:
        return f"clicking {show(self.selector)}"


class AfterInput(ActionAssertion):
    """After `value` is typed into the first match of `selector`, `then` holds."""

    type: Literal["after_input"]
    selector: Name
    value: Text

    def action(self) -> requests.Action:
        return requests.Input(self.selector, self.value)

    def describe(self) -> str:
        return f"typing {show(self.value)} into {show(self.selector)}"


class AfterSubmit(ActionAssertion):
    """After the first match of `selector` is submitted, `then` holds."""

    type: Literal["after_submit"]
    selector: Name

    def action(self) -> requests.Action:
        return requests.Submit(self.selector)

    def describe(self) -> str:
        return f"submitting {show(self.selector)}"


class SignalEquals(Assertion):
    """After the actions so far, the signal or computed `signal` holds `value`."""

    type: Literal["signal_equals"]
    signal: Name
    value: Any

    def needs(self) -> Sequence[requests.Request]:
        return [requests.ReadSignal(self.signal)]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        return Verdict(same_json(answers[0], self.value), f"{self.signal} to be {show(self.value)}", show(answers[0]))


class HandlerCalled(Assertion):
    """The handler `name` has been called: exactly `count` times in all, and at least once with `args`, if given."""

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
        expected = f"a call of {self.name}" if self.count is None else f"{self.count} call(s) of {self.name}"
        if self.args is not None:
            expected += f" with {show(self.args)}" if self.count is None else f", one with {show(self.args)}"
        found = f"{len(calls)} call(s), with {show(calls)[1:].removesuffix(']')}" if calls else "no call"
        # No call can have had `args` when none is wanted, so there they name the call that must not happen.
        if self.count == 0 and self.args is not None:
            return Verdict(not with_args, f"no call of {self.name} with {show(self.args)}", found)
        # `:onclick="save()"` calls the handler while mounting, and leaves the button dead.
        if calls and idle == len(calls):
            return Verdict(False, expected, f"{found}, made by mounting and not by an action")
        return Verdict(often_enough and with_args, expected, found)


@hookimpl
def bnevals_assertions() -> list[type[Assertion]]:
    return [AfterClick, AfterInput, AfterSubmit, SignalEquals, HandlerCalled]
