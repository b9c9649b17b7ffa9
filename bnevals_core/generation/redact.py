"""Removes keys and URL credentials from what a service sends back, before it is shown, stored or sandboxed."""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote

from bnevals_core.files import to_json
from bnevals_core.generation.conversation import Turn

MASK = "[redacted]"

# Patterns, not a URL parser: a URL too broken to parse can still hold a password.
_USERINFO = re.compile(r"(?<=://)(\S+)@")
_QUERY_SECRET = re.compile(r"[?&][\w-]*(?:key|token|secret|password|sig|signature|auth|code)=([^&#\s]+)", re.I)
_START = 12


def url_secrets(text: str) -> Iterator[str]:
    """The credentials of any URL in `text`, in each form that a server might echo."""
    for userinfo in _USERINFO.findall(text):
        user, _, password = userinfo.partition(":")
        basic = base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode("utf-8", "replace")).decode("ascii")
        yield from (userinfo, basic, password or user, unquote(password or user))
    for value in _QUERY_SECRET.findall(text):
        yield from (value, unquote(value))


def plain_query(url: str) -> str:
    """The query of `url`, less the fields that hold credentials."""
    return _QUERY_SECRET.sub("", "?" + url.partition("?")[2]).lstrip("?&")


def _distinctive(secret: str) -> bool:
    """Whether text can only hold this by echoing it. Local servers are given keys such as "x" and "placeholder"."""
    return len(secret) >= _START or (len(secret) >= 8 and any(map(str.isdigit, secret)) and not secret.isdigit())


class Redactor:
    """Knows the secrets of one run."""

    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets if secret for form in (secret, quote(secret, safe="", errors="replace"))}
        self._secrets = sorted(forms, key=len, reverse=True)
        self._as_json = {secret: to_json(secret)[1:-1] for secret in self._secrets if _distinctive(secret)}

    def message(self, text: str) -> str:
        """An error message without any secret, even a short one or one that an excerpt has cut off."""
        for secret in self._secrets:
            if secret in self._as_json:
                rest = "".join(f"{re.escape(character)}?" for character in secret[_START:])
                text = re.sub(re.escape(secret[:_START]) + rest, MASK, text)
            else:
                text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", MASK, text)
        return text

    def data(self, data: Any, public: str = "") -> Any:
        """JSON data without the distinctive secrets. One that is in `public` is no secret, and stays."""
        if not self._as_json:
            return data
        text = to_json(data)
        found = [secret for secret, escaped in self._as_json.items() if escaped in text and secret not in public]
        return _without(data, found) if found else data

    def turn(self, turn: Turn, prompt: str) -> Turn:
        """A turn without secrets. Nothing else in it changes, since its template is what gets scored."""
        if not self._as_json:
            return turn
        data = turn.model_dump()
        clean = self.data(data, public=prompt)
        return turn if clean is data else Turn.model_validate(clean)


def _without(data: Any, secrets: list[str]) -> Any:
    if isinstance(data, str):
        for secret in secrets:
            data = data.replace(secret, MASK)
    elif isinstance(data, dict):
        data = {_without(key, secrets): _without(value, secrets) for key, value in data.items()}
    elif isinstance(data, list | tuple):
        data = [_without(item, secrets) for item in data]
    return data
