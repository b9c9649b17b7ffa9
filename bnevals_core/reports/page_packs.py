"""Keeps the results page small: texts are stored once, cut to fit a budget, and compressed a few answers at a time."""

import base64
import hashlib
import re
import zlib
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any

from bnevals_core.support.files import to_json
from bnevals_core.support.text import inert

LONGEST_TEXT = 20_000
BUDGET = 21_000_000
"""Bytes of all the answers' texts. They are counted before compression, which differs from one zlib to the next."""
_LEAST_FOR_AN_ANSWER = 2000
_MOST_ANSWERS = 48
_MOST_HELD = 4_000_000
_SHORTEST_SHARED = 256
_MOST_SHARED = 2_000_000
_LIMITS = [round(LONGEST_TEXT * 0.8**step) for step in range(26)]

_PACK = re.compile(rb'(<script type="application/zlib" id="[\w-]+">)([A-Za-z0-9+/]+={0,2})</script>')
_LARGEST_PACK = 2**30


class Kind(IntEnum):
    """How many times longer than prose a kind of text may be, when there is not room for all."""

    PICTURE = 0
    """Kept whole or left out."""
    PROSE = 1
    DETAIL = 4
    EVIDENCE = 32


PICTURE, PROSE, DETAIL, EVIDENCE = Kind


class Packer:
    """Gathers answers into packs. The browser unpacks one only when an answer in it is opened."""

    def __init__(self, answers: int, spent: int) -> None:
        """For so many `answers`, in a page of which `spent` bytes are taken."""
        self.starts: list[int] = []
        """The number of each pack's first answer."""
        self._total, self._packed = answers, 0
        self._left = float(max(BUDGET - spent, answers * _LEAST_FOR_AN_ANSWER))
        self._answers: list[Any] = []
        self._texts: dict[str, tuple[int, Kind]] = {}
        self._held = 0
        self._seen: set[int] = set()
        self._shared_numbers: dict[int, int] = {}
        self._shared: list[str] = []
        self._shared_size = 0

    def text(self, text: str | None, kind: Kind = DETAIL) -> int:
        """The number by which the next answer refers to `text`. That of a text that packs share is negative."""
        text = text or ""
        if known := self._texts.get(text):
            self._texts[text] = known[0], max(known[1], kind)
            return known[0]
        key = hash(text)
        if key in self._seen and key not in self._shared_numbers and self._shared_size < _MOST_SHARED:
            self._shared_numbers[key] = ~len(self._shared)
            self._shared.append(text if kind is PICTURE else shortened(text, kind))
            self._shared_size += len(self._shared[-1])
            self._left -= len(self._shared[-1]) * _width(text)
        if key in self._shared_numbers:
            return self._shared_numbers[key]
        self._held += len(text)
        return self._texts.setdefault(text, (len(self._texts), kind))[0]

    def add(self, answer: Any) -> Iterator[str]:
        """Take the next answer, and give the pack that it completes, if it does."""
        self._answers.append(answer)
        count, waiting = len(self._answers), self._total - self._packed
        if count in (_MOST_ANSWERS, waiting) or self._held > _MOST_HELD:
            texts = self._fitted(self._left * count / waiting)
            yield pack(f"pack-{len(self.starts)}", {"answers": self._answers, "texts": texts})
            self.starts.append(self._packed)
            self._packed += count
            self._seen.update(hash(text) for text in self._texts if len(text) >= _SHORTEST_SHARED)
            self._answers, self._texts, self._held = [], {}, 0

    def shared(self) -> str:
        """The pack of the texts that came up again and again, such as the language's reference."""
        return pack("pack-shared", self._shared)

    def _fitted(self, room: float) -> list[str | None]:
        """The texts, with the longest cut so that all fit in `room`. Pictures are sure of half of it."""
        kinds = {text: kind for text, (_, kind) in self._texts.items()}
        sizes = [(len(text), kind, _width(text)) for text, kind in kinds.items()]

        def cost(limit: int) -> float:
            return sum(min(length, limit * times, LONGEST_TEXT) * each for length, times, each in sizes)

        whole = cost(LONGEST_TEXT)
        pictures, used = set(), 0
        for text, kind in kinds.items():
            if kind is PICTURE and used + len(text) <= max(room / 2, room - whole):
                pictures.add(text)
                used += len(text)
        step = 0 if whole <= room - used else bisect_left(_LIMITS[:-1], True, key=lambda one: cost(one) <= room - used)
        self._left -= used + (cost(_LIMITS[step]) if step else whole)
        return [
            shortened(text, kind, _LIMITS[step]) if kind is not PICTURE else text if text in pictures else None
            for text, kind in kinds.items()
        ]


def _width(text: str) -> float:
    """The bytes that one of its characters takes."""
    return 1 if text.isascii() else len(text.encode("utf-8", "replace")) / len(text)


def shortened(text: str, kind: Kind = DETAIL, limit: int = LONGEST_TEXT) -> str:
    """`text` as the page shows it. Prose keeps its end too, since a reply's answer follows its reasoning."""
    kept = min(limit * kind, LONGEST_TEXT)
    gap = f"\n[{len(text) - kept:,} characters are left out here. The run's folder has them.]\n"
    if len(text) > kept + len(gap):
        start = kept // 3 if kind is PROSE else kept
        text = text[:start] + gap + text[len(text) - kept + start :]
    return inert(text.replace("\r\n", "\n"))


def pack(name: str, value: object) -> str:
    """An element that holds `value` as compressed JSON. In base64, no text can end it."""
    packed = base64.b64encode(zlib.compress(to_json(value).encode("ascii"), 5)).decode("ascii")
    return f'<script type="application/zlib" id="{name}">{packed}</script>\n'


def content_digest(pieces: Iterable[bytes]) -> str:
    """A digest of a page that is the same whichever zlib compressed its packs."""
    whole = hashlib.sha256()
    for line in _lines(pieces):
        found = _PACK.fullmatch(line)
        content = found and _unpacked_digest(found[2])
        tagged = b"pack" + found[1] + content if found and content else b"line" + line
        whole.update(hashlib.sha256(tagged).digest())
    return whole.hexdigest()


def _lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    begun: list[bytes] = []
    for piece in pieces:
        *ends, rest = piece.split(b"\n")
        for end in ends:
            yield b"".join([*begun, end])
            begun = []
        begun.append(rest)
    yield b"".join(begun)


def _unpacked_digest(packed: bytes) -> bytes | None:
    """None unless it is exactly one stream, of a size that a pack could have."""
    stream, digest, size = zlib.decompressobj(), hashlib.sha256(), 0
    try:
        rest = base64.b64decode(packed)
        while size < _LARGEST_PACK and (part := stream.decompress(rest, 2**20)):
            digest.update(part)
            rest, size = stream.unconsumed_tail, size + len(part)
    except (ValueError, zlib.error):
        return None
    return digest.digest() if stream.eof and not stream.unused_data else None
