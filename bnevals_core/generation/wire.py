"""What a service's answer means: an envelope to read, or an error and whether to ask again."""

import json
import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, model_validator

from bnevals_core.support.errors import FinalError, ModelUnavailableError, ProviderError, RateLimitError, TemporaryError
from bnevals_core.support.text import excerpt
from bnevals_core.support.values import Value

Shape = TypeVar("Shape", bound=BaseModel)

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# Services answer 429 both to "slow down" and to "you have no money". Only the error's code tells them apart.
_SPENT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|quota_exceeded|(\w+_)?(spend|usage)_limit_(exceeded|reached)"
)
# A gateway's own 404 can quote the path, which holds "/models".
_NO_SUCH_MODEL = re.compile(r"not_found_error|NOT_FOUND|(?<!/)[Mm]odel")


class Envelope(Value):
    """The fields of an answer that a provider relies on. Others are ignored, and a null counts as absent."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: object) -> object:
        return {name: value for name, value in data.items() if value is not None} if isinstance(data, dict) else data


def encode(body: Mapping[str, Any]) -> bytes:
    """A request's JSON, without the top-level fields that are None."""
    given = {name: value for name, value in body.items() if value is not None}
    # Services refuse a whole request for one lone surrogate, and only the arm with tools sends a turn back.
    return _LONE_SURROGATE.sub("\ufffd", json.dumps(given, ensure_ascii=False, separators=(",", ":"))).encode("utf-8")


def quote(text: str, secrets: Sequence[str]) -> str:
    """One short line of a service's words. Secrets go first, since half a key could not be found afterwards."""
    for secret in secrets:
        text = text.replace(secret, "[redacted]")
    return excerpt(" ".join(text.split()))


@dataclass(frozen=True)
class Reply:
    """An HTTP response, whatever its status."""

    status: int
    headers: Mapping[str, str]
    content: bytes = field(repr=False)
    origin: str
    """The URL that answered, without credentials."""
    secrets: Sequence[str] = field(default=(), repr=False)
    key_advice: str = ""
    """What to tell someone whose key was refused."""

    @cached_property
    def data(self) -> dict[str, Any]:
        """The body, or an empty object if that is no JSON object."""
        try:
            # llama.cpp can cut a character in half at the token limit, and that turn still counts.
            value = json.loads(self.content.decode("utf-8-sig", "replace"))
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    @property
    def failed(self) -> bool:
        """Whether it is an error. Some servers send those with status 200."""
        return not 200 <= self.status < 300 or bool(self.data.get("error"))

    @property
    def unserved(self) -> bool:
        """Whether the server lacks this look-up altogether, as gateways do, rather than what was looked up."""
        if self.status == 404:
            return not _NO_SUCH_MODEL.search(json.dumps(self._error))
        return self.status in (405, 501) or (self.status == 200 and self.content.strip() == b"{}")

    def complains_of(self, pattern: str) -> bool:
        """Whether it is an error whose body matches a regular expression, in any case."""
        return self.failed and bool(re.search(pattern, self.content.decode("utf-8", "replace"), re.IGNORECASE))

    def read(self, envelope: type[Shape]) -> Shape:
        """The body as `envelope`. Raises for an error and for any other body, so neither is ever scored."""
        if self.failed:
            raise self.error()
        try:
            if not self.data:
                raise TemporaryError(f"{self.origin} sent no JSON data: {self.message or 'the body is empty'}")
            return envelope.model_validate(self.data)
        except ValidationError as error:
            first = error.errors()[0]
            fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
            raise TemporaryError(f"{self.origin} sent an unreadable answer ({fault}): {self.message}") from None

    @property
    def message(self) -> str:
        """The service's own words, short and without secrets."""
        said = self._error.get("message") or self.data.get("error")
        return quote(said if said and isinstance(said, str) else self.content.decode("utf-8", "replace"), self.secrets)

    def error(self, advice: str = "", kind: type[ProviderError] | None = None) -> ProviderError:
        """The exception to raise. Its class follows from the status and the error's code, unless `kind` is given."""
        status = self.status
        # A gateway that has already said 200 gives the status of the service behind it as the code.
        if status < 300 and isinstance(code := self._error.get("code"), int):
            status = code
        if status == 401:
            advice = advice or self.key_advice
        elif 300 <= status < 400:
            target = quote(self.headers.get("location", "").partition("?")[0], self.secrets)
            advice = f"It redirects to {target}. Redirects could carry a key elsewhere, so give the final URL."
        kind = kind or self._kind(status)
        message = f"{self.origin} answered {self.status}: {self.message.rstrip('.') or 'no message'}. {advice}".strip()
        if kind is TemporaryError and status in (429, 529):
            return RateLimitError(message, self.retry_after)
        if kind is TemporaryError:
            return TemporaryError(message, self.retry_after, doubtful=self.status not in (402, 503))
        return kind(message)

    @property
    def retry_after(self) -> float | None:
        """The seconds to wait that `Retry-After` asks for, as a number or as a date."""
        from email.utils import parsedate_to_datetime

        asked = self.headers.get("retry-after", "")
        try:
            seconds = float(asked) if ":" not in asked else parsedate_to_datetime(asked).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
        return max(seconds, 0) if math.isfinite(seconds) else None

    @property
    def _error(self) -> dict[str, Any]:
        error = self.data.get("error")
        return error if isinstance(error, dict) else {}

    def _kind(self, status: int) -> type[ProviderError]:
        if any(_SPENT.fullmatch(str(self._error.get(name))) for name in ("type", "code", "error_code")):
            return ModelUnavailableError
        # OpenRouter's 402 names a wait when credit is only tied up in requests that are under way.
        if status < 300 or status >= 500 or status in (408, 409, 429) or (status == 402 and self.retry_after):
            return TemporaryError
        return ModelUnavailableError if status < 400 or status in (401, 402, 403, 404, 405, 407, 410) else FinalError
