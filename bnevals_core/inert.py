"""Keeps text from users and models from acting on a terminal."""

import re

# Control characters but tab and newline, direction overrides, lone surrogates and the two non-characters XML forbids.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def inert(text: str) -> str:
    """`text` with every character that a terminal would obey spelt as an escape."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def excerpt(text: str, limit: int = 300) -> str:
    """The start of `text`, saying how much was cut."""
    return text if len(text) <= limit else f"{text[:limit]}... ({len(text) - limit} more characters)"
