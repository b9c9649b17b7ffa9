"""The data behind the page's grid of cases and its answers. assets/data.js describes the shapes."""

import json
import re
from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

from bnevals_core.model.conversation import Exchange
from bnevals_core.model.result import Result
from bnevals_core.model.score import Score, Stage
from bnevals_core.reports.causes import sentence
from bnevals_core.reports.outline import Outline
from bnevals_core.reports.page_packs import EVIDENCE, PICTURE, PROSE, Packer, pack, shortened
from bnevals_core.stats.mistakes import WRONG_BEHAVIOUR, mistakes_in, validator_accepted
from bnevals_core.stats.outcomes import entries, reason_of
from bnevals_core.stats.roles import roles
from bnevals_core.stats.summary import tags_of, tier_of
from bnevals_core.store.run import Run
from bnevals_core.support.text import inert, one_line

STAGE_MEANINGS: dict[Stage, str] = {
    "generate": "The model gave no usable reply: it refused, ran into a limit, or wrote a broken tool call.",
    "extract": "The reply held no template or app.",
    "validate": "The validator found an error in the template.",
    "render": "The template could not be turned into HTML.",
    "hydrate": "The template could not be brought to life in a page.",
    "load": "The app did not compile, or imported what is not there.",
    "assertions": "The page did not show or do what the case asks.",
}
# An SVG is markup, and a run's folder may come from anyone.
_BITMAP = re.compile(r"data:image/(?:webp|png|jpeg);base64,[A-Za-z0-9+/=]+")
_MOST_PLACES = 50
_LONGEST_IDIOM = 200
_DATA_SEARCHED = 1000

_readable = json.JSONEncoder(ensure_ascii=False).encode


class _Mark(NamedTuple):
    """What the grid shows of an answer, and filters it by."""

    outcome: str
    doubtful: bool
    drift: tuple[str, ...] = ()
    missed: bool = False
    mistakes: tuple[str, ...] = ()


def packs(outline: Outline) -> Iterator[str]:
    """The elements that hold the answers, case by case, and then the grid. Each result is read once and let go."""
    run, manifest = outline.run, outline.run.manifest
    ids, samples = manifest.asked_ids, manifest.samples
    first = {entry: place * len(ids) * samples for place, entry in enumerate(entries(manifest))}
    cases = _cases(outline)
    packer = Packer(len(run.results), sum(len(case["prompt"]) + len(case["given"]) for case in cases) // 2)
    kinds: dict[_Mark, int] = {}
    marks = []
    for row, case in enumerate(ids):
        variants = _variants(run.cases[case]) if outline.reveal_hidden else []
        for arm, sample in product(outline.arms, range(samples)):
            result = run.results[first[arm.model, arm.arm] + row * samples + sample]
            marks.append(kinds.setdefault(_mark(result, run), len(kinds)))
            yield from packer.add(_answer(result, variants, run, packer))
    yield packer.shared()
    names, parts = [arm.name for arm in manifest.arms], roles(manifest)
    grid = {
        "models": [inert(model) for model in dict.fromkeys(arm.model for arm in outline.arms)],
        "arms": [inert(arm.name) for arm in manifest.arms],
        "baseline": names.index(parts.baseline),
        "controls": list(map(names.index, parts.controls)),
        "samples": samples,
        "stages": STAGE_MEANINGS,
        "cases": cases,
        "kinds": [kind._asdict() for kind in kinds],
        "marks": marks,
        "starts": packer.starts,
    }
    yield pack("pack-grid", grid)


def _cases(outline: Outline) -> list[dict[str, Any]]:
    run, summary = outline.run, outline.summary
    groups = {
        "failed-by-all": set(summary.failed_by_all),
        "passed-by-all": set(summary.passed_by_all),
        "flaky": set(summary.flaky),
        "separate-nothing": set(summary.separate_nothing),
    }

    def row(case_id: str, case: dict[str, Any]) -> dict[str, Any]:
        given = [case[field] for field in ("context", "state", "handlers") if case.get(field)]
        return {
            "id": inert(case_id),
            "tier": one_line(tier_of(run, case_id)),
            "tags": [one_line(tag) for tag in tags_of(run, case_id)],
            "prompt": inert(str(case.get("prompt") or "").replace("\r\n", "\n")),
            "given": _readable(given)[:_DATA_SEARCHED] if given else "",
            "isApp": case.get("kind") == "app",
            "steps": len(steps) if isinstance(steps := case.get("steps"), list) else 0,
            "groups": [name for name, its in groups.items() if case_id in its],
        }

    return [row(case_id, run.cases[case_id]) for case_id in run.manifest.asked_ids]


def _variants(case: dict[str, Any]) -> list[str]:
    """What each hidden variant changes in the case's data. A stored case is not validated, so it may be anything."""

    def changes(variant: Any) -> str:
        parts = [variant.get(field) for field in ("context", "state")] if isinstance(variant, dict) else []
        values = {name: value for part in parts if isinstance(part, dict) for name, value in part.items()}
        return "\n".join(f"{name} = {_readable(value)}" for name, value in values.items())

    hidden = case.get("hidden")
    return list(map(changes, hidden)) if isinstance(hidden, list) else []


def _mark(result: Result, run: Run) -> _Mark:
    if (score := result.score) is None:
        return _Mark("error", result.doubtful)
    codes = tuple(one_line(found.code) for found in mistakes_in(run, result))
    outcome = score.failed_at or result.outcome
    return _Mark(outcome, result.doubtful, tuple(map(one_line, score.drift)), validator_accepted(run, result), codes)


def _answer(result: Result, variants: list[str], run: Run, packer: Packer) -> dict[str, Any]:
    doubts = [attempt.message for attempt in result.attempts if attempt.kind == "doubtful"]
    return {
        "preamble": packer.text(run.manifest.arm(result.arm).preamble),
        "prompt": packer.text(result.prompt, EVIDENCE),
        "reason": packer.text(reason_of(result), EVIDENCE),
        "doubts": packer.text("\n".join(doubts)),
        "causes": [
            [packer.text(text) for text in (sentence(one), one.example, one.fix)]
            for one in mistakes_in(run, result)
            if one.code != WRONG_BEHAVIOUR
        ],
        "variants": [packer.text(variant, EVIDENCE) for variant in variants],
        "turns": [_turn(step, packer) for step in result.exchanges],
        "score": result.score and _score(result.score, packer),
    }


def _turn(step: Exchange, packer: Packer) -> dict[str, Any]:
    calls = [(answer.call, answer.text) for answer in step.results]
    calls = calls or [(call, "This call was not run.") for call in step.turn.tool_calls]
    return {
        "text": packer.text(step.turn.text, PROSE),
        "stop": step.turn.stop,
        "recovered": step.recovered,
        "calls": [
            [packer.text(call.name), packer.text(_arguments(call.arguments)), packer.text(reply)]
            for call, reply in calls
        ],
    }


def _arguments(arguments: dict[str, Any]) -> str:
    # A template is easier to read as it is than as a JSON string.
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else _readable(value)}" for name, value in arguments.items()
    )


def _score(score: Score, packer: Packer) -> dict[str, Any]:
    text = packer.text
    validator = [
        f"Line {found.line}, column {found.col}: {found.severity} {found.code}"
        f"{' (a known false alarm, which fails nothing)' * found.overruled}. {found.message}"
        for found in score.diagnostics
    ]
    engine = [f"At {found.stage}: {found.code}. {found.message}" for found in score.runtime_diagnostics]
    errors = {found.line for found in score.diagnostics if found.stands}
    picture = score.screenshot if _BITMAP.fullmatch(score.screenshot or "") else None
    return {
        "template": text(score.template, EVIDENCE),
        "faultyLines": sorted(errors)[:_MOST_PLACES],
        "idioms": [
            [found.line, found.col, text(found.framework), shortened(found.text[:_LONGEST_IDIOM])]
            for found in score.idioms[:_MOST_PLACES]
        ],
        "diagnostics": text("\n".join(validator + engine), EVIDENCE),
        "checks": [
            [
                check.passed,
                check.hidden,
                text(check.type),
                text(check.expected or check.detail, EVIDENCE),
                text(check.found) if check.passed else text(check.found, EVIDENCE),
                check.step,
            ]
            for check in score.assertions
        ],
        "screenshot": picture and text(picture, PICTURE),
        "html": text(score.html),
        "dom": [text(snapshot) for snapshot in score.dom],
    }
