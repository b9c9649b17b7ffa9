"""What an assertion can ask the sandbox to do or to observe. Each request is answered with plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NotRequired, TypedDict, get_args

from pydantic_core import MISSING

from bnevals_core.model.locators import Locator

View = Literal[
    "rendered",  # the server's HTML
    "mounted",  # the DOM just after mounting
    "live",  # the DOM after the actions so far
]
_VIEWS = get_args(View)


@dataclass(frozen=True, kw_only=True)
class Request:
    """Something to do or to observe. Under a `then` and in steps, every view is the live one."""

    kind: ClassVar[str] = ""
    """The worker's name for it. The worker knows only the kinds in this module."""
    view: View = "rendered"


@dataclass(frozen=True)
class Markup(Request):
    """The markup as a string, without comments or the content of unprocessed templates."""

    kind = "Markup"


@dataclass(frozen=True)
class Search(Request):
    """The first match of a JavaScript regular expression in that markup, or None."""

    kind = "Search"
    pattern: str
    flags: str = ""


class Element(TypedDict):
    """An element that a selector matched. The last four keys are there only if `Select.visible` asked for them."""

    tag: str
    attributes: dict[str, str]
    text: str
    in_disabled_fieldset: NotRequired[bool]
    """There, and true, for a control that is disabled only by a fieldset around it."""
    visible: bool
    """Whether a user sees it: it is not hidden or transparent, and something of it has an area."""
    empty: bool
    """Whether it has no text to show, though nothing hides it."""
    visible_text: str
    """The text that a user sees."""
    spaced_text: str
    """The same, with spaces around line breaks, blocks, cells and buttons."""


@dataclass(frozen=True)
class Select(Request):
    """A list of every `Element` that a selector matches. With `visible`, a styled page needs the browser."""

    kind = "Select"
    selector: str | Locator
    visible: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class FindNearest(Request):
    """If a locator matches nothing, a phrase for the elements that come nearest. Otherwise, or if none does, `""`."""

    kind = "FindNearest"
    selector: Locator


@dataclass(frozen=True)
class AttributeNames(Request):
    """A list of the names of the attributes in the template's source."""

    kind = "AttributeNames"


@dataclass(frozen=True, kw_only=True)
class LiveRequest(Request):
    """A request that needs the template mounted."""

    view: View = "live"


@dataclass(frozen=True)
class ReadSignal(LiveRequest):
    """The value of a signal or a computed."""

    kind = "ReadSignal"
    signal: str


@dataclass(frozen=True)
class ReadCalls(LiveRequest):
    """A list of the calls of a handler or a function so far, each a list of arguments."""

    kind = "ReadCalls"
    handler: str


@dataclass(frozen=True)
class CountIdleCalls(LiveRequest):
    """How many of those calls came before the first action. Until there has been an action, 0."""

    kind = "CountIdleCalls"
    handler: str


@dataclass(frozen=True)
class ReadValues(LiveRequest):
    """A list of each match's value: a boolean for a box, a list for a multiple select, text, or None if it has none."""

    kind = "ReadValues"
    selector: str | Locator


@dataclass(frozen=True)
class ReadFocus(LiveRequest):
    """`{"matches": how many, "focused": whether one has the focus, "active": the Element that has it, or None}`."""

    kind = "ReadFocus"
    selector: str | Locator


@dataclass(frozen=True)
class ReadStyles(LiveRequest):
    """`{"values": each match's computed style, "wanted": value in computed form, "known": whether CSS has name}`."""

    kind = "ReadStyles"
    selector: str | Locator
    name: str
    value: str = ""


@dataclass(frozen=True)
class FindViolations(LiveRequest):
    """A list of `{"rule", "help", "elements"}` from axe-core. Without `rules`, WCAG A and AA for a part of a page."""

    kind = "FindViolations"
    rules: Sequence[str] | None = None


class Obstacle(TypedDict):
    """Why an action could not be done."""

    reason: Literal[
        "missing", "hidden", "inert", "covered", "reloads", "unsuitable", "unfocusable", "no-option", "not-typed"
    ]
    detail: str
    """The target's opening tag, the option that is lacking, or what came nearest to a missing target."""


@dataclass(frozen=True)
class ReadObstacle(LiveRequest):
    """The `Obstacle` that the last action met, or None."""

    kind = "ReadObstacle"


@dataclass(frozen=True)
class Action(LiveRequest):
    """Something done to the page. The answer is whether it could be done."""


@dataclass(frozen=True)
class SetSignal(Action):
    """Write to a signal. Pydantic's `MISSING` stands for `undefined`."""

    kind = "SetSignal"
    signal: str
    value: Any


@dataclass(frozen=True)
class Wait(Action):
    """Let so many milliseconds of virtual time pass. Only in steps."""

    kind = "Wait"
    ms: int


@dataclass(frozen=True)
class Reload(Action):
    """Load the page again, keeping its storage. Only in steps."""

    kind = "Reload"


@dataclass(frozen=True, kw_only=True)
class UserAction(Action):
    """What a user does to the first match that they can see and reach. A disabled or read-only one ignores it."""

    navigates: bool = False
    """Whether it may submit a form in a way that would reload the page."""


@dataclass(frozen=True)
class Click(UserAction):
    """Click it."""

    kind = "Click"
    selector: str | Locator


@dataclass(frozen=True)
class Input(UserAction):
    """Give it a value, then fire `input` and `change`."""

    kind = "Input"
    selector: str | Locator
    value: str


@dataclass(frozen=True)
class Submit(UserAction):
    """Fire `submit` on it."""

    kind = "Submit"
    selector: str | Locator


@dataclass(frozen=True)
class Type(UserAction):
    """Focus it and press a key for each character. There is no `change` until the focus leaves."""

    kind = "Type"
    selector: str | Locator
    value: str


@dataclass(frozen=True)
class Press(UserAction):
    """Press a key, by its name in a keyboard event. Without a selector, on the element that has the focus."""

    kind = "Press"
    key: str
    selector: str | Locator | None = None


@dataclass(frozen=True)
class Focus(UserAction):
    """Move the focus to it."""

    kind = "Focus"
    selector: str | Locator


@dataclass(frozen=True)
class Blur(UserAction):
    """Take the focus from it, first giving it the focus if need be."""

    kind = "Blur"
    selector: str | Locator


@dataclass(frozen=True)
class Check(UserAction):
    """Click a checkbox or a radio button, unless its state is `value` already."""

    kind = "Check"
    selector: str | Locator
    value: bool


@dataclass(frozen=True)
class Choose(UserAction):
    """Choose a select's options, each by its value or else its label."""

    kind = "Choose"
    selector: str | Locator
    values: Sequence[str]


KINDS: dict[str, type[Request]] = {
    request.kind: request
    for request in (
        *(Markup, Search, Select, FindNearest, AttributeNames),
        *(ReadSignal, ReadCalls, CountIdleCalls, ReadValues, ReadFocus, ReadStyles, FindViolations, ReadObstacle),
        *(SetSignal, Wait, Reload, Click, Input, Submit, Type, Press, Focus, Blur, Check, Choose),
    )
}


def is_known(request: object) -> bool:
    """Whether the worker can answer it. A plugin may subclass a request, but cannot teach the worker a new one."""
    return isinstance(request, Request) and isinstance(request, KINDS.get(request.kind, ())) and request.view in _VIEWS


def to_wire(request: Request) -> dict[str, Any]:
    """A request as the worker reads it, once it is written as JSON."""
    wire = {name: value for name, value in vars(request).items() if value is not MISSING}
    wire["kind"] = request.kind
    return wire
