"""The results of a run of suites, and the score that they add up to."""

from collections.abc import Sequence
from typing import Any

from bnevals_core.suites.suite_file import NIMBUS_RUBRICS
from bnevals_core.support.text import listed
from bnevals_core.support.values import Value


class CaseResult(Value):
    """The verdict on one case. `reason` is None for a pass."""

    suite: str
    case: str
    rubric: str
    reason: str | None = None
    detail: str = ""
    reply: str | None = None
    """The start of the reply's text, kept for failures."""
    seconds: float = 0

    @property
    def passed(self) -> bool:
        """Whether nothing was wrong."""
        return self.reason is None

    @property
    def explanation(self) -> str:
        """What differs and what the tool said, for people."""
        reply = "" if self.reply is None else f"reply: {self.reply or '(no text)'}"
        return "\n".join(part for part in (self.detail, reply) if part)


def tally(results: Sequence[CaseResult]) -> dict[str, int]:
    """How many cases there are, and how many of them passed."""
    return {"cases": len(results), "passed": sum(result.passed for result in results)}


def beyond_nimbus_note(cases: Sequence[str]) -> list[str]:
    """The note on cases that Nimbus's format cannot say, if there are any."""
    return [f"Nimbus cannot run this suite, for the rubric or the request of: {listed(cases)}"] if cases else []


class SuiteReport(Value):
    """Everything that a run of suites found."""

    id: str = ""
    """The package's, or else the command."""
    version: str | None = None
    revision: str
    """The revision of MCP that the server spoke."""
    results: list[CaseResult]
    """Of every case, but the set-up calls that went well."""
    uncovered: list[str]
    """The tools that no case checks."""
    uncovered_resources: list[str] = []
    uncovered_prompts: list[str] = []
    beyond_nimbus: list[str]
    """The cases that use a rubric which Nimbus lacks, or send what it would not."""
    notes: list[str]

    @property
    def passed(self) -> int:
        """How many cases passed."""
        return tally(self.results)["passed"]

    @property
    def score(self) -> int:
        """Rounded down, so that 100 means every case."""
        return 100 * self.passed // len(self.results)

    def uncovered_by_kind(self) -> dict[str, list[str]]:
        """The tools, resources and prompts that no case checks."""
        return {"tools": self.uncovered, "resources": self.uncovered_resources, "prompts": self.uncovered_prompts}

    def by_suite(self) -> dict[str, list[CaseResult]]:
        """The results of each file, in running order."""
        suites: dict[str, list[CaseResult]] = {}
        for result in self.results:
            suites.setdefault(result.suite, []).append(result)
        return suites

    def quality(self) -> dict[str, Any]:
        """The totals, as a registry publishes them."""
        names = dict.fromkeys([*NIMBUS_RUBRICS, *(result.rubric for result in self.results)])
        rubrics = {name: tally([result for result in self.results if result.rubric == name]) for name in names}
        return {"scorer": 1, "score": self.score, **tally(self.results), "rubrics": rubrics}

    def document(self) -> dict[str, Any]:
        """The `report` member of JSON output, which has exactly Nimbus's keys, and our `details` beside it."""
        results = [
            {"suite": one.suite, "case": one.case, "rubric": one.rubric, "pass": one.passed, "reason": one.reason}
            for one in self.results
        ]
        failures = [
            {"suite": one.suite, "case": one.case, "detail": one.detail, "reply": one.reply}
            for one in self.results
            if not one.passed
        ]
        details = {"failures": failures, "uncoveredTools": self.uncovered, "notes": self.notes}
        details |= {"uncoveredResources": self.uncovered_resources, "uncoveredPrompts": self.uncovered_prompts}
        details |= {"beyondNimbus": self.beyond_nimbus}
        return {"report": {**self.quality(), "results": results}, "details": {**details, "revision": self.revision}}
