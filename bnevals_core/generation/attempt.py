"""One request to a model, made once and bounded in time. Whether to ask again is for the caller to decide."""

from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from types import TracebackType
from typing import Self

from bnevals_core.generation.offer import Offer
from bnevals_core.model.conversation import Conversation, Message, Tool, ToolResults, Turn
from bnevals_core.plugins.provider import Provider
from bnevals_core.support.errors import FinalError, ProviderError, TimedOutError
from bnevals_core.support.files import to_json
from bnevals_core.support.usage import Usage

MOST_TIMEOUTS = 20
"""A whole reply may last this many times the longest silence, so that an endless trickle ends."""
MAX_REQUEST_CHARACTERS = 8_000_000
"""About two million tokens."""

Complete = Callable[[Conversation, Sequence[Tool]], Awaitable[Turn]]

_current: ContextVar["Watch | Relay | None"] = ContextVar("watch", default=None)


class Watch:
    """Ends a request that falls silent or never ends. Once tokens are reported, any error is doubtful and has them."""

    def __init__(self, silence: float, advice: Callable[[], str], *, longest: float) -> None:
        # Every command imports the providers, and most never start an event loop.
        import asyncio

        self.usage: Usage | None = None
        self._silence = silence
        self._longest = longest
        self._advice = advice
        self._timeout = asyncio.timeout(None)
        self._loop = asyncio.get_running_loop()
        self._heard = self._loop.time()
        self._end = self._heard + longest
        self._outer = _current.get()

    @classmethod
    def of(cls, provider: Provider) -> Self:
        """The watch over one of a provider's requests to its model."""
        timeout = provider.options.timeout
        return cls(timeout, lambda: f"Raise {provider.setting('timeout')}.", longest=MOST_TIMEOUTS * timeout)

    async def __aenter__(self) -> None:
        await self._timeout.__aenter__()
        # In this order, or the alarm's context and the watch would keep each other alive.
        self._alarm = self._loop.call_later(self._silence, self._check)
        self._token = _current.set(self)

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._alarm.cancel()
        _current.reset(self._token)
        if isinstance(error, ProviderError) and self.usage:
            error.doubtful = True
            error.usage = self.usage if error.usage in (None, Usage()) else error.usage
        try:
            await self._timeout.__aexit__(kind, error, trace)
        except TimeoutError:
            problem = f"Nothing came for {self._silence:g} s."
            if self._end < self._heard + self._silence:
                problem = f"The reply had not ended after {self._longest:g} s."
            raise TimedOutError(f"{problem} {self._advice()}", usage=self.usage) from None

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


class Relay:
    """For a task that outlasts its requests: passes what it reports to the watch of the one that is under way."""

    _watch: "Watch | Relay | None" = None

    def listen(self) -> None:
        """Call this in the task."""
        _current.set(self)

    def follow(self) -> None:
        """Call this in each request."""
        self._watch = _current.get()

    def hear(self, usage: Usage | None) -> None:
        if self._watch:
            self._watch.hear(usage)


def still_answering(usage: Usage | None = None) -> None:
    """For a provider that streams: a part of the reply has come. `usage` is all that the request has spent so far."""
    if watch := _current.get():
        watch.hear(usage)


async def attempt(
    provider: Provider, conversation: Conversation, tools: Sequence[Tool], complete: Complete | None = None
) -> Turn:
    """The model's next turn. Any fault that is not the model's, even a plugin's bug, is a `ProviderError`.

    For an agent, its session's `complete` takes the place of the provider's.
    """
    if sum(map(_size, conversation.messages)) > MAX_REQUEST_CHARACTERS:
        # The model's own calls made it so long. As an error, it would drop out of the arm with tools alone.
        return Turn(stop="context", stop_detail=f"the conversation has over {MAX_REQUEST_CHARACTERS:,} characters")
    offer = Offer(tools)
    async with Watch.of(provider):
        try:
            turn = await (complete or provider.complete)(offer.outward(conversation), offer.tools)
        except ProviderError:
            raise
        except TimeoutError as error:
            raise TimedOutError(f"The {provider.name} provider timed out. {error}".strip()) from error
        except (Exception, SystemExit) as error:
            raise FinalError(f"The {provider.name} provider failed: {type(error).__name__}: {error}") from error
        if not isinstance(turn, Turn):
            raise FinalError(f"The {provider.name} provider returned {type(turn).__name__}, not a Turn.")
        return offer.inward(turn.storable())


def _size(message: Message) -> int:
    if isinstance(message, ToolResults):
        return sum(len(result.text) for result in message.results)
    return len(to_json(message.raw)) if isinstance(message, Turn) and message.raw else len(message.text)
