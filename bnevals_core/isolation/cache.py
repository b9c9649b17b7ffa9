"""Folders that are made once and then reused, however many runs want them at once and whenever one is killed."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from bnevals_core.support.errors import RefusedError

_UNUSED_SECONDS = 30 * 24 * 3600


def cache_folder() -> Path:
    """Where everything that we build is kept. All of it can be deleted."""
    if chosen := os.environ.get("BNEVALS_CACHE"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_cache_path

    return user_cache_path("bn-evals", appauthor=False)


def cached(kind: str, key: str, make: Callable[[Path], None]) -> Path:
    """The folder for `key`. If there is none, `make` fills an empty one, which appears whole or not at all."""
    folder = cache_folder() / kind / key[:32]
    if folder.is_dir():
        with suppress(OSError):  # A read-only cache still serves.
            os.utime(folder)
        return folder

    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.is_dir():
                _make_whole(folder, make)
    except OSError as error:
        raise RefusedError(f"Cannot build in the cache ({error}). BNEVALS_CACHE names another folder.") from error
    return folder


def _make_whole(folder: Path, make: Callable[[Path], None]) -> None:
    _tidy(folder)
    with tempfile.TemporaryDirectory(prefix=f"{folder.name}.", dir=folder.parent, ignore_cleanup_errors=True) as room:
        draft = Path(room, "draft")
        draft.mkdir()
        make(draft)
        draft.rename(folder)


def _tidy(folder: Path) -> None:
    """Remove the drafts of `folder` that killed builds left, and its neighbours that have long gone unused."""
    for other in folder.parent.iterdir():
        with suppress(OSError):  # Another run may be tidying too.
            abandoned = other.name.startswith(f"{folder.name}.")
            if other.is_dir() and (abandoned or time.time() - other.stat().st_mtime > _UNUSED_SECONDS):
                # Renamed first, so that an interruption never leaves half a folder under a good name.
                shutil.rmtree(other if abandoned else other.rename(other.with_suffix(".old")))
