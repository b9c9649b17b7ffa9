"""Turns a plan's model names into providers, each with its options and its key. Nothing is contacted."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pydantic import SecretStr, ValidationError

from bnevals_core.generation.redact import Redactor, plain_query, url_secrets
from bnevals_core.plugins import loader
from bnevals_core.plugins.provider import Provider
from bnevals_core.runs.plan import Plan
from bnevals_core.store.questions import model_key
from bnevals_core.store.run import ModelEntry
from bnevals_core.support.errors import BnEvalsError, RefusedError
from bnevals_core.support.files import digest
from bnevals_core.support.urls import is_loopback, without_credentials

_SPEC = re.compile(r"(?P<provider>[^:@/]+):(?P<name>.+?)(?:@(?P<url>https?://.*))?", re.I | re.S)
SECRET_FIELD = re.compile(r"(^|[_-]|api)(key|token|secret|password|headers|authorization)$", re.I)


@dataclass
class LiveModel:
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


def key_of(provider: type[Provider]) -> str | None:
    """Its key, from the environment."""
    # A key pasted into a file or a CI secret often brings a line break with it.
    return os.environ.get(provider.key_name or "", "").strip() or None


def _options(plan: Plan, provider: str, url: str | None) -> dict[str, Any]:
    flags: dict[str, Any] = plan.model_dump(include={"max_tokens", "temperature", "seed", "timeout"})
    if provider == "ollama":
        flags |= {"base_url": plan.ollama_url, "num_ctx": plan.num_ctx}
    if provider == "openaiCompatible":
        flags |= {"base_url": plan.base_url}
    given = {name: value for name, value in flags.items() if value is not None}
    return given | plan.options.get(provider, {}) | ({"base_url": url} if url else {})


def _model(spec: str, plan: Plan) -> LiveModel:
    parts = _SPEC.fullmatch(spec)
    if not parts:
        # What comes before an @ may be the end of a password that held a comma.
        shown = re.sub(r"(?s).*@", "...@", spec)
        raise RefusedError(f"The model {shown!r} must be written provider:model, such as ollama:qwen3:8b.")
    kind, name, url = loader.provider(parts["provider"]), parts["name"], parts["url"]
    label = f"{kind.name}:{name}"
    try:
        options = kind.Options.model_validate(_options(plan, kind.name, url))
        provider = kind(name, options, key_of(kind))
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
    stored = {name: value for name, value in stored.items() if not SECRET_FIELD.search(name)}
    # A query can choose the model, and might still hold a credential that we do not know for one.
    if query := plain_query(provider.endpoint or ""):
        stored["query_digest"] = digest(query)
    return LiveModel(
        ModelEntry(label=label, provider=kind.name, name=name, endpoint=endpoint, options=stored), provider
    )


def describe(error: BaseException) -> str:
    """Our own errors are worded for the user. Any other needs its type to make sense."""
    return str(error) if isinstance(error, BnEvalsError) else f"{type(error).__name__}: {error}"


def resolve(plan: Plan, problems: list[str]) -> list[LiveModel]:
    """The plan's models, less those that add to `problems`. Nothing is contacted."""
    models: dict[str, LiveModel] = {}
    for spec in plan.models:
        try:
            model = _model(spec, plan)
        except RefusedError as error:
            problems += error.problems
            continue
        for other in models.values():
            if other.label == model.label or model_key(other.entry) == model_key(model.entry):
                problems.append(f"{model.label} is named twice in --models. To ask it again, use --samples.")
                break
        else:
            models[model.label] = model
    for name in plan.options:
        try:
            loader.provider(name)
        except RefusedError as error:
            problems += error.problems
    if plan.base_url and not any(spec.startswith("openaiCompatible:") for spec in plan.models):
        problems.append(
            "--base-url serves only openaiCompatible:MODEL. For another, use --option PROVIDER.base_url=URL."
        )
    return [_keyed(model, list(models.values())) for model in models.values()]


def _keyed(model: LiveModel, models: list[LiveModel]) -> LiveModel:
    """A server that needs no key is given one only if no other host is, as with a lone local vLLM."""
    provider = model.provider
    hosts = {other.host for other in models if other.provider.key_name == provider.key_name}
    if provider.key and not provider.needs_key and len(hosts) > 1:
        return LiveModel(model.entry, type(provider)(provider.model, provider.options, None))
    return model


def _strings(value: Any, *, only_secrets: bool = False) -> Iterator[str]:
    """The strings in some options, or only those under a name such as `api_key`, at any depth."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(item, only_secrets=only_secrets and not SECRET_FIELD.search(str(name)))
    elif isinstance(value, str | SecretStr) and not only_secrets:
        yield value if isinstance(value, str) else value.get_secret_value()


def redactor_for(plan: Plan, models: list[LiveModel]) -> Redactor:
    """A redactor that knows the key of every installed provider, and each credential in the plan."""
    offered = [(kind, offer) for plugin in loader.installed() for (kind, _), offer in plugin.offers.items()]
    secrets = [key_of(offer) or "" for kind, offer in offered if kind == "provider"]
    secrets += _strings(plan.options, only_secrets=True)
    urls = [*plan.models, plan.base_url, plan.ollama_url, *_strings(plan.options)]
    urls += [model.provider.endpoint for model in models]
    return Redactor([*secrets, *(secret for url in urls if url for secret in url_secrets(url))])
