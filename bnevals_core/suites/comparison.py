"""Sets the scores of installed extensions beside those of their registries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bnevals_core.suites.errors import Code, EvalError
from bnevals_core.suites.packages.installs import Install
from bnevals_core.suites.registry.client import Standing, standings
from bnevals_core.suites.report import Report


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
