"""The part of the host's disk that an MCP server may see.

A project's own folder, which is where people keep credentials, is never shown itself: the server gets a writable copy
that lacks them. The copies lie at fixed paths, so that a reply does not depend on the sandbox or on where the project
is kept. Installed libraries are shown read-only, as they are, and links lead from each kind to the other.
"""

import json
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from bnevals_core.isolation.backend import Launch
from bnevals_core.isolation.trees import hash_file, walk
from bnevals_core.support.files import digest
from bnevals_core.toolsets.left_out import is_left_out, is_too_broad

WORKDIR = "/tmp/package"
_SYSTEM = [Path(prefix, name) for prefix in ("/", "/usr", "/usr/local") for name in ("bin", "lib", "lib64", "libexec")]
_MAX_FILES = 20_000
_MAX_MIB = 200
_MAX_PATH = 4096
# Node's libraries keep the host's layout under this folder, since their links are relative.
_HOST = "/host"


def is_system(path: Path) -> bool:
    """Whether bubblewrap shows it to every process."""
    return any(path.is_relative_to(folder) for folder in (*_SYSTEM, Path("/usr/share"), Path("/etc/alternatives")))


def split_option(word: str) -> tuple[str, str]:
    """`--name=` and the value after it, or nothing and the whole word."""
    option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    return option + equals, value


class View:
    """Collects the folders of a launch under `stage`, without the `hidden` paths. Raises `ValueError`.

    The copy of `folder` is `WORKDIR`. The copy of any other folder lies beside it, under its own name.
    """

    def __init__(self, folder: Path, stage: Path, hidden: Collection[Path] = ()) -> None:
        self.copies: dict[str, Path] = {}
        self.read_only: dict[str, Path] = {}
        self._folder = folder
        self._stage = stage
        self._hidden = hidden
        self._places: dict[Path, str] = {}
        """Where each copied folder, or single file, of the host appears."""
        self._libraries: dict[str, Path] = {}
        self._modules_above: list[Path] = []
        self._installed_sources: list[Path] = []
        self._links: dict[Path, Path] = {}
        """Where on the host each link of the copies leads."""
        self._passed_over: list[Path] = []
        self._copied: list[Path] = []
        self._bytes = 0
        self._add_copy(WORKDIR)
        if not is_too_broad(folder):
            self._places[folder] = WORKDIR

    def place(self, path: Path) -> str | None:
        """Where a host path appears, if it lies in something that is shown."""
        libraries = {folder: at for at, folder in self._libraries.items()}
        for folder in (path, *path.parents):
            if at := self._places.get(folder) or libraries.get(folder):
                return "/".join([at, *path.relative_to(folder).parts])
        return None

    def holds(self, path: Path) -> bool:
        """Whether a host path is shown."""
        return os.path.lexists(self._copy_of(path)) if self._is_copied(path) else bool(self.place(path))

    def lacks(self, path: Path) -> bool:
        """Whether the host has something at a path that could be shown, and is not."""
        return os.path.exists(path) and not (self.holds(path) or is_too_broad(path) or is_system(path))  # noqa: PTH110

    def relocated(self, text: str) -> str:
        """The place of a path that is in view, if it is absolute or leaves the folder. Other text stays as it is."""
        option, value = split_option(text)
        could_be_path = len(value) < _MAX_PATH and value.isprintable()
        if could_be_path and (Path(value).is_absolute() or Path(value).parts[:1] == ("..",)):
            for resolve in (os.path.normpath, os.path.realpath):
                if place := self.place(Path(resolve(self._folder / value))):
                    return option + place + ("/" if value.endswith("/") else "")
        return text

    def show_project(self, folder: Path) -> None:
        """Show a copy of a folder, and the `node_modules` in which Node would look from there."""
        self._make_room(folder)
        self._copy_tree(folder, in_fixture=False)
        self._show_modules_above(folder)

    def show_fixture(self, path: Path) -> None:
        """Show a copy of a file, or of a folder with its dot files."""
        if path.is_dir():
            self._make_room(path)
            self._copy_tree(path, in_fixture=True)
        else:
            self.show_file(path)

    def show_file(self, path: Path) -> str:
        """Show a copy of one file, without what lies beside it. Returns its place."""
        self._make_room(path)
        self._copy_of(path).parent.mkdir(parents=True, exist_ok=True)
        self._copy(path, self._copy_of(path))
        return str(self.place(path))

    def show_script(self, script: Path) -> str:
        """Show a copy of a script, and the `node_modules` in which Node would look from there. Returns its place."""
        self._show_modules_above(script)
        return self.show_file(script)

    def show_installed(self, path: Path) -> None:
        """Show a folder or a file of an installation read-only and at its own path, which is where it works."""
        if path.is_file():
            self._staged(str(path.parent)).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, self._staged(str(path)))
            self.read_only[str(path.parent)] = self._staged(str(path.parent))
        else:
            self._show_libraries(path, str(path))

    def show_installed_source(self, folder: Path) -> None:
        """Show a project that an installation refers to by its own path."""
        self.show_project(folder)
        self._installed_sources.append(folder)

    def cover(self, folder: Path) -> None:
        """Put an empty folder over one that is shown as a part of the system or of a Python installation."""
        is_installed = self.place(folder) and not self._is_copied(folder) and "node_modules" not in folder.parts
        if is_system(folder) or is_installed:
            self.read_only[str(folder)] = self._staged("/empty")
            self._staged("/empty").mkdir(parents=True, exist_ok=True)

    def launch(self, command: list[str], environment: dict[str, str], image: str | None = None) -> Launch:
        """A server in this view. It can start once the view is finished."""
        # Python would otherwise list a set in another order at each start.
        environment = {"PYTHONHASHSEED": "0", **environment}
        return Launch(command, self.read_only, WORKDIR, environment, self.copies, scratch=True, image=image)

    def finish(self) -> None:
        """Add the workspace's packages, and then the links: nothing is ever written or mounted through one."""
        while link := next(self._links_to_missing_packages(), None):
            is_absolute = link.is_symlink() and link.readlink().is_absolute()
            (self.show_installed_source if is_absolute else self.show_project)(link.resolve())
        for link, target in self._links.items():
            copy = self._writable(str(self.place(link.parent))) / link.name
            # Where a link leads to nothing that is shown, its target would only tell of the host.
            if copy.parent.is_dir() and not os.path.lexists(copy) and (place := self._link_target(copy, target)):
                copy.symlink_to(place)
        for modules in reversed(self._modules_above):
            for path in modules.iterdir():
                self._link(f"/node_modules/{path.name}", _on_host(path), merge=path if path.name[0] == "@" else None)
        for top in (_HOST, "/node_modules"):
            if self._staged(top).exists():
                self.read_only[top] = self._staged(top)
        for folder, place in self._places.items():
            if _HOST in self.read_only:
                self._link(_on_host(folder), place, merge=self._writable(place))
            if folder in self._installed_sources or any(folder in s.parents for s in self._installed_sources):
                self._link_own_path(folder, place)
        self.read_only |= self._libraries

    def left_out(self) -> list[str]:
        """What lies in the copied folders and is not shown, by the name that the server would know it by."""
        missing = {path for path in (*self._passed_over, *self._links) if not self.holds(path)}
        names = (_short(str(self.place(path))) + ("/" if os.path.isdir(path) else "") for path in missing)  # noqa: PTH112
        whole = ["all of its folder but the script"] if is_too_broad(self._folder) else []
        # Dot files are the least surprising, so they are the ones to drop from a long list.
        return [*whole, *sorted(names, key=lambda name: ("/." in f"/{name}", name))]

    def files(self) -> Iterator[Path]:
        """The host's files that were copied, and those in each `node_modules`."""
        yield from self._copied
        for modules in (folder for folder in self._libraries.values() if folder.name == "node_modules"):
            yield from (Path(entry) for _, entry in walk(modules, "") if entry.is_file(follow_symlinks=False))

    def digests(self) -> dict[str, str]:
        """Of each copied file, and of the libraries together. They do not depend on where these are kept."""
        libraries = sorted(_library_digest(folder) for folder in self._libraries.values() if folder.name != "bin")
        found = {"(installed libraries)": digest(libraries)} if libraries else {}
        for at, copy in self.copies.items():
            for place, entry in walk(copy, at):
                if entry.is_file(follow_symlinks=False):
                    found[_short(place)] = hash_file(entry.path)
                elif entry.is_symlink() and not (target := Path(entry).readlink()).is_absolute():
                    found[_short(place)] = digest(str(target))
        return found

    def _links_to_missing_packages(self) -> Iterator[Path]:
        """A workspace keeps some dependencies of what is shown outside `node_modules`."""
        for project in self._places:
            for name in _dependencies(project):
                links = [folder / "node_modules" / name for folder in (project, *project.parents)]
                if (link := next(filter(Path.is_dir, links), None)) and not self.place(link.resolve()):
                    yield link

    def _staged(self, place: str) -> Path:
        return self._stage / "read-only" / place.lstrip("/")

    def _writable(self, place: str) -> Path:
        return self._stage / "writable" / place.lstrip("/")

    def _is_copied(self, path: Path) -> bool:
        shown = (*self._places, *self._libraries.values())
        return next((folder for folder in (path, *path.parents) if folder in shown), None) in self._places

    def _copy_of(self, path: Path) -> Path:
        return self._writable(str(self.place(path)))

    def _add_copy(self, place: str) -> str:
        self.copies[place] = self._writable(place)
        self.copies[place].mkdir(parents=True, exist_ok=True)
        return place

    def _make_room(self, path: Path) -> None:
        """Give a file or a folder a place, unless it lies in one that has."""
        if is_too_broad(path):
            raise ValueError(f"{path} holds more than a server needs, so it cannot be shown to one.")
        if any(folder in self._hidden for folder in (path, *path.parents)):
            raise ValueError(f"{path} is, or lies in, something that a server must not see.")
        if not self._is_copied(path):
            name, rest = (path.name, "") if path.is_dir() else (path.stem, f"/{path.name}")
            places = (f"/tmp/{name}{f'-{number}' if number > 1 else ''}" for number in count(1))
            self._places[path] = self._add_copy(next(at for at in places if at not in self.copies)) + rest

    def _show_libraries(self, folder: Path, at: str) -> bool:
        # A link that leads to something else altogether must not bring that in.
        genuine = folder.is_dir() and folder.resolve().name in (folder.name, "lib")
        if genuine and not any(folder.is_relative_to(shown) for shown in self._libraries.values()):
            self._staged(at).mkdir(parents=True, exist_ok=True)
            self._libraries[at] = folder
        return genuine

    def _show_modules_above(self, path: Path) -> None:
        """They are merged into /node_modules, where Node looks last. The nearest wins, and so does the latest path."""
        for modules in (parent / "node_modules" for parent in reversed(path.parents)):
            if self._show_libraries(modules, _on_host(modules)):
                self._modules_above.append(modules)

    def _copy_tree(self, folder: Path, *, in_fixture: bool) -> None:
        target = self._copy_of(folder)
        target.mkdir(parents=True, exist_ok=True)
        for path in sorted(folder.iterdir()):
            if path in self._hidden or is_left_out(path, in_fixture=in_fixture):
                self._passed_over.append(path)
            elif path.name == "node_modules" and self._show_libraries(path, _on_host(path)):
                self._links[path] = path
            elif path.is_symlink():
                self._links[path] = Path(os.path.normpath(folder / path.readlink()))
            elif path.is_dir():
                self._copy_tree(path, in_fixture=in_fixture)
            elif path.is_file() and os.access(path, os.R_OK):
                self._copy(path, target / path.name)
            else:
                self._passed_over.append(path)

    def _copy(self, path: Path, copy: Path) -> None:
        if copy.exists():
            return
        self._copied.append(path)
        self._bytes += path.stat().st_size
        if len(self._copied) > _MAX_FILES or self._bytes > _MAX_MIB * 2**20:
            raise ValueError(
                f"the server's folders hold over {_MAX_FILES} files or {_MAX_MIB} MiB (reached at {path}). "
                "Run it from a smaller folder."
            )
        shutil.copy(path, copy)

    def _link_target(self, copy: Path, target: Path) -> str | None:
        """Relative where it stays among the copies, as it is likely to have been in a repository."""
        if (place := self.place(target)) and self._is_copied(target):
            return os.path.relpath(self._writable(place), copy.parent)
        return place or (str(target) if target.is_relative_to("/usr") else None)

    def _link(self, place: str, target: str, merge: Path | None) -> None:
        """A link, unless the place is taken. If a folder has taken it, that gets a link to each entry of `merge`."""
        link = self._staged(place)
        if place in self._libraries or any(part.is_symlink() for part in (link, *link.parents)):
            return
        if merge and merge.is_dir() and (link.is_dir() or merge.name[0] == "@"):
            for entry in merge.iterdir():
                self._link(f"{place}/{entry.name}", f"{target}/{entry.name}", entry)
        elif not link.exists():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)

    def _link_own_path(self, folder: Path, place: str) -> None:
        if str(folder) != place:
            self.read_only[str(folder)] = self._staged(str(folder))
            self.read_only[str(folder)].mkdir(parents=True, exist_ok=True)
            self._link(str(folder), place, merge=self._writable(place))


def _on_host(path: Path) -> str:
    return "/".join([_HOST, *path.parts[1:]])


def _short(place: str) -> str:
    return os.path.relpath(place, WORKDIR)


def _dependencies(project: Path) -> list[str]:
    with suppress(OSError, ValueError, AttributeError, TypeError):
        manifest = json.loads((project / "package.json").read_bytes())
        kinds = ("dependencies", "optionalDependencies", "peerDependencies")
        return [name for kind in kinds for name in manifest.get(kind, {})]
    return []


def _library_digest(folder: Path) -> str:
    """Installers write the machine's own paths into the files that are passed over."""
    entries = walk(folder, "", skip=("__pycache__", ".cache", ".bin", ".modules.yaml", "RECORD", "direct_url.json"))
    files = ((place, entry) for place, entry in entries if entry.is_file(follow_symlinks=False))
    return digest({place: hash_file(entry.path) for place, entry in files if not place.endswith(".pth")})
