"""Works out which of the host's files a program needs, by reading them. Nothing is run to find out."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from bnevals_core.suites.server.view import SCRIPTS, View, is_too_broad

_SYSTEM = [Path(prefix, name) for prefix in ("/", "/usr", "/usr/local") for name in ("bin", "lib", "lib64", "libexec")]
_PROJECT_FILES = ("package.json", "pyproject.toml", "setup.py")
_DOWNLOADERS = ("npx", "pnpx", "bunx", "uvx", "pipx", "uv")
_SHELL_WORDS = ("cd", "export", "source", ".", "exec")
_MAX_LINKS = 20


def find_program(name: str, folder: Path) -> Path:
    """The program that a shell in `folder` would run, or else the one installed in that project."""
    if name in _DOWNLOADERS:
        raise ValueError(f"{name} needs the network, which the sandbox lacks. Install the server and name its program.")
    if name in _SHELL_WORDS or re.match(r"\w+=", name):
        raise ValueError(f"no shell reads it, so {name!r} cannot work. Use --env for settings, --package for a folder.")
    found = None
    if not os.path.dirname(name):  # noqa: PTH120
        # A version manager's shims work only with its files in the home folder.
        search = [entry for entry in os.get_exec_path() if Path(entry).is_absolute() and Path(entry).name != "shims"]
        search += [str(folder / "node_modules/.bin"), str(folder / ".venv/bin")]
        found = shutil.which(name, path=os.pathsep.join(search))
    program = Path(found or os.path.abspath(folder / os.path.expanduser(name)))  # noqa: PTH100, PTH111
    if program.is_file():
        return program
    if shim := shutil.which(name):
        raise ValueError(f"{shim} works only outside the sandbox. Name the real program, such as .venv/bin/{name}.")
    raise ValueError(f"there is no program {name!r} on the path or in {folder}.")


def interpreter(program: Path) -> str | None:
    """What a script's first line says should run it."""
    with program.open("rb") as file:
        line = re.match(rb"#!\s*(?:\S*/env\s+(?:-S\s+)?)?(\S+)", file.readline(512))
    return os.fsdecode(line[1]) if line else None


def show_script(view: View, script: Path) -> str:
    """Show a script with the package or project that it is part of. Returns its place."""
    if trees := [folder for folder in script.parents if folder.name == "node_modules"]:
        view.show_libraries(trees[-1])
    elif not _is_system(script):
        narrow = [folder for folder in script.parents if not is_too_broad(folder)]
        roots = [folder for folder in narrow if any((folder / name).exists() for name in _PROJECT_FILES)]
        if script.parent in narrow and not view.shows(script):
            view.show_project(roots[0] if roots else script.parent)
        return view.show_file(script)
    return view.inside(script)


def show_program(view: View, program: Path) -> str:
    """Show a program, each link that leads to it, and its installation. Returns its place."""
    if not os.access(program, os.X_OK):
        raise ValueError(f"{program} is not executable. Put its interpreter in front of it.")
    places = [_show_installed(view, link) for link in _links(program)]
    return places[0]


def _links(path: Path) -> Iterator[Path]:
    for _ in range(_MAX_LINKS):
        yield path
        if not path.is_symlink():
            return
        path = Path(os.path.normpath(path.parent / path.readlink()))


def _is_system(path: Path) -> bool:
    """Whether bubblewrap shows it to every process."""
    return any(path.is_relative_to(folder) for folder in (*_SYSTEM, Path("/usr/share"), Path("/etc/alternatives")))


def _show_installed(view: View, program: Path) -> str:
    prefix = program.parent.parent
    if _is_system(program):
        return str(program)
    is_virtual = (prefix / "pyvenv.cfg").is_file()
    if is_virtual or any(prefix.glob("lib/python3*/os.py")):
        # Only these folders, because `python -m venv .` makes a whole project the prefix.
        for name in (program.parent.name, "lib", "lib64"):
            view.show_libraries(prefix / name)
        for source in _editable_sources(prefix):
            view.show_project(source)
        if is_virtual:
            view.show_file(prefix / "pyvenv.cfg")
            for link in list(_links(prefix / "bin/python"))[1:]:
                if not link.is_relative_to(prefix) and os.access(link, os.X_OK):
                    _show_installed(view, link)
        return str(program)
    if program.suffix in SCRIPTS and not program.is_symlink():
        return show_script(view, program)
    return view.show_file(program)


def _editable_sources(prefix: Path) -> Iterator[Path]:
    """The projects that were installed with `pip install -e`."""
    for record in prefix.glob("lib/python3*/site-packages/*.dist-info/direct_url.json"):
        text = record.read_text(encoding="utf-8", errors="replace")
        if re.search(r'"editable":\s*true', text) and (url := re.search(r'"file://(/[^"]+)"', text)):
            source = Path(unquote(url[1])).resolve()
            if any((source / name).exists() for name in _PROJECT_FILES) and not is_too_broad(source):
                yield source
