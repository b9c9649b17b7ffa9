"""One sample's result, and the key that names it."""

from typing import Literal, NamedTuple

from pydantic import FiniteFloat

from bnevals_core.model.conversation import Exchange, Turn, Usage
from bnevals_core.model.score import Score
from bnevals_core.support.text import excerpt
from bnevals_core.support.values import Value


class Key(NamedTuple):
    """The place of one result in a run."""

    model: str
    arm: str
    id: str
    sample: int

    def __str__(self) -> str:
        return f"{arm_name(excerpt(self.model), excerpt(self.arm))}, case {excerpt(self.id)}, sample {self.sample}"


def arm_name(model: str, arm: str) -> str:
    """A model in an arm, for a sentence."""
    return f"{model} ({arm})"


def is_draw(turn: Turn) -> bool:
    """Whether the model had a go. It had none if the request was refused for its length."""
    return turn.stop != "context" or bool(turn.text or turn.usage.output_tokens)


class Attempt(Value):
    """A request whose outcome is not among the sample's turns. A fault of the model's is a turn, and never this."""

    kind: Literal["not_served", "doubtful"]
    """`doubtful` if the model may have drawn an answer, so that asking again may select good ones."""
    cause: Literal["fault", "in_flight", "replaced", "unscored"] = "fault"
    """A provider's error; a request with no stored outcome; a turn that was replaced or discarded; or an answer that we
    could not score, which alone is no request of its own."""
    message: str
    """It may quote a server, so reports give `fault` and `status` instead."""
    fault: str | None = None
    """The kind of a provider's error, such as `rate_limit`. Runs before format 3 did not keep it."""
    status: int | None = None
    """Of the HTTP response."""
    usage: Usage = Usage()
    cost: FiniteFloat | None = None
    seconds: float = 0
    time: str | None = None
    """When it ended, in ISO 8601."""

    @property
    def is_doubtful(self) -> bool:
        return self.kind == "doubtful"


class Draft(Value):
    """A template that the model gave to a tool, as the scorer sees it."""

    turn: int
    """The index of its exchange."""
    codes: list[str]
    """Of the validator's errors, overruled ones too, since the model saw them."""


Outcome = Literal["pass", "fail", "error"]


class Result(Value):
    """One sample of one case, from one model in one arm."""

    model: str
    arm: str
    tools: bool
    """Whether the arm has tools."""
    id: str
    sample: int
    prompt: str = ""
    """Without the arm's preamble."""
    exchanges: tuple[Exchange, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    """Every other request that was made for this sample, by any command."""
    command: str | None = None
    """When the command began that got the last turn, in ISO 8601. Runs of format 1 did not keep it."""
    score: Score | None = None
    """None for an error."""
    error: str | None = None
    first_draft_drift: list[str] = []
    """Drift in the first template that the model wrote, whether it gave that to a tool or as its answer."""
    drafts: list[Draft] = []
    """One for each call that was run with a template, in order."""

    @property
    def outcome(self) -> Outcome:
        return "error" if self.score is None else "pass" if self.score.passed else "fail"

    @property
    def seconds(self) -> float:
        """How long the model took over its turns."""
        return sum(exchange.seconds for exchange in self.exchanges)

    @property
    def key(self) -> Key:
        return Key(self.model, self.arm, self.id, self.sample)

    @property
    def server_fault(self) -> bool:
        """Whether the arm's server crashed, hung or sent junk. The best case counts such a sample as a pass."""
        return any(answer.server_fault for exchange in self.exchanges for answer in exchange.results)

    @property
    def doubtful(self) -> bool:
        """Whether a draw may have been lost, or a server failed. The strict figures count such a sample as a failure.

        So is one that the model began and that has no score yet: bad drafts take more turns, and meet more outages.
        """
        is_unfinished = self.score is None and any(is_draw(exchange.turn) for exchange in self.exchanges)
        return is_unfinished or self.server_fault or any(attempt.is_doubtful for attempt in self.attempts)
