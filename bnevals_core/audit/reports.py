"""Compares the reports in a folder with those that its run gives."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path, PurePosixPath

from bnevals_core.audit.contents import MIB, RUN_FILES, File, digest_of, pieces_of, with_line_feeds
from bnevals_core.audit.findings import Finding, Findings
from bnevals_core.reports.output import FORMATS, report_pieces
from bnevals_core.reports.page_packs import content_digest
from bnevals_core.stats.summary import Summary
from bnevals_core.store.folder import SIGNATURE
from bnevals_core.store.run import Run

_REBUILD = "`bn-evals report` rebuilds one; other text belongs in README.md"
# A style sheet, and the digest by which the page allows it.
_STYLE = re.compile(rb"(?<=<style>)(?:[^<]|<(?!/))*+(?=</style>)|(?<=style-src )(?:'|&#39;)sha256-[\w+/=]+")
# All by which a style sheet can put words or pictures on a page. Comments are matched only to be passed over.
_CSS_CONTENT = re.compile(
    rb"""/\*.*?\*/|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\.|(?:url|attr|counters?)\([^)]*|counter-[^;}]*)""",
    re.S | re.I,
)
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


def _true_report(run: Run, format: str, summary: Summary) -> Iterator[bytes]:
    return (piece.encode("utf-8", "backslashreplace") for piece in report_pieces(run, format, summary))


def _digest(pieces: Iterable[bytes], format: str) -> str:
    """A page holds compressed text, whose bytes differ from one zlib to the next."""
    return content_digest(with_line_feeds(pieces)) if format == "html" else digest_of(pieces)


def false_reports(files: dict[str, File], run: Run, summary: Summary) -> list[Finding]:
    """A finding for each report that is not exactly as this release writes it."""
    formats = {name: format for name in files if (format := report_format(name))}
    digests = {format: _digest(_true_report(run, format, summary), format) for format in set(formats.values())}
    unlike = [name for name, its in formats.items() if _digest(pieces_of(files[name].path), its) != digests[its]]
    return [Finding(name, "is not the report that this run gives", _REBUILD) for name in unlike]


def check_reports(files: dict[str, File], run: Run, summary: Summary, found: Findings, *, is_same_code: bool) -> None:
    """Add to `found`. Other code may word or style a true report otherwise, so its reports are not called false."""
    for finding in false_reports(files, run, summary):
        name = str(finding.subject)
        path, format = files[name].path, report_format(name)
        if is_same_code:
            found.faults.append(finding)
        elif format == "html" and _is_restyled(pieces_of(path), _true_report(run, format, summary)):
            found.notes.append(Finding(name, "has the true content under another style sheet, which was not checked"))
        elif format == "json" and not _has_true_figures(path, summary):
            found.faults.append(Finding(name, "has figures that this run does not give"))
        else:
            found.gaps.append(Finding(name, "can be checked only by the release that wrote it", _REBUILD))


def _is_restyled(theirs: Iterable[bytes], ours: Iterable[bytes]) -> bool:
    (their_page, their_content), (our_page, our_content) = _unstyled(theirs), _unstyled(ours)
    return their_page == our_page and their_content <= our_content


def _unstyled(pieces: Iterable[bytes]) -> tuple[str, set[bytes]]:
    """The digest of a page without its style sheets, which are at its start, and the content that those add."""
    rest, head = iter(pieces), bytearray()
    while len(head) < MIB and (piece := next(rest, None)) is not None:
        head += piece
    sheets = [bytes(sheet) for sheet in _STYLE.findall(head)]
    content = {bytes(found) for sheet in sheets for found in _CSS_CONTENT.findall(sheet) if found}
    return _digest(chain([_STYLE.sub(b"", head)], rest), "html"), content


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
