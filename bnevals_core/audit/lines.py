"""Reads a journal strictly. A run forgives a damaged or a stray line; in evidence, each one is a finding."""

import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bnevals_core.audit.files import MIB
from bnevals_core.audit.findings import Finding, Findings
from bnevals_core.generation.loop import Ask, CallTools, next_step
from bnevals_core.model.conversation import Exchange
from bnevals_core.model.result import Key
from bnevals_core.store.folder import JOURNAL
from bnevals_core.store.journal import History
from bnevals_core.store.lines import (
    DAMAGE,
    AttemptLine,
    ErrorLine,
    Line,
    SampleLog,
    ScoreLine,
    SentLine,
    ToolsLine,
    TurnLine,
    parse_line,
)
from bnevals_core.store.questions import Question, Setup
from bnevals_core.support.errors import RefusedError

_LONGEST_LINE = 256 * MIB
_MOST_DAMAGED_LINES = 1000
# Far past any real count or price, and far short of what arithmetic overflows on.
_LARGEST_AMOUNT = 10**12


@dataclass
class Reading:
    """What a journal holds."""

    history: History = field()
    """Of the lines that answer the run's questions."""
    replies: dict[Key, str] = field(default_factory=dict)
    """A short digest of each result's turns and tool answers, by which a change can be named."""
    verdicts: dict[Key, str] = field(default_factory=dict)
    """The same, of its scores and errors."""


def read_lines(path: Path, setup: Setup | None, found: Findings) -> Reading:
    """Read the journal, adding to `found`. Without a setup, only the digests are taken."""
    reading = Reading(History(path))
    reading.history.attach()
    models = setup.manifest.models if setup else []
    questions = {question.request: question for model in models if setup for question in setup.questions(model)}
    labels = {model.label: model for model in models}
    offers = {arm.name: arm.tool_names for arm in setup.manifest.arms} if setup else {}
    strays: dict[Key, None] = {}
    for start, text, key, request, line in _lines(path, found.faults):
        digests = reading.replies if isinstance(line, TurnLine | ToolsLine) else reading.verdicts
        digests[key] = hashlib.sha256(digests.get(key, "").encode("ascii") + text).hexdigest()[:16]
        question = questions.get(request)
        if question is None:
            strays[key] = None
            continue
        # One model may go by two labels in turn: with --base-url, and as MODEL@URL.
        is_relabelled = key.model not in labels and _bare(key.model) == _bare(question.model)
        if key[1:] != question.key[1:] or not (key.model == question.model or is_relabelled):
            found.faults.append(Finding(question.key, "has a record that is marked as another's", str(key)))
        log = reading.history.log(question)
        if isinstance(line, ErrorLine) and line.discard and log.exchanges:
            where = found.gaps if labels[question.model].digest else found.faults
            where.append(Finding(question.key, "had a reply that was discarded", line.error))
        if problem := _out_of_turn(line, log, offers[question.arm]):
            found.faults.append(Finding(question.key, problem))
        reading.history.add(request, start, len(text), line)
    if setup:
        _account(list(questions.values()), reading.history, strays, found)
    return reading


def _bare(label: str) -> str:
    return label.partition("@http")[0]


def _lines(path: Path, faults: list[Finding]) -> Iterator[tuple[int, bytes, Key, str, Line]]:
    damaged = 0
    with path.open("rb") as file:
        for number, text in enumerate(iter(partial(file.readline, _LONGEST_LINE), b""), 1):
            try:
                data, line = parse_line(text, path)
                key, request = Key(*(data[name] for name in Key._fields)), data["request"]
                if [type(part) for part in (*key, request)] != [str, str, str, int, str]:
                    raise TypeError
                if isinstance(line, TurnLine) and not _has_sane_amounts(line.exchange):
                    faults.append(Finding(key, "has a count of tokens, a cost or a time that cannot be"))
                    continue
            except (*DAMAGE, RefusedError):
                faults.append(Finding(f"{JOURNAL}, line {number}", "is not a record"))
                if (damaged := damaged + 1) == _MOST_DAMAGED_LINES:
                    return
            else:
                yield file.tell() - len(text), text.rstrip(b"\r\n"), key, request, line


def _has_sane_amounts(exchange: Exchange) -> bool:
    usage = exchange.turn.usage
    amounts = (usage.input_tokens, usage.output_tokens, usage.cached_tokens, exchange.cost or 0, exchange.seconds)
    return all(0 <= amount < _LARGEST_AMOUNT for amount in amounts)


def _out_of_turn(line: Line, log: SampleLog, offered: list[str]) -> str | None:
    """Why no run would write `line` next. Later lines win, so an added one could replace a failure."""
    if isinstance(line, SentLine | ErrorLine | AttemptLine):
        return None
    if isinstance(line, ScoreLine):
        if line.turns > len(log.exchanges):
            return "has a score, but not the reply that was scored"
        is_repeat = isinstance(log.ending, ScoreLine) and log.ending.scoring == line.scoring
        return "has an added score, on top of one that stood" if is_repeat else None
    # The limit on rounds may have been another when the line was written.
    due = next_step(log.exchanges, offered, sys.maxsize)
    if isinstance(line, TurnLine):
        if not (isinstance(due, Ask) and due.index == line.index):
            return "has a reply that was not asked for: one was added, or a record before it was removed"
        if not line.exchange.results:
            return None
        # `merge` and `rescore` write a turn and its tool answers as one line.
        exchange = line.exchange
        due = next_step(
            [*log.exchanges[: line.index], exchange.model_copy(update={"results": ()})], offered, sys.maxsize
        )
        line = ToolsLine(index=line.index, results=exchange.results, recovered=exchange.recovered)
    answered = CallTools(line.index, tuple(result.call for result in line.results), line.recovered)
    return None if due == answered else "has tool answers that are not to the calls that the model made"


def _account(questions: list[Question], history: History, strays: dict[Key, None], found: Findings) -> None:
    """Every question needs an ending, and every record a question."""
    keys = set()
    for question in questions:
        keys.add(key := question.key)
        log = history.log(question)
        if isinstance(log.ending, ErrorLine):
            found.gaps.append(Finding(key, "is an error, so it is left out of the rates", log.ending.error))
        elif log.ending and not history.score(question):
            found.faults.append(Finding(key, "was scored against another case, engine or limit than the folder gives"))
        elif log.exchanges and not log.ending:
            found.faults.append(Finding(key, "has no score: it was removed, or the run is unfinished"))
        elif not log.ending and key in strays:
            found.faults.append(Finding(key, "was asked with another prompt, model or tools than the folder gives"))
            continue
        elif not log.ending:
            found.faults.append(Finding(key, "has no record: it was removed, or the run is unfinished"))
        if key in strays:
            found.notes.append(Finding(key, "was also asked with another prompt or settings, which does not count"))
    left_out = "is in the journal, but the manifest leaves it out of the table"
    found.faults += [Finding(key, left_out) for key in strays if key not in keys]
