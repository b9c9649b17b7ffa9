"""Finds, at no cost, every reason why a model cannot be asked: its key, its name or its lack of tools."""

import asyncio
import re
from collections.abc import Iterator

from bnevals_core.errors import TemporaryError
from bnevals_core.generation.provider import ModelInfo, Provider
from bnevals_core.generation.redact import Redactor
from bnevals_core.runs.live.entrants import Entrant, describe
from bnevals_core.runs.live.plan import Plan

_NO_API = (
    "A Claude Pro or Max subscription includes no API access. "
    "Ollama is the free way: --models ollama:MODEL needs no key."
)
_PREFLIGHT_SECONDS = 30
_PREFLIGHT_WAITS = (0.2, 0.5)


def _key_problems(entrants: list[Entrant]) -> Iterator[tuple[str, list[Entrant]]]:
    """Each key that cannot be used, and the models that therefore must not be contacted."""
    for name in dict.fromkeys(entrant.provider.key_name for entrant in entrants):
        users = [entrant for entrant in entrants if entrant.provider.key_name == name]
        holders = [entrant for entrant in users if entrant.provider.key and entrant.provider.needs_key]
        hosts = sorted({entrant.host for entrant in holders})
        if lacking := [entrant for entrant in users if entrant.lacks_key]:
            yield f"{name} is not set. It is needed by {', '.join(entrant.label for entrant in lacking)}.", lacking
        elif len(hosts) > 1:
            advice = "One key never goes to two hosts: give each host a run of its own."
            yield f"{name} would be sent to {' and '.join(hosts)}. {advice}", holders
        elif holders and not re.fullmatch(r"[!-~]+", holders[0].provider.key or ""):
            yield f"{name} holds a space or a character that no key has. Copy it again.", holders


async def look_up(provider: Provider) -> ModelInfo:
    """The provider's preflight, given a little patience."""
    async with asyncio.timeout(_PREFLIGHT_SECONDS):
        for wait in _PREFLIGHT_WAITS:
            try:
                return await provider.preflight()
            except TemporaryError as error:
                await asyncio.sleep(min(error.retry_after or wait, _PREFLIGHT_SECONDS / 3))
        return await provider.preflight()


async def _check(entrant: Entrant, plan: Plan, redactor: Redactor) -> str | None:
    try:
        info = await look_up(entrant.provider)
        learned = {"digest": info.digest, "details": info.details, "options": entrant.entry.options}
        entrant.entry = entrant.entry.model_copy(update=redactor.data(learned))
    except TimeoutError:
        return f"{entrant.label}: no answer within {_PREFLIGHT_SECONDS} s from {entrant.entry.endpoint}."
    except (Exception, SystemExit) as error:
        return f"{entrant.label}: {describe(error)}"
    if plan.mcp_delta and not info.supports_tools:
        return f"{entrant.label} does not support tools. Add --no-mcp-delta to ask it without them."
    return None


async def check(entrants: list[Entrant], plan: Plan, redactor: Redactor) -> list[str]:
    """Every problem with the keys and the models, found at no cost. Each entry gains what its service told."""
    barred = list(_key_problems(entrants))
    problems = [problem for problem, _ in barred]
    if any(entrant.lacks_key for entrant in entrants):
        problems.append(_NO_API)
    skipped = {entrant.label for _, users in barred for entrant in users}
    checks = [_check(entrant, plan, redactor) for entrant in entrants if entrant.label not in skipped]
    return problems + [problem for problem in await asyncio.gather(*checks) if problem]
