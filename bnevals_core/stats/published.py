"""What a report may show of a run: nothing of a hidden variant but that it failed, and none of a server's words."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from bnevals_core.generation.loop import Failed, next_step
from bnevals_core.model.conversation import Exchange
from bnevals_core.model.result import Attempt, Result
from bnevals_core.model.score import AssertionResult, Score
from bnevals_core.store.results import LazyList
from bnevals_core.store.run import Manifest, ModelEntry, Run

# Runs before 0.3.0 stored a status only in the message.
_STATUS = re.compile(r"(?:\banswered|^HTTP) ([1-5]\d\d)\b")
_LOST_DRAWS = {
    "in_flight": "the request was sent, and no outcome was stored",
    "replaced": "a turn was asked for again: it was of no use, or an agent was stopped half-way",
    "unscored": "the answer could not be scored",
}
_IN_A_VARIANT = re.compile(r"\bwith hidden\[(\d{1,6})\]: ")
_SERVER = "[server]"


def _attempt_kind(attempt: Attempt) -> str:
    """What became of a request, in fixed words. Its message may name someone's machines or accounts."""
    if attempt.cause != "fault":
        return _LOST_DRAWS[attempt.cause]
    status = f"HTTP {attempt.status}" if attempt.status else _status(attempt.message)
    return ", ".join(filter(None, ((attempt.fault or "").replace("_", " "), status))) or "request failed"


def _error_kind(result: Result, error: str) -> str:
    """Why a sample has no score, in fixed words."""
    if last := next((one for one in reversed(result.attempts) if one.message in error), None):
        return _attempt_kind(last)
    return _status(error) or ("not finished" if result.exchanges else "not answered")


def _status(message: str) -> str:
    found = _STATUS.search(message)
    return f"HTTP {found[1]}" if found else ""


def published_run(run: Run, *, reveal_hidden: bool = False) -> Run:
    """A view of a run that holds only what may be published. Each result is still read when it is wanted."""

    def result(place: int) -> Result:
        return published(run, run.results[place], reveal_hidden=reveal_hidden)

    def case(fields: dict[str, Any]) -> dict[str, Any]:
        hidden = fields.get("hidden")
        return fields | {"hidden": [{} for _ in hidden]} if isinstance(hidden, list) and not reveal_hidden else fields

    return replace(
        run,
        manifest=run.manifest.model_copy(update={"models": list(map(_model, run.manifest.models))}),
        cases={name: case(fields) for name, fields in run.cases.items()},
        results=LazyList(range(len(run.results)), result),
        replaced=(),
    )


def published(run: Run, result: Result, *, reveal_hidden: bool = False) -> Result:
    """One of the run's results as it may be published. Its verdict and every figure stay the same."""
    exchanges = tuple(map(_exchange, result.exchanges))
    score = result.score
    if score and score.failed_at == "generate":
        score = score.model_copy(update={"reason": _why_no_reply(exchanges, result, run.manifest)})
    elif score and run.cases[result.id].get("hidden") and not reveal_hidden:
        score = _without_hidden(score)
    attempts = tuple(one.model_copy(update={"message": _attempt_kind(one)}) for one in result.attempts)
    error = result.error and _error_kind(result, result.error)
    return result.model_copy(update={"exchanges": exchanges, "score": score, "attempts": attempts, "error": error})


def model_name(name: str, model: ModelEntry) -> str:
    """A name or a setting of the model's, unless it is a URL or holds the host of the model's server."""
    host = urlsplit(model.endpoint or "").hostname
    has_host = host and re.search(rf"(?<![\w.-]){re.escape(host)}(?![\w-])", name, re.IGNORECASE)
    return _SERVER if has_host or "://" in name else name


def _model(model: ModelEntry) -> ModelEntry:
    """Without what says where the model is, which describes someone's machines."""

    def public(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: public(item) for name, item in value.items()}
        if isinstance(value, list):
            return list(map(public, value))
        return model_name(value, model) if isinstance(value, str) else value

    options = {name: value for name, value in model.options.items() if name not in model.private_options}
    # A recording's details are its owner's note, which may cite a source.
    details = model.details if model.recording else public(model.details)
    return model.model_copy(update={"endpoint": None, "options": public(options), "details": details})


def _exchange(exchange: Exchange) -> Exchange:
    turn = exchange.turn
    if not turn.stop_detail and turn.raw is None:
        return exchange
    return exchange.model_copy(update={"turn": turn.model_copy(update={"stop_detail": "", "raw": None})})


def _why_no_reply(exchanges: tuple[Exchange, ...], result: Result, manifest: Manifest) -> str:
    """The stored reason quotes the server, so it is worded again from turns that do not."""
    step = next_step(exchanges, manifest.arm(result.arm).tool_names, manifest.max_tool_rounds)
    return step.reason if isinstance(step, Failed) else "The model gave no usable reply."


def _without_hidden(score: Score) -> Score:
    """Each hidden variant becomes one check, which says only whether it passed."""
    checks = [check for check in score.assertions if check.hidden is None]
    variants: dict[int, bool] = {}
    for check in score.assertions:
        if check.hidden is not None:
            variants[check.hidden] = variants.get(check.hidden, True) and check.passed
    checks += [
        AssertionResult(type="hidden", passed=passed, detail=_verdict(index, passed), hidden=index)
        for index, passed in variants.items()
    ]
    in_variant = _IN_A_VARIANT.search(score.reason or "")
    changes: dict[str, Any] = {
        "assertions": checks,
        "reason": _verdict(int(in_variant[1]), False) if in_variant else score.reason,
        # The engine's notes do not say which variant they are about, and may quote its data.
        "runtime_diagnostics": [note.model_copy(update={"message": ""}) for note in score.runtime_diagnostics],
    }
    # Nor do causes, so a text stays only if the report shows it anyway.
    shown = "\n".join([score.template or "", changes["reason"] or "", *(one.message for one in score.diagnostics)])
    changes["causes"] = [
        cause if cause.text in shown else cause.model_copy(update={"text": "", "fix": ""}) for cause in score.causes
    ]
    return score.model_copy(update=changes)


def _verdict(index: int, passed: bool) -> str:
    return f"Hidden variant {index + 1} {'passed' if passed else 'failed'}."
