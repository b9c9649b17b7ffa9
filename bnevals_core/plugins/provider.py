"""The contract of a provider plugin."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import ConfigDict, Field

from bnevals_core.model.conversation import Conversation, Tool, Turn
from bnevals_core.support.values import Value


class ProviderOptions(Value):
    """What every provider is told. A subclass adds its own fields, set with `--option PROVIDER.FIELD=VALUE`."""

    model_config = ConfigDict(extra="forbid", validate_default=True, allow_inf_nan=False, hide_input_in_errors=True)

    max_tokens: int = Field(default=16000, gt=0)
    temperature: float | None = Field(default=None, ge=0)
    seed: int | None = None
    timeout: float = Field(default=600, gt=0)
    """The longest silence, in seconds. For a provider that does not stream, that is the whole request."""

    def seed_for(self, conversation: Conversation) -> int | None:
        """The seed to send. Each sample has its own, or they would all be the same answer."""
        return None if self.seed is None else self.seed + conversation.sample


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
    shares_hardware: bool = False
    """Whether models at one endpoint must run in turn. A preflight may set it on the instance."""
    run_options: ClassVar[Mapping[str, str]] = {}
    """Flags that it adds to a run, each with the option that it sets: `{"acme_url": "base_url"}` adds `--acme-url`."""
    private_options: ClassVar[frozenset[str]] = frozenset()
    """Options that tell of this machine, such as a folder. A published report leaves them out."""
    is_recording: ClassVar[bool] = False
    """Whether it plays stored turns. Reports then say that no model was asked."""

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

    @property
    def is_free(self) -> bool:
        """Whether requests are known to cost nothing. It is read after the preflight."""
        return self.shares_hardware or self.is_recording

    @classmethod
    def setting(cls, option: str, value: object = None) -> str:
        """How a user sets one of `Options`, for a message: `--max-tokens 4096`, or `--option acme.effort=low`."""
        fields = {name: name for name in ProviderOptions.model_fields}
        fields |= {own: field for field, own in cls.run_options.items()}
        if option in fields:
            return f"--{fields[option].replace('_', '-')}" + ("" if value is None else f" {value}")
        return f"--option {cls.name}.{option}" + ("" if value is None else f"={value}")

    async def preflight(self) -> ModelInfo:
        """Check, at no cost, that the model can be asked. Raise a `ProviderError` that says what to do if not."""
        return ModelInfo()

    @abstractmethod
    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        """Make one request, once. Raise `TemporaryError` or `FinalError` when there is no turn to return."""

    async def describe_server(self) -> str | None:
        """For `doctor`, which gives an empty model name: a line on a local server, or a `ProviderError` if it is down.

        None, for a service that is not local, means that nothing was contacted.
        """
        return None

    async def aclose(self) -> None:  # noqa: B027
        """Release connections."""
