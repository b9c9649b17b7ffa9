"""Assertions on the elements that a selector finds.

Those on markup read the rendered HTML, or the live page under a `then`. Those on values, visibility, focus, styles and
accessibility always read the live page.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, StrictBool, field_validator, model_validator

from bnevals_core import (
    ActionAssertion,
    Assertion,
    CorpusError,
    Count,
    Name,
    Place,
    Selector,
    Text,
    Verdict,
    collapse_space,
    hookimpl,
    optional,
    requests,
    show,
)

NO_MATCH = "nothing that the selector matches"
_LISTED = 12

# HTML reads only whether these are there, so `disabled`, `disabled="true"` and `disabled="false"` are all the same.
BOOLEAN_ATTRIBUTES = {
    *("allowfullscreen", "async", "autofocus", "autoplay", "checked", "controls", "default", "defer", "disabled"),
    *("formnovalidate", "hidden", "inert", "ismap", "itemscope", "loop", "multiple", "muted", "nomodule", "novalidate"),
    *("open", "playsinline", "readonly", "required", "reversed", "selected"),
}
# These rules of axe-core look at the document, and a template is only its body. So they would pass every answer.
_WHOLE_PAGE_RULES = {
    *("aria-hidden-body", "bypass", "css-orientation-lock", "document-title", "frame-focusable-content"),
    *("html-has-lang", "html-lang-valid", "html-xml-lang-mismatch", "landmark-one-main", "page-has-heading-one"),
}
_NOT_IN_PIXELS = re.compile(r"(?<![^\s(,])-?[\d.]+(?:r?em|ch|ex|pt|pc|in|cm|mm|vw|vh|vmin|vmax)\b")
_AN_INPUT = re.compile(r"(?:[^,()\[\]]*[\s>+~])?input(?:\[[^\]]*\]|[.#][\w-]+)*\s*", re.IGNORECASE)


def _no_match(answers: Sequence[Any]) -> str:
    """What was found if nothing was, from the answers to an `_OnMatches`."""
    return f"{NO_MATCH}; nearest: {answers[1]}" if any(answers[1:]) else NO_MATCH


def _each(phrases: Iterable[str]) -> str:
    """What the matches have, in their order."""
    told = list(phrases)
    more = f" and {len(told) - _LISTED} more" if len(told) > _LISTED else ""
    return ", ".join(told[:_LISTED]) + more


def _quoted(texts: Sequence[str]) -> str:
    return _each(show(text) if text else "one with no text" for text in texts)


def _seen(match: requests.Element) -> str:
    return collapse_space(match["spaced_text"])


def _reads(match: requests.Element, text: str) -> bool:
    """Two cells or lines look the same with or without white space between their tags, so both readings count."""
    return text in (_seen(match), collapse_space(match["visible_text"]))


def _are_controls(matches: Sequence[requests.Element]) -> bool:
    return bool(matches) and all(match["tag"] in ("input", "option", "select", "textarea") for match in matches)


class _OnMatches(Assertion):
    selector: Selector

    def reading(self) -> requests.Request:
        """What to read of the matches."""
        return requests.Select(self.selector)

    def needs(self) -> Sequence[requests.Request]:
        reading = self.reading()
        if isinstance(self.selector, str):
            return [reading]
        return [reading, requests.FindNearest(self.selector, view=reading.view)]


class SelectorCount(_OnMatches):
    """`selector` matches exactly `count` elements, or at least `min` and at most `max`."""

    model_config = ConfigDict(json_schema_extra={"anyOf": [{"required": [name]} for name in ("count", "min", "max")]})

    type: Literal["selector_count"]
    count: Count | None = optional(None)
    min: Count | None = optional(None)
    max: Count | None = optional(None)

    @model_validator(mode="after")
    def _some_count_fails(self) -> Self:
        if self.count is None and self.max is None and not self.min:
            raise ValueError("needs a `count`, a `max`, or a `min` above 0")
        return self

    def mistake(self, place: Place) -> str | None:
        if self.count is not None and (self.min, self.max) != (None, None):
            return "give either `count`, or `min` and `max`"
        if self.max is not None and (self.min or 0) > self.max:
            return "`min` is above `max`, so nothing could pass"
        return None

    def reading(self) -> requests.Request:
        # A live region is often in the page before it has anything to say.
        return requests.Select(self.selector, visible=getattr(self.selector, "role", None) in ("alert", "status"))

    def judge(self, answers: Sequence[Any]) -> Verdict:
        texts = [collapse_space(element["text"]) for element in answers[0] if not element.get("empty")]
        if self.count is not None:
            passed, wanted = len(texts) == self.count, str(self.count)
        else:
            passed = len(texts) >= (self.min or 0) and (self.max is None or len(texts) <= self.max)
            bounds = {"at least": self.min, "at most": self.max}
            wanted = " and ".join(f"{words} {bound}" for words, bound in bounds.items() if bound is not None)
        found = f"{len(texts)}: {_quoted(texts)}" if texts else "only empty ones" if answers[0] else _no_match(answers)
        return Verdict(passed, f"{wanted} of {show(self.selector)}", found)


class _OnVisible(_OnMatches):
    def reading(self) -> requests.Request:
        return requests.Select(self.selector, visible=True)

    def counts(self, match: requests.Element) -> bool:
        """Whether a match is taken for visible."""
        return match["visible"]

    def read(self, answers: Sequence[Any]) -> tuple[list[requests.Element], str]:
        """The matches that a user sees, and a phrase for their texts."""
        visible = [match for match in answers[0] if self.counts(match)]
        hidden = [collapse_space(match["text"]) for match in answers[0] if not self.counts(match)]
        if not visible:
            return visible, f"only hidden matches: {_quoted(hidden)}" if hidden else _no_match(answers)
        return visible, _quoted(list(map(_seen, visible))) + (f", and {len(hidden)} hidden" if hidden else "")


class _OnTexts(_OnVisible):
    def wanted(self) -> list[str]:
        """The texts to find."""
        raise NotImplementedError

    def shown_texts(self) -> tuple[Selector, list[str]]:
        return self.selector, self.wanted()

    def mistake(self, place: Place) -> str | None:
        if isinstance(self.selector, str) and any(self.wanted()) and _AN_INPUT.fullmatch(self.selector):
            return "an <input> has a value and no text. Use selector_value."
        return self._misplaced(place)

    def _misplaced(self, place: Place) -> str | None:
        """Below an action, the top level may be meant. So the case itself must show that the text comes only later."""
        acted = next((at for at, one in enumerate(place.earlier) if isinstance(one, ActionAssertion)), None)
        if acted is None or place.in_steps or not place.top_level:
            return None
        if not (new := [text for text in self.wanted() if text and not place.gives(text)]):
            return None
        at_first = [one for one in place.earlier[:acted] if isinstance(one, _OnTexts) and one.selector == self.selector]
        changed = bool(at_first) and not any(text in one.wanted() for one in at_first for text in new)
        written = [getattr(one, "value", None) for one in place.earlier[acted:] if not isinstance(one, _OnMatches)]
        values = {str(value) for value in written if type(value) in (str, int, float)} - {""}
        if changed or any(Place(new).gives(value) and not place.gives(value) for value in values):
            return (
                f"at the top level, {self.type} reads the page before any action, but it expects {show(new[0])}, which "
                "only an action seems to bring. Put it under that action's `then`, or else above the first action."
            )
        return None


def _not_a_list(value: Any) -> Any:
    if isinstance(value, list):
        raise ValueError("should be one text. For the texts of several matches, use selector_texts.")
    return value


class SelectorText(_OnTexts):
    """The whole visible text of some match is `value`, taking each run of white space as one space."""

    type: Literal["selector_text"]
    value: Annotated[Text, BeforeValidator(_not_a_list, json_schema_input_type=str | float | bool)]

    def wanted(self) -> list[str]:
        return [collapse_space(self.value)]

    def counts(self, match: requests.Element) -> bool:
        return match["visible"] or match["empty"]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        visible, found = self.read(answers)
        [wanted] = self.wanted()
        passed = any(_reads(match, wanted) for match in visible)
        if not passed and not any(map(_seen, visible)) and _are_controls(answers[0]):
            found += " (selector_value reads what a control holds)"
        return Verdict(passed, f"{show(self.selector)} with the text {show(self.value)}", found)


class SelectorTexts(_OnTexts):
    """The texts of all the visible matches are `values`, in order."""

    type: Literal["selector_texts"]
    values: list[Text]

    def wanted(self) -> list[str]:
        return [collapse_space(value) for value in self.values]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        visible, found = self.read(answers)
        pairs = enumerate(zip(visible, self.wanted(), strict=False))
        wrong = next((at for at, (match, text) in pairs if not _reads(match, text)), None)
        if wrong is not None and wrong >= _LISTED:
            found += f", of which number {wrong + 1} is {show(_seen(visible[wrong]))}, not {show(self.values[wrong])}"
        wanted = f"with the texts {_quoted(self.values)}" if self.values else "to have no visible match"
        return Verdict(wrong is None and len(visible) == len(self.values), f"{show(self.selector)} {wanted}", found)


class SelectorVisible(_OnVisible):
    """Some match is visible, or with a `value` of false, none is."""

    type: Literal["selector_visible"]
    value: StrictBool = True

    def reading(self) -> requests.Request:
        return requests.Select(self.selector, visible=True, view="live")

    def judge(self, answers: Sequence[Any]) -> Verdict:
        visible, found = self.read(answers)
        expected = f"{show(self.selector)} {'' if self.value else 'not '}to be visible"
        return Verdict(bool(visible) == self.value, expected, f"{len(visible)} visible: {found}" if visible else found)


class SelectorAttribute(_OnMatches):
    """Some match has the attribute `name` set to `value`, or lacks it if `value` is null."""

    type: Literal["selector_attribute"]
    name: Name
    value: Text | None

    @property
    def _asks_for_presence(self) -> bool:
        return self.name.lower() in BOOLEAN_ATTRIBUTES and self.value in ("", "true", self.name.lower())

    def mistake(self, place: Place) -> str | None:
        name = self.name.lower()
        if self.value is None or self._asks_for_presence or (name, self.value) == ("hidden", "until-found"):
            return None
        if name in BOOLEAN_ATTRIBUTES:
            return (
                f"{name} is a boolean attribute, so its text means nothing: even {name}={show(self.value)} turns it "
                "on. Give the value true for present, or null for absent."
            )
        # Where the case hands over the very text, every right answer has it.
        written = [getattr(one, "value", None) for one in place.earlier if isinstance(one, ActionAssertion)]
        if name == "style" and not Place([place.given, written]).gives(self.value):
            return (
                "a style compared as text fails right answers that space or order it otherwise. "
                "Use selector_style, with one property's name and value."
            )
        return None

    def judge(self, answers: Sequence[Any]) -> Verdict:
        values = [self._value_on(element) for element in answers[0]]
        if self._asks_for_presence:
            passed, wanted = any(value is not None for value in values), f"with {self.name}"
        else:
            passed, wanted = self._meaning(self.value) in map(self._meaning, values), self._phrase(self.value)
        found = _each(f"one {self._phrase(one)}" for one in values) or _no_match(answers)
        if not passed and self.name.lower() in ("checked", "selected", "value") and _are_controls(answers[0]):
            found += " (using a control changes no attribute; selector_value reads what it holds)"
        return Verdict(passed, f"{show(self.selector)} {wanted}", found)

    def _value_on(self, element: requests.Element) -> str | None:
        name = self.name.lower()
        return "" if name == "disabled" and element.get("in_disabled_fieldset") else element["attributes"].get(name)

    def _meaning(self, value: str | None) -> object:
        """Classes are a set: their order and the space between them mean nothing."""
        return set(re.findall(r"[^\t\n\f\r ]+", value)) if value is not None and self.name.lower() == "class" else value

    def _phrase(self, value: str | None) -> str:
        return f"without {self.name}" if value is None else f"with {self.name}={show(value)}"


def _not_null(value: Any) -> Any:
    if value is None or isinstance(value, dict):
        raise ValueError("should be text, true or false for a box, or a list for a multiple select")
    return value


class SelectorValue(_OnMatches):
    """The live value of some match is `value`: text, a boolean for a box, or a list for a multiple select."""

    type: Literal["selector_value"]
    value: Annotated[StrictBool | list[Text] | Text, Field(union_mode="left_to_right"), BeforeValidator(_not_null)]

    def reading(self) -> requests.Request:
        return requests.ReadValues(self.selector)

    def judge(self, answers: Sequence[Any]) -> Verdict:
        wanted, *values = (sorted(value) if isinstance(value, list) else value for value in [self.value, *answers[0]])
        expected = f"{show(self.selector)} {self._phrase(self.value)}"
        found = _each(f"one {self._phrase(value)}" for value in answers[0]) or _no_match(answers)
        if not isinstance(wanted, bool) and {type(value) for value in values} == {bool}:
            found += " (the value of a checkbox or a radio button is true or false, without quotes)"
        return Verdict(wanted in values, expected, found)

    @staticmethod
    def _phrase(value: Any) -> str:
        if isinstance(value, bool):
            return "that is ticked" if value else "that is not ticked"
        if isinstance(value, list):
            return f"with {show(value)} chosen" if value else "with nothing chosen"
        return "that is no form control" if value is None else f"with the value {show(value)}"


class SelectorFocused(_OnMatches):
    """Some match has the focus."""

    type: Literal["selector_focused"]

    def reading(self) -> requests.Request:
        return requests.ReadFocus(self.selector)

    def judge(self, answers: Sequence[Any]) -> Verdict:
        focus, active = answers[0], answers[0]["active"]
        found = "the focus on no element"
        if active is not None:
            name = collapse_space(active["text"]) or active["attributes"].get("name") or active["attributes"].get("id")
            found = f"the focus on <{active['tag']}>" + (f" {show(name)}" if name else "")
        return Verdict(
            focus["focused"], f"the focus on {show(self.selector)}", found if focus["matches"] else _no_match(answers)
        )


class SelectorStyle(_OnMatches):
    """The computed style `name` of some match is `value`."""

    type: Literal["selector_style"]
    name: Name
    value: Text

    @field_validator("name")
    @classmethod
    def _as_css_spells_it(cls, name: str) -> str:
        if not name.startswith("--") and not (name.islower() and name.replace("-", "").isalpha()):
            raise ValueError("should be one property as CSS spells it, such as background-color")
        return name

    def mistake(self, place: Place) -> str | None:
        if not self.name.startswith("--") and (length := _NOT_IN_PIXELS.search(self.value)):
            return f"a computed style gives every length in px, so {length[0]} would never be found"
        if self.name == "line-height" and re.fullmatch(r"[\d.]+%?", self.value.strip()):
            return f"a computed line-height is in px, so {self.value} would never be found"
        return None

    def reading(self) -> requests.Request:
        return requests.ReadStyles(self.selector, self.name, self.value.strip().removesuffix(";"))

    def judge(self, answers: Sequence[Any]) -> Verdict:
        if not answers[0]["known"]:
            raise CorpusError(f"selector_style: Chromium knows no CSS property named {self.name}")
        values = [collapse_space(value) for value in answers[0]["values"]]
        wanted = {collapse_space(answers[0]["wanted"]), collapse_space(self.value)}
        return Verdict(
            not wanted.isdisjoint(values),
            f"{show(self.selector)} with {self.name}: {self.value}",
            _each(f"one with {show(value)}" for value in values) or _no_match(answers),
        )


class Accessible(Assertion):
    """axe-core finds no violation of `rules`: by default WCAG A and AA, without the rules about a whole page."""

    type: Literal["accessible"]
    rules: Annotated[list[Name], Field(min_length=1)] | None = None

    def mistake(self, place: Place) -> str | None:
        if idle := [rule for rule in self.rules or () if rule in _WHOLE_PAGE_RULES]:
            return f"{idle[0]} is a rule about a whole page, so no template could break it. Use selector_count."
        return None

    def needs(self) -> Sequence[requests.Request]:
        return [requests.FindViolations(self.rules)]

    def judge(self, answers: Sequence[Any]) -> Verdict:
        found = "; ".join(
            f"{broken['rule']} ({broken['help']}) at {' and '.join(map(show, broken['elements']))}"
            for broken in answers[0]
        )
        rules = ", ".join(self.rules) if self.rules else "WCAG A or AA"
        return Verdict(not found, f"no violation of {rules}", found or "none")


@hookimpl
def bnevals_assertions() -> list[type[Assertion]]:
    return [
        *(SelectorCount, SelectorText, SelectorTexts, SelectorAttribute),
        *(SelectorValue, SelectorVisible, SelectorFocused, SelectorStyle, Accessible),
    ]
