"""Records a suite: puts the same calls to two fresh servers and keeps what stays the same."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bnevals_core.plugins.rubric import ToolReply
from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.golden import Unrecordable, expectation
from bnevals_core.suites.reading import read_limited
from bnevals_core.suites.server.session import Session
from bnevals_core.suites.suite_file import MAX_FILE_BYTES, Inputs
from bnevals_core.suites.verdict import Answer
from bnevals_core.support import jsontext
from bnevals_core.support.values import Value

# Long enough for a clock that counts in seconds to move, so that it is not recorded as a constant.
_PAUSE = 1.05


class Skipped(Value):
    """A call that got no expectation."""

    case: str
    why: str
    detail: str = ""


class Recording(Value):
    """A suite that is ready to be written."""

    suite: dict[str, Any]
    skipped: list[Skipped]
    notes: list[str]

    def content(self) -> bytes:
        """The file."""
        return _as_file(self.suite)

    def skips(self) -> list[dict[str, str]]:
        """The `skipped` member of JSON output."""
        return [skip.model_dump(exclude={"detail"}) for skip in self.skipped]


def _as_file(suite: dict[str, Any]) -> bytes:
    return jsontext.encode(suite, indent=2) + b"\n"


def read_inputs(path: Path) -> Inputs:
    """The calls in a file."""
    with refusing(Code.RECORD_INPUTS_INVALID, path):
        return Inputs.model_validate(jsontext.parse_file(read_limited(path, MAX_FILE_BYTES)))


def record(session: Session, inputs: Inputs) -> Recording:
    """Make every call, and then every call again on a fresh server."""
    first = [session.call(call) for call in inputs.cases]
    session.reset()
    time.sleep(_PAUSE)
    recording = assemble(inputs, first, [session.call(call) for call in inputs.cases])
    return recording.model_copy(update={"notes": recording.notes + session.notes()})


def assemble(inputs: Inputs, first: Sequence[Answer], second: Sequence[Answer]) -> Recording:
    """The suite that two rounds of answers give."""
    cases: list[dict[str, Any]] = []
    suite = {"format": 1, "name": inputs.name, "cases": cases}
    skipped, notes = [], list[str]()
    # Sizes add up, so the file need not be written out again for each case.
    frame = len(_as_file({**suite, "cases": [0]})) - len("\n    0,")
    size = frame
    for call, one, other in zip(inputs.cases, first, second, strict=True):
        try:
            case = {"name": call.name, "tool": call.tool, "input": call.input, "expect": expectation(one, other)}
            growth = len(_as_file({**suite, "cases": [case]})) - frame
            if size + growth > MAX_FILE_BYTES:
                raise Unrecordable("reply-too-large", "the suite would pass 1 MiB")
        except Unrecordable as skip:
            skipped.append(Skipped(case=call.name, why=skip.why, detail=skip.detail))
            continue
        size += growth
        cases.append(case)
        notes += [f"{call.name}: {doubt}" for doubt in _doubts(case, one)]
    recording = Recording(suite=suite, skipped=skipped, notes=notes)
    if not cases:
        reasons = (f"  {skip.case}: {skip.why} {skip.detail}".rstrip() for skip in skipped)
        message = "Every case was skipped, so nothing was written."
        raise EvalError(Code.RECORD_EMPTY, message, *reasons, skipped=recording.skips())
    return recording


def _doubts(case: dict[str, Any], answer: Answer) -> Iterator[str]:
    """Ways in which a recorded case may check less, or last less long, than it seems to."""
    if isinstance(answer, ToolReply) and answer.other_blocks:
        yield "the reply has images or other blocks, and only its text is checked"
    if case["expect"]["error"]:
        yield "the tool returned an error, which is now what the case expects"
    expected, sent = (jsontext.encode(part).decode() for part in (case["expect"]["value"], case["input"]))
    if any(today in expected and today not in sent for today in datetime.now(UTC).strftime("%Y-%m-%d %A").split()):
        yield "the expectation holds today's date or weekday, so it may fail tomorrow"
