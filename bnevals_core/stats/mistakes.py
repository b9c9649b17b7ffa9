"""Why answers fail, which idioms drift, and which diagnostics get repaired."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from bnevals_core.generation.loop import Answered, Failed, next_step
from bnevals_core.model.arm import Arm
from bnevals_core.model.result import Result
from bnevals_core.model.score import Score
from bnevals_core.store.run import Manifest
from bnevals_core.support.text import excerpt
from bnevals_core.support.values import Value

MistakeKind = Literal["validator", "runtime", "assertion", "stage", "idiom"]
_LONGEST_NAME = 60
_LONGEST_EXAMPLE = 160


class Mistake(Value):
    """One mistake, and the answers that made it."""

    code: str
    """The validator's or the runtime's code, an assertion's type, a stage or a cause at `generate`, or an idiom."""
    count: int
    """Of answers."""
    cases: list[str]
    kind: MistakeKind
    example: str
    """Of the first: the message, or for an idiom or an assertion, the template's own text. It quotes no assertion."""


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


def ending(result: Result, manifest: Manifest) -> Answered | Failed | None:
    """How a scored conversation ended, if not with its template in its last turn. Only then is it read again."""
    score = result.score
    if score is None or not result.exchanges:
        return None
    if score.failed_at != "generate" and (score.template or "") in result.exchanges[-1].turn.text:
        return None
    step = next_step(result.exchanges, manifest.arm(result.arm).tool_names, manifest.max_tool_rounds)
    # The rules of the loop may have changed since an older release gave the score.
    if score.failed_at == "generate":
        return step if isinstance(step, Failed) else None
    return step if isinstance(step, Answered) else None


def mistakes_in(result: Result, manifest: Manifest) -> list[Found]:
    """Why an answer failed: the validator's codes, or else the runtime's, the assertions' types, or the stage."""
    score = result.score
    if score is None or score.passed:
        return []
    errors = [one for one in score.diagnostics if one.stands]
    found = (
        [Found("validator", one.code, one.message) for one in errors]
        or [Found("runtime", one.code, one.message) for one in score.runtime_diagnostics]
        or [Found("assertion", one.type, score.template or "") for one in score.assertions if not one.passed]
    )
    if found:
        return _each_once(found)
    end = ending(result, manifest) if score.failed_at == "generate" else None
    code = end.cause if isinstance(end, Failed) else str(score.failed_at)
    return [Found("stage", code, score.reason or "")]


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


def is_missed(score: Score) -> bool:
    """Whether an answer failed although the validator had accepted it."""
    got_past = score.failed_at in ("render", "hydrate", "assertions")
    return got_past and not any(found.severity == "error" for found in score.diagnostics)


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
        self._first: dict[tuple[MistakeKind, str], str] = {}
        self._cases: dict[tuple[MistakeKind, str], Counter[str]] = {}

    def add(self, case: str, found: Iterable[Found]) -> None:
        for kind, code, example in found:
            if (kind, code) not in self._first:
                self._first[kind, code] = excerpt(" ".join(example.split()), _LONGEST_EXAMPLE)
                self._cases[kind, code] = Counter()
            self._cases[kind, code][case] += 1

    def commonest(self) -> list[Mistake]:
        return all_mistakes(
            Mistake(code=code, count=cases.total(), cases=list(cases), kind=kind, example=self._first[kind, code])
            for (kind, code), cases in self._cases.items()
        )


def all_mistakes(mistakes: Iterable[Mistake]) -> list[Mistake]:
    """The sum for each code, the commonest first."""
    groups: dict[tuple[MistakeKind, str], list[Mistake]] = {}
    for mistake in mistakes:
        groups.setdefault((mistake.kind, mistake.code), []).append(mistake)

    def total(group: list[Mistake]) -> Mistake:
        cases = list(dict.fromkeys(case for one in group for case in one.cases))
        return group[0].model_copy(update={"count": sum(one.count for one in group), "cases": cases})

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
