"""Gathers all that a run must keep out of its files and messages."""

from collections.abc import Iterator
from typing import Any

from pydantic import SecretStr

from bnevals_core import plugins
from bnevals_core.generation.redact import Redactor, url_secrets
from bnevals_core.runs.live.entrants import SECRET_FIELD, Entrant, key_of
from bnevals_core.runs.live.plan import Plan


def _strings(value: Any, *, only_secrets: bool = False) -> Iterator[str]:
    """The strings in some options, or only those under a name such as `api_key`, at any depth."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _strings(item, only_secrets=only_secrets and not SECRET_FIELD.search(str(name)))
    elif isinstance(value, str | SecretStr) and not only_secrets:
        yield value if isinstance(value, str) else value.get_secret_value()


def redactor_for(plan: Plan, entrants: list[Entrant]) -> Redactor:
    """A redactor that knows the key of every installed provider, and each credential in the plan."""
    offered = [(kind, offer) for plugin in plugins.installed() for (kind, _), offer in plugin.offers.items()]
    secrets = [key_of(offer) or "" for kind, offer in offered if kind == "provider"]
    secrets += _strings(plan.options, only_secrets=True)
    urls = [*plan.models, plan.base_url, plan.ollama_url, *_strings(plan.options)]
    urls += [entrant.provider.endpoint for entrant in entrants]
    return Redactor([*secrets, *(secret for url in urls if url for secret in url_secrets(url))])
