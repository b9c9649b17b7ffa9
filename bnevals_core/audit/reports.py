"""Compares the reports in a folder with those that its run gives."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from bnevals_core.audit.contents import MIB, RUN_FILES, File, digest_of, pieces_of, with_line_feeds
from bnevals_core.audit.findings import Finding, Findings
from bnevals_core.reports.output import FORMATS, report_pieces
from bnevals_core.reports.page_packs import content_digest
from bnevals_core.stats.summary import Summary
from bnevals_core.store.folder import SIGNATURE
from bnevals_core.store.run import Run

_REBUILD = "`bn-evals report` rebuilds one; other text belongs in README.md"
_LARGEST_JSON = 32 * MIB
# What every release's JSON report says alike.
_FIGURES = {"runs": ("model", "passed", "scored", "errors", "pass_rate"), "deltas": ("model", "lift")}


def report_format(name: str) -> str | None:
    """The format of the report that a file of this name must be. Going by its content would let a forger choose."""
    path = PurePosixPath(name)
    ending = path.suffix.lower().removeprefix(".")
    is_other = name in (*RUN_FILES, SIGNATURE) or path.name.lower() in ("readme.md", "license.md")
    return ending if ending in FORMATS and not is_other else None


def unchecked_files(names: Iterable[str]) -> list[str]:
    """Those that are neither the run's own nor its reports. They are signed, but could say anything."""
    return [name for name in names if name not in (*RUN_FILES, SIGNATURE) and not report_format(name)]


def _digest(pieces: Iterable[bytes], format: str) -> str:
    """A page holds compressed text, whose bytes differ from one zlib to the next."""
    return content_digest(with_line_feeds(pieces)) if format == "html" else digest_of(pieces)


def false_reports(files: dict[str, File], run: Run, summary: Summary) -> list[Finding]:
    """A finding for each report that is not exactly as this release writes it, with or without the hidden variants."""

    @cache
    def true_digest(format: str, reveal_hidden: bool) -> str:
        pieces = report_pieces(run, format, summary, reveal_hidden=reveal_hidden)
        return _digest((piece.encode("utf-8", "backslashreplace") for piece in pieces), format)

    def is_true(name: str, format: str) -> bool:
        found = _digest(pieces_of(files[name].path), format)
        return found == true_digest(format, False) or found == true_digest(format, True)

    unlike = [name for name in files if (format := report_format(name)) and not is_true(name, format)]
    return [Finding(name, "is not the report that this run gives", _REBUILD) for name in unlike]


def check_reports(files: dict[str, File], run: Run, summary: Summary, found: Findings, *, is_same_code: bool) -> None:
    """Add to `found`, for a signed folder. Other code may word a true report otherwise, so that is only a gap."""
    for finding in false_reports(files, run, summary):
        name = str(finding.subject)
        if is_same_code:
            found.faults.append(finding)
        elif report_format(name) == "json" and not _has_true_figures(files[name].path, summary):
            found.faults.append(Finding(name, "has figures that this run does not give"))
        else:
            found.gaps.append(Finding(name, "can be checked only by the release that wrote it", _REBUILD))


def _has_true_figures(path: Path, summary: Summary) -> bool:
    if path.stat().st_size > _LARGEST_JSON:
        return True
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        report = json.loads(path.read_bytes())
        return all(
            [[row[name] for name in names] for row in report[table]]
            == [[getattr(row, name) for name in names] for row in getattr(summary, table)]
            for table, names in _FIGURES.items()
        )
    return False
