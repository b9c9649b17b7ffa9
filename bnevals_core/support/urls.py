"""What a URL points at, and how to show it without its credentials."""

import ipaddress
from urllib.parse import urlsplit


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
