"""What checking a case can find."""

from typing import Literal

from bnevals_core.support.values import Value

Kind = Literal[
    "fixture", "starter", "framework", "order", "empty", "comment", "hard-coded", "hidden", "hedged", "unreached",
    "mutant", "strict",
]  # fmt: skip

_WORDING: dict[Kind, str] = {
    "fixture": "its fixture fails {detail}",
    "starter": "its starter{detail} passes unchanged. Check what the prompt asks to change.",
    "framework": "an app that ignores its framework can pass, since the framework check cannot apply. "
    "Expect one selector to show two different texts, before and after an action.",
    "order": "{detail} stands below an action, but reads the page as it was before any. "
    "Put it under that action's `then`, or above the first action.",
    "empty": "an empty template passes. Assert something that a right answer shows.",
    "comment": "a template that is only a comment passes. Assert something that a right answer shows.",
    "hard-coded": "its own output, hard-coded, passes. Add a `hidden` variant with other data.",
    "hidden": "its fixture passes inside <div hidden>. Assert a text that a user sees, not the markup.",
    "hedged": "a copy that prints several spellings of each value passes. Assert the whole text of an element.",
    "unreached": "unreached: {detail}. Add a step or a `hidden` variant that gets there.",
    "mutant": "a broken copy of its fixture still passes: {detail}",
    "strict": "strict: a right answer fails if you {detail}. Loosen that check, or say in the prompt what it needs.",
}


class Flaw(Value):
    """A way in which a case gives the wrong verdict."""

    id: str
    kind: Kind
    template: str = ""
    """The answer that shows it, if one does. It is right and fails for `fixture` and `strict`, and else is wrong."""
    detail: str = ""
    """The part of the message that is this flaw's own."""
    change: str = ""
    """How the copy was made, without the place, which any edit of the fixture would move."""

    @property
    def message(self) -> str:
        """What is wrong, and what to do."""
        return _WORDING[self.kind].format(detail=self.detail)

    @property
    def name(self) -> str | None:
        """What a case's `waive` calls it. A fixture that fails and a starter that passes cannot be waived."""
        return None if self.kind in ("fixture", "starter") else self.change or self.kind

    @property
    def waivers(self) -> set[str]:
        """Each name that waives it."""
        names = {self.name} if self.name else set()
        if self.kind in ("unreached", "strict"):
            names.add(self.kind)
        if self.change.startswith("hard-code "):
            names.add("hard-coded")
        return names


class CorpusCheck(Value):
    """What checking some cases found."""

    findings: list[Flaw]
    waived: list[Flaw] = []
    mutants: int
    """How many broken copies of fixtures were tried."""
    caught: int = 0
    """How many of those failed."""
