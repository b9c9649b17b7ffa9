"""When a model's requests go: how many at once, when to ask again, and when to give up on the model."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from bnevals_core.support.errors import (
    FinalError,
    ModelUnavailableError,
    ProviderError,
    RateLimitError,
    TemporaryError,
    TimedOutError,
)

T = TypeVar("T")

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 30
_LONGEST_PAUSE = 300
# A model is given up at this many strikes with no answer in between. Each lost case is one, so that a few cases which
# a service chokes on do not stop the rest. A time-out is slow, and counts for more.
_STRIKES = 8
_TIMEOUT_STRIKES = 3


class NotAskedError(ProviderError):
    """The request was never sent, because the model or the run has been stopped."""

    doubtful = False


class Throttle:
    """How many requests may be in flight. A rate limit halves the number, and answers slowly raise it again."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._allowed = float(most)
        self._in_flight = 0
        self._halvings = 0
        self._freed = asyncio.Event()

    async def send(self, request: Callable[[], Awaitable[T]]) -> T:
        while self._in_flight >= int(self._allowed):
            self._freed.clear()
            await self._freed.wait()
        halvings = self._halvings
        self._in_flight += 1
        try:
            answer = await request()
        except RateLimitError:
            # Requests that set out together met the same limit, which counts once.
            if halvings == self._halvings:
                self._halvings += 1
                self._allowed = max(1, self._allowed / 2)
            raise
        finally:
            self._in_flight -= 1
            self._freed.set()
        self._allowed = min(self._most, self._allowed + 1 / self._allowed)
        return answer


class Requester:
    """Sends one model's requests, and repeats those that meet an outage or a rate limit."""

    def __init__(self, concurrency: int, retries: int, tell: Callable[[str], None] = lambda _: None) -> None:
        self._throttle = Throttle(concurrency)
        self._retries = retries
        self._tell = tell
        self._paused_until = 0.0
        self._answers = 0
        self._strikes: dict[str, int] = {}
        self._stopped = asyncio.Event()
        self._why_stopped = ""

    async def send(self, request: Callable[[], Awaitable[T]], case_id: str = "") -> T:
        """The first answer that `request` gives. Each call of it is one attempt."""

        async def when_allowed() -> T:
            await self._wait_until(self._paused_until)
            return await request()

        attempts = failures = 0
        timed_out = False
        answers_at_first = answers_at_last = self._answers
        while True:
            attempts += 1
            try:
                answer = await self._throttle.send(when_allowed)
            except ModelUnavailableError as error:
                self.stop(str(error))
                raise
            except TemporaryError as error:
                limited = isinstance(error, RateLimitError) or bool(error.retry_after and not error.doubtful)
                timed_out |= isinstance(error, TimedOutError)
                # Losing the race for a rate limit that others are getting through is no sign of trouble.
                failures = 0 if limited and self._answers > answers_at_last else failures + 1
                answers_at_last = self._answers
                self._pause(error)
                if failures > self._patience(limited, timed_out):
                    if self._answers == answers_at_first:
                        self._strike(case_id, _TIMEOUT_STRIKES if timed_out else 1, error)
                    raise FinalError(f"{error} (attempts: {attempts})", doubtful=error.doubtful) from error
                if attempts == 1:
                    self._tell(f"asking again after: {error}")
                # A service that names the wait knows better than our doubling.
                await self._wait_until(time.monotonic() + _back_off(failures if error.retry_after is None else 1))
            else:
                self._answers += 1
                self._strikes.clear()
                return answer

    def stop(self, why: str) -> None:
        """Send no more requests."""
        if not self._stopped.is_set():
            self._why_stopped = why
            self._stopped.set()
            self._tell(f"stopped: {why}")

    def _patience(self, limited: bool, timed_out: bool) -> int:
        """How many failures in a row a request may have."""
        if self._strikes or timed_out:
            return min(self._retries, 1)
        # A limit that has let answers through will open again, and twice the default waits outlast a minute.
        return self._retries * (2 if limited and self._answers else 1)

    async def _wait_until(self, moment: float) -> None:
        while not self._stopped.is_set():
            wait = max(moment, self._paused_until) - time.monotonic()
            if wait <= 0:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopped.wait(), wait)
        raise NotAskedError(f"The model was stopped: {self._why_stopped}")

    def _pause(self, error: TemporaryError) -> None:
        if error.retry_after and error.retry_after > _LONGEST_PAUSE:
            self.stop(f"The service asks for a wait of {error.retry_after:.0f} s. {error}")
        elif error.retry_after:
            self._paused_until = max(self._paused_until, time.monotonic() + error.retry_after)

    def _strike(self, case_id: str, weight: int, error: TemporaryError) -> None:
        self._strikes[case_id] = weight
        if sum(self._strikes.values()) >= _STRIKES:
            self.stop(f"{len(self._strikes)} cases in a row got no answer. {error}")


def _back_off(failures: int) -> float:
    """Doubling waits, spread out so that requests which failed together do not return together."""
    return min(_FIRST_WAIT * 2.0 ** min(failures - 1, 10), _LONGEST_WAIT) * random.uniform(0.5, 1)
