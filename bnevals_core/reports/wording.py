"""How figures are written, the same in every format. All of it is ASCII, so any terminal can show it."""

from collections.abc import Callable
from math import floor, log10

from bnevals_core.model.arm import Arm
from bnevals_core.model.identity import EngineInfo
from bnevals_core.support.text import counted

TITLE = "BaseNative eval results"
UNKNOWN = "n/a"


def percent(value: float | None) -> str:
    """A share, to one decimal. Only none reads 0.0%, and only all 100.0%."""
    if value is None:
        return UNKNOWN
    return "<0.1%" if 0 < value < 0.0005 else ">99.9%" if 0.9995 <= value < 1 else f"{value:.1%}"


def points(value: float | None, decimals: int = 1) -> str:
    """A difference of shares, in percentage points."""
    if value is None:
        return UNKNOWN
    if abs(value) < 1e-12:
        return f"{0:.{decimals}f}"
    # The sign of an interval's end decides a verdict, so a figure near zero gets the digits that show it.
    digits = max(decimals, floor(1 - log10(abs(value) * 200)))
    return f"{value * 100:+.{digits}f}"


def percent_range(low: float | None, high: float | None) -> str:
    """The interval of a share."""
    return UNKNOWN if low is None or high is None else f"{low * 100:.1f} to {high:.1%}"


def points_range(low: float | None, high: float | None, decimals: int = 1) -> str:
    """The interval of a difference."""
    return UNKNOWN if low is None else f"{points(low, decimals)} to {points(high, decimals)}"


def p_value(p: float | None) -> str:
    """A p, to three decimals."""
    return UNKNOWN if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def both(write: Callable[[float | None], str], as_scored: float | None, strict: float | None) -> str:
    """A figure, and the strict one beside it where that differs."""
    first, second = write(as_scored), write(strict)
    return first if first == second else f"{first} (strict {second})"


def judged(verdict: str, why: str | None) -> str:
    """A verdict. One that is inconclusive only because of doubt says so."""
    return f"{verdict} (doubt)" if why == "doubt" else verdict


def interval_title(confidence: float) -> str:
    """The heading of a column of intervals."""
    return f"{confidence * 100:.4g}% interval"


def clipped(text: str, width: int) -> str:
    """The start of a text, in at most `width` characters."""
    return text if len(text) <= width else f"{text[: width - 3]}..."


def rarer_note(count: int) -> list[str]:
    """The note that a table needs if it leaves out `count` rows."""
    return [f"The JSON report lists {counted(count, 'rarer one')} too."] if count else []


def minute(time: str) -> str:
    """A time as a run stores it, in UTC, cut to the minute."""
    return time[:16].replace("T", " ")


def dollars(cost: float | None) -> str:
    """A cost. One that is unknown, or just tiny, never reads as free."""
    if cost is None:
        return "unknown"
    return "<$0.0001" if 0 < cost < 0.0001 else f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def framework_name(arm: Arm) -> str:
    """The framework that an arm asks in, with its version unless that is the engine's."""
    return " ".join(filter(None, (arm.framework.title, arm.framework_version)))


def engine_name(engine: EngineInfo) -> str:
    """An engine, with enough of its digest to tell it from another."""
    return f"{engine.name} {engine.version} (digest {engine.digest[:12]})"
