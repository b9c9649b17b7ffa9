"""What requests cost, and keeping a run within `--max-cost`."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

from bnevals_core.generation.retry import NotAskedError
from bnevals_core.model.conversation import Turn, Usage
from bnevals_core.model.result import Attempt, is_draw
from bnevals_core.runs.models import LiveModel
from bnevals_core.runs.plan import Plan
from bnevals_core.store.lines import SampleLog
from bnevals_core.store.run import ModelEntry
from bnevals_core.support.urls import is_loopback

Price = Callable[[Usage, str | None], float]
"""US dollars for some tokens, given the model that answered if the response names it."""


def guess_tokens(text: str) -> int:
    """A rough count, on the high side: JSON and markup take more tokens than prose."""
    return len(text) // 3 + 1


def _input_parts(usage: Usage) -> tuple[int, int, int]:
    """The input tokens that the cache had no part in, those read from it, and those written to it."""
    read = min(usage.cached_tokens, usage.input_tokens)
    written = min(usage.cache_write_tokens, usage.input_tokens - read)
    return usage.input_tokens - read - written, read, written


def _from_rates(rates: tuple[float, ...], usage: Usage, _: str | None) -> float:
    # A rate for the cache that is not given is that of other input.
    for_input, for_output, for_reads, for_writes, *_rest = (*rates, rates[0], rates[0])
    plain, read, written = _input_parts(usage)
    return (plain * for_input + read * for_reads + written * for_writes + usage.output_tokens * for_output) / 1e6


def _listed(model: ModelEntry, name: str, usage: Usage) -> float | None:
    import genai_prices

    _, read, written = _input_parts(usage)
    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
    with suppress(LookupError):
        price = genai_prices.calc_price(tokens, name, provider_id=model.provider)
        # The table matches names loosely, and would charge any openaiCompatible host at OpenAI's rates.
        if price.provider.id == model.provider:
            return float(price.total_price)
    with suppress(LookupError):
        if model.endpoint:
            return float(genai_prices.calc_price(tokens, name, provider_api_url=model.endpoint).total_price)
    return None


def _from_table(model: ModelEntry, usage: Usage, answered_by: str | None) -> float:
    # A retired name can be answered, and billed, by its successor.
    return (answered_by and _listed(model, answered_by, usage)) or _listed(model, model.name, usage) or 0.0


def price_for(live: LiveModel, plan: Plan) -> Price | None:
    """The model's price, or None where it is unknown."""
    model, provider = live.entry, live.provider
    if rates := next((plan.prices[name] for name in live.names if name in plan.prices), None):
        return partial(_from_rates, rates)
    if provider.is_free:
        return lambda *_: 0.0
    # The table is slow to import and lists no server on this machine. Nor need one be free: it may be a proxy.
    local = is_loopback(model.endpoint or "") and not provider.needs_key
    return None if local or _listed(model, model.name, Usage()) is None else partial(_from_table, model)


def is_uncounted(made: Attempt) -> bool:
    """Whether the model may have written more than we were told."""
    return made.is_doubtful and made.cause in ("fault", "in_flight") and not made.usage.output_tokens


def lacks_count(turn: Turn) -> bool:
    """The same for a turn. A server that reports the model's fault as an error gives no count, and may still bill."""
    is_bare_refusal = turn.stop == "refusal" and turn.usage.input_tokens and not turn.text
    return is_draw(turn) and not (turn.usage.output_tokens or is_bare_refusal)


class Budget:
    """Lets a request start only while money is left, counting that which requests in flight may yet spend."""

    def __init__(self, limit: float | None) -> None:
        self.spent = 0.0
        self._guessed = 0.0
        self._limit = limit
        self._reserved: list[float] = []
        self._settled = asyncio.Event()

    @asynccontextmanager
    async def reserve(self, at_worst: float) -> AsyncIterator[None]:
        """Set aside the most that a request can cost. Earlier ones are no guide, since the short replies come first."""
        if self._limit is None or not at_worst:
            yield
            return
        while self.spent < self._limit <= self.spent + sum(self._reserved):
            self._settled.clear()
            await self._settled.wait()
        if self.spent >= self._limit:
            guess = f", counting ${self._guessed:,.2f} for requests without a count of tokens"
            raise NotAskedError(
                f"The run reached --max-cost {self._limit:g}{guess if self._guessed else ''}. Raise it to go on."
            )
        self._reserved.append(at_worst)
        try:
            yield
        finally:
            self._reserved.remove(at_worst)
            self._settled.set()

    def count_unpriced(self, log: SampleLog, price: Price, at_worst: float) -> None:
        """Count a sample's stored requests that have no cost: an earlier command had no price, or no count came."""
        for said in log.exchanges:
            if lacks_count(said.turn):
                self.assume(at_worst)
            elif said.cost is None:
                self.spent += price(said.turn.usage, said.turn.model)
        self.assume(at_worst * sum(map(is_uncounted, log.attempts)))

    def assume(self, at_worst: float) -> None:
        """Count a request that may have been billed, though its tokens are unknown."""
        self.spent += at_worst
        self._guessed += at_worst
