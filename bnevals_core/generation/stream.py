"""Puts the events of a streamed reply together again."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator
from io import StringIO
from typing import Any

# Ollama gives up after 30 equal tokens. Fewer spaces than that may be a line's indentation.
# The text is reversed, so that the pattern is tried in one place only.
_REPEATS = re.compile(r"\s{30}|\s*(\S.{0,63}?)(?:\s*\1){15}", re.DOTALL)


class Joiner(ABC):
    """Builds, from a stream's events, the JSON that the service would have sent had it not streamed.

    So a provider reads one format, and also works behind a gateway that does not stream. An event with an `error`
    ends the stream before `add` sees it.
    """

    def __init__(self) -> None:
        self.body: dict[str, Any] = {}
        self.whole = False
        """Set it when the service has said that the turn is over. A stream that ends before then was cut."""
        self._latest = StringIO()

    @abstractmethod
    def add(self, event: dict[str, Any]) -> None:
        """Take one event into `body`."""

    def is_output(self, event: dict[str, Any]) -> bool:
        """False for an event that only opens the stream. A rate limit after nothing else has cost no draw."""
        return True

    def append(self, target: dict[str, Any], name: str, text: str) -> None:
        """Add to the text at `target[name]`, somewhere in `body`, without copying what is there."""
        buffer = target.get(name)
        if not isinstance(buffer, StringIO):
            start, buffer = buffer, StringIO()
            buffer.write(start if isinstance(start, str) else "")
            target[name] = buffer
        if buffer.write(text):
            self._latest = buffer

    @property
    def repeats(self) -> bool:
        """Whether the text that came last ends in one piece over and over."""
        return bool(_REPEATS.match(self._latest.getvalue()[:-2000:-1]))

    def content(self) -> bytes:
        """`body` as JSON."""
        return json.dumps(self.body, default=StringIO.getvalue).encode("ascii")


async def events(chunks: AsyncIterator[bytes]) -> AsyncGenerator[Any, None]:
    """The JSON data of server-sent events, or of JSON lines, up to any `[DONE]`, for which it gives None."""
    pending: list[bytes] = []
    async for chunk in chunks:
        pending.append(chunk)
        if b"\n" in chunk:
            lines, _, rest = b"".join(pending).rpartition(b"\n")
            pending = [rest]
            for line in _text(lines).split("\n"):
                if data := _data(line):
                    yield None if data == "[DONE]" else json.loads(data)
    if data := _data(_text(b"".join(pending))):
        yield None if data == "[DONE]" else json.loads(data)


def _text(lines: bytes) -> str:
    # llama.cpp can cut a character in half at the token limit, and that turn still counts.
    return lines.decode("utf-8-sig", "replace")


def _data(line: str) -> str:
    if line.startswith("data:"):
        return line[5:].strip()
    # llama.cpp once sent its errors in a field of its own.
    if line.startswith("error:"):
        return f'{{"error":{line[6:]}}}'
    return "" if line.startswith((":", "event:", "id:", "retry:")) else line.strip()
