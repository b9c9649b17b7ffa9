"""Reads a journal strictly. A run forgives a damaged or a stray line; in evidence, each one is a finding.

No rule here depends on the scorer, so claiming another one escapes none of them.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from bnevals_core.audit.findings import Finding, Findings
from bnevals_core.model.conversation import Exchange, ToolResult, Turn, Usage
from bnevals_core.model.result import Attempt, Key
from bnevals_core.model.score import Score
from bnevals_core.store.folder import JOURNAL
from bnevals_core.store.lines import (
    DAMAGE,
    AttemptLine,
    ErrorLine,
    Line,
    SampleLog,
    ScoreLine,
    ToolsLine,
    TurnLine,
    parse_line,
)
from bnevals_core.store.results import Results
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import to_json

PARTS = ("reply", "score", "record of attempts")
_PART_OF = {"turn": 0, "tools": 0, "score": 1, "error": 1, "sent": 2, "attempt": 2}

_LONGEST_LINE = 256 * 2**20
_MOST_DAMAGED_LINES = 1000
# Far past any real count or price, and far short of what arithmetic overflows on.
_LARGEST_AMOUNT = 10**12


@dataclass
class Reading:
    """What a journal holds, beside its results."""

    digests: dict[Key, list[str]] = field(default_factory=dict)
    """A short digest of each of a result's `PARTS`, by which a change can be named."""
    unused: list[Finding] = field(default_factory=list)
    """Damaged lines, and answers that the table leaves out. An honest folder can hold both."""
    missing: list[Finding] = field(default_factory=list)
    """What a run that was cut short lacks."""
    disordered: list[Finding] = field(default_factory=list)
    """Records that do not fit those before them, as when a line between was lost."""
    is_damaged: bool = False


def read_lines(path: Path, results: Results | None, found: Findings) -> Reading:
    """Read the journal into the history of `results`, adding to `found`. Without them, only the digests are taken."""
    reading = Reading()
    questions = {question.request: question for question in results.questions} if results is not None else {}
    models = {model.label: model for model in results.setup.manifest.models} if results is not None else {}
    strays: dict[Key, None] = {}
    for start, text, key, request, line in _lines(path, found.faults, reading):
        digests, part = reading.digests.setdefault(key, [""] * len(PARTS)), _PART_OF[line.kind]
        digests[part] = hashlib.sha256(digests[part].encode("ascii") + text).hexdigest()[:16]
        question = questions.get(request)
        if question is None or results is None:
            strays[key] = None
            if results is not None:
                results.history.add(request, start, len(text), line)  # It counts towards the cost.
            continue
        # A label is no part of a request, so a model may have had another, but not that of a second model.
        if key[1:] != question.key[1:] or (key.model != question.model and key.model in models):
            found.faults.append(Finding(question.key, "has a record that is marked as another's", str(key)))
        log = results.history.log(question)
        if isinstance(line, ErrorLine) and line.discard and log.exchanges:
            where = found.gaps if models[question.model].digest else found.faults
            where.append(Finding(question.key, "had a reply that was discarded", line.error))
        if problem := _out_of_turn(line, log, is_agent=models[question.model].agent is not None):
            reading.disordered.append(Finding(question.key, problem))
        results.history.add(request, start, len(text), line)
    if results is not None:
        _account(results, strays, found, reading)
    return reading


def _lines(path: Path, faults: list[Finding], reading: Reading) -> Iterator[tuple[int, bytes, Key, str, Line]]:
    damaged = end = 0
    with path.open("rb") as file:
        for number, text in enumerate(iter(partial(file.readline, _LONGEST_LINE), b""), 1):
            start, end = end, end + len(text)
            try:
                data, line = parse_line(text, path)
                key, request = Key(*(data[name] for name in Key._fields)), data["request"]
                if [type(part) for part in (*key, request)] != [str, str, str, int, str]:
                    raise TypeError
            except (*DAMAGE, RefusedError):
                is_whole = text.endswith(b"\n")
                reading.is_damaged |= is_whole
                where = reading.unused if is_whole else reading.missing
                where.append(Finding(f"{JOURNAL}, line {number}", "is not a record"))
                if (damaged := damaged + 1) == _MOST_DAMAGED_LINES:
                    return
                continue
            if _has_sane_amounts(line):
                yield start, text.rstrip(b"\r\n"), key, request, line
            else:
                faults.append(Finding(key, "has a count of tokens, a cost or a time that cannot be"))


def _has_sane_amounts(line: Line) -> bool:
    def are_sane(usage: Usage, paid: Exchange | Attempt) -> bool:
        return all(0 <= amount < _LARGEST_AMOUNT for amount in (*dict(usage).values(), paid.cost or 0, paid.seconds))

    if isinstance(line, TurnLine):
        return are_sane(line.exchange.turn.usage, line.exchange)
    return not isinstance(line, AttemptLine) or are_sane(line.attempt.usage, line.attempt)


def _out_of_turn(line: Line, log: SampleLog, *, is_agent: bool) -> str | None:
    """Why no run would write `line` next. Later lines win, so an added one could replace a failure."""
    held, not_its_calls = log.exchanges, "has tool answers that are not to the calls that the model made"
    match line:
        case TurnLine(exchange=exchange):
            # An agent cannot take up a conversation half-way. The journal marks its new start as doubtful.
            starts_again = is_agent and line.index == 0 and held and _is_due(len(held), held)
            if not (starts_again or _is_due(line.index, held)):
                return "has a reply that was not asked for: one was added, or a record before it was removed"
            # `merge` and `rescore` write a turn and its tool answers as one line.
            if exchange.results and not _answer(exchange.results, exchange.turn, exchange.recovered):
                return not_its_calls
        case ToolsLine():
            is_due = held and line.index == len(held) - 1 and not held[-1].results
            if not (is_due and _answer(line.results, held[-1].turn, line.recovered)):
                return not_its_calls
        case ScoreLine():
            if not 0 < line.turns <= len(held):
                return "has a score, but not the reply that was scored"
            stood = log.ending if isinstance(log.ending, ScoreLine) else None
            adds_picture = line.screenshots and stood and not stood.screenshots
            if stood and (stood.scoring, stood.browser) == (line.scoring, line.browser) and not adds_picture:
                return "has an added score, on top of one that stood"
            if (line.attempts, line.doubtful) != (len(log.attempts), log.doubtful_attempts):
                return "had other attempts when it was scored: one was removed, added or edited"
    return None


def _is_due(index: int, held: Sequence[Exchange]) -> bool:
    """Whether a turn follows tool answers or a pause, or replaces one that was not the model's to end."""
    if not held:
        return index == 0
    stop = held[-1].turn.stop
    if index == len(held):
        return bool(held[-1].results) or stop == "paused"
    return index == len(held) - 1 and (stop in ("unknown", "paused") or (stop, index) == ("context", 0))


def _answer(results: Sequence[ToolResult], turn: Turn, recovered: bool) -> bool:
    """Whether `results` answer the turn. Which calls a text holds is for the scorer to say."""
    calls = tuple(result.call for result in results)
    return bool(calls) and turn.stop == "end" and turn.tool_calls == (() if recovered else calls)


def _account(results: Results, strays: dict[Key, None], found: Findings, reading: Reading) -> None:
    """Every question needs an ending that makes sense, and every record a question."""
    left, unfinished = dict(strays), reading.missing
    for question in results.questions:
        key, log = question.key, results.history.log(question)
        left.pop(key, None)
        if scored := log.score(question):
            problem = "has a score that no scorer gives"
            if why := _impossible(scored.score, results.setup.cases[question.id]):
                found.faults.append(Finding(key, problem, why))
            elif why := _unlike_its_reply(scored.score, log.exchanges[: scored.turns]):
                reading.disordered.append(Finding(key, problem, why))
        elif isinstance(log.ending, ErrorLine):
            found.gaps.append(Finding(key, "is an error, so it is left out of the rates", log.ending.error))
        elif log.ending:
            unfinished.append(Finding(key, "was scored against another case, scorer or limit than the folder gives"))
        elif log.exchanges:
            unfinished.append(Finding(key, "has no score: it was removed, or the run is unfinished"))
        elif key in strays:
            unfinished.append(Finding(key, "was asked with another prompt, model or tools than the folder gives"))
            continue
        else:
            unfinished.append(Finding(key, "has no record: it was removed, or the run is unfinished"))
        if key in strays:
            found.notes.append(Finding(key, "was also asked with another prompt or settings, which does not count"))
    reading.unused += [Finding(key, "is in the journal, but the manifest leaves it out of the table") for key in left]


def _impossible(score: Score, case: dict[str, Any]) -> str | None:
    """How a score contradicts itself or its case."""
    is_app, all_hold = case.get("kind") == "app", all(check.passed for check in score.assertions)
    if score.passed != (score.failed_at is None):
        return "its verdict and its failing stage disagree"
    # An app may also fail for an error, or for not using its framework.
    if not all_hold if score.passed else (all_hold and score.failed_at == "assertions" and not is_app):
        return "its verdict is not that of its assertions"
    if not score.passed:
        return None
    if not is_app and any(found.stands for found in score.diagnostics):
        return "it passes with an error of the validator's"
    own = [check for check in score.assertions if check.hidden is None]
    variants = {check.hidden for check in score.assertions} - {None}
    is_whole = len(variants) == _count(case.get("hidden")) and len(own) in _numbers_of_checks(case)
    return None if is_whole else "it passes without all of its case's assertions"


def _numbers_of_checks(case: dict[str, Any]) -> set[int]:
    """With its steps, and without: before 0.3.0, a field of that name was stored and ignored."""
    assertions = _count(case.get("assertions"))
    return {assertions, assertions + _count(case.get("steps"))} - {0}


def _count(items: object) -> int:
    return len(items) if isinstance(items, list) else 0


def _unlike_its_reply(score: Score, exchanges: Sequence[Exchange]) -> str | None:
    if score.template and not _is_said(score.template, exchanges):
        return "its template is not in the reply"
    if score.passed and not (score.template and exchanges and exchanges[-1].turn.stop == "end"):
        return "it passes without a whole answer"
    return None


def _is_said(template: str, exchanges: Sequence[Exchange]) -> bool:
    """Extraction never edits, so a template is in the model's text, or in what it gave to a tool."""
    if template in "".join(exchange.turn.text for exchange in exchanges):
        return True
    given = [result.call.arguments for exchange in exchanges for result in exchange.results]
    return to_json(template)[1:-1] in to_json(given)
