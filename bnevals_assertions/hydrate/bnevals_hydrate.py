"""Assertions on the mounted DOM as text, and on what a write to a signal does to it."""

from typing import Any, Literal

from pydantic_core import MISSING

from bnevals_core import ActionAssertion, Assertion, Name, TextSearch, hookimpl, requests, show


class HydratedContains(TextSearch):
    """The DOM, just after mounting, holds `value`."""

    type: Literal["hydrated_contains"]
    view = "mounted"


class HydratedExcludes(TextSearch):
    """The DOM, just after mounting, does not hold `value`."""

    type: Literal["hydrated_excludes"]
    view = "mounted"
    wanted = False


class AfterSet(ActionAssertion):
    """After `signal` is set to `value` (to `undefined`, without one), `then` holds."""

    type: Literal["after_set"]
    signal: Name
    value: Any = MISSING

    def action(self) -> requests.Action:
        return requests.SetSignal(self.signal, self.value)

    def describe(self) -> str:
        return f"setting {self.signal} to {'undefined' if self.value is MISSING else show(self.value)}"


@hookimpl
def bnevals_assertions() -> list[type[Assertion]]:
    return [HydratedContains, HydratedExcludes, AfterSet]
