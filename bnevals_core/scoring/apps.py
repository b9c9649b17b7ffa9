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


def _changes_text(steps: Sequence[Assertion]) -> bool:
    """Whether one selector must show two different texts, with an action between."""
    before: dict[object, set[tuple[str, ...]]] = {}
    since: list[tuple[object, tuple[str, ...]]] = []
    for part in (part for step in steps for part in with_parts(step)):
        if any(isinstance(request, Action) for request in part.needs()[:1]):
            for selector, texts in since:
                before.setdefault(selector, set()).add(texts)
            since = []
        elif shown := part.shown_texts():
            selector, texts = shown[0], tuple(shown[1])
            if before.get(selector, set()) - {texts}:
                return True
            since.append((selector, texts))
    return False


def checks_framework(case: Case) -> bool:
    """Whether the case's steps can show that an app does without its framework."""
    return _changes_text(case.steps) or any(_changes_text(variant.steps) for variant in case.hidden)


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
    app: str, case: Case, framework: Framework, candidates: int, *, screenshot: bool
) -> Generator[dict[str, Any], Any, Score]:
    """Yields each job for the sandbox, is sent its findings, and returns the score."""
    variants = variants_of(case)
    every_variant = (None, *range(len(case.hidden)))
    shown: Findings = {}
    results: list[Result] = []

    def job(hidden: int | None, **options: Any) -> dict[str, Any]:
        variant = variants[0 if hidden is None else hidden + 1]
        return {
            "op": "play_app",
            "dom": "browser",
            "template": app[: TEMPLATE_LIMIT + 1],
            "variant": variant,
            **options,
        }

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

    for hidden in every_variant:
        first = {"lint": variants, "review": framework == BASENATIVE, "picture": screenshot} if hidden is None else {}
        found, steps = _judged(case, hidden, (yield job(hidden, **first)))
        shown = shown or found
        results += steps
        causes = [*_own_mistake(found, steps), *shown.get("causes", [])]
        if found["failure"]:
            results = []
            return score("load", place_of(hidden) + found["failure"], causes)
        if reason := reason_in(steps):
            if found.get("screenshot") and len(steps) < len(found["played"]["answers"]):
                # Playing again as far as the step that failed costs less than a picture of every step.
                again = yield job(
                    None, picture=True, variant={**variants[0], "steps": variants[0]["steps"][: len(steps)]}
                )
                shown["screenshot"] = None if isinstance(again, Failure) else again.get("screenshot")
            return score("assertions", reason, causes)

    if framework.imports and checks_framework(case):
        # An app may well leave a part of its work to the browser, so one variant that needs the framework is enough.
        for hidden in every_variant:
            found, steps = _judged(case, hidden, (yield job(hidden, freezes=True)))
            if found["failure"] or reason_in(steps):
                return score(None, None, [])
        verdict = Verdict(False, f"{framework.title} to update the page", "that the steps pass without its writes")
        results.append(result_of(NO_FRAMEWORK, verdict, case, None))
        return score("assertions", reason_in(results), [{"name": NO_FRAMEWORK}])
    return score(None, None, [])
