"""Runs async code from code that is not, even where an event loop is already running, as in Jupyter."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def wait_for(work: Coroutine[Any, Any, T]) -> T:
    """The result of `work`, run on a loop and a thread of its own. Ctrl-C cancels it, and waits for it to tidy up."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def drive() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    with ThreadPoolExecutor(1, "bn-evals") as thread:
        try:
            thread.submit(drive).result()
        except KeyboardInterrupt:
            # The loop may just have finished and closed.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(task.cancel)
            raise
    return task.result()
