"""Chooses a report's format, and saves it."""

import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import write_atomically

if TYPE_CHECKING:
    from bnevals_core.stats.summary import Summary
    from bnevals_core.store.run import Run

# The module that renders each format. Only the one in use is imported.
FORMATS = {"md": "markdown", "json": "json_report", "html": "page", "csv": "csv_report", "xml": "junit_report"}


def check_output(path: str | os.PathLike[str], formats: Collection[str] = FORMATS) -> list[str]:
    """Why a report in one of `formats` could not be written to `path`. It changes nothing on the disk."""
    ending = f"{path}: the name of a report must end in one of .{', .'.join(formats)}"
    return ([] if _format_of(path) in formats else [ending]) + unwritable(path)


def require_outputs(paths: Iterable[str | os.PathLike[str]], formats: Collection[str] = FORMATS) -> None:
    """Refuse with every reason why any of the reports could not be written."""
    if problems := [problem for path in paths for problem in check_output(path, formats)]:
        raise RefusedError(*problems)


def unwritable(path: str | os.PathLike[str]) -> list[str]:
    """Why no file could be saved at `path`, even once its folders were made. It changes nothing on the disk."""
    try:
        obstacle = _obstacle(_target(Path(path)))
    except OSError as error:
        obstacle = error.strerror or str(error)
    return [f"{path}: cannot be written: {obstacle}"] if obstacle else []


def render_report(run: "Run", format: str, *, reveal_hidden: bool = False) -> str:
    """A report as text. The format is `md`, `json`, `html`, `csv` or `xml` (JUnit)."""
    return "".join(report_pieces(run, format, reveal_hidden=reveal_hidden))


def report_pieces(
    run: "Run", format: str, summary: "Summary | None" = None, *, reveal_hidden: bool = False
) -> Iterator[str]:
    """A report in pieces, so that a large one is never whole in memory. The run's `summary` saves a pass over it."""
    from bnevals_core.reports.outline import Outline

    if format not in FORMATS:
        raise RefusedError(f"{format!r} is not a report format; choose from {', '.join(FORMATS)}")
    outline = Outline.of(run, summary, reveal_hidden=reveal_hidden)
    pieces: Iterator[str] = import_module(f"{__package__}.{FORMATS[format]}").render(outline)
    return pieces


def write_report(
    run: "Run", path: str | os.PathLike[str], summary: "Summary | None" = None, *, reveal_hidden: bool = False
) -> None:
    """Save a report, whole or not at all, in the format that the ending of `path` names."""
    save(path, FORMATS, lambda format: report_pieces(run, format, summary, reveal_hidden=reveal_hidden))


def save(path: str | os.PathLike[str], formats: Collection[str], render: Callable[[str], Iterable[str]]) -> None:
    """Save, whole or not at all, what `render` gives for the format that the ending of `path` names."""
    require_outputs([path], formats)
    target = _target(Path(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, render(_format_of(path)))


def _format_of(path: str | os.PathLike[str]) -> str:
    return Path(path).suffix.lower().removeprefix(".")


def _target(path: Path) -> Path:
    """The file itself, so that a link to it stays a link. A shell leaves the tilde of `--out=~/a.md` to us."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111 (Path.expanduser raises for an unknown user)


def _obstacle(target: Path) -> str | None:
    if target.exists():
        if not target.is_file():
            return "it is not a file"
        if not os.access(target, os.W_OK):
            return "it is read-only"
        if _is_part_of_a_run(target):
            return "it is part of a run"
    folder = next(parent for parent in target.parents if parent.exists())
    # Permission bits do not tell of a read-only disk, and root ignores them.
    tempfile.TemporaryFile(dir=folder).close()
    return None


def _is_part_of_a_run(target: Path) -> bool:
    from bnevals_core.store.folder import CASES, JOURNAL, MANIFEST, SIGNATURE

    return target.name in (MANIFEST, CASES, JOURNAL, SIGNATURE) and target.with_name(JOURNAL).exists()
