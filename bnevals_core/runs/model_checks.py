"""Finds, at no cost, every reason why a model cannot be asked: its key, its name or its lack of tools."""

import asyncio
import re
from collections.abc import Iterator

from bnevals_core.generation.redact import Redactor
from bnevals_core.plugins.provider import ModelInfo, Provider
from bnevals_core.runs.models import LiveModel, describe
from bnevals_core.runs.plan import Plan
from bnevals_core.support.errors import TemporaryError

_NO_API = (
    "A Claude Pro or Max subscription includes no API access. "
    "Ollama is the free way: --models ollama:MODEL needs no key."
)
_PREFLIGHT_SECONDS = 30
_PREFLIGHT_WAITS = (0.2, 0.5)


def _key_problems(models: list[LiveModel]) -> Iterator[tuple[str, list[LiveModel]]]:
    """Each key that cannot be used, and the models that therefore must not be contacted."""
    for name in dict.fromkeys(model.provider.key_name for model in models):
        users = [model for model in models if model.provider.key_name == name]
        holders = [model for model in users if model.provider.key and model.provider.needs_key]
        hosts = sorted({model.host for model in holders})
        if lacking := [model for model in users if model.lacks_key]:
            yield f"{name} is not set. It is needed by {', '.join(model.label for model in lacking)}.", lacking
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


async def _check(model: LiveModel, plan: Plan, redactor: Redactor) -> str | None:
    try:
        info = await look_up(model.provider)
        learned = {"digest": info.digest, "details": info.details, "options": model.entry.options}
        model.entry = model.entry.model_copy(update=redactor.data(learned))
    except TimeoutError:
        return f"{model.label}: no answer within {_PREFLIGHT_SECONDS} s from {model.entry.endpoint}."
    except (Exception, SystemExit) as error:
        return f"{model.label}: {describe(error)}"
    if plan.mcp_delta and not info.supports_tools:
        return f"{model.label} does not support tools. Add --no-mcp-delta to ask it without them."
    return None


async def check(models: list[LiveModel], plan: Plan, redactor: Redactor) -> list[str]:
    """Every problem with the keys and the models, found at no cost. Each entry gains what its service told."""
    barred = list(_key_problems(models))
    problems = [problem for problem, _ in barred]
    if any(model.lacks_key for model in models):
        problems.append(_NO_API)
    skipped = {model.label for _, users in barred for model in users}
    checks = [_check(model, plan, redactor) for model in models if model.label not in skipped]
    return problems + [problem for problem in await asyncio.gather(*checks) if problem]
