"""Has each assertion and step judge what the sandbox observed."""

import traceback
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from bnevals_core.plugins import loader
from bnevals_core.plugins.assertion import Assertion, Verdict, with_parts
from bnevals_core.scoring.case import Case, Variant, blind_to_actions
from bnevals_core.support.errors import CorpusError, PluginError

Result = dict[str, Any]
"""The fields of an `AssertionResult`. They are validated with the score's, in one call."""


def place_of(hidden: int | None) -> str:
    """How a reason starts if it comes from a hidden variant."""
    return "" if hidden is None else f"with hidden[{hidden}]: "


def checks_of(case: Case, hidden: int | None) -> Case | Variant:
    """What holds the assertions and the steps of the case itself, or of one of its hidden variants."""
    return case if hidden is None else case.hidden[hidden]


def _plugin_error(assertion: Assertion, error: Exception) -> PluginError:
    frames = traceback.walk_tb(error.__traceback__)
    # An action judges what it holds, so the innermost assertion is the one at fault.
    parts = list(with_parts(assertion))
    judging = [(owner, frame, line) for frame, line in frames for owner in parts if frame.f_locals.get("self") is owner]
    culprit, where = assertion, ""
    if judging:
        culprit, frame, line = judging[-1]
        where = f" at {Path(frame.f_code.co_filename).name}:{line}"
    plugins = [plugin.name for plugin in loader.claims().get(("assertion", culprit.type), [])]
    return PluginError(
        f"The plugin {plugins[0] if plugins else type(culprit).__module__} failed while judging {culprit.type}{where}: "
        f"{type(error).__name__}: {error}"
    )


def _verdict(assertion: Assertion, answers: Sequence[Any]) -> Verdict:
    try:
        verdict = assertion.judge(answers)
        # Read here, so that a `judge` that returns no `Verdict` is the plugin's failure too.
        return Verdict(bool(verdict.passed), verdict.expected, verdict.found)
    except CorpusError:
        raise
    except Exception as error:
        raise _plugin_error(assertion, error) from error


def result_of(kind: str, verdict: Verdict, case: Case, hidden: int | None, step: int | None = None) -> Result:
    """A verdict, with where in the case it belongs."""
    at_step = "" if step is None else f"at steps[{step}]: "
    return {
        "type": kind,
        "passed": verdict.passed,
        "detail": f"{place_of(hidden)}{at_step}expected {verdict.expected}, found {verdict.found}",
        "expected": verdict.expected,
        "found": verdict.found,
        "hidden": hidden,
        "hidden_data": "" if hidden is None or verdict.passed else case.hidden[hidden].describe(),
        "step": step,
    }


def judge_assertions(case: Case, hidden: int | None, asked: list[list[Any]], answers: list[Any]) -> Iterator[Result]:
    """A result for each assertion. `asked` has the requests of each, and `answers` one answer for each request."""
    assertions, remaining = checks_of(case, hidden).assertions, iter(answers)
    verdicts = [
        _verdict(assertion, list(islice(remaining, len(requests))))
        for assertion, requests in zip(assertions, asked, strict=True)
    ]
    blind = [] if all(verdict.passed for verdict in verdicts) else blind_to_actions(assertions)
    for index, (assertion, verdict) in enumerate(zip(assertions, verdicts, strict=True)):
        advice = " on the page before any action (to read it after one, put this under that action's `then`)"
        is_blind = not verdict.passed and index in blind
        told = Verdict(False, verdict.expected, verdict.found + advice) if is_blind else verdict
        yield result_of(assertion.type, told, case, hidden)


def judge_steps(case: Case, hidden: int | None, played: dict[str, Any]) -> Iterator[Result]:
    """A result for each step, up to the first that fails."""
    for index, step in enumerate(checks_of(case, hidden).steps):
        if index == len(played["answers"]):
            yield broken_step(case, hidden, index, played["failure"] or "no answer")
            return
        verdict = _verdict(step, played["answers"][index])
        yield result_of(step.type, verdict, case, hidden, index)
        if not verdict.passed:
            return


def broken_step(case: Case, hidden: int | None, index: int, failure: str) -> Result:
    """The result of a step in which the page failed."""
    step = checks_of(case, hidden).steps[index]
    return result_of(step.type, Verdict(False, "no error", failure), case, hidden, index)


def reason_in(results: Sequence[Result]) -> str | None:
    """Why the first that failed did, if any."""
    return next((f"{result['type']}: {result['detail']}" for result in results if not result["passed"]), None)
