"""Why answers fail, which idioms drift, and which diagnostics get repaired."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from bnevals_core.generation.loop import Answered, Failed, next_step
from bnevals_core.model.arm import Arm
from bnevals_core.model.result import Result
from bnevals_core.model.score import Cause, Score
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.text import excerpt
from bnevals_core.support.values import Value

MistakeKind = Literal["validator", "runtime", "idiom", "code", "stage", "behaviour"]
"""Whose word it is: the validator's, the runtime's, or ours for a foreign idiom, for another fault in the answer's
code, for a reply with no answer in it, and for a failure with no known cause."""
WRONG_BEHAVIOUR = "wrong_behaviour"
_UNBOUND_NAME = "BN_E_UNBOUND_REF"
# Right answers get these too.
_ONLY_REMARKS = ("BN_HYDRATE_", "BN_FOR_DUPLICATE_TRACK_KEY", "BN_UNSAFE_URL")
# The release that scored a run tells, and its format does not: `merge` writes old scores in the newest format.
_RELEASES_WITHOUT_CAUSES = ("0.1.", "0.2.")
_LONGEST_NAME = 60
_LONGEST_EXAMPLE = 160


class Mistake(Value):
    """One cause of failure, and the answers that have it."""

    code: str
    count: int
    """Of answers."""
    cases: list[str]
    kind: MistakeKind
    example: str
    """What one of those answers says there, or else the engine's message. It quotes no assertion."""
    fix: str = ""
    """The right form of the example, if it is known."""
    caught: int = 0
    """Answers in which the validator reported it."""
    missed: int = 0
    """Templates in which it did not. It reads no app."""


class Repair(Value):
    """What models did after the validator gave one code."""

    code: str
    shown: int
    """Drafts that had it."""
    redrafted: int
    """Those that another draft or an answer followed."""
    repaired: int
    """Those whose next draft was free of it."""


class Found(NamedTuple):
    """A mistake in one answer."""

    kind: MistakeKind
    code: str
    example: str
    fix: str = ""
    caught: bool | None = None
    """By the validator. None where that had no say."""


def ending(run: Run, result: Result) -> Answered | Failed | None:
    """How a scored conversation ended, if not with its template in its last turn. Only then is it read again."""
    score, manifest = result.score, run.manifest
    if score is None or not result.exchanges:
        return None
    if score.failed_at != "generate" and (score.template or "") in result.exchanges[-1].turn.text:
        return None
    offered = manifest.arm(result.arm).tool_names
    step = next_step(result.exchanges, offered, manifest.max_tool_rounds, "app" if is_app(run, result) else "template")
    # The rules of the loop may have changed since an older release gave the score.
    if score.failed_at == "generate":
        return step if isinstance(step, Failed) else None
    return step if isinstance(step, Answered) else None


def mistakes_in(run: Run, result: Result) -> list[Found]:
    """The causes of an answer's failure, the likeliest first."""
    score, manifest = result.score, run.manifest
    if score is None or score.passed:
        return []
    if score.failed_at in ("generate", "extract"):
        end = next_step(result.exchanges, manifest.arm(result.arm).tool_names, manifest.max_tool_rounds)
        return [Found("stage", end.cause if isinstance(end, Failed) else score.failed_at, score.reason or "")]
    causes = score.causes or _derived_causes(score, manifest)
    app = is_app(run, result)
    found = [Found(_kind(one.name, score), one.name, one.text, one.fix, None if app else one.caught) for one in causes]
    return _each_once(found) or [Found("behaviour", WRONG_BEHAVIOUR, "")]


def _derived_causes(score: Score, manifest: Manifest) -> Iterator[Cause]:
    """Older scores hold no causes, but they hold the evidence for most."""
    if score.failed_at == "validate":
        yield from (Cause(name=one.code, text=one.message, caught=True) for one in score.diagnostics if one.stands)
    elif manifest.version.startswith(_RELEASES_WITHOUT_CAUSES):
        yield from (Cause(name=one.code, text=one.example) for one in idioms_in(score))
        unbound = (one for one in score.diagnostics if one.code == _UNBOUND_NAME and not one.overruled)
        yield from (Cause(name="unknown_name", text=one.message, caught=True) for one in unbound)
        notes = (one for one in score.runtime_diagnostics if not one.code.startswith(_ONLY_REMARKS))
        yield from (Cause(name=one.code, text=one.message) for one in notes)


def _kind(name: str, score: Score) -> MistakeKind:
    if any(one.code == name for one in score.diagnostics):
        return "validator"
    if name.startswith("BN_"):
        return "runtime"
    return "idiom" if name.endswith(")") else "code"


def idioms_in(score: Score) -> list[Found]:
    """The other frameworks' idioms in an answer, whether or not it passed."""
    return _each_once(
        Found("idiom", f"{excerpt(one.name, _LONGEST_NAME)} ({one.framework})", one.text) for one in score.idioms
    )


def _each_once(found: Iterable[Found]) -> list[Found]:
    first: dict[str, Found] = {}
    for one in found:
        first.setdefault(one.code, one)
    return list(first.values())


def is_app(run: Run, result: Result) -> bool:
    """Whether the result's case asks for an app."""
    return run.cases[result.id].get("kind") == "app"


def validator_accepted(run: Run, result: Result) -> bool:
    """Whether a template failed although the validator had accepted it. The validator judges no app."""
    score = result.score
    if score is None or score.failed_at not in ("render", "hydrate", "assertions") or is_app(run, result):
        return False
    return not any(found.severity == "error" for found in score.diagnostics)


def repairs_in(result: Result, end: Answered | Failed | None, arm: Arm) -> Iterator[tuple[str, bool | None]]:
    """Each code that a draft was told of, and whether the next was free of it. None if the model wrote no other."""
    # The drafts of one turn count as one: the model had seen the diagnostics of none of them.
    turns: dict[int, dict[str, None]] = {}
    for draft in result.drafts:
        turns.setdefault(draft.turn, {}).update(dict.fromkeys(draft.codes))
    following: list[dict[str, None] | None] = [*list(turns.values())[1:], None]
    score = result.score
    if score and score.template is not None and not (isinstance(end, Answered) and end.source != "reply"):
        following[-1] = {found.code: None for found in score.diagnostics if found.severity == "error"}
    for (turn, codes), after in zip(turns.items(), following, strict=False):
        for code in codes:
            # The codes are our validator's, and another server's tools may never have given them.
            if not arm.server or any(code in reply.text for reply in result.exchanges[turn].results):
                yield code, None if after is None else code not in after


class MistakeCounter:
    """Counts answers by mistake."""

    def __init__(self) -> None:
        self._examples: dict[str, Found] = {}
        self._cases: dict[str, Counter[str]] = {}
        self._caught: Counter[tuple[str, bool | None]] = Counter()

    def add(self, case: str, found: Iterable[Found]) -> None:
        for one in found:
            self._examples[one.code] = max(self._examples.get(one.code, one), one, key=_how_telling)
            self._cases.setdefault(one.code, Counter())[case] += 1
            self._caught[one.code, one.caught] += 1

    def commonest(self) -> list[Mistake]:
        return all_mistakes(
            Mistake(
                code=code,
                count=self._cases[code].total(),
                cases=list(self._cases[code]),
                kind=one.kind,
                example=_short(one.example),
                fix=_short(one.fix),
                caught=self._caught[code, True],
                missed=self._caught[code, False],
            )
            for code, one in self._examples.items()
        )


def _how_telling(one: Found | Mistake) -> tuple[bool, bool, int]:
    """The best example has its right form, and is short enough to take in at a glance."""
    return bool(one.fix), bool(one.example), -len(one.example)


def _short(text: str) -> str:
    return excerpt(" ".join(text.split()), _LONGEST_EXAMPLE)


def all_mistakes(mistakes: Iterable[Mistake]) -> list[Mistake]:
    """The sum for each code, the commonest first."""
    groups: dict[str, list[Mistake]] = {}
    for mistake in mistakes:
        groups.setdefault(mistake.code, []).append(mistake)

    def total(group: list[Mistake]) -> Mistake:
        cases = list(dict.fromkeys(case for one in group for case in one.cases))
        sums = {name: sum(getattr(one, name) for one in group) for name in ("count", "caught", "missed")}
        return max(group, key=_how_telling).model_copy(update={**sums, "cases": cases})

    return sorted(map(total, groups.values()), key=lambda mistake: (-mistake.count, mistake.code))


def repair_counts(counts: Counter[tuple[str, bool | None]]) -> list[Repair]:
    """The totals of what `repairs_in` gave."""
    return all_repairs(
        Repair(code=code, shown=count, redrafted=count * (repaired is not None), repaired=count * bool(repaired))
        for (code, repaired), count in counts.items()
    )


def all_repairs(repairs: Iterable[Repair]) -> list[Repair]:
    """The sum for each code, the most shown first."""
    shown, redrafted, repaired = Counter[str](), Counter[str](), Counter[str]()
    for one in repairs:
        shown[one.code] += one.shown
        redrafted[one.code] += one.redrafted
        repaired[one.code] += one.repaired
    codes = sorted(shown, key=lambda code: (-shown[code], code))
    return [Repair(code=code, shown=shown[code], redrafted=redrafted[code], repaired=repaired[code]) for code in codes]
