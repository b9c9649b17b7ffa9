"""The sentences of a report: what a reader must know before the figures, and what to look into after them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from bnevals_core.generation.loop import Cause
from bnevals_core.model.arm import Arm
from bnevals_core.model.result import arm_name
from bnevals_core.reports.document import Notice
from bnevals_core.reports.wording import engine_name, minute, percent
from bnevals_core.stats.outcomes import Reuse, all_reuse
from bnevals_core.stats.roles import roles
from bnevals_core.stats.summary import ArmSummary, Summary
from bnevals_core.store.run import Manifest, ModelEntry, Run
from bnevals_core.support.text import counted, excerpt, listed

# A kind of notice, its headline, and the remedy where the provider names none.
_FAULTS: dict[Cause, tuple[str, str, str]] = {
    "malformed_call": ("malformed", "Malformed tool calls", "Check the server's chat template."),
    "refusal": ("refused", "Refusals", ""),
    "repetition": ("repetition", "Stopped for repetition", ""),
    "reasoning_only": ("reasoning", "Reasoning but no answer", "Check the server's reasoning parser."),
    "tokens": ("truncated", "Cut off at the token limit", "Raise --max-tokens."),
    "context": ("truncated", "Out of context", "Raise the context size of the server."),
    "tool_rounds": ("truncated", "Out of tool rounds", "Raise --max-tool-rounds."),
}
# These fail answers or spoil them, perhaps through no fault of the model's. The others only say how one was read.
_GRAVE = {"server-errors", *(kind for kind, _, _ in _FAULTS.values())}
_TOOL_MODULES = {"@basenative/mcp", "@basenative/validate"}
_MODULES = 4
_MOST_ARMS = 4

DEMONSTRATION = Notice(
    "demonstration",
    "This is a demonstration, not evidence",
    "A model wrote cases in this corpus, so the scores say nothing about how well any model writes BaseNative.",
)
REVEALED = Notice(
    "revealed",
    "This report shows hidden variants",
    "Once it is published, later models may be trained on them.",
    "Leave out --reveal-hidden for a report to publish.",
    "This shows the data of hidden variants.",
)


def caveats(run: Run, summary: Summary, *, reveal_hidden: bool) -> Iterator[Notice]:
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
            f"These results are incomplete: errors leave out {summary.errors:,} of {answers}.",
        )
    if doubtful := sum(arm.doubtful for arm in summary.runs):
        arm = max(summary.runs, key=lambda arm: (arm.best_pass_rate or 0) - (arm.strict_pass_rate or 0))
        reach = f"from {percent(arm.strict_pass_rate)} to {percent(arm.best_pass_rate)}"
        moves = f" The rate of {arm_name(arm.model, arm.arm)} could be {reach}."
        yield doubt(f"{doubtful:,} of {answers}", moves if arm.strict_pass_rate != arm.best_pass_rate else "")
    if manifest.shard:
        headline = f"This is only shard {manifest.shard[0]} of {manifest.shard[1]}"
        detail = f"It holds {len(manifest.asked_ids):,} of {counted(len(manifest.case_ids), 'case')}."
        yield Notice("shard", headline, detail, "Join the shards with bn-evals merge.", f"{headline}.")
    if len(manifest.case_ids) < len(run.cases):
        part = f"{len(manifest.case_ids):,} of its {counted(len(run.cases), 'case')}"
        headline = "This is part of the corpus"
        yield Notice("filtered", headline, f"Filters chose {part}.", brief=f"{headline}: {part}.")
    yield from reused((arm.reused for arm in summary.runs), answers)
    yield from _engines(manifest)
    yield from labels(manifest.models)
    yield from agents(manifest.models)
    by_note: dict[str, list[str]] = {}
    for model in manifest.models:
        if model.recording:
            note = model.details.get("note") or "Played from a recording; no model was asked in this run."
            by_note.setdefault(excerpt(str(note), 500), []).append(model.label)
    for text, names in by_note.items():
        yield next(replayed(manifest.models))._replace(detail=f"{', '.join(names)}: {text}")
    if reveal_hidden:
        yield REVEALED


def doubt(how_many: str, moves: str = "") -> Notice:
    """What to know when some samples are doubtful. `moves` says how far they could move a rate."""
    detail = f"For {how_many}, a fault may have cost a draw or spoilt one. The strict figures count each as a failure."
    return Notice("doubtful", "Some samples are doubtful", detail, brief=f"A fault leaves {how_many} doubtful.{moves}")


def reused(parts: Iterable[Reuse], answers: str) -> Iterator[Notice]:
    """How many of the `answers` an earlier command got, and when, if any."""
    total = all_reuse(parts)
    if total.first and total.last:
        first, last = minute(total.first), minute(total.last)
        when = f"at {first}" if first == last else f"between {first} and {last}"
        detail = f"{total.answers:,} of {answers} arrived {when} UTC."
        yield Notice("reused", "Answers from an earlier command", detail, brief=f"Reused: {detail}")


def labels(models: Iterable[ModelEntry]) -> Iterator[Notice]:
    """What each free label stands for, so that none can pass one model off as another."""
    if meanings := dict.fromkeys(f"{model.label} is {model.spec}" for model in models if model.is_relabelled):
        detail = f"{'; '.join(meanings)}."
        yield Notice("labels", "Labelled models", detail, brief=detail)


def agents(models: Iterable[ModelEntry]) -> Iterator[Notice]:
    """Which rows an agent gave, and which version of it."""
    if names := list(dict.fromkeys(f"{model.label} (version {model.agent})" for model in models if model.agent)):
        detail = f"{listed(names)}. An agent runs its own tool loop, so its figures are not the bare model's."
        mixed = listed([name for name in names if "," in name.rpartition("(")[2]])
        yield Notice("agents", "Answers from an agent", detail, brief=mixed and f"Updated during the run: {mixed}.")


def replayed(models: Iterable[ModelEntry]) -> Iterator[Notice]:
    """The models whose answers came from recordings."""
    if names := list(dict.fromkeys(model.label for model in models if model.recording)):
        yield Notice("replayed", "Replayed answers", f"{listed(names)}.", brief=f"Replayed answers: {listed(names)}.")


def _engine_arms(manifest: Manifest) -> list[Arm]:
    return [arm for arm in manifest.arms if arm.is_from_engine]


def _engines(manifest: Manifest) -> Iterator[Notice]:
    yield from stand_ins([manifest])
    for arm in _engine_arms(manifest):
        if arm.continued_by:
            yield Notice(
                "mixed-tools",
                "One arm had the tools of two engines",
                f"In the arm {arm.name}, {engine_name(arm.engine or manifest.engine)} and then "
                f"{engine_name(arm.continued_by)} answered the tool calls, so its figures mix the two.",
                brief=f"The arm {arm.name} mixes the tools of two engines.",
            )
        elif arm.engine and arm.engine.digest != manifest.engine.digest:
            yield Notice(
                "rescored",
                "The tools were those of another engine",
                f"The models saw the tools of {engine_name(arm.engine)} in the arm {arm.name}. "
                f"Only the scoring is by {engine_name(manifest.engine)}.",
                brief=f"The models saw the tools of {arm.engine.name} {arm.engine.version} in the arm {arm.name}.",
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
        has_lift = shows_lifts and any(roles(manifest).lifted for manifest in manifests)
        headline = "The lift is that of stand-in tools" if has_lift else "The models had stand-in tools"
        reason = "They word their answers differently from BaseNative's own."
    else:
        headline, reason = "Scored by a stand-in engine", "It is not BaseNative's own code."
    modules = sorted({module for engine in engines for module in engine.stand_ins})
    which = f"The stand-ins are {listed(modules)}. " if 0 < len(modules) < _MODULES else ""
    remedy = "For the official packages, pass --engine npm:VERSION or --engine PATH."
    yield Notice("stand-in", headline, which + reason, remedy, f"{headline}. For the official packages, pass --engine.")


def findings(run: Run, summary: Summary) -> Iterator[Notice]:
    """What may have moved the figures, other than the models' skill."""

    def among(
        kind: str, headline: str, count: Callable[[ArmSummary], int], why: str, remedy: str = "", noun: str = "answer"
    ) -> Iterator[Notice]:
        arms = sorted(filter(count, summary.runs), key=count, reverse=True)
        if where := [f"{counted(count(arm), noun)} of {arm_name(arm.model, arm.arm)}" for arm in arms]:
            total = counted(sum(map(count, arms)), noun)
            brief = f"{headline}: {total}. {remedy}" if kind in _GRAVE else ""
            yield Notice(kind, headline, f"{listed(where, _MOST_ARMS)}. {why}", remedy, brief.strip())

    def faults(cause: Cause, arm: ArmSummary) -> int:
        return arm.faults.get(cause, 0)

    def failed_by_server(arm: ArmSummary) -> int:
        return arm.tool_use.failed_calls if run.manifest.arm(arm.arm).server else 0

    why = "The model read each as an error. The page shows each call."
    yield from among("server-errors", "Calls that a server failed", failed_by_server, why, noun="tool call")
    for cause, (kind, headline, remedy) in _FAULTS.items():
        settings = dict.fromkeys(arm.to_raise[cause] for arm in summary.runs if cause in arm.to_raise)
        advice = f"Raise {' or '.join(settings)}." if settings else remedy
        yield from among(kind, headline, partial(faults, cause), "Each fails at generate.", advice)
    if unused := [arm_name(delta.model, delta.arm) for delta in summary.deltas if delta.tools_used == 0]:
        detail = f"{listed(unused, _MOST_ARMS)} never called one, so the lift is not the tools' doing."
        yield Notice("unused-tools", "Tools used 0%", detail, brief=f"Tools used 0%: {listed(unused, 2)}.")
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
            # A service answers for `sonnet` or `gpt-5` under a longer name, and that is no cause for alarm.
            is_odd = len(names) > 1 or not (model.name in names[0] or model.recording)
            brief = f"{model.label} answered as {listed(names, 2)}." if is_odd else ""
            yield Notice("answered-by", "Answered under another name", f"{model.label}: {listed(names)}.", brief=brief)
    if summary.failed_by_all:
        yield _failed_by_all(summary)


def _failed_by_all(summary: Summary) -> Notice:
    headline = f"Every model fails {counted(len(summary.failed_by_all), 'case')}"
    suspects = [case for case in summary.failed_by_all if any(case in arm.reached_assertions for arm in summary.runs)]
    if not suspects:
        return Notice("failed-by-all", headline, f"No answer reached the assertions: {listed(summary.failed_by_all)}.")
    if len(summary.failed_by_all) > 1 and not any(arm.passed for arm in summary.runs):
        detail = "Nothing passed at all, so this run cannot tell a weak model from an unfair case."
        return Notice("failed-by-all", headline, detail, brief=detail)
    detail = f"Check that the assertions ask only what the prompt does: {listed(suspects)}."
    return Notice(
        "failed-by-all", headline, detail, brief=f"{headline}. Check that these are fair: {listed(suspects, 2)}."
    )
