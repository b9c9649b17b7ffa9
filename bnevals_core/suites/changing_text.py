"""Writes a regular expression for text that changes, in which only the ids, times and words that change are free."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_UUID = "[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"
_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?"
_INSTANT = rf"{_DATE}T[0-9]{{2}}:[0-9]{{2}}(?::[0-9]{{2}}(?:\.[0-9]+)?)?"
_HASH = "[0-9a-f]{7,}"
# How each kind of token is found, and what is written for one that changes.
_GENERATED = {found: found for found in (_UUID, _UUID.replace("a-f", "A-F"), _INSTANT, _DATE, _TIME)}
_GENERATED |= {r"[0-9]{7,}(?:\.[0-9]+)?(?![0-9a-f])": _NUMBER, _HASH: _HASH}
# A hyphen inside a word is no minus sign, and what follows it may be an id.
_TOKENS = {**_GENERATED, "[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])": "[0-9,]+", rf"(?!\b-){_NUMBER}": _NUMBER}
_TOKEN = re.compile("|".join(f"({found})" for found in _TOKENS))
_SYMBOL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_SPACES = re.compile(r"(\s+)")
# No id holds these. A comma between digits may be a part of a number.
_PUNCTUATION = re.compile(r"""([;"'()\[\]{}<>|=&]|(?<![0-9]),|,(?![0-9]))""")
_SECONDS = r"(?::[0-9]{2}(?:\.[0-9]+)?)?(?:\s?[AaPp][Mm]\b)?"
_BEFORE_TIME = r"(?:T|,?\s+(?:at\s)?)"
_TIME_OF_DAY = re.compile(
    r"(?<![0-9])[0-9]{1,2}:(?P<minute>[0-9]{2})(?P<seconds>:[0-9]{2})?(?:\.[0-9]+)?(?:\s?[AaPp][Mm]\b)?"
)
_WEEKDAY = "(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
_RUN = re.compile(
    rf"(?P<date>{_DATE})|(?P<weekday>{_WEEKDAY})|(?P<digits>[0-9]+)|(?<=[0-9])T|(?P<word>[A-Za-z]+)|(?P<space>\s+)|."
)
_SHAPES = {"date": _DATE, "weekday": _WEEKDAY, "digits": "[0-9]+", "word": "[A-Za-z]+", "space": r"\s+"}
_SHORTEST_TOKEN = 8
# The start that two words share. It has no digits, which may be a date or a count.
_PREFIX = re.compile(r"([^0-9\s]{1,200}[/_:])\S* \1")


@dataclass(frozen=True)
class Clock:
    """The present, as a reply may show it. The two runs of a recording are too close together to see it move."""

    present: re.Pattern[str]
    """Finds the time now, and today's date with any time after it."""
    now: str = "(?!)"
    minutes: frozenset[int] = frozenset()
    """Past the hour, in any time zone."""

    def shows_in(self, text: str) -> bool:
        """Whether the text holds the present."""
        return bool(self.present.search(text))

    def for_reply(self, reply: str) -> "Clock":
        """The clock for one reply. A weekday by itself counts only if the reply holds the present elsewhere."""
        with_weekdays = re.compile(rf"{self.present.pattern}|\b{_WEEKDAY}\b")
        return replace(self, present=with_weekdays) if self.shows_in(reply) else self

    def pieces(self, one: str, other: str) -> list[tuple[str, bool]]:
        """What `present` found in `one`, in pieces, each with whether it will stay. Only a time of day can."""
        time, twin = _TIME_OF_DAY.search(one), _TIME_OF_DAY.search(other)
        if not (time and twin and time[0] == twin[0]) or re.fullmatch(self.now, time[0]):
            return [(one, False)]
        # Seconds that stood still between the runs belong to no clock.
        if not time["seconds"] and int(time["minute"]) in self.minutes:
            return [(one, False)]
        return [(one[: time.start()], False), (time[0], True), (one[time.end() :], False)]


NO_CLOCK = Clock(re.compile("(?!)"))


def clock_between(began: datetime, ended: datetime, sent: str) -> Clock:
    """The dates and times of a recording, as programs and people write them, less those that were `sent`."""
    minutes = [began + timedelta(minutes=count) for count in range(int((ended - began).total_seconds() / 60) + 2)]
    times = [f"0?(?:{at.hour}|{at.hour % 12 or 12}):{at:%M}" for at in minutes]
    now = f"(?:{'|'.join([time for time in times if not re.search(time, sent)] or ['(?!)'])}){_SECONDS}"
    any_time = f"{_BEFORE_TIME}[0-9]{{1,2}}:[0-9]{{2}}{_SECONDS}"
    forms = []
    # The days on either side are today in other time zones.
    for day in (ended + timedelta(days=offset) for offset in (-1, 0, 1)):
        date = f"(?:(?:{day:%A|%a}),?\\s+)?(?:{'|'.join(_spellings(day, any_time))})(?![0-9])"
        forms.append(date + (_BEFORE_TIME + now if re.search(date, sent) else f"(?:{any_time})?"))
    anywhere = {(at.minute + offset) % 60 for at in minutes for offset in (0, 30, 45)}
    present = re.compile(f"(?<![0-9])(?:{'|'.join(forms)}|(?<![0-9]:){now}(?![0-9]))")
    return Clock(present, now, frozenset(minute for minute in anywhere if f":{minute:02}" not in sent))


def _spellings(at: datetime, time: str) -> Iterator[str]:
    year, month, day, name = at.year, f"0?{at.month}", f"0?{at.day}", f"(?:{at:%B|%b})"
    yield from (f"{year}[-/.]{month}[-/.]{day}", f"{month}[-/]{day}[-/]{year}", f"{day}[-/.]{month}[-/.]{year}")
    day += "(?:st|nd|rd|th)?"
    yield rf"{name}\s+{day}(?:{time})?(?:,?\s+(?:UTC\s)?{year})?"
    yield rf"{day}[\s/-]{name}\b(?:,?[\s/-]{year})?"


@dataclass(frozen=True)
class Expression:
    """A regular expression for the whole of a text."""

    regex: str
    free: list[str]
    """The parts of the text that it holds only to their shape."""


def expression(one: str, other: str, clock: Clock) -> Expression | None:
    """For both texts. Ids and times are expected to differ; other words that do must not be most of the answer."""
    times, twin_times = clock.present.findall(one), clock.present.findall(other)
    if len(times) != len(twin_times):
        return None
    regex, fixed, free, loose = [], [], [], 0
    between = (clock.present.split(one), clock.present.split(other))
    for piece, twin_piece, time, twin_time in zip(*between, [*times, ""], [*twin_times, ""], strict=True):
        if (pairs := _pairs(_SPACES, piece, twin_piece)) is None:
            return None
        for word, twin in pairs:
            if word == twin:
                fixed.append(word)
            elif not _are_generated(word, twin):
                loose += len(word)
            parts = _pairs(_PUNCTUATION, word, twin) or [(word, twin)]
            regex += [_either(*pair) for pair in parts]
            free += [part for part, its_twin in parts if part != its_twin]
        for part, stays in clock.pieces(time, twin_time):
            regex.append(_literal(part) if stays else _any_of_its_kind(part))
            free += [] if stays else [part.removesuffix("T").strip()]
    same = "".join(fixed)
    if loose > len(same) or not (re.search(r"[^\W\d]", same) or times or _are_generated(one, other)):
        return None
    return Expression(f"^{''.join(regex)}$", list(filter(None, dict.fromkeys(free))))


def shape(one: str, other: str, clock: Clock) -> str | None:
    """A regular expression for a string in JSON that changes, if more can be said than that it is a string."""
    if found := expression(one, other, clock):
        return found.regex
    if all(re.fullmatch(_NUMBER, text) for text in (one, other)):
        return f"^{_NUMBER}$"
    if any(len(text) < _SHORTEST_TOKEN or _SPACES.search(text) for text in (one, other)):
        return None
    # A token of some other kind must keep its prefix, such as `cus_` or a URL's start, and not vanish.
    prefix = shared[1] if (shared := _PREFIX.match(f"{one} {other}")) else ""
    rest = min(len(one), len(other)) - len(prefix)
    return rf"^{_literal(prefix)}\S{{{min(rest // 2, _SHORTEST_TOKEN)},}}$"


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


def _any_of_its_kind(text: str) -> str:
    """For a date or a time, on any day."""
    return "".join(_SHAPES.get(run.lastgroup or "") or _literal(run[0]) for run in _RUN.finditer(text))


def _literal(text: str) -> str:
    """`re.escape` also escapes spaces, which makes a suite hard to read."""
    return _SYMBOL.sub(r"\\\g<0>", text)
