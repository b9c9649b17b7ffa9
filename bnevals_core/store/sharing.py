"""Keeps a large run small in memory, by holding what is equal only once."""

from functools import cache
from typing import Any, TypeVar, cast

from bnevals_core.model.conversation import Usage
from bnevals_core.model.score import AssertionResult, Diagnostic
from bnevals_core.support.values import Value

Held = TypeVar("Held", bound=Value)

# Right answers to one case render alike, and a turn holds its text twice: once to score and once to send back.
_REPEATED = (AssertionResult, Diagnostic, Usage)


@cache
def _all_fields(model: type[Value]) -> set[str]:
    return set(model.model_fields)


def compact(model: type[Held], /, **fields: Any) -> Held:
    """A value from all its fields, already valid. Validating would give each its own set of names, larger than it."""
    return cast("Held", model.model_construct(_all_fields(model), **fields))


class Interner:
    """Remembers the strings and small values that have passed through it."""

    def __init__(self) -> None:
        self._seen: dict[object, Any] = {}

    def share(self, data: Any) -> Any:
        """An equal copy of a value or of JSON data, made as far as possible of parts that were seen before."""
        kind = type(data)
        if kind is str:
            return self._seen.setdefault(data, data)
        if kind is list or kind is tuple:
            return kind(map(self.share, data)) if data else data
        if kind is dict:
            return {self.share(key): self.share(item) for key, item in data.items()}
        if Value not in kind.__mro__:
            return data
        if kind in _REPEATED and (seen := self._seen.get(data)):
            return seen
        copy = compact(kind, **{name: self.share(field) for name, field in vars(data).items()})
        return self._seen.setdefault(copy, copy) if kind in _REPEATED else copy
