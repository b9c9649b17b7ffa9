"""The append-only journal: how its lines are written, and found again without holding them all in memory."""

import json
import os
import threading
import weakref
from array import array
from collections import OrderedDict
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import pydantic_core

from bnevals_core.model.result import Outcome, Result
from bnevals_core.store.formats import FORMAT, format_of
from bnevals_core.store.lines import DAMAGE, AttemptLine, ErrorLine, Line, SampleLog, ScoreLine, TurnLine, parse_line
from bnevals_core.store.questions import Question
from bnevals_core.support.errors import BnEvalsError, RefusedError
from bnevals_core.support.files import to_json

# So much of a journal is kept in memory: all of a run of a few thousand short answers.
_KEPT_BYTES = 8 * 2**20


class JournalError(BnEvalsError):
    """The journal cannot be written or read, so nothing more may be asked."""


class JournalIndex:
    """What a journal holds, by request. It knows where each line is, and keeps only the samples last used."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._places: dict[str, array[int]] = {}
        """The start and the length of each line, in turn."""
        self._kept: OrderedDict[str, SampleLog] = OrderedDict()
        self._kept_bytes = 0
        self._lock = threading.Lock()
        self._file: BinaryIO = BytesIO()

    def open(self) -> None:
        """Open the file, so that results can be read even after their folder is moved or removed."""
        self._file = self.path.open("rb", buffering=0)
        weakref.finalize(self, self._file.close)

    def close_if_small(self) -> None:
        """Take a short journal into memory once it is whole, so that a program can hold any number of such runs."""
        if self._file.seek(0, os.SEEK_END) <= _KEPT_BYTES:
            with self._lock, self._file as file:
                file.seek(0)
                self._file = BytesIO(file.read())

    def __len__(self) -> int:
        return len(self._places)

    def add(self, request: str, start: int, length: int, line: Line | None = None) -> None:
        """Note where the request's next line is. Giving the `line` saves reading it back."""
        with self._lock:
            log = self._kept.get(request) if request in self._places else SampleLog()
            self._places.setdefault(request, array("q")).extend((start, length))
            if line and log:
                log.add(line)
                self._keep(request, log, length)

    def _keep(self, request: str, log: SampleLog, more_bytes: int) -> None:
        self._kept[request] = log
        self._kept.move_to_end(request)
        self._kept_bytes += more_bytes
        while self._kept_bytes > _KEPT_BYTES and len(self._kept) > 1:
            self._kept_bytes -= self._size(self._kept.popitem(last=False)[0])

    def _size(self, request: str) -> int:
        return sum(self._places[request][1::2]) if request in self._places else 0

    def size(self, question: Question) -> int:
        """How many bytes the question's lines take."""
        return self._size(question.request)

    def log(self, question: Question) -> SampleLog:
        """What the question's lines add up to. It may be read from the disk, so do not hold many."""
        request = question.request
        with self._lock:
            log = self._kept.get(request)
            if log is None and request in self._places:
                log = self._read(request)
                self._keep(request, log, self._size(request))
        return log or SampleLog()

    def _read(self, request: str) -> SampleLog:
        log, places = SampleLog(), self._places[request]
        for start, length in zip(places[::2], places[1::2], strict=True):
            self._file.seek(start)
            text = self._file.read(length)
            if request.encode("ascii", "replace") not in text:
                raise JournalError(f"{self.path} was rewritten while it was being read.")
            try:
                log.add(parse_line(text, self.path)[1])
            except DAMAGE:
                continue
        return log

    def other_questions(self, questions: Iterable[Question]) -> list[Question]:
        """Those that have lines but are not among `questions`, as far as the lines tell of them."""
        known, others = {question.request for question in questions}, []
        with self._lock:
            for request in (request for request in self._places if request not in known):
                start, length = self._places[request][:2]
                self._file.seek(start)
                with suppress(*DAMAGE):
                    data, _ = parse_line(self._file.read(length), self.path)
                    model, arm, case_id = (str(data[name]) for name in ("model", "arm", "id"))
                    others.append(Question(model, arm, False, case_id, int(data["sample"]), "", request, ""))
        return others

    def score(self, question: Question) -> ScoreLine | None:
        """The question's score, unless its case or the scorer has changed since."""
        return self.log(question).score(question)

    def result(self, question: Question) -> Result:
        """The question as it stands."""
        return self.log(question).result(question)


def read_journal(path: Path) -> tuple[JournalIndex, int]:
    """What the journal holds, and its size in bytes without a torn end. A damaged line costs only its own question."""
    history, size, whole = JournalIndex(path), 0, 0
    if not path.exists():
        return history, 0
    with path.open("rb") as file:
        for text in file:
            try:
                data = json.loads(text)
                format_of(data, path)
                # Python also reads JSON in UTF-16, which alone can hold a zero byte.
                if b"\0" in text:
                    raise RefusedError(f"{path} is not UTF-8. Save it as UTF-8.")
                history.add(data["request"], size, len(text))
            except DAMAGE:
                # Only a part of one line is dropped. No line of ours holds a return, so that may be many.
                if not text.endswith(b"\n") and b"\r" not in text:
                    break
            whole = size = size + len(text)
    history.open()
    history.close_if_small()
    return history, whole


def _encoded(question: Question, line: Line) -> bytes:
    about = {
        "format": FORMAT,
        "kind": line.kind,
        "model": question.model,
        "arm": question.arm,
        "id": question.id,
        "sample": question.sample,
        "request": question.request,
    }
    try:
        start = pydantic_core.to_json(about, ensure_ascii=True).decode("ascii")
        fields = line.model_dump_json(ensure_ascii=True)
    except ValueError:
        # Pydantic's encoder is several times as fast, but refuses a lone surrogate.
        start, fields = to_json(about), to_json(line.model_dump())
    return f"{start[:-1]}{'' if fields == '{}' else ','}{fields[1:]}\n".encode("ascii")


class Journal:
    """A journal open for appending. The caller holds the folder's lock. `command` is when this command began."""

    def __init__(self, path: Path, command: str | None) -> None:
        self.path = path
        self.history, self._size = read_journal(path)
        self.command = command
        self._failure: JournalError | None = None
        # Unbuffered, so that a killed process has lost nothing. Only a power cut could, hence one fsync at the end.
        self._file = path.open("a+b", buffering=0)
        self._file.truncate(self._size)
        self._file.seek(max(self._size - 1, 0))
        if self._file.read(1) not in (b"", b"\n"):
            self._write(b"\n")
        self.history.open()

    def append(self, question: Question, line: Line) -> None:
        """Write one line."""
        text, start = _encoded(question, line), self._size
        self._write(text)
        self.history.add(question.request, start, len(text), line)

    def copy(self, question: Question, held: SampleLog) -> None:
        """Write the attempts and the turns that another run holds."""
        for attempt in held.attempts_to_carry:
            self.append(question, AttemptLine(attempt=attempt))
        for index, exchange in enumerate(held.exchanges):
            self.append(question, TurnLine(index=index, exchange=exchange, command=held.command))

    def conclude(self, question: Question, ending: ScoreLine | ErrorLine) -> Outcome:
        """Write the score or the error of a sample whose turns are in the journal."""
        if isinstance(ending, ErrorLine):
            self.append(question, ending)
            return "error"
        log = self.history.log(question)
        attempts, doubtful = len(log.attempts), log.doubtful_attempts
        if (ending.attempts, ending.doubtful) != (attempts, doubtful):
            ending = ending.model_copy(update={"attempts": attempts, "doubtful": doubtful})
        self.append(question, ending)
        return "pass" if ending.score.passed else "fail"

    def _write(self, data: bytes) -> None:
        # After one failure nothing more is written, since it would be glued to the torn line.
        if self._failure:
            raise self._failure
        self._size += len(data)
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            advice = "No stored answer is lost: make room, and run the same command again."
            self._failure = JournalError(f"Cannot write {self.path}: {error.strerror}. {advice}")
            raise self._failure from error

    def close(self) -> None:
        with self._file:
            if not self._failure:
                os.fsync(self._file.fileno())
        self.history.close_if_small()
