"""What a URL points at, and how to show it without its credentials."""

import ipaddress
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

_URL = r"\b[a-z][a-z0-9+]{1,9}://[^\s\"'<>]*[^\s\"'<>.,:;)]"
_IP_ADDRESS = r"(?:\b\d{1,3}(?:\.\d{1,3}){3}\b|\[[0-9a-f]*:[0-9a-f:]+\])"


def is_loopback(url: str) -> bool:
    """Whether `url` is on this machine."""
    host = (urlsplit(url).hostname or "").removesuffix(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    # Servers print the address that they listen on, 0.0.0.0, and people paste it.
    return address.is_loopback or address.is_unspecified


def without_credentials(url: str) -> str:
    """`url` without its user, password and query, any of which can hold a key."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def without_addresses(text: str, endpoints: Iterable[str | None] = ()) -> str:
    """An error's text, fit to publish: without any URL or IP address, or the host of one of `endpoints`."""
    hosts = [rf"(?<![\w.-]){re.escape(host)}(?![\w-])" for url in endpoints if (host := urlsplit(url or "").hostname)]
    return re.sub(rf"{_URL}|(?:{'|'.join([_IP_ADDRESS, *hosts])})(?::\d+)?", "[server]", text, flags=re.IGNORECASE)
