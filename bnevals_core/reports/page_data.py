"""The data behind the page's grid of cases. assets/cases.js describes its shapes."""

from collections.abc import Iterator
from typing import Any

from bnevals_core.model.conversation import Exchange
from bnevals_core.model.result import Result
from bnevals_core.model.score import Score
from bnevals_core.reports.outline import Outline
from bnevals_core.stats.answers import STAGES
from bnevals_core.stats.outcomes import reason_of
from bnevals_core.stats.summary import tier_of
from bnevals_core.support.files import to_json
from bnevals_core.support.text import excerpt, inert, one_line

_LONGEST_TEXT = 20_000
_LONGEST_GIST = 120


class PageData:
    """Three blocks of JSON Lines, to be read in order. The browser parses an answer only when it is opened."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._numbers: dict[str, int] = {}
        column = {(arm.model, arm.arm): index for index, arm in enumerate(outline.arms)}
        self._rows: dict[str, list[Result]] = {case: [] for case in outline.run.manifest.asked_ids}
        for result in sorted(outline.run.results, key=lambda one: (column[one.model, one.arm], one.sample)):
            self._rows[result.id].append(result)

    def grid(self) -> Iterator[str]:
        """A line that describes the columns, then a line for each case."""
        run = self._outline.run
        arms = [{"model": one_line(arm.model), "tools": arm.tools} for arm in self._outline.arms]
        yield _line({"arms": arms, "samples": run.manifest.samples, "stages": STAGES})
        failed_by_all = set(self._outline.summary.failed_by_all)
        for case, results in self._rows.items():
            row = {
                "id": one_line(case),
                "tier": one_line(tier_of(run, case)),
                "gist": one_line(str(run.cases[case].get("prompt") or "")[:_LONGEST_GIST]),
                "failedByAll": case in failed_by_all,
                "marks": [_mark(result) for result in results],
            }
            yield _line(row)

    def answers(self) -> Iterator[str]:
        """A line for each mark of the grid."""
        return (_line(self._answer(result)) for results in self._rows.values() for result in results)

    def texts(self) -> Iterator[str]:
        """A line for each text that the answers refer to. Prompts and the tools' replies repeat a great deal."""
        return (_line(inert(excerpt(text, _LONGEST_TEXT).replace("\r\n", "\n"))) for text in self._numbers)

    def _text(self, text: str | None) -> int:
        return self._numbers.setdefault(text or "", len(self._numbers))

    def _answer(self, result: Result) -> dict[str, Any]:
        return {
            "prompt": self._text(result.prompt),
            "reason": self._text(reason_of(result, self._outline.run.manifest)),
            "turns": [self._turn(step) for step in result.exchanges],
            "score": result.score and self._score(result.score),
        }

    def _turn(self, step: Exchange) -> dict[str, Any]:
        calls = [(answer.call, answer.text) for answer in step.results]
        calls = calls or [(call, "This call was not run.") for call in step.turn.tool_calls]
        return {
            "text": self._text(step.turn.text),
            "stop": step.turn.stop,
            "recovered": step.recovered,
            "calls": [
                [self._text(call.name), self._text(_arguments(call.arguments)), self._text(reply)]
                for call, reply in calls
            ],
        }

    def _score(self, score: Score) -> dict[str, Any]:
        text = self._text
        validator = [
            f"{found.line}:{found.col} {found.severity}{' (overruled)' * found.overruled} {found.code}: {found.message}"
            for found in score.diagnostics
        ]
        engine = [f"{found.stage} {found.code}: {found.message}" for found in score.runtime_diagnostics]
        return {
            "template": text(score.template),
            "html": text(score.html),
            "dom": [text(snapshot) for snapshot in score.dom],
            "diagnostics": text("\n".join(validator + engine)),
            "checks": [
                [
                    check.passed,
                    text(check.type if check.hidden is None else f"{check.type}, hidden variant {check.hidden + 1}"),
                    text(check.expected),
                    text(check.found),
                    text("" if check.expected else check.detail),
                ]
                for check in score.assertions
            ],
        }


def _mark(result: Result) -> list[str]:
    if result.score is None:
        return ["error"]
    return [result.score.failed_at or result.outcome, *map(one_line, result.score.drift)]


def _arguments(arguments: dict[str, Any]) -> str:
    # A template is easier to read as it is than as a JSON string.
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else to_json(value)}" for name, value in arguments.items()
    )


def _line(value: object) -> str:
    # With no `<` in it, nothing can end the script element that holds it, or open a comment there.
    return to_json(value).replace("<", "\\u003c") + "\n"
