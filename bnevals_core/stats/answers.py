"""What one model's answers in one arm were like, beside passing or failing."""

from collections import Counter
from typing import get_args

from pydantic import Field

from bnevals_core.generation.loop import Answered, Cause, Failed, Limit
from bnevals_core.model.arm import Arm
from bnevals_core.model.result import Result
from bnevals_core.model.score import Score, Stage
from bnevals_core.stats import mistakes
from bnevals_core.stats.mistakes import Mistake, MistakeCounter, Repair
from bnevals_core.stats.published import published
from bnevals_core.stats.spending import AttemptKind, Ledger, Spending
from bnevals_core.stats.statistics import share
from bnevals_core.store.run import Run
from bnevals_core.support.text import excerpt
from bnevals_core.support.values import Value
from bnevals_core.toolsets.engine import REFERENCE_TOOL

STAGES: tuple[Stage, ...] = get_args(Stage)

_LONGEST_MESSAGE = 1000
_SERVER_FAULT = "the arm's server crashed, hung or sent junk"


class ToolUse(Value):
    """How the scored answers used the tools."""

    answers: int
    """Those that made at least one call."""
    rate: float | None
    calls: dict[str, int]
    recovered_calls: int
    """Calls that the model wrote as plain text."""
    failed_calls: int
    """Calls to a tool on offer that gave an error, whether the tool's own, a crash, silence or junk."""
    read_reference: int
    """Answers to which a tool gave some of the language's reference."""


class ExtractionCounts(Value):
    """The scored answers whose template was not simply the only one in the last turn."""

    chose: int
    """Those with several templates to choose among."""
    earlier_turn: int
    tool_call: int


class ErrorCause(Value):
    """The faults of one kind."""

    message: str
    """Their kind or status, in our own words."""
    count: int
    said: str = Field(default="", exclude=True)
    """The first one's whole message, for the terminal. It may quote a server, so no report holds it."""


class Answers(Value):
    """Rates divide by the number of scored answers."""

    stages: dict[Stage, int]
    reached_assertions: set[str] = Field(exclude=True)
    """The cases in which an answer got as far as failing them."""
    mistakes: list[Mistake]
    validator_missed: int
    """Failed answers that the validator had accepted."""
    missed_mistakes: list[Mistake]
    """The mistakes of those."""
    repairs: list[Repair]
    drifted: int
    drift_rate: float | None
    """None where the framework is not BaseNative."""
    drift_by_framework: dict[str, int]
    idioms: list[Mistake]
    first_draft_drifted: int
    first_draft_drift_rate: float | None
    tool_use: ToolUse
    overruled: int
    """Answers in which a validator error was overruled as a known false alarm."""
    faults: dict[Cause, int]
    """Answers that failed at `generate`, by cause."""
    truncated: dict[Cause, int]
    """Those of them that ran into a limit."""
    to_raise: dict[Cause, str]
    """For a limit, the setting that the provider named."""
    extraction: ExtractionCounts
    error_causes: list[ErrorCause]
    doubt_causes: list[ErrorCause]
    """Of the doubtful attempts, and of the samples that the arm's server failed."""
    spending: Spending
    """On every sample, errors and lost draws included."""
    attempts: dict[AttemptKind, Spending]
    seconds: float
    """How long the models' turns took, added up."""


class _Causes:
    def __init__(self) -> None:
        self._first: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def add(self, kind: str, said: str) -> None:
        self._first.setdefault(kind, excerpt(said, _LONGEST_MESSAGE))
        self._counts[kind] += 1

    def commonest(self) -> list[ErrorCause]:
        return [ErrorCause(message=kind, count=n, said=self._first[kind]) for kind, n in self._counts.most_common()]


class AnswerCounter:
    """Takes results one at a time and keeps none, so that its size does not follow the conversations' length."""

    def __init__(self, run: Run, arm: Arm) -> None:
        self._run, self._arm = run, arm
        self._ledger = Ledger()
        self._errors, self._doubts = _Causes(), _Causes()
        self._mistakes, self._missed, self._idioms = MistakeCounter(), MistakeCounter(), MistakeCounter()
        self._repairs: Counter[tuple[str, bool | None]] = Counter()
        self._stages: Counter[Stage | None] = Counter()
        self._frameworks, self._calls, self._faults = Counter[str](), Counter[str](), Counter[Cause]()
        self._sources = Counter[str]()
        self._to_raise: dict[Cause, str] = {}
        self._reached_assertions: set[str] = set()
        self._seconds = 0.0
        self._drifted = self._first_draft_drifted = self._overruled = self._validator_missed = self._chose = 0
        self._used_tools = self._recovered = self._failed_calls = self._read_reference = 0

    def add(self, stored: Result) -> None:
        # A summary goes into every report, so it quotes only what any of them may show.
        result = published(self._run, stored)
        self._ledger.add(result)
        self._seconds += result.seconds
        for attempt, as_stored in zip(result.attempts, stored.attempts, strict=True):
            if attempt.is_doubtful:
                self._doubts.add(attempt.message, as_stored.message)
        if result.server_fault:
            self._doubts.add(_SERVER_FAULT, _SERVER_FAULT)
        if result.score is None:
            self._errors.add(result.error or "not answered", stored.error or "")
            return
        self._add_score(result, result.score)
        self._add_conversation(result)

    def _add_score(self, result: Result, score: Score) -> None:
        self._stages[score.failed_at] += 1
        if score.failed_at == "assertions":
            self._reached_assertions.add(result.id)
        self._chose += score.candidates > 1
        self._overruled += any(found.overruled and found.severity == "error" for found in score.diagnostics)
        self._first_draft_drifted += bool(result.first_draft_drift)
        if score.drift:
            self._drifted += 1
            self._frameworks.update(score.drift)
            self._idioms.add(result.id, mistakes.idioms_in(score))
        found = mistakes.mistakes_in(self._run, result)
        self._mistakes.add(result.id, found)
        if mistakes.validator_accepted(self._run, result):
            self._validator_missed += 1
            self._missed.add(result.id, found)

    def _add_conversation(self, result: Result) -> None:
        end = mistakes.ending(self._run, result)
        if isinstance(end, Failed):
            self._faults[end.cause] += 1
            if setting := result.exchanges[-1].turn.to_raise:
                self._to_raise[end.cause] = setting
        elif isinstance(end, Answered):
            self._sources[end.source] += 1
        # A call counts once it was run, so those of a turn that was cut off or came after the last round do not.
        if replies := [reply for step in result.exchanges for reply in step.results]:
            arm = self._arm
            self._used_tools += 1
            self._calls.update(reply.call.name for reply in replies)
            self._recovered += sum(len(step.results) for step in result.exchanges if step.recovered)
            self._failed_calls += sum(reply.is_error and reply.call.name in arm.tool_names for reply in replies)
            self._read_reference += any(one.call.name == REFERENCE_TOOL and not one.is_error for one in replies)
            self._repairs.update(mistakes.repairs_in(result, end, arm))

    def answers(self) -> Answers:
        """What the results so far add up to."""
        scored = self._stages.total()
        could_drift = 0 if self._arm.is_control else scored
        return Answers(
            stages={stage: self._stages[stage] for stage in STAGES},
            reached_assertions=self._reached_assertions,
            mistakes=self._mistakes.commonest(),
            validator_missed=self._validator_missed,
            missed_mistakes=self._missed.commonest(),
            repairs=mistakes.repair_counts(self._repairs),
            drifted=self._drifted,
            drift_rate=share(self._drifted, could_drift),
            drift_by_framework=dict(self._frameworks.most_common()),
            idioms=self._idioms.commonest(),
            first_draft_drifted=self._first_draft_drifted,
            first_draft_drift_rate=share(self._first_draft_drifted, could_drift),
            tool_use=ToolUse(
                answers=self._used_tools,
                rate=share(self._used_tools, scored),
                calls=dict(self._calls.most_common()),
                recovered_calls=self._recovered,
                failed_calls=self._failed_calls,
                read_reference=self._read_reference,
            ),
            overruled=self._overruled,
            faults=dict(self._faults.most_common()),
            truncated={limit: count for limit, count in self._faults.items() if limit in get_args(Limit)},
            to_raise=self._to_raise,
            extraction=ExtractionCounts(
                chose=self._chose, earlier_turn=self._sources["earlier_turn"], tool_call=self._sources["tool_call"]
            ),
            error_causes=self._errors.commonest(),
            doubt_causes=self._doubts.commonest(),
            spending=self._ledger.total(),
            attempts=self._ledger.by_kind(),
            seconds=self._seconds,
        )
