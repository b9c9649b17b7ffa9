"""Turns a case into a job for the sandbox, and the sandbox's findings into a score."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from bnevals_core.isolation.pool import Failure
from bnevals_core.model.requests import to_wire
from bnevals_core.model.score import Score
from bnevals_core.plugins.assertion import Assertion
from bnevals_core.scoring.case import Case, blind_to_actions
from bnevals_core.support.errors import CorpusError, PluginError

_AS_FOUND = ("drift", "idioms", "diagnostics", "html", "dom", "judged_by", "screenshot")


def data_of(case: Case) -> dict[str, Any]:
    """What the template sees."""
    return {
        "context": case.context,
        "state": case.state,
        "computed": case.computed,
        "handlers": case.handlers,
        "functions": {name: function.js for name, function in case.functions.items()},
    }


def variants_of(case: Case) -> list[dict[str, Any]]:
    """The data and the requests of the case itself, then of each hidden variant."""

    def variant(assertions: Sequence[Assertion], **changes: Any) -> dict[str, Any]:
        requests = [[to_wire(request) for request in assertion.needs()] for assertion in assertions]
        return {"data": data_of(case) | changes, "assertions": requests}

    return [
        variant(case.assertions),
        *(
            variant(
                hidden.assertions,
                context=case.context | (hidden.context or {}),
                state=case.state if hidden.state is None else (case.state or {}) | hidden.state,
            )
            for hidden in case.hidden
        ),
    ]


def _results(case: Case, variant: dict[str, Any], answers: list[Any], hidden: int | None) -> Iterator[dict[str, Any]]:
    """The fields of each `AssertionResult`. They are validated with the score's, in one call."""
    assertions = case.assertions if hidden is None else case.hidden[hidden].assertions
    remaining = iter(answers)
    shares = [list(islice(remaining, len(asked))) for asked in variant["assertions"]]
    try:
        verdicts = [assertion.judge(share) for assertion, share in zip(assertions, shares, strict=True)]
        # Read here, so that a `judge` that returns no `Verdict` is the plugin's failure too.
        held = [bool(verdict.passed) for verdict in verdicts]
    except CorpusError:
        raise
    except Exception as error:
        raise PluginError(f"An assertion type failed while judging: {type(error).__name__}: {error}") from error
    blind = [] if all(held) else blind_to_actions(assertions)
    for index, (assertion, verdict) in enumerate(zip(assertions, verdicts, strict=True)):
        found = verdict.found
        if not verdict.passed and index in blind:
            found += " on the page before any action (to read it after one, put this under that action's `then`)"
        yield {
            "type": assertion.type,
            "passed": held[index],
            "detail": f"{_place(hidden)}expected {verdict.expected}, found {found}",
            "expected": verdict.expected,
            "found": found,
            "hidden": hidden,
            "hidden_data": "" if hidden is None or verdict.passed else case.hidden[hidden].describe(),
        }


def _place(hidden: int | None) -> str:
    return "" if hidden is None else f"with hidden[{hidden}]: "


def score_from(
    template: str, case: Case, variants: list[dict[str, Any]], candidates: int, findings: dict[str, Any] | Failure
) -> Score:
    """The score that the worker's findings amount to."""
    if isinstance(findings, Failure):
        findings = {"stage": "validate", **findings.progress, "failure": findings.reason}
    if "problems" in findings:
        raise CorpusError(*findings["problems"])
    assertions: list[dict[str, Any]] = []
    if findings["failure"] is None:
        for index, (variant, answers) in enumerate(zip(variants, findings["answers"], strict=True)):
            assertions += _results(case, variant, answers, index - 1 if index else None)
        reason = next((f"{result['type']}: {result['detail']}" for result in assertions if not result["passed"]), None)
        failed_at = "assertions" if reason else None
    else:
        index = findings.get("variant", 0)
        reason = _place(index - 1 if index else None) + findings["failure"]
        failed_at = findings["stage"]
    return Score.model_validate(
        {
            **{name: findings[name] for name in _AS_FOUND if name in findings},
            "passed": failed_at is None,
            "failed_at": failed_at,
            "reason": reason,
            "template": template,
            "candidates": candidates,
            "assertions": assertions,
            "runtime_diagnostics": findings.get("notes", []),
        }
    )
