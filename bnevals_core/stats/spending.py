"""Requests, tokens and dollars, sorted by how each request ended."""

from array import array
from collections.abc import Iterable
from math import fsum
from typing import Literal, get_args

from bnevals_core.model.conversation import Usage
from bnevals_core.model.result import Result
from bnevals_core.support.values import Value

AttemptKind = Literal["answered", "model_fault", "doubtful", "not_served"]
ATTEMPT_KINDS: tuple[AttemptKind, ...] = get_args(AttemptKind)


class Spending(Value):
    """What some requests took."""

    requests: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost: float | None
    """In US dollars. None unless every request that used tokens has a known price."""


class _Meter:
    def __init__(self) -> None:
        self.requests = self.input_tokens = self.output_tokens = self.cached_tokens = self.unpriced = 0
        self.prices = array("d")

    def add(self, usage: Usage, cost: float | None) -> None:
        self.requests += 1
        self.input_tokens += usage.input_tokens
        self.output_tokens += usage.output_tokens
        self.cached_tokens += usage.cached_tokens
        if cost is None:
            self.unpriced += 1
        else:
            self.prices.append(cost)


class Ledger:
    """Adds up every request that was made for some results."""

    def __init__(self) -> None:
        self._meters = {kind: _Meter() for kind in ATTEMPT_KINDS}
        self._has_unreported = False

    def add(self, result: Result) -> None:
        last_is_fault = result.score is not None and result.score.failed_at == "generate"
        for number, step in enumerate(result.exchanges, 1):
            is_fault = last_is_fault and number == len(result.exchanges)
            self._meters["model_fault" if is_fault else "answered"].add(step.turn.usage, step.cost)
        for attempt in result.attempts:
            if attempt.cause == "unscored":
                continue
            is_unreported = attempt.cost is None and not attempt.usage.input_tokens and not attempt.usage.output_tokens
            self._meters[attempt.kind].add(attempt.usage, 0 if is_unreported else attempt.cost)
            self._has_unreported |= is_unreported and attempt.kind == "doubtful"

    def by_kind(self) -> dict[AttemptKind, Spending]:
        """A doubtful attempt that reported no tokens may still be billed. It adds nothing to the total."""
        kinds = {kind: _sum([meter]) for kind, meter in self._meters.items()}
        if self._has_unreported:
            kinds["doubtful"] = kinds["doubtful"].model_copy(update={"cost": None})
        return kinds

    def total(self) -> Spending:
        """Without the requests that were not served, which drew nothing and cost nothing."""
        return _sum(meter for kind, meter in self._meters.items() if kind != "not_served")


def _sum(meters: Iterable[_Meter]) -> Spending:
    used = [meter for meter in meters if meter.requests]
    is_priced = used and not any(meter.unpriced for meter in used)
    return Spending(
        requests=sum(meter.requests for meter in used),
        input_tokens=sum(meter.input_tokens for meter in used),
        output_tokens=sum(meter.output_tokens for meter in used),
        cached_tokens=sum(meter.cached_tokens for meter in used),
        cost=fsum(price for meter in used for price in meter.prices) if is_priced else None,
    )


def spending(result: Result) -> Spending:
    """What one sample took."""
    ledger = Ledger()
    ledger.add(result)
    return ledger.total()
