"""Records a suite: asks two fresh servers, keeps what stays the same, and replays that on a third."""

import asyncio
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import Any

from bnevals_core.model.conversation import ToolResult
from bnevals_core.suites.caller import Answer, Caller
from bnevals_core.suites.changing_text import NO_CLOCK, Clock, clock_between
from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.expectations import Expectation, Unrecordable, expectation, usable
from bnevals_core.suites.report import beyond_nimbus_note
from bnevals_core.suites.scoring import run_suites
from bnevals_core.suites.suite_file import MAX_CASES, MAX_FILE_BYTES, MAX_FILES, Call, Inputs, parse_suite, suite_names
from bnevals_core.support import jsontext
from bnevals_core.support.values import Value
from bnevals_core.toolsets.replies import NoReply

DEFAULT_OUT = "evals/golden.eval.json"
_OUT_NAME = re.compile(r"evals/(?!(?i:con|prn|aux|nul|com\d|lpt\d)\.)[^/:\x00-\x1f\x7f]+\.eval\.json")
# Long enough for a clock that counts in seconds to move, so that it is not recorded as a constant.
_PAUSE = 1.05
_MAX_REPLAYS = 20
_DURATION = re.compile(r'(?i)[0-9] ?ms\b|(elapsed|took|latency|duration)\w*\\?"?:? ?[0-9]')


class Skipped(Value):
    """A call that got no expectation."""

    case: str
    why: str
    detail: str = ""


class Recording(Value):
    """A recorded suite."""

    id: str = ""
    version: str | None = None
    file: str = ""
    """Where it was written, relative to the package."""
    suite: dict[str, Any]
    skipped: list[Skipped]
    notes: list[str]

    def content(self) -> bytes:
        """The file."""
        return _as_file(self.suite)

    def document(self) -> dict[str, Any]:
        """What `--json` prints."""
        header = {"ok": True, "extensionId": self.id, "version": self.version, "file": self.file}
        return {**header, "suite": self.suite, "skipped": _skips(self.skipped), "notes": self.notes}


def _as_file(suite: dict[str, Any]) -> bytes:
    return jsontext.encode(suite, indent=2) + b"\n"


def _skips(skipped: Sequence[Skipped]) -> list[dict[str, str]]:
    return [skip.model_dump(exclude={"detail"}) for skip in skipped]


class SuiteDraft:
    """A suite in the making. Each call has an expectation or a reason for having none, by its name."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.expected: dict[str, Expectation] = {}
        self.skipped: dict[str, Unrecordable] = {}
        self.errors: dict[str, bool] = {}
        """Whether it gave an error, for each call that could serve to set up later ones."""

    def add(self, call: Call, first: Answer, second: Answer, clock: Clock = NO_CLOCK) -> None:
        """Take in both answers to a call."""
        if isinstance(first, ToolResult) and isinstance(second, ToolResult) and first.is_error == second.is_error:
            self.errors[call.name] = first.is_error
        try:
            self.expected[call.name] = expectation(first, second, clock, is_listing=bool(call.list))
        except Unrecordable as skip:
            self.skipped[call.name] = skip

    def skip(self, name: str, reason: Unrecordable) -> None:
        """Take a call's expectation away. One that has none is no longer used to set up."""
        if self.expected.pop(name, None):
            self.skipped[name] = reason
        else:
            del self.errors[name]

    def spare_before(self, name: str) -> set[str]:
        """The calls before one that have no expectation, but may have changed the server's state."""
        names = [call.name for call in self.inputs.cases]
        return {earlier for earlier in names[: names.index(name)] if earlier in self.errors} - self.expected.keys()

    def undone(self) -> set[str]:
        """The skipped calls that may undo each other before a case, as `add` and then `clear` do.

        The case passes without them all, so no replay would show that it checks them.
        """
        names = [call.name for call in self.inputs.cases]
        spare = self.spare_before(max(self.expected, key=names.index, default=names[0]))
        # A call that says nothing is made for its effect.
        silent = [name for name in spare if self.skipped[name].why == "empty-reply"]
        last = max(silent, key=names.index, default=names[0])
        return {last, *earlier} if (earlier := self.spare_before(last)) else set()

    def recording(self, setups: set[str]) -> Recording:
        """The suite as it stands, with the calls named in `setups` kept for their effect. Raises if it is empty."""
        cases: list[dict[str, Any]] = []
        suite = {"format": 1, "name": self.inputs.name, "cases": cases}
        notes = []
        # Sizes add up, so the file need not be written out again for each case.
        size = frame = len(_as_file({**suite, "cases": [0]})) - len("\n    0,")
        for call in self.inputs.cases:
            if call.name in setups:
                why = f"kept to set up later cases, and its reply is not checked ({self.skipped[call.name].why})"
                expected = Expectation({"rubric": "setup", "error": self.errors[call.name]}, [why])
            elif call.name in self.expected:
                expected = self.expected[call.name]
            else:
                continue
            case = {**call.written(), "expect": expected.expect}
            if size + (growth := len(_as_file({**suite, "cases": [case]})) - frame) > MAX_FILE_BYTES:
                self.skip(call.name, Unrecordable("reply-too-large", "the suite would pass 1 MiB"))
                continue
            size += growth
            cases.append(case)
            notes += [f"{call.name}: {doubt}" for doubt in (*expected.doubts, *_doubts(case, self.errors[call.name]))]
        kept = {case["name"] for case in cases}
        left = ((call.name, self.skipped[call.name]) for call in self.inputs.cases if call.name not in kept)
        skipped = [Skipped(case=name, why=skip.why, detail=skip.detail) for name, skip in left]
        if not self.expected:
            reasons = (f"  {skip.case}: {skip.why} {skip.detail}".rstrip() for skip in skipped)
            message = "Every case was skipped, so nothing was written."
            raise EvalError(Code.RECORD_EMPTY, message, *reasons, skipped=_skips(skipped))
        return Recording(suite=suite, skipped=skipped, notes=notes)


def _doubts(case: dict[str, Any], is_error: bool) -> Iterator[str]:
    """Ways in which a recorded case may be wrong, or last less long than it seems to."""
    if is_error:
        yield "the server returned an error, which is now what the case expects"
    expected, sent = (jsontext.encode(part).decode() for part in (case["expect"], case | {"expect": None}))
    # What a listing says of a year or a duration is a description.
    if "list" in case:
        return
    if any(now in expected and now not in sent for now in datetime.now(UTC).strftime("%Y %A").split()):
        yield "the expectation holds this year or today's weekday, so it may fail on another day"
    if _DURATION.search(expected):
        yield "the expectation may hold how long a call took, so it may fail on another machine"


async def record(caller: Caller, inputs: Inputs) -> Recording:
    """A suite that has passed in full on a fresh server."""
    calls = [
        call.model_copy(update={"input": caller.relocated(call.input)}) if call.input else call for call in inputs.cases
    ]
    moved = [call.name for call, typed in zip(calls, inputs.cases, strict=True) if call != typed]
    draft = SuiteDraft(inputs.model_copy(update={"cases": calls}))
    began = datetime.now(UTC)
    first = await _first_answers(caller, draft)
    await asyncio.sleep(_PAUSE)
    await caller.begin_run()
    calls_again = [call for call in calls if call.name in first]
    second = [await caller.call(call, may_be_invalid=True) for call in calls_again]
    clock = clock_between(
        began, datetime.now(UTC), jsontext.encode([[call.input, call.resource] for call in calls]).decode()
    )
    for call, answer in zip(calls_again, second, strict=True):
        draft.add(call, first[call.name], answer, clock)
    recording, beyond_nimbus = await _replayed(caller, draft)
    notes = [*recording.notes, *(f"{name}: a path in its input was changed to the server's own" for name in moved)]
    went_wrong = bool(recording.skipped) or any(draft.errors.values())
    notes += [*beyond_nimbus_note(beyond_nimbus), *caller.notes(with_hints=went_wrong)]
    return recording.model_copy(update={"notes": notes})


async def _first_answers(caller: Caller, draft: SuiteDraft) -> dict[str, Answer]:
    """A call that fails is left out, and the round begun again: the others would have seen its effect or a restart."""
    while True:
        await caller.begin_run()
        answers, is_spoilt = dict[str, Answer](), False
        for call in (call for call in draft.inputs.cases if call.name not in draft.skipped):
            answer = await caller.call(call, may_be_invalid=True)
            if isinstance(answer, ToolResult) and not answer.is_error and call in caller.invalid_inputs:
                answer = NoReply("bad-reply", "the input breaks the tool's inputSchema, and the tool gave no error")
            try:
                answers[call.name] = usable(answer)
            except Unrecordable as skip:
                draft.skipped[call.name] = skip
                is_spoilt |= isinstance(answer, NoReply) and answer.reason != "unknown-tool"
        if not (is_spoilt and answers):
            return answers


async def _replayed(caller: Caller, draft: SuiteDraft) -> tuple[Recording, list[str]]:
    """Where a case fails, the skipped calls before it are put back. If it fails even so, it is skipped itself."""
    setups = draft.undone()
    for _ in range(_MAX_REPLAYS):
        recording = draft.recording(setups)
        report = await run_suites(caller, {"": parse_suite("The recording", recording.content())})
        if not (failed := [result for result in report.results if not result.passed]):
            return recording, report.beyond_nimbus
        if more := draft.spare_before(failed[0].case) - setups:
            setups |= more
            continue
        # A later failure may yet be mended by putting calls back.
        for result in (result for result in failed if draft.spare_before(result.case) <= setups):
            draft.skip(result.case, Unrecordable("replay-differs", f"{result.reason}\n{result.detail}".strip()))
        setups = draft.undone()
    message = f"The answers still changed after {_MAX_REPLAYS} replays, so nothing was written. Record fewer calls."
    raise EvalError(Code.RECORD_UNSTABLE, message)


def check_destination(folder: Path, out: str, *, force: bool) -> str:
    """`out` as a name inside the package, if a suite may be written there."""
    name = PureWindowsPath(out).as_posix()
    path = folder / name
    with refusing(Code.RECORD_OUT_INVALID, out):
        if not _OUT_NAME.fullmatch(name):
            raise ValueError("--out should be evals/<name>.eval.json, which is taken to be inside the package")
        if not folder.is_dir():
            raise ValueError(f"cannot be written into {folder}, which is not a folder")
        if path.parent.is_symlink() or path.is_symlink():
            raise ValueError("is reached through a symbolic link")
        if path.exists() and not path.is_file():
            raise ValueError("is not a regular file")
        if path.exists() and not force:
            raise ValueError("already exists; --force replaces it")
        if not os.access(path.parent if path.parent.exists() else folder, os.W_OK):
            raise ValueError("cannot be written")
    return name


def check_room(files: Mapping[str, bytes], name: str, inputs: Inputs) -> list[str]:
    """Refuse a suite that would take the package past its limits. Returns a note on each broken suite beside it."""
    sizes, notes = [len(inputs.cases)], []
    for sibling in suite_names(files):
        try:
            if sibling != name:
                sizes.append(len(parse_suite(sibling, files[sibling]).cases))
        except EvalError as error:
            notes.append(f"the package cannot be scored until this is mended: {error.problems[0]}")
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_CASES:
        raise EvalError(
            Code.RECORD_OUT_INVALID,
            f"{name} would make {len(sizes)} suites of {sum(sizes)} cases; the limits are {MAX_FILES} and {MAX_CASES}.",
        )
    return notes
