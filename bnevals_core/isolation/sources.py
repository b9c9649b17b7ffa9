"""Where the JavaScript that runs in the sandbox is kept, and how it is read."""

import hashlib
from collections.abc import Collection
from pathlib import Path

from bnevals_core.isolation.trees import walk
from bnevals_core.support.files import digest

_PACKAGE = Path(__file__).parent.parent
_INSTALLED = _PACKAGE / "_sandbox"

SOURCES = _INSTALLED if _INSTALLED.is_dir() else _PACKAGE.parent / "sandbox"

Code = dict[str, bytes]
"""The content of files, by relative path. What is hashed is what is built, even if a file changes meanwhile."""

_CODE = (".js", ".mjs", ".cjs", ".ts", ".json")


def read_code(folder: Path, at: str, skip: Collection[str] = ("node_modules", ".git")) -> Code:
    """The files under `folder` that a bundler could use, as they would lie under `at`."""
    return {
        place: Path(entry.path).read_bytes()
        for place, entry in walk(folder, at, skip)
        if place.endswith(_CODE) and entry.is_file()
    }


def read_manifests() -> Code:
    """What pins the build's tools and the worker's libraries."""
    return {name: (SOURCES / name).read_bytes() for name in ("package.json", "package-lock.json")}


def write_code(code: Code, folder: Path) -> None:
    """Give each file its place under `folder`."""
    for place, content in code.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).write_bytes(content)


def hash_code(code: Code) -> str:
    """SHA-256 of the paths and the contents."""
    return digest({place: hashlib.sha256(content).hexdigest() for place, content in code.items()})
