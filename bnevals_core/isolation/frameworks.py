"""A framework as the worker gets it: its packages in one script, installed and bundled on first need."""

from __future__ import annotations

import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from bnevals_core.isolation.bundles import Bundles, kept_build
from bnevals_core.isolation.sources import SOURCES, Code, hash_code, read_code, read_manifests
from bnevals_core.model.framework import FRAMEWORKS, Framework

if TYPE_CHECKING:
    from bnevals_core.isolation.toolchain import Toolchain


@dataclass(frozen=True)
class Library:
    """A bundled framework. A worker is sent it once, so that all frameworks share the same browsers."""

    key: str
    version: str
    """That of its packages, or of each by name if they differ."""
    json: bytes = field(repr=False)


def library_of(framework: Framework, bundles: Bundles) -> Library:
    """Raises `EngineError` if the packages cannot be installed or bundled."""
    own = _adapter_for(framework) if framework.packages else _built_in(framework.name)
    names = list(json.loads(own["package.json"])["dependencies"]) if "package.json" in own else list(framework.imports)
    wanted = {"packages": names, "jsx": framework.jsx_source, "asked": framework.packages}
    pins: Code = {name: own.pop(name) for name in ("package.json", "package-lock.json") if name in own}
    code = own | read_manifests() | read_code(SOURCES / "build", "build")
    code["framework.json"] = json.dumps(wanted).encode("ascii")
    if names and not pins and not framework.packages:
        code |= bundles.engine_code

    def build(draft: Path) -> None:
        tools = bundles.toolchain()
        packages = _installed(framework, pins, tools) if pins or framework.packages else {}
        tools.build(code | packages, draft, "build/framework.js", framework.title)

    key = hash_code(code | {f"pins/{name}": content for name, content in pins.items()})
    library = json.loads((kept_build(key, build) / "library.json").read_bytes())
    versions = library["versions"]
    agreed = set(versions.values())
    version = agreed.pop() if len(agreed) == 1 else ", ".join(f"{name} {number}" for name, number in versions.items())
    return Library(key, version, json.dumps(library).encode("ascii"))


def _built_in(name: str, files: str = "*.js*") -> Code:
    return {file.name: file.read_bytes() for file in (SOURCES / "frameworks" / name).glob(files)}


def _adapter_for(framework: Framework) -> Code:
    """That of the built-in framework whose main package it lists, such as Vue at another version or beside Pinia."""
    names = [name for name, known in FRAMEWORKS.items() if known.imports and known.imports[0] in framework.imports]
    return _built_in(names[0], "adapter.js") if names else {}


def _installed(framework: Framework, pins: Code, tools: Toolchain) -> Code:
    with tempfile.TemporaryDirectory() as folder:
        if pins:
            tools.install_pinned(pins, Path(folder), framework.title)
        else:
            pairs = zip(framework.imports, framework.packages, strict=True)
            versions = {name: package.removeprefix(name).removeprefix("@") or "latest" for name, package in pairs}
            tools.install(versions, Path(folder), framework.title)
        return read_code(Path(folder, "node_modules"), "node_modules", skip=())
