"""What `bn-evals suite` is pointed at: a server that has passed its checks, and the files that hold its suites."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Self

from bnevals_core import __version__
from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.packages.files import Files
from bnevals_core.suites.packages.manifest import MANIFEST
from bnevals_core.suites.packages.package import MANIFEST_ONLY, Package
from bnevals_core.suites.reading import read_limited
from bnevals_core.suites.report import Report
from bnevals_core.suites.runner import run_suites
from bnevals_core.suites.server.command import Command
from bnevals_core.suites.server.session import Limits
from bnevals_core.suites.server.starting import BundledEngine, Server, running
from bnevals_core.suites.suite_file import MAX_FILE_BYTES, SUFFIX, Suite, parse_suite, parse_suites


@dataclass(frozen=True)
class Target:
    """A server with no manifest has its command for an id, and no version."""

    id: str
    version: str | None
    server: Server
    files: Files
    folder: Path | None = None
    signed: bool = False
    notes: tuple[str, ...] = ()

    @classmethod
    def of_package(cls, package: Package, folder: Path | None = None, command: Command | None = None) -> Self:
        """A package, run by its entry or by `command`."""
        package.verify()
        if command is None:
            package.check_entry()
        manifest, signed = package.manifest, package.manifest.signature is not None
        notes = [MANIFEST_ONLY] if signed and not package.signs_files else []
        if signed and command:
            notes.append("--command may run files that the signature does not cover")
        return cls(manifest.id, manifest.version, command or package, package.files, folder, signed, tuple(notes))

    @classmethod
    def of_command(cls, command: Command) -> Self:
        """Any server. If its folder has a manifest all the same, that is checked."""
        folder = command.folder
        if os.path.lexists(folder / MANIFEST):
            return cls.of_package(Package.load(folder), folder, command)
        if not folder.is_dir():
            raise EvalError(Code.PACKAGE_INVALID, f"{folder} is not a folder.")
        return cls(shlex.join(command.words), None, command, _suite_files(folder), folder)

    @classmethod
    def of_bundled_engine(cls) -> Self:
        """Our own engine's server, with the suite that we ship for it."""
        return cls("bn-evals/bundled-engine", __version__, BundledEngine(), _suite_files(Path(__file__).parent))

    def suites(self, only: str | None = None) -> dict[str, Suite]:
        """The suites to run. All of them must be sound, even when only one is wanted."""
        suites = parse_suites(self.files)
        if only is not None:
            return self._only(only, suites)
        if not suites:
            message = f"{self.id} has no evals/*{SUFFIX}. Write a suite, or record one with --record."
            raise EvalError(Code.NO_SUITES, message)
        return suites

    def _only(self, wanted: str, suites: dict[str, Suite]) -> dict[str, Suite]:
        folder = (self.folder or Path()).resolve()
        path = (folder / PureWindowsPath(wanted).as_posix()).resolve()
        if found := {name: suite for name, suite in suites.items() if (folder / name).resolve() == path}:
            return found
        # Only a package says where its suites must lie.
        if self.version is None and path.is_file():
            return {wanted: parse_suite(wanted, _read_suite(path))}
        raise EvalError(Code.NO_SUITES, f"{wanted} is not a suite of {folder}. It has: {', '.join(suites) or 'none'}.")

    def score(self, suites: dict[str, Suite], sandbox: str | None, limits: Limits) -> Report:
        """Run the suites."""
        with running(self.server, sandbox, limits) as session:
            report = run_suites(session, suites)
        return report.model_copy(update={"notes": [*self.notes, *report.notes]})


def _read_suite(path: Path) -> bytes:
    with refusing(Code.SUITE_INVALID, path):
        return read_limited(path, MAX_FILE_BYTES)


def _suite_files(folder: Path) -> Files:
    paths = (path for path in folder.glob("evals/*") if path.name.lower().endswith(SUFFIX))
    return {f"evals/{path.name}": _read_suite(path) for path in paths}
