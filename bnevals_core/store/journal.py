"""The append-only journal: its lines, what they add up to, and how they are read and written."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bnevals_core.model.conversation import Exchange, ToolResult
from bnevals_core.model.result import Attempt, Result
from bnevals_core.model.score import Score
from bnevals_core.store.formats import format_of, line_from_1
from bnevals_core.store.questions import Question
from bnevals_core.store.run import FORMAT
from bnevals_core.support.errors import BnEvalsError
from bnevals_core.support.files import to_json
from bnevals_core.support.values import Value


class JournalError(BnEvalsError):
    """The journal cannot be written, so nothing more may be asked."""


class TurnLine(Value):
    """The model's turn number `index`, written as soon as it arrives. It replaces that turn and any after it."""

    index: int
    exchange: Exchange


class ToolsLine(Value):
    """What the calls of turn `index` answered."""

    index: int
    results: tuple[ToolResult, ...]
    recovered: bool


class AttemptLine(Value):
    """A request that gave no turn."""

    attempt: Attempt


class ScoreLine(Value):
    """The verdict on the first `turns` turns."""

    scoring: str
    turns: int
    score: Score
    first_draft_drift: list[str]


class ErrorLine(Value):
    """Why there is no verdict."""

    error: str
    tried: bool = True
    """False if the model was stopped before this question's turn came."""
    discard: bool = False
    """The turns so far cannot be trusted."""


Line = TurnLine | ToolsLine | AttemptLine | ScoreLine | ErrorLine
_LINES: dict[str, type[Line]] = {
    "turn": TurnLine,
    "tools": ToolsLine,
    "attempt": AttemptLine,
    "score": ScoreLine,
    "error": ErrorLine,
}
_KINDS = {line: kind for kind, line in _LINES.items()}
DAMAGE = (ValueError, KeyError, TypeError, RecursionError)


@dataclass(slots=True)
class SampleLog:
    """What the lines of one request add up to."""

    exchanges: tuple[Exchange, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    ending: ScoreLine | ErrorLine | None = None
    spent: float = 0
    """In US dollars, on all its turns, even those since replaced."""

    def add(self, line: Line) -> None:
        """Take in the next line. One that follows on from a lost line is dropped, so that part is asked again."""
        held = self.exchanges
        if isinstance(line, TurnLine) and 0 <= line.index <= len(held):
            self.exchanges, self.ending = (*held[: line.index], line.exchange), None
            self.spent += line.exchange.cost or 0
        elif isinstance(line, ToolsLine) and 0 <= line.index < len(held):
            answers = {"results": line.results, "recovered": line.recovered}
            answered = held[line.index].model_copy(update=answers)
            self.exchanges, self.ending = (*held[: line.index], answered), None
        elif isinstance(line, AttemptLine):
            self.attempts += (line.attempt,)
            self.spent += line.attempt.cost or 0
        elif isinstance(line, ScoreLine) and line.turns <= len(held):
            self.ending = line
        elif isinstance(line, ErrorLine):
            self.exchanges, self.ending = (() if line.discard else held), line


class History:
    """What a journal holds, by request."""

    def __init__(self) -> None:
        self._logs: dict[str, SampleLog] = {}

    def __len__(self) -> int:
        return len(self._logs)

    def add(self, request: str, line: Line) -> None:
        self._logs.setdefault(request, SampleLog()).add(line)

    def log(self, question: Question) -> SampleLog:
        return self._logs.get(question.request) or SampleLog()

    def score(self, question: Question) -> ScoreLine | None:
        """The question's score, unless its case or the rules have changed since."""
        ending = self.log(question).ending
        return ending if isinstance(ending, ScoreLine) and ending.scoring == question.scoring else None

    def result(self, question: Question) -> Result:
        """The question as it stands."""
        log, scored = self.log(question), self.score(question)
        waiting = "Not scored yet." if log.exchanges else "Not answered yet."
        return Result(
            model=question.model,
            arm=question.arm,
            tools=question.tools,
            id=question.id,
            sample=question.sample,
            prompt=question.prompt,
            exchanges=log.exchanges[: scored.turns] if scored else log.exchanges,
            attempts=log.attempts,
            score=scored.score if scored else None,
            error=None if scored else log.ending.error if isinstance(log.ending, ErrorLine) else waiting,
            first_draft_drift=scored.first_draft_drift if scored else [],
        )


def parse_line(text: bytes, path: Path) -> tuple[dict[str, Any], Line]:
    """One line of the journal at `path`, as plain data and as a value. A damaged one raises one of `DAMAGE`."""
    data = json.loads(text)
    if format_of(data, path) == 1:
        data = line_from_1(data)
    return data, _LINES[data["kind"]].model_validate(data)


def read_journal(path: Path) -> tuple[History, int]:
    """What the journal holds, and its size in bytes without a torn end. A damaged line costs only its own question."""
    history, size, whole = History(), 0, 0
    if not path.exists():
        return history, 0
    with path.open("rb") as file:
        for text in file:
            size += len(text)
            try:
                data, line = parse_line(text, path)
                history.add(data["request"], line)
            except DAMAGE:
                if not text.endswith(b"\n"):
                    break
            whole = size
    return history, whole


class Journal:
    """A journal open for appending. The caller holds the folder's lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.history, whole = read_journal(path)
        self._failure: JournalError | None = None
        # Unbuffered, so that a killed process has lost nothing. Only a power cut could, hence one fsync at the end.
        self._file = path.open("a+b", buffering=0)
        self._file.truncate(whole)
        self._file.seek(max(whole - 1, 0))
        if self._file.read(1) not in (b"", b"\n"):
            self._write(b"\n")

    def append(self, question: Question, line: Line) -> None:
        data = {"format": FORMAT, "kind": _KINDS[type(line)], **question.key._asdict(), "request": question.request}
        self._write(to_json(data | line.model_dump()).encode("ascii") + b"\n")
        self.history.add(question.request, line)

    def conclude(self, question: Question, result: Result) -> None:
        """Append the score or the error of a result whose exchanges are in the journal."""
        if result.score is None:
            self.append(question, ErrorLine(error=result.error or "Not answered yet."))
        else:
            turns, drift = len(result.exchanges), result.first_draft_drift
            self.append(
                question, ScoreLine(scoring=question.scoring, turns=turns, score=result.score, first_draft_drift=drift)
            )

    def _write(self, data: bytes) -> None:
        # After one failure nothing more is written, since it would be glued to the torn line.
        if self._failure:
            raise self._failure
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            advice = "What it holds is safe: make room, and the same command goes on from there."
            self._failure = JournalError(f"Cannot write {self.path}: {error.strerror}. {advice}")
            raise self._failure from error

    def close(self) -> None:
        with self._file:
            if not self._failure:
                os.fsync(self._file.fileno())
