"""Sequences that read each of their items from a journal when it is wanted, and so hold no conversation."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar, overload

from bnevals_core.model.result import Result
from bnevals_core.store.journal import JournalIndex
from bnevals_core.store.questions import Question, Setup

T = TypeVar("T")


class LazyList(Sequence[T]):
    """`read` of each of `keys`. It can be indexed, sliced, compared, added and pickled like a list."""

    def __init__(self, keys: Sequence[Any], read: Callable[[Any], T]) -> None:
        self._keys = keys
        self._read = read

    def __len__(self) -> int:
        return len(self._keys)

    @overload
    def __getitem__(self, place: int) -> T: ...

    @overload
    def __getitem__(self, place: slice) -> list[T]: ...

    def __getitem__(self, place: int | slice) -> T | list[T]:
        return list(map(self._read, self._keys[place])) if isinstance(place, slice) else self._read(self._keys[place])

    def __iter__(self) -> Iterator[T]:
        return map(self._read, self._keys)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LazyList | list):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __add__(self, other: Iterable[T]) -> list[T]:
        return [*self, *other]

    def __radd__(self, other: Iterable[T]) -> list[T]:
        return [*other, *self]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __repr__(self) -> str:
        return f"<{len(self):,} items, read from a journal>"


class Results(LazyList[Result]):
    """A stored run's results, and what they are read from."""

    def __init__(self, setup: Setup, history: JournalIndex) -> None:
        self.setup = setup
        self.history = history
        self.questions: list[Question] = setup.all_questions()
        super().__init__(self.questions, history.result)
