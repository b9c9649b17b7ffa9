"""How `merge` and `rescore` read a run, and where they keep the one that they make: never in one that they read."""

import os
from collections.abc import Iterable
from pathlib import Path

from bnevals_core.store.folder import (
    HOME,
    JOURNAL,
    MANIFEST,
    existing_manifest,
    load_run,
    next_folder,
    read_manifest,
    unusable,
    write_run,
)
from bnevals_core.store.run import Run
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import within


def load_source(folder: Path) -> Run:
    """The run in `folder`, which may have come from elsewhere."""
    manifest, journal = read_manifest(folder), folder / JOURNAL
    if faults := list(unusable(manifest, journal.stat().st_size if journal.exists() else 0)):
        raise RefusedError(*(f"{folder} is damaged: {MANIFEST}, {field}: {fault}." for field, fault in faults))
    return load_run(folder)


def place_problems(run_dir: str | os.PathLike[str] | None, sources: Iterable[Path]) -> list[str]:
    """Why a new run cannot be kept in `run_dir`."""
    place = HOME if run_dir is None else Path(run_dir)
    for source in sources:
        if within(place, source):
            return [f"The new run would be kept in {source}, which must stay as it is. Give another --run-dir."]
    try:
        if run_dir is not None and existing_manifest(place):
            return [f"{place} already holds a run. Give a new or empty --run-dir."]
    except RefusedError as error:
        return list(error.problems)
    return []


def store(run: Run, run_dir: str | os.PathLike[str] | None, tag: str) -> Run:
    """Write `run` to `run_dir`, or to the next folder under `.bn-evals/`."""
    return write_run(run, next_folder(tag) if run_dir is None else run_dir)
