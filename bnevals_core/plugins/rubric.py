"""What a rubric plugin is written against: the reply that it reads, and how it says that the reply is wrong."""

from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict

from bnevals_core.support import jsontext
from bnevals_core.support.values import Value

MAX_DEPTH = 64


def within_depth(value: Any) -> Any:
    """A validator for JSON that a suite holds."""
    if jsontext.depth(value) > MAX_DEPTH:
        raise ValueError(f"is nested more than {MAX_DEPTH} deep")
    return value


JsonValue = Annotated[Any, AfterValidator(within_depth)]


class Mismatch(Exception):
    """A case failed. `reason` is a short fixed phrase for programs, and `detail` shows people what differs."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


class ToolReply(Value):
    """A tool's answer: its text blocks, joined by newlines."""

    text: str
    is_error: bool = False
    other_blocks: int = 0
    """How many images and the like came too. No rubric sees them."""

    def parsed(self) -> Any:
        """The text as JSON, in which every number is a double. Raises `Mismatch`."""
        try:
            value = jsontext.parse(self.text)
        except ValueError as error:
            raise Mismatch("reply is not JSON", str(error)) from error
        if jsontext.depth(value) > MAX_DEPTH:
            raise Mismatch("reply too deep", f"it is nested more than {MAX_DEPTH} deep")
        return value


class Rubric(Value):
    """The `expect` of a case. A subclass names itself with `rubric: Literal["its-name"]` and adds its own keys."""

    model_config = ConfigDict(extra="forbid", strict=True)

    rubric: str
    error: bool = False
    """Whether the tool should flag its reply as an error. The core checks this before `check`."""

    def check(self, reply: ToolReply) -> None:
        """Raise `Mismatch` unless the reply is as expected."""
        raise NotImplementedError
