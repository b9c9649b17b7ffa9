"""Opens a run folder that may come from anyone, and checks all that needs no sandbox."""

from dataclasses import dataclass, field
from pathlib import Path

from bnevals_core.audit.files import RUN_FILES, File, hash_files
from bnevals_core.audit.findings import Finding, Findings
from bnevals_core.audit.lines import Reading, read_lines
from bnevals_core.audit.setup import inconsistent
from bnevals_core.runs.scoring import stored_cases
from bnevals_core.scoring.case import Case
from bnevals_core.store.folder import CASES, JOURNAL, MANIFEST, SIGNATURE, assemble, read_manifest, read_setup, unusable
from bnevals_core.store.questions import Setup
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.errors import RefusedError


@dataclass
class Contents:
    """As much of a folder as could be read. What is None here is among the faults."""

    files: dict[str, File]
    """By their relative paths."""
    manifest: Manifest | None = None
    setup: Setup | None = None
    cases: dict[str, Case] = field(default_factory=dict)
    refusal: RefusedError | None = None
    """Why the cases cannot be used here, as for want of a plugin. That is no fault of the folder's."""
    journal: Reading | None = None
    run: Run | None = None


def require_run(folder: Path) -> None:
    """Refuse what is no run at all, as against a damaged one."""
    if folder.is_file():
        raise RefusedError(f"{folder} is a file. Name the run's folder, unpacked if it came as an archive.")
    if not any((folder / name).is_symlink() or (folder / name).exists() for name in (*RUN_FILES, SIGNATURE)):
        raise RefusedError(f"{folder} is not a run: it holds no {MANIFEST}.")


def read_contents(folder: Path, found: Findings) -> Contents:
    """Read the folder, adding to `found`. Nothing in it is changed."""
    contents = Contents(hash_files(folder, found.faults))
    present = contents.files.keys()
    found.faults += [Finding(name, "is missing or cannot be read") for name in RUN_FILES if name not in present]
    if MANIFEST in present:
        _read_setup(folder, contents, found.faults)
    if JOURNAL in present:
        contents.journal = read_lines(folder / JOURNAL, contents.setup, found)
        if contents.setup:
            contents.run = assemble(contents.setup, contents.journal.history, folder)
    return contents


def _read_setup(folder: Path, contents: Contents, faults: list[Finding]) -> None:
    try:
        contents.manifest = read_manifest(folder)
        journal_bytes = (folder / JOURNAL).stat().st_size if JOURNAL in contents.files else 0
        unfit = list(unusable(contents.manifest, journal_bytes))
        faults += [Finding(f"{MANIFEST}, {field}", fault) for field, fault in unfit]
        if unfit or CASES not in contents.files:
            return
        contents.setup = read_setup(folder)
    except RefusedError as error:
        why = str(error).removeprefix(f"{folder} ")
        faults.append(Finding(CASES if contents.manifest else MANIFEST, "cannot be used", why))
        return
    try:
        contents.cases = stored_cases(contents.setup.cases)
    except RefusedError as error:
        contents.refusal = error
    faults += inconsistent(contents.setup, contents.cases)
