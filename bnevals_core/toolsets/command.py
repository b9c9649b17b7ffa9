"""Turns the command that starts an MCP server into a launch. Nothing is run, and no code is read, to do so."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from bnevals_core.isolation.backend import SEARCH_PATH, Launch
from bnevals_core.toolsets.left_out import is_too_broad
from bnevals_core.toolsets.view import View, is_system, split_option

_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".php", ".pl", ".sh", ".jar")
_PROJECT_FILES = ("package.json", "pyproject.toml")
_INSTALLED_PACKAGE = re.compile(r".*/node_modules/(@[^/]+/)?[^/]+(?=/)")
# These are JavaScript, but they start a server through programs that our Docker image lacks.
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn")
_DOWNLOADERS = ("npx", "pnpx", "bunx", "uvx", "pipx", "uv")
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
    starts: Sequence[Path] = ()
    """Where relative paths in the words start, if not in `folder`. The first in which a path exists is taken."""

    def script(self) -> Path | None:
        """The first script that it names."""
        words = self._for_node() or self.words
        script = next(filter(None, map(self._script_named, words)), None)
        if not script and (missing := [word for word in words[1:] if word.endswith(_SCRIPTS) and word[0] != "-"]):
            raise ValueError(f"there is no {missing[0]} in {(self.starts or [self.folder])[0]}.")
        return script

    def path_named(self, word: str) -> Path | None:
        """What a word, or the value of `--option=value`, names on the host, if anything."""
        value = os.path.expanduser(split_option(word)[1])  # noqa: PTH111
        paths = (Path(os.path.normpath(start / value)) for start in self.starts or [self.folder])
        return next(filter(os.path.exists, paths), None) if value else None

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
        scripts = {word: _show_script(view, script) for word in arguments if (script := self._script_named(word))}
        command = [program, *(scripts.get(word) or self._relocated(view, word) for word in arguments)]
        environment = search_path | {name: self._relocated(view, value) for name, value in self.environment.items()}
        return view.launch(command, environment, self.image)

    def _for_node(self) -> list[str] | None:
        """The command for the sandbox's own Node, if it is a JavaScript server."""
        name, *arguments = self.words
        if Path(name).name in _DOWNLOADERS:
            raise ValueError(
                f"{name} needs the network, which the sandbox lacks. "
                "Install the server, and name its program from node_modules/.bin or .venv/bin."
            )
        if Path(name).stem == "node":
            return ["node", *arguments]
        if Path(name).name in _SCRIPT_RUNNERS:
            return None
        program = self._program(name).resolve()
        if Path(_interpreter(program) or "").name == "node" or program.suffix in (".js", ".mjs", ".cjs"):
            return ["node", str(program), *arguments]
        if program.parent.match("node_modules/.bin"):
            raise ValueError(f"{program} is a shell script of pnpm's. Give `node` and the script that it ends with.")
        return None

    def _show_program(self, view: View) -> tuple[str, str]:
        """Its place, and a search path that finds its interpreter."""
        chain = [self._program(self.words[0])]
        if runs_it := _interpreter(chain[0]):
            chain.append(self._program(runs_it))
        places = []
        for program in chain:
            if not os.access(program, os.X_OK):
                raise ValueError(f"{program} is not executable. Put its interpreter in front of it.")
            places.append(_show_installed(view, program))
        return places[0], ":".join([*(place.rpartition("/")[0] for place in reversed(places)), SEARCH_PATH])

    def _script_named(self, word: str) -> Path | None:
        is_the_images = self.image and Path(word).is_absolute()
        if is_the_images or word.startswith("-") or not (named := self.path_named(word)):
            return None
        path = named.resolve()
        return path if path.is_file() and (path.suffix in _SCRIPTS or "node_modules" in path.parts) else None

    def _relocated(self, view: View, word: str) -> str:
        option, value = split_option(word)
        path = self.path_named(word)
        if path and path != Path(os.path.normpath(self.folder / value)) and view.place(path.resolve()):
            return view.relocated(f"{option}{path.resolve()}{'/' if value.endswith('/') else ''}")
        return view.relocated(word)

    def _program(self, name: str) -> Path:
        """The program that a shell would run, or else the one that is installed in the project."""
        if name in _SHELL_WORDS or re.match(r"\w+=", name):
            raise ValueError(f"no shell reads it, so {name!r} cannot work. Use --env, or env in an arm, for settings.")
        starts, found = self.starts or [self.folder], None
        if not os.path.dirname(name):  # noqa: PTH120
            # A version manager's shims work only with its files in the home folder.
            search = [path for path in map(Path, os.get_exec_path()) if path.is_absolute() and path.name != "shims"]
            above = [folder for start in starts for folder in (start, *start.parents)]
            search += [folder / programs for folder in above for programs in ("node_modules/.bin", ".venv/bin")]
            found = shutil.which(name, path=os.pathsep.join(map(str, search)))
        if (program := Path(found) if found else self.path_named(name)) and program.is_file():
            return program
        if shim := shutil.which(name):
            raise ValueError(f"{shim} works only outside the sandbox. Name the real program, such as .venv/bin/{name}.")
        raise ValueError(f"there is no program {name!r} on the path or in {starts[0]}.")


def project_of(script: Path) -> Path:
    """The installed package that holds a script, or the nearest project above it, or else its own folder."""
    if package := _INSTALLED_PACKAGE.match(script.as_posix()):
        return Path(package[0])
    above = (folder for folder in script.parents if not is_too_broad(folder))
    return next((folder for folder in above if any((folder / name).exists() for name in _PROJECT_FILES)), script.parent)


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
    # An installed package is copied like any project, since servers keep their state beside their code.
    if (in_modules or not view.place(script)) and not is_too_broad(project := project_of(script)):
        view.show_project(project)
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
    return _show_script(view, program) if program.suffix in _SCRIPTS else view.show_file(program)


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
            if source.is_dir() and not is_too_broad(source):
                yield source
