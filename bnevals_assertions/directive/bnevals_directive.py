"""An assertion on the directives that a template uses."""

from collections.abc import Sequence
from typing import Any, Literal

from bnevals_core import Assertion, SearchText, Verdict, hookimpl, requests, show


class UsesDirective(Assertion):
    """Some tag has the attribute `value`: `@if` (or just `if`), `@click`, `:class`."""

    type: Literal["uses_directive"]
    value: SearchText

    def needs(self) -> Sequence[requests.Request]:
        return [requests.AttributeNames()]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        wanted = self.value if self.value.startswith(("@", ":")) else f"@{self.value}"
        # HTML does not tell attribute names apart by letter case.
        used = sorted({name.lower() for name in answers[0] if name.startswith(("@", ":"))})
        found = f"the directives {show(' '.join(used))}" if used else "no directive"
        return Verdict(wanted.lower() in used, f"the directive {wanted}", found)


@hookimpl
def bnevals_assertions() -> list[type[Assertion]]:
    return [UsesDirective]
