"""A line chart across runs, worked out as coordinates for a template to draw."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil, floor
from typing import NamedTuple

WIDTH, HEIGHT = 960, 330
LEFT, RIGHT, TOP, BOTTOM = 56, 950, 34, 284
_MOST_LABELS = 10
_STEP = 0.2
_COLOURS = 8
_SPREAD = 7


class Figure(NamedTuple):
    """One value of a series, with its interval, and in words."""

    value: float
    strict: float
    low: float
    high: float
    text: str


class Dot(NamedTuple):
    x: float
    y: float
    strict: float
    low: float
    high: float
    text: str


class Line(NamedTuple):
    name: str
    colour: int
    is_dashed: bool
    dots: list[Dot]


class Chart(NamedTuple):
    """`ticks` go up the side, `labels` along the foot, and `marks` between the runs. Each has its place first."""

    title: str
    lines: list[Line]
    ticks: list[tuple[float, str, bool]]
    labels: list[tuple[float, str, str]]
    marks: list[tuple[float, str]]


def chart(
    title: str,
    series: Mapping[str, Mapping[int, Figure]],
    styles: Mapping[str, int],
    runs: Sequence[tuple[str, str, str]],
    write: Callable[[float], str],
) -> Chart:
    """`series` has each line's figures by run. A run is its two lines of label and the mark before it, if any."""
    ends = [end for figures in series.values() for one in figures.values() for end in (one.low, one.high, one.strict)]
    first, last = floor(min(0, *ends) / _STEP + 1e-9), ceil(max(_STEP, *ends) / _STEP - 1e-9)
    slot = (RIGHT - LEFT) / len(runs)
    # Lines stand a little apart, so that their intervals do not hide one another.
    apart = min(_SPREAD, slot / 2 / len(series))

    def x(run: float, line: float = (len(series) - 1) / 2) -> float:
        return round(LEFT + (run + 0.5) * slot + (line - (len(series) - 1) / 2) * apart, 1)

    def y(value: float) -> float:
        return round(BOTTOM - (value / _STEP - first) / (last - first) * (BOTTOM - TOP), 1)

    def line(number: int, name: str) -> Line:
        dots = [Dot(x(run, number), y(a), y(b), y(c), y(d), text) for run, (a, b, c, d, text) in series[name].items()]
        return Line(name, styles[name] % _COLOURS, styles[name] >= _COLOURS, dots)

    every = ceil(len(runs) / _MOST_LABELS)
    return Chart(
        title,
        [line(number, name) for number, name in enumerate(series)],
        [(y(step * _STEP), write(step * _STEP), step == 0) for step in range(first, last + 1)],
        [(x(number), name, date) for number, (name, date, _) in enumerate(runs) if number % every == 0],
        [(x(number - 0.5), mark) for number, (_, _, mark) in enumerate(runs) if mark],
    )
