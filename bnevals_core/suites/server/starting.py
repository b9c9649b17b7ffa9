"""Chooses the sandbox for a server and starts it there."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bnevals_core.isolation.backend import Backend, Launch
from bnevals_core.isolation.choose import choose_backend
from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.packages.files import write_files
from bnevals_core.suites.packages.package import Package
from bnevals_core.suites.server.command import Command
from bnevals_core.suites.server.session import Limits, Session
from bnevals_core.support.errors import NoSandboxError

# Servers written for Nimbus may write beside themselves, so each start works in its own copy, which ends with it.
_PYTHON_IN_A_COPY = 'cp -r /package /tmp/package && cd /tmp/package && exec python3 "$0"'
_NODE_IN_A_COPY = """
require('fs').cpSync('/package', '/tmp/package', { recursive: true });
process.chdir('/tmp/package');
process.execArgv = [];
require('module').runMain(process.argv[1]);
"""


@dataclass(frozen=True)
class BundledEngine:
    """The MCP server of the BaseNative engine that comes with bn-evals."""


Server = Package | Command | BundledEngine

_backend = cache(choose_backend)


def backend_for(sandbox: str | None, needed: str | None = None) -> Backend:
    """The back end that the user chose, or else the one that is needed, or else any."""
    try:
        return _backend(sandbox or os.environ.get("BNEVALS_SANDBOX") or needed)
    except NoSandboxError as error:
        hint = (
            ["A server that is not JavaScript needs bubblewrap, or Docker with --image."] if needed == "bwrap" else []
        )
        raise EvalError(Code.SANDBOX_UNAVAILABLE, *error.problems, *hint) from error


@contextmanager
def running(server: Server, sandbox: str | None, limits: Limits) -> Iterator[Session]:
    """A session with the server. Nothing of it is left afterwards."""
    with tempfile.TemporaryDirectory(prefix="bn-evals-server-") as stage:
        notes: list[str] = []
        match server:
            case Command():
                with refusing(Code.START_FAILED, "--command"):
                    backend = backend_for(sandbox, server.sandbox_needed())
                    launch, notes = server.launch(backend, Path(stage))
            case Package():
                backend = backend_for(sandbox, "bwrap" if _is_python(server) else None)
                launch = _package_launch(server, backend, Path(stage, "package"))
                notes = _runtime_notes(server)
            case BundledEngine():
                backend = backend_for(sandbox)
                launch = _engine_launch(backend)
        with Session(backend, launch, limits, notes) as session:
            yield session


def _is_python(package: Package) -> bool:
    return package.manifest.entry_path.endswith(".py")


def _runtime_notes(package: Package) -> list[str]:
    """Nimbus runs entries on Bun, and much of what is made for Bun fails obscurely on Node."""
    entry = package.manifest.entry_path
    if entry.endswith(".ts") or re.match(rb"(#!.*\n)?// @bun", package.files[entry]):
        remedy = f'build it with --target=node or add --command "bun {entry}"'
        return [f"{entry} is made for Bun and ran on Node; if it fails, {remedy}"]
    return []


def _package_launch(package: Package, backend: Backend, copy: Path) -> Launch:
    entry = package.manifest.entry_path
    if _is_python(package) and backend.name == "docker":
        message = f'Under Docker, {entry} needs an image with Python: add --command "python3 {entry}" --image IMAGE.'
        raise EvalError(Code.START_FAILED, message)
    with refusing(Code.PACKAGE_INVALID, "The package's copy"):
        write_files(package.files, copy)
    node = ["node", "--experimental-detect-module", "--no-warnings", "-e", _NODE_IN_A_COPY]
    runtime = ["sh", "-c", _PYTHON_IN_A_COPY] if _is_python(package) else node
    return Launch([*runtime, f"/tmp/package/{entry}"], {"/package": copy}, "/package", scratch=True)


def _engine_launch(backend: Backend) -> Launch:
    from bnevals_core.isolation.bundles import prepare

    return Launch(["node", "/app/server.mjs"], {"/app": prepare("bundled", backend, "mcp-server").folder})
