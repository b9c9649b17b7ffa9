"""Installed extensions: listing them, scoring them once the user approves, and comparing with their registries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bnevals_core.suites.caller import Limits
from bnevals_core.suites.errors import Code, EvalError
from bnevals_core.suites.packages.installs import Install, Installs
from bnevals_core.suites.registry.client import Pins, Standing, read_registries, standings
from bnevals_core.suites.report import SuiteReport
from bnevals_core.suites.runner import Target
from bnevals_core.suites.servers import sandbox_for
from bnevals_core.suites.suite_file import count_cases

MAX_EXTENSIONS = 50

Approve = Callable[[Sequence[tuple[Install, int]]], bool]
"""Shown each extension with its number of cases, says whether they may run."""


def score_installed(
    records: Sequence[Install], approve: Approve, sandbox: str | None, limits: Limits
) -> dict[str, SuiteReport | EvalError]:
    """Check all, ask once, then run each. Nothing is asked if nothing can run, and the answer is not kept."""
    if len(records) > MAX_EXTENSIONS:
        message = f"{len(records)} extensions are installed, and one approval covers {MAX_EXTENSIONS}. Use --extension."
        raise EvalError(Code.TOO_MANY_EXTENSIONS, message)
    outcomes: dict[str, SuiteReport | EvalError] = {}
    runnable = []
    installs = Installs.read()
    for record in records:
        try:
            runnable.append((record, count_cases(Target.of_package(installs.open(record)).suites())))
        except EvalError as error:
            outcomes[record.id] = error
    if runnable:
        sandbox_for(sandbox)
        if not approve(runnable):
            raise EvalError(Code.NOT_APPROVED, "Not approved, so nothing was run.")
    for record, _ in runnable:
        try:
            outcomes[record.id] = _as_approved(record).score(sandbox, limits)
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
class ScorePair:
    """One extension's score here and in its registry."""

    record: Install
    outcome: SuiteReport | EvalError
    standing: Standing
    threshold: int

    @property
    def local(self) -> int | None:
        """The score on this machine."""
        return self.outcome.score if isinstance(self.outcome, SuiteReport) else None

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


def beside_registries(
    records: Sequence[Install], outcomes: dict[str, SuiteReport | EvalError], threshold: int
) -> list[ScorePair]:
    """Reads the registries, and so comes after the servers have run."""
    found = standings(records)
    return [ScorePair(record, outcomes[record.id], found[record.id], threshold) for record in records]


RowsAndProblems = tuple[list[tuple[str, ...]], list[str]]


def installed_rows() -> RowsAndProblems:
    """The extensions that the user has."""
    records = Installs.read().in_order()
    found = standings(records)
    rows: list[tuple[str, ...]] = [
        (record.id, record.version, str(record.publisher or "not signed"), _quality(record, found[record.id]))
        for record in records
    ]
    return rows, list(dict.fromkeys(standing.problem for standing in found.values() if standing.problem))


def available_rows() -> RowsAndProblems:
    """Every release in every pinned registry."""
    rows: list[tuple[str, ...]] = []
    problems = []
    for name, index in read_registries(Pins.read().registries).items():
        if isinstance(index, EvalError):
            problems.append(f"registry {name}: {index}")
            continue
        for extension_id, listing in sorted(index.extensions.items()):
            for version, release in listing.versions.items():
                quality = release.why_no_score if release.score is None else f"quality {release.score}/100"
                rows.append((extension_id, version, str(listing.publisher), f"{quality} ({name})"))
    return rows, problems


def _quality(record: Install, standing: Standing) -> str:
    origin = record.origin
    if origin and standing.score is not None:
        return f"quality {standing.score}/100 ({origin.registry})"
    if origin and standing.problem and origin.score is not None:
        return f"quality {origin.score}/100 ({origin.registry}, when installed)"
    return f"{standing.note} ({origin.registry})" if origin else str(standing.note)
