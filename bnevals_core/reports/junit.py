"""Writes JUnit XML for any kind of test. It is well formed whatever the text holds."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Literal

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


@dataclass(frozen=True)
class JUnitSuite:
    """A group of tests."""

    name: str
    cases: Sequence[JUnitCase]
    properties: Mapping[str, str] = field(default_factory=dict)


def junit_xml(name: str, suites: Sequence[JUnitSuite]) -> Iterator[str]:
    """The document, in pieces, to be saved as UTF-8."""
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield f"<testsuites{_totals(name, [case for suite in suites for case in suite.cases])}>\n"
    for suite in suites:
        yield f"  <testsuite{_totals(suite.name, suite.cases)}>\n"
        if suite.properties:
            yield "    <properties>\n"
            yield from (f"      <property{_attributes(name=k, value=v)}/>\n" for k, v in suite.properties.items())
            yield "    </properties>\n"
        yield from (_case(suite.name, case) for case in suite.cases)
        yield "  </testsuite>\n"
    yield "</testsuites>\n"


def _case(suite: str, case: JUnitCase) -> str:
    start = f"    <testcase{_attributes(classname=suite, name=case.name, time=f'{case.seconds:.3f}')}"
    if case.problem is None:
        return f"{start}/>\n"
    about = _attributes(message=case.message, type=case.kind)
    return f"{start}>\n      <{case.problem}{about}>{_text(case.body)}</{case.problem}>\n    </testcase>\n"


def _totals(name: str, cases: Sequence[JUnitCase]) -> str:
    problems = Counter(case.problem for case in cases)
    return _attributes(
        name=name,
        tests=len(cases),
        failures=problems["failure"],
        errors=problems["error"],
        skipped=problems["skipped"],
        time=f"{sum(case.seconds for case in cases):.3f}",
    )


def _attributes(**values: object) -> str:
    return "".join(f' {name}="{_text(str(value))}"' for name, value in values.items() if value != "")


def _text(text: str) -> str:
    # `inert` spells out every character that XML forbids, even as a reference.
    return escape(inert(text))
