"""Writes a regular expression for text that changes, in which only the ids, times and words that change are free."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_UUID = "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}(?:T[0-9:.]+)?"
_TIME = "[0-9]{1,2}:[0-9]{2}:[0-9.]+"
_HASH = "[0-9a-f]{7,}"
# How each kind of token is found, and what is written for one that changes.
_GENERATED = {_UUID: _UUID, _DATE: _DATE, _TIME: _TIME, r"[0-9]{7,}(?:\.[0-9]+)?(?![0-9a-f])": _NUMBER, _HASH: _HASH}
# A hyphen inside a word is no minus sign, and what follows it may be an id.
_TOKENS = {**_GENERATED, "[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])": "[0-9,]+", rf"(?!\b-){_NUMBER}": _NUMBER}
_TOKEN = re.compile("|".join(f"({found})" for found in _TOKENS))
_SYMBOL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_SPACES = re.compile(r"(\s+)")
# No id holds these. A comma between digits may be a part of a number.
_PUNCTUATION = re.compile(r"""([;"'()\[\]{}<>|=&]|(?<![0-9]),|,(?![0-9]))""")
_SECONDS = r"(?::[0-9]{2}(?:\.[0-9]+)?)?(?:\s?[AaPp][Mm]\b)?"
_BEFORE_TIME = r"(?:T|,?\s+(?:at\s)?)"
NO_CLOCK = re.compile("(?!)")


def clock_between(began: datetime, ended: datetime, sent: str) -> re.Pattern[str]:
    """Finds the present date and time in text, as programs and people write them. Those that were `sent` are not.

    The two runs of a recording are too close together to show that these move.
    """
    minutes = (began + timedelta(minutes=count) for count in range(int((ended - began).total_seconds() / 60) + 2))
    times = [f"0?(?:{at.hour}|{at.hour % 12 or 12}):{at:%M}" for at in minutes]
    now = f"(?:{'|'.join([time for time in times if not re.search(time, sent)] or ['(?!)'])}){_SECONDS}"
    any_time = f"{_BEFORE_TIME}[0-9]{{1,2}}:[0-9]{{2}}{_SECONDS}"
    forms = []
    # The days on either side are today in other time zones.
    for day in (ended + timedelta(days=offset) for offset in (-1, 0, 1)):
        date = f"(?:(?:{day:%A|%a}),?\\s+)?(?:{'|'.join(_spellings(day, any_time))})(?![0-9])"
        forms.append(date + (_BEFORE_TIME + now if re.search(date, sent) else f"(?:{any_time})?"))
    return re.compile(f"(?<![0-9])(?:{'|'.join(forms)}|(?<![0-9]:){now}(?![0-9]))")


def _spellings(at: datetime, time: str) -> Iterator[str]:
    year, month, day, name = at.year, f"0?{at.month}", f"0?{at.day}", f"(?:{at:%B|%b})"
    yield from (f"{year}[-/.]{month}[-/.]{day}", f"{month}[-/]{day}[-/]{year}", f"{day}[-/.]{month}[-/.]{year}")
    day += "(?:st|nd|rd|th)?"
    yield rf"{name}\s+{day}(?:{time})?(?:,?\s+(?:UTC\s)?{year})?"
    yield rf"{day}[\s/-]{name}\b(?:,?[\s/-]{year})?"


def with_weekdays(clock: re.Pattern[str], reply: str) -> re.Pattern[str]:
    """The clock for one reply. A weekday by itself counts only if the reply holds the present elsewhere."""
    weekday = r"\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b"
    return re.compile(f"{clock.pattern}|{weekday}") if clock.search(reply) else clock


@dataclass(frozen=True)
class Expression:
    """A regular expression for the whole of a text."""

    regex: str
    fixed: str
    """The words that it holds to, with what lies between them."""


def expression(one: str, other: str, clock: re.Pattern[str]) -> Expression | None:
    """For both texts. Ids and times are expected to differ; other words that do must not be most of the answer."""
    times = clock.findall(one)
    if len(times) != len(clock.findall(other)):
        return None
    regex, fixed, loose = [], [], 0
    for piece, twin_piece, time in zip(clock.split(one), clock.split(other), [*times, ""], strict=True):
        if (pairs := _pairs(_SPACES, piece, twin_piece)) is None:
            return None
        for word, twin in pairs:
            if word == twin:
                fixed.append(word)
            elif not _are_generated(word, twin):
                loose += len(word)
            regex += [_either(*pair) for pair in _pairs(_PUNCTUATION, word, twin) or [(word, twin)]]
        regex.append(re.sub(r"([0-9]+)|([A-Za-z]+)|(\s+)", _any_of_its_kind, _literal(time)))
    same = "".join(fixed)
    if loose > len(same) or not (re.search(r"[^\W\d]", same) or times or _are_generated(one, other)):
        return None
    return Expression(f"^{''.join(regex)}$", same)


def _pairs(separator: re.Pattern[str], one: str, other: str) -> list[tuple[str, str]] | None:
    """The pieces of both texts side by side, if the same separators lie between them."""
    pieces, twins = separator.split(one), separator.split(other)
    return list(zip(pieces, twins, strict=True)) if pieces[1::2] == twins[1::2] else None


def _either(word: str, twin: str) -> str:
    """Only the tokens that differ are free, if the words are alike around them."""
    if word == twin:
        return _literal(word)
    if not _are_alike(word, twin):
        return r"\S+" if word and twin else r"\S*"
    pairs = zip(_parts(word), _parts(twin), strict=True)
    return "".join(_literal(part) if part == its_twin else shape for (part, shape), (its_twin, _) in pairs)


def _parts(word: str) -> Iterator[tuple[str, str]]:
    """Its tokens and the text around them, each with an expression for others of its kind."""
    shapes, end = list(_TOKENS.values()), 0
    for token in _TOKEN.finditer(word):
        yield word[end : token.start()], _literal(word[end : token.start()])
        yield token[0], shapes[(token.lastindex or 0) - 1]
        end = token.end()
    yield word[end:], _literal(word[end:])


def _are_alike(word: str, twin: str) -> bool:
    return [shape for _, shape in _parts(word)] == [shape for _, shape in _parts(twin)]


def _are_generated(word: str, twin: str) -> bool:
    """Whether both hold an id or a time, and are alike around it."""
    return _are_alike(word, twin) and any((token.lastindex or 0) <= len(_GENERATED) for token in _TOKEN.finditer(word))


def _any_of_its_kind(run: re.Match[str]) -> str:
    return "[0-9]+" if run[1] else "[A-Za-z]+" if run[2] else r"\s+"


def _literal(text: str) -> str:
    """`re.escape` also escapes spaces, which makes a suite hard to read."""
    return _SYMBOL.sub(r"\\\g<0>", text)
