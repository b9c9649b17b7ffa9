"""The base of a provider whose model is behind HTTP."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator

from bnevals_core.generation import wordings
from bnevals_core.generation.attempt import Watch, still_answering
from bnevals_core.generation.redact import url_secrets
from bnevals_core.generation.stream import Joiner, events
from bnevals_core.generation.wire import MISSHAPEN, Reply, encode
from bnevals_core.model.conversation import Stop
from bnevals_core.plugins.provider import Provider
from bnevals_core.support.errors import ModelUnavailableError, ProviderError
from bnevals_core.support.urls import is_loopback, without_credentials
from bnevals_core.support.usage import Usage, count_at

if TYPE_CHECKING:
    from types import ModuleType

    from bnevals_core.generation.transport import Transport

MAX_REPLY_BYTES = 32 * 2**20
BYTES_FOR_A_TOKEN = 1024
"""A stream wraps every token in an event, so a high token limit raises the limit on a reply's size."""
LOOKUP_SECONDS = 20
"""The most that a look-up may take. `--timeout` is for a model's answer."""

_LAST_WAIT_SECONDS = 10
_HEADERS = {"accept": "application/json, */*", "content-type": "application/json", "user-agent": "bn-evals"}
_STREAM_TYPE = re.compile(r"event-stream|ndjson|jsonl")
_STREAM_START = re.compile(rb"\s*(data:|event:|:|\{.*\}\r?\n\{)")


def _checked(url: str) -> str:
    # The messages never quote the URL: in one that cannot be parsed, the password cannot be found either.
    try:
        parts = urlsplit(url.strip())
        sound = parts.scheme in ("http", "https") and parts.port != 0 and (parts.hostname or "").encode("idna")
    except ValueError:
        sound = False
    if not sound or re.search(r"[\s\\]", parts.netloc):
        raise ValueError("must be a URL such as http://127.0.0.1:8000/v1, with any / ? or # in a password escaped")
    return parts._replace(path=parts.path.rstrip("/"), fragment="").geturl()


BaseUrl = Annotated[str, AfterValidator(_checked)]
"""The type of a `base_url` option: http or https, kept without a final slash."""


class HttpProvider(Provider):
    """A provider whose options have a `base_url`. `get`, `post` and `stream` draw once and return any status.

    A loopback URL needs no key and skips the proxy, redirects are not followed, and a reply is bounded in size and
    time. A user and password in the URL are sent as basic authentication.
    """

    _transport: Transport | None = None
    _streams = True

    def __init__(self, model: str, options: Any, key: str | None = None) -> None:
        # A key read from a file, or pasted, often ends in a line break.
        super().__init__(model, options, (key or "").strip() or None)

    @property
    def endpoint(self) -> str:
        return str(self.options.base_url)

    @cached_property
    def shown_endpoint(self) -> str:
        """The endpoint as a message may name it."""
        return without_credentials(self.endpoint)

    @property
    def needs_key(self) -> bool:
        return super().needs_key and not is_loopback(self.endpoint)

    def headers(self) -> dict[str, str]:
        """What authenticates a request. Override it for a service that takes no bearer token."""
        return {"authorization": f"Bearer {self.key}"} if self.key else {}

    def usage_of(self, body: dict[str, Any]) -> Usage:
        """The tokens that a body reports, whatever else is wrong with it. Override it in the service's own names."""
        return Usage(**{name: count_at(body, "usage", name) for name in Usage.model_fields})

    async def get(self, path: str) -> Reply:
        """Look something up. `path` is added to the base URL."""
        async with self.watch(lookup=True):
            return await self._request("GET", path, None)

    async def post(self, path: str, body: Mapping[str, Any], *, lookup: bool = False) -> Reply:
        """Send JSON, leaving out the top-level fields that are None."""
        async with self.watch(lookup=lookup):
            reply = await self._request("POST", path, body)
        return reply if lookup else self._drawn(reply)

    async def stream(self, path: str, body: Mapping[str, Any], joiner: Joiner) -> Reply:
        """Like `post` with `"stream": true`, for server-sent events or JSON lines. A whole answer is also taken."""
        return await self._draw(lambda sent: self._request("POST", path, sent, joiner), body)

    async def call_sdk(
        self,
        sdk: ModuleType,
        method: Callable[..., Awaitable[Any]],
        body: Mapping[str, Any],
        joiner: Joiner | None = None,
        *,
        lookup: bool = False,
    ) -> Reply:
        """Like `post`, or with a joiner like `stream`, through a `with_raw_response` method of an SDK's client."""
        if joiner:
            return await self._draw(lambda sent: self._call(sdk, method, sent, joiner), body)
        async with self.watch(lookup=lookup):
            reply = await self._call(sdk, method, body, None)
        return reply if lookup else self._drawn(reply)

    def sdk_settings(self, sdk: ModuleType) -> dict[str, Any]:
        """Arguments for the async client of `anthropic`, `openai` or another SDK of their make."""
        # Some of them run on httpx, and some on httpx2.
        client = next(base for base in sdk.DefaultAsyncHttpxClient.__mro__ if base.__name__ == "AsyncClient")
        httpx = import_module(client.__module__.partition(".")[0])
        return {
            # Given none, an SDK looks for a key by itself, and may find one that is meant for another host.
            "api_key": self.key or "none",
            "base_url": self.transport.base,
            # An SDK's own retry would be a second draw that nobody sees.
            "max_retries": 0,
            "timeout": None,
            "http_client": sdk.DefaultAsyncHttpxClient(**self.client_settings(httpx)),
        }

    def client_settings(self, httpx: ModuleType) -> dict[str, Any]:
        """Arguments that send a client of the module `httpx` or `httpx2` through our transport, with its rules."""
        return {"transport": self.transport.for_sdk(httpx), "trust_env": False, "follow_redirects": False}

    def watch(self, *, lookup: bool = False) -> Watch:
        """Bounds a request in time, in an `async with`."""
        if lookup:
            return Watch(LOOKUP_SECONDS, lambda: f"It was a look-up at {self.shown_endpoint}.", longest=LOOKUP_SECONDS)
        return Watch.of(self)

    def reply(self, status: int, headers: Mapping[str, str], content: bytes, **more: Any) -> Reply:
        """A `Reply` from the parts of a response."""
        advice = f"Check {self.key_name}." if self.key else f"It wants a key, and got none from {self.key_name}."
        advice = advice if self.key_name else ""
        return Reply(status, headers, content, self.shown_endpoint, self._secrets, advice, self.usage_of, **more)

    def check_token_limit(self, reply: Reply) -> None:
        """Stop the model, and name a limit that fits, if the reply refuses ours."""
        room = reply.room(self.options.max_tokens)
        if room is not None and room < self.options.max_tokens:
            # Other prompts are longer, and so is a tool loop.
            fits = room * 3 // 4
            advice = f"Give {self.setting('max_tokens', fits)}." if fits > 0 else "The conversation alone is too long."
            raise reply.error(advice, ModelUnavailableError)

    @property
    def transport(self) -> Transport:
        """The connections, which are opened on first use."""
        if self._transport is None:
            from bnevals_core.generation.transport import Transport

            if self.key and not (self.key.isascii() and self.key.isprintable()):
                raise ModelUnavailableError(f"{self.key_name} holds a character that no key has. Copy the key again.")
            most = max(MAX_REPLY_BYTES, BYTES_FOR_A_TOKEN * self.options.max_tokens)
            headers = {name.lower(): value for name, value in self.headers().items()}
            self._transport = Transport(self.endpoint, headers, self._secrets, self.options.timeout, most)
        return self._transport

    async def aclose(self) -> None:
        if transport := self._transport:
            self._transport = None
            await transport.aclose()

    async def _draw(self, send: Callable[[Mapping[str, Any]], Awaitable[Reply]], body: Mapping[str, Any]) -> Reply:
        streams = self._streams
        async with self.watch():
            reply = await send({**body, "stream": True} if streams else {**body, "stream_options": None})
        if streams and reply.refuses(*wordings.NO_STREAM):
            self._streams = False
            return await self._draw(send, body)
        return self._drawn(reply)

    def _drawn(self, reply: Reply) -> Reply:
        """Note that the model has answered, so that any later error is doubtful and carries the tokens."""
        if not reply.failed:
            still_answering(reply.usage)
        return reply

    async def _request(
        self, method: str, path: str, body: Mapping[str, Any] | None, joiner: Joiner | None = None
    ) -> Reply:
        transport = self.transport
        response = await transport.send(method, transport.base + path, _HEADERS, None if body is None else encode(body))
        async with response, aclosing(transport.chunks(response)) as chunks:
            return await self._read(response.status, response.headers, chunks, joiner)

    async def _call(
        self, sdk: ModuleType, method: Callable[..., Awaitable[Any]], body: Mapping[str, Any], joiner: Joiner | None
    ) -> Reply:
        try:
            raw = await method(**json.loads(encode(body)))
        except sdk.APIStatusError as error:
            return self.reply(error.status_code, error.response.headers, await error.response.aread())
        except sdk.APIConnectionError as error:
            # The SDK has wrapped what our transport raised.
            raise (error.__cause__ or error) from None
        response = raw.http_response
        try:
            # An SDK's own reading of a stream is slower, and raises for what follows a whole answer.
            return await self._read(response.status_code, response.headers, response.aiter_bytes(), joiner)
        finally:
            await response.aclose()

    async def _read(
        self, status: int, headers: Mapping[str, str], chunks: AsyncIterator[bytes], joiner: Joiner | None
    ) -> Reply:
        if joiner and status == 200 and _STREAM_TYPE.search(headers.get("content-type", "")):
            return await self._join(headers, events(chunks), joiner)
        content = b"".join([chunk async for chunk in chunks])
        if joiner and status == 200 and _STREAM_START.match(content):
            # A gateway has given the stream another content type.
            return await self._join(headers, events(_once(content)), joiner)
        return self.reply(status, headers, content)

    async def _join(self, headers: Mapping[str, str], stream: AsyncGenerator[Any, None], joiner: Joiner) -> Reply:
        begun = False
        error: object = None
        last: dict[str, Any] = {}
        stop: Stop | None = None
        try:
            async for event in stream:
                if event is None:
                    joiner.whole = joiner.ends_at_done
                    break
                if error := event.get("error"):
                    last = event
                    break
                begun = begun or joiner.is_output(event)
                joiner.add(event)
                if joiner.whole:
                    await self._read_rest(stream, joiner)
                    break
        except RecursionError:
            error, stop = "its arguments are nested too deeply", "malformed_call"
        except MISSHAPEN as fault:
            error = f"an unreadable event: {fault!r}"
        finally:
            error = error or joiner.body.get("error")
            if begun or not error:
                still_answering(self.usage_of(joiner.body))
            await stream.aclose()
        if not (error or joiner.whole):
            # This is how Ollama gives up on a model that repeats itself.
            error, stop = "the stream ended before the turn did", "repetition" if joiner.repeats else None
        if error:
            content = json.dumps({**last, "error": error}).encode("ascii")
            return self.reply(200, headers, content, streamed=joiner.body if begun else None, stop=stop)
        return self.reply(200, headers, joiner.content())

    async def _read_rest(self, stream: AsyncGenerator[Any, None], joiner: Joiner) -> None:
        """Take in what follows the end of a turn, such as its token counts. No fault there undoes the turn."""
        # Every command imports the providers, and most never start an event loop.
        import asyncio

        error = joiner.body.get("error")
        wait, clock = min(_LAST_WAIT_SECONDS, self.options.timeout / 2), asyncio.get_running_loop().time
        with suppress(ProviderError, TimeoutError, RecursionError, *MISSHAPEN):
            async with asyncio.timeout(wait) as silence:
                async for event in stream:
                    if event is None or event.get("error"):
                        break
                    joiner.add(event)
                    silence.reschedule(clock() + wait)
        joiner.whole = True
        if not error:
            joiner.body.pop("error", None)

    @cached_property
    def _secrets(self) -> list[str]:
        in_query = (value for _, value in parse_qsl(urlsplit(self.endpoint).query))
        # A stand-in key such as "x" is no secret, and hiding it would garble every message.
        return [secret for secret in (self.key, *url_secrets(self.endpoint), *in_query) if secret and len(secret) >= 6]


async def _once(content: bytes) -> AsyncGenerator[bytes, None]:
    yield content
