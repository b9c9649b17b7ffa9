"""What to run. The fields are the options of `bn-evals run`."""

from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from bnevals_core.model.arm import PLAIN, TOOLS
from bnevals_core.model.sandboxes import Isolation, SandboxName
from bnevals_core.support.values import Value


class Plan(Value):
    """What to run. Only `models` is needed."""

    # Models and URLs can hold credentials, so neither a repr nor an error shows them.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    models: list[str] = Field(min_length=1, repr=False)
    """Each is `provider:model`, or `provider:model@URL`."""
    corpus: Path = Path("prompts")
    fixtures: Path | None = None
    allow_generated: bool = False
    tiers: list[str] = []
    cases: list[str] = []
    """Globs on case ids."""
    shard: tuple[PositiveInt, PositiveInt] | None = None

    mcp_delta: bool = True
    """Whether to ask with tools too."""
    samples: PositiveInt = 1
    max_tool_rounds: PositiveInt = 8
    max_tokens: PositiveInt | None = None
    temperature: NonNegativeFloat | None = None
    seed: int | None = None
    num_ctx: PositiveInt | None = None
    ollama_url: str | None = Field(None, repr=False)
    base_url: str | None = Field(None, repr=False)
    options: dict[str, dict[str, Any]] = Field({}, repr=False)
    """Providers' own options, by provider and field."""

    concurrency: PositiveInt | None = None
    timeout: PositiveFloat | None = None
    retries: NonNegativeInt = 5
    max_cost: PositiveFloat | None = None
    prices: dict[str, tuple[NonNegativeFloat, NonNegativeFloat]] = {}
    """US dollars per million input and output tokens, by `provider:model`."""

    run_dir: Path | None = None
    out: list[Path] = []
    sandbox: SandboxName | None = None
    isolation: Isolation = "realm"
    engine: str | None = None

    @field_validator("shard")
    @classmethod
    def _is_one_of_the_shards(cls, shard: tuple[int, int] | None) -> tuple[int, int] | None:
        if shard and shard[0] > shard[1]:
            raise ValueError("I must be from 1 to N")
        return shard

    @property
    def arms(self) -> list[str]:
        """The arms' names."""
        return [PLAIN, TOOLS] if self.mcp_delta else [PLAIN]
