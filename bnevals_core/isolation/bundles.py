"""The files that run in the sandbox: the worker and the chosen engine, bundled on first use and kept by content."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bnevals_core.isolation.backend import Backend
from bnevals_core.isolation.cache import cached
from bnevals_core.isolation.engines import Origin, read_engine
from bnevals_core.isolation.sources import SOURCES, hash_code, read_code, read_manifests
from bnevals_core.support.errors import EngineError

if TYPE_CHECKING:
    from bnevals_core.isolation.toolchain import Toolchain
    from bnevals_core.model.identity import EngineInfo


@dataclass(frozen=True)
class Bundles:
    """The built files, and the engine that is in them."""

    folder: Path
    origin: Origin

    @property
    def engine(self) -> EngineInfo:
        from bnevals_core.model.identity import EngineInfo

        return EngineInfo(name=self.origin, **json.loads((self.folder / "engine.json").read_bytes()))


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
    code |= read_manifests() | read_code(SOURCES / program, "worker") | read_code(SOURCES / "build", "build")
    # The worker reads templates with our own grammar, whichever engine runs them.
    code |= read_code(SOURCES / "engine/runtime/shared", "engine/runtime/shared")
    folder = cached("bundles", hash_code(code), lambda draft: toolchain().build(code, draft)) / "out"
    return Bundles(folder, origin)
