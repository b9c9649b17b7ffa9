"""Puts stored conversations through the sandbox again, many at a time. `rescore` and `verify` share it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from bnevals_core.corpus.case import Case
from bnevals_core.corpus.needs import require_assertion_types
from bnevals_core.corpus.reading import validate_case
from bnevals_core.errors import CorpusError
from bnevals_core.runs.blocking import wait_for
from bnevals_core.runs.records import Result
from bnevals_core.scoring.scorer import Scorer


def stored_cases(stored: Mapping[str, dict[str, Any]]) -> dict[str, Case]:
    """A run's own cases by id. Raises `RefusedError` if any cannot be used here, as for want of a plugin."""
    require_assertion_types(stored.values())
    cases, problems = {}, []
    for case_id, fields in stored.items():
        try:
            cases[case_id] = validate_case(fields)
        except CorpusError as error:
            problems += [f"The run's case {case_id!r}: {problem}" for problem in error.problems]
    if problems:
        raise CorpusError(*problems)
    return cases


def require_sound(cases: Mapping[str, Case], scorer: Scorer) -> None:
    """Refuse a run's own cases if this release finds faults in them that only the sandbox can see."""
    found = zip(cases, scorer.problems(cases.values()), strict=True)
    if problems := [f"The run's case {case_id!r}: {problem}" for case_id, its in found for problem in its]:
        raise CorpusError(*problems)


def for_each(results: Iterable[Result], work: Callable[[Result], Awaitable[None]], scorer: Scorer) -> None:
    """Do `work` on every result, with enough under way to keep the sandboxes busy."""
    queue = iter(results)

    async def drain() -> None:
        for result in queue:
            await work(result)

    async def together() -> None:
        await asyncio.gather(*(drain() for _ in range(scorer.window)))

    wait_for(together())


async def other_tool_answer(result: Result, scorer: Scorer) -> str | None:
    """The first tool that now answers a call of this conversation otherwise than it did."""
    for stored in (answer for exchange in result.exchanges for answer in exchange.results):
        fresh = await scorer.acall_tool(stored.call)
        # Which limit a runaway call meets first depends on the machine.
        both_ran_away = all(answer.text.startswith("The call failed:") for answer in (fresh, stored))
        if (fresh.text, fresh.is_error) != (stored.text, stored.is_error) and not both_ran_away:
            return stored.call.name
    return None
