"""The bubblewrap back end: what a process is allowed to see and to use. Linux only."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from bnevals_core.isolation.backend import (
    ETC,
    FIXED_ENVIRONMENT,
    HOSTNAME,
    MEMORY_LIMIT,
    NOBODY,
    SEARCH_PATH,
    Confined,
    Launch,
)
from bnevals_core.isolation.bubblewrap.seccomp import system_call_filter
from bnevals_core.isolation.bubblewrap.supervised import Supervised
from bnevals_core.isolation.copies import ARCHIVES, Copies, packed_copies
from bnevals_core.isolation.host import chromium_inside, find_chromium, find_node
from bnevals_core.isolation.trees import Files, is_special, walk
from bnevals_core.model.sandboxes import SandboxName
from bnevals_core.support.errors import NoSandboxError, SandboxError

# Installed programs and their libraries. Not all of /usr: projects are often kept in /usr/src.
_SYSTEM = [
    *(f"{prefix}/{name}" for prefix in ("", "/usr", "/usr/local") for name in ("bin", "lib", "lib64", "libexec")),
    *("/usr/share", "/etc/alternatives", "/etc/ld.so.cache"),
]
_APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")


class Bubblewrap:
    """Confines with Linux namespaces. Raises `NoSandboxError` if this machine cannot."""

    name: SandboxName = "bwrap"

    def __init__(self) -> None:
        program = shutil.which("bwrap")
        if program is None:
            raise NoSandboxError("not installed. Install the package bubblewrap (apt, dnf, pacman or apk).")
        self._program = program
        said = subprocess.run([program, "--version"], capture_output=True, encoding="utf-8", check=False).stdout
        self.version = said.removeprefix("bubblewrap").strip()
        self._system = _system_mounts()
        try:
            self.start(Launch(["true"])).kill()
        except SandboxError as error:
            raise NoSandboxError(f"{error} {_remedy()}") from error

    def start(self, launch: Launch) -> Confined:
        """Start a process. Safe to call from several threads. Raises `SandboxError`."""
        if launch.image is not None:
            raise SandboxError("Only Docker can run an image. Use --sandbox docker.")
        try:
            with tempfile.TemporaryFile() as rules, packed_copies(launch) as copies:
                options = [*self._namespaces(), *self._mounts(launch, copies)]
                options += ["--chdir", "/" if copies.archives else launch.workdir]
                if program := system_call_filter(os.uname().machine):
                    os.pwrite(rules.fileno(), program, 0)
                    options += ["--seccomp", str(rules.fileno())]
                command = [self._program, *options, "--", *_limited(launch), *copies.command]
                return Supervised(command, [rules.fileno()] if program else [], launch)
        except (OSError, ValueError) as error:
            raise SandboxError(f"bubblewrap could not start: {error}") from error

    def browser(self) -> str:
        """The version of the host's Chromium. Raises `NoSandboxError`."""
        return find_chromium().version

    def _namespaces(self) -> list[str]:
        options = ["--unshare-all", "--unshare-user", "--uid", str(NOBODY), "--gid", str(NOBODY)]
        options += ["--cap-drop", "ALL", "--hostname", HOSTNAME, "--die-with-parent", "--as-pid-1"]
        return [*options, "--disable-userns"] if _release(self.version) >= (0, 8) else options

    def _mounts(self, launch: Launch, copies: Copies) -> list[str]:
        options = [*self._system, "--proc", "/proc", "--dev", "/dev"]
        # Single files, since one that is mounted stays when its name on the host has gone.
        files = {f"{ARCHIVES}/{file.name}": str(file) for file in copies.archives.iterdir()} if copies.archives else {}
        if launch.scratch:
            files |= {f"/etc/{file.name}": str(file) for file in ETC.iterdir()}
        options += _file_mounts(files | (find_chromium().files if launch.browser else {}))
        for at, size in (launch.scratch_sizes | copies.sizes).items():
            options += [*(["--size", str(size)] if _release(self.version) >= (0, 7) else []), "--tmpfs", at]
        for at, folder in sorted(launch.folders.items()):
            options += ["--ro-bind", str(folder.resolve()), at]
            for place, entry in walk(folder, at):
                if is_special(entry):
                    options += ["--ro-bind", os.devnull, place]
        return [*options, "--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]


def _system_mounts() -> list[str]:
    options: list[str] = []
    shown = [path for path in map(Path, _SYSTEM) if path.exists()]
    private = {Path(os.path.expanduser("~")).resolve(), Path.cwd()}  # noqa: PTH111
    for path in shown:
        options += ["--ro-bind", str(path), str(path)]
        # A home or a project can lie even here. Deepest first, since one may hold the other.
        for folder in sorted(private, reverse=True):
            if path.resolve() in folder.parents and folder.is_dir():
                place = str(path / folder.relative_to(path.resolve()))
                options += ["--tmpfs", place, "--remount-ro", place]
    return options + _file_mounts(find_node().files)


def _file_mounts(files: Files) -> list[str]:
    """Those that the system's folders do not show already."""
    shown = tuple(f"{path}/" for path in _SYSTEM)
    return [word for place, file in files.items() if not place.startswith(shown) for word in ("--ro-bind", file, place)]


def _remedy() -> str:
    with suppress(OSError):
        if _APPARMOR_SWITCH.read_bytes().strip() == b"1":
            return (
                f"AppArmor forbids it user namespaces. Allow them: sudo sysctl --write kernel.{_APPARMOR_SWITCH.name}=0"
            )
    return "It needs unprivileged user namespaces, which containers often forbid."


def _limited(launch: Launch) -> list[str]:
    """What precedes a command: a shell that sets the kernel's limits and stays as the namespace's first process."""
    # The backstop for a burst between the supervisor's looks. It counts what is only reserved, and V8 reserves up to
    # 512 MiB for each worker thread. Ours ask for less; a server's and a browser's do not.
    reserved = MEMORY_LIMIT * (16 if launch.scratch or launch.browser else 2)
    steps = ["ulimit -c 0", f"ulimit -d {reserved // 1024}"]
    # Older kernels would count all of the user's processes. Shells differ on the letter.
    if _release(os.uname().release) >= (5, 14):
        steps.append(f"{{ ulimit -u {launch.process_limit} 2>/dev/null || ulimit -p {launch.process_limit}; }}")
    # --die-with-parent misses a death that comes before it takes hold. It has once the shell runs (which is not so of
    # bubblewrap's own first process), so the shell goes on only if we answer it.
    script = "; ".join([*steps, 'echo && read -r _ && env -i "$@"', "exit"])
    environment = {"PATH": SEARCH_PATH, **FIXED_ENVIRONMENT, **launch.environment}
    if launch.browser:
        environment["BNEVALS_CHROMIUM"] = chromium_inside(find_chromium())
    return ["/bin/sh", "-c", script, "sh", *(f"{name}={value}" for name, value in environment.items())]


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
