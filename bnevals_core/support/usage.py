"""The tokens that a request spent. Both a turn and an error carry them."""

from bnevals_core.support.values import Value

_MOST_TOKENS = 10**10


class Usage(Value):
    """Tokens. Input includes those read from a cache and those written to it, and output includes reasoning."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    """Read from the provider's prompt cache."""
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
        )


def count_at(data: object, *path: str) -> int:
    """The count of tokens at `path` in JSON data, or 0 for anything else: odd counts must not cost a paid answer."""
    for name in path:
        if not isinstance(data, dict) or (data := data.get(name)) is None:
            return 0
    try:
        count = float(data) if isinstance(data, (int, float, str)) else 0
    except (ValueError, OverflowError):
        return 0
    return round(count) if 0 < count < _MOST_TOKENS else 0
