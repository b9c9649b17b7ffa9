"""The part of the host's disk that an MCP server may see.

A project's own folder, which is where people keep credentials, is never shown itself: the server gets a writable copy
that lacks them. The copies lie at fixed paths, so that a reply does not depend on the sandbox or on where the project
is kept. Installed libraries are shown read-only, as they are, and links lead from each kind to the other.
"""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from bnevals_core.isolation.backend import Launch
from bnevals_core.isolation.trees import hash_file, walk
from bnevals_core.support.files import data_folder, digest
from bnevals_core.support.text import listed

WORKDIR = "/tmp/package"
SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".rb", ".php", ".pl", ".sh", ".jar")
PROJECT_FILES = ("package.json", "pyproject.toml", "setup.py")
CODE = (*SCRIPTS, ".jsx", ".tsx", ".pyi", ".map", ".wasm", ".node", ".so")
_SYSTEM = [Path(prefix, name) for prefix in ("/", "/usr", "/usr/local") for name in ("bin", "lib", "lib64", "libexec")]
_MAX_FILES = 20_000
_MAX_MIB = 200
_MAX_PATH = 4096
# Node's libraries keep the host's layout under this folder, since their links are relative.
_HOST = "/host"
_SECRET = re.compile(
    r"""(?ix) \. (env|pem|p8|p12|pfx|jks|keystore|kdbx|ppk|gpg|tfstate|tfvars) (\.|$)
    | ^id_(rsa|dsa|ecdsa|ed25519) | ^kubeconfig | service.?account
    | ^\.?(mcp|claude_desktop_config)\.json | ^\.(npmrc|yarnrc|netrc|pypirc|pgpass)
    | (^|[._-]) (credentials?|secrets?|tokens?|passwords?|(api)?keys?|(dot)?env(rc)?) ([._-]|$)"""
)
_SECRET_FOLDERS = ("secrets", "credentials", "keys", ".ssh", ".aws", ".gnupg", ".kube", ".docker")
_QUOTED_NAME = re.compile(r"""(?<=['"`/])[^'"`/\n]{1,255}(?=['"`/])""")


def _looks_secret(path: Path) -> bool:
    """Whether a path inside a project is named like a credential. Code is not: `tokens.py` holds no token."""
    if path.suffix in CODE or ".git" in path.parent.parts:
        return False
    words = re.sub("(?<=[a-z])(?=[A-Z])", "-", path.name)
    in_secret_folder = any(folder.lower() in _SECRET_FOLDERS for folder in path.parent.parts)
    return in_secret_folder or any(map(_SECRET.search, (path.name, words)))


def is_system(path: Path) -> bool:
    """Whether bubblewrap shows it to every process."""
    return any(path.is_relative_to(folder) for folder in (*_SYSTEM, Path("/usr/share"), Path("/etc/alternatives")))


def is_too_broad(folder: Path) -> bool:
    """Whether a folder holds much besides one project, as a home folder does."""
    shared = [Path(name).resolve() for name in (tempfile.gettempdir(), "/tmp", "/etc", "/usr", "/var", "/home")]
    return folder in shared or Path.home().resolve().is_relative_to(folder)


def split_option(word: str) -> tuple[str, str]:
    """`--name=` and the value after it, or nothing and the whole word."""
    option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    return option + equals, value


class View:
    """Collects the folders of a launch under `stage`, without the paths that `hides` picks. Raises `ValueError`.

    The copy of `folder` is `WORKDIR`. The copy of any other folder lies beside it, under its own name.
    """

    def __init__(self, folder: Path, stage: Path, hides: Callable[[Path], bool]) -> None:
        self.copies: dict[str, Path] = {}
        self.read_only: dict[str, Path] = {}
        self._folder = folder
        self._stage = stage
        self._hides = hides
        self._places: dict[Path, str] = {}
        """Where each copied folder, or single file, of the host appears."""
        self._libraries: dict[str, Path] = {}
        self._modules_above: list[Path] = []
        self._installed_sources: list[Path] = []
        self._links: dict[Path, Path] = {}
        self._withheld: set[Path] = set()
        self._repositories: list[Path] = []
        self._bytes = self._files = 0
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
        self._copy_tree(folder, folder)
        self._show_modules_above(folder)

    def show_fixture(self, path: Path) -> None:
        """Show a copy of a file, or of a folder with its dot files."""
        if path.is_dir():
            self._make_room(path)
            self._copy_tree(path.parent if path.name == ".git" else path, path, with_dot_files=True)
        else:
            self.show_file(path)

    def show_file(self, path: Path) -> str:
        """Show a copy of one file, without what lies beside it. Returns its place."""
        self._make_room(path)
        self._withheld.discard(path)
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
        """Put an empty folder over one that is shown as a part of the system or of a library."""
        if "node_modules" in folder.parts and self.place(folder):
            raise ValueError(f"it could read {folder}. Move that out of node_modules.")
        if is_system(folder) or (self.place(folder) and not self._is_copied(folder)):
            self.read_only[str(folder)] = self._staged("/empty")
            self._staged("/empty").mkdir(parents=True, exist_ok=True)

    def drop_unmentioned(self, words: list[str]) -> None:
        """Leave out each entry of the folder that holds no code, and that neither the code nor `words` names.

        These are logs and reports, which may hold a case's checks and which change from run to run.
        """
        top = self.copies[WORKDIR]
        files = [Path(entry) for at, copy in self.copies.items() for _, entry in walk(copy, at) if entry.is_file()]
        code = [path for path in files if path.suffix in CODE or path.name in PROJECT_FILES]
        kept = {path.relative_to(top).parts[0] for path in code if path.is_relative_to(top)}
        kept.update(name for word in words for name in re.split("[/=]", word))
        for path in code:
            kept.update(_QUOTED_NAME.findall(path.read_text("utf-8", "replace")))
        for entry in top.iterdir():
            if entry.name not in kept:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()

    def launch(self, command: list[str], environment: dict[str, str], image: str | None = None) -> Launch:
        """A server in this view. It can start once the view is finished."""
        # Python would otherwise list a set in another order at each start.
        environment = {"PYTHONHASHSEED": "0", **environment}
        return Launch(command, self.read_only, WORKDIR, environment, self.copies, scratch=True, image=image)

    def finish(self) -> None:
        """Make the links. They come last, so that nothing is ever written or mounted through one."""
        for copy, target in self._links.items():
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

    def notes(self) -> list[str]:
        """What was left out only for its name, which may be a surprise."""
        names = listed(sorted({path.name for path in self._withheld}), 20)
        return [f"kept from the server, as they are named like credentials: {names}"] if names else []

    def left_out(self) -> Iterator[tuple[str, Path]]:
        """The repositories and the linked packages that a server may miss: what each is, and its folder."""
        for git in dict.fromkeys(self._repositories):
            if not self._copy_of(git).exists():
                yield "repository", git.parent
        for project in self._places:
            for name in _dependencies(project):
                links = [folder / "node_modules" / name for folder in (project, *project.parents)]
                if (link := next(filter(Path.exists, links), None)) and not self.place(link.resolve()):
                    yield "package", link.resolve()

    def digest(self) -> str:
        """Of the copies and the libraries. It does not depend on where they are kept, or when they were made."""
        copies = {at: _content(folder) for at, folder in self.copies.items()}
        return digest([copies, sorted(_content(folder) for folder in self._libraries.values() if folder.name != "bin")])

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
        if any(map(self._hides, (path, *path.parents))):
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

    def _copy_tree(self, project: Path, folder: Path, *, with_dot_files: bool = False) -> None:
        target = self._copy_of(folder)
        target.mkdir(parents=True, exist_ok=True)
        for path in sorted(folder.iterdir()):
            if self._hides(path):
                continue
            if path.name == "node_modules":
                if self._show_libraries(path, _on_host(path)):
                    self._links[target / path.name] = path
            elif path.name.startswith(".") and not with_dot_files:
                self._repositories += [path] if path.name == ".git" else []
            elif path.is_dir() and not path.is_symlink():
                if not _is_left_out(path):
                    self._copy_tree(project, path, with_dot_files=with_dot_files)
            elif _looks_secret(path.relative_to(project)):
                self._withheld.add(path)
            elif path.is_symlink():
                self._links[target / path.name] = Path(os.path.normpath(folder / path.readlink()))
            elif path.is_file() and os.access(path, os.R_OK):
                self._copy(path, target / path.name)

    def _copy(self, path: Path, copy: Path) -> None:
        if copy.exists():
            return
        self._files += 1
        self._bytes += path.stat().st_size
        if self._files > _MAX_FILES or self._bytes > _MAX_MIB * 2**20:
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


def _is_left_out(folder: Path) -> bool:
    """Caches, virtual environments, our own data, and what we may not read."""
    if folder.name == "__pycache__" or not os.access(folder, os.R_OK | os.X_OK):
        return True
    return folder == data_folder().resolve() or any((folder / mark).exists() for mark in ("CACHEDIR.TAG", "pyvenv.cfg"))


def _dependencies(project: Path) -> list[str]:
    with suppress(OSError, ValueError, AttributeError, TypeError):
        return list(json.loads((project / "package.json").read_bytes()).get("dependencies", {}))
    return []


def _content(folder: Path) -> str:
    """Installers write the machine's own paths into the files that are passed over."""
    entries = walk(folder, "", skip=("__pycache__", ".cache", ".bin", ".modules.yaml", "RECORD", "direct_url.json"))
    files = ((place, entry) for place, entry in entries if entry.is_file(follow_symlinks=False))
    return digest({place: hash_file(entry.path) for place, entry in files if not place.endswith(".pth")})
