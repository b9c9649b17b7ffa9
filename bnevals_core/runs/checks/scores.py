"""Makes a run's prompts, tool answers and scores again in the sandbox, and compares them with the stored ones."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bnevals_core import __version__
from bnevals_core.corpus.case import Case
from bnevals_core.errors import CorpusError, SandboxError
from bnevals_core.generation.loop import Answered, Failed, next_step
from bnevals_core.generation.prompt import prompts_for
from bnevals_core.runs.checks.findings import Finding, Findings, Slot
from bnevals_core.runs.folder import MANIFEST
from bnevals_core.runs.judge import judge
from bnevals_core.runs.questions import Setup
from bnevals_core.runs.records import Manifest, Result, Run
from bnevals_core.runs.rejudge import for_each, other_tool_answer
from bnevals_core.scoring.score import Score
from bnevals_core.scoring.scorer import Scorer

_VERDICT = {"passed", "failed_at", "drift", "template", "first_draft_drift", "turns"}


def wording(manifest: Manifest, found: Findings) -> list[Finding]:
    """Where a difference in our own words belongs. Another version may word things otherwise, and only it can tell."""
    return found.faults if manifest.version == __version__ else found.gaps


def check_prompts(setup: Setup, cases: Mapping[str, Case], scorer: Scorer) -> Iterator[Finding]:
    """A prompt must be what its case gives, with no hint added, and the tools must be the engine's."""
    manifest = setup.manifest
    if any(manifest.arms) and not manifest.tools_engine and manifest.tools != scorer.tools():
        yield Finding(f"{MANIFEST}, tools", "are not the engine's")
    for case_id in filter(cases.__contains__, manifest.asked_ids):
        alone = manifest.model_copy(update={"case_ids": [case_id], "shard": None})
        try:
            is_same = prompts_for(alone, cases, scorer)[case_id] == setup.prompts[case_id]
        except SandboxError:
            is_same = False
        if not is_same:
            yield Finding(f"case {case_id}", "has a stored prompt that is not the one that the case gives")


def check_scores(run: Run, cases: Mapping[str, Case], scorer: Scorer, found: Findings) -> Run:
    """The run as it scores now. Each difference is added to `found`."""
    manifest = run.manifest
    changed: dict[Slot, Result] = {}
    local = Findings()

    async def check(stored: Result) -> None:
        slot = _slot(stored)
        try:
            fresh = await judge(stored, cases[stored.id], manifest, scorer)
            tool = None if manifest.tools_engine else await other_tool_answer(stored, scorer)
        except CorpusError as error:
            local.faults.append(Finding(f"case {stored.id}", "cannot be scored here", str(error)))
            return
        except SandboxError as error:
            local.gaps.append(Finding(slot, "could not be checked", str(error)))
            return
        if tool:
            wording(manifest, local).append(Finding(slot, "has a tool answer that the engine does not give", tool))
        if fresh != stored:
            changed[slot] = fresh
            _compare(stored, fresh, manifest, local)

    for_each((result for result in run.results if result.exchanges and result.id in cases), check, scorer)
    # The sandboxes finish in any order.
    found.faults += sorted(local.faults, key=str)
    found.gaps += sorted(local.gaps, key=str)
    found.notes += sorted(local.notes, key=str)
    return replace(run, results=[changed.get(_slot(result), result) for result in run.results])


def _slot(result: Result) -> Slot:
    return Slot(result.model, result.tools, result.id, result.sample)


def _told(score: Score) -> str:
    return "pass" if score.passed else f"fail at {score.failed_at}"


def _compare(stored: Result, fresh: Result, manifest: Manifest, found: Findings) -> None:
    slot, old, new = _slot(stored), stored.score, fresh.score
    if old is None:
        if new:
            found.faults.append(Finding(slot, "is not counted, though its reply can be scored", _told(new)))
    elif new is None:
        if _is_concluded(stored, manifest):
            found.gaps.append(Finding(slot, "could not be checked", fresh.error or ""))
        else:
            found.faults.append(Finding(slot, "has a score, but no finished reply"))
    else:
        fields = [name for name in Score.model_fields if getattr(old, name) != getattr(new, name)]
        fields += ["first_draft_drift"] * (stored.first_draft_drift != fresh.first_draft_drift)
        fields += ["turns"] * (len(stored.exchanges) != len(fresh.exchanges))
        if _told(old) != _told(new):
            detail = f"stored as {_told(old)}, but it scores as {_told(new)}"
            found.faults.append(Finding(slot, "has a score that its reply does not earn", detail))
        elif fields == ["reason"] and new.failed_at in ("render", "hydrate"):
            # An exception is worded by the machine's JavaScript runtime, and either of two limits may be met first.
            found.notes.append(Finding(slot, "fails here at the same stage, in other words", new.reason or ""))
        elif fields:
            where = found.faults if _VERDICT.intersection(fields) else wording(manifest, found)
            where.append(Finding(slot, "has a score that is not its reply's in every part", ", ".join(fields)))


def _is_concluded(result: Result, manifest: Manifest) -> bool:
    """Whether there is something to judge, so that only the sandbox can be why there is no score."""
    offered = [tool.name for tool in manifest.tools] if result.tools else []
    return isinstance(next_step(result.exchanges, offered, manifest.max_tool_rounds), Answered | Failed)
