"""Runs `corpus check` on one case at a time: the one that is open first, and the rest when there is time."""

import asyncio
from collections.abc import Callable
from concurrent.futures import CancelledError
from threading import Event
from typing import Any

from bnevals_core.corpus.check import check_case
from bnevals_core.corpus.drafts import read_draft
from bnevals_core.corpus.flaws import Flaw
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.support.errors import BnEvalsError
from bnevals_core.workbench.listing import Entry, Listing

# The other cases wait for so long a pause, since a click's picture needs the same cores.
_PAUSE_SECONDS = 3.0


def _finding(flaw: Flaw) -> dict[str, Any]:
    # Most findings are of this kind, and the page's column is narrow.
    message = f"still passes if you {flaw.detail}" if flaw.kind == "mutant" else flaw.message
    message = message.replace("its fixture", "your answer", 1)
    return {"kind": flaw.kind, "name": flaw.name, "message": message, "copy": flaw.template}


def _check(entry: Entry, scorer: Scorer, stop: Event) -> dict[str, Any]:
    draft = read_draft(entry.draft.file, entry.text.text, scorer)
    if draft.problems or draft.case is None:
        return {"state": "broken", "problems": draft.problems}
    try:
        checked = check_case(draft.case, entry.answer.strip(), scorer, stop=stop)
    except BnEvalsError as error:
        return {"state": "broken", "problems": [str(error)]}
    kinds = {flaw.kind for flaw in checked.findings}
    return {
        "state": "fails" if "fixture" in kinds else "findings" if kinds else "ready",
        "findings": list(map(_finding, checked.findings)),
        "copies": checked.mutants,
    }


class Checker:
    """Remembers the findings of each case until its files change. `changed` is called when there are new ones."""

    def __init__(self, listing: Listing, scorer: Scorer, changed: Callable[[], None]) -> None:
        self._listing, self._scorer, self._changed = listing, scorer, changed
        self._results: dict[str, tuple[str, dict[str, Any]]] = {}
        self._stop = Event()
        self._awaited = 0
        self._stirred = asyncio.Event()

    def known(self, entry: Entry) -> dict[str, Any] | None:
        """The case's state and findings, or None if it must be checked first."""
        if entry.is_unfinished and not entry.unreadable:
            return {"state": "draft"}
        if entry.problems:
            return {"state": "broken", "problems": entry.problems}
        if not entry.answer.strip():
            return {"state": "unanswered"}
        version, result = self._results.get(entry.name, ("", None))
        return result if version == entry.version else None

    async def check(self, entry: Entry) -> dict[str, Any] | None:
        """The same, checking it now in place of any other. None if a later check took its place."""
        if known := self.known(entry):
            return known
        self._awaited += 1
        try:
            return await self._run(entry)
        finally:
            self._awaited -= 1
            self.stir()

    async def _run(self, entry: Entry) -> dict[str, Any] | None:
        self._stop.set()
        stop = self._stop = Event()

        def run() -> dict[str, Any] | None:
            try:
                return _check(entry, self._scorer, stop)
            except CancelledError:
                return None

        if result := await asyncio.to_thread(run):
            self._results[entry.name] = entry.version, result
            self._changed()
        return result

    def stir(self) -> None:
        """Say that the person is at work, or that a file has changed."""
        self._stirred.set()
        if not self._awaited:
            self._stop.set()

    def stop(self) -> None:
        """End the check that is under way."""
        self._stop.set()

    async def check_the_rest(self) -> None:
        """For ever, check each case whose state is not known."""
        while True:
            await self._stirred.wait()
            self._stirred.clear()
            await asyncio.sleep(_PAUSE_SECONDS)
            for entry in list(self._listing.entries.values()):
                if self._stirred.is_set() or self._awaited:
                    break
                if not self.known(entry):
                    try:
                        await self._run(entry)
                    except BnEvalsError:
                        break  # The sandbox's fault shows when a case is opened.
