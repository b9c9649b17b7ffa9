"""What an assertion can ask the sandbox to do or to observe. Each request is answered with plain data."""

from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from pydantic_core import MISSING

View = Literal[
    "rendered",  # the server's HTML
    "mounted",  # the DOM just after mounting
    "live",  # the DOM after the actions so far
]


@dataclass(frozen=True, kw_only=True)
class Request:
    """Something to do or to observe. Under a `then`, every view is the live one."""

    view: View = "rendered"


@dataclass(frozen=True)
class Markup(Request):
    """The markup as a string, without comments or the content of unprocessed templates."""


@dataclass(frozen=True)
class Search(Request):
    """The first match of a JavaScript regular expression in that markup, or None."""

    pattern: str
    flags: str = ""


class Element(TypedDict):
    """An element that a selector matched."""

    tag: str
    attributes: dict[str, str]
    text: str


@dataclass(frozen=True)
class Select(Request):
    """A list of every `Element` that a CSS selector matches."""

    selector: str


@dataclass(frozen=True)
class AttributeNames(Request):
    """A list of the names of the attributes in the template's source."""


@dataclass(frozen=True, kw_only=True)
class LiveRequest(Request):
    """A request that needs the template mounted."""

    view: View = "live"


@dataclass(frozen=True)
class ReadSignal(LiveRequest):
    """The value of a signal or a computed."""

    signal: str


@dataclass(frozen=True)
class ReadCalls(LiveRequest):
    """A list of the calls of a handler so far, each a list of arguments."""

    handler: str


@dataclass(frozen=True)
class CountIdleCalls(LiveRequest):
    """How many of a handler's calls came before the first action. Until there has been an action, 0."""

    handler: str


@dataclass(frozen=True)
class Action(LiveRequest):
    """Something done to the page. The answer is whether it found its target."""


@dataclass(frozen=True)
class SetSignal(Action):
    """Write to a signal. Pydantic's `MISSING` stands for `undefined`."""

    signal: str
    value: Any


@dataclass(frozen=True)
class Click(Action):
    """Click the first match."""

    selector: str


@dataclass(frozen=True)
class Input(Action):
    """Give the first match a value, then fire `input` and `change`. A disabled or read-only field ignores it."""

    selector: str
    value: str


@dataclass(frozen=True)
class Submit(Action):
    """Fire `submit` on the first match."""

    selector: str


def to_wire(request: Request) -> dict[str, Any]:
    """A request as the worker reads it."""
    return {
        "kind": type(request).__name__,
        **{name: value for name, value in vars(request).items() if value is not MISSING},
    }
