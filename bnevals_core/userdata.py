"""Where a user's keys, installed extensions and pinned registries are kept."""

import os
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    """BNEVALS_DATA, or else the platform's usual place. It may not exist yet."""
    override = os.environ.get("BNEVALS_DATA")
    return Path(override).expanduser().absolute() if override else user_data_path("bn-evals", appauthor=False)
