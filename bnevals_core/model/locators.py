"""Ways to find elements as a user does, so that a prompt need not dictate markup."""

from abc import abstractmethod
from typing import Annotated, Any

from pydantic import BeforeValidator

from bnevals_core.model.fields import CasePart, optional
from bnevals_core.model.javascript import Count, Name, SearchText


class _Narrowed(CasePart):
    """What every locator takes."""

    within: "Selector | None" = optional(None, "Only what is inside a match of this selector.")
    nth: Count | None = optional(None, "Only this one of the matches, counting from 0.")

    @abstractmethod
    def _phrase(self) -> str: ...

    def __str__(self) -> str:
        outer = f'"{self.within}"' if isinstance(self.within, str) else self.within
        return self._phrase() + ("" if self.nth is None else f" (nth {self.nth})") + (f" in {outer}" if outer else "")


class ByRole(_Narrowed):
    """The elements that are neither hidden nor inert, and have this ARIA role."""

    role: Name
    name: SearchText | None = optional(None, "The whole accessible name, in any case of letters.")
    text: SearchText | None = optional(None, "Text that it contains.")

    def _phrase(self) -> str:
        named = f"the {self.role} element" if self.name is None else f'the {self.role} "{self.name}"'
        return named if self.text is None else f'{named} containing "{self.text}"'


class ByLabel(_Narrowed):
    """The elements whose whole label is this, in any case of letters."""

    label: SearchText

    def _phrase(self) -> str:
        return f'the field labelled "{self.label}"'


class ByText(_Narrowed):
    """The smallest elements whose text is exactly this."""

    text: SearchText

    def _phrase(self) -> str:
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
