"""Reads what earlier releases stored as if this one had. The files themselves stay as they are."""

from pathlib import Path
from typing import Any

from bnevals_core.model.arm import PLAIN, TOOLS
from bnevals_core.support.errors import RefusedError

FORMAT = 2

Data = dict[str, Any]

# Format 1 had two arms, told apart by a boolean.
ARMS_OF_FORMAT_1 = {False: PLAIN, True: TOOLS}
PROMPTS_OF_FORMAT_1 = {"without_tools": PLAIN, "with_tools": TOOLS}
# What 0.1.0 knew of its own providers by name, and a manifest now says.
_MODELS_OF_FORMAT_1: dict[str, Data] = {
    "replay": {"recording": True, "private_options": ["folder"]},
    "openaiCompatible": {"private_options": ["keyless"]},
}
# What `rescore` and `merge` of 0.1.0 stored for a sample that met no fault. Only these words tell it from one that did.
_UNTRIED_IN_FORMAT_1 = (
    "Not answered yet.",
    "Not scored yet.",
    "Not answered: the case is new since the models were asked.",
    "Not answered: the prompt, or data that it shows, has changed since the model was asked.",
)


def format_of(data: Any, path: Path) -> int:
    """Refuses what a later version wrote, and raises ValueError for what has no format number."""
    found = data.get("format") if isinstance(data, dict) else None
    if type(found) is not int or found < 1:
        raise ValueError("it has no format number")
    if found > FORMAT:
        raise RefusedError(f"{path} has format {found}, and this bn-evals reads up to {FORMAT}. Upgrade bn-evals.")
    return found


def _engine_from_1(engine: Data) -> Data:
    modules = {name: version for name, version in engine.get("packages", {}).items() if name.startswith("@basenative/")}
    is_bundled = engine["name"] == "bundled"
    return engine | {"stand_ins": [name for name in modules if is_bundled or modules[name].endswith("-bundled")]}


def manifest_from_1(data: Data) -> Data:
    with_tools = {"tools": data["tools"], "engine": data.get("tools_engine") and _engine_from_1(data["tools_engine"])}
    arms = [{"name": ARMS_OF_FORMAT_1[tools], **(with_tools if tools else {})} for tools in data["arms"]]
    models = [{**_MODELS_OF_FORMAT_1.get(model["provider"], {}), **model} for model in data["models"]]
    return data | {"engine": _engine_from_1(data["engine"]), "arms": arms, "models": models, "scorer": None}


def cases_from_1(data: Data) -> Data:
    prompts = {
        case_id: {PROMPTS_OF_FORMAT_1[arm]: prompt for arm, prompt in by_arm.items()}
        for case_id, by_arm in data["prompts"].items()
    }
    return data | {"prompts": prompts}


def line_from_1(data: Data) -> Data:
    untried = {"tried": False} if data.get("error") in _UNTRIED_IN_FORMAT_1 else {}
    return data | untried | {"arm": ARMS_OF_FORMAT_1[data["tools"]], "scoring": data.get("basis")}
