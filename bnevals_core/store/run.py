"""What a run stores, and all that a report may read."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bnevals_core.model.arm import Arm
from bnevals_core.model.identity import EngineInfo, SandboxInfo
from bnevals_core.model.result import Result
from bnevals_core.support.values import Value

FORMAT = 2


class ModelEntry(Value):
    """A model as it was asked. It holds no credentials."""

    label: str
    provider: str
    name: str
    endpoint: str | None = None
    digest: str | None = None
    options: dict[str, Any] = {}
    details: dict[str, Any] = {}


class Manifest(Value):
    """What a run set out to do: every model is asked every case of `case_ids`, in every arm, `samples` times."""

    format: int = FORMAT
    created: str
    version: str
    """Of bn-evals."""
    engine: EngineInfo
    tools_engine: EngineInfo | None = None
    """The engine that answered the tool calls, if `rescore` has since scored with another."""
    sandbox: SandboxInfo
    models: list[ModelEntry]
    arms: list[Arm]
    """The first is the baseline of every lift."""
    samples: int
    max_tool_rounds: int
    corpus_digest: str
    case_ids: list[str]
    """The cases that the filters chose, before sharding."""
    shard: tuple[int, int] | None = None
    """(I, N), from 1: this run asks only `case_ids[I - 1 :: N]`."""
    demonstration: bool = False
    """The corpus holds model-written cases."""

    @property
    def asked_ids(self) -> list[str]:
        """The cases that this run asks."""
        return self.case_ids[self.shard[0] - 1 :: self.shard[1]] if self.shard else self.case_ids

    @property
    def has_tools(self) -> bool:
        return any(arm.tools for arm in self.arms)

    def arm(self, name: str) -> Arm:
        """The arm called `name`."""
        return next(arm for arm in self.arms if arm.name == name)


@dataclass(frozen=True)
class Run:
    """A run as it stands."""

    manifest: Manifest
    cases: dict[str, dict[str, Any]]
    """The whole corpus by id, as plain data, so that reading a run needs no plugin."""
    results: Sequence[Result]
    """Exactly one for each model, arm, asked case and sample, in that order. One not yet answered is an error."""
    folder: Path | None = None
    """Where it is stored."""
