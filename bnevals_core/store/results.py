"""A stored run's results, as a sequence that reads each from the journal when it is wanted."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

from bnevals_core.model.result import Result
from bnevals_core.store.journal import History
from bnevals_core.store.questions import Question


class Results(Sequence[Result]):
    """It can be indexed, sliced, compared, added and pickled like a list, but takes no memory for the conversations."""

    def __init__(self, questions: list[Question], history: History) -> None:
        self.questions = questions
        self.history = history

    def __len__(self) -> int:
        return len(self.questions)

    @overload
    def __getitem__(self, place: int) -> Result: ...

    @overload
    def __getitem__(self, place: slice) -> list[Result]: ...

    def __getitem__(self, place: int | slice) -> Result | list[Result]:
        if isinstance(place, slice):
            return [self.history.result(question) for question in self.questions[place]]
        return self.history.result(self.questions[place])

    def __iter__(self) -> Iterator[Result]:
        return map(self.history.result, self.questions)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Results | list):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __add__(self, other: Iterable[Result]) -> list[Result]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Result]) -> list[Result]:
        return [*other, *self]

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __repr__(self) -> str:
        return f"<{len(self):,} results in {self.history.path}>"
