"""The part of the host's disk that a `--command` server may see.

Installed libraries are shown as they are. A project's own folder, which is where people keep credentials, is never
shown itself: the server gets a copy that lacks them.
"""

import os
import re
import shutil
import tempfile
from pathlib import Path

from bnevals_core.suites.packages.files import MAX_BYTES
from bnevals_core.suites.reading import MIB
from bnevals_core.support.files import data_folder

SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".php", ".pl", ".sh", ".jar")
_CODE = (*SCRIPTS, ".jsx", ".tsx", ".pyi", ".map", ".wasm", ".node", ".so")
_MAX_FILES = 20_000
_LOOSE = "/server"
_SECRET = re.compile(
    r"""(?ix) \. (env|pem|p8|p12|pfx|jks|keystore|kdbx|ppk|gpg|tfstate|tfvars) (\.|$)
    | ^id_(rsa|dsa|ecdsa|ed25519) | ^kubeconfig | service.?account
    | ^(mcp|claude_desktop_config)\.json
    | (^|[._-]) (credentials?|secrets?|tokens?|passwords?|(api)?keys?) ([._-]|$)"""
)
_SECRET_FOLDERS = ("secrets", "credentials", "keys")


def _looks_secret(path: Path) -> bool:
    """Whether a path inside a project is named like a credential. Code is not: `tokens.py` holds no token."""
    words = re.sub("(?<=[a-z])(?=[A-Z])", "-", path.name)
    in_secret_folder = any(folder.lower() in _SECRET_FOLDERS for folder in path.parent.parts)
    return path.suffix not in _CODE and (in_secret_folder or any(map(_SECRET.search, (path.name, words))))


def is_too_broad(folder: Path) -> bool:
    """Whether a folder holds much besides one project, as a home folder does."""
    shared = [Path(name).resolve() for name in (tempfile.gettempdir(), "/tmp", "/etc", "/usr", "/var", "/home")]
    return folder in shared or Path.home().resolve().is_relative_to(folder)


class View:
    """Collects the folders of a launch. A host path appears at the same path under `prefix`. Raises `ValueError`."""

    def __init__(self, stage: Path, prefix: str) -> None:
        self.withheld: list[Path] = []
        """Files that were left out only for their names, which may be a surprise."""
        self._folders: dict[str, Path] = {}
        self._links: dict[Path, Path] = {}
        self._stage = stage
        self._prefix = prefix
        self._libraries: list[Path] = []
        self._projects: list[Path] = []
        self._bytes = self._files = 0

    def inside(self, path: Path) -> str:
        """Where a host path appears."""
        return "/".join([self._prefix, *path.parts[1:]])

    def shows(self, path: Path) -> bool:
        """Whether `path` lies in something that is shown."""
        return any(path.is_relative_to(folder) for folder in (*self._libraries, *self._projects))

    def show_libraries(self, folder: Path, at: str | None = None) -> None:
        """Show a folder of installed programs or packages as it is, if it exists."""
        # A link that leads to something else altogether must not bring that in.
        genuine = folder.is_dir() and folder.resolve().name in (folder.name, "lib")
        if genuine and not any(folder.is_relative_to(shown) for shown in self._libraries):
            self._libraries.append(folder)
            place = at or self.inside(folder)
            self._staged(place).mkdir(parents=True, exist_ok=True)
            self._folders[place] = folder

    def show_project(self, folder: Path) -> None:
        """Show a copy of a folder, and the `node_modules` in which Node would look from there."""
        if is_too_broad(folder):
            raise ValueError(f"{folder} holds more than a server needs, so it cannot be shown to one.")
        if folder in self._projects or any(folder.is_relative_to(shown) for shown in self._libraries):
            return
        self._projects.append(folder)
        self._copy_tree(folder, folder)
        self._folders[self.inside(folder)] = self._staged(self.inside(folder))
        for parent in folder.parents:
            self.show_libraries(parent / "node_modules")

    def show_file(self, path: Path) -> str:
        """Show one file without what lies beside it. Returns its place."""
        place = self.inside(path)
        if any(path.is_relative_to(shown) for shown in self._libraries):
            return place
        if is_too_broad(path.parent):
            place = f"{_LOOSE}/{path.name}"
            self.show_libraries(path.parent / "node_modules", f"{_LOOSE}/node_modules")
        folder = place.rpartition("/")[0]
        self._staged(folder).mkdir(parents=True, exist_ok=True)
        self._copy(path, self._staged(place))
        self._folders[folder] = self._staged(folder)
        return place

    def finish(self) -> dict[str, Path]:
        """The folders to mount. Links are made last, so that nothing is ever written or mounted through one."""
        for copy, target in self._links.items():
            if not os.path.lexists(copy):
                copy.symlink_to(target)
        return self._folders

    def _staged(self, place: str) -> Path:
        return self._stage / place.lstrip("/")

    def _copy_tree(self, project: Path, folder: Path) -> None:
        target = self._staged(self.inside(folder))
        target.mkdir(parents=True, exist_ok=True)
        for path in folder.iterdir():
            if path.name == "node_modules":
                self.show_libraries(path)
            elif path.name.startswith("."):
                continue
            elif path.is_dir() and not path.is_symlink():
                if not _is_left_out(path):
                    self._copy_tree(project, path)
            elif _looks_secret(path.relative_to(project)):
                self.withheld.append(path)
            elif path.is_symlink() or (path.is_file() and os.access(path, os.R_OK)):
                self._copy(path, target / path.name)

    def _copy(self, path: Path, copy: Path) -> None:
        """A link is copied as a link, so it leads only to what is shown anyway."""
        if path.is_symlink():
            self._links[copy] = path.readlink()
        if path.is_symlink() or copy.exists():
            return
        self._files += 1
        self._bytes += path.stat().st_size
        if self._files > _MAX_FILES or self._bytes > MAX_BYTES:
            raise ValueError(
                f"the server's folder holds over {_MAX_FILES} files or {MAX_BYTES // MIB} MiB (reached at {path}). "
                "Give --package a smaller one."
            )
        shutil.copy(path, copy)


def _is_left_out(folder: Path) -> bool:
    """Caches, virtual environments, our own data, and what we may not read."""
    if folder.name == "__pycache__" or not os.access(folder, os.R_OK | os.X_OK):
        return True
    return folder == data_folder().resolve() or any((folder / mark).exists() for mark in ("CACHEDIR.TAG", "pyvenv.cfg"))
