"""Assertions on the rendered HTML as text."""

from collections.abc import Sequence
from typing import Any, Literal

from bnevals_core import (
    Assertion,
    Count,
    SearchText,
    Text,
    TextSearch,
    Verdict,
    collapse_space,
    hookimpl,
    requests,
    show,
)


class RendersContains(TextSearch):
    """The HTML holds `value`."""

    type: Literal["renders_contains"]


class RendersExcludes(TextSearch):
    """The HTML does not hold `value`."""

    type: Literal["renders_excludes"]
    wanted = False


class RendersMatches(Assertion):
    """The JavaScript regular expression `value` is found in the HTML."""

    type: Literal["renders_matches"]
    value: SearchText
    flags: str | None = None

    def needs(self) -> Sequence[requests.Request]:
        return [requests.Search(self.value, self.flags or ""), requests.Markup()]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        match, markup = answers
        expected = f"a match for /{self.value}/{self.flags or ''}"
        return Verdict(match is not None, expected, show(markup if match is None else match))


class RendersEquals(Assertion):
    """The HTML is `value`, taking each run of white space as one space."""

    type: Literal["renders_equals"]
    value: Text

    def needs(self) -> Sequence[requests.Request]:
        return [requests.Markup()]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        expected, found = collapse_space(self.value), collapse_space(answers[0])
        return Verdict(found == expected, f"exactly {show(expected)}", show(found))


class RendersCount(Assertion):
    """The HTML holds `value` exactly `count` times, without overlaps."""

    type: Literal["renders_count"]
    value: SearchText
    count: Count

    def needs(self) -> Sequence[requests.Request]:
        return [requests.Markup()]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        count = answers[0].count(self.value)
        return Verdict(count == self.count, f"{self.count} of {show(self.value)}", f"{count} in {show(answers[0])}")


@hookimpl
def bnevals_assertions() -> list[type[Assertion]]:
    return [RendersContains, RendersExcludes, RendersMatches, RendersEquals, RendersCount]
