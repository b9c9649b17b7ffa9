"""How a run tells of its progress."""

from pathlib import Path

from bnevals_core.model.result import Outcome


class Progress:
    """Hears what a run does, and says nothing. A subclass can show it."""

    def started(self, folder: Path, total: int, reused: dict[str, list[Outcome]]) -> None:
        """Each model has `total` results to reach, and already has `reused`."""

    def finished(self, model: str, outcome: Outcome) -> None:
        """One more result."""

    def noted(self, model: str, note: str) -> None:
        """Something that the user would want to know now, such as a retry or a stop."""
