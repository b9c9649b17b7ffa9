"""Puts stored conversations through the sandbox again, many at a time. `rescore` and `verify` share it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from bnevals_core.corpus.case import Case
from bnevals_core.corpus.reading import validate_case
from bnevals_core.errors import CorpusError
from bnevals_core.runs.blocking import wait_for
from bnevals_core.runs.records import Result
from bnevals_core.scoring.scorer import Scorer


def stored_cases(stored: Mapping[str, dict[str, Any]]) -> tuple[dict[str, Case], list[tuple[str, str]]]:
    """A run's own cases by id, and (id, problem) for any that cannot be used here, as for want of a plugin."""
    cases, problems = {}, []
    for case_id, fields in stored.items():
        try:
            cases[case_id] = validate_case(fields)
        except CorpusError as error:
            problems += [(case_id, problem) for problem in error.problems]
    return cases, problems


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
