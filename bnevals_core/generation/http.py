"""Reaches a model service over HTTP, and takes its key nowhere else."""

from __future__ import annotations

import base64
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import AfterValidator

from bnevals_core.generation.wire import Reply, encode, quote
from bnevals_core.plugins.provider import Provider
from bnevals_core.support.errors import FinalError, ModelUnavailableError, TemporaryError
from bnevals_core.support.urls import is_loopback, without_credentials

if TYPE_CHECKING:
    import ssl
    from types import ModuleType

    import httpx

MAX_REPLY_BYTES = 32 * 2**20
LOOKUP_SECONDS = 20
"""The most that a look-up may take. `--timeout` is for a model's answer."""


def _checked(url: str) -> str:
    import httpx

    # The messages never quote the URL: in one that cannot be parsed, the password cannot be found either.
    try:
        parts = urlsplit(url.strip())
        sound = parts.scheme in ("http", "https") and parts.port != 0 and httpx.URL(parts.geturl()).host
    except (ValueError, httpx.InvalidURL):
        sound = False
    if not sound or " " in parts.netloc:
        raise ValueError("must be a URL such as http://127.0.0.1:8000/v1, with any / ? or # in a password escaped")
    return parts._replace(path=parts.path.rstrip("/"), fragment="").geturl()


BaseUrl = Annotated[str, AfterValidator(_checked)]
"""The type of a `base_url` option: http or https, kept without a final slash."""


@cache
def _certificates() -> ssl.SSLContext:
    import httpx

    return httpx.create_ssl_context()


class HttpProvider(Provider):
    """A provider whose options have a `base_url`. `get` and `post` make one attempt and return any status.

    A loopback URL needs no key and skips the proxy, redirects are not followed, and `--timeout` bounds the
    whole request. A user and password in the URL are sent as basic authentication.
    """

    def __init__(self, model: str, options: Any, key: str | None = None) -> None:
        # A key read from a file, or pasted, often ends in a line break.
        super().__init__(model, options, (key or "").strip() or None)
        self._idle: list[httpx.AsyncHTTPTransport] = []
        self._urls: dict[str, httpx.URL] = {}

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
        if self._basic:
            return {"authorization": f"Basic {self._basic}"}
        return {"authorization": f"Bearer {self.key}"} if self.key else {}

    async def get(self, path: str) -> Reply:
        """Look something up. `path` is added to the base URL."""
        return await self._request("GET", path, None, lookup=True)

    async def post(self, path: str, body: Mapping[str, Any], *, lookup: bool = False) -> Reply:
        """Send JSON, leaving out the top-level fields that are None."""
        return await self._request("POST", path, encode(body), lookup=lookup)

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()

    def client_settings(self) -> dict[str, Any]:
        """Arguments that make an SDK's own httpx client keep the same rules. `attempt` keeps its time."""
        remote = not is_loopback(self.endpoint)
        return {
            "trust_env": remote,
            "follow_redirects": False,
            "timeout": None,
            # Without trust_env a client would not read SSL_CERT_FILE.
            "verify": remote or self._verify,
        }

    def sdk_settings(self, sdk: ModuleType) -> dict[str, Any]:
        """Arguments for the async client of `anthropic`, `openai` or another SDK of their make."""
        return {
            # Given none, an SDK looks for a key by itself, and may find one that is meant for another host.
            "api_key": self.key or "none",
            "base_url": self.shown_endpoint,
            "default_headers": {name.title(): value for name, value in self.headers().items()},
            "default_query": dict(parse_qsl(urlsplit(self.endpoint).query)),
            # An SDK would retry a spent quota, and sleep for as long as it is told to.
            "max_retries": 0,
            "timeout": None,
            "http_client": sdk.DefaultAsyncHttpxClient(**self.client_settings()),
        }

    async def call_sdk(
        self, sdk: ModuleType, method: Callable[..., Awaitable[Any]], body: Mapping[str, Any], *, lookup: bool = False
    ) -> Reply:
        """Like `post`, through a `with_raw_response` method of such an SDK. Raw JSON keeps a turn as it came."""
        async with self.attempt(sdk.APIConnectionError, lookup=lookup):
            try:
                response = (await method(**json.loads(encode(body)))).http_response
            except sdk.APIStatusError as error:
                response = error.response
            return self.reply(response.status_code, response.headers, await response.aread())

    @asynccontextmanager
    async def attempt(self, *faults: type[BaseException], lookup: bool = False) -> AsyncIterator[None]:
        """Bound one request in time, and turn `faults`, the client's connection errors, into `TemporaryError`."""
        import asyncio

        if self.key and not (self.key.isascii() and self.key.isprintable()):
            raise ModelUnavailableError(f"{self.key_name} holds a character that no key has. Copy the key again.")
        seconds = LOOKUP_SECONDS if lookup else self.options.timeout
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            advice = "" if lookup else " --timeout allows more."
            raise TemporaryError(f"{self.shown_endpoint} did not answer within {seconds:g} s.{advice}") from None
        except faults as fault:
            # An SDK hides the reason, such as a bad certificate, behind words of its own.
            cause = fault.__cause__ or fault.__context__ or fault
            unsent = "Connect" in type(fault).__name__ + type(cause).__name__
            reason = quote(str(cause) or str(fault) or type(fault).__name__, self._secrets).rstrip(".")
            raise TemporaryError(f"Cannot reach {self.shown_endpoint}: {reason}.", doubtful=not unsent) from None

    def reply(self, status: int, headers: Mapping[str, str], content: bytes) -> Reply:
        """A `Reply` from the parts of a response, for one that an SDK fetched."""
        advice = f"Check {self.key_name}." if self.key else f"It wants a key, and got none from {self.key_name}."
        return Reply(status, headers, content, self.shown_endpoint, self._secrets, advice if self.key_name else "")

    async def _request(self, method: str, path: str, content: bytes | None, *, lookup: bool) -> Reply:
        import httpx

        async with self.attempt(httpx.RequestError, OSError, lookup=lookup):
            request = httpx.Request(method, self._url(path), headers=self._headers, content=content)
            # httpx's pool walks every connection for every request, which triples the CPU at a concurrency of 16.
            # A pool of one for each request in flight costs the same at any concurrency, and never makes one queue.
            transport = self._idle.pop() if self._idle else self._connect()
            try:
                response = await transport.handle_async_request(request)
                return self.reply(response.status_code, response.headers, await self._read(response))
            finally:
                self._idle.append(transport)

    async def _read(self, response: httpx.Response) -> bytes:
        body = bytearray()
        try:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_REPLY_BYTES:
                    raise FinalError(
                        f"{self.shown_endpoint} sent more than {MAX_REPLY_BYTES // 2**20} MiB in one answer."
                    )
        finally:
            await response.aclose()
        return bytes(body)

    def _connect(self) -> httpx.AsyncHTTPTransport:
        import httpx

        try:
            return httpx.AsyncHTTPTransport(verify=self._verify, proxy=self._proxy)
        except (ValueError, ImportError, httpx.InvalidURL):
            raise ModelUnavailableError(
                "The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is no http URL. SOCKS needs the package socksio."
            ) from None

    @cached_property
    def _verify(self) -> ssl.SSLContext:
        import ssl

        # Loading the certificates takes longer than a hundred requests. Plain HTTP gets a context that trusts nobody.
        return _certificates() if self.endpoint.startswith("https") else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    @cached_property
    def _proxy(self) -> str | None:
        from urllib.request import getproxies, proxy_bypass

        parts = urlsplit(self.shown_endpoint)
        if is_loopback(self.shown_endpoint) or proxy_bypass(parts.netloc):
            return None
        proxies = getproxies()
        proxy = proxies.get(parts.scheme) or proxies.get("all")
        return f"http://{proxy}" if proxy and "://" not in proxy else proxy

    def _url(self, path: str) -> httpx.URL:
        import httpx

        if path not in self._urls:
            query = urlsplit(self.endpoint).query
            self._urls[path] = httpx.URL(self.shown_endpoint + path + (query and f"?{query}"))
        return self._urls[path]

    @cached_property
    def _basic(self) -> str | None:
        parts = urlsplit(self.endpoint)
        if not (parts.username or parts.password):
            return None
        return base64.b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode("utf-8")).decode("ascii")

    @cached_property
    def _headers(self) -> dict[str, str]:
        kind = "application/json"
        return {"accept": kind, "content-type": kind, "user-agent": "bn-evals", **self.headers()}

    @cached_property
    def _secrets(self) -> list[str]:
        parts = urlsplit(self.endpoint)
        password = parts.password or parts.username or ""
        found = [self.key, self._basic, password, unquote(password), *(value for _, value in parse_qsl(parts.query))]
        # A stand-in key such as "x" is no secret, and hiding it would garble every message.
        return [secret for secret in found if secret and len(secret) >= 6]
