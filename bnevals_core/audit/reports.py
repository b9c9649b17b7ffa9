"""Compares the reports in a folder with those that its run gives."""

import io
from pathlib import PurePosixPath

from bnevals_core import __version__
from bnevals_core.audit.files import RUN_FILES, File, digest_of
from bnevals_core.audit.findings import Finding, Findings
from bnevals_core.reports.output import FORMATS, render_report
from bnevals_core.store.folder import SIGNATURE
from bnevals_core.store.run import Run

_REBUILD = "`bn-evals report` rebuilds one; other text belongs in README.md"


def report_format(name: str) -> str | None:
    """The format of the report that a file of this name must be. Going by its content would let a forger choose."""
    path = PurePosixPath(name)
    ending = path.suffix.lower().removeprefix(".")
    is_other = name in (*RUN_FILES, SIGNATURE) or path.name.lower() in ("readme.md", "license.md")
    return ending if ending in FORMATS and not is_other else None


def false_reports(files: dict[str, File], run: Run) -> list[Finding]:
    """A finding for each report that is not exactly as this release writes it."""
    formats = {name: format for name in files if (format := report_format(name))}
    digests = {
        format: digest_of(io.BytesIO(render_report(run, format).encode("utf-8", "backslashreplace")))
        for format in set(formats.values())
    }
    unlike = [name for name, format in formats.items() if files[name].digest != digests[format]]
    return [Finding(name, "is not the report that this run gives", _REBUILD) for name in unlike]


def check_reports(files: dict[str, File], run: Run, found: Findings) -> None:
    """Add to `found`. Another release may word or style a true report otherwise, so its own are not called false."""
    unlike = false_reports(files, run)
    if run.manifest.version == __version__:
        found.faults += unlike
    else:
        found.gaps += [Finding(name, "can be checked only by the release that wrote it") for name, _, _ in unlike]
