"""A back end, an engine and the pool that runs one in the other.

Nothing here imports pydantic, so a command can have its container starting while the rest of the program loads.
"""

import os
import weakref
from functools import partial
from typing import get_args

from bnevals_core.isolation.bundles import prepare
from bnevals_core.isolation.choose import choose_backend
from bnevals_core.isolation.pool import Pool
from bnevals_core.isolation.worker import Worker
from bnevals_core.model.sandboxes import Isolation
from bnevals_core.support.errors import RefusedError

# Each worker may take 512 MiB, and one Python process cannot keep more than this busy.
_MAX_WORKERS = 8


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Sandbox:
    """Takes the arguments of `Scorer`, and starts the first worker in the background."""

    def __init__(
        self,
        sandbox: str | None = None,
        isolation: Isolation = "realm",
        engine: str | os.PathLike[str] | None = None,
        workers: int | None = None,
    ) -> None:
        if isolation not in get_args(Isolation):
            raise RefusedError(f"isolation must be 'realm' or 'container', not {isolation!r}.")
        if workers is not None and workers < 1:
            raise RefusedError(f"workers must be at least 1, not {workers}.")
        self.isolation = isolation
        self.backend = choose_backend(sandbox)
        self.bundles = prepare(engine, self.backend)
        self.workers = workers or min(_cores(), _MAX_WORKERS)
        self.pool = Pool(partial(Worker, self.backend, self.bundles), self.workers, reuse=isolation == "realm")
        self.close = weakref.finalize(self, self.pool.close)
        self.pool.warm(1)
