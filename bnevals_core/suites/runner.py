"""Scores and records the suites of one server: what `bn-evals suite` does, as a library."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from bnevals_core import __version__
from bnevals_core.suites import recorder
from bnevals_core.suites.caller import Limits
from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.packages.files import MANIFEST, Files
from bnevals_core.suites.packages.package import MANIFEST_ONLY, Package, Settings
from bnevals_core.suites.reading import read_limited
from bnevals_core.suites.report import SuiteReport
from bnevals_core.suites.scoring import run_suites
from bnevals_core.suites.servers import Entry, Server, calling
from bnevals_core.suites.suite_file import MAX_FILE_BYTES, SUFFIX, Inputs, Suite, parse_suite, parse_suites
from bnevals_core.support.blocking import wait_for
from bnevals_core.support.files import write_atomically
from bnevals_core.toolsets.command import Command
from bnevals_core.toolsets.session import CALL_SECONDS
from bnevals_core.toolsets.view import split_option

_Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Target:
    """A server that has passed its checks, and the files that hold its suites."""

    id: str
    """Without a manifest this is the command, and there is no version."""
    version: str | None
    server: Server
    files: Files
    folder: Path = Path()
    notes: Sequence[str] = ()

    @classmethod
    def of_package(cls, package: Package) -> Self:
        """A package as it is published."""
        package.verify()
        package.check_entry()
        notes = _signature_notes(package)
        return cls(package.manifest.id, package.manifest.version, Entry(package), package.files, notes=notes)

    @classmethod
    def of_bundled_engine(cls) -> Self:
        """Our own engine's server, with the suite that we ship for it."""
        return cls("bn-evals/bundled-engine", __version__, None, _suite_files(Path(__file__).parent))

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
        path = (self.folder / PureWindowsPath(wanted).as_posix()).resolve()
        if found := {name: suite for name, suite in suites.items() if (self.folder / name).resolve() == path}:
            return found
        # Only a package says where its suites must lie.
        if self.version is None and path.is_file():
            return {wanted: parse_suite(wanted, _read_suite(path))}
        message = f"{wanted} is not a suite of {self.folder}. It has: {', '.join(suites) or 'none'}."
        raise EvalError(Code.NO_SUITES, message)

    def score(
        self, sandbox: str | None, limits: Limits, only: str | None = None, hidden: Sequence[Path] = ()
    ) -> SuiteReport:
        """Run the suites, or `only` one."""
        suites = self.suites(only)
        if not any(case.expect.counts for suite in suites.values() for case in suite.cases):
            raise EvalError(Code.NO_SUITES, "Every case only sets up, so there is nothing to score.")

        async def run() -> SuiteReport:
            async with calling(self.server, sandbox, limits, hidden) as caller:
                return await run_suites(caller, suites)

        report = wait_for(run())
        return report.model_copy(update={"id": self.id, "version": self.version, "notes": [*self.notes, *report.notes]})


@dataclass(frozen=True)
class SuiteRunner:
    """An MCP server to score or record, in the sandbox. The fields are the options of `bn-evals suite`.

    Its methods raise `EvalError`.
    """

    package: _Path = "."
    """A package, or the folder in which `command` runs."""
    _: KW_ONLY
    command: str | Sequence[str] | None = None
    args: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    fixtures: Sequence[_Path] = ()
    mounts: Sequence[_Path] = ()
    image: str | None = None
    sandbox: str | None = None
    case_timeout: float = CALL_SECONDS

    def run(self, suite: _Path | None = None, *, hide: Sequence[_Path] = ()) -> SuiteReport:
        """Score every suite, or one. `hide` keeps files, such as an earlier report, from the server."""
        only = None if suite is None else os.fspath(suite)
        hidden = _resolved([*hide, *([Path(self.package, only)] if only else [])])
        return self._target(to_record=False).score(self.sandbox, Limits(self.case_timeout), only, hidden)

    def record(
        self, inputs: _Path | Mapping[str, Any], out: _Path = recorder.DEFAULT_OUT, *, force: bool = False
    ) -> recorder.Recording:
        """Write a suite from the answers to `inputs`: a suite without `expect`, as a file or as its data."""
        target = self._target(to_record=True)
        calls = Inputs.read(inputs)
        name = recorder.check_destination(target.folder, os.fspath(out), force=force)
        notes = recorder.check_room(target.files, name, calls)

        async def run() -> recorder.Recording:
            async with calling(target.server, self.sandbox, Limits(self.case_timeout)) as caller:
                return await recorder.record(caller, calls)

        recording = wait_for(run())
        # Again, since minutes may have passed.
        recorder.check_destination(target.folder, name, force=force)
        with refusing(Code.RECORD_OUT_INVALID, name):
            (target.folder / name).parent.mkdir(exist_ok=True)
            write_atomically(target.folder / name, recording.content())
        about = {"id": target.id, "version": target.version, "file": name}
        return recording.model_copy(update={**about, "notes": [*recording.notes, *notes, *target.notes]})

    def _target(self, *, to_record: bool) -> Target:
        folder = Path(self.package).resolve()
        if self.command is not None and not os.path.lexists(folder / MANIFEST):
            if not folder.is_dir():
                raise EvalError(Code.PACKAGE_INVALID, f"{self.package} is not a folder.")
            command = self._command(folder, {})
            return Target(shlex.join(command.words), None, command, _suite_files(folder), folder)
        package = Package.load(Path(self.package))
        manifest, settings, notes = package.manifest, package.settings() or Settings(), []
        if to_record and manifest.publisher:
            # Recording changes the files, so the signature that counts is the one that comes after it.
            notes.append("the package has changed, so sign it before you score it")
        else:
            package.verify()
            notes += _signature_notes(package)
        server: Server
        if self.command is None:
            if self.mounts or self.image:
                raise EvalError(Code.START_FAILED, "Mounts and an image need a command. A package takes fixtures.")
            package.check_entry()
            server = Entry(
                package, folder, list(map(self._located, self.args)), self._environment(), _resolved(self.fixtures)
            )
        else:
            server = self._command(folder, settings.env)
            notes += ["--command may run files that the signature does not cover"] if manifest.signature else []
            notes += ["--command takes the place of the manifest's entry and args"] if settings.args else []
        return Target(manifest.id, manifest.version, server, package.files, folder, notes)

    def _command(self, folder: Path, environment: Mapping[str, str]) -> Command:
        with refusing(Code.START_FAILED, "--command"):
            if not (words := shlex.split(self.command) if isinstance(self.command, str) else self.command):
                raise ValueError("it is empty")
        mounts, fixtures = _resolved(self.mounts), _resolved(self.fixtures)
        words = [words[0], *map(self._located, [*words[1:], *self.args])]
        return Command(words, folder, self.image, {**environment, **self._environment()}, mounts, fixtures)

    def _environment(self) -> dict[str, str]:
        return {name: self._located(value) for name, value in self.env.items()}

    def _located(self, word: str) -> str:
        """A fixture is named from the current folder, so a word that names it in the same way must lead to it too."""
        option, value = split_option(word)
        if os.path.exists(value) and not os.path.lexists(Path(self.package, value)):  # noqa: PTH110
            path = Path(value).resolve()
            if any(map(path.is_relative_to, _resolved([*self.fixtures, *self.mounts]))):
                return (
                    option + os.path.relpath(path, Path(self.package).resolve()) + ("/" if word.endswith("/") else "")
                )
        return word


def _signature_notes(package: Package) -> list[str]:
    return [MANIFEST_ONLY] if package.manifest.signature and not package.signs_files else []


def _resolved(paths: Sequence[_Path]) -> list[Path]:
    return [Path(path).resolve() for path in paths]


def _read_suite(path: Path) -> bytes:
    with refusing(Code.SUITE_INVALID, path):
        return read_limited(path, MAX_FILE_BYTES)


def _suite_files(folder: Path) -> Files:
    paths = (path for path in folder.glob("evals/*") if path.name.lower().endswith(SUFFIX))
    return {f"evals/{path.name}": _read_suite(path) for path in paths}
