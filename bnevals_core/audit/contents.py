"""Opens a run folder that may come from anyone, and checks all that needs no sandbox and no plugin."""

import hashlib
import os
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bnevals_core.audit.findings import Finding, Findings
from bnevals_core.audit.journal import Reading, read_lines
from bnevals_core.corpus.folders import canonical
from bnevals_core.model.arm import CHECKERS, CONTROLS, REFERENCE, TOOLS, Arm
from bnevals_core.model.framework import BASENATIVE, FRAMEWORKS
from bnevals_core.runs.arms import BUILT_IN
from bnevals_core.store import folder as folders
from bnevals_core.store.folder import CASES, FINISHED, JOURNAL, MANIFEST, SIGNATURE
from bnevals_core.store.journal import JournalIndex
from bnevals_core.store.questions import Setup, corpus_digest
from bnevals_core.store.results import Results
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.errors import RefusedError

RUN_FILES = (MANIFEST, CASES, JOURNAL)
MIB = 2**20

_MOST_ENTRIES = 1000
_MOST_BYTES = 256 * 1024 * MIB
# These are parsed whole, in memory.
_LIMITS = {MANIFEST: 32 * MIB, CASES: 256 * MIB, SIGNATURE: 256 * MIB}
# What Windows and macOS leave in a folder or a zip. Git's files and our lock start with a dot.
_LITTER = ("Thumbs.db", "desktop.ini", "__MACOSX")


class File(NamedTuple):
    """An ordinary file of the folder."""

    path: Path
    digest: str


@dataclass
class Contents:
    """As much of a folder as could be read. What is None here is among the faults."""

    folder: Path
    files: dict[str, File]
    """By their relative paths. Only these may be opened."""
    manifest: Manifest | None = None
    setup: Setup | None = None
    journal: Reading | None = None
    results: Results | None = None

    @property
    def run(self) -> Run | None:
        return None if self.results is None else folders.assemble(self.results, self.folder)


def require_run(folder: Path) -> None:
    """Refuse what is no run at all, as against a damaged one."""
    if folder.is_file():
        raise RefusedError(f"{folder} is a file. Name the run's folder, unpacked if it came as an archive.")
    if not any((folder / name).is_symlink() or (folder / name).exists() for name in (*RUN_FILES, SIGNATURE)):
        raise RefusedError(f"{folder} is not a run: it holds no {MANIFEST}.")


def read_contents(folder: Path, found: Findings, *, as_signed: bool = True) -> Contents:
    """Read the folder, adding to `found`. Nothing in it is changed.

    What an honest accident can leave is a fault in a folder that is signed or about to be, and otherwise a gap.
    """
    contents = Contents(folder, _hash_files(folder, found.faults))
    present = contents.files.keys()
    found.faults += [Finding(name, "is missing or cannot be read") for name in RUN_FILES if name not in present]
    if MANIFEST in present:
        _read_setup(contents, found.faults)
    if JOURNAL in present:
        history = JournalIndex(folder / JOURNAL)
        history.open()
        history.close_if_small()
        contents.results = Results(contents.setup, history) if contents.setup else None
        journal = contents.journal = read_lines(history.path, contents.results, found)
        lost_a_line = journal.is_damaged and not as_signed
        must_be_whole = as_signed or (os.path.lexists(folder / FINISHED) and not lost_a_line)
        (found.faults if as_signed else found.gaps).extend(journal.unused)
        (found.gaps if lost_a_line else found.faults).extend(journal.disordered)
        (found.faults if must_be_whole else found.gaps).extend(journal.missing)
    return contents


def _hash_files(folder: Path, faults: list[Finding]) -> dict[str, File]:
    """Lists and hashes the folder's files without following a link."""
    files: dict[str, File] = {}
    waiting, entries, room = deque([folder]), 0, _MOST_BYTES
    while waiting:
        for path in sorted(waiting.popleft().iterdir()):
            if path.name.startswith(".") or path.name in _LITTER:
                continue
            if (entries := entries + 1) > _MOST_ENTRIES:
                faults.append(Finding("the folder", f"holds more than {_MOST_ENTRIES:,} files, which no run needs"))
                return files
            name, status = canonical(path.relative_to(folder).as_posix()), path.lstat()
            if stat.S_ISDIR(status.st_mode):
                waiting.append(path)
            elif not stat.S_ISREG(status.st_mode):
                faults.append(Finding(name, "is a link or a special file, and was not opened"))
            elif status.st_size > (limit := min(room, _LIMITS.get(name, room))):
                faults.append(Finding(name, "is too large to check", f"over {limit // MIB:,} MiB"))
            elif name in files:
                faults.append(Finding(name, "is the name of two files"))
            else:
                room -= status.st_size
                files[name] = File(path, digest_of(pieces_of(path)))
    return files


def pieces_of(path: Path) -> Iterator[bytes]:
    """A file's bytes, a little at a time."""
    with path.open("rb") as file:
        yield from iter(partial(file.read, MIB), b"")


def with_line_feeds(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Every line ending as a line feed, since a git checkout may change them."""
    after_return = False
    for piece in filter(None, pieces):
        rest = piece.removeprefix(b"\n") if after_return else piece
        yield rest.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in rest else rest
        after_return = piece.endswith(b"\r")


def digest_of(pieces: Iterable[bytes]) -> str:
    """SHA-256, whatever the line endings."""
    total = hashlib.sha256()
    for piece in with_line_feeds(pieces):
        total.update(piece)
    return total.hexdigest()


def _read_setup(contents: Contents, faults: list[Finding]) -> None:
    folder = contents.folder
    try:
        contents.manifest = folders.read_manifest(folder)
        journal_bytes = (folder / JOURNAL).stat().st_size if JOURNAL in contents.files else 0
        unfit = list(folders.unusable(contents.manifest, journal_bytes))
        faults += [Finding(f"{MANIFEST}, {field}", fault) for field, fault in unfit]
        if unfit or CASES not in contents.files:
            return
        contents.setup = folders.read_setup(folder)
    except RefusedError as error:
        why = str(error).removeprefix(f"{folder} ")
        faults.append(Finding(CASES if contents.manifest else MANIFEST, "cannot be used", why))
        return
    faults += _contradictions(contents.setup)


def is_built_in(arm: Arm) -> bool:
    """Whether its name says what it gave the model. Before there were controls, any arm could have a control's name."""
    return arm.name in BUILT_IN and (arm.is_control or arm.name not in CONTROLS)


def _contradictions(setup: Setup) -> Iterator[Finding]:
    """Where the manifest and the cases are not such as any run writes."""
    manifest = setup.manifest
    if corpus_digest(setup.cases) != manifest.corpus_digest:
        yield Finding(CASES, "does not have the corpus_digest that the manifest gives")
    for case_id, case in setup.cases.items():
        if case.get("id") != case_id:
            yield Finding(f"case {case_id}", "is stored under another id than its own", str(case.get("id")))
    for case_id in sorted(set(manifest.case_ids) - setup.cases.keys()):
        yield Finding(f"case {case_id}", f"is in the manifest, but not in {CASES}")
    for case_id in sorted(setup.prompts.keys() - set(manifest.asked_ids)):
        yield Finding(f"case {case_id}", "has a stored prompt, so it was asked, but the manifest leaves it out")
    asked = {name for prompts in setup.prompts.values() for name in prompts}
    for name in sorted(asked - {arm.name for arm in manifest.arms}):
        yield Finding(f"the arm {name}", "was set up to be asked, but the manifest leaves it out")
    for arm in manifest.arms:
        shape = bool(arm.preamble), bool(arm.tools), arm.server, arm.hint, arm.framework
        usual = arm.name == REFERENCE, arm.name in (TOOLS, CHECKERS), None, None, FRAMEWORKS.get(arm.name, BASENATIVE)
        if is_built_in(arm) and shape != usual:
            yield Finding(f"the arm {arm.name}", "gave the model more or less than the built-in arm of that name")
    if not manifest.demonstration and folders.has_model_author(setup.cases):
        yield Finding(f"{MANIFEST}, demonstration", "is false, though a model wrote cases of this corpus")
    for model in manifest.models:
        if model.is_mislabelled:
            yield Finding(f"model {model.label}", "is labelled as another than the one that was asked", model.spec)
