"""Checks that this machine can do a run: the sandbox, the engine, keys, local servers and plugins."""

import asyncio
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from bnevals_core import plugins
from bnevals_core.errors import BnEvalsError, EngineError, ProviderError
from bnevals_core.files import to_json
from bnevals_core.generation.provider import Provider
from bnevals_core.isolation.backend import Isolation
from bnevals_core.scoring.agreement import ENGINE_KINDS, answers, disagreements
from bnevals_core.scoring.scorer import Scorer

_SERVER_SECONDS = 5


@dataclass(frozen=True)
class Finding:
    """One line of the report. A `note` stops only the runs that need the thing; a `FAIL` needs mending."""

    status: Literal["ok", "note", "FAIL"]
    subject: str
    text: str


def check_scoring(sandbox: str | None, isolation: Isolation, engine: str | None) -> Iterator[Finding]:
    """Start the sandbox, try one template in it, and compare a named engine with the bundled one."""
    try:
        with Scorer(sandbox=sandbox, isolation=isolation, engine=engine) as scorer:
            yield Finding("ok", "sandbox", f"{scorer.sandbox.name} {scorer.sandbox.version}")
            info = scorer.engine
            yield Finding("ok", "engine", f"{info.name} {info.version}, digest {info.digest[:12]}")
            yield _trial(scorer)
            if engine and info.name != "bundled":
                yield _agreement(scorer)
    except BnEvalsError as error:
        yield Finding("FAIL", "engine" if isinstance(error, EngineError) else "sandbox", str(error))


def _trial(scorer: Scorer) -> Finding:
    # Not a case, since that would need an assertion plugin, and any of those may be absent.
    row = {"template": "<p>{{ n + 1 }}</p>", "context": {"n": 41}, "state": {}, "steps": []}
    for kind, sign in zip(ENGINE_KINDS, ('"valid":true', "42", "42"), strict=True):
        answer = next(answers(scorer, kind, [row]))
        if answer.get("error") or sign not in to_json(answer):
            return Finding("FAIL", "scoring", f"a correct template did not {kind}: {to_json(answer)}")
    return Finding("ok", "scoring", "a template was validated, rendered and hydrated")


def _agreement(scorer: Scorer) -> Finding:
    with Scorer(sandbox=scorer.sandbox.name, engine="bundled") as bundled:
        found = disagreements(scorer, bundled)
    if not found:
        return Finding("ok", "agreement", "this engine and the bundled one agree on all the shipped vectors")
    heading = f"this engine and the bundled one disagree on {len(found)} of the shipped vectors"
    return Finding("note", "agreement", "\n".join([heading, *found]))


def check_keys() -> Iterator[Finding]:
    """Whether each provider's key is set. Its value is never shown."""
    for provider in _providers():
        if provider.key_name:
            is_set = bool(os.environ.get(provider.key_name, "").strip())
            text = f"{provider.key_name} is {'set' if is_set else 'not set'}"
            yield Finding("ok" if is_set else "note", provider.name, text)


def check_servers(urls: dict[str, str]) -> Iterator[Finding]:
    """Ask the providers that have a local server. One that is down fails only if `urls` names it."""
    providers = _providers()
    for name in urls.keys() - {provider.name for provider in providers}:
        yield Finding("FAIL", name, "this provider is not installed")
    for provider in providers:
        if provider.describe_server is Provider.describe_server:
            continue
        url = urls.get(provider.name)
        try:
            if line := asyncio.run(_describe(provider, url)):
                yield Finding("ok", provider.name, line)
        except ProviderError as error:
            yield Finding("FAIL" if url else "note", provider.name, str(error))
        except ValidationError as error:
            # Only the messages: pydantic's own wording quotes the input, and a URL can hold a password.
            problems = "; ".join(each["msg"].removeprefix("Value error, ") for each in error.errors())
            yield Finding("FAIL", provider.name, f"its address {problems}")
        except Exception as error:
            yield Finding("FAIL", provider.name, f"the plugin is broken ({type(error).__name__}: {error})")


async def _describe(provider: type[Provider], url: str | None) -> str | None:
    options = provider.Options.model_validate({"timeout": _SERVER_SECONDS, **({"base_url": url} if url else {})})
    server = provider("", options)
    try:
        return await server.describe_server()
    finally:
        await server.aclose()


def check_plugins() -> Iterator[Finding]:
    """Plugins that do not load, and names that two of them claim."""
    problems = [f"{each.name} ({each.origin}) is broken: {each.error}" for each in plugins.installed() if each.error]
    problems += [
        f"the {kind} {name!r} is claimed by {' and '.join(owner.name for owner in owners)}"
        for (kind, name), owners in plugins.claims().items()
        if len(owners) > 1
    ]
    yield from (Finding("FAIL", "plugins", problem) for problem in problems)
    if not problems:
        yield Finding("ok", "plugins", f"{len(plugins.installed())} loaded")


def _providers() -> list[type[Provider]]:
    claims = plugins.claims()
    return [plugins.provider(name) for name in plugins.names("provider") if len(claims["provider", name]) == 1]
