"""Reads what earlier releases stored as if this one had. The files themselves stay as they are."""

from pathlib import Path
from typing import Any

from bnevals_core.model.arm import PLAIN, TOOLS
from bnevals_core.support.errors import RefusedError

FORMAT = 3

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


def current_manifest(data: Data, path: Path) -> Data:
    """A manifest's data, from whichever format."""
    found = format_of(data, path)
    return _manifest_from_1(data) if found == 1 else _manifest_from_2(data) if found == 2 else data


def _manifest_from_2(data: Data) -> Data:
    """Its servers' arms were all told to check their template."""

    def hint(arm: Data) -> str:
        names = ", ".join(tool["name"] for tool in arm["tools"])
        return f"Use the tools {names} to check your template before you answer."

    return data | {"arms": [arm | {"hint": hint(arm)} if arm.get("server") else arm for arm in data["arms"]]}


def _manifest_from_1(data: Data) -> Data:
    with_tools = {"tools": data["tools"], "engine": data.get("tools_engine") and _engine_from_1(data["tools_engine"])}
    arms = [{"name": ARMS_OF_FORMAT_1[tools], **(with_tools if tools else {})} for tools in data["arms"]]
    models = [{**_MODELS_OF_FORMAT_1.get(model["provider"], {}), **model} for model in data["models"]]
    return data | {"engine": _engine_from_1(data["engine"]), "arms": arms, "models": models, "scorer": None}


def current_cases(data: Data, path: Path) -> Data:
    """The data of a run's cases and prompts, from whichever format."""
    if format_of(data, path) > 1:
        return data
    prompts = {
        case_id: {PROMPTS_OF_FORMAT_1[arm]: prompt for arm, prompt in by_arm.items()}
        for case_id, by_arm in data["prompts"].items()
    }
    # 0.1.0 knew fewer of the ways to say that a model wrote a case.
    return data | {"prompts": prompts, "recheck_authors": True}


def current_line(data: Data, path: Path) -> Data:
    """A journal line's data, from whichever format. Only this sets `marks_losses` and `may_hide_draw`."""
    if format_of(data, path) > 1:
        return data | {"marks_losses": True, "may_hide_draw": False}
    tried = data.get("error") not in _UNTRIED_IN_FORMAT_1 and data.get("tried", True)
    # Format 1 marked no sample as doubtful, and its runs keep the figures that they had.
    doubt = {"marks_losses": False, "may_hide_draw": tried}
    return data | doubt | {"tried": tried, "arm": ARMS_OF_FORMAT_1[data["tools"]], "scoring": data.get("basis")}
