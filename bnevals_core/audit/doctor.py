"""Checks that this machine can do a run: the sandbox, the engine, the browser, keys, local servers and plugins."""

import asyncio
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pydantic import ValidationError

from bnevals_core.isolation.sandbox import Sandbox
from bnevals_core.model.sandboxes import Isolation
from bnevals_core.plugins import loader
from bnevals_core.plugins.provider import Provider
from bnevals_core.scoring.agreement import ENGINE_KINDS, answers, disagreements
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.support.errors import BnEvalsError, EngineError, NoSandboxError, ProviderError
from bnevals_core.support.files import to_json
from bnevals_core.support.validation import problems_of

_SERVER_SECONDS = 5
# Not a case, since that would need an assertion plugin, and any of those may be absent.
_TRIAL = {"template": "<p>{{ n + 1 }}</p>", "context": {"n": 41}, "state": {}, "steps": []}


@dataclass(frozen=True)
class Diagnosis:
    """One line of the report. A `note` stops only the runs that need the thing; a `FAIL` needs mending."""

    status: Literal["ok", "note", "FAIL"]
    subject: str
    text: str


def check_scoring(sandbox: str | None, isolation: Isolation, engine: str | None) -> Iterator[Diagnosis]:
    """Start the sandbox, try one template in it and in the browser, and compare a named engine with the bundled one."""
    try:
        with Scorer(walls := Sandbox(sandbox, isolation, engine)) as scorer:
            yield Diagnosis("ok", "sandbox", f"{scorer.sandbox.name} {scorer.sandbox.version}")
            info = scorer.engine
            yield Diagnosis("ok", "engine", f"{info.name} {info.version}, digest {info.digest[:12]}")
            yield _trial(scorer)
            yield _browser_trial(walls)
            if engine and info.name != "bundled":
                yield _agreement(scorer)
    except BnEvalsError as error:
        yield Diagnosis("FAIL", "engine" if isinstance(error, EngineError) else "sandbox", str(error))


def _trial(scorer: Scorer) -> Diagnosis:
    for kind, sign in zip(ENGINE_KINDS, ('"valid":true', "42", "42"), strict=True):
        answer = next(answers(scorer, kind, [_TRIAL]))
        if answer.get("error") or sign not in to_json(answer):
            return Diagnosis("FAIL", "scoring", f"a correct template did not {kind}: {to_json(answer)}")
    return Diagnosis("ok", "scoring", "a template was validated, rendered and hydrated")


def _browser_trial(sandbox: Sandbox) -> Diagnosis:
    try:
        version = sandbox.browser()
    except NoSandboxError as error:
        return Diagnosis("note", "browser", str(error))
    answer = next(answers(Scorer(sandbox, dom="browser"), "hydrate", [_TRIAL]))
    if answer.get("error") or "42" not in to_json(answer):
        return Diagnosis("FAIL", "browser", f"Chromium {version} did not hydrate a correct template: {to_json(answer)}")
    return Diagnosis("ok", "browser", f"Chromium {version} hydrated it too")


def _agreement(scorer: Scorer) -> Diagnosis:
    with Scorer(sandbox=scorer.sandbox.name, engine="bundled") as bundled:
        found = disagreements(scorer, bundled)
    if not found:
        return Diagnosis("ok", "agreement", "this engine and the bundled one agree on all the shipped vectors")
    heading = f"this engine and the bundled one disagree on {len(found)} of the shipped vectors"
    return Diagnosis("note", "agreement", "\n".join([heading, *found]))


def check_keys() -> Iterator[Diagnosis]:
    """Whether each provider's key is set. Its value is never shown."""
    for provider in loader.providers():
        if provider.key_name:
            is_set = bool(os.environ.get(provider.key_name, "").strip())
            text = f"{provider.key_name} is {'set' if is_set else 'not set'}"
            yield Diagnosis("ok" if is_set else "note", provider.name, text)


def _has_server(provider: type[Provider]) -> bool:
    return provider.describe_server is not Provider.describe_server


def server_flags() -> dict[str, loader.Flag]:
    """The flags that give the address of a provider's local server."""
    return {
        name: flag
        for name, flag in loader.flags().items()
        if any(_has_server(taker) and taker.run_options[name] == "base_url" for taker in flag.providers)
    }


def check_servers(urls: dict[str, str]) -> Iterator[Diagnosis]:
    """Ask the providers that have a local server. One that is down fails only if its address was given.

    `urls` holds the addresses under the names of `server_flags`.
    """
    for provider in filter(_has_server, loader.providers()):
        url = next((urls[option] for option in provider.run_options if option in urls), None)
        try:
            if line := asyncio.run(_describe(provider, url)):
                yield Diagnosis("ok", provider.name, line)
        except ProviderError as error:
            yield Diagnosis("FAIL" if url else "note", provider.name, str(error))
        except ValidationError as error:
            yield Diagnosis("FAIL", provider.name, f"its address {problems_of(error)[0].removeprefix('base_url: ')}")
        except Exception as error:
            yield Diagnosis("FAIL", provider.name, f"the plugin is broken ({type(error).__name__}: {error})")


async def _describe(provider: type[Provider], url: str | None) -> str | None:
    options = provider.Options.model_validate({"timeout": _SERVER_SECONDS, **({"base_url": url} if url else {})})
    server = provider("", options)
    try:
        return await server.describe_server()
    finally:
        await server.aclose()


def check_plugins() -> Iterator[Diagnosis]:
    """Plugins that do not load, and names that two of them claim."""
    problems = [f"{each.name} ({each.origin}) is broken: {each.error}" for each in loader.installed() if each.error]
    problems += [
        f"the {kind} {name!r} is claimed by {' and '.join(owner.name for owner in owners)}"
        for (kind, name), owners in loader.claims().items()
        if len(owners) > 1
    ]
    yield from (Diagnosis("FAIL", "plugins", problem) for problem in problems)
    if not problems:
        yield Diagnosis("ok", "plugins", f"{len(loader.installed())} loaded")
