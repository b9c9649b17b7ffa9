"""Sends every provider's requests, those of an SDK too, and takes a key to no other host.

It runs on aiohttp, which takes a fifth of the CPU time that httpx does. That is slow to import, and so is this module.
"""

import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from functools import cache
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
import truststore
from yarl import URL

from bnevals_core.generation.attempt import still_answering
from bnevals_core.generation.redact import url_secrets
from bnevals_core.generation.wire import quote
from bnevals_core.support.errors import FinalError, ModelUnavailableError, TemporaryError
from bnevals_core.support.urls import is_loopback, without_credentials

_CONNECT_SECONDS = 10
# Servers commonly close a connection after 5 idle seconds, and a request that crossed that close would be doubtful.
_IDLE_SECONDS = 2
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
# Servers print the address that they listen on, and Windows cannot connect to that.
_OWN_ADDRESSES = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_SET_HERE = ("authorization", "host", "accept-encoding", "content-length", "connection")
# Parsed JSON can take 25 times its size, so its values are counted too. A real stream has one in about 20 bytes.
_BYTES_FOR_A_VALUE = 16


class Transport:
    """The connections to one endpoint. It must be made inside the event loop that uses it."""

    def __init__(
        self, endpoint: str, headers: Mapping[str, str], secrets: Sequence[str], timeout: float, most_bytes: int
    ) -> None:
        url = URL(endpoint)
        self._origin = without_credentials(endpoint)
        proxy = _proxy(url)
        self._secrets = [*secrets, *url_secrets(proxy or "")]
        self._most_bytes = most_bytes
        self._query = urlsplit(endpoint).query
        self._urls: dict[str, URL] = {}
        self._headers = {"accept-encoding": "identity", **headers}
        if url.user or url.password:
            self._headers["authorization"] = aiohttp.encode_basic_auth(url.user or "", url.password or "")
        self.base = str(url.with_user(None).with_query(None)).rstrip("/")
        """The endpoint without its login and query, which are added to each request."""
        self._session = aiohttp.ClientSession(
            proxy=proxy,
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=_IDLE_SECONDS, ssl=_certificates() if url.scheme == "https" else True
            ),
            # The connection must fail before the silence does, since only then is it known that nothing was sent.
            timeout=aiohttp.ClientTimeout(connect=min(_CONNECT_SECONDS, timeout / 2)),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def send(
        self, method: str, url: str, headers: Mapping[str, str], content: bytes | None
    ) -> aiohttp.ClientResponse:
        """A response whose body is still to come. The caller reads it with `chunks`, and releases it."""
        try:
            return await self._session.request(
                method, self._url(url), headers={**headers, **self._headers}, data=content, allow_redirects=False
            )
        except _NEVER_SENT as fault:
            raise TemporaryError(f"Cannot reach {self._origin}: {self._reason(fault)}.", doubtful=False) from None
        except (aiohttp.ClientError, OSError) as fault:
            raise TemporaryError(f"{self._origin} gave no answer: {self._reason(fault)}.") from None

    async def chunks(self, response: aiohttp.ClientResponse) -> AsyncGenerator[bytes, None]:
        """The body as it comes, up to the limit on its size."""
        size = values = 0
        most_values = self._most_bytes // _BYTES_FOR_A_VALUE
        try:
            while chunk := await response.content.readany():
                size += len(chunk)
                values += len(chunk) - len(chunk.translate(None, b"[{,"))
                if size > self._most_bytes:
                    raise FinalError(f"{self._origin} sent more than {self._most_bytes // 2**20} MiB in one answer.")
                if values > most_values:
                    raise FinalError(f"{self._origin} sent more than {most_values:,} JSON values in one answer.")
                still_answering()
                yield chunk
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as fault:
            raise TemporaryError(f"{self._origin} broke off its answer: {self._reason(fault)}.") from None

    async def aclose(self) -> None:
        await self._session.close()

    def for_sdk(self, httpx: ModuleType) -> Any:
        """This as a transport of `httpx` or `httpx2`, whichever module an SDK runs on."""
        transport = self

        class Body(httpx.AsyncByteStream):  # type: ignore[misc, name-defined]
            def __init__(self, response: aiohttp.ClientResponse) -> None:
                self._response = response

            def __aiter__(self) -> AsyncIterator[bytes]:
                return transport.chunks(self._response)

            async def aclose(self) -> None:
                self._response.release()

        class Adapter(httpx.AsyncBaseTransport):  # type: ignore[misc, name-defined]
            async def handle_async_request(self, request: Any) -> Any:
                # An SDK may have found a key by itself, and one that is meant for another host.
                headers = {name: value for name, value in request.headers.items() if name not in _SET_HERE}
                response = await transport.send(request.method, str(request.url), headers, request.content or None)
                decoded = [pair for pair in response.raw_headers if pair[0].lower() != b"content-encoding"]
                return httpx.Response(response.status, headers=decoded, stream=Body(response))

        return Adapter()

    def _url(self, text: str) -> URL:
        if text not in self._urls:
            url = URL(text)
            if url.host in _OWN_ADDRESSES:
                url = url.with_host(_OWN_ADDRESSES[url.host])
            self._urls[text] = url.extend_query(self._query)
        return self._urls[text]

    def _reason(self, fault: Exception) -> str:
        return quote(str(fault) or type(fault).__name__, self._secrets).rstrip(".")


@cache
def _certificates() -> ssl.SSLContext:
    """Those that the system trusts, as for the vendors' SDKs, unless SSL_CERT_FILE or SSL_CERT_DIR names others."""
    file, folder = os.environ.get("SSL_CERT_FILE") or None, os.environ.get("SSL_CERT_DIR") or None
    if file or folder:
        return ssl.create_default_context(cafile=file, capath=folder)
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _proxy(url: URL) -> str | None:
    """aiohttp's own look-up would pass over ALL_PROXY and an https proxy, and would send a login from ~/.netrc."""
    if is_loopback(str(url)) or proxy_bypass(url.host_port_subcomponent or ""):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if proxy and "://" not in proxy:
        proxy = f"http://{proxy}"
    if proxy and not proxy.lower().startswith(("http://", "https://")):
        raise ModelUnavailableError("The proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is no http or https URL.")
    return proxy
