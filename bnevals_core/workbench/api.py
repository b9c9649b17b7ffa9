"""What the page can ask for. Each call takes and gives JSON."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, get_args

from pydantic import validate_call

from bnevals_core.corpus.check import CASES_A_TIER
from bnevals_core.model.framework import BASENATIVE
from bnevals_core.model.score import Score
from bnevals_core.plugins import loader
from bnevals_core.plugins.assertion import ActionAssertion
from bnevals_core.scoring.case import Case, Kind, Tier
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.support.errors import BnEvalsError, CorpusError, RefusedError
from bnevals_core.workbench import playing
from bnevals_core.workbench.case_file import Change
from bnevals_core.workbench.chat import Chat
from bnevals_core.workbench.checking import Checker
from bnevals_core.workbench.listing import Entry, Listing
from bnevals_core.workbench.playing import Script

Reply = dict[str, Any]


def _shown(path: Path | None) -> str | None:
    return str(path).removeprefix(f"{Path.cwd()}{os.sep}") if path else None


def _document(entry: Entry) -> Reply:
    return {
        "name": entry.name,
        "version": entry.version,
        "path": _shown(entry.draft.file),
        "fixture": _shown(entry.fixture),
        "parts": entry.text.parts | {"answer": entry.answer},
        "problems": entry.problems,
        "values": {name: entry.draft.fields.get(name) for name in ("context", "state")},
    }


def _score(score: Score) -> Reply:
    return score.model_dump(exclude={"html", "dom", "screenshot"})


def _sound(entry: Entry) -> Case:
    if entry.problems or entry.draft.case is None:
        raise CorpusError("Finish the case first.", *entry.problems)
    return entry.draft.case


class Api:
    """Pictures come from a scorer of their own, so that a click never waits behind the broken copies of a check."""

    def __init__(self, listing: Listing, viewer: Scorer, scorer: Scorer, checker: Checker, chat: Chat) -> None:
        self._listing, self._viewer, self._scorer, self._checker, self._chat = listing, viewer, scorer, checker, chat
        calls: list[Callable[..., Awaitable[Any]]] = [
            *(self.start, self.open, self.save, self.create),
            *(self.play, self.first_difference, self.propose, self.score, self.check),
            *(self.prompts, self.copied, self.reply),
        ]
        self.calls = {call.__name__: validate_call(call) for call in calls}

    async def _read(self, name: str) -> Entry:
        self._checker.stir()
        return await asyncio.to_thread(self._listing.read, name)

    def rows(self) -> dict[str, Reply]:
        """A row of the list for each case."""
        rows, owners = {}, dict[str | None, str]()
        for name, entry in self._listing.entries.items():
            known, fields = self._checker.known(entry) or {"state": "unchecked"}, entry.draft.fields
            twin = owners.setdefault(entry.draft.id or name, name)
            rows[name] = {
                **{field: str(fields.get(field) or "") for field in ("id", "tier", "kind")},
                "state": known["state"] if twin == name else "duplicate",
                "findings": len(known.get("findings", ())),
                "version": entry.version[:16],
            }
        return rows

    async def start(self) -> Reply:
        """What the page needs once."""
        types = {name: loader.assertion(name) for name in loader.names("assertion")}
        return {
            "corpus": str(self._listing.corpus),
            "tiers": get_args(Tier),
            "aim": CASES_A_TIER,
            "types": {name: "action" if issubclass(one, ActionAssertion) else "check" for name, one in types.items()},
        }

    async def open(self, name: str) -> Reply:
        """A case's parts."""
        return await asyncio.to_thread(_document, await self._read(name))

    async def save(self, name: str, changes: list[Change]) -> Reply:
        """Change a case. The reply has its text from just before too, to which undo returns."""
        self._checker.stop()
        self._checker.stir()
        before, saved = await asyncio.to_thread(self._listing.save, name, changes)
        return await asyncio.to_thread(_document, saved) | {"before": before.text.text}

    async def create(self, case_id: str, tier: Tier, kind: Kind, like: str | None = None) -> Reply:
        """Start a case, or duplicate one."""
        return _document(await asyncio.to_thread(self._listing.create, case_id, tier, kind, like))

    async def play(
        self,
        name: str,
        at: int,
        hidden: int | None = None,
        scroll: float | None = None,
        copy: str | None = None,
        arm: str | None = None,
    ) -> Reply:
        """The person's answer after a step. With a `copy`, that one too, and how the two differ."""
        entry = await self._read(name)
        script, other = Script(entry.draft.fields, hidden), None
        if copy is not None:
            framework = (await self._chat.arms())[0][arm].framework if arm else None
            other = await playing.play(self._viewer, script, copy, framework or BASENATIVE, at=at, scroll=scroll)
        against = None if other is None else other["view"]["facts"] if other["view"] else []
        own = await playing.play(
            self._viewer, script, entry.answer.strip(), BASENATIVE, at=at, scroll=scroll, against=against
        )
        return own | {"copy": other, "steps": script.steps}

    async def first_difference(self, name: str, copy: str) -> Reply:
        """The variant and the action after which a copy first differs from the answer, if it ever does."""
        entry = await self._read(name)
        for hidden in [None, *range(len(_sound(entry).hidden))]:
            script = Script(entry.draft.fields, hidden)
            if (at := await playing.first_difference(self._viewer, script, entry.answer.strip(), copy)) is not None:
                return {"hidden": hidden, "at": at}
        return {}

    async def propose(self, name: str, hidden: int | None = None) -> Reply:
        """New values for steps whose data has changed, for the person to confirm."""
        entry = await self._read(name)
        script = Script(entry.draft.fields, hidden)
        return {
            "steps": script.steps,
            "proposed": await playing.propose(self._viewer, script, entry.answer.strip()),
        }

    async def score(self, name: str) -> Reply:
        """The score of the person's answer. An unfinished case gets only the validator's diagnostics."""
        entry = await self._read(name)
        if entry.draft.case:
            return _score(await self._scorer.ascore(entry.answer.strip(), entry.draft.case))
        case = Script(entry.draft.fields).case
        return {} if case.kind == "app" else (await self._scorer.areview(entry.answer.strip(), case)).model_dump()

    async def check(self, name: str) -> Reply | None:
        """The case's state and findings."""
        return await self._checker.check(await self._read(name))

    async def prompts(self, name: str) -> Reply:
        """The exact prompt in each arm."""
        fields = (await self._read(name)).draft.fields
        case = Script(fields).case
        (arms, problems), prompts = await self._chat.arms(), await self._chat.prompts(case)
        return {
            "arms": [{"name": arm, "prompt": text, "tools": arms[arm].tool_names} for arm, text in prompts.items()],
            "problems": problems,
            "recordings": self._chat.recordings(),
        }

    async def copied(self, name: str) -> Reply:
        """The prompt has gone to the clipboard, so the next reply is a new draw."""
        self._chat.note_copy(Script((await self._read(name)).draft.fields).case)
        return {}

    async def reply(self, name: str, arm: str, prompt: str, text: str, recording: str | None = None) -> Reply:
        """Score a pasted reply. If it is to be recorded, that comes first, so that no score can decide it."""
        case = _sound(await self._read(name))
        asked, sample = (await self._chat.arms())[0].get(arm), None
        if asked is None or (await self._chat.prompts(case)).get(arm) != prompt:
            raise RefusedError("The case has changed since this prompt was copied. Copy it again.")
        if recording is not None:
            sample = self._chat.record(recording, case, asked, prompt, text)
        self._chat.note_score(case, text)
        try:
            score = await self._scorer.ascore_reply(text, case, framework=asked.framework)
        except BnEvalsError as error:
            if sample is None:
                raise
            return {"sample": sample, "score": None, "error": str(error)}
        return {"sample": sample, "score": _score(score)}
