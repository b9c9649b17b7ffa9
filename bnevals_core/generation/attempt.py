"""One request to a model, made once and bounded in time. Whether to ask again is for the caller to decide."""

import asyncio
from collections.abc import Sequence
from contextvars import ContextVar
from types import TracebackType

from bnevals_core.model.conversation import Conversation, Tool, Turn
from bnevals_core.plugins.provider import Provider
from bnevals_core.support.errors import FinalError, ProviderError, TimedOutError
from bnevals_core.support.usage import Usage

MOST_TIMEOUTS = 20
"""A whole reply may last this many times the longest silence, so that an endless trickle ends."""

_current: ContextVar["Watch | None"] = ContextVar("watch", default=None)


class Watch:
    """Ends a request that falls silent or never ends, and gives any error the tokens reported so far."""

    def __init__(self, silence: float, advice: str = "") -> None:
        self.usage: Usage | None = None
        self._silence = silence
        self._advice = advice
        self._timeout = asyncio.timeout(None)
        self._loop = asyncio.get_running_loop()
        self._heard = self._loop.time()
        self._end = self._heard + MOST_TIMEOUTS * silence
        self._outer = _current.get()

    async def __aenter__(self) -> None:
        await self._timeout.__aenter__()
        self._token = _current.set(self)
        self._alarm = self._loop.call_later(self._silence, self._check)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._alarm.cancel()
        _current.reset(self._token)
        if isinstance(error, ProviderError):
            error.usage = error.usage or self.usage
        try:
            await self._timeout.__aexit__(kind, error, trace)
        except TimeoutError:
            problem = f"Nothing came for {self._silence:g} s."
            if self._end < self._heard + self._silence:
                problem = f"The reply had not ended after {MOST_TIMEOUTS * self._silence:g} s."
            raise TimedOutError(f"{problem} {self._advice}".strip(), usage=self.usage) from None

    def hear(self, usage: Usage | None) -> None:
        self._heard = self._loop.time()
        self.usage = usage or self.usage
        if self._outer:
            self._outer.hear(usage)

    def _check(self) -> None:
        # Moving the alarm only when it rings is cheaper than moving it for every token.
        due = min(self._heard + self._silence, self._end)
        if due > self._loop.time():
            self._alarm = self._loop.call_at(due, self._check)
        else:
            self._timeout.reschedule(due)


def still_answering(usage: Usage | None = None) -> None:
    """For a provider that streams: a part of the reply has come. `usage` is all that the request has spent so far."""
    if watch := _current.get():
        watch.hear(usage)


async def attempt(provider: Provider, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
    """The model's next turn. Any fault that is not the model's, even a plugin's bug, is a `ProviderError`."""
    async with Watch(provider.options.timeout, f"Raise {provider.setting('timeout')}."):
        try:
            turn = await provider.complete(conversation, tools)
        except ProviderError:
            raise
        except TimeoutError as error:
            raise TimedOutError(f"The {provider.name} provider timed out. {error}".strip()) from error
        except (Exception, SystemExit) as error:
            raise FinalError(f"The {provider.name} provider failed: {type(error).__name__}: {error}") from error
        if not isinstance(turn, Turn):
            raise FinalError(f"The {provider.name} provider returned {type(turn).__name__}, not a Turn.")
        return turn
