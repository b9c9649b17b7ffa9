"""The contract of a provider plugin."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import ConfigDict

from bnevals_core.generation.conversation import Conversation, Tool, Turn
from bnevals_core.values import Value


class ProviderOptions(Value):
    """What every provider is told. A subclass adds its own fields, set with `--option PROVIDER.FIELD=VALUE`."""

    model_config = ConfigDict(extra="forbid")

    max_tokens: int = 16000
    temperature: float | None = None
    seed: int | None = None
    timeout: float = 600
    """Seconds for one request."""


class ModelInfo(Value):
    """What a preflight learned."""

    supports_tools: bool = True
    digest: str | None = None
    """Identifies the weights, where the server tells. One table never mixes two digests of a model."""
    details: dict[str, Any] = {}


class Provider(ABC):
    """One model at one service. The tool loop, retries, the journal and redaction are the core's."""

    name: ClassVar[str]
    """What precedes the colon in `--models`."""
    key_name: ClassVar[str | None] = None
    """The environment variable that holds the key."""
    Options: ClassVar[type[ProviderOptions]] = ProviderOptions
    default_concurrency: ClassVar[int] = 8
    shares_hardware: ClassVar[bool] = False
    """Whether models at one endpoint must run in turn."""

    def __init__(self, model: str, options: Any, key: str | None = None) -> None:
        """`options` is an instance of `Options`. Nothing is contacted yet."""
        self.model = model
        self.options = options
        self.key = key

    @property
    def endpoint(self) -> str | None:
        """The URL that requests go to. The core removes credentials before it shows or stores it."""
        return None

    @property
    def needs_key(self) -> bool:
        """Whether a run is refused without the key."""
        return self.key_name is not None

    async def preflight(self) -> ModelInfo:
        """Check, at no cost, that the model can be asked. Raise a `ProviderError` that says what to do if not."""
        return ModelInfo()

    @abstractmethod
    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        """Make one request, once. Raise `TemporaryError` or `FinalError` when there is no turn to return."""

    async def aclose(self) -> None:  # noqa: B027
        """Release connections."""
