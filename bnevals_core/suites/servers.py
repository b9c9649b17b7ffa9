"""The servers that suites run against, and how each is started: a package, a command, or the bundled engine."""

import os
import re
import shlex
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bnevals_core.isolation.backend import Backend, Launch
from bnevals_core.isolation.bundles import prepare
from bnevals_core.suites.caller import Caller, Limits, ServerFiles
from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.packages.files import write_files
from bnevals_core.suites.packages.package import Package, Settings
from bnevals_core.suites.suite_file import suite_names
from bnevals_core.support.errors import NoSandboxError
from bnevals_core.support.text import listed
from bnevals_core.toolsets.command import Command
from bnevals_core.toolsets.session import Session, backend_for
from bnevals_core.toolsets.view import WORKDIR, View


@dataclass(frozen=True)
class Entry:
    """A package's own server. The arguments and the environment add to those of its manifest."""

    package: Package
    folder: Path = Path("/")
    """What the paths of fixtures are relative to, if the package lies in a folder."""
    arguments: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    fixtures: Sequence[Path] = ()

    def sandbox_needed(self) -> str | None:
        """The only back end that can run it, if only one can."""
        return "bwrap" if self.package.manifest.entry_path.endswith(".py") else None

    def launch(self, sandbox: str, view: View) -> Launch:
        """Put the package in `view`. The launch can start once the view is finished."""
        files, entry = self.package.files, self.package.manifest.entry_path
        if self.sandbox_needed() not in (None, sandbox):
            message = (
                f'Under Docker, {entry} needs an image with Python: add --command "python3 {entry}" --image IMAGE.'
            )
            raise EvalError(Code.START_FAILED, message)
        with refusing(Code.PACKAGE_INVALID, "The package's copy"):
            write_files({name: files[name] for name in files.keys() - suite_names(files)}, view.copies[WORKDIR])
        for fixture in self.fixtures:
            view.show_fixture(fixture)
        settings = self.package.settings() or Settings()
        runtime = ["python3"] if self.sandbox_needed() else ["node", "--experimental-detect-module", "--no-warnings"]
        command = [*runtime, f"{WORKDIR}/{entry}", *map(view.relocated, [*settings.args, *self.arguments])]
        environment = {name: view.relocated(value) for name, value in {**settings.env, **self.environment}.items()}
        return view.launch(command, environment)

    def notes(self) -> list[str]:
        """Ways in which the entry does not run as its publisher may have meant."""
        entry, notes = self.package.manifest.entry_path, []
        if self.package.settings() is None:
            notes.append("the manifest's args and env were not used: they should be a list and an object of strings")
        # Nimbus runs entries on Bun, and much of what is made for Bun fails obscurely on Node.
        if entry.endswith(".ts") or re.match(rb"(#!.*\n)?// @bun", self.package.files[entry]):
            remedy = f'build it with --target=node or add --command "bun {entry}"'
            notes.append(f"{entry} is made for Bun and ran on Node; if it fails, {remedy}")
        return notes


Server = Entry | Command | None
"""None is the MCP server of the BaseNative engine that comes with bn-evals."""


def sandbox_for(sandbox: str | None, needed: str | None = None) -> Backend:
    """The back end that the user chose, or else the one that is needed, or else any."""
    try:
        return backend_for(sandbox, needed)
    except NoSandboxError as error:
        raise EvalError(Code.SANDBOX_UNAVAILABLE, *error.problems) from error


@asynccontextmanager
async def calling(
    server: Server, sandbox: str | None, limits: Limits, hidden: Sequence[Path] = ()
) -> AsyncIterator[Caller]:
    """A caller of the server, which sees neither suites nor the `hidden` files. Nothing of it is left afterwards."""
    with tempfile.TemporaryDirectory(prefix="bn-evals-server-") as stage:
        if server is None:
            backend = sandbox_for(sandbox)
            launch = Launch(["node", "/app/server.mjs"], {"/app": prepare("bundled", backend, "mcp-server").folder})
            files = ServerFiles()
        else:
            with refusing(Code.START_FAILED, "--command" if isinstance(server, Command) else "The package"):
                backend = sandbox_for(sandbox, server.sandbox_needed())
                view = View(server.folder, Path(stage), hidden)
                launch = server.launch(backend.name, view)
                view.finish()
                files = ServerFiles(view.relocated, [*_notes(server, view)], [*dict.fromkeys(_hints(server, view))])
        caller = Caller(Session(backend, launch), limits, files)
        try:
            yield caller
        finally:
            await caller.close()


def _notes(server: Entry | Command, view: View) -> Iterator[str]:
    yield from server.notes() if isinstance(server, Entry) else ()
    if left_out := view.left_out():
        yield f"kept from the server, unless --fixture names it: {listed(left_out, 20)}"


def _hints(server: Entry | Command, view: View) -> Iterator[str]:
    words = server.arguments if isinstance(server, Entry) else server.words[1:]
    for word in (*words, *server.environment.values()):
        path = Path(os.path.normpath(server.folder / word.rpartition("=")[2]))
        if view.lacks(path):
            yield "{0} was left out; --fixture {0} brings it".format(shlex.quote(os.path.relpath(path)))
