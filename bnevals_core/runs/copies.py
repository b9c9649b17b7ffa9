"""How `merge` and `rescore` read a run, and where they keep the one that they make: never in one that they read."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bnevals_core.store import folder as folders
from bnevals_core.store.journal import read_journal
from bnevals_core.store.questions import Setup
from bnevals_core.store.results import Results
from bnevals_core.store.run import Manifest, Run
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import within


@dataclass(frozen=True)
class Source:
    """A stored run that is only read."""

    folder: Path
    results: Results

    @property
    def manifest(self) -> Manifest:
        return self.results.setup.manifest

    @cached_property
    def run(self) -> Run:
        return folders.assemble(self.results, self.folder)


def load_source(folder: Path) -> Source:
    """The run in `folder`, which may have come from elsewhere."""
    manifest, journal = folders.read_manifest(folder), folder / folders.JOURNAL
    if faults := list(folders.unusable(manifest, journal.stat().st_size if journal.exists() else 0)):
        raise RefusedError(*(f"{folder} is damaged: {folders.MANIFEST}, {field}: {fault}." for field, fault in faults))
    return Source(folder, Results(folders.read_setup(folder), read_journal(journal)[0]))


def place_problems(run_dir: str | os.PathLike[str] | None, sources: Iterable[Path]) -> list[str]:
    """Why a new run cannot be kept in `run_dir`."""
    place = folders.HOME if run_dir is None else Path(run_dir)
    for source in sources:
        if within(place, source):
            return [f"The new run would be kept in {source}, which must stay as it is. Give another --run-dir."]
    try:
        if run_dir is not None and folders.existing_manifest(place):
            return [f"{place} already holds a run. Give a new or empty --run-dir."]
    except RefusedError as error:
        return list(error.problems)
    return []


def new_run(
    setup: Setup, run_dir: str | os.PathLike[str] | None, tag: str
) -> AbstractContextManager[folders.RunJournal]:
    """An empty run in `run_dir`, or in the next folder under `.bn-evals/`. One that is not filled is removed."""
    return folders.open_folder(folders.next_folder(tag) if run_dir is None else Path(run_dir), setup, is_new=True)
