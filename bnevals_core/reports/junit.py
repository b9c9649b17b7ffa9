"""Writes JUnit XML for any kind of test. It is well formed whatever the text holds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from bnevals_core.support.text import inert


@dataclass(frozen=True, slots=True)
class JUnitCase:
    """One test. With no `problem` it passed; otherwise `message` says why in a line, and `body` at length."""

    name: str
    problem: Literal["failure", "error", "skipped"] | None = None
    message: str = ""
    kind: str = ""
    body: str = ""
    seconds: float = 0


class JUnitTotals(NamedTuple):
    """The counts that open a suite."""

    tests: int = 0
    failures: int = 0
    errors: int = 0
    skipped: int = 0
    time: float = 0


@dataclass(frozen=True)
class JUnitSuite:
    """A group of tests. With `totals`, its cases are read only once, as they are written."""

    name: str
    cases: Iterable[JUnitCase]
    properties: Mapping[str, str] = field(default_factory=dict)
    totals: JUnitTotals | None = None


def junit_xml(name: str, suites: Sequence[JUnitSuite]) -> Iterator[str]:
    """The document, in pieces, to be saved as UTF-8."""
    totals = [suite.totals or _totals(list(suite.cases)) for suite in suites]
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield _opening("testsuites", name, JUnitTotals(*map(sum, zip(*totals, strict=True))))
    for suite, its_totals in zip(suites, totals, strict=True):
        yield "  " + _opening("testsuite", suite.name, its_totals)
        if suite.properties:
            properties = Element("properties")
            properties.extend(Element("property", _attributes(name=k, value=v)) for k, v in suite.properties.items())
            yield _whole(properties)
        yield from (_whole(_case(suite.name, case)) for case in suite.cases)
        yield "  </testsuite>\n"
    yield "</testsuites>\n"


def _totals(cases: Sequence[JUnitCase]) -> JUnitTotals:
    problems, seconds = Counter(case.problem for case in cases), sum(case.seconds for case in cases)
    return JUnitTotals(len(cases), problems["failure"], problems["error"], problems["skipped"], seconds)


def _case(suite: str, case: JUnitCase) -> Element:
    element = Element("testcase", _attributes(classname=suite, name=case.name, time=f"{case.seconds:.3f}"))
    if case.problem:
        SubElement(element, case.problem, _attributes(message=case.message, type=case.kind)).text = inert(case.body)
    return element


def _opening(tag: str, name: str, totals: JUnitTotals) -> str:
    element = Element(tag, _attributes(name=name, **totals._asdict() | {"time": f"{totals.time:.3f}"}))
    return tostring(element, "unicode", short_empty_elements=False).removesuffix(f"</{tag}>") + "\n"


def _whole(element: Element) -> str:
    indent(element, level=2)
    return f"    {tostring(element, 'unicode')}\n"


def _attributes(**values: object) -> dict[str, str]:
    # `inert` spells out every character that XML forbids, even as a reference.
    return {name: inert(str(value)) for name, value in values.items() if value != ""}
