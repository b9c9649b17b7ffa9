"""What a run stores, and all that a report may read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from bnevals_core.model.arm import Arm
from bnevals_core.model.identity import EngineInfo, SandboxInfo, ScorerInfo
from bnevals_core.model.result import Result
from bnevals_core.plugins import loader
from bnevals_core.store.formats import FORMAT
from bnevals_core.support.values import Value


def now() -> str:
    """The time, as a run stores it. Two such texts compare as their times do."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class ModelEntry(Value):
    """A model as it was asked. It holds no credentials."""

    label: str
    provider: str
    name: str
    endpoint: str | None = None
    digest: str | None = None
    options: dict[str, Any] = {}
    details: dict[str, Any] = {}
    recording: bool = False
    """Its answers were played from a file."""
    agent: str | None = None
    """The version of the agent that ran the model and its tool loop, if one did. Several are joined by commas."""
    private_options: list[str] = []
    """Those that say where it is and not how it answers, which reports leave out."""

    @property
    def spec(self) -> str:
        """What was asked, as `provider:name`. A label is anyone's choice, so reports show this beside it."""
        return f"{self.provider}:{self.name}"

    @property
    def is_relabelled(self) -> bool:
        """Whether the label is a free one."""
        return self.label != self.spec and not self.label.startswith(f"{self.spec}@")

    @property
    def is_mislabelled(self) -> bool:
        """Whether the label reads as the `provider:name` of another model."""
        provider, colon, rest = self.label.partition(":")
        if not (self.is_relabelled and colon and rest[:1].strip()) or self.label.startswith(f"{self.spec} "):
            return False
        providers = {name.casefold() for name in (self.provider, *loader.names("provider"))}
        return provider.strip().casefold() in providers and not self.label.startswith(f"{self.spec},")


class Manifest(Value):
    """What a run set out to do: every model is asked every case of `case_ids`, in every arm, `samples` times."""

    format: int = FORMAT
    created: str
    commands: list[str] = []
    """When the last command that asked began. A merged run has one for each part, and one of format 1 none."""
    version: str
    """Of bn-evals."""
    engine: EngineInfo
    scorer: ScorerInfo | None = None
    """Runs of format 1 did not keep it."""
    sandbox: SandboxInfo
    models: list[ModelEntry]
    arms: list[Arm]
    """The first is the baseline of every lift, and controls come last."""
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

    @property
    def tools_engine(self) -> EngineInfo | None:
        """The engine that answered some arm's tool calls, if another has scored them."""
        return next((arm.engine for arm in self.arms if arm.engine), None)

    def engine_of(self, arm: Arm) -> EngineInfo | None:
        """The engine whose words the model read in this arm, as tools' answers or as the reference."""
        return (arm.engine or self.engine) if arm.is_from_engine else None

    def earlier_command(self, result: Result) -> str | None:
        """When the command began that got this result's answer, if that was not the last one."""
        is_earlier = result.exchanges and self.commands and result.command not in self.commands
        return (result.command or self.created) if is_earlier else None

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
    """Exactly one for each model, arm, asked case and sample, in that order. One not yet answered is an error.

    A stored run reads each from its journal when it is wanted, so keep only what you need of them."""
    folder: Path
    """Where it is stored."""
    replaced: Sequence[Result] = ()
    """Samples that were paid for and are no longer in the table, because a prompt, an arm, a model or the choice of
    cases has changed. They count towards the run's cost and nothing else, so they have no score."""

    def results_of(self, model: str, arm: str) -> Iterator[Result]:
        """The results of the model with this label in one arm. The others are not read."""
        manifest = self.manifest
        labels, arms = [entry.label for entry in manifest.models], [entry.name for entry in manifest.arms]
        each = len(manifest.asked_ids) * manifest.samples
        first = (labels.index(model) * len(arms) + arms.index(arm)) * each
        return (self.results[place] for place in range(first, first + each))
