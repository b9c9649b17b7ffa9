"""Reads a file of a registry, from a folder or over HTTP, within limits of size and time."""

import time
from pathlib import Path
from urllib.parse import urlsplit

from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.reading import TooLargeError, read_limited
from bnevals_core.support.errors import RefusedError

INDEX = "index.json"
_STALL_SECONDS = 20
_TOTAL_SECONDS = 300


def _is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def locate(typed: str) -> str:
    """The folder or URL that holds the index, in a form that works from any directory."""
    with refusing(Code.UNREADABLE, "The registry's location"):
        if _is_url(typed):
            parts = urlsplit(typed)
            if "@" in parts.netloc or parts.query or parts.fragment:
                raise RefusedError("a URL is saved and shown, so it cannot hold credentials, a query or a fragment.")
            return typed.removesuffix(f"/{INDEX}").rstrip("/")
        if typed.startswith("file://"):
            from urllib.request import url2pathname

            typed = url2pathname(urlsplit(typed).path)
        path = Path(typed).expanduser().resolve()
        return str(path.parent if path.name == INDEX else path)


def fetch(location: str, name: str, limit: int) -> bytes:
    """The file `name` of the registry at `location`."""
    address = f"{location}/{name}"
    with refusing(Code.UNREADABLE, address):
        try:
            return _download(address, limit) if _is_url(location) else read_limited(Path(address), limit)
        except TooLargeError as error:
            raise EvalError(Code.TOO_LARGE, f"{address}: {error}") from error


def _download(url: str, limit: int) -> bytes:
    import httpx

    from bnevals_core.support.urls import is_loopback

    deadline = time.monotonic() + _TOTAL_SECONDS
    data = bytearray()
    # Raw bytes and no redirects: a server can neither unpack a bomb here nor send us to another host.
    headers = {"Accept-Encoding": "identity"}
    try:
        with httpx.stream("GET", url, headers=headers, timeout=_STALL_SECONDS, trust_env=not is_loopback(url)) as reply:
            if reply.status_code != httpx.codes.OK:
                moved = f", to {reply.headers['location']}" if reply.has_redirect_location else ""
                raise ValueError(f"HTTP {reply.status_code}{moved}")
            for chunk in reply.iter_raw():
                data += chunk
                if len(data) > limit:
                    raise TooLargeError(limit)
                if time.monotonic() > deadline:
                    raise ValueError(f"took more than {_TOTAL_SECONDS} s")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ValueError(str(error) or type(error).__name__) from error
    return bytes(data)
