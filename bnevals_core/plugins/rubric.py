"""What a rubric plugin is written against: the reply that it reads, and how it says that the reply is wrong."""

from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, ConfigDict

from bnevals_core.model.conversation import ToolResult
from bnevals_core.support import jsontext
from bnevals_core.support.errors import Mismatch as Mismatch
from bnevals_core.support.values import Value


def within_depth(value: Any) -> Any:
    """A validator for JSON that a suite holds."""
    if jsontext.depth(value) > jsontext.MAX_DEPTH:
        raise ValueError(f"is nested more than {jsontext.MAX_DEPTH} deep")
    return value


JsonValue = Annotated[Any, AfterValidator(within_depth)]

ToolReply = ToolResult
"""The name under which rubric plugins know a tool's answer."""


class Rubric(Value):
    """The `expect` of a case. A subclass names itself with `rubric: Literal["its-name"]` and adds its own keys."""

    model_config = ConfigDict(extra="forbid", strict=True)

    counts: ClassVar[bool] = True
    """Whether a pass is a part of the score. A failure always is."""

    rubric: str
    error: bool = False
    """Whether the tool should flag its reply as an error. The core checks this before `check`."""

    def check(self, reply: ToolResult) -> None:
        """Raise `Mismatch` unless the reply is as expected. To return anything, even False, is an error."""
        raise NotImplementedError
