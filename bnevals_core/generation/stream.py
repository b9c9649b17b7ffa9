"""Puts the events of a streamed reply together again."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from io import StringIO
from typing import Any, ClassVar

# Ollama gives up after 30 equal tokens. Fewer spaces than that may be a line's indentation.
# The text is reversed, so that the pattern is tried in one place only.
_REPEATS = re.compile(r"\s{30}|\s*(\S.{0,63}?)(?:\s*\1){15}", re.DOTALL)


class Joiner(ABC):
    """Builds, from a stream's events, the JSON that the service would have sent had it not streamed.

    So a provider reads one format, and also works behind a gateway that does not stream. An event with an `error`
    ends the stream before `add` sees it.
    """

    ends_at_done: ClassVar[bool] = True
    """Whether `[DONE]` alone shows that the turn is over. A gateway may add it to a stream that was cut."""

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

    def append_arguments(self, target: dict[str, Any], name: str, piece: str) -> None:
        """Like `append`, for a call's arguments, which are joined by `arguments`."""
        if not isinstance(target.get(name), _Arguments):
            target[name] = _Arguments()
        self.append(target, name, piece)

    @staticmethod
    def arguments(pieces: Sequence[str]) -> str:
        """A call's arguments from their pieces: plainly joined, unless only another reading gives a JSON object."""
        plain = "".join(pieces)
        if _is_object(plain) or not plain:
            return plain
        *earlier, last = pieces = [piece for piece in pieces if piece]
        half = plain[: len(plain) // 2]
        readings = (
            # Each piece holds all the arguments so far.
            last if all(map(last.startswith, earlier)) else "",
            # They come twice, and a server may spell the repeat anew.
            half if earlier and half * 2 == plain else "",
            last if _is_object(last) and _same("".join(earlier), last) else "",
            # An empty object opens or closes the call.
            "".join(pieces[1:]) if pieces[0] == "{}" else "",
            "".join(earlier) if last == "{}" else "",
        )
        return next(filter(_is_object, readings), plain)

    @property
    def repeats(self) -> bool:
        """Whether the text that came last ends in one piece over and over."""
        return bool(_REPEATS.match(self._latest.getvalue()[:-2000:-1]))

    def content(self) -> bytes:
        """`body` as JSON."""
        return _body_json(self.body).encode("ascii")


def _is_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def _same(text: str, other: str) -> bool:
    return _is_object(text) and json.loads(text) == json.loads(other)


class _Arguments(StringIO):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []

    def write(self, piece: str) -> int:
        self.pieces.append(piece)
        return super().write(piece)


def _as_json(buffer: StringIO) -> str:
    return Joiner.arguments(buffer.pieces) if isinstance(buffer, _Arguments) else buffer.getvalue()


_body_json = json.JSONEncoder(default=_as_json).encode


async def events(chunks: AsyncIterator[bytes]) -> AsyncGenerator[Any, None]:
    """The JSON data of server-sent events, or of JSON lines, up to any `[DONE]`, for which it gives None."""
    pending: list[bytes] = []
    is_error = has_ended = False
    while not has_ended:
        chunk = await anext(chunks, None)
        # The last line may lack its break.
        chunk, has_ended = (b"\n", True) if chunk is None else (chunk, False)
        pending.append(chunk)
        if b"\n" in chunk:
            lines, _, rest = b"".join(pending).rpartition(b"\n")
            pending = [rest]
            for line in _text(lines).split("\n"):
                if line.startswith("event:"):
                    is_error = line[6:].strip() == "error"
                elif data := _data(line):
                    yield _error(data) if is_error else None if data == "[DONE]" else json.loads(data)


def _error(data: str) -> dict[str, Any]:
    """An event that is called `error` is one, whatever its shape."""
    said = json.loads(data) if _is_object(data) else {"message": data}
    return said if said.get("error") else {"error": said or data}


def _text(lines: bytes) -> str:
    # llama.cpp can cut a character in half at the token limit, and that turn still counts.
    return lines.decode("utf-8-sig", "replace")


def _data(line: str) -> str:
    if line.startswith("data:"):
        return line[5:].strip()
    # llama.cpp once sent its errors in a field of its own.
    if line.startswith("error:"):
        return f'{{"error":{line[6:]}}}'
    return "" if line.startswith((":", "id:", "retry:")) else line.strip()
