"""Text for people to read. What users and models wrote must not act on a terminal."""

import re
from collections.abc import Sequence

# Control characters but tab and newline, direction overrides, lone surrogates and the two non-characters XML forbids.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def inert(text: str) -> str:
    """`text` with every character that a terminal would obey spelt as an escape."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def excerpt(text: str, limit: int = 300) -> str:
    """The start of `text`, saying how much was cut."""
    return text if len(text) <= limit else f"{text[:limit]}... ({len(text) - limit} more characters)"


def one_line(text: str) -> str:
    """Someone else's text, fit for a cell or a sentence: it can start no line of its own."""
    return inert(" ".join(text.split()))


def counted(number: int, noun: str) -> str:
    """`1 case`, `2 cases`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], limit: int = 10) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more
