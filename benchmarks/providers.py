"""What each provider costs in CPU time and memory, against the tests' strict servers.

PYTHONPATH=tests python -m benchmarks.providers [speed | oversized] [PROVIDER...]
"""

import gzip
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import chain, repeat
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

from bnevals_core import ProviderError
from bnevals_core.testing import Raw, Streamed
from support.model_server import Say  # type: ignore[import-not-found]
from support.provider_session import SERVERS, Session  # type: ignore[import-not-found]

T = TypeVar("T")

MIB = 2**20
TOKENS = 1000
MEMORY_CAP = 1024 * MIB
JSON = {"content-type": "application/json"}


def _apart(function: Callable[[str, str], T], name: str, url: str) -> T:
    """In a new process, so that imports are paid again and the server's work is not counted."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, name, url).result()


def _time_requests(name: str, url: str) -> tuple[float, float, float, list[str]]:
    def milliseconds(count: int, prompt: str) -> float:
        start = time.process_time()
        for _ in range(count):
            session.ask(prompt=prompt)
        return 1000 * (time.process_time() - start) / count

    start = time.process_time()
    with Session(name, url) as session:
        session.preflight()
        session.ask(prompt="<p>hi</p>")
        first = 1000 * (time.process_time() - start)
        sdks: list[str] = [sdk for sdk in ("anthropic", "openai", "ollama") if sdk in sys.modules]
        return first, milliseconds(100, "<p>hi</p>"), milliseconds(5, "word " * TOKENS), sdks


def speed(name: str) -> None:
    def by_words(text: str) -> list[str]:
        return [text[start : start + 5] for start in range(0, len(text), 5)]

    with (
        patch("support.strict_servers.pieces", by_words),
        patch("support.cloud_servers.pieces", by_words),
        SERVERS[name](lambda request: request.prompt) as server,
    ):
        first, short, long, sdks = _apart(_time_requests, name, server.url)
    print(f"{name:17} start {first:5.0f} ms, short reply {short:5.2f} ms, {TOKENS} tokens {long:6.1f} ms, SDKs {sdks}")


def _read_oversized(name: str, url: str) -> tuple[float, int, str]:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    with Session(name, url) as session:
        session.preflight()
        start = time.process_time()
        try:
            outcome = session.ask().stop
        except ProviderError as error:
            outcome = str(error).removeprefix(url)[:60]
    # getrusage would give the peak of the parent.
    peak = Path("/proc/self/status").read_text("ascii").partition("VmHWM:")[2].split()[0]
    return time.process_time() - start, int(peak) // 1024, outcome


def oversized(name: str) -> None:
    """Replies of 400 MiB, and one of 30 MiB that would take the most memory to parse."""
    with SERVERS[name]() as server, Session(name, server.url) as session:
        session.ask()
        events = server.stream(server.say(Say("<p>ok</p>"), server.asked[0], 0))
        start, token = events[: len(events) // 2], next(event for event in events if '"<p>"' in event)
        stream = {"content-type": server.stream_type}
        shapes = {
            "one body": Streamed(200, repeat("x" * MIB, 400), JSON),
            "an error": Streamed(500, repeat("x" * MIB, 400), JSON),
            "gzip": Raw(200, gzip.compress(b" " * 4 * MIB) * 100, JSON | {"content-encoding": "gzip"}),
            "one event": Streamed(200, chain(start, ["data: "], repeat("x" * MIB, 400)), stream),
            "short lines": Streamed(200, chain(start, repeat(": x\n" * (MIB // 4), 400)), stream),
            "tokens": Streamed(200, chain(start, repeat(token * (MIB // len(token)), 400)), stream),
            "empty lists": Raw(200, f"[{'[],' * 10 * MIB}0]", JSON),
        }
        for shape, step in shapes.items():
            server.script = [step]
            seconds, peak, outcome = _apart(_read_oversized, name, server.url)
            print(f"{name:17} {shape:12} {seconds:5.1f} s {peak:4} MiB  {outcome}", flush=True)


if __name__ == "__main__":
    kind, *names = sys.argv[1:] or ["speed"]
    for name in names or SERVERS:
        {"speed": speed, "oversized": oversized}[kind](name)
