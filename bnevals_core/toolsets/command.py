"""Turns the command that starts an MCP server into a launch.

Which of the host's files a program needs is worked out by reading them. Nothing is run to find out.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from bnevals_core.isolation.backend import SEARCH_PATH, Launch
from bnevals_core.toolsets.view import PROJECT_FILES, SCRIPTS, View, is_system, is_too_broad

# These are JavaScript, but they start a server through programs that our Docker image lacks.
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn")
_DOWNLOADERS = ("npx", "pnpx", "bunx", "uvx", "pipx", "uv")
_THEIR_OPTIONS = ("--with", "--from", "--spec", "--package", "-p", "--python", "--directory", "--project")
_SHELL_WORDS = ("cd", "export", "source", ".", "exec")
_MAX_LINKS = 20


@dataclass(frozen=True)
class Command:
    """A server in any language, run from `folder`. Its methods raise `ValueError`."""

    words: Sequence[str]
    folder: Path
    image: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict)
    mounts: Sequence[Path] = ()
    """Other folders of code or data that it needs."""
    fixtures: Sequence[Path] = ()
    """Files and folders for it to work on. Unlike the others, such a folder keeps its dot files."""

    def sandbox_needed(self) -> str | None:
        """The only back end that can run it, if only one can: our Docker image has no language but JavaScript."""
        if self.image:
            return "docker"
        return None if self._for_node() else "bwrap"

    def launch(self, sandbox: str, view: View) -> Launch:
        """Show in `view` what the command needs. The launch can start once the view is finished."""
        if self.sandbox_needed() not in (None, sandbox):
            raise ValueError(
                "--image needs --sandbox docker."
                if self.image
                else f"under Docker, {self.words[0]} needs an --image that holds it. Or use --sandbox bwrap."
            )
        for folder in (*([] if is_too_broad(self.folder) else [self.folder]), *self.mounts):
            view.show_project(folder)
        for fixture in self.fixtures:
            view.show_fixture(fixture)
        search_path: dict[str, str] = {}
        if words := self.words if self.image else self._for_node():
            program, *arguments = words
        else:
            program, search_path["PATH"] = self._show_program(view)
            arguments = list(self.words[1:])
        command = [program, *(self._show_argument(view, argument) for argument in arguments)]
        environment = search_path | {name: view.relocated(value) for name, value in self.environment.items()}
        return view.launch(command, environment, self.image)

    def _for_node(self) -> list[str] | None:
        """The command for the sandbox's own Node, if it is a JavaScript server."""
        name, *arguments = self.words
        if Path(name).name in _DOWNLOADERS:
            installed = _installed_command(arguments, self.folder)
            remedy = (
                f"Name the installed program: {installed}" if installed else "Install the server and name its program."
            )
            raise ValueError(f"{name} needs the network, which the sandbox lacks. {remedy}")
        if Path(name).stem == "node":
            return ["node", *arguments]
        if Path(name).name in _SCRIPT_RUNNERS:
            return None
        program = _find_program(name, self.folder).resolve()
        if Path(_interpreter(program) or "").name == "node" or program.suffix in (".js", ".mjs", ".cjs"):
            return ["node", str(program), *arguments]
        return None

    def _show_program(self, view: View) -> tuple[str, str]:
        """Its place, and a search path that finds its interpreter."""
        chain = [_find_program(self.words[0], self.folder)]
        if runs_it := _interpreter(chain[0]):
            chain.append(_find_program(runs_it, self.folder))
        places = []
        for program in chain:
            if not os.access(program, os.X_OK):
                raise ValueError(f"{program} is not executable. Put its interpreter in front of it.")
            places.append(_show_installed(view, program))
        return places[0], ":".join([*(place.rpartition("/")[0] for place in reversed(places)), SEARCH_PATH])

    def _show_argument(self, view: View, argument: str) -> str:
        """A script that is named is shown. Any other path is not, unless it is in view already."""
        path = Path(os.path.realpath(self.folder / os.path.expanduser(argument)))  # noqa: PTH111
        is_script = path.suffix in SCRIPTS or "node_modules" in path.parts
        is_the_images = self.image and Path(argument).is_absolute()
        if is_script and os.path.isfile(path) and not is_the_images:  # noqa: PTH113
            return _show_script(view, path)
        return view.relocated(argument)


def _find_program(name: str, folder: Path) -> Path:
    """The program that a shell in `folder` would run, or else the one installed in that project."""
    if name in _SHELL_WORDS or re.match(r"\w+=", name):
        raise ValueError(f"no shell reads it, so {name!r} cannot work. Use --env for settings, --package for a folder.")
    found = None
    if not os.path.dirname(name):  # noqa: PTH120
        # A version manager's shims work only with its files in the home folder.
        search = [entry for entry in os.get_exec_path() if Path(entry).is_absolute() and Path(entry).name != "shims"]
        found = shutil.which(name, path=os.pathsep.join([*search, *map(str, _project_programs(folder))]))
    program = Path(found or os.path.abspath(folder / os.path.expanduser(name)))  # noqa: PTH100, PTH111
    if program.is_file():
        return program
    if shim := shutil.which(name):
        raise ValueError(f"{shim} works only outside the sandbox. Name the real program, such as .venv/bin/{name}.")
    raise ValueError(f"there is no program {name!r} on the path or in {folder}.")


def _project_programs(folder: Path) -> list[Path]:
    return [place / name for place in (folder, *folder.parents) for name in ("node_modules/.bin", ".venv/bin")]


def _installed_command(arguments: Sequence[str], folder: Path) -> str | None:
    """What to type in place of `npx ARGUMENTS` or `uv ARGUMENTS`, if the project has the server installed."""
    for index, word in enumerate(arguments):
        if index and arguments[index - 1] in _THEIR_OPTIONS:
            continue
        name, rest = re.sub(r"(?<=.)(@|==).*", "", word), arguments[index + 1 :]
        if word.endswith(".py"):
            name, rest = "python", arguments[index:]
        for programs in _project_programs(folder):
            for program in (programs / known for known in (*_programs_of(programs.parent / name), name)):
                if os.path.isfile(program) and program.parent == programs:  # noqa: PTH113
                    return shlex.join([os.path.relpath(program, folder), *rest])
    return None


def _programs_of(package: Path) -> list[str]:
    with suppress(OSError, ValueError, AttributeError, TypeError):
        programs = json.loads((package / "package.json").read_bytes()).get("bin", {})
        return [package.name] if isinstance(programs, str) else list(programs)
    return []


def _interpreter(program: Path) -> str | None:
    """What a script's first line says should run it."""
    with program.open("rb") as file:
        line = re.match(rb"#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S+)", file.readline(512))
    return os.fsdecode(line[1]) if line else None


def _show_script(view: View, script: Path) -> str:
    """Show a script with the package or project that it is part of. Returns its place."""
    in_modules = "node_modules" in script.parts
    if is_system(script) and not in_modules:
        return str(script)
    narrow = [folder for folder in script.parents if not is_too_broad(folder)]
    if in_modules:
        # Copied like any project, since servers keep their state beside their code.
        packages = [folder for folder in narrow if folder.parent.name == "node_modules" and folder.name[0] != "@"]
        packages += [folder for folder in narrow if re.search("/node_modules/@[^/]+$", folder.parent.as_posix())]
        if packages:
            view.show_project(max(packages, key=lambda package: len(package.parts)))
    elif script.parent in narrow and not view.place(script):
        roots = [folder for folder in narrow if any((folder / name).exists() for name in PROJECT_FILES)]
        view.show_project(roots[0] if roots else script.parent)
    return view.show_script(script)


def _links(path: Path) -> Iterator[Path]:
    for _ in range(_MAX_LINKS):
        yield path
        if not path.is_symlink():
            return
        path = Path(os.path.normpath(path.parent / path.readlink()))


def _show_installed(view: View, program: Path) -> str:
    """Show a program, with the Python installations that it and the links to it are part of. Returns its place."""
    for link in _links(program):
        if is_system(link) or _show_python(view, link):
            for later in list(_links(link))[1:]:
                if not is_system(later) and not _show_python(view, later):
                    view.show_installed(later)
            return str(link)
    program = program.resolve()
    return _show_script(view, program) if program.suffix in SCRIPTS else view.show_file(program)


def _show_python(view: View, program: Path) -> bool:
    """Show the installation or virtual environment that a program is part of, if it is part of one."""
    prefix = program.parent.parent
    is_virtual = (prefix / "pyvenv.cfg").is_file()
    if not is_virtual and not any(prefix.glob("lib/python3*/os.py")):
        return False
    # Only these, because `python -m venv .` makes a whole project the prefix.
    for name in (program.parent.name, "lib", "lib64", "pyvenv.cfg"):
        view.show_installed(prefix / name)
    for source in _editable_sources(prefix):
        view.show_installed_source(source)
    for link in _links(prefix / "bin/python") if is_virtual else ():
        if not link.is_relative_to(prefix) and not is_system(link) and link.exists() and not _show_python(view, link):
            view.show_installed(link)
    return True


def _editable_sources(prefix: Path) -> Iterator[Path]:
    """The projects that were installed with `pip install -e`."""
    for record in sorted(prefix.glob("lib/python3*/site-packages/*.dist-info/direct_url.json")):
        text = record.read_text(encoding="utf-8", errors="replace")
        if re.search(r'"editable":\s*true', text) and (url := re.search(r'"file://(/[^"]+)"', text)):
            source = Path(unquote(url[1])).resolve()
            if any((source / name).exists() for name in PROJECT_FILES) and not is_too_broad(source):
                yield source
