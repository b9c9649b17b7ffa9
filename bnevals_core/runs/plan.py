"""What to run. The fields are the options of `bn-evals run`, and the keys of its config file."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    Tag,
    field_validator,
    model_validator,
)

from bnevals_core.model.arm import CONTROLS, PLAIN, TOOLS
from bnevals_core.model.framework import BASENATIVE, Framework
from bnevals_core.model.sandboxes import Isolation, SandboxName, short_name
from bnevals_core.plugins import loader
from bnevals_core.support.values import Value


def _checked_name(name: str) -> str:
    # To Python, no space but the plain one is printable, nor are the joiners in emoji and in Persian.
    visible = re.sub("[\u200c\u200d]", "", unicodedata.normalize("NFKC", name))
    if not (visible.isprintable() and re.fullmatch(r"\S(.{0,198}\S)?", name)):
        raise ValueError("should be one line of 1 to 200 visible characters, with no space at either end")
    return name


def _checked_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise ValueError("should be a path")
    return Path(path)


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a whole number")
    return value


def _shape(value: object) -> str:
    """Which side of a union a value is meant for, so that a mistake is reported once."""
    return "(many)" if isinstance(value, Mapping | Value) else "(one)"


_ONE, _MANY, _BY_SHAPE = Tag("(one)"), Tag("(many)"), Discriminator(_shape)
SHAPES = (_ONE.tag, _MANY.tag)
"""Pydantic puts these into the location of an error, where they mean nothing to a user."""

EVERY_ARM = "*"
EMPTY_GATE = "is an empty gate, which nothing could fail. Name an arm, or leave it out"

Name = Annotated[str, AfterValidator(_checked_name)]
Location = Annotated[str | Path, PlainValidator(_checked_path, json_schema_input_type=str)]
Count = Annotated[PositiveInt, BeforeValidator(_not_boolean)]
Share = Annotated[float, Field(ge=0, le=1)]
Lift = Annotated[float, Field(ge=-1, le=1)]
# A config file's schema must also take the words that stand for these.
_Framework = Annotated[Framework, BeforeValidator(lambda given: given, json_schema_input_type=Framework | str)]
_Sandbox = Annotated[
    SandboxName, BeforeValidator(short_name, json_schema_input_type=SandboxName | Literal["bubblewrap"])
]


def limits_by_arm(gate: float | Mapping[str, float] | None) -> Mapping[str, float]:
    """A gate's limit for each arm that it names, and under `EVERY_ARM` for the others."""
    return gate if isinstance(gate, Mapping) else {} if gate is None else {EVERY_ARM: gate}


class _Settings(Value):
    # Models and URLs can hold credentials, so neither a repr nor an error shows them.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class ModelSpec(_Settings):
    """A model with a label or options of its own."""

    model: str = Field(repr=False, description="provider:model, or provider:model@URL.")
    label: Name | None = Field(default=None, description="Its name in every table. One model may have several.")
    options: dict[str, Any] = Field(default={}, repr=False, description="The provider's options, for this model alone.")


class ArmSpec(_Settings):
    """An arm. A name alone is a built-in one: plain, tools, checkers, reference, react, vue or vanilla."""

    name: Name = Field(pattern=r"^[^,=]*$")
    framework: _Framework | None = Field(
        default=None, description="What apps are written in: react, vue, vanilla, or a name with npm packages."
    )
    docs: Location | None = Field(default=None, description="A text file that goes before every prompt.")
    server: str | None = Field(default=None, description="The command of a stdio MCP server, run in the sandbox.")
    folder: Location | None = Field(
        default=None, description="The folder of which the server gets a copy. By default its script's project."
    )
    mounts: Sequence[Location] = Field(default=(), description="More folders that the server's code needs.")
    fixtures: Sequence[Location] = Field(default=(), description="Files or folders for the server to work on.")
    env: Mapping[str, str] = Field(default={}, repr=False, description="The server's environment variables.")
    tools: Sequence[str] | None = Field(
        default=None, min_length=1, description="Which of the server's tools to offer, or with none, of the engine's."
    )
    hint: str | None = Field(default=None, description="The sentence that tells the model of the tools.")
    _base: Path = PrivateAttr(default=Path())

    @property
    def is_control(self) -> bool:
        """Whether it asks in another framework than BaseNative."""
        return self.name in CONTROLS or self.framework not in (None, BASENATIVE)

    @property
    def base(self) -> Path:
        """Where the paths in the server's command start: the config file's folder, or else the current one."""
        return self._base

    def starting_at(self, base: Path) -> Self:
        """The arm as a config file in the folder `base` means it."""
        paths = {
            "docs": self.docs and base / self.docs,
            "folder": self.folder and base / self.folder,
            "mounts": [base / path for path in self.mounts],
            "fixtures": [base / path for path in self.fixtures],
        }
        moved = self.model_copy(update={name: paths[name] for name in paths.keys() & self.model_fields_set})
        moved._base = base
        return moved


class Plan(_Settings):
    """What to run. Only `models` is needed."""

    models: Sequence[Annotated[Annotated[str, _ONE] | Annotated[ModelSpec, _MANY], _BY_SHAPE]] = Field(
        min_length=1, repr=False
    )
    arms: Sequence[Annotated[Annotated[str, _ONE] | Annotated[ArmSpec, _MANY], _BY_SHAPE]] = ()
    """The first that is no control is the baseline. By default plain and tools."""
    mcp_delta: bool = True
    """False is short for the arm plain alone."""

    corpus: Location = Path("prompts")
    fixtures: Location | None = None
    allow_generated: bool = False
    kind: Literal["template", "app"] | None = None
    tiers: Sequence[str] = []
    cases: Sequence[str] = []
    """Globs on case ids."""
    shard: tuple[PositiveInt, PositiveInt] | None = None

    samples: Count = 1
    max_tool_rounds: Count = 8
    max_tokens: Count | None = None
    temperature: NonNegativeFloat | None = None
    seed: int | None = None
    provider_flags: Mapping[str, Any] = Field(default={}, repr=False)
    """The flags that providers add to a run. Each can also be given as if it were a field."""
    options: Mapping[str, Mapping[str, Any]] = Field(default={}, repr=False)
    """Providers' own options, by provider and field."""

    concurrency: Count | None = None
    timeout: PositiveFloat | None = None
    retries: NonNegativeInt = 5
    max_cost: PositiveFloat | None = None
    prices: Mapping[str, Annotated[tuple[NonNegativeFloat, ...], Field(min_length=2, max_length=4)]] = {}
    """US dollars per million tokens, by label or `provider:model`: input, output, and perhaps cache read and write."""

    min_pass_rate: Annotated[Annotated[Share, _ONE] | Annotated[Mapping[str, Share], _MANY], _BY_SHAPE] | None = None
    """A gate for every arm, or one for each arm that it names. The name `*` stands for the others."""
    min_lift: Annotated[Annotated[Lift, _ONE] | Annotated[Mapping[str, Lift], _MANY], _BY_SHAPE] | None = None
    must_help: Sequence[str] = []
    """The arms whose verdict must be `helps`."""

    run_dir: Location | None = None
    out: Sequence[Location] = []
    reveal_hidden: bool = False
    """The reports also hold the data, expectations and output of hidden variants."""
    sandbox: _Sandbox | None = None
    isolation: Isolation = "realm"
    engine: str | None = None
    dom: Literal["auto", "browser"] = "auto"
    screenshots: bool = False

    @model_validator(mode="before")
    @classmethod
    def _gather_provider_flags(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.keys() <= cls.model_fields.keys():
            return data
        names = loader.flags().keys() - cls.model_fields.keys()
        flags = {name: value for name, value in data.items() if name in names and value is not None}
        fields = {name: value for name, value in data.items() if name not in names}
        return fields | {"provider_flags": dict(fields.get("provider_flags", {})) | flags}

    @field_validator("models", "arms", "tiers", "cases", "must_help", "out", mode="before")
    @classmethod
    def _is_a_list(cls, value: object) -> object:
        if not isinstance(value, Iterable) or isinstance(value, str | Mapping):
            raise ValueError("should be a list, [...]")
        return list(value)

    @field_validator("min_pass_rate", "min_lift")
    @classmethod
    def _is_not_empty(cls, gate: object) -> object:
        if gate == {}:
            raise ValueError(EMPTY_GATE)
        return gate

    @field_validator("shard")
    @classmethod
    def _is_one_of_the_shards(cls, shard: tuple[int, int] | None) -> tuple[int, int] | None:
        if shard and shard[0] > shard[1]:
            raise ValueError("I must be from 1 to N")
        return shard

    @model_validator(mode="after")
    def _chooses_arms_one_way(self) -> Self:
        if self.arms and not self.mcp_delta:
            raise ValueError("--no-mcp-delta is short for --arms plain, so give only one of the two")
        return self

    @property
    def model_specs(self) -> list[ModelSpec]:
        return [ModelSpec(model=model) if isinstance(model, str) else model for model in self.models]

    @property
    def arm_specs(self) -> list[ArmSpec]:
        """The arms to ask in, the default ones included."""
        arms = self.arms or ([PLAIN, TOOLS] if self.mcp_delta else [PLAIN])
        return [ArmSpec.model_construct(name=arm) if isinstance(arm, str) else arm for arm in arms]

    @property
    def has_gate(self) -> bool:
        return self.min_pass_rate is not None or self.min_lift is not None or bool(self.must_help)
