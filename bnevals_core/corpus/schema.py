"""The JSON Schema of a case file, with the assertion types of every installed plugin."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from bnevals_core.corpus.corpus import REQUIRED
from bnevals_core.plugins import loader
from bnevals_core.plugins.assertion import Assertion
from bnevals_core.scoring.case import Case


def case_schema() -> dict[str, Any]:
    """What an editor can check of a case. Names, regular expressions and selectors are left to the loader."""
    types = {name: loader.assertion(name) for name in loader.names("assertion")}
    models: list[type[BaseModel]] = [Case, Assertion, *types.values()]
    links, schema = models_json_schema([(model, "validation") for model in models])
    definitions = schema["$defs"]

    def name_of(model: type[BaseModel]) -> str:
        return str(links[model, "validation"]["$ref"].rpartition("/")[2])

    # Every place that takes an assertion, `then` included, points here. With if/then rather than oneOf, an editor
    # complains only about the type that was named, not about all the others too.
    definitions[name_of(Assertion)] = {
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"enum": list(types)}},
        "allOf": [
            {"if": {"properties": {"type": {"const": name}}, "required": ["type"]}, "then": links[model, "validation"]}
            for name, model in types.items()
        ],
    }
    case = definitions.pop(name_of(Case))
    for name in REQUIRED:
        case["properties"][name].pop("default", None)
        case["properties"][name] |= {"type": "string", "pattern": r"\S"}
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        **case,
        "description": "One question for a model, and the checks on its answer.",
        "required": [*REQUIRED, *case["required"]],
        "$defs": definitions,
    }
