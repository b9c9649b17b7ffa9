"""Whether a recorded suite may be written where it is asked for. Checked before any server starts."""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.suite_file import MAX_CASES, MAX_FILES, Inputs, parse_suite, suite_names

DEFAULT_OUT = "evals/golden.eval.json"
_OUT_NAME = re.compile(r"evals/(?!(?i:con|prn|aux|nul|com\d|lpt\d)\.)[^/:\x00-\x1f\x7f]+\.eval\.json")


def check_destination(folder: Path, out: str, *, force: bool) -> str:
    """`out` as a name inside the package, if a suite may be written there."""
    name = PureWindowsPath(out).as_posix()
    path = folder / name
    with refusing(Code.RECORD_OUT_INVALID, out):
        if not _OUT_NAME.fullmatch(name):
            raise ValueError("--out should be evals/<name>.eval.json, which is taken to be inside the package")
        if not folder.is_dir():
            raise ValueError(f"cannot be written into {folder}, which is not a folder")
        if path.parent.is_symlink() or path.is_symlink():
            raise ValueError("is reached through a symbolic link")
        if path.exists() and not path.is_file():
            raise ValueError("is not a regular file")
        if path.exists() and not force:
            raise ValueError("already exists; --force replaces it")
        if not os.access(path.parent if path.parent.exists() else folder, os.W_OK):
            raise ValueError("cannot be written")
    return name


def check_room(files: Mapping[str, bytes], name: str, inputs: Inputs) -> list[str]:
    """Refuse a suite that would take the package past its limits. Returns a note on each broken suite beside it."""
    sizes, notes = [len(inputs.cases)], []
    for sibling in suite_names(files):
        try:
            if sibling != name:
                sizes.append(len(parse_suite(sibling, files[sibling]).cases))
        except EvalError as error:
            notes.append(f"the package cannot be scored until this is mended: {error.problems[0]}")
    if len(sizes) > MAX_FILES or sum(sizes) > MAX_CASES:
        raise EvalError(
            Code.RECORD_OUT_INVALID,
            f"{name} would make {len(sizes)} suites of {sum(sizes)} cases; the limits are {MAX_FILES} and {MAX_CASES}.",
        )
    return notes
