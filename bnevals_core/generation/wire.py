"""What a service's answer means: a body to read, a fault of the model's, or an error of a certain kind."""

import json
import math
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, model_validator

from bnevals_core.generation import wordings
from bnevals_core.generation.redact import Redactor
from bnevals_core.model.conversation import Stop, Turn
from bnevals_core.support.errors import FinalError, ModelUnavailableError, ProviderError, RateLimitError, TemporaryError
from bnevals_core.support.text import excerpt
from bnevals_core.support.usage import Usage
from bnevals_core.support.validation import problems_of
from bnevals_core.support.values import Value

Shape = TypeVar("Shape", bound=BaseModel)

MISSHAPEN = (ValueError, TypeError, AttributeError, LookupError)
"""What reading JSON data of the wrong shape raises."""

_compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
# A gateway's own 404 can quote the path, which holds "/models".
_NO_SUCH_MODEL = re.compile(r"not_found_error|NOT_FOUND|(?<!/)[Mm]odel")
_READ_OF_AN_ERROR = 20_000
_TURNED_AWAY = (401, 402, 403, 404, 405, 407, 410)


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
    return _LONE_SURROGATE.sub("\ufffd", _compact_json(given)).encode("utf-8")


def quote(text: str, secrets: Sequence[str]) -> str:
    """One short line of a service's words, without secrets."""
    return excerpt(" ".join(Redactor(secrets).message(text[:_READ_OF_AN_ERROR]).split()))


@dataclass(frozen=True)
class Reply:
    """An HTTP response, whatever its status. For a stream, `content` is its events joined."""

    status: int
    headers: Mapping[str, str]
    content: bytes = field(repr=False)
    origin: str
    """The URL that answered, without credentials."""
    secrets: Sequence[str] = field(default=(), repr=False)
    key_advice: str = ""
    """What to tell someone whose key was refused."""
    usage_of: Callable[[dict[str, Any]], Usage] = field(default=lambda _: Usage(), repr=False)
    streamed: dict[str, Any] | None = field(default=None, repr=False)
    """For a stream that failed after some output: what had come by then."""
    stop: Stop | None = None
    """For a stream that the model's own output broke: how."""

    @cached_property
    def data(self) -> dict[str, Any]:
        """The body, or an empty object if that is no JSON object."""
        return self._parsed if isinstance(self._parsed, dict) else {}

    @cached_property
    def usage(self) -> Usage:
        """The tokens that it reports, even if nothing else in it can be read."""
        return self.usage_of(self.data if self.streamed is None else self.streamed)

    @property
    def model(self) -> str | None:
        """The model that it names in a field `model`."""
        name = self.data.get("model")
        return name if isinstance(name, str) else None

    @property
    def failed(self) -> bool:
        """Whether it is an error. Some servers send those with status 200."""
        return not 200 <= self.status < 300 or bool(self.data.get("error"))

    @property
    def unserved(self) -> bool:
        """Whether the server lacks this look-up altogether, as gateways do, rather than what was looked up."""
        if self.status == 404:
            return not _NO_SUCH_MODEL.search(json.dumps(self.data.get("error")))
        return self.status in (405, 501) or (self.status == 200 and self.content.strip() == b"{}")

    def complains_of(self, *patterns: str) -> bool:
        """Whether it is an error whose body matches one of some regular expressions, in any case."""
        return self.failed and any(self._find(pattern) for pattern in patterns)

    def refuses(self, *patterns: str) -> bool:
        """Whether it turns the request down in such words before any output, so that another is no second draw."""
        # TGI and SGLang begin a stream first, and refuse inside it.
        return self._status in (200, 400, 413, 422) and self.complains_of(*patterns) and not self._has_drawn

    def refuses_field(self, name: str) -> bool:
        """Whether it turns the request down for holding a field called `name`."""
        return self.refuses(wordings.BAD_FIELD) and self.complains_of(rf"""(?<=[.'"`]){re.escape(name)}(?=[:'"`])""")

    def failed_turn(self) -> Turn | None:
        """The turn, if the reply tells of a fault of the model's. Servers report many of those as errors."""
        if self._parsed is RecursionError:
            # Nothing but a call's arguments can nest without end.
            return Turn(stop="malformed_call", stop_detail="its arguments are nested too deeply")
        stop = self.stop or self._models_fault()
        if stop == "context" and self._has_output:
            # The conversation fitted, and the reply ran on until the window was full.
            to_raise = "the size of the context window"
            return Turn(stop="length", stop_detail=self.message, to_raise=to_raise, usage=self.usage)
        return stop and Turn(stop=stop, stop_detail=self.message, usage=self.usage)

    @property
    def counts_limit(self) -> bool:
        """Whether it refuses a conversation that may fit the window, because the token limit on top of it does not."""
        return self.refuses(*wordings.MODELS_FAULTS["context"]) and self.refuses(*wordings.LIMIT_COUNTED)

    def room(self, max_tokens: int) -> int | None:
        """If it refuses `max_tokens` as too many: how many it would take."""
        is_refusal = self.failed and self._status in (200, 400, 402, 413, 422, 429) and not self._has_drawn
        for pattern in wordings.TOKEN_LIMITS if is_refusal and not self._credit_is_tied_up else ():
            if found := self._find(pattern):
                said = {name: int(number) for name, number in found.groupdict().items() if number}
                return said.get("most") or said["limit"] - said.get("input", said.get("total", max_tokens) - max_tokens)
        return None

    def read(self, envelope: type[Shape]) -> Shape:
        """The body as `envelope`. Raises for an error and for any other body, so neither is ever scored."""
        with self.reading() as data:
            return envelope.model_validate(data)

    @contextmanager
    def reading(self) -> Iterator[dict[str, Any]]:
        """Like `read`, for a block that takes the body apart by itself, as with an SDK's unchecked types."""
        if self.failed:
            raise self.error()
        if not self.data:
            raise TemporaryError(f"{self.origin} sent no JSON data: {self.message or 'the body is empty'}")
        try:
            yield self.data
        except MISSHAPEN as error:
            fault = problems_of(error)[0] if isinstance(error, ValidationError) else repr(error)
            problem = f"{self.origin} sent an unreadable answer ({quote(fault, self.secrets)}): {self.message}"
            raise TemporaryError(problem, usage=self.usage) from None

    @property
    def message(self) -> str:
        """The service's own words, short and without secrets."""
        said = self._error.get("message") or self.data.get("error")
        # OpenRouter says only "Provider returned error", and keeps that provider's words apart.
        if isinstance(more := self._error.get("metadata"), dict) and more.get("raw"):
            said = f"{said}: {more['raw']}"
        return quote(said if said and isinstance(said, str) else self._text, self.secrets)

    def error(self, advice: str = "", kind: type[ProviderError] | None = None) -> ProviderError:
        """The exception to raise. Its class follows from the status and the wording, unless `kind` is given."""
        status = self._status
        if status == 401 or self.complains_of(*wordings.BAD_KEY):
            advice = advice or self.key_advice
        elif 300 <= status < 400:
            target = quote(self.headers.get("location", "").partition("?")[0], self.secrets)
            advice = f"It redirects to {target}. Redirects could carry a key elsewhere, so give the final URL."
        elif self.complains_of(*wordings.NO_TOOLS):
            advice = advice or "Turn on the server's tool calling, or ask without tools: --no-mcp-delta."
        elif self.complains_of(*wordings.NO_MEMORY):
            advice = advice or "A smaller context window needs less."
        elif self._refuses_tools:
            advice = advice or "It refuses a tool's definition. Mend that, or leave the tool out of the arm's `tools`."
        kind = kind or self._kind()
        message = f"{self.origin} answered {status}: {self.message.rstrip('.') or 'no message'}. {advice}".strip()
        error = kind(message)
        if isinstance(error, TemporaryError):
            error.retry_after = self.retry_after
        error.status, error.usage = status, self.usage
        not_served = issubclass(kind, RateLimitError | ModelUnavailableError) or status == 503
        error.doubtful = not not_served or self._has_output
        return error

    @property
    def retry_after(self) -> float | None:
        """The seconds to wait that it asks for: in `retry-after-ms`, in `Retry-After`, or else in its body."""
        if re.fullmatch(r"\d{1,12}(\.\d+)?", milliseconds := self.headers.get("retry-after-ms", "")):
            return float(milliseconds) / 1000
        asked = self.headers.get("retry-after", "")
        if not asked and (found := self._find(wordings.WAIT)):
            return 60 * float(found["minutes"] or 0) + float(found["seconds"])
        try:
            seconds = float(asked) if ":" not in asked else parsedate_to_datetime(asked).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
        return max(seconds, 0) if math.isfinite(seconds) else None

    @cached_property
    def _parsed(self) -> object:
        try:
            # llama.cpp can cut a character in half at the token limit, and that turn still counts.
            return json.loads(self.content.decode("utf-8-sig", "replace"))
        except ValueError:
            return None
        except RecursionError:
            return RecursionError

    @cached_property
    def _text(self) -> str:
        # Go writes < and > as escapes, so JSON is spelt again in one way.
        error = self.data.get("error")
        text = json.dumps({"error": error}, ensure_ascii=False) if error else self.content.decode("utf-8", "replace")
        # A gateway may quote the JSON of the service behind it.
        return text[:_READ_OF_AN_ERROR].replace('\\"', '"')

    @property
    def _error(self) -> dict[str, Any]:
        error = self.data.get("error")
        return error if isinstance(error, dict) else {}

    @cached_property
    def _status(self) -> int:
        """A service that has already said 200 gives the real status as the error's code."""
        code = self._error.get("code")
        if self.status >= 300 or not self.failed:
            return self.status
        if isinstance(code, int) and 400 <= code < 600:
            return code
        codes = wordings.STATUSES.items()
        return next((status for status, words in codes if self._find(rf'"\w+":\s*"({words})"')), self.status)

    @property
    def _credit_is_tied_up(self) -> bool:
        """OpenRouter's 402 names a wait when credit is only tied up in requests that are under way."""
        return self._status == 402 and bool(self.retry_after)

    @property
    def _refuses_tools(self) -> bool:
        return self.complains_of(*wordings.BAD_TOOLS) and self._status in (200, 400, 422, 500) and not self._has_drawn

    @property
    def _has_output(self) -> bool:
        return self.streamed is not None or self.usage.output_tokens > 0 or self.complains_of(*wordings.AFTER_OUTPUT)

    @property
    def _has_drawn(self) -> bool:
        """An error about the model's output may quote it, and so hold the words of any refusal."""
        return self._has_output or self._models_fault() not in (None, "context")

    def _find(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self._text, re.IGNORECASE)

    def _models_fault(self) -> Stop | None:
        if not self.failed or self._status in (401, 402, 404, 429, 529):
            return None
        if not 400 <= self._status < 500 and self.complains_of(*wordings.UNPARSED_OUTPUT):
            return "malformed_call"
        return next((stop for stop, patterns in wordings.MODELS_FAULTS.items() if self.complains_of(*patterns)), None)

    def _kind(self) -> type[ProviderError]:
        status = self._status
        if self.complains_of(*wordings.SPENT, *wordings.NO_TOOLS, *wordings.NO_MEMORY) or self._refuses_tools:
            return ModelUnavailableError
        if status in (429, 529) or self._credit_is_tied_up:
            return RateLimitError
        if status < 300 or status >= 500 or status in (408, 409):
            return TemporaryError
        if status < 400 or status in _TURNED_AWAY or self.complains_of(*wordings.BAD_KEY, *wordings.BAD_SETUP):
            return ModelUnavailableError
        return FinalError
