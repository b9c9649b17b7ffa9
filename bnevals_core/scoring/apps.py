"""Scores an app: its own steps, then each hidden variant's, and last whether it uses its framework.

Each is a job of its own, with its own limits, and none is played once the app has failed.
"""

from collections.abc import Generator, Sequence
from typing import Any

from bnevals_core.isolation.pool import Failure
from bnevals_core.model.framework import BASENATIVE, Framework
from bnevals_core.model.requests import Action
from bnevals_core.model.score import Score
from bnevals_core.plugins.assertion import Assertion, Verdict, with_parts
from bnevals_core.scoring.case import TEMPLATE_LIMIT, Case
from bnevals_core.scoring.jobs import variants_of
from bnevals_core.scoring.judging import Result, broken_step, checks_of, judge_steps, place_of, reason_in, result_of
from bnevals_core.support.errors import CorpusError

NO_FRAMEWORK = "no_framework"

Findings = dict[str, Any]


def _steps_to_a_change(steps: Sequence[Assertion]) -> int | None:
    """How many steps it takes until one selector must have shown two different texts, with an action between."""
    before: dict[object, set[tuple[str, ...]]] = {}
    since: list[tuple[object, tuple[str, ...]]] = []
    for count, part in ((count, part) for count, step in enumerate(steps, 1) for part in with_parts(step)):
        if any(isinstance(request, Action) for request in part.needs()[:1]):
            for selector, texts in since:
                before.setdefault(selector, set()).add(texts)
            since = []
        elif shown := part.shown_texts():
            selector, texts = shown[0], tuple(shown[1])
            if before.get(selector, set()) - {texts}:
                return count
            since.append((selector, texts))
    return None


def _every_variant(case: Case) -> list[int | None]:
    return [None, *range(len(case.hidden))]


def _frozen_runs(case: Case) -> list[tuple[int | None, int]]:
    """Each variant to play without the framework's writes, and how many of its steps. Empty if no text changes."""
    whole = [(hidden, len(checks_of(case, hidden).steps)) for hidden in _every_variant(case)]
    for hidden, _ in whole:
        if count := _steps_to_a_change(checks_of(case, hidden).steps):
            # An honest app fails at the first change, so the rest is seldom played.
            return list(dict.fromkeys([(hidden, count), *whole]))
    return []


def checks_framework(case: Case) -> bool:
    """Whether the case's steps can show that an app does without its framework."""
    return bool(_frozen_runs(case))


def _judged(case: Case, hidden: int | None, found: Findings | Failure) -> tuple[Findings, list[Result]]:
    """The findings, in the same form whether or not a limit ended the job, and the results of the steps."""
    if not isinstance(found, Failure):
        if "problems" in found:
            raise CorpusError(*found["problems"])
        return found, [] if found["failure"] else list(judge_steps(case, hidden, found["played"]))
    if "step" not in found.progress:
        return {**found.progress, "failure": found.reason, "mistake": "limit"}, []
    step = min(found.progress["step"], len(checks_of(case, hidden).steps) - 1)
    return {**found.progress, "failure": None, "mistake": "limit"}, [broken_step(case, hidden, step, found.reason)]


def _own_mistake(found: Findings, results: list[Result]) -> list[dict[str, str]]:
    """The app's error, unless a step had failed before it came."""
    played = found.get("played")
    if not found.get("mistake") or (played and len(results) <= len(played["answers"])):
        return []
    return [{"name": found["mistake"], "text": found["failure"] or results[-1]["found"]}]


def app_jobs(
    app: str, case: Case, framework: Framework, candidates: int, *, screenshot: bool, freeze: bool
) -> Generator[dict[str, Any], Any, Score]:
    """Yields each job for the sandbox, is sent its findings, and returns the score."""
    variants = variants_of(case)
    shown: Findings = {}
    results: list[Result] = []

    def job(hidden: int | None, steps: int | None = None, **options: Any) -> dict[str, Any]:
        whole = variants[0 if hidden is None else hidden + 1]
        variant = whole | {"steps": whole["steps"][:steps]}
        return {"op": "play_app", "template": app[: TEMPLATE_LIMIT + 1], "variant": variant, **options}

    def score(stage: str | None, reason: str | None, causes: list[Any]) -> Score:
        return Score.model_validate(
            {
                **{name: shown[name] for name in ("drift", "idioms", "screenshot") if name in shown},
                "passed": stage is None,
                "failed_at": stage,
                "reason": reason,
                "causes": causes,
                "template": app,
                "candidates": candidates,
                "assertions": results,
                "runtime_diagnostics": shown.get("notes", []),
                "dom": shown.get("played", {}).get("dom", []),
                "judged_by": "browser",
            }
        )

    for hidden in _every_variant(case):
        first = {"lint": variants, "review": framework == BASENATIVE, "picture": screenshot} if hidden is None else {}
        found, steps = _judged(case, hidden, (yield job(hidden, None, **first)))
        shown = shown or found
        results += steps
        causes = [*_own_mistake(found, steps), *shown.get("causes", [])]
        if found["failure"]:
            results = []
            return score("load", place_of(hidden) + found["failure"], causes)
        if reason := reason_in(steps):
            if found.get("screenshot") and len(steps) < len(found["played"]["answers"]):
                # Playing again as far as the step that failed costs less than a picture of every step.
                again = yield job(None, len(steps), picture=True)
                shown["screenshot"] = None if isinstance(again, Failure) else again.get("screenshot")
            return score("assertions", reason, causes)

    frozen_runs = _frozen_runs(case) if freeze and framework.imports else []
    for hidden, count in frozen_runs:
        found, steps = _judged(case, hidden, (yield job(hidden, count, freezes=True)))
        if found["failure"] or reason_in(steps[:count]):
            return score(None, None, [])
    if not frozen_runs:
        return score(None, None, [])
    verdict = Verdict(False, f"{framework.title} to update the page", "that the steps pass without its writes")
    results.append(result_of(NO_FRAMEWORK, verdict, case, None))
    return score("assertions", reason_in(results), [{"name": NO_FRAMEWORK}])
