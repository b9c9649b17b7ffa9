"""The kinds of line in a journal, and what the lines of one sample add up to."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, get_args

from pydantic import Field

from bnevals_core.model.conversation import Exchange, ToolResult
from bnevals_core.model.result import Attempt, Draft, Result, is_draw
from bnevals_core.model.score import Score
from bnevals_core.store.formats import current_line
from bnevals_core.store.questions import Question
from bnevals_core.support.values import Value


class _Line(Value):
    kind: ClassVar[str]
    marks_losses: bool = Field(default=True, exclude=True)
    """Whether a turn that this line replaces, or shows to be missing, makes the sample doubtful."""


class SentLine(_Line):
    """A request is about to go. If no turn or attempt follows, its answer was lost."""

    kind = "sent"


class TurnLine(_Line):
    """The model's turn number `index`, written as soon as it arrives. It replaces that turn and any after it."""

    kind = "turn"
    index: int
    exchange: Exchange
    command: str | None = None
    """When the command that asked for it began."""


class ToolsLine(_Line):
    """What the calls of turn `index` answered."""

    kind = "tools"
    index: int
    results: tuple[ToolResult, ...]
    recovered: bool


class AttemptLine(_Line):
    """A request that gave no turn."""

    kind = "attempt"
    attempt: Attempt


class ScoreLine(_Line):
    """The verdict on the first `turns` turns."""

    kind = "score"
    scoring: str
    turns: int
    score: Score
    first_draft_drift: list[str]
    drafts: list[Draft] = []
    browser: str | None = None
    """The version of the browser, if that gave the verdict."""
    screenshots: bool = False
    """A picture was asked for. An answer that made no page has none even so."""
    attempts: int = 0
    doubtful: int = 0
    """How many attempts came before, and how many of them were doubtful, so that `verify` misses one that is gone."""


class ErrorLine(_Line):
    """Why there is no verdict."""

    kind = "error"
    error: str
    tried: bool = True
    """False if the model was stopped before this question's turn came."""
    discard: bool = False
    """The turns so far cannot be trusted."""
    unscored: bool = False
    """The model had answered, and we could not score that."""
    may_hide_draw: bool = Field(default=False, exclude=True)
    """No attempt says whether the model had begun to answer, so asking again makes the sample doubtful."""


Line = SentLine | TurnLine | ToolsLine | AttemptLine | ScoreLine | ErrorLine
_LINES: dict[str, type[Line]] = {line.kind: line for line in get_args(Line)}
DAMAGE = (ValueError, KeyError, TypeError, RecursionError)


def parse_line(text: bytes, path: Path) -> tuple[dict[str, Any], Line]:
    """One line of the journal at `path`, as plain data and as a value. A damaged one raises one of `DAMAGE`."""
    data = current_line(json.loads(text), path)
    return data, _LINES[data["kind"]].model_validate(data)


def _in_flight() -> Attempt:
    return Attempt(kind="doubtful", cause="in_flight", message="The request was sent, and no outcome was stored.")


def _lost(exchange: Exchange, why: str) -> Attempt:
    turn = exchange.turn
    return Attempt(
        kind="doubtful" if is_draw(turn) else "not_served",
        cause="replaced",
        message=why,
        usage=turn.usage,
        cost=exchange.cost,
        seconds=exchange.seconds,
        time=exchange.time,
    )


@dataclass(slots=True)
class SampleLog:
    """What the lines of one request add up to. Every draw that is not among its turns is among its attempts."""

    exchanges: tuple[Exchange, ...] = ()
    ending: ScoreLine | ErrorLine | None = None
    command: str | None = None
    """When the command began that got the last turn."""
    _attempts: tuple[Attempt, ...] = ()
    _is_waiting: bool = False

    @property
    def attempts(self) -> tuple[Attempt, ...]:
        return (*self._attempts, _in_flight()) if self._is_waiting else self._attempts

    @property
    def attempts_to_carry(self) -> tuple[Attempt, ...]:
        """The attempts, once the sample is asked again or copied."""
        is_unclear = isinstance(self.ending, ErrorLine) and self.ending.may_hide_draw
        return (*self.attempts, Attempt(kind="doubtful", message=self.error)) if is_unclear else self.attempts

    @property
    def doubtful_attempts(self) -> int:
        return sum(attempt.is_doubtful for attempt in self.attempts)

    @property
    def error(self) -> str:
        """Why there is no score, if there is none."""
        if isinstance(self.ending, ErrorLine):
            return self.ending.error
        return "Not scored yet." if self.exchanges else "Not answered yet."

    @property
    def spent(self) -> float:
        """In US dollars, on every request."""
        return sum(paid.cost or 0 for paid in self.exchanges) + sum(paid.cost or 0 for paid in self._attempts)

    def add(self, line: Line) -> None:
        """Take in the next line. One that follows on from a lost line is dropped, so that part is asked again."""
        held = self.exchanges
        match line:
            case SentLine():
                self._attempts, self._is_waiting, self.ending = self.attempts_to_carry, True, None
            case AttemptLine():
                self._attempts, self._is_waiting = (*self._attempts, line.attempt), False
            case TurnLine() if 0 <= line.index <= len(held):
                self._lose(held[line.index :], line, "The turn was of no use, and was asked for again.")
                self.exchanges, self.ending, self._is_waiting = (*held[: line.index], line.exchange), None, False
                self.command = line.command
            case TurnLine():
                self._lose([line.exchange], line, "The turn before this one is missing from the journal.")
                self._is_waiting = False
            case ToolsLine() if 0 <= line.index < len(held):
                self._lose(held[line.index + 1 :], line, "The calls before this turn were answered again.")
                answered = held[line.index].model_copy(update={"results": line.results, "recovered": line.recovered})
                self.exchanges, self.ending = (*held[: line.index], answered), None
            case ScoreLine():
                is_whole = line.turns <= len(held)
                self.ending = line if is_whole else self.ending
                # A score tells of the lines before it, so losing one of those does not clear the sample.
                if line.marks_losses and not self.doubtful_attempts and (line.doubtful or not is_whole):
                    self._attempts += (_in_flight(),)
            case ErrorLine():
                if line.discard:
                    self._lose(held, line, line.error)
                if line.unscored and not any(attempt.cause == "unscored" for attempt in self._attempts):
                    self._attempts += (Attempt(kind="doubtful", cause="unscored", message=line.error),)
                self.exchanges, self.ending = (() if line.discard else held), line

    def _lose(self, exchanges: Iterable[Exchange], by: Line, why: str) -> None:
        if by.marks_losses:
            self._attempts += tuple(_lost(exchange, why) for exchange in exchanges)

    def score(self, question: Question) -> ScoreLine | None:
        """The score, unless the question's case or the scorer has changed since."""
        line = self.ending
        if not isinstance(line, ScoreLine) or line.scoring != question.scoring:
            return None
        return None if line.browser and question.browser not in (None, line.browser) else line

    def result(self, question: Question) -> Result:
        """The question as it stands."""
        scored = self.score(question)
        return Result(
            model=question.model,
            arm=question.arm,
            tools=question.tools,
            id=question.id,
            sample=question.sample,
            prompt=question.prompt,
            exchanges=self.exchanges[: scored.turns] if scored else self.exchanges,
            attempts=self.attempts,
            command=self.command if self.exchanges else None,
            score=scored.score if scored else None,
            error=None if scored else self.error,
            first_draft_drift=scored.first_draft_drift if scored else [],
            drafts=scored.drafts if scored else [],
        )
