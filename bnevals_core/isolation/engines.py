"""Turns the choice of engine into its code: the four modules and what they depend on, laid out as a node_modules."""

import codecs
import json
import os
import re
import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from bnevals_core.isolation.cache import cached
from bnevals_core.isolation.sources import SOURCES, Code, read_code
from bnevals_core.support.errors import EngineError
from bnevals_core.support.files import digest

if TYPE_CHECKING:
    from bnevals_core.isolation.toolchain import Toolchain

SCOPE = "@basenative"
PACKAGES = tuple(f"{SCOPE}/{module}" for module in ("validate", "server", "runtime", "mcp"))
Origin = Literal["bundled", "npm", "path"]

_EXACT_VERSION = re.compile(r"\d+\.\d+\.\d+(-[\w.-]+)?")
# No URL, path or git address: npm runs scripts to prepare some of those.
_VERSION_OR_TAG = re.compile(r"[\^~]?[A-Za-z0-9][\w.-]*(?<!\.tgz)(?<!\.tar)(?<!\.gz)")
_PACKAGE_NAME = re.compile(r"(@\w[\w.-]*/)?\w[\w.-]*")


def read_engine(engine: str | None, toolchain: "Callable[[], Toolchain]") -> tuple[Origin, Code]:
    """The engine that `--engine` names. Raises `EngineError`."""
    if engine is None:
        if checkout := _checkout_around(Path.cwd()):
            return "path", _from_folder(checkout)
        installed = {name: Path("node_modules", name) for name in PACKAGES}
        if all((folder / "package.json").is_file() for folder in installed.values()):
            return "path", _gather(installed)
    if engine is None or engine == "bundled":
        return "bundled", read_code(SOURCES / "engine", f"node_modules/{SCOPE}")
    if engine.startswith("npm:"):
        return "npm", _from_npm(engine.removeprefix("npm:"), toolchain)
    return "path", _from_folder(Path(os.path.expanduser(engine)))  # noqa: PTH111


def _checkout_around(folder: Path) -> Path | None:
    """The BaseNative checkout that `folder` lies in. Its runtime marks it, so one that lacks a module is refused."""
    runtime = f"{SCOPE}/runtime"
    places = (folder, *folder.parents)
    return next((root for root in places if _manifest(root / "packages/runtime").get("name") == runtime), None)


def _from_folder(root: Path) -> Code:
    if not root.is_dir():
        raise EngineError(f"The engine {str(root)!r} is not a folder. --engine takes bundled, npm:VERSION or a path.")
    found = {name: folder for name in PACKAGES if (folder := _in_folder(root, name))}
    if missing := [name for name in PACKAGES if name not in found]:
        raise EngineError(
            f"The engine at {root} lacks {', '.join(missing)}. Looked in its packages and node_modules. "
            "--engine names another, such as bundled."
        )
    return _gather(found)


def _in_folder(root: Path, name: str) -> Path | None:
    module = name.removeprefix(f"{SCOPE}/")
    # The last two are for those who name the node_modules or packages folder itself.
    places = (root / "packages" / module, root / "node_modules" / name, root / name, root / module)
    return next((place for place in places if _manifest(place).get("name") == name), None)


def _from_npm(version: str, toolchain: "Callable[[], Toolchain]") -> Code:
    if not _VERSION_OR_TAG.fullmatch(version):
        raise EngineError(f"npm:{version} names no version. Write, for example, --engine npm:3.2.0.")

    def install(folder: Path) -> None:
        toolchain().install(dict.fromkeys(PACKAGES, version), folder)

    if _EXACT_VERSION.fullmatch(version):
        registry = {name.lower(): value for name, value in os.environ.items()}.get("npm_config_registry")
        return _from_folder(cached("npm", digest([version, registry]), install))
    # A tag or a range moves, so a kept copy would silently be an old one.
    with tempfile.TemporaryDirectory() as folder:
        install(Path(folder))
        return _from_folder(Path(folder))


def _gather(packages: dict[str, Path]) -> Code:
    """Each package gets the dependencies that Node would give it where it lies, pnpm's links followed."""
    shared = {name: folder.resolve() for name, folder in packages.items()}
    # Each is (folder, its place, the packages nested on the way to that place).
    waiting: deque[tuple[Path, str, dict[str, Path]]]
    waiting = deque((folder, f"node_modules/{name}", {}) for name, folder in shared.items())
    code: Code = {}
    while waiting:
        folder, place, nested = waiting.popleft()
        code.update(read_code(folder, place))
        needed = {name: source for name, source in _dependencies(folder).items() if name not in packages}
        clashing = {name: source for name, source in needed.items() if {**shared, **nested}.get(name, source) != source}
        nested = {**nested, **clashing}
        waiting.extend((source, f"{place}/node_modules/{name}", nested) for name, source in clashing.items())
        for name in sorted(needed.keys() - shared.keys()):
            shared[name] = needed[name]
            # Inside the scope's folder, so that the worker keeps its own version of a library that both use.
            waiting.append((needed[name], f"node_modules/{SCOPE}/node_modules/{name}", {}))
    return code


def _dependencies(folder: Path) -> dict[str, Path]:
    """Those that are installed. The build supplies a missing one from our own libraries, or names it."""
    manifest = _manifest(folder)
    found = {}
    for name in [*manifest.get("dependencies", ()), *manifest.get("optionalDependencies", ())]:
        if not _PACKAGE_NAME.fullmatch(name):
            continue
        places = [parent / "node_modules" / name for parent in (folder, *folder.parents)]
        if name.startswith(f"{SCOPE}/"):
            places.insert(0, folder.parent / name.removeprefix(f"{SCOPE}/"))
        if place := next((place for place in places if (place / "package.json").is_file()), None):
            found[name] = place.resolve()
    return found


def _manifest(folder: Path) -> dict[str, Any]:
    path = folder / "package.json"
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (ValueError, TypeError) as error:
        raise EngineError(f"{path} is not a package's JSON: {error}") from error


def stand_ins(code: Code) -> list[str]:
    """The modules of an engine that are ours, whatever way they came: by their code, or by their version."""
    ours = read_code(SOURCES / "engine", f"node_modules/{SCOPE}")

    def scripts(files: Code, name: str) -> dict[str, bytes]:
        own = (place for place in files if place.startswith(f"node_modules/{name}/") and place.endswith(".js"))
        return {place: files[place].removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n") for place in own}

    def is_ours(name: str) -> bool:
        version = json.loads(code[f"node_modules/{name}/package.json"]).get("version")
        return str(version).endswith("-bundled") or scripts(ours, name).items() <= scripts(code, name).items()

    return [name for name in PACKAGES if is_ours(name)]
