"""What helps the owner to start a case: a blank file, and a schema for the editor. The content must be a person's."""

import json
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from bnevals_core.corpus.drafts import REQUIRED
from bnevals_core.corpus.folders import SCHEMA_ENDING, case_files
from bnevals_core.corpus.reading import read_fields
from bnevals_core.plugins import loader
from bnevals_core.plugins.assertion import Assertion
from bnevals_core.scoring.case import Case, Kind, Variant
from bnevals_core.support.errors import CorpusError

_SCHEMA_FILE = f"case{SCHEMA_ENDING}"


def write_blank_case(folder: Path, case_id: str, tier: str, *, yaml: bool = False, kind: Kind = "template") -> Path:
    """Create `<folder>/<id>.json` or `.yaml`, unless that file exists or another case has the id."""
    path = folder / f"{case_id}.{'yaml' if yaml else 'json'}"
    if not re.fullmatch(r"[^\W_][\w.-]{0,99}", case_id) or path.name.endswith(SCHEMA_ENDING):
        raise CorpusError(
            f"The id {case_id!r} cannot name a case file. Use up to 100 letters, digits, '-' and '_', "
            "and start with a letter or a digit."
        )
    for file in case_files(folder, []):
        if _id_in(file) == case_id:
            raise CorpusError(f"{file} already has the id {case_id!r}. Nothing was written.")
    has_schema = (folder / _SCHEMA_FILE).exists()
    named, checks = ({"kind": kind}, "steps") if kind == "app" else ({}, "assertions")
    blank = {"id": case_id, **named, "tier": tier, "prompt": "", "context": {}, checks: [], "hidden": []}
    if yaml:
        text = f"# yaml-language-server: $schema={_SCHEMA_FILE}\n" if has_schema else ""
        text += "\n".join(f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in blank.items())
    else:
        text = json.dumps({"$schema": _SCHEMA_FILE, **blank} if has_schema else blank, indent=2, ensure_ascii=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as draft:
            draft.write(text + "\n")
    except OSError as error:
        raise CorpusError(f"{error.filename}: {error.strerror}. Nothing was written.") from None
    return path


def _id_in(file: Path) -> object:
    try:
        return read_fields(file).get("id")
    except CorpusError:
        # Another file's faults are for the loader to report, and must not stop the owner from starting a case.
        return None


def case_schema() -> dict[str, Any]:
    """What an editor can check of a case. Names, regular expressions and selectors are left to the loader."""
    types = {name: loader.assertion(name) for name in loader.names("assertion")}
    models: list[type[BaseModel]] = [Case, Assertion, *types.values()]
    links, schema = models_json_schema([(model, "validation") for model in models])
    definitions = schema["$defs"]
    for definition in definitions.values():
        if "properties" in definition:
            definition.setdefault("additionalProperties", False)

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
    for holder in (case, definitions[Variant.__name__]):
        holder["anyOf"] = [
            {"required": [name], "properties": {name: {"minItems": 1}}} for name in ("assertions", "steps")
        ]
    for name in REQUIRED:
        case["properties"][name].pop("default", None)
        case["properties"][name] |= {"type": "string", "pattern": r"\S"}
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        **case,
        "description": "One question for a model, and the checks on its answer.",
        "required": list(REQUIRED),
        "$defs": definitions,
    }
