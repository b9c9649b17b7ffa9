"""Checks a run folder as a sceptic would: the signature, every record, every score and the table."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from bnevals_core import __version__
from bnevals_core.audit.contents import Contents, read_contents, require_run
from bnevals_core.audit.files import RUN_FILES
from bnevals_core.audit.findings import Finding, Findings
from bnevals_core.audit.reports import check_reports, report_format
from bnevals_core.audit.scores import check_prompts, check_scores
from bnevals_core.audit.signature import changes, false_totals, read_signature
from bnevals_core.model.identity import EngineInfo
from bnevals_core.model.sandboxes import Isolation
from bnevals_core.reports.wording import engine_name
from bnevals_core.runs.scoring import require_sound
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.store.folder import MANIFEST, SIGNATURE
from bnevals_core.store.run import Run
from bnevals_core.support.errors import EngineError, RefusedError
from bnevals_core.support.files import within
from bnevals_core.support.signing import fingerprint, read_public_key
from bnevals_core.support.text import counted, excerpt, listed, one_line


@dataclass(frozen=True)
class Verification:
    """What `verify` found. `str()` of a finding is a line that names its place."""

    faults: list[Finding]
    """Where the folder is not what it claims to be."""
    gaps: list[Finding]
    """What could not be checked and bears on the figures, such as each result that is an error."""
    notes: list[Finding]
    signer: str | None
    """The public key that made the signature, if that holds."""
    run: Run | None
    """As it was scored again. None if there is a fault in what the folder holds."""

    @property
    def verified(self) -> bool:
        """Everything was checked, and holds."""
        return not (self.faults or self.gaps)


def verify(
    folder: str | os.PathLike[str],
    key: str | os.PathLike[str] | None = None,
    *,
    allow_unsigned: bool = False,
    engine: str | os.PathLike[str] | None = None,
    sandbox: str | None = None,
    isolation: Isolation = "realm",
) -> Verification:
    """Check the run in `folder`, and that it was signed by `key`: a public key, or a file that holds one.

    Nothing is written to the folder, and no engine is installed or loaded on its word. Raises `RefusedError` if the
    run needs another `engine` or a plugin, or there is no sandbox, unless a fault is plain without them.
    """
    path = Path(folder)
    require_run(path)
    expected = None if key is None else read_public_key(os.fspath(key))
    found = Findings()
    contents = read_contents(path, found)
    statement, is_valid = read_signature(path, found.faults) if SIGNATURE in contents.files else (None, False)
    signer = statement.key if statement and is_valid else None
    if statement:
        # First, since they say most exactly what was touched.
        found.faults[:0] = changes(statement, contents)
        if contents.manifest and contents.manifest.demonstration:
            found.faults.append(Finding(SIGNATURE, "signs a demonstration, which `bn-evals sign` refuses to do"))
    if signer and expected and signer != expected:
        # Only fingerprints are shown: what was given as the public key may be the private one.
        detail = f"it is by {fingerprint(signer)}, and --key is {fingerprint(expected)}; give the public half"
        found.faults.insert(0, Finding(SIGNATURE, "was made with another key than --key", detail))

    run = None
    try:
        if contents.refusal:
            raise contents.refusal
        if contents.run:
            with Scorer(sandbox, isolation, engine or _default_engine(path, contents.run)) as scorer:
                run = _score_again(contents, scorer, found)
    except RefusedError as error:
        if not found.faults:
            raise
        found.gaps.append(Finding("the replies", "were not scored again", str(error)))
    if statement and run:
        found.faults += false_totals(statement, run)
    if contents.run and not found.faults:
        check_reports(contents.files, contents.run, found)
    found.notes += _notes(contents, path, key)

    run = None if found.faults else run
    if SIGNATURE not in contents.files and (expected or not allow_unsigned):
        advice = "" if expected else "--allow-unsigned checks only what it holds"
        found.faults.append(Finding(SIGNATURE, "is missing, so the run is not signed", advice))
    return Verification(found.faults, found.gaps, found.notes, signer, run)


def _default_engine(folder: Path, run: Run) -> str | None:
    """The usual default looks in ./node_modules, which must not be the folder's own to fill."""
    is_theirs = within(Path.cwd(), folder) or within(Path("node_modules"), folder)
    return "bundled" if is_theirs or run.manifest.engine.name == "bundled" else None


def _score_again(contents: Contents, scorer: Scorer, found: Findings) -> Run | None:
    if not (contents.run and contents.setup):
        return None
    manifest, ours = contents.run.manifest, scorer.engine
    if manifest.engine.digest != ours.digest:
        raise EngineError(_other_engine(manifest.engine, manifest.version, ours))
    # The same packages may come from npm on one machine and from a folder on another.
    is_misnamed = ours.name == "bundled" and manifest.engine.name == "npm"
    if is_misnamed or (manifest.engine.version, manifest.engine.packages) != (ours.version, ours.packages):
        problem = "is not the name of the engine that has this digest"
        found.faults.append(Finding(f"{MANIFEST}, engine", problem, engine_name(ours)))
    elif ours.name == "bundled" != manifest.engine.name:
        found.notes.append(Finding(f"{MANIFEST}, engine", "is a copy of the bundled stand-in, not BaseNative's code"))
    require_sound(contents.cases, scorer)
    check_prompts(contents.setup, contents.cases, scorer, found)
    return check_scores(contents.run, contents.cases, scorer, found)


def _other_engine(theirs: EngineInfo, version: str, ours: EngineInfo) -> str:
    if theirs.name == "bundled":
        flag = "--engine bundled" if ours.name != "bundled" else f"the bn-evals that made it ({excerpt(version, 30)})"
    else:
        # The version is the folder's word, and people paste what we print.
        exact = theirs.version if re.fullmatch(r"\d+\.\d+\.\d+(-[\w.]+)?", theirs.version, re.ASCII) else "VERSION"
        flag = f"--engine npm:{exact}, or --engine PATH to a copy that you trust"
    return one_line(
        f"The run names the engine {excerpt(engine_name(theirs), 100)}, and this is {engine_name(ours)}. "
        f"No engine is installed or loaded on a folder's word. Verify with {flag}."
    )


def _notes(contents: Contents, folder: Path, key: str | os.PathLike[str] | None) -> list[Finding]:
    notes = [
        Finding(name, "is no report, so what it says was not checked")
        for name in contents.files
        if name not in (*RUN_FILES, SIGNATURE) and not report_format(name)
    ]
    if key is not None and os.path.lexists(key) and within(Path(key), folder):
        notes.append(Finding("--key", "came with the folder, so it does not show who signed"))
    if contents.setup and (unasked := sorted(contents.setup.cases.keys() - set(contents.setup.manifest.case_ids))):
        notes.append(Finding(f"{counted(len(unasked), 'case')} of the corpus", "not asked", listed(unasked)))
    if manifest := contents.manifest:
        if manifest.version != __version__:
            detail = f"{manifest.version}; this is {__version__}"
            notes.append(Finding("the run", "is from another version of bn-evals", detail))
        if manifest.tools_engine:
            problem = "came from an engine that the run was rescored from, and were not made again"
            notes.append(Finding("the tool answers", problem, engine_name(manifest.tools_engine)))
    return notes
