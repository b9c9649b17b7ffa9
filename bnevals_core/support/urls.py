"""What a URL points at, and how to show it without its credentials."""

import hashlib
import ipaddress
import re
from urllib.parse import urlsplit

# A part of a path that is long, or has a run such as hunter2 or XkQzPw. The names in APIs' own paths are short words.
_KEY_LIKE = re.compile(r".{16,}|(sk|key|token|secret)[-_].+|.*(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{7,}.*")
_API_VERSION = re.compile(r"v\d+((alpha|beta)\d*)?")
_MASKED = re.compile(r"\[redacted-\w+\]")


def is_loopback(url: str) -> bool:
    """Whether `url` is on this machine."""
    host = (urlsplit(url).hostname or "").removesuffix(".")
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    # Servers print the address that they listen on, 0.0.0.0, and people paste it.
    return address.is_loopback or address.is_unspecified


def keys_in_path(path: str) -> list[str]:
    """The parts of a URL's path that may be keys, as some gateways take them."""
    parts = filter(_KEY_LIKE.fullmatch, path.split("/"))
    return [part for part in parts if not (_API_VERSION.fullmatch(part) or _MASKED.fullmatch(part))]


def without_credentials(url: str) -> str:
    """`url` without its user, password and query, and with a short digest for what may be a key in its path."""
    parts = urlsplit(url)
    # The digest keeps apart two endpoints that differ only there, since one's answers are not the other's.
    masks = {
        key: f"[redacted-{hashlib.sha256(ascii(key).encode('ascii')).hexdigest()[:8]}]"
        for key in keys_in_path(parts.path)
    }
    path = "/".join(masks.get(part, part) for part in parts.path.split("/"))
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, query="", fragment="").geturl()
