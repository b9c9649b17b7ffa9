"""The files that run in the sandbox: the worker and the chosen engine, bundled on first use and kept by content."""

from __future__ import annotations

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from bnevals_core.isolation.backend import Backend
from bnevals_core.isolation.cache import cached
from bnevals_core.isolation.engines import PACKAGES, Origin, read_engine, stand_ins
from bnevals_core.isolation.sources import SOURCES, Code, hash_code, read_code, read_manifests
from bnevals_core.support.errors import EngineError, RefusedError

if TYPE_CHECKING:
    from bnevals_core.isolation.toolchain import Toolchain
    from bnevals_core.model.identity import EngineInfo

log = logging.getLogger(__name__)

_OPTIONS = "worker/build-options.json"
_CHECKSUMS = "checksums.json"


@dataclass(frozen=True)
class Bundles:
    """The built files, and the engine that is in them."""

    folder: Path
    origin: Origin
    stand_ins: list[str]
    _code: Code = field(repr=False)
    toolchain: Callable[[], Toolchain] = field(repr=False, compare=False)

    @property
    def engine(self) -> EngineInfo:
        from bnevals_core.model.identity import EngineInfo

        found = json.loads((self.folder / "engine.json").read_bytes())
        return EngineInfo.model_validate({"name": self.origin, "stand_ins": self.stand_ins, **found})

    @property
    def engine_code(self) -> Code:
        """The engine's packages, and the part of our own engine that a stand-in among them may import."""
        return {place: content for place, content in self._code.items() if place.startswith(("node_modules", "engine"))}

    def including(self, *, browser: bool = False, probes: bool = False) -> Bundles:
        """The same worker and engine with a browser's driver, or the jobs that measure agreement, built in."""
        options = json.loads(self._code[_OPTIONS])
        options = {"browser": browser or options["browser"], "probes": probes or options["probes"]}
        code = self._code | {_OPTIONS: json.dumps(options).encode("ascii")}
        return replace(self, folder=_built(code, self.toolchain, "browser" if browser else "sandbox"), _code=code)


def prepare(engine: str | os.PathLike[str] | None, backend: Backend, program: str = "worker") -> Bundles:
    """The bundles for `engine`: None (the default rule), "bundled", "npm:VERSION" or a path. Raises `EngineError`.

    `program` is the folder of the sandbox's sources whose bundles.js says what to build.
    """

    def toolchain() -> Toolchain:
        from bnevals_core.isolation.choose import choose_toolchain

        return choose_toolchain(backend)

    try:
        origin, code = read_engine(os.fspath(engine) if engine else None, toolchain)
    except OSError as error:
        raise EngineError(f"The engine cannot be read: {error}") from error
    standing_in = list(PACKAGES) if origin == "bundled" else stand_ins(code)
    code |= read_manifests() | read_code(SOURCES / program, "worker") | read_code(SOURCES / "build", "build")
    # The worker reads templates with our own grammar, whichever engine runs them.
    code |= read_code(SOURCES / "engine/runtime/shared", "engine/runtime/shared")
    return Bundles(_built(code, toolchain), origin, standing_in, code, toolchain)


def _built(code: Code, toolchain: Callable[[], Toolchain], user: str = "sandbox") -> Path:
    def build(draft: Path) -> None:
        tools = toolchain()
        log.info("Building the %s's bundles (first use only)...", user)
        tools.build(code, draft)

    return kept_build(hash_code(code), build)


def kept_build(key: str, make: Callable[[Path], None]) -> Path:
    """The `out` that `make` leaves in its folder. A power cut or a cleaner can damage a kept one, so it is checked."""

    def build(draft: Path) -> None:
        make(draft)
        (draft / _CHECKSUMS).write_text(json.dumps(_checksums(draft)), encoding="ascii")

    folder = cached("bundles", key, build)
    if not _is_whole(folder):
        _discard(folder)
        folder = cached("bundles", key, build)
    return folder / "out"


def _checksums(folder: Path) -> dict[str, str]:
    files = (file for file in (folder / "out").rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def _is_whole(folder: Path) -> bool:
    with suppress(OSError, ValueError):
        return bool(json.loads((folder / _CHECKSUMS).read_bytes()) == _checksums(folder))
    return False


def _discard(folder: Path) -> None:
    from filelock import FileLock

    try:
        # Another run may have found the damage first, and be using its own new build by now.
        with FileLock(folder.with_suffix(".lock")):
            if folder.is_dir() and not _is_whole(folder):
                log.info("The sandbox's bundles in the cache are damaged.")
                shutil.rmtree(folder)
    except OSError as error:
        raise RefusedError(f"The bundles in {folder} are damaged, and cannot be removed ({error}).") from error
