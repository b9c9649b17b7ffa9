"""Turns the command that a user typed into a launch."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bnevals_core.isolation.backend import SEARCH_PATH, Backend, Launch
from bnevals_core.suites.server.programs import find_program, interpreter, show_program, show_script
from bnevals_core.suites.server.view import SCRIPTS, View, is_too_broad
from bnevals_core.support.text import excerpt

# These are JavaScript, but they start a server through a shell, which our Docker image lacks.
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn")


@dataclass(frozen=True)
class Command:
    """A server in any language, run from `folder`. Its methods raise `ValueError`."""

    words: Sequence[str]
    folder: Path
    image: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    also_show: Sequence[Path] = ()

    def sandbox_needed(self) -> str | None:
        """The only back end that can run it, if only one can: our Docker image holds nothing but Node."""
        if self.image:
            return "docker"
        return None if self._for_node() else "bwrap"

    def launch(self, backend: Backend, stage: Path) -> tuple[Launch, list[str]]:
        """The launch, whose files are copied under `stage`, and any note on what was left out."""
        if self.sandbox_needed() not in (None, backend.name):
            raise ValueError(
                "--image needs --sandbox docker."
                if self.image
                else f"under Docker, {self.words[0]} needs an --image that holds it. Or use --sandbox bwrap."
            )
        # A virtual environment works only at its own path. In a container, ours must not cover the image's folders.
        view = View(stage, "" if backend.name == "bwrap" else "/host")
        for folder in [*self.also_show, *([] if is_too_broad(self.folder) else [self.folder])]:
            view.show_project(folder)
        search_path: dict[str, str] = {}
        if words := self.words if self.image else self._for_node():
            program, *arguments = words
        else:
            program, search_path["PATH"] = self._show_program(view)
            arguments = list(self.words[1:])
        command = [program, *(self._show_argument(view, argument) for argument in arguments)]
        environment = search_path | {name: _relocated(view, value) for name, value in self.environment.items()}
        workdir = view.inside(self.folder) if view.shows(self.folder) else "/tmp"
        withheld = excerpt(", ".join(sorted({path.name for path in view.withheld})))
        notes = [f"kept from the server, as they are named like credentials: {withheld}"] if withheld else []
        return Launch(command, view.finish(), workdir, environment, scratch=True, image=self.image), notes

    def _for_node(self) -> list[str] | None:
        """The command for the sandbox's own Node, if it is a JavaScript server."""
        name, *arguments = self.words
        if Path(name).stem == "node":
            return ["node", *arguments]
        if Path(name).name in _SCRIPT_RUNNERS:
            return None
        program = find_program(name, self.folder).resolve()
        if Path(interpreter(program) or "").name == "node" or program.suffix in (".js", ".mjs", ".cjs"):
            return ["node", str(program), *arguments]
        return None

    def _show_program(self, view: View) -> tuple[str, str]:
        """Its place, and a search path that finds its interpreter."""
        program = find_program(self.words[0], self.folder)
        chain = [program]
        if runs_it := interpreter(program):
            chain.append(find_program(runs_it, self.folder))
        places = [show_program(view, link) for link in chain]
        return places[0], ":".join([*(place.rpartition("/")[0] for place in reversed(places)), SEARCH_PATH])

    def _show_argument(self, view: View, argument: str) -> str:
        """A script that is named is shown. Any other path is not, unless it is in view already."""
        path = Path(os.path.realpath(self.folder / os.path.expanduser(argument)))  # noqa: PTH111
        is_script = path.suffix in SCRIPTS or "node_modules" in path.parts
        is_the_images = self.image and Path(argument).is_absolute()
        if is_script and os.path.isfile(path) and not is_the_images:  # noqa: PTH113
            return show_script(view, path)
        option, equals, value = argument.partition("=") if argument.startswith("-") else ("", "", argument)
        return option + equals + _relocated(view, value)


def _relocated(view: View, text: str) -> str:
    """The place of an absolute path that is in view. Any other text stays as it is."""
    if Path(text).is_absolute():
        for path in (Path(os.path.normpath(text)), Path(os.path.realpath(text))):
            if view.shows(path):
                return view.inside(path) + ("/" if text.endswith("/") else "")
    return text
