"""Makes a run's arms, prompts, tool answers and scores again in the sandbox, and compares them with the stored ones."""

from collections.abc import Callable

from bnevals_core.audit.contents import is_built_in
from bnevals_core.audit.findings import Finding, Findings
from bnevals_core.generation.loop import Answered, CallTools, Failed, next_step
from bnevals_core.generation.prompt import prompts_for
from bnevals_core.model.arm import Arm
from bnevals_core.model.score import Score
from bnevals_core.runs.arms import built_in_arm
from bnevals_core.runs.scoring import for_each, how_many_at_once, other_tool_answer, score_stored
from bnevals_core.scoring.case import Case
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.store.lines import ErrorLine, SampleLog, ScoreLine
from bnevals_core.store.questions import Question
from bnevals_core.store.results import Results
from bnevals_core.support.blocking import wait_for
from bnevals_core.support.errors import SandboxError
from bnevals_core.toolsets.engine import EngineTools

# How a verdict was reached, and a picture of it, differ between machines and options.
_NO_VERDICT = ("judged_by", "screenshot")


class Replay:
    """Checks one run. A difference is a fault if this is the scorer that made it, and otherwise a gap."""

    def __init__(
        self, results: Results, case: Callable[[str], Case], scorer: Scorer, found: Findings, *, can_accuse: bool
    ) -> None:
        self._results = results
        self._manifest = results.setup.manifest
        self._case = case
        self._scorer = scorer
        self._found = found
        self._compared = 0
        self._can_accuse = can_accuse
        self._unlike = found.faults if can_accuse else found.gaps
        # Scoring again renews the prompts and the scores, but not what the model was told.
        is_first_scorer = not (self._manifest.scorer and self._manifest.scorer.follows_another)
        self._unlike_in_tools = found.faults if can_accuse and is_first_scorer else found.gaps

    def _can_replay(self, arm: Arm) -> bool:
        engine = self._manifest.engine_of(arm)
        return engine is not None and engine.digest == self._manifest.engine.digest and not arm.continued_by

    def check_arms(self) -> None:
        """A built-in arm must be what its name says, and any other arm's tools the engine's own."""
        tools = EngineTools(self._scorer.pool)
        for arm in filter(self._can_replay, self._manifest.arms):
            if is_built_in(arm):
                true = wait_for(built_in_arm(arm.name, tools))
                is_true = (arm.preamble, arm.tools) == (true.preamble, true.tools)
            else:
                listing = tools.listing()
                is_true = all(tool in listing for tool in arm.tools)
            if not is_true:
                self._unlike_in_tools.append(
                    Finding(f"the arm {arm.name}", "has tools or a text that are not the engine's")
                )

    def check_prompts(self) -> None:
        """A prompt must be what its case gives, with no hint added."""
        for case_id in self._manifest.asked_ids:
            try:
                prompts = prompts_for(self._case(case_id), self._manifest.arms, self._scorer)
            except SandboxError as error:
                self._found.gaps.append(Finding(f"case {case_id}", "could not be checked", str(error)))
                continue
            if prompts != self._results.setup.prompts[case_id]:
                self._unlike.append(Finding(f"case {case_id}", "has a stored prompt that is not the one that it gives"))

    def check_results(self) -> int:
        """Every tool answer and every score must come out as it is stored. Gives how many scores were compared."""
        questions, found = self._results.questions, self._found
        lists = (found.faults, found.gaps, found.notes)
        sizes = list(map(len, lists))
        for_each(questions, self._check, how_many_at_once(self._results.history, questions, self._scorer))
        # The sandboxes finish in any order.
        for findings, size in zip(lists, sizes, strict=True):
            findings[size:] = sorted(findings[size:], key=str)
        return self._compared

    async def _check(self, question: Question) -> None:
        history, arm, key = self._results.history, self._manifest.arm(question.arm), question.key
        log = history.log(question)
        if not log.exchanges:
            return
        fresh = await score_stored(history, question, self._case(question.id), self._manifest, self._scorer)
        try:
            tool = await other_tool_answer(log.exchanges, arm, self._scorer) if self._can_replay(arm) else None
        except SandboxError as error:
            self._found.gaps.append(Finding(key, "could not be checked", str(error)))
            return
        if tool:
            self._unlike_in_tools.append(Finding(key, "has a tool answer that the engine does not give", tool))
        if not self._has_true_calls(log, arm):
            self._unlike_in_tools.append(Finding(key, "has tool answers to calls that the model did not write"))
        if stored := log.score(question):
            self._compare(question, stored, fresh)
        elif isinstance(fresh, ScoreLine) and _blames_the_provider(log):
            self._unlike.append(Finding(key, "is not counted, though its reply can be scored", _verdict(fresh.score)))

    def _has_true_calls(self, log: SampleLog, arm: Arm) -> bool:
        """Whether each call that is said to be written in a turn's text is there."""
        for exchange in log.exchanges:
            if exchange.recovered and not any(earlier.turn.stop == "paused" for earlier in log.exchanges):
                due = next_step([exchange.model_copy(update={"results": ()})], arm.tool_names, 1)
                if not isinstance(due, CallTools) or due.calls != tuple(result.call for result in exchange.results):
                    return False
        return True

    def _compare(self, question: Question, old: ScoreLine, new: ScoreLine | ErrorLine) -> None:
        key = question.key
        if isinstance(new, ErrorLine):
            exchanges = self._results.history.log(question).exchanges
            step = next_step(exchanges, self._manifest.arm(question.arm).tool_names, self._manifest.max_tool_rounds)
            if isinstance(step, Answered | Failed):
                self._found.gaps.append(Finding(key, "could not be checked", new.error))
            else:
                self._unlike.append(Finding(key, "has a score, but no finished reply"))
            return
        self._compared += 1
        # A verdict of another browser is that of another scorer.
        unlike = self._unlike if None in (old.browser, new.browser) or old.browser == new.browser else self._found.gaps
        was, now = _substance(old), _substance(new)
        if not (old.score.causes or self._can_accuse):
            # Earlier releases stored none.
            del now["causes"]
        if _verdict(old.score) != _verdict(new.score):
            detail = f"stored as {_verdict(old.score)}, but it scores as {_verdict(new.score)}"
            unlike.append(Finding(key, "has a score that its reply does not earn here", detail))
        elif parts := [name for name in now if was[name] != now[name]]:
            unlike.append(Finding(key, "has a score that is not its reply's in every part", ", ".join(parts)))
        elif parts := [
            name for name, part in new.score if name not in _NO_VERDICT and part != getattr(old.score, name)
        ]:
            # Each machine's JavaScript runtime words errors in its own way.
            self._found.notes.append(Finding(key, "has the same verdict here, in other words", ", ".join(parts)))


def _blames_the_provider(log: SampleLog) -> bool:
    return isinstance(log.ending, ErrorLine) and not any(attempt.cause == "unscored" for attempt in log.attempts)


def _verdict(score: Score) -> str:
    return "pass" if score.passed else f"fail at {score.failed_at}"


def _substance(line: ScoreLine) -> dict[str, object]:
    """All of a score that a figure or a verdict rests on."""
    score = line.score
    return {
        "template": score.template,
        "drift": score.drift,
        "first_draft_drift": line.first_draft_drift,
        "turns": line.turns,
        "assertions": [(check.type, check.passed, check.hidden) for check in score.assertions],
        "diagnostics": [(found.code, found.severity, found.overruled) for found in score.diagnostics],
        "candidates": score.candidates,
        "causes": [(cause.name, cause.caught) for cause in score.causes],
        "runtime_diagnostics": sorted({found.code for found in score.runtime_diagnostics}),
        "idioms": [(idiom.framework, idiom.name) for idiom in score.idioms],
        "drafts": line.drafts,
    }
