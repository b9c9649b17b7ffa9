"""The one way to a model: how many requests at once, when to ask again, and when to give up on it."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from bnevals_core.model.conversation import Conversation, Tool, Turn
from bnevals_core.plugins.provider import Provider
from bnevals_core.support.errors import FinalError, ModelUnavailableError, ProviderError, TemporaryError

_FIRST_WAIT = 0.5
_LONGEST_WAIT = 30
_LONGEST_PAUSE = 300
# A model is given up at this many strikes with no answer in between. Each lost case is one, so that a few cases which
# a service chokes on do not stop the rest. A time-out is slow, and counts for more.
_STRIKES = 8
_TIMEOUT_STRIKES = 3


class NotAskedError(ProviderError):
    """The request was never sent, because the model or the run has been stopped."""


class Requester:
    """Sends one model's requests."""

    def __init__(self, provider: Provider, concurrency: int, retries: int, tell: Callable[[str], None]) -> None:
        self._provider = provider
        self._retries = retries
        self._tell = tell
        self._slots = asyncio.Semaphore(concurrency)
        self._entrance = asyncio.Lock()
        self._paused_until = 0.0
        self._answers = 0
        self._strikes: dict[str, int] = {}
        self._stopped = asyncio.Event()
        self._why_stopped = ""

    @asynccontextmanager
    async def slot(self, *, opening: bool) -> AsyncIterator[None]:
        """A place to ask from. Conversations under way go before new ones, which keeps a server's prompt cache warm."""
        if opening:
            async with self._entrance:
                await self._slots.acquire()
        else:
            await self._slots.acquire()
        try:
            yield
        finally:
            self._slots.release()

    async def ask(self, conversation: Conversation, tools: Sequence[Tool]) -> tuple[Turn, float]:
        """The model's turn, and the seconds that the request took. The caller holds a slot."""
        attempts = failures = timeouts = 0
        wait = 0.0
        answers_at_first = answers_at_last = self._answers
        while True:
            await self._wait_until(time.monotonic() + wait)
            attempts += 1
            started = time.monotonic()
            try:
                turn = await self._request(conversation, tools)
            except ModelUnavailableError as error:
                self.stop(str(error))
                raise
            except TemporaryError as error:
                timeouts += time.monotonic() - started >= 0.95 * self._provider.options.timeout
                # Losing the race for a rate limit that others are getting through is no sign of trouble.
                failures += not (error.retry_after and self._answers > answers_at_last)
                answers_at_last = self._answers
                self._pause(error)
                # A service that names the wait knows better than our doubling.
                wait = _back_off(failures if error.retry_after is None else 1)
                if failures > (min(self._retries, 1) if self._strikes or timeouts else self._retries):
                    if self._answers == answers_at_first:
                        self._strike(conversation.case_id, _TIMEOUT_STRIKES if timeouts else 1, error)
                    raise FinalError(f"{error} (attempts: {attempts})") from error
                if attempts == 1:
                    self._tell(f"asking again after: {error}")
            else:
                self._answers += 1
                self._strikes.clear()
                return turn, time.monotonic() - started

    async def _request(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        # The clock starts here, so time in our own queue is not charged to the request.
        timeout = self._provider.options.timeout
        try:
            async with asyncio.timeout(timeout):
                turn = await self._provider.complete(conversation, tools)
        except TimeoutError:
            raise TemporaryError(f"No answer within {timeout:g} s. Raise --timeout.") from None
        except ProviderError:
            raise
        except (Exception, SystemExit) as error:
            raise FinalError(f"The {self._provider.name} provider failed: {type(error).__name__}: {error}") from error
        if not isinstance(turn, Turn):
            raise FinalError(f"The {self._provider.name} provider returned {type(turn).__name__}, not a Turn.")
        return turn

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

    def stop(self, why: str) -> None:
        """Send no more requests."""
        if not self._stopped.is_set():
            self._why_stopped = why
            self._stopped.set()
            self._tell(f"stopped: {why}")


def _back_off(failures: int) -> float:
    """Doubling waits, spread out so that requests which failed together do not return together."""
    return min(_FIRST_WAIT * 2.0 ** min(failures - 1, 10), _LONGEST_WAIT) * random.uniform(0.5, 1)
