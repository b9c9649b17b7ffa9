"""Finds the host's Node and Chromium, and the files that each needs in order to run inside a sandbox."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from bnevals_core.isolation.cache import cached
from bnevals_core.support.errors import NoSandboxError
from bnevals_core.support.files import digest, write_atomically

OLDEST_NODE = 20
CHROMIUM_FOLDER = "/opt/chromium"
_INSTALL_NODE = f"Install Node {OLDEST_NODE} or later (https://nodejs.org)."
_INSTALL_CHROMIUM = (
    "Install the package chromium-headless-shell or chromium (not a snap) and a font, "
    "or set BNEVALS_CHROMIUM to the binary of a Chromium or Chrome."
)
# What is on the path is usually a script that starts one of these.
_CHROMIUMS = (
    "/usr/lib/chromium/chromium-headless-shell",
    "/usr/lib64/chromium-browser/headless_shell",
    "/usr/lib/chromium/chromium",
    "/usr/lib64/chromium-browser/chromium-browser",
    "/opt/google/chrome/chrome",
)
# Debian and Ubuntu keep these parts of Node outside its binary.
_SHARED_BUILTINS = ("acorn", "acorn-walk", "cjs-module-lexer", "minimatch", "undici")
# Chromium loads these beside libnss3 by name, so ldd does not list them.
_NSS_MODULES = ("libsoftokn3.so", "libfreebl3.so", "libfreeblpriv3.so", "libnssckbi.so")


@dataclass(frozen=True)
class Program:
    """A program of the host's."""

    program: str
    version: str
    files: dict[str, str]
    """On Linux: all that it needs, by their paths in a sandbox."""


def find_node() -> Program:
    """The Node on the path, if it is new enough. Raises `NoSandboxError`."""
    found = shutil.which("node")
    if found is None:
        raise NoSandboxError(f"Node is not on the path. {_INSTALL_NODE}")
    return _remembered("node", found, _describe_node)


def find_chromium() -> Program:
    """The Chromium that BNEVALS_CHROMIUM names, or else the system's. Raises `NoSandboxError`."""
    chosen = os.environ.get("BNEVALS_CHROMIUM")
    found = next(filter(None, map(shutil.which, [chosen] if chosen else _CHROMIUMS)), None)
    if found is None:
        raise NoSandboxError(f"There is no Chromium{f' at {chosen}' if chosen else ''}. {_INSTALL_CHROMIUM}")
    return _remembered("chromium", found, _describe_chromium)


def chromium_inside(chromium: Program) -> str:
    """The binary's path in a sandbox."""
    return f"{CHROMIUM_FOLDER}/{Path(chromium.program).name}"


def chromium_version(said: str) -> str:
    """The number in what `--version` printed. Raises `NoSandboxError`."""
    if found := re.search(r"\b\d+(\.\d+){3}\b", said):
        return found[0]
    raise NoSandboxError(f"Chromium does not run. {_INSTALL_CHROMIUM}")


def with_libraries(*names: str) -> dict[str, str]:
    """The files of some of the system's own programs, which appear in /bin."""
    files: dict[str, str] = {}
    for found in filter(None, (shutil.which(name, path=os.defpath) for name in names)):
        files |= _libraries(found) | {f"/bin/{Path(found).name}": os.path.realpath(found)}
    return files


def _remembered(kind: str, found: str, describe: Callable[[str], Program]) -> Program:
    """Asking a program takes as long as starting a sandbox, so the answer is kept while the program is unchanged."""

    def record(folder: Path) -> None:
        write_atomically(folder / f"{kind}.json", json.dumps(asdict(describe(found))))

    status = Path(found).stat()
    folder = cached(kind, digest([os.path.realpath(found), status.st_size, status.st_mtime_ns]), record)
    try:
        known = Program(**json.loads((folder / f"{kind}.json").read_bytes()))
        if all(map(os.path.exists, [known.program, *known.files.values()])):
            return known
    except (OSError, ValueError, TypeError):
        pass
    record(folder)
    return Program(**json.loads((folder / f"{kind}.json").read_bytes()))


def _describe_node(found: str) -> Program:
    # What is on the path may be a version manager's shim, so Node says where it really is.
    said = _output(found, "-p", "process.version + ' ' + process.execPath")
    answer = re.search(r"^(v(\d+)\S*) (.+)$", said, re.MULTILINE)
    if answer is None:
        raise NoSandboxError(f"{found} does not run. {_INSTALL_NODE}")
    version, major, program = answer.groups()
    if int(major) < OLDEST_NODE:
        raise NoSandboxError(f"Node {version} is too old. {_INSTALL_NODE}")
    files = {"/opt/node/bin/node": program} | _libraries(program, Path(program).parent.parent, "/opt/node")
    if any("/libnode." in place for place in files):
        for name in _SHARED_BUILTINS:
            files |= _files_under(Path("/usr/share/nodejs", name))
    return Program(program, version, files)


def _describe_chromium(found: str) -> Program:
    program = Path(found).resolve()
    files = _libraries(str(program), program.parent, CHROMIUM_FOLDER)
    fonts = sorted(Path("/usr/share/fonts").rglob("*.[ot]tf"), key=lambda font: ("DejaVuSans" not in font.name, font))
    if not (files and fonts):
        lack = "There is no font in /usr/share/fonts" if files else f"{found} is a script, not Chromium's own binary"
        raise NoSandboxError(f"{lack}. {_INSTALL_CHROMIUM}")
    for nss in [Path(place) for place in files if place.endswith("/libnss3.so")]:
        for module in (folder / name for folder in (nss.parent, nss.parent / "nss") for name in _NSS_MODULES):
            if module.exists():
                files |= _libraries(str(module)) | {str(module): os.path.realpath(module)}
    # Only what is Chromium's, since its folder may hold a second browser or anything else.
    for pattern in (program.name, "*_handler", "*.pak", "*.bin", "*.dat", "lib*.so*", "vk_*.json", "locales/en-US.pak"):
        for file in program.parent.glob(pattern):
            files[f"{CHROMIUM_FOLDER}/{file.relative_to(program.parent)}"] = os.path.realpath(file)
    files |= _files_under(Path("/etc/fonts")) | _files_under(fonts[0].parent)
    return Program(str(program), chromium_version(_output(str(program), "--version")), files)


def _libraries(program: str, home: Path = Path("/"), moved_to: str = "/") -> dict[str, str]:
    """Libraries installed in the program's `home` (conda does this) move with it, so no home folder appears."""
    files = {}
    for listed in re.findall(r"(?:=> |^\s*)(/.+) \(0x", _output("ldd", program), re.MULTILINE):
        library = Path(os.path.normpath(listed))
        beside = library.is_relative_to(home) and str(home) not in ("/", "/usr", "/usr/local")
        files[str(moved_to / library.relative_to(home) if beside else library)] = os.path.realpath(listed)
    return files


def _files_under(folder: Path) -> dict[str, str]:
    return {str(file): os.path.realpath(file) for file in folder.rglob("*") if file.is_file()}


def _output(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace", check=False
        )
    except OSError:
        return ""
    return done.stdout
