"""Starts a case file for the owner to fill in. It writes no content: that must come from a person."""

import json
import re
from pathlib import Path

from bnevals_core.corpus.folders import SCHEMA_ENDING, case_files
from bnevals_core.corpus.reading import read_fields
from bnevals_core.support.errors import CorpusError

_SCHEMA_FILE = f"case{SCHEMA_ENDING}"


def write_blank_case(folder: Path, case_id: str, tier: str) -> Path:
    """Create `<folder>/<id>.json`, unless that file exists or another case has the id."""
    path = folder / f"{case_id}.json"
    if not re.fullmatch(r"[^\W_][\w.-]{0,99}", case_id) or path.name.endswith(SCHEMA_ENDING):
        raise CorpusError(
            f"The id {case_id!r} cannot name a case file. Use up to 100 letters, digits, '-' and '_', "
            "and start with a letter or a digit."
        )
    for file in case_files(folder, []):
        if _id_in(file) == case_id:
            raise CorpusError(f"{file} already has the id {case_id!r}. Nothing was written.")
    schema = {"$schema": _SCHEMA_FILE} if (folder / _SCHEMA_FILE).exists() else {}
    blank = {**schema, "id": case_id, "tier": tier, "prompt": "", "context": {}, "assertions": [], "hidden": []}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as draft:
            draft.write(json.dumps(blank, indent=2, ensure_ascii=False) + "\n")
    except OSError as error:
        raise CorpusError(f"{error.filename}: {error.strerror}. Nothing was written.") from None
    return path


def _id_in(file: Path) -> object:
    try:
        return read_fields(file).get("id")
    except CorpusError:
        # Another file's faults are for the loader to report, and must not stop the owner from starting a case.
        return None
