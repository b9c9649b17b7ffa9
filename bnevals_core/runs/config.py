"""Makes a plan from a config file and the options that win over it."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from bnevals_core.plugins import loader
from bnevals_core.runs.arms import read_text
from bnevals_core.runs.plan import EMPTY_GATE, SHAPES, ArmSpec, ModelSpec, Plan, limits_by_arm
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.text import listed
from bnevals_core.support.validation import problems_of

_TABLES: dict[str, type[BaseModel]] = {"models": ModelSpec, "arms": ArmSpec}

Fields = dict[str, Any]


def load_plan(config: str | os.PathLike[str], **overrides: Any) -> Plan:
    """The plan in a config file. Keywords are fields of `Plan`, and win over the file's. Raises `RefusedError`."""
    return make_plan(Path(config), overrides, {})


def make_plan(config: Path | None, given: Fields, flags: Mapping[str, str]) -> Plan:
    """The plan that `given` and the file amount to. A fault in a given field is named by its flag."""
    stored = _read(config) if config else {}
    try:
        return Plan.model_validate(_merged(stored, given))
    except ValidationError as error:
        raise RefusedError(*_problems(error, flags)) from None


def config_schema() -> dict[str, Any]:
    """The JSON Schema of a config file, for editors."""
    schema = Plan.model_json_schema()
    # The models may come from --models.
    del schema["required"], schema["properties"]["provider_flags"]
    schema["properties"] |= {name: {"description": flag.help} for name, flag in loader.flags().items()}
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        **schema,
        "title": "bn-evals.toml",
        "description": "Any option of `bn-evals run`. Flags win, and paths are relative to this file.",
    }


def _read(config: Path) -> Fields:
    """The file's fields, checked by themselves so that a flag cannot hide a mistake in them."""
    try:
        data = tomllib.loads(read_text(config))
    except (ValueError, RecursionError) as error:
        raise RefusedError(f"{config}: is not valid TOML: {error}") from None
    try:
        plan = Plan.model_validate({"models": [""]} | data)
    except ValidationError as error:
        raise RefusedError(*(f"{config}: {problem}" for problem in _problems(error, {}))) from None
    if data.get("must_help") == []:
        raise RefusedError(f"{config}: must_help: {EMPTY_GATE}.")
    fields = {name: getattr(plan, name, data[name]) for name in data}
    folder = config.parent
    fields |= {name: folder / fields[name] for name in fields.keys() & {"corpus", "fixtures", "run_dir"}}
    if plan.engine and plan.engine != "bundled" and not plan.engine.startswith("npm:"):
        fields["engine"] = str((folder / plan.engine).absolute())
    arms = [arm.starting_at(folder) for arm in (plan.arm_specs if plan.arms else ())]
    return fields | {"out": [folder / path for path in plan.out], "arms": arms}


def _merged(stored: Fields, given: Fields) -> Fields:
    if "models" in given:
        defined = {spec.label or spec.model: spec for spec in stored.get("models", ()) if isinstance(spec, ModelSpec)}
        given = given | {"models": _chosen(given["models"], defined)}
        stored = _serving(stored, given["models"]) if stored else stored
    elif "models" not in stored:
        raise RefusedError("Name the models to ask, as in --models ollama:qwen3:8b,anthropic:claude-opus-5")
    fields = stored | given | _gates(stored, given)
    if "arms" in given:
        fields["mcp_delta"] = given.get("mcp_delta", True)
        fields["arms"] = _chosen(given["arms"], {arm.name: arm for arm in stored.get("arms", ())})
    elif given.get("mcp_delta") is False:
        fields["arms"] = ()
    fields["models"] = _overridden(fields["models"], stored.get("models", ()), given)
    fields["prices"] = {**stored.get("prices", {}), **given.get("prices", {})}
    # A provider's option wins over the field of its name, but not one in the file over a flag.
    options = fields["options"] = {
        provider: {name: value for name, value in own.items() if name not in given}
        for provider, own in stored.get("options", {}).items()
    }
    for provider, own in given.get("options", {}).items():
        options.setdefault(provider, {}).update(own)
    return fields


def _gates(stored: Fields, given: Fields) -> Fields:
    """Those that both give. A flag replaces only the file's gate on the same arm, so none is lost unseen."""
    gates: Fields = {}
    for name in ("min_pass_rate", "min_lift"):
        if name in stored and given.get(name) not in (None, {}):
            gates[name] = {**limits_by_arm(stored[name]), **limits_by_arm(given[name])}
    if "must_help" in stored and isinstance(given.get("must_help"), list | tuple):
        gates["must_help"] = list(dict.fromkeys([*stored["must_help"], *given["must_help"]]))
    return gates


def _overridden(models: Sequence[object], stored: Sequence[object], given: Fields) -> list[object]:
    """The models, where the file's lose those of their own options that a flag sets."""
    changed, seen = [], dict[str, ModelSpec]()
    for model in models:
        if isinstance(model, ModelSpec) and model in stored:
            flagged = {*given, *given.get("options", {}).get(model.model.partition(":")[0], ())}
            options = {name: value for name, value in model.options.items() if name not in flagged}
            twin = seen.setdefault(repr([model.model, sorted(options.items())]), model)
            if twin.options != model.options:
                raise RefusedError(
                    f"{twin.label or twin.model} and {model.label or model.model} differ only in "
                    f"{listed(sorted(flagged & {*twin.options, *model.options}))}, which a flag sets for both. "
                    "Leave the flag out, or choose one of them with --models."
                )
            model = model.model_copy(update={"options": options})
        changed.append(model)
    return changed


def _serving(stored: Fields, models: Sequence[object]) -> Fields:
    """The file's fields, less those that serve only models which were not chosen, and would be refused as idle."""
    specs = [model if isinstance(model, ModelSpec) else ModelSpec(model=str(model)) for model in models]
    names = {name for spec in specs for name in (spec.label, spec.model, spec.model.partition("@http")[0])}
    providers = {spec.model.partition(":")[0] for spec in specs} & set(loader.names("provider"))
    taken = {field for provider in providers for field in loader.provider(provider).run_options}
    return {name: value for name, value in stored.items() if name in taken or name in Plan.model_fields} | {
        "options": {provider: own for provider, own in stored.get("options", {}).items() if provider in providers},
        "prices": {name: rates for name, rates in stored.get("prices", {}).items() if name in names},
    }


def _chosen(names: Sequence[object], defined: Mapping[str, object]) -> list[object]:
    """A name that the file defines stands for that definition, even if a flag has split it at its commas."""
    chosen, rest = [], list(names)
    spellings = [([part.strip() for part in name.split(",")], value) for name, value in defined.items()]
    spellings += [([name], value) for name, value in defined.items()]
    spellings.sort(key=lambda spelling: -len(spelling[0]))
    while rest:
        parts, value = next((pair for pair in spellings if rest[: len(pair[0])] == pair[0]), (rest[:1], rest[0]))
        chosen.append(value)
        del rest[: len(parts)]
    return chosen


def _problems(error: ValidationError, flags: Mapping[str, str]) -> Iterator[str]:
    for problem in problems_of(error):
        for shape in SHAPES:
            problem = problem.replace(f".{shape}", "")
        place, _, message = problem.partition(": ")
        flag = flags.get(re.split(r"[.[]", place)[0])
        sentence = f"{flag}: {message}" if flag else problem
        yield sentence if sentence.endswith((".", "?")) else f"{sentence}."
    at_top = [*Plan.model_fields, *loader.flags()]
    for fault in error.errors():
        if fault["type"] == "extra_forbidden":
            *table, name = map(str, fault["loc"])
            if near := get_close_matches(name, _TABLES[table[0]].model_fields if table else at_top, 1, 0.7):
                yield f"Did you mean {near[0]}?"
            elif name in at_top:
                yield f"Put {name} above the first table, or for one model, in its options."
