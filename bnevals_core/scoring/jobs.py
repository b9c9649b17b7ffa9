"""Turns a case into what the sandbox is asked, and its findings on a template into a score."""

from typing import Any

from bnevals_core.isolation.pool import Failure
from bnevals_core.model.requests import to_wire
from bnevals_core.model.score import Score
from bnevals_core.plugins.assertion import step_needs
from bnevals_core.scoring.case import Case, Variant
from bnevals_core.scoring.judging import Result, judge_assertions, judge_steps, place_of, reason_in
from bnevals_core.support.errors import CorpusError

_AS_FOUND = ("drift", "idioms", "diagnostics", "html", "dom", "judged_by", "screenshot")


def data_of(case: Case) -> dict[str, Any]:
    """What the answer sees."""
    return {
        "context": case.context,
        "state": case.state,
        "computed": case.computed,
        "handlers": case.handlers,
        "functions": {name: function.js for name, function in case.functions.items()},
    }


def variants_of(case: Case) -> list[dict[str, Any]]:
    """The data and the requests of the case itself, then of each hidden variant."""

    def variant(checks: Case | Variant, **changes: Any) -> dict[str, Any]:
        return {
            "data": data_of(case) | changes,
            "assertions": [list(map(to_wire, assertion.needs())) for assertion in checks.assertions],
            "steps": [list(map(to_wire, step_needs(step))) for step in checks.steps],
        }

    return [
        variant(case),
        *(
            variant(
                hidden,
                context=case.context | (hidden.context or {}),
                state=case.state if hidden.state is None else (case.state or {}) | hidden.state,
            )
            for hidden in case.hidden
        ),
    ]


def _steps_shown(findings: dict[str, Any], results: list[Result]) -> dict[str, Any]:
    """The pages of the case's own steps, and the picture of the last that counts. A hidden variant's are not kept."""
    played = next(iter(findings.get("played", [])), None)
    steps = [result for result in results if result["hidden"] is None]
    is_blamed = any(not result["passed"] and result["step"] is None for result in steps)
    if not played or is_blamed:
        return {}
    last = steps[-1]["step"] if steps else 0
    picture = next(filter(None, reversed(played.get("pictures", [])[: last + 1])), None)
    return {"dom": played["dom"]} | ({"screenshot": picture} if picture else {})


def score_from(
    template: str, case: Case, variants: list[dict[str, Any]], candidates: int, findings: dict[str, Any] | Failure
) -> Score:
    """The score that the worker's findings amount to."""
    if isinstance(findings, Failure):
        findings = {"stage": "validate", **findings.progress, "failure": findings.reason}
    if "problems" in findings:
        raise CorpusError(*findings["problems"])
    results: list[Result] = []
    if findings["failure"] is None:
        for index, (variant, answers) in enumerate(zip(variants, findings["answers"], strict=True)):
            hidden = index - 1 if index else None
            results += judge_assertions(case, hidden, variant["assertions"], answers)
            if variant["steps"]:
                results += judge_steps(case, hidden, findings["played"][index])
        reason = reason_in(results)
        failed_at = "assertions" if reason else None
    else:
        index = findings.get("variant", 0)
        reason = place_of(index - 1 if index else None) + findings["failure"]
        failed_at = findings["stage"]
    return Score.model_validate(
        {
            **{name: findings[name] for name in _AS_FOUND if name in findings},
            **_steps_shown(findings, results),
            "passed": failed_at is None,
            "failed_at": failed_at,
            "reason": reason,
            "causes": findings.get("causes", []) if failed_at else [],
            "template": template,
            "candidates": candidates,
            "assertions": results,
            "runtime_diagnostics": findings.get("notes", []),
        }
    )
