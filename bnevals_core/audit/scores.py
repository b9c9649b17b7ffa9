"""Makes a run's prompts, tool answers and scores again in the sandbox, and compares them with the stored ones."""

from collections.abc import Mapping
from dataclasses import replace

from bnevals_core import __version__
from bnevals_core.audit.findings import Finding, Findings
from bnevals_core.generation.loop import Answered, Failed, next_step
from bnevals_core.generation.prompt import prompts_for
from bnevals_core.model.result import Key, Result
from bnevals_core.model.score import Score
from bnevals_core.runs.scoring import for_each, other_tool_answer, score_result
from bnevals_core.scoring.case import Case
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.store.folder import MANIFEST
from bnevals_core.store.questions import Setup
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.errors import SandboxError
from bnevals_core.toolsets.engine import EngineTools


def _where_hints_go(manifest: Manifest, found: Findings) -> list[Finding]:
    """What the model was told bears on the figures. Another version may word it otherwise, and only that can tell."""
    return found.faults if manifest.version == __version__ else found.gaps


def check_prompts(setup: Setup, cases: Mapping[str, Case], scorer: Scorer, found: Findings) -> None:
    """A prompt must be what its case gives, with no hint added, and the tools must be the engine's."""
    manifest = setup.manifest
    if not manifest.tools_engine and any(
        arm.tools != EngineTools(scorer.pool).listing() for arm in manifest.arms if arm.tools
    ):
        _where_hints_go(manifest, found).append(Finding(f"{MANIFEST}, tools", "are not the engine's"))

    def is_true(case_id: str) -> bool:
        try:
            return prompts_for(cases[case_id], manifest.arms, scorer) == setup.prompts[case_id]
        except SandboxError:
            return False

    unlike = [case_id for case_id in manifest.asked_ids if not is_true(case_id)]
    # When every prompt differs, the words around the cases may have changed between two commits of one version.
    where = found.gaps if unlike == manifest.asked_ids else _where_hints_go(manifest, found)
    where += [Finding(f"case {case_id}", "has a stored prompt that is not the one that it gives") for case_id in unlike]


def check_scores(run: Run, cases: Mapping[str, Case], scorer: Scorer, found: Findings) -> Run:
    """The run as it scores now. Each difference is added to `found`."""
    manifest = run.manifest
    changed: dict[Key, Result] = {}
    local = Findings()

    async def check(stored: Result) -> None:
        key = stored.key
        try:
            fresh = await score_result(stored, cases[stored.id], manifest, scorer)
            tool = None if manifest.tools_engine else await other_tool_answer(stored, scorer)
        except SandboxError as error:
            local.gaps.append(Finding(key, "could not be checked", str(error)))
            return
        if tool:
            _where_hints_go(manifest, local).append(
                Finding(key, "has a tool answer that the engine does not give", tool)
            )
        if fresh != stored:
            changed[key] = fresh
            _compare(stored, fresh, manifest, local)

    for_each((result for result in run.results if result.exchanges), check, scorer)
    # The sandboxes finish in any order.
    found.faults += sorted(local.faults, key=str)
    found.gaps += sorted(local.gaps, key=str)
    found.notes += sorted(local.notes, key=str)
    return replace(run, results=[changed.get(result.key, result) for result in run.results])


def _told(score: Score) -> str:
    return "pass" if score.passed else f"fail at {score.failed_at}"


def _compare(stored: Result, fresh: Result, manifest: Manifest, found: Findings) -> None:
    key, old, new = stored.key, stored.score, fresh.score
    if old is None:
        if new:
            found.faults.append(Finding(key, "is not counted, though its reply can be scored", _told(new)))
    elif new is None:
        if _is_concluded(stored, manifest):
            found.gaps.append(Finding(key, "could not be checked", fresh.error or ""))
        else:
            found.faults.append(Finding(key, "has a score, but no finished reply"))
    else:
        was, now = _substance(stored, old), _substance(fresh, new)
        if _told(old) != _told(new):
            detail = f"stored as {_told(old)}, but it scores as {_told(new)}"
            found.faults.append(Finding(key, "has a score that its reply does not earn", detail))
        elif parts := [name for name in now if was[name] != now[name]]:
            found.faults.append(Finding(key, "has a score that is not its reply's in every part", ", ".join(parts)))
        else:
            # Releases reword reasons, and so does each machine's JavaScript runtime.
            parts = [name for name in Score.model_fields if getattr(old, name) != getattr(new, name)]
            found.notes.append(Finding(key, "has the same verdict here, in other words", ", ".join(parts)))


def _substance(result: Result, score: Score) -> dict[str, object]:
    """All of a score that a figure or a verdict rests on."""
    return {
        "failed_at": score.failed_at,
        "template": score.template,
        "drift": score.drift,
        "first_draft_drift": result.first_draft_drift,
        "turns": len(result.exchanges),
        "assertions": [(check.type, check.passed) for check in score.assertions],
        "diagnostics": [(found.code, found.severity, found.overruled) for found in score.diagnostics],
    }


def _is_concluded(result: Result, manifest: Manifest) -> bool:
    """Whether there is something to score, so that only the sandbox can be why there is no score."""
    offered = manifest.arm(result.arm).tool_names
    return isinstance(next_step(result.exchanges, offered, manifest.max_tool_rounds), Answered | Failed)
