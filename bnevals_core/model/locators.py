"""Ways to find elements as a user does, so that a prompt need not dictate markup. Each matches as Playwright's does."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from bnevals_core.model.fields import CasePart, optional
from bnevals_core.model.javascript import Name, SearchText


class ByRole(CasePart):
    """The elements that are not hidden and have this ARIA role, and exactly this accessible name if one is given."""

    role: Name
    name: SearchText | None = optional(None)

    def __str__(self) -> str:
        return f"the {self.role} element" if self.name is None else f'the {self.role} "{self.name}"'


class ByLabel(CasePart):
    """The elements whose label is exactly this."""

    label: SearchText

    def __str__(self) -> str:
        return f'the field labelled "{self.label}"'


class ByText(CasePart):
    """The smallest elements whose text is exactly this."""

    text: SearchText

    def __str__(self) -> str:
        return f'the text "{self.text}"'


Locator = ByRole | ByLabel | ByText
_BY_FIELD: dict[str, type[Locator]] = {"role": ByRole, "label": ByLabel, "text": ByText}


def _selector(data: Any) -> Any:
    # Choosing here gives one message, where the union would give one for each of its members.
    if data == "":
        raise ValueError("must not be empty")
    if isinstance(data, str | Locator):
        return data
    if isinstance(data, dict) and (field := next((field for field in _BY_FIELD if field in data), None)):
        return _BY_FIELD[field].model_validate(data)
    raise ValueError('should be a CSS selector, or {"role": ..., "name": ...}, {"label": ...} or {"text": ...}')


Selector = Annotated[Name | Locator, BeforeValidator(_selector)]
"""A CSS selector or a locator."""
