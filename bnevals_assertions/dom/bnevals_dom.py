"""Assertions on the elements that a CSS selector finds: in the rendered HTML, or in the live DOM under `then`."""

from collections.abc import Sequence
from typing import Any, Literal

from bnevals_core import Assertion, Count, Name, Text, Verdict, collapse_space, hookimpl, requests, show

NO_MATCH = "nothing that the selector matches"


class _OnMatches(Assertion):
    selector: Name

    def needs(self) -> Sequence[requests.Request]:
        return [requests.Select(self.selector)]


class SelectorCount(_OnMatches):
    """`selector` matches exactly `count` elements."""

    type: Literal["selector_count"]
    count: Count

    def judge(self, answers: Sequence[Any]) -> Verdict:
        texts = [collapse_space(element["text"]) for element in answers[0]]
        found = f"{len(texts)}: {show(texts)}" if texts else NO_MATCH
        return Verdict(len(texts) == self.count, f"{self.count} of {show(self.selector)}", found)


class SelectorText(_OnMatches):
    """The whole text of some match is `value`, taking each run of white space as one space."""

    type: Literal["selector_text"]
    value: Text

    def judge(self, answers: Sequence[Any]) -> Verdict:
        texts = [collapse_space(element["text"]) for element in answers[0]]
        expected = f"{show(self.selector)} with the text {show(self.value)}"
        return Verdict(collapse_space(self.value) in texts, expected, show(texts) if texts else NO_MATCH)


class SelectorAttribute(_OnMatches):
    """Some match has the attribute `name` set to `value`, or lacks it if `value` is null."""

    type: Literal["selector_attribute"]
    name: Name
    value: Text | None

    def judge(self, answers: Sequence[Any]) -> Verdict:
        values = [element["attributes"].get(self.name.lower()) for element in answers[0]]
        wanted = f"without {self.name}" if self.value is None else f"with {self.name}={show(self.value)}"
        return Verdict(self.value in values, f"{show(self.selector)} {wanted}", show(values) if values else NO_MATCH)


@hookimpl
def bnevals_assertions() -> list[type[Assertion]]:
    return [SelectorCount, SelectorText, SelectorAttribute]
