"""Builds the core-only wheel from the full wheel's list of files, so that the two cannot differ."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilder


class CoreFiles(BuildHookInterface):  # type: ignore[type-arg]
    """Takes all that the full wheel puts under bnevals_core/, the sandbox's sources included."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (self.target_name, version) != ("wheel", "standard"):
            raise ValueError("The core alone builds only as a plain wheel. For an sdist or an editable, use the root.")
        for file in WheelBuilder(str(Path(self.root).parent)).recurse_included_files():
            if Path(file.distribution_path).parts[0] == "bnevals_core":
                build_data["force_include"][file.path] = file.distribution_path
