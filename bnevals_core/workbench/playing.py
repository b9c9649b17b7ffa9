"""Plays a case's steps in the sandbox, for a picture of the page and all that could be asserted about it."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bnevals_core.isolation.pool import Failure, awaited
from bnevals_core.model.framework import BASENATIVE, Framework
from bnevals_core.model.requests import Request
from bnevals_core.plugins.assertion import Assertion, Verdict
from bnevals_core.scoring.case import Case, validate_case
from bnevals_core.scoring.jobs import variants_of
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.support.errors import CorpusError
from bnevals_core.workbench.case_file import DATA

_ABOUT_A_STEP = re.compile(r"(?:hidden\[0\]\.)?steps\[(\d+)\](?:\.|: )(.*)", re.DOTALL)


class _Skipped(Assertion):
    """Stands in for a step that is unsound, or not yet there, so that the rest can be played."""

    type: str = "skipped"

    def needs(self) -> Sequence[Request]:
        return []

    def judge(self, answers: Sequence[Any]) -> Verdict:
        return Verdict(True, "", "")


@dataclass
class Script:
    """The data and the steps of a case, or of one of its hidden variants, however unfinished the case is."""

    fields: dict[str, Any]
    hidden: int | None = None

    def __post_init__(self) -> None:
        try:
            self._own = self.fields if self.hidden is None else dict(self.fields["hidden"][self.hidden])
        except (LookupError, TypeError, ValueError):
            raise CorpusError("The case has no such hidden variant.") from None
        self.steps: list[Any] = steps if isinstance(steps := self._own.get("steps"), list) else []
        self.unsound: dict[int, str] = {}
        """What is wrong with each step that is not played, by its index."""
        self._validate()

    def _validate(self) -> None:
        steps = [_Skipped() if index in self.unsound else step for index, step in enumerate(self.steps)]
        fields = {name: self.fields[name] for name in ("id", "kind", "prompt", "starter", *DATA) if name in self.fields}
        own = {name: self._own[name] for name in DATA if name in self._own} | {"steps": [*steps, _Skipped()]}
        try:
            self.case: Case = validate_case(
                fields | (own if self.hidden is None else {"steps": [_Skipped()], "hidden": [own]})
            )
        except CorpusError as error:
            self.skip(error.problems)

    def skip(self, problems: Sequence[str]) -> None:
        """Pass over the steps that these problems name. Raises `CorpusError` for any other problem."""
        found = {int(about[1]): about[2] for problem in problems if (about := _ABOUT_A_STEP.match(problem))}
        if others := [problem for problem in problems if not _ABOUT_A_STEP.match(problem)]:
            raise CorpusError(*others)
        if found.keys() <= self.unsound.keys():
            raise CorpusError(*problems)
        self.unsound |= found
        self._validate()

    def wire(self) -> dict[str, Any]:
        """As scoring sends it, with the steps as they are written too."""
        written = [None if index in self.unsound else step for index, step in enumerate(self.steps)]
        return variants_of(self.case)[-1] | {"written": written}

    def verdicts(self, answers: Sequence[Sequence[Any]]) -> list[dict[str, Any] | None]:
        """For each step, whether it held, or None if it was not reached."""
        steps = self.case.steps if self.hidden is None else self.case.hidden[0].steps
        verdicts: list[dict[str, Any] | None] = [None] * len(self.steps)
        for index, (step, answer) in enumerate(zip(steps[:-1], answers, strict=False)):
            try:
                verdict = step.judge(answer)
                verdicts[index] = {"passed": bool(verdict.passed), "found": verdict.found}
            except CorpusError as error:
                self.unsound[index] = str(error)
        for index, problem in self.unsound.items():
            verdicts[index] = {"passed": False, "problem": problem}
        return verdicts


async def _ask(scorer: Scorer, job: dict[str, Any], script: Script, answer: str, framework: Framework) -> Any:
    """The worker's reply, or a `Failure`. Only the sandbox can tell that a step's selector is unsound."""
    library = await asyncio.to_thread(scorer.library, framework) if script.case.kind == "app" else None
    while True:
        whole = {"dom": "browser", "answer": answer, "variant": script.wire(), **job}
        reply = await awaited(scorer.pool.submit(whole, lambda reply: reply, library))
        if isinstance(reply, Failure) or "problems" not in reply:
            return reply
        script.skip(reply["problems"])


async def play(
    scorer: Scorer,
    script: Script,
    answer: str,
    framework: Framework,
    *,
    at: int | None,
    scroll: float | None = None,
    against: Any = None,
) -> dict[str, Any]:
    """Each step's verdict, and the page after step `at`, where -1 is before the first.

    Its facts are marked if they changed in that step, and if they differ from `against`, the facts of another answer.
    """
    job = {"op": "workbench_play", "at": at, "scroll": scroll, "against": against}
    reply = await _ask(scorer, job, script, answer, framework)
    if isinstance(reply, Failure):
        reply = {"answers": [], "failure": reply.reason, "view": None, "facts": [], "notes": []}
    return {"verdicts": script.verdicts(reply.pop("answers")), **reply}


async def first_difference(scorer: Scorer, script: Script, answer: str, copy: str) -> int | None:
    """The first action after which a copy's page differs from the answer's, or -1 if it does from the start."""
    own = await play(scorer, script, answer, BASENATIVE, at=None)
    other = dict((await play(scorer, script, copy, BASENATIVE, at=None))["facts"])
    return next((index for index, facts in own["facts"] if other.get(index) != facts), None)


async def propose(scorer: Scorer, script: Script, answer: str) -> list[Any]:
    """The steps as they would have to be for the answer to pass. Those of a variant follow the case's own."""
    original = None if script.hidden is None else Script(script.fields).wire()
    reply = await _ask(scorer, {"op": "workbench_propose", "original": original}, script, answer, BASENATIVE)
    return [] if isinstance(reply, Failure) else list(reply["steps"])
