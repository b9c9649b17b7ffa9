"""A run's folder: reading one, and holding one open to add to it."""

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from bnevals_core.model.result import Outcome
from bnevals_core.store.formats import FORMAT, Data, current_cases, current_manifest
from bnevals_core.store.journal import Journal, read_journal
from bnevals_core.store.lines import ErrorLine, ScoreLine
from bnevals_core.store.questions import Question, Setup
from bnevals_core.store.results import LazyList, Results
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import to_json, write_atomically
from bnevals_core.support.text import listed
from bnevals_core.support.validation import problems_of
from bnevals_core.support.values import Value

HOME = Path(".bn-evals")
MANIFEST = "manifest.json"
CASES = "cases.json"
JOURNAL = "journal.jsonl"
SIGNATURE = "signature.json"
LOCK = ".lock"
FINISHED = ".finished"

Stored = TypeVar("Stored", bound=Value)


class _Cases(Value):
    cases: dict[str, dict[str, Any]]
    prompts: dict[str, dict[str, str]]
    recheck_authors: bool = False


def _read(path: Path, model: type[Stored], migrate: Callable[[Data, Path], Data]) -> Stored:
    try:
        return model.model_validate(migrate(json.loads(path.read_bytes()), path))
    except OSError as error:
        if runs := _numbered(path.parent):
            raise RefusedError(f"{path.parent} is a folder of runs. Name one; the newest is {runs[-1][2]}.") from None
        why = error.strerror
    except ValidationError as error:
        why = problems_of(error)[0]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        why = str(error)
    raise RefusedError(f"{path.parent} is not a run, or is damaged: cannot read {path.name} ({why}).")


def read_manifest(folder: Path) -> Manifest:
    """The manifest alone."""
    return _read(folder / MANIFEST, Manifest, current_manifest)


def read_setup(folder: Path) -> Setup:
    """The manifest, the cases and the prompts."""
    manifest, stored = read_manifest(folder), _read(folder / CASES, _Cases, current_cases)
    arms = {arm.name for arm in manifest.arms}
    for case_id in manifest.asked_ids:
        if case_id not in stored.cases or not arms.issubset(stored.prompts.get(case_id, ())):
            raise RefusedError(f"{folder} is damaged: {CASES} lacks the case {case_id!r} or its prompt.")
    if stored.recheck_authors and not manifest.demonstration and has_model_author(stored.cases):
        manifest = manifest.model_copy(update={"demonstration": True})
    return Setup(manifest, stored.cases, stored.prompts)


def has_model_author(cases: Mapping[str, Data]) -> bool:
    """Whether a model wrote any of a run's cases, which makes it a demonstration."""
    from bnevals_core.scoring.case import names_a_model  # Slow to import, and most reports never get here.

    return any(names_a_model(case.get("author")) for case in cases.values())


def assemble(results: Results, folder: Path) -> Run:
    """The run that a setup and a journal amount to."""
    setup, history = results.setup, results.history
    replaced = LazyList(history.other_questions(results.questions), history.result)
    return Run(setup.manifest, setup.cases, results, folder, replaced)


def load_run(path: str | os.PathLike[str]) -> Run:
    """The run in the folder `path`, finished or not. It needs no key, plugin or sandbox."""
    folder = Path(path)
    return assemble(Results(read_setup(folder), read_journal(folder / JOURNAL)[0]), folder)


def mark_finished(folder: Path) -> None:
    """Record that every question has a score and the reports are written, with the journal's size at that time."""
    with suppress(OSError):
        write_atomically(folder / FINISHED, str((folder / JOURNAL).stat().st_size))


def is_finished(folder: Path) -> bool:
    """Whether the user has had the whole run. One that died while it wrote its reports must not be paid for again."""
    with suppress(OSError, ValueError):
        return int((folder / FINISHED).read_bytes()) <= (folder / JOURNAL).stat().st_size
    return (folder / SIGNATURE).exists()


def existing_manifest(folder: Path) -> Manifest | None:
    """The manifest of the run in `folder`, or None if one can start there. Anything else is refused."""
    if (folder / MANIFEST).exists():
        return read_manifest(folder)
    if folder.is_dir() and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise RefusedError(f"{folder} holds other files and is not a run. Name a new or empty folder.")
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        raise RefusedError(f"Cannot keep a run in {folder}: {nearest} is not a folder that can be written to.")
    return None


def refuse_if_signed(folder: Path) -> None:
    """A signed run is closed."""
    if (folder / SIGNATURE).exists():
        advice = f"Delete its {SIGNATURE} and sign again afterwards, or give another --run-dir."
        raise RefusedError(f"{folder} is signed, and adding to it would break the signature. {advice}")


def _numbered(home: Path = HOME) -> list[tuple[int, str, Path]]:
    names = [(re.fullmatch(r"(\d+)-(.+)", path.name), path) for path in home.glob("*")]
    return sorted((int(name[1]), name[2], path) for name, path in names if name and path.is_dir())


def newest_first() -> list[tuple[Path, str]]:
    """Each folder that `next_folder` named, with its tag."""
    return [(path, tag) for _, tag, path in reversed(_numbered())]


def next_folder(tag: str) -> Path:
    """A name for a new run under `.bn-evals/`. Numbered, not dated, so that two processes meet at one lock."""
    return HOME / f"{max((number for number, _, _ in _numbered()), default=0) + 1:04}-{tag}"


def _make(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # A run holds the hidden assertions, which must not reach a public repository by accident.
    for parent in (folder, *folder.parents):
        if parent.name == HOME.name and not (parent / ".gitignore").exists():
            write_atomically(parent / ".gitignore", "*\n")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes from changing the run. The system frees the lock if this one dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise RefusedError(
            f"Another bn-evals is working on {folder}. Wait for it, or give another --run-dir."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _cases_file(setup: Setup) -> Iterator[str]:
    """In pieces, since a large corpus as one string would set the run's peak of memory."""
    yield f'{{"format":{FORMAT}'
    for name, by_id in {"cases": setup.cases, "prompts": setup.prompts}.items():
        yield f',"{name}":{{'
        for place, (case_id, value) in enumerate(by_id.items()):
            yield f"{',' if place else ''}{to_json(case_id)}:{to_json(value)}"
        yield "}"
    yield "}\n"


def _write_manifest(folder: Path, manifest: Manifest) -> None:
    write_atomically(folder / MANIFEST, to_json(manifest.model_copy(update={"format": FORMAT}), indent=2) + "\n")


class RunJournal(Journal):
    """The journal of a run that is being added to."""

    def __init__(self, folder: Path, setup: Setup) -> None:
        super().__init__(folder / JOURNAL, max(setup.manifest.commands, default=None))
        self._setup = setup

    def conclude(self, question: Question, ending: ScoreLine | ErrorLine) -> Outcome:
        manifest = self._setup.manifest
        # The browser's version is known only once an answer has needed it.
        if isinstance(ending, ScoreLine) and ending.browser and manifest.scorer and not manifest.scorer.browser:
            scorer = manifest.scorer.model_copy(update={"browser": ending.browser})
            self._setup = replace(self._setup, manifest=manifest.model_copy(update={"scorer": scorer}))
            _write_manifest(self.path.parent, self._setup.manifest)
        return super().conclude(question, ending)

    def run(self) -> Run:
        """The run as it stands."""
        return assemble(Results(self._setup, self.history), self.path.parent)


@contextmanager
def _removed_on_failure(folder: Path) -> Iterator[None]:
    try:
        yield
    except BaseException:
        with suppress(OSError):
            for name in (MANIFEST, CASES, JOURNAL, LOCK):
                (folder / name).unlink(missing_ok=True)
            folder.rmdir()
        raise


@contextmanager
def open_folder(folder: Path, setup: Setup, *, is_new: bool = False) -> Iterator[RunJournal]:
    """Lock `folder`, make `setup` what its run sets out to do, and open its journal, with all that it held.

    With `is_new`, a folder that already holds a run is refused, and one that is not filled is removed. Half a copy
    would pass for a run that was cut short, and what it lacks would be paid for again.
    """
    existing_manifest(folder)
    with ExitStack() as stack:
        try:
            _make(folder)
            stack.enter_context(locked(folder))
            refuse_if_signed(folder)
            # A manifest marks a new folder as ours, should we be killed now. An old one stays till its journal is read.
            if not (folder / MANIFEST).exists():
                if is_new:
                    stack.enter_context(_removed_on_failure(folder))
                _write_manifest(folder, setup.manifest)
            elif is_new:
                raise RefusedError(f"{folder} already holds a run. Name a new or empty folder.")
            journal = stack.enter_context(closing(RunJournal(folder, setup)))
            # The larger file first, so that a full disk leaves the run as it was.
            write_atomically(folder / CASES, _cases_file(setup))
            _write_manifest(folder, setup.manifest)
            (folder / FINISHED).unlink(missing_ok=True)
        except OSError as error:
            raise RefusedError(f"Cannot keep a run in {folder}: {error.strerror}.") from error
        yield journal


# The least that the journal takes for one result, and how many may lack a line before we stop naming each.
_BYTES_A_RESULT = 100
_MISSING_RESULTS = 100_000


def unusable(manifest: Manifest, journal_bytes: int) -> Iterator[tuple[str, str]]:
    """Why the manifest's questions cannot even be listed: each a field and its fault."""
    repeatable = {
        "case_ids": manifest.case_ids,
        "arms": [arm.name for arm in manifest.arms],
        "models": [model.label for model in manifest.models],
    }
    for field, values in repeatable.items():
        if not values:
            yield field, "is empty"
        if twice := [value for value, count in Counter(values).items() if count > 1]:
            yield field, f"would count the same results twice ({listed(twice)})"
    if manifest.shard and not 1 <= manifest.shard[0] <= manifest.shard[1]:
        yield "shard", "is no shard"
        return
    results = len(manifest.models) * len(manifest.arms) * max(len(manifest.asked_ids), 1) * manifest.samples
    if manifest.samples < 1 or results > journal_bytes // _BYTES_A_RESULT + _MISSING_RESULTS:
        yield "samples", "is no number of samples that this journal could hold"
