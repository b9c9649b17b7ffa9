"""Turns a plan's model names into providers that are ready to ask, and finds every reason why one is not."""

import asyncio
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr, ValidationError

from bnevals_core import plugins
from bnevals_core.errors import BnEvalsError, RefusedError, TemporaryError
from bnevals_core.files import digest
from bnevals_core.generation.http import is_loopback, without_credentials
from bnevals_core.generation.provider import ModelInfo, Provider
from bnevals_core.generation.redact import Redactor, plain_query, url_secrets
from bnevals_core.runs.plan import Plan
from bnevals_core.runs.questions import model_key
from bnevals_core.runs.records import ModelEntry

_SPEC = re.compile(r"(?P<provider>[^:@/]+):(?P<name>.+?)(?:@(?P<url>https?://.*))?", re.I | re.S)
_SECRET_FIELD = re.compile(r"(^|[_-]|api)(key|token|secret|password|headers|authorization)$", re.I)
_NO_API = (
    "A Claude Pro or Max subscription includes no API access. "
    "Ollama is the free way: --models ollama:MODEL needs no key."
)
_PREFLIGHT_SECONDS = 30
_PREFLIGHT_WAITS = (0.2, 0.5)


@dataclass
class Entrant:
    """One model of a run."""

    entry: ModelEntry
    provider: Provider

    @property
    def label(self) -> str:
        return self.entry.label

    @property
    def host(self) -> str:
        """Its scheme, host and port."""
        parts = urlsplit(self.entry.endpoint or "")
        return f"{parts.scheme}://{parts.netloc.lower()}"

    @property
    def server(self) -> str:
        """As `host`, but all the names of this machine are one."""
        return f"localhost:{urlsplit(self.host).port}" if is_loopback(self.host) else self.host

    @property
    def lacks_key(self) -> bool:
        return self.provider.needs_key and not self.provider.key


def _key(provider: type[Provider]) -> str | None:
    # A key pasted into a file or a CI secret often brings a line break with it.
    return os.environ.get(provider.key_name or "", "").strip() or None


def _strings(value: Any, *, only_secrets: bool = False) -> Iterator[str]:
    """The strings in some options, or only those under a name such as `api_key`, at any depth."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(item, only_secrets=only_secrets and not _SECRET_FIELD.search(str(name)))
    elif isinstance(value, str | SecretStr) and not only_secrets:
        yield value if isinstance(value, str) else value.get_secret_value()


def redactor_for(plan: Plan, entrants: list[Entrant]) -> Redactor:
    """A redactor that knows the key of every installed provider, and each credential in the plan."""
    offered = [(kind, offer) for plugin in plugins.installed() for (kind, _), offer in plugin.offers.items()]
    secrets = [_key(offer) or "" for kind, offer in offered if kind == "provider"]
    secrets += _strings(plan.options, only_secrets=True)
    urls = [*plan.models, plan.base_url, plan.ollama_url, *_strings(plan.options)]
    urls += [entrant.provider.endpoint for entrant in entrants]
    return Redactor([*secrets, *(secret for url in urls if url for secret in url_secrets(url))])


def _options(plan: Plan, provider: str, url: str | None) -> dict[str, Any]:
    flags: dict[str, Any] = plan.model_dump(include={"max_tokens", "temperature", "seed", "timeout"})
    if provider == "ollama":
        flags |= {"base_url": plan.ollama_url, "num_ctx": plan.num_ctx}
    if provider == "openaiCompatible":
        flags |= {"base_url": plan.base_url}
    given = {name: value for name, value in flags.items() if value is not None}
    return given | plan.options.get(provider, {}) | ({"base_url": url} if url else {})


def _entrant(spec: str, plan: Plan) -> Entrant:
    parts = _SPEC.fullmatch(spec)
    if not parts:
        # What comes before an @ may be the end of a password that held a comma.
        shown = re.sub(r"(?s).*@", "...@", spec)
        raise RefusedError(f"The model {shown!r} must be written provider:model, such as ollama:qwen3:8b.")
    kind, name, url = plugins.provider(parts["provider"]), parts["name"], parts["url"]
    label = f"{kind.name}:{name}"
    try:
        options = kind.Options.model_validate(_options(plan, kind.name, url))
        provider = kind(name, options, _key(kind))
        label += f"@{without_credentials(url)}" if url else ""
        endpoint = without_credentials(provider.endpoint) if provider.endpoint else None
    except ValidationError as error:
        fields = f"Its options are {', '.join(kind.Options.model_fields)}."
        found = [(".".join(map(str, (kind.name, *item["loc"]))), item) for item in error.errors()]
        raise RefusedError(
            *(
                f"{at}: " + (f"no such option. {fields}" if item["type"] == "extra_forbidden" else item["msg"])
                for at, item in found
            )
        ) from None
    except (Exception, SystemExit) as error:
        raise RefusedError(f"{label}: {describe(error)}") from None
    # What is stored is also what makes two requests the same, and neither a time-out nor a credential does.
    stored = options.model_dump(mode="json", exclude={"timeout", "base_url"} if endpoint else {"timeout"})
    stored = {name: value for name, value in stored.items() if not _SECRET_FIELD.search(name)}
    # A query can choose the model, and might still hold a credential that we do not know for one.
    if query := plain_query(provider.endpoint or ""):
        stored["query_digest"] = digest(query)
    return Entrant(ModelEntry(label=label, provider=kind.name, name=name, endpoint=endpoint, options=stored), provider)


def describe(error: BaseException) -> str:
    """Our own errors are worded for the user. Any other needs its type to make sense."""
    return str(error) if isinstance(error, BnEvalsError) else f"{type(error).__name__}: {error}"


def resolve(plan: Plan, problems: list[str]) -> list[Entrant]:
    """The plan's models, less those that add to `problems`. Nothing is contacted."""
    entrants: dict[str, Entrant] = {}
    for spec in plan.models:
        try:
            entrant = _entrant(spec, plan)
        except RefusedError as error:
            problems += error.problems
            continue
        for other in entrants.values():
            if other.label == entrant.label or model_key(other.entry) == model_key(entrant.entry):
                problems.append(f"{entrant.label} is named twice in --models. To ask it again, use --samples.")
                break
        else:
            entrants[entrant.label] = entrant
    for name in plan.options:
        try:
            plugins.provider(name)
        except RefusedError as error:
            problems += error.problems
    if plan.base_url and not any(spec.startswith("openaiCompatible:") for spec in plan.models):
        problems.append(
            "--base-url serves only openaiCompatible:MODEL. For another, use --option PROVIDER.base_url=URL."
        )
    return [_keyed(entrant, list(entrants.values())) for entrant in entrants.values()]


def _keyed(entrant: Entrant, entrants: list[Entrant]) -> Entrant:
    """A server that needs no key is given one only if no other host is, as with a lone local vLLM."""
    provider = entrant.provider
    hosts = {other.host for other in entrants if other.provider.key_name == provider.key_name}
    if provider.key and not provider.needs_key and len(hosts) > 1:
        return Entrant(entrant.entry, type(provider)(provider.model, provider.options, None))
    return entrant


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
