"""Scores installed extensions, once the user has approved, and sets the scores beside their registries'."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bnevals_core.suites.errors import Code, EvalError
from bnevals_core.suites.packages.installs import Install, Installs
from bnevals_core.suites.registry.client import Standing, standings
from bnevals_core.suites.report import Report
from bnevals_core.suites.server.session import Limits
from bnevals_core.suites.server.starting import backend_for
from bnevals_core.suites.suite_file import count_cases
from bnevals_core.suites.targets import Target

MAX_EXTENSIONS = 50

Approve = Callable[[Sequence[tuple[Install, int]]], bool]
"""Shown each extension with its number of cases, says whether they may run."""


def score_installed(
    records: Sequence[Install], approve: Approve, sandbox: str | None, limits: Limits
) -> dict[str, Report | EvalError]:
    """Check all, ask once, then run each. Nothing is asked if nothing can run, and the answer is not kept."""
    if len(records) > MAX_EXTENSIONS:
        message = f"{len(records)} extensions are installed, and one approval covers {MAX_EXTENSIONS}. Use --extension."
        raise EvalError(Code.TOO_MANY_EXTENSIONS, message)
    outcomes: dict[str, Report | EvalError] = {}
    runnable = []
    installs = Installs.read()
    for record in records:
        try:
            runnable.append((record, count_cases(Target.of_package(installs.open(record)).suites())))
        except EvalError as error:
            outcomes[record.id] = error
    if runnable:
        backend_for(sandbox)
        if not approve(runnable):
            raise EvalError(Code.NOT_APPROVED, "Not approved, so nothing was run.")
    for record, _ in runnable:
        try:
            target = _as_approved(record)
            outcomes[record.id] = target.score(target.suites(), sandbox, limits)
        except EvalError as error:
            outcomes[record.id] = error
    return outcomes


def _as_approved(record: Install) -> Target:
    installs = Installs.read()
    try:
        if installs.find(record.id) == record:
            return Target.of_package(installs.open(record))
    except EvalError as error:
        raise EvalError(Code.CHANGED, f"{record.id} changed after it was approved: {error.message}") from error
    raise EvalError(Code.CHANGED, f"{record.id} was installed again after it was approved.")


@dataclass(frozen=True)
class Comparison:
    """One extension's score here and in its registry."""

    record: Install
    outcome: Report | EvalError
    standing: Standing
    threshold: int

    @property
    def local(self) -> int | None:
        """The score on this machine."""
        return self.outcome.score if isinstance(self.outcome, Report) else None

    @property
    def registry(self) -> dict[str, Any] | None:
        """The registry's name and score."""
        origin, score = self.record.origin, self.standing.score
        return {"name": origin.registry, "score": score} if origin and score is not None else None

    @property
    def delta(self) -> int | None:
        """Negative when it does worse here."""
        return None if self.local is None or self.standing.score is None else self.local - self.standing.score

    @property
    def error(self) -> EvalError | None:
        """What stopped it. Having no suites is no error."""
        return self.outcome if isinstance(self.outcome, EvalError) and self.outcome.code != Code.NO_SUITES else None

    @property
    def status(self) -> Literal["ok", "regression", "no-suites", "error", "no-registry-score"]:
        """The verdict."""
        if self.local is None:
            return "error" if self.error else "no-suites"
        if self.delta is None:
            return "no-registry-score"
        return "regression" if -self.delta > self.threshold else "ok"

    def document(self) -> dict[str, Any]:
        """A member of `results` in JSON output."""
        return {
            "id": self.record.id,
            "version": self.record.version,
            "local": self.local,
            "registry": self.registry,
            **({"registryNote": self.standing.note} if self.standing.note else {}),
            "delta": self.delta,
            "status": self.status,
            **({"error": self.error.document()} if self.error else {}),
        }


def compare(records: Sequence[Install], outcomes: dict[str, Report | EvalError], threshold: int) -> list[Comparison]:
    """Reads the registries, and so comes after the servers have run."""
    found = standings(records)
    return [Comparison(record, outcomes[record.id], found[record.id], threshold) for record in records]
