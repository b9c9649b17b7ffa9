"""Keeps sandboxes warm, shares jobs among them, and decides whose fault it is when one is lost."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Generic, TypeVar

from bnevals_core.isolation.frameworks import Library
from bnevals_core.isolation.worker import Worker, WorkerLost
from bnevals_core.support.errors import NoSandboxError, RefusedError, SandboxError
from bnevals_core.support.files import to_json

T = TypeVar("T")

# Jobs are sent ahead so that a worker never waits. They must fit in the pipe, since we do not read meanwhile.
_BATCH_JOBS = 16
_BATCH_BYTES = 48_000
_BRIEF_SECONDS = 1.0
_CLOSED = "The scorer is closed."


@dataclass(frozen=True)
class Failure:
    """The job itself is at fault: it passed a limit. `progress` is what it had reported by then."""

    reason: str
    progress: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Job(Generic[T]):
    line: bytes
    read: Callable[[Any], T]
    future: Future[T]
    library: Library | None = None
    why_browser: str = ""
    """What sent it to the browser's pool."""


@dataclass(frozen=True)
class _Next:
    """What reading a result gives, when the value needs another job."""

    job: dict[str, Any]
    read: Callable[[Any], Any]


def _line(job: dict[str, Any], library: Library | None) -> bytes:
    return to_json(job | {"framework": library.key} if library else job).encode("ascii") + b"\n"


def _need_for_a_browser(job: dict[str, Any], library: Library | None) -> str | None:
    """What makes it useless to try the job on the shim."""
    needs = {
        "an app": library,
        "steps": job.get("has_steps"),
        "a screenshot": job.get("screenshot"),
        "--dom browser": job.get("dom") == "browser",
    }
    return next((name for name, is_needed in needs.items() if is_needed), None)


class _NeedsBrowser(Exception):
    """The shim declined the job. The message names what is beyond it."""


def _unwrap(reply: dict[str, Any]) -> Any:
    if "needs_browser" in reply:
        raise _NeedsBrowser(reply["needs_browser"])
    if "error" in reply:
        raise SandboxError(f"The sandbox could not finish: {reply['error']}")
    return Failure(reply["failure"]) if "failure" in reply else reply["result"]


class Pool:
    """Up to `size` workers, each started when there is work for it and served by a thread. Thread-safe.

    `browser` is the pool that gets the jobs which ask for a browser, and those which these workers decline.
    """

    def __init__(self, start: Callable[[], Worker], size: int, *, reuse: bool, browser: "Pool | None" = None) -> None:
        self._browser = browser
        self._start_worker = start
        self._size = size
        self._reuse = reuse
        self._changed = threading.Condition()
        self._queue: deque[_Job[Any]] = deque()
        self._threads: list[threading.Thread] = []
        self._workers: set[Worker] = set()
        self._idle = 0
        self._closed = False
        self._pid = os.getpid()
        self._born = time.monotonic()

    def submit(self, job: dict[str, Any], read: Callable[[Any], T], library: Library | None = None) -> Future[T]:
        """Queue a job. `read` turns its result, or its `Failure`, into the future's value. An app needs a `library`."""
        if os.getpid() != self._pid:
            # A fork copies no thread, so the job would wait for ever.
            raise RefusedError("This scorer belongs to the process that made it. Make one in each.")
        queued = _Job(_line(job, library), read, Future(), library)
        if self._browser and (why := _need_for_a_browser(job, library)):
            self._browser.put(replace(queued, why_browser=why))
        else:
            self.put(queued)
        return queued.future

    def submit_series(self, series: Generator[dict[str, Any], Any, T], library: Library | None = None) -> Future[T]:
        """Do each job that `series` yields, and send it the result or the `Failure`. What it returns is the value."""

        def read(result: Any) -> Any:
            try:
                return _Next(series.send(result), read)
            except StopIteration as end:
                return end.value

        return self.submit(next(series), read, library)

    def put(self, job: _Job[Any], *, first: bool = False) -> None:
        """Queue a job that has its future already."""
        with self._changed:
            if self._closed:
                raise SandboxError(_CLOSED)
            if not self._threads:
                self._born = time.monotonic()
            (self._queue.appendleft if first else self._queue.append)(job)
            self._grow()
            self._changed.notify()

    def warm(self, count: int) -> None:
        """Have `count` workers started, in the background."""
        with self._changed:
            for _ in range(count - len(self._threads)):
                self._add_thread()

    def close(self) -> None:
        """End every worker. Jobs not yet answered raise `SandboxError`."""
        if os.getpid() != self._pid:
            return
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            workers, threads = list(self._workers), list(self._threads)
        for worker in workers:
            worker.kill()
        for thread in threads:
            if thread is not threading.current_thread():
                thread.join()
        if self._browser:
            self._browser.close()

    def _grow(self) -> None:
        # A second container takes longer to start than a short command's few jobs take to do.
        brief = self._reuse and len(self._queue) <= _BATCH_JOBS and time.monotonic() - self._born < _BRIEF_SECONDS
        if len(self._queue) > self._idle and not (brief and self._threads):
            self._add_thread()

    def _add_thread(self) -> None:
        if len(self._threads) < self._size and not self._closed:
            self._idle += 1
            self._threads.append(threading.Thread(target=self._serve, name="bn-evals sandbox", daemon=True))
            self._threads[-1].start()

    def _take(self) -> list[_Job[Any]] | None:
        """This thread's next jobs, or None once the pool is closed and drained."""
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closed)
            if not self._queue:
                return None
            share = min(_BATCH_JOBS, len(self._queue) // len(self._threads)) if self._reuse else 1
            jobs = [self._queue.popleft()]
            size = len(jobs[0].line)
            while len(jobs) < share and (size := size + len(self._queue[0].line)) <= _BATCH_BYTES:
                if self._queue[0].library:  # It may not fit, and an app is too slow to gain by being sent ahead.
                    break
                jobs.append(self._queue.popleft())
            self._idle -= 1
            self._grow()
        return [job for job in jobs if job.future.running() or job.future.set_running_or_notify_cancel()]

    def _serve(self) -> None:
        worker = self._try_start()
        while (taken := self._take()) is not None:
            jobs = deque(taken)
            if jobs and (worker := worker or self._try_start()):
                with suppress(WorkerLost):
                    worker.send([worker.with_library(job.line, job.library) for job in jobs])
                    while jobs:
                        self._answer(jobs, partial(_unwrap, worker.receive()))
            if worker and (jobs or not self._reuse):
                self._retire(worker)
                worker = None
            if jobs:
                # The oldest unanswered job is the suspect. If a later one is to blame, its own turn will come.
                with self._changed:
                    while len(jobs) > 1:
                        self._queue.appendleft(jobs.pop())
                    self._changed.notify_all()
                self._finish(jobs[0], partial(self._try_alone, jobs[0]))
            if jobs or not taken:
                self._count_idle()
        if worker:
            self._retire(worker)

    def _answer(self, jobs: deque[_Job[Any]], outcome: Callable[[], Any]) -> None:
        job = jobs.popleft()
        if not jobs:
            # Before the caller wakes, or its next job would start a second sandbox beside a free one.
            self._count_idle()
        self._finish(job, outcome)

    def _finish(self, job: _Job[Any], outcome: Callable[[], Any]) -> None:
        try:
            try:
                value = job.read(outcome())
            except _NeedsBrowser as declined:
                assert self._browser
                self._browser.put(replace(job, why_browser=str(declined)))
                return
            if isinstance(value, _Next):
                self.put(replace(job, line=_line(value.job, job.library), read=value.read), first=True)
                return
        except NoSandboxError as error:
            need = f"This answer needs a browser, for {job.why_browser}. " if job.why_browser else ""
            job.future.set_exception(SandboxError(f"{need}{error}"))
        except Exception as error:
            job.future.set_exception(error)
        else:
            job.future.set_result(value)

    def _count_idle(self) -> None:
        with self._changed:
            self._idle += 1

    def _try_alone(self, job: _Job[Any]) -> Any:
        """Run a job in a fresh sandbox, so that nothing else can have used up its limits."""
        traced = b'{"trace":true,' + job.line[1:]
        losses: list[tuple[WorkerLost, dict[str, Any]]] = []
        for _ in range(2):
            worker = self._start()
            try:
                worker.send([worker.with_library(traced, job.library)])
                return _unwrap(worker.receive())
            except WorkerLost as lost:
                if lost.unsound:
                    raise SandboxError(
                        f"The sandbox got a known template wrong, so nothing can be scored: {lost}. "
                        "If the engine is not the bundled one, it may be what is broken."
                    ) from None
                if lost.limit and worker.progress:
                    return self._blame(str(lost), worker.progress)
                losses.append((lost, worker.progress))
            finally:
                self._retire(worker)
        # One silent death can come from outside. Two more at the same point of the same job do not.
        (first, reached), (second, reached_again) = losses
        if first.crash and second.crash and reached and reached == reached_again and not self._closed:
            return self._blame("it crashed the sandbox, as running out of memory does", reached)
        raise SandboxError(_CLOSED if self._closed else f"The sandbox failed three times; at last {second}")

    def _blame(self, reason: str, progress: dict[str, Any]) -> Failure:
        if self._browser and progress.get("page_opened"):
            # happy-dom is far slower and larger than a browser, so the limit may be its doing.
            raise _NeedsBrowser("a page too large for the shim")
        return Failure(reason, progress)

    def _start(self) -> Worker:
        if self._closed:
            raise SandboxError(_CLOSED)
        worker = self._start_worker()
        with self._changed:
            self._workers.add(worker)
            if self._closed:
                worker.kill()
        return worker

    def _try_start(self) -> Worker | None:
        # A job that finds no worker tries again alone, and the failure is then raised to whoever waits for it.
        try:
            worker = self._start()
        except Exception:
            return None
        try:
            # Until then its thread takes no job, since another worker would answer sooner.
            worker.wait_until_ready()
        except WorkerLost:
            self._retire(worker)
            return None
        return worker

    def _retire(self, worker: Worker) -> None:
        worker.kill()
        with self._changed:
            self._workers.discard(worker)


def required(result: Any) -> Any:
    """The result of a job that has no reason to pass a limit."""
    if isinstance(result, Failure):
        raise SandboxError(f"The sandbox could not finish: {result.reason}")
    return result


async def awaited(future: Future[T]) -> T:
    """A job's value, without blocking the event loop."""
    import asyncio

    return await asyncio.wrap_future(future)
