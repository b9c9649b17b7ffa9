"""Checks a run folder as a sceptic would: the signature, every record, every score and the table."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bnevals_core import __version__
from bnevals_core.audit.contents import Contents, is_built_in, read_contents, require_run
from bnevals_core.audit.findings import Finding, Findings
from bnevals_core.audit.replay import Replay
from bnevals_core.audit.reports import check_reports, false_reports, unchecked_files
from bnevals_core.audit.signature import Statement, changes, false_totals, read_signature
from bnevals_core.model.identity import EngineInfo
from bnevals_core.model.sandboxes import Isolation
from bnevals_core.model.score import Dom
from bnevals_core.reports.wording import engine_name
from bnevals_core.runs.controls import require_no_packages, with_versions
from bnevals_core.runs.scorer_info import differences, report_code, scorer_info
from bnevals_core.runs.scoring import require_sound, stored_cases
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.stats.summary import Summary, summarize
from bnevals_core.store.folder import MANIFEST, SIGNATURE
from bnevals_core.store.results import Results
from bnevals_core.store.run import Manifest, Run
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
    """None if there is a fault in what the folder holds."""
    summary: Summary | None = field(default=None, repr=False)
    """The run's figures, worked out again."""
    scored_again: int = 0
    """How many stored scores were made again. The others need a browser."""

    @property
    def verified(self) -> bool:
        """Everything was checked, and holds."""
        return not (self.faults or self.gaps)


def verify(
    folder: str | os.PathLike[str],
    key: str | os.PathLike[str] | None = None,
    *,
    allow_unsigned: bool = False,
    allow_packages: bool = False,
    engine: str | os.PathLike[str] | None = None,
    sandbox: str | None = None,
    isolation: Isolation = "realm",
    dom: Dom = "auto",
) -> Verification:
    """Check the run in `folder`, and that it was signed by `key`: a public key, or a file that holds one.

    Nothing is written to the folder, and no engine is installed or loaded on its word. Nor are the npm packages of an
    arm's own framework, without `allow_packages`. Raises `RefusedError` if the run needs those, another `engine` or a
    plugin, or there is no sandbox, unless a fault is plain without them.
    """
    path = Path(folder)
    require_run(path)
    expected = None if key is None else read_public_key(os.fspath(key))
    found = Findings()
    contents = read_contents(path, found, as_signed=os.path.lexists(path / SIGNATURE))
    statement, is_valid = read_signature(path, found.faults) if SIGNATURE in contents.files else (None, False)
    signer = statement.key if statement and is_valid else None
    if statement:
        # First, since they say most exactly what was touched.
        found.faults[:0] = changes(statement, contents)
        if contents.manifest and contents.manifest.demonstration:
            found.faults.append(Finding(SIGNATURE, "signs a demonstration, which `bn-evals sign` refuses to do"))
        elif contents.setup and contents.setup.manifest.demonstration:
            found.gaps.append(Finding("the run", "is a demonstration, not evidence: a case's author names a model"))
    if signer and expected and signer != expected:
        # Only fingerprints are shown: what was given as the public key may be the private one.
        detail = f"it is by {fingerprint(signer)}, and --key is {fingerprint(expected)}; give the public half"
        found.faults.insert(0, Finding(SIGNATURE, "was made with another key than --key", detail))

    run, summary, scored_again = contents.run, None, 0
    if run and contents.results is not None:
        summary = summarize(run)
        is_whole = not (contents.journal and contents.journal.is_damaged)
        found.faults += false_totals(statement, run, summary) if statement else ()
        try:
            if not allow_packages:
                require_no_packages(run.manifest.arms)
            with Scorer(sandbox, isolation, engine or _default_engine(path, run), dom=dom) as scorer:
                scored_again = _replay(contents.results, scorer, found, _remedy(run.manifest, statement), is_whole)
        except RefusedError as error:
            if not found.faults:
                raise
            found.gaps.append(Finding("the replies", "were not scored again", str(error)))
        if statement and not found.faults:
            check_reports(contents.files, run, summary, found, is_same_code=statement.report_code == report_code())
        elif not found.faults:
            # Nobody has vouched for them, and they may be left from an earlier command.
            found.gaps += false_reports(contents.files, run, summary)
    found.notes += _notes(contents, key)

    if found.faults:
        run, summary = None, None
    if SIGNATURE not in contents.files and (expected or not allow_unsigned):
        advice = "" if expected else "--allow-unsigned checks only what it holds"
        found.faults.append(Finding(SIGNATURE, "is missing, so the run is not signed", advice))
    return Verification(found.faults, found.gaps, found.notes, signer, run, summary, scored_again)


def _default_engine(folder: Path, run: Run) -> str | None:
    """The usual default looks in ./node_modules, which must not be the folder's own to fill."""
    is_theirs = within(Path.cwd(), folder) or within(Path("node_modules"), folder)
    return "bundled" if is_theirs or run.manifest.engine.name == "bundled" else None


def _replay(results: Results, scorer: Scorer, found: Findings, remedy: str, is_whole: bool) -> int:
    """Make again all that this installation can, and say how many scores that was."""
    manifest, cases = results.setup.manifest, results.setup.cases
    # The browser is compared score by score, since it matters only to those that it gave.
    unlike = differences(manifest.scorer, scorer_info(scorer, cases)) if manifest.scorer else ["the release"]
    if manifest.engine.digest == scorer.engine.digest:
        _check_engine_name(manifest.engine, scorer.engine, found)
    elif manifest.engine.name == scorer.engine.name == "bundled":
        unlike.append("the bundled engine")
    else:
        raise EngineError(_other_engine(manifest.engine, scorer.engine))
    unlike += [
        f"{theirs.framework.title} ({theirs.framework_version} and {ours.framework_version})"
        for theirs, ours in zip(manifest.arms, with_versions(manifest.arms, scorer), strict=True)
        if theirs != ours
    ]
    case = stored_cases(cases)
    require_sound(list(cases), case, scorer)
    gaps_before = len(found.gaps)
    replay = Replay(results, case, scorer, found, can_accuse=is_whole and not unlike)
    replay.check_arms()
    replay.check_prompts()
    compared = replay.check_results()
    if unlike and len(found.gaps) > gaps_before:
        found.gaps[gaps_before:gaps_before] = [
            Finding("the run", "had another scorer", listed(unlike, 5)),
            Finding("what comes out otherwise here", "may still be true", remedy),
        ]
    elif unlike:
        found.notes.append(Finding("the run", "had another scorer, and this one gives the same", listed(unlike, 5)))
    return compared


def _remedy(manifest: Manifest, statement: Statement | None) -> str:
    # The release that made a run of format 1 reads no merge of it, and no signature, in a later format.
    if manifest.format > 1 and not manifest.scorer:
        part = "the runs that it was merged from"
    elif statement and statement.format > manifest.format:
        part = f"a copy without {SIGNATURE}"
    else:
        part = "the rest"
    release = f"the bn-evals {_pasteable(manifest.version)} that made the run"
    return f"{release} can check {part}, and `bn-evals rescore` scores them with this one"


def _pasteable(version: str) -> str:
    """A version is the folder's word, and people paste what we print."""
    return version if re.fullmatch(r"\d+\.\d+\.\d+([-+.]?[\w.]{1,30})?", version, re.ASCII) else "VERSION"


def _check_engine_name(theirs: EngineInfo, ours: EngineInfo, found: Findings) -> None:
    # The same packages may come from npm on one machine and from a folder on another.
    is_misnamed = ours.name == "bundled" and theirs.name == "npm"
    named = [(engine.version, engine.packages, sorted(engine.stand_ins)) for engine in (theirs, ours)]
    if is_misnamed or named[0] != named[1]:
        problem = "is not the name of the engine that has this digest"
        found.faults.append(Finding(f"{MANIFEST}, engine", problem, engine_name(ours)))
    elif ours.name == "bundled" != theirs.name:
        found.notes.append(Finding(f"{MANIFEST}, engine", "is a copy of the bundled stand-in, not BaseNative's code"))


def _other_engine(theirs: EngineInfo, ours: EngineInfo) -> str:
    elsewhere = f"--engine npm:{_pasteable(theirs.version)}, or --engine PATH to a copy that you trust"
    return one_line(
        f"The run names the engine {excerpt(engine_name(theirs), 100)}, and this is {engine_name(ours)}. "
        "No engine is installed or loaded on a folder's word. "
        f"Verify with {'--engine bundled' if theirs.name == 'bundled' else elsewhere}."
    )


def _notes(contents: Contents, key: str | os.PathLike[str] | None) -> Iterator[Finding]:
    for name in unchecked_files(contents.files):
        yield Finding(name, "is no report, so what it says was not checked")
    if key is not None and os.path.lexists(key) and within(Path(key), contents.folder):
        yield Finding("--key", "came with the folder, so it does not show who signed")
    if contents.setup and (unasked := sorted(contents.setup.cases.keys() - set(contents.setup.manifest.case_ids))):
        yield Finding(f"{counted(len(unasked), 'case')} of the corpus", "not asked", listed(unasked))
    if not (manifest := contents.manifest):
        return
    if manifest.version != __version__:
        yield Finding("the run", "is from another version of bn-evals", f"{manifest.version}; this is {__version__}")
    if manifest.scorer and manifest.scorer.screenshots:
        yield Finding("the screenshots", "differ between machines, so they were not taken again")
    for model in manifest.models:
        if model.is_relabelled:
            yield Finding(f"model {model.label}", "is a label of the publisher's choice", f"for {model.spec}")
    for arm in manifest.arms:
        name, engine = f"the arm {arm.name}", manifest.engine_of(arm)
        if arm.server:
            yield Finding(name, "had a server's tools, whose answers cannot be replayed", arm.server.command)
        elif engine and (arm.continued_by or engine.digest != manifest.engine.digest):
            yield Finding(name, "had another engine's tools or reference, which were not replayed", engine_name(engine))
        if words := " ".join(filter(None, [arm.hint, arm.framework.mount])):
            yield Finding(name, "put words of its own into each prompt", words)
        if arm.preamble and not is_built_in(arm):
            size = counted(len(arm.preamble), "character")
            yield Finding(name, "put a text before each prompt, which cannot be checked", f"{size}, in {MANIFEST}")
