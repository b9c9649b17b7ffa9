"""A back end, an engine and the pool that runs one in the other.

Nothing here imports pydantic, so a command can have its container starting while the rest of the program loads.
"""

import os
import weakref
from contextlib import ExitStack
from functools import cache, cached_property, partial
from typing import get_args

from bnevals_core.isolation.bundles import Bundles, prepare
from bnevals_core.isolation.choose import choose_backend
from bnevals_core.isolation.frameworks import library_of
from bnevals_core.isolation.pool import Pool
from bnevals_core.isolation.worker import Worker
from bnevals_core.model.sandboxes import Isolation
from bnevals_core.support.errors import RefusedError

# Each worker may take 512 MiB, and one Python process cannot keep more than this busy.
_MAX_WORKERS = 8
# Each of these may take 1.5 GiB.
_MAX_BROWSERS = 4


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
        self.library = cache(partial(library_of, bundles=self.bundles))
        self.workers = workers or min(_cores(), _MAX_WORKERS)
        self._pools = ExitStack()
        self.close = weakref.finalize(self, self._pools.close)
        self.pool = self._new_pool(self.bundles)
        self.pool.warm(1)

    @cached_property
    def probes(self) -> Pool:
        """A pool of workers that also have the jobs which measure agreement."""
        return self._new_pool(self.bundles.including(probes=True))

    def _new_pool(self, bundles: Bundles) -> Pool:
        """A pool that runs `bundles`. Nothing of the browser is looked for, built or started until a job needs it."""
        backend, reuse = self.backend, self.isolation == "realm"
        with_browser = cache(partial(bundles.including, browser=True))

        def start_browser() -> Worker:
            backend.browser()
            return Worker(backend, with_browser(), browser=True)

        browsers = Pool(start_browser, min(self.workers, _MAX_BROWSERS), reuse=reuse)
        pool = Pool(partial(Worker, backend, bundles), self.workers, reuse=reuse, browser=browsers)
        self._pools.callback(pool.close)
        return pool

    def browser(self) -> str:
        """Chromium's version, without starting it. Raises `NoSandboxError`, saying what to install."""
        return self.backend.browser()
