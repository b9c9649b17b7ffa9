"""The sentences of a report: what a reader must know before the figures, and what to look into after them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from bnevals_core.generation.loop import Cause
from bnevals_core.model.arm import REFERENCE, Arm
from bnevals_core.model.result import arm_name
from bnevals_core.reports.document import Notice
from bnevals_core.reports.wording import engine_name, minute
from bnevals_core.stats.outcomes import Reuse, all_reuse
from bnevals_core.stats.summary import ArmSummary, Summary
from bnevals_core.store.run import Manifest, ModelEntry, Run
from bnevals_core.support.text import counted, excerpt, listed

# A kind of notice, its headline, and the remedy where the provider names none.
_FAULTS: dict[Cause, tuple[str, str, str]] = {
    "malformed_call": ("malformed", "Malformed tool calls", "Check the server's chat template and tool parser."),
    "refusal": ("refused", "Refusals", ""),
    "repetition": ("repetition", "Stopped for repetition", ""),
    "reasoning_only": ("reasoning", "Reasoning but no answer", "Check the server's reasoning parser."),
    "tokens": ("truncated", "Cut off at the token limit", "Raise --max-tokens."),
    "context": ("truncated", "Out of context", "Raise the context size of the server."),
    "tool_rounds": ("truncated", "Out of tool rounds", "Raise --max-tool-rounds."),
}
_TOOL_MODULES = {"@basenative/mcp", "@basenative/validate"}
_MODULES = 4
_MOST_ARMS = 8

DEMONSTRATION = Notice(
    "demonstration",
    "This is a demonstration, not evidence",
    "A model wrote cases in this corpus, so the scores say nothing about how well any model writes BaseNative.",
)


def caveats(run: Run, summary: Summary) -> Iterator[Notice]:
    """What limits the meaning of the figures, the gravest first."""
    manifest, answers = run.manifest, counted(len(run.results), "answer")
    if manifest.demonstration:
        yield DEMONSTRATION
    if not summary.complete:
        yield Notice(
            "incomplete",
            "These results are incomplete",
            f"{summary.errors:,} of {answers} ended in an error or never came. "
            "Errors are left out of the figures as scored.",
            "To finish, ask for them with --run-dir set to the run's folder.",
        )
    if doubtful := sum(arm.doubtful for arm in summary.runs):
        yield doubt(f"{doubtful:,} of {answers}")
    if manifest.shard:
        yield Notice(
            "shard",
            f"This is only shard {manifest.shard[0]} of {manifest.shard[1]}",
            f"It holds {len(manifest.asked_ids):,} of {counted(len(manifest.case_ids), 'case')}.",
            "Join the shards with bn-evals merge.",
        )
    if len(manifest.case_ids) < len(run.cases):
        yield Notice(
            "filtered",
            "This is part of the corpus",
            f"Filters chose {len(manifest.case_ids):,} of its {counted(len(run.cases), 'case')}.",
        )
    yield from reused((arm.reused for arm in summary.runs), answers)
    yield from _engines(manifest)
    yield from labels(manifest.models)
    by_note: dict[str, list[str]] = {}
    for model in manifest.models:
        if model.recording:
            note = model.details.get("note") or "Played from a recording; no model was asked in this run."
            by_note.setdefault(excerpt(str(note), 500), []).append(model.label)
    for text, names in by_note.items():
        yield Notice("replayed", "Replayed answers", f"{', '.join(names)}: {text}")


def doubt(how_many: str) -> Notice:
    """What to know when some samples are doubtful."""
    detail = f"For {how_many}, a draw may have been lost to a fault. The strict figures count each as a failure."
    return Notice("doubtful", "Some samples are doubtful", detail)


def reused(parts: Iterable[Reuse], answers: str) -> Iterator[Notice]:
    """How many of the `answers` an earlier command got, and when, if any."""
    total = all_reuse(parts)
    if total.first and total.last:
        first, last = minute(total.first), minute(total.last)
        when = f"at {first}" if first == last else f"between {first} and {last}"
        yield Notice("reused", "Answers from an earlier command", f"{total.answers:,} of {answers} arrived {when} UTC.")


def labels(models: Iterable[ModelEntry]) -> Iterator[Notice]:
    """What each free label stands for, so that none can pass one model off as another."""
    if meanings := dict.fromkeys(f"{model.label} is {model.spec}" for model in models if model.is_relabelled):
        yield Notice("labels", "Labelled models", f"{'; '.join(meanings)}.")


def replayed(models: Iterable[ModelEntry]) -> Iterator[Notice]:
    """The models of several runs whose answers came from recordings."""
    if names := list(dict.fromkeys(model.label for model in models if model.recording)):
        yield Notice("replayed", "Replayed answers", f"{listed(names)}.")


def _engine_arms(manifest: Manifest) -> list[Arm]:
    """The arms in which an engine spoke to the models: through its tools, or in its reference."""
    return [arm for arm in manifest.arms if not arm.server and (arm.tools or arm.name == REFERENCE)]


def _engines(manifest: Manifest) -> Iterator[Notice]:
    yield from stand_ins([manifest])
    for arm in _engine_arms(manifest):
        if arm.continued_by:
            yield Notice(
                "mixed-tools",
                "One arm had the tools of two engines",
                f"In the arm {arm.name}, {engine_name(arm.engine or manifest.engine)} and then "
                f"{engine_name(arm.continued_by)} answered the tool calls, so its figures mix the two.",
            )
        elif arm.engine and arm.engine.digest != manifest.engine.digest:
            yield Notice(
                "rescored",
                "The tools were those of another engine",
                f"The models saw the tools of {engine_name(arm.engine)} in the arm {arm.name}. "
                f"Only the scoring is by {engine_name(manifest.engine)}.",
            )


def stand_ins(manifests: Sequence[Manifest], *, shows_lifts: bool = True) -> Iterator[Notice]:
    """What to know if any module of the engines that scored these runs, or that the models saw, is a bundled one."""
    # Rescoring changes the engine that judges, but not the tools that the models saw.
    seen = [
        engine
        for manifest in manifests
        for arm in _engine_arms(manifest)
        for engine in filter(None, (arm.engine or manifest.engine, arm.continued_by))
    ]
    in_tools = [one for one in seen if one.name == "bundled" or _TOOL_MODULES.intersection(one.stand_ins)]
    in_scoring = [one.engine for one in manifests if one.engine.name == "bundled" or one.engine.stand_ins]
    if not (engines := in_tools + in_scoring):
        return
    if in_tools:
        has_lift = shows_lifts and any(len(manifest.arms) > 1 for manifest in manifests)
        headline = "The lift is that of stand-in tools" if has_lift else "The models had stand-in tools"
        reason = "They word their answers differently from BaseNative's own."
    else:
        headline, reason = "Scored by a stand-in engine", "It is not BaseNative's own code."
    modules = sorted({module for engine in engines for module in engine.stand_ins})
    which = f"The stand-ins are {listed(modules)}. " if 0 < len(modules) < _MODULES else ""
    remedy = "For the official packages, pass --engine npm:VERSION or --engine PATH."
    yield Notice("stand-in", headline, which + reason, remedy)


def findings(run: Run, summary: Summary) -> Iterator[Notice]:
    """What may have moved the figures, other than the models' skill."""

    def among(
        kind: str, headline: str, count: Callable[[ArmSummary], int], why: str, remedy: str = "", noun: str = "answer"
    ) -> Iterator[Notice]:
        arms = sorted(filter(count, summary.runs), key=count, reverse=True)
        if where := [f"{counted(count(arm), noun)} of {arm_name(arm.model, arm.arm)}" for arm in arms]:
            yield Notice(kind, headline, f"{listed(where, _MOST_ARMS)}. {why}", remedy)

    def faults(cause: Cause, arm: ArmSummary) -> int:
        return arm.faults.get(cause, 0)

    def failed_by_server(arm: ArmSummary) -> int:
        return arm.tool_use.failed_calls if run.manifest.arm(arm.arm).server else 0

    why = "The model read each as an error. If the server crashed, hung or sent junk, the figures are partly its own."
    remedy = "The HTML report shows each call."
    yield from among("server-errors", "Calls that a server failed", failed_by_server, why, remedy, noun="tool call")
    for cause, (kind, headline, remedy) in _FAULTS.items():
        settings = dict.fromkeys(arm.to_raise[cause] for arm in summary.runs if cause in arm.to_raise)
        advice = f"Raise {' or '.join(settings)}." if settings else remedy
        yield from among(kind, headline, partial(faults, cause), "Each fails at generate.", advice)
    for delta in summary.deltas:
        if delta.tools_used == 0:
            name = arm_name(delta.model, delta.arm)
            yield Notice("unused-tools", "Tools used 0%", f"{name} never called one, so its lift is not theirs.")
    why = "Each was written as plain text, and run."
    yield from among("recovered", "Calls recovered", lambda arm: arm.tool_use.recovered_calls, why, noun="tool call")
    yield from among("chosen", "Several templates in a reply", lambda a: a.extraction.chose, "Extraction chose one.")
    why = "The last turn had no template."
    yield from among("earlier-turn", "Taken from an earlier turn", lambda arm: arm.extraction.earlier_turn, why)
    yield from among("tool-call", "Taken from a tool call", lambda arm: arm.extraction.tool_call, why)
    why = "A known false alarm fails nothing."
    yield from among("overruled", "Validator false alarms overruled", lambda arm: arm.overruled, why)
    for model in run.manifest.models:
        names = sorted({name for arm in summary.runs if arm.model == model.label for name in arm.answered_by})
        if set(names) - {model.name}:
            yield Notice("answered-by", "Answered under another name", f"{model.label}: {listed(names)}.")
    if summary.failed_by_all:
        yield _failed_by_all(summary)


def _failed_by_all(summary: Summary) -> Notice:
    # An answer that failed before its assertions were tried says nothing about them.
    tried = {case for one in summary.missed_mistakes for case in one.cases}
    suspects = [case for case in summary.failed_by_all if case in tried]
    if not suspects:
        detail = f"The validator accepted no answer to any of them: {listed(summary.failed_by_all)}."
    elif len(summary.failed_by_all) > 1 and not any(arm.passed for arm in summary.runs):
        detail = "Nothing passed at all, so this run cannot tell a weak model from an unfair case."
    else:
        detail = f"Check that the assertions ask only what the prompt does: {listed(suspects)}."
    return Notice("failed-by-all", f"Every model fails {counted(len(summary.failed_by_all), 'case')}", detail)
