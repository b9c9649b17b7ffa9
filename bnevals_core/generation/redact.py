"""Removes keys and URL credentials from what a service sends back, before it is shown, stored or sandboxed."""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote, unquote

from pydantic import SecretStr

from bnevals_core.model.conversation import Turn
from bnevals_core.support.files import to_json
from bnevals_core.support.urls import keys_in_path

MASK = "[redacted]"

# Patterns, not a URL parser: a URL too broken to parse can still hold a password.
_USERINFO = re.compile(r"(?<=://)(\S+)@")
_PATH = re.compile(r"://[^/\s]*(/[^?#\s]*)")
_QUERY_SECRET = re.compile(r"[?&][\w-]*(?:key|token|secret|password|sig|signature|auth|code)=([^&#\s]+)", re.I)
_AS_A_KEY = r"""(?i:Bearer |Basic |api[-_ ]?key(?: is |["']?[:=] ?["']?))"""
_START = 12
SECRET_FIELD = re.compile(
    r"(^|[_.-]|api|(?-i:(?<=[a-z])(?=[A-Z])))"
    r"(keys?|token|secrets?|passw(or)?ds?|headers|auth(orization)?|credentials?|cookies?|jwt)$",
    re.I,
)
# A key under any name. No other long text counts: a masked id of an adapter would let another's answers be reused.
_KEY = re.compile(r"(?:Bearer |Basic |(?=(?:[gc]?sk[-_]|hf_|xai-|AIza|eyJ)\S{16}))(?=\S*\d)(\S{8,})")


def url_secrets(text: str) -> Iterator[str]:
    """The credentials of any URL in `text`, in each form that a server might echo."""
    for userinfo in _USERINFO.findall(text):
        user, _, password = userinfo.partition(":")
        basic = base64.b64encode(f"{unquote(user)}:{unquote(password)}".encode("utf-8", "replace")).decode("ascii")
        yield from (userinfo, basic, password or user, unquote(password or user))
    in_paths = (key for path in _PATH.findall(text) for key in keys_in_path(path))
    for value in (*_QUERY_SECRET.findall(text), *in_paths):
        yield from (value, unquote(value))


def secrets_in(value: object, *, secret: bool = False) -> Iterator[str]:
    """The credentials in options, model names and URLs, at any depth. A name like `api_key` or a shape tells."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from secrets_in(item, secret=secret or bool(SECRET_FIELD.search(str(name))))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_in(item, secret=secret)
    elif isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, str):
        yield from url_secrets(value)
        if secret:
            yield value
        elif key := _KEY.fullmatch(value):
            yield key[1]


def plain_query(url: str) -> str:
    """The query of `url`, less the fields that hold credentials."""
    return _QUERY_SECRET.sub("", "?" + url.partition("?")[2]).lstrip("?&")


def _anywhere(secret: str) -> str:
    """A pattern for a secret: a short one as a whole word, and a long one even if an excerpt has cut it off."""
    if len(secret) < _START:
        return rf"(?<!\w){re.escape(secret)}(?!\w)"
    return re.escape(secret[:_START]) + "".join(f"{re.escape(character)}?" for character in secret[_START:])


def _in_a_reply(secret: str) -> str:
    """A pattern for a secret where masking too much would change the template that gets scored."""
    if len(secret) >= _START:
        return f"(){re.escape(secret)}"
    # Local servers are given keys such as "x" and "placeholder", which a template can hold by chance.
    ordinary = secret.isalpha() or secret.isdigit() or len(secret) < 5
    return f"({_AS_A_KEY if ordinary else ''}){_anywhere(secret)}"


class Redactor:
    """Knows the secrets of one run."""

    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets if secret for form in (secret, quote(secret, safe="", errors="replace"))}
        self._secrets = sorted(forms, key=len, reverse=True)

    def message(self, text: str) -> str:
        """An error message without any secret, even a short one or one that an excerpt has cut off."""
        for secret in self._secrets:
            text = re.sub(_anywhere(secret), MASK, text)
        return text

    def data(self, data: Any, public: str = "") -> Any:
        """JSON data without the secrets. One that is in `public` is no secret, and stays."""
        text = to_json(data)
        found = [_in_a_reply(secret) for secret in self._secrets if to_json(secret)[1:-1] in text]
        patterns = [pattern for pattern in found if not re.search(pattern, public)]
        return _without(data, patterns) if patterns else data

    def options(self, options: dict[str, Any]) -> Any:
        """A provider's options, fit to store: every string under a name like `api_key` is masked, at any depth."""
        return self.data(_masked(options))

    def turn(self, turn: Turn, prompt: str) -> Turn:
        """A turn without secrets. Nothing else in it changes, since its template is what gets scored."""
        if not self._secrets:
            return turn
        data = turn.model_dump()
        clean = self.data(data, public=prompt)
        return turn if clean is data else Turn.model_validate(clean)


def _masked(value: Any, *, secret: bool = False) -> Any:
    if isinstance(value, dict):
        return {name: _masked(item, secret=secret or bool(SECRET_FIELD.search(name))) for name, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, secret=secret) for item in value]
    return MASK if secret and isinstance(value, str) else value


def _field(name: str, value: Any, patterns: list[str]) -> Any:
    """A field's name, such as `api_key`, can be what shows that its value stands as a key."""
    clean = _without(value, patterns)
    named = isinstance(clean, str) and any(re.search(pattern, f"{name}: {clean}") for pattern in patterns)
    return MASK if named else clean


def _without(data: Any, patterns: list[str]) -> Any:
    if isinstance(data, str):
        for pattern in patterns:
            data = re.sub(pattern, rf"\1{MASK}", data)
    elif isinstance(data, dict):
        data = {_without(name, patterns): _field(name, value, patterns) for name, value in data.items()}
    elif isinstance(data, list | tuple):
        data = [_without(item, patterns) for item in data]
    return data
