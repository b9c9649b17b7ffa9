"""Reads what earlier releases stored as if this one had. The files themselves stay as they are."""

from pathlib import Path
from typing import Any

from bnevals_core.model.arm import PLAIN, TOOLS
from bnevals_core.store.run import FORMAT
from bnevals_core.support.errors import RefusedError

Data = dict[str, Any]

# Format 1 had two arms, told apart by a boolean.
ARMS_OF_FORMAT_1 = {False: PLAIN, True: TOOLS}
_PROMPTS_OF_FORMAT_1 = {"without_tools": PLAIN, "with_tools": TOOLS}


def format_of(data: Any, path: Path) -> int:
    """Refuses what a later version wrote, and raises ValueError for what has no format number."""
    found = data.get("format") if isinstance(data, dict) else None
    if type(found) is not int or found < 1:
        raise ValueError("it has no format number")
    if found > FORMAT:
        raise RefusedError(f"{path} has format {found}, and this bn-evals reads up to {FORMAT}. Upgrade bn-evals.")
    return found


def manifest_from_1(data: Data) -> Data:
    arms = [{"name": ARMS_OF_FORMAT_1[tools], "tools": data["tools"] if tools else []} for tools in data["arms"]]
    return data | {"arms": arms}


def cases_from_1(data: Data) -> Data:
    prompts = {
        case_id: {_PROMPTS_OF_FORMAT_1[arm]: prompt for arm, prompt in by_arm.items()}
        for case_id, by_arm in data["prompts"].items()
    }
    return data | {"prompts": prompts}


def line_from_1(data: Data) -> Data:
    return data | {"arm": ARMS_OF_FORMAT_1[data["tools"]], "scoring": data.get("basis")}
