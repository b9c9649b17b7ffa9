"""Turns a plan's models into providers, and finds at no cost every reason why one cannot be asked."""

import asyncio
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from bnevals_core.generation.agent import Agent
from bnevals_core.generation.redact import SECRET_FIELD, Redactor, plain_query, secrets_in
from bnevals_core.generation.retry import Requester
from bnevals_core.plugins import loader
from bnevals_core.plugins.provider import ModelInfo, Provider, ProviderOptions
from bnevals_core.runs.plan import ModelSpec, Plan
from bnevals_core.store.questions import model_key
from bnevals_core.store.run import ModelEntry
from bnevals_core.support.errors import BnEvalsError, RefusedError
from bnevals_core.support.files import digest
from bnevals_core.support.urls import is_loopback, without_credentials
from bnevals_core.support.validation import problems_of

_SPEC = re.compile(r"(?P<provider>[^:@/]+):(?P<name>.+?)(?:@(?P<url>https?://.*))?", re.I | re.S)
_NO_API = (
    "A service's API is billed apart from its subscriptions. "
    "--models claude-code:MODEL uses a Claude subscription, and --models ollama:MODEL is free."
)
_PREFLIGHT_SECONDS = 30
_PREFLIGHT_RETRIES = 2


@dataclass
class LiveModel:
    """One model of a run."""

    entry: ModelEntry
    provider: Provider
    typed: str = field(repr=False)
    """How the plan names it, which may hold an address and credentials."""
    supports_tools: bool = True

    @property
    def names(self) -> list[str]:
        """What a price may call it, the most exact first."""
        return [self.label, self.typed, f"{self.entry.spec}@{self.entry.endpoint}", self.entry.spec]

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


def key_of(provider: type[Provider]) -> str | None:
    """Its key, from the environment."""
    # A key pasted into a file or a CI secret often brings a line break with it.
    return os.environ.get(provider.key_name or "", "").strip() or None


def describe(error: BaseException) -> str:
    """Our own errors are worded for the user. Any other needs its type to make sense."""
    return str(error) if isinstance(error, BnEvalsError) else f"{type(error).__name__}: {error}"


def resolve(plan: Plan, problems: list[str]) -> tuple[list[LiveModel], Redactor]:
    """The plan's models, less those that add to `problems`, and what hides their secrets. Nothing is contacted."""
    models: list[LiveModel] = []
    found: list[str] = []
    for spec in plan.model_specs:
        try:
            model = _model(spec, plan)
        except RefusedError as error:
            found += error.problems
            continue
        is_twin = not spec.label and any(model_key(other.entry) == model_key(model.entry) for other in models)
        if model.entry.is_mislabelled:
            found.append(f"The label {model.label} reads as another model than {model.entry.spec}. Choose another.")
        elif is_twin or any(other.label == model.label for other in models):
            advice = "To ask it again, use --samples. To compare options, give each set a label in a config file."
            found.append(f"{model.label} is named twice. {advice}")
        else:
            models.append(model)
    found += _idle_options(plan, [] if found else models)
    redactor = _redactor(plan, models)
    for model in models:
        model.entry = model.entry.model_copy(update={"options": redactor.options(model.entry.options)})
    problems += map(redactor.message, found)
    return [_keyed(model, models) for model in models], redactor


def _model(spec: ModelSpec, plan: Plan) -> LiveModel:
    parts = _SPEC.fullmatch(spec.model)
    if not parts:
        # What comes before an @ may be the end of a password that held a comma.
        shown = re.sub(r"(?s).*@", "...@", spec.model)
        raise RefusedError(f"The model {shown!r} must be written provider:model, such as ollama:qwen3:8b.")
    kind, name, url = loader.provider(parts["provider"]), parts["name"], parts["url"]
    label = f"{kind.name}:{name}"
    try:
        options = kind.Options.model_validate(_options(plan, kind) | spec.options | ({"base_url": url} if url else {}))
        provider = kind(name, options, key_of(kind))
        label += f"@{_server_name(url)}" if url else ""
        endpoint = without_credentials(provider.endpoint) if provider.endpoint else None
    except ValidationError as error:
        problems = [f"{kind.name}.{problem}" for problem in problems_of(error)]
        if unknown := [str(fault["loc"][0]) for fault in error.errors() if fault["type"] == "extra_forbidden"]:
            problems.append(f"{', '.join(unknown)}: no such option. It has {', '.join(kind.Options.model_fields)}.")
        raise RefusedError(*problems) from None
    except (Exception, SystemExit) as error:
        raise RefusedError(f"{label}: {describe(error)}") from None
    # What is stored is also what makes two requests the same, and neither a time-out nor a credential does.
    stored = options.model_dump(mode="json", exclude={"timeout", "base_url"} if endpoint else {"timeout"})
    stored = {name: value for name, value in stored.items() if not SECRET_FIELD.search(name)}
    # A query can choose the model, and might still hold a credential that we do not know for one.
    if query := plain_query(provider.endpoint or ""):
        stored["query_digest"] = digest(query)
    entry = ModelEntry(
        label=spec.label or label,
        provider=kind.name,
        name=name,
        endpoint=endpoint,
        options=stored,
        recording=kind.is_recording,
        private_options=sorted(kind.private_options),
    )
    return LiveModel(entry, provider, spec.model)


def _server_name(url: str) -> str:
    """For a label. Reports get published, so another machine's address gives way to a short digest."""
    shown = without_credentials(url)
    return shown if is_loopback(shown) else digest(shown.rstrip("/"))[:6]


def _options(plan: Plan, kind: type[Provider]) -> dict[str, Any]:
    """What the plan sets for every model of a provider."""
    fields = {name: name for name in ProviderOptions.model_fields} | dict(kind.run_options)
    values = {**dict(plan), **plan.provider_flags}
    given = {option: values[name] for name, option in fields.items() if values.get(name) is not None}
    return given | dict(plan.options.get(kind.name, {}))


def _idle_options(plan: Plan, models: list[LiveModel]) -> Iterator[str]:
    """Options that no model takes. Dropped in silence, they would pass for the settings of the run."""
    for name in plan.options:
        try:
            loader.provider(name)
        except RefusedError as error:
            yield from error.problems
        else:
            if models and all(model.provider.name != name for model in models):
                yield f"--option {name}.FIELD is given, but no model of the run is of that provider."
    for name in plan.provider_flags:
        if models and all(name not in model.provider.run_options for model in models):
            takers = " and ".join(f"{kind.name}:MODEL" for kind in _providers() if name in kind.run_options)
            yield (
                f"--{name.replace('_', '-')} serves only {takers or 'a provider that is not installed'}. "
                "Leave it out, or set another provider's own with --option PROVIDER.FIELD=VALUE."
            )


def _providers() -> list[type[Provider]]:
    return [offer for plugin in loader.installed() for (kind, _), offer in plugin.offers.items() if kind == "provider"]


def _redactor(plan: Plan, models: list[LiveModel]) -> Redactor:
    """It knows the key of every installed provider, and each credential in the plan."""
    given = [dict(plan.provider_flags), [dict(own) for own in plan.options.values()]]
    named = [(spec.model, spec.options) for spec in plan.model_specs]
    built = [(model.provider.endpoint, model.provider.options.model_dump()) for model in models]
    return Redactor([*(key_of(kind) or "" for kind in _providers()), *secrets_in([given, named, built])])


def _keyed(model: LiveModel, models: list[LiveModel]) -> LiveModel:
    """A server that needs no key is given one only if no other host is, as with a lone local vLLM."""
    provider = model.provider
    hosts = {other.host for other in models if other.provider.key_name == provider.key_name}
    if provider.key and not provider.needs_key and len(hosts) > 1:
        return replace(model, provider=type(provider)(provider.model, provider.options, None))
    return model


async def check(models: list[LiveModel], redactor: Redactor) -> list[str]:
    """Every problem with the keys and the services. Each model gains what its service told."""
    barred = list(_key_problems(models))
    problems = [problem for problem, _ in barred]
    if any(model.lacks_key for model in models):
        problems.append(_NO_API)
    skipped = {model.label for _, users in barred for model in users}
    checks = [_check(model, redactor) for model in models if model.label not in skipped]
    return problems + [redactor.message(problem) for problem in await asyncio.gather(*checks) if problem]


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
        return await Requester(1, _PREFLIGHT_RETRIES).send(provider.preflight)


async def _check(model: LiveModel, redactor: Redactor) -> str | None:
    try:
        info = await look_up(model.provider)
        model.entry = model.entry.model_copy(update=redactor.data({"digest": info.digest, "details": info.details}))
        if isinstance(model.provider, Agent):
            async with asyncio.timeout(_PREFLIGHT_SECONDS):
                model.entry = model.entry.model_copy(update={"agent": str(await model.provider.version())})
        model.supports_tools = info.supports_tools
    except TimeoutError:
        return f"{model.label}: no answer within {_PREFLIGHT_SECONDS} s from {model.entry.endpoint or 'it'}."
    except (Exception, SystemExit) as error:
        return f"{model.label}: {describe(error)}"
    return None
