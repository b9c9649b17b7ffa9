"""Runs npm and esbuild, on the host if it has Node and otherwise in a container. Neither runs a package's code."""

import json
import logging
import re
import shutil
import subprocess
import sysconfig
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from bnevals_core.isolation.cache import cached
from bnevals_core.isolation.host import find_node
from bnevals_core.isolation.reaper import reaper
from bnevals_core.isolation.sources import Code, hash_code, read_manifests, write_code
from bnevals_core.support.errors import EngineError, NoSandboxError
from bnevals_core.support.text import excerpt

log = logging.getLogger(__name__)

_NPM_FLAGS = ("--ignore-scripts", "--omit=dev", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
# esbuild's binary is an optional dependency, which a user's settings may leave out.
_NPM_CI = ("ci", "--prefer-offline", "--include=optional", *_NPM_FLAGS)


class ToolError(Exception):
    """A tool ended badly. The message is what it said."""


class Toolchain(ABC):
    """The two jobs that need Node outside the sandbox."""

    def install(self, packages: dict[str, str], folder: Path, what: str = "the engine") -> None:
        """Fill `folder` with a node_modules that holds these versions."""
        wanted = ", ".join(f"{name}@{version}" for name, version in packages.items())
        log.info("Installing %s...", wanted)
        manifest = {"package.json": json.dumps({"private": True, "dependencies": packages}).encode("ascii")}
        self._install(manifest, ["install"], folder, what)

    def install_pinned(self, manifests: Code, folder: Path, what: str) -> None:
        """Fill `folder` with the node_modules that a package.json and its lock file describe."""
        log.info("Installing %s (first use only)...", what)
        self._install(manifests, ["ci", "--prefer-offline"], folder, what)

    def _install(self, manifests: Code, command: Sequence[str], folder: Path, what: str) -> None:
        # A dependency's own dependency may be a git repository, which can run code even with scripts off.
        flags = ["--legacy-peer-deps", "--no-bin-links", "--git=git-is-not-allowed", *_NPM_FLAGS]
        try:
            self._npm(manifests, [*command, *flags], folder)
        except ToolError as error:
            raise EngineError(f"npm could not install {what}:\n{error}") from error

    def build(self, code: Code, folder: Path, script: str = "build/build.js", what: str = "The engine") -> None:
        """Fill `folder` with the bundles that `script` makes from `code`."""
        try:
            self._build(code, [script, "out"], folder)
        except ToolError as error:
            raise EngineError(f"{what} could not be bundled:\n{error}") from error

    @abstractmethod
    def _npm(self, code: Code, arguments: Sequence[str], folder: Path) -> None:
        """Run npm beside `code`, and leave the node_modules that it makes in `folder`."""

    @abstractmethod
    def _build(self, code: Code, arguments: Sequence[str], folder: Path) -> None:
        """Run Node beside `code`, below our libraries, and leave the `out` that it makes in `folder`."""


class HostToolchain(Toolchain):
    """The host's Node and npm. Raises `NoSandboxError` if either is missing."""

    def __init__(self) -> None:
        self._node = find_node().program
        npm = shutil.which("npm")
        if npm is None:
            raise NoSandboxError("npm is not on the path. The sandbox's first build needs it; install it.")
        self._npm_program = npm

    def _npm(self, code: Code, arguments: Sequence[str], folder: Path) -> None:
        write_code(code, folder)
        # Without the prefix, npm would act on a workspace that the cache happens to lie in.
        _run([self._npm_program, *arguments, "--prefix", str(folder.resolve())], folder)

    def _build(self, code: Code, arguments: Sequence[str], folder: Path) -> None:
        manifests = read_manifests()
        # esbuild is a native program, and a home folder can be shared between machines.
        key = hash_code({**manifests, "platform": sysconfig.get_platform().encode("ascii")})
        tools = cached("tools", key, lambda draft: self._npm(manifests, _NPM_CI, draft))
        with tempfile.TemporaryDirectory(prefix="stage-", dir=tools, ignore_cleanup_errors=True) as stage:
            write_code(code, Path(stage))
            _run([self._node, *arguments], Path(stage))
            Path(stage, "out").rename(folder / "out")


def complaint(output: bytes) -> ToolError:
    """What a failed tool said, without any password in a registry's address."""
    said = re.sub(r"://[^/\s]*@", "://", output.decode("utf-8", "replace")).strip()
    return ToolError(excerpt(said, 2000))


def _run(command: Sequence[str], folder: Path) -> None:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=pipe, stderr=subprocess.STDOUT) as tool:
        try:
            reaper.tell("here", "process", str(tool.pid))
            output, _ = tool.communicate()
        finally:
            tool.kill()
            reaper.tell("gone", "process", str(tool.pid))
    if tool.returncode:
        raise complaint(output)
