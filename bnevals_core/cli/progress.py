"""Shows a run's progress on stderr: live bars on a terminal, and plain lines anywhere else."""

from __future__ import annotations

import sys
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from bnevals_core.runs.progress import Progress
from bnevals_core.support.text import excerpt, inert

if TYPE_CHECKING:
    from pathlib import Path

    import rich.progress

    from bnevals_core.model.result import Outcome

_SECONDS_BETWEEN_LINES = 10


def say(text: str) -> None:
    """Write a line to stderr. A run must outlive whoever was reading that."""
    with suppress(OSError):
        click.echo(inert(text), file=sys.stderr)


class Lines(Progress):
    """A line now and then, for a log."""

    def __init__(self) -> None:
        self.folder: Path | None = None
        self._total = 0
        self._counts: dict[str, Counter[Outcome]] = {}
        self._shown: dict[object, float] = {}

    def started(self, folder: Path, total: int, reused: dict[str, list[Outcome]]) -> None:
        self.folder, self._total = folder, total
        self._counts = {model: Counter(outcomes) for model, outcomes in reused.items()}
        self._shown = dict.fromkeys(reused, time.monotonic())
        held = sum(map(len, reused.values()))
        say(f"Run folder: {folder}" + (f" (resumed: it holds {held} of {total * len(reused)} results)" if held else ""))

    def finished(self, model: str, outcome: Outcome) -> None:
        self._counts[model][outcome] += 1
        self._show(model)

    def noted(self, model: str, note: str) -> None:
        # A rate limit would give the same kind of note for every request.
        if self._due((model, note.partition(":")[0])):
            say(f"{model}: {excerpt(note, 1000)}")

    def close(self) -> None:
        """Leave the terminal as it was."""

    def _show(self, model: str) -> None:
        if self._due(model):
            say(f"{model}: {self._counts[model].total()}/{self._total}, {self._tally(model)}")

    def _tally(self, model: str) -> str:
        counts = self._counts[model]
        return f"{counts['pass']} passed, {counts['fail']} failed, {counts['error']} errors"

    def _due(self, topic: object) -> bool:
        now = time.monotonic()
        if topic in self._shown and now - self._shown[topic] < _SECONDS_BETWEEN_LINES:
            return False
        self._shown[topic] = now
        return True


class Bars(Lines):
    """A live bar for each model."""

    _bars: rich.progress.Progress | None = None

    def started(self, folder: Path, total: int, reused: dict[str, list[Outcome]]) -> None:
        from rich import console, progress

        super().started(folder, total, reused)
        # The terminal echoes ^C after the last bar. If that wrapped, the first bar would be left on the screen.
        width = max(1, console.Console(stderr=True).width - 3)
        self._bars = bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[tally]}"),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True, width=width),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=5,
        )
        self._tasks = {
            model: bars.add_task(inert(model), total=total, completed=len(outcomes), tally=self._tally(model))
            for model, outcomes in reused.items()
        }
        bars.start()

    def close(self) -> None:
        if self._bars:
            self._bars.stop()

    def _show(self, model: str) -> None:
        if self._bars:
            self._bars.update(self._tasks[model], advance=1, tally=self._tally(model))


def display() -> Lines:
    """The display that suits stderr."""
    return Bars() if sys.stderr.isatty() else Lines()
