"""The bubblewrap back end: what a process is allowed to see and to use. Linux only."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from bnevals_core.isolation.backend import (
    FIXED_ENVIRONMENT,
    HOSTNAME,
    MEMORY_LIMIT,
    NOBODY,
    PROCESS_LIMIT,
    SCRATCH_LIMIT,
    SEARCH_PATH,
    Confined,
    Launch,
)
from bnevals_core.isolation.bubblewrap.seccomp import system_call_filter
from bnevals_core.isolation.bubblewrap.supervised import Supervised
from bnevals_core.isolation.host_node import find_node
from bnevals_core.isolation.trees import is_special, walk
from bnevals_core.model.sandboxes import SandboxName
from bnevals_core.support.errors import NoSandboxError, SandboxError

# Installed programs and their libraries. Not all of /usr: projects are often kept in /usr/src.
_SYSTEM = [
    *(f"{prefix}/{name}" for prefix in ("", "/usr", "/usr/local") for name in ("bin", "lib", "lib64", "libexec")),
    *("/usr/share", "/etc/alternatives", "/etc/ld.so.cache"),
]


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
        self._system = _system_mounts(find_node().files)
        try:
            self.start(Launch(["true"])).kill()
        except SandboxError as error:
            raise NoSandboxError(
                f"{error} It needs unprivileged user namespaces, which containers and AppArmor often forbid."
            ) from error

    def start(self, launch: Launch) -> Confined:
        """Start a process. Safe to call from several threads. Raises `SandboxError`."""
        if launch.image is not None:
            raise SandboxError("Only Docker can run an image. Use --sandbox docker.")
        try:
            with os.fdopen(os.memfd_create("seccomp"), "w+b") as rules:
                options = [*self._namespaces(), *self._mounts(launch), "--chdir", launch.workdir]
                if program := system_call_filter(os.uname().machine):
                    os.pwrite(rules.fileno(), program, 0)
                    options += ["--seccomp", str(rules.fileno())]
                command = [self._program, *options, "--", *_limited(launch)]
                return Supervised(command, [rules.fileno()] if program else [])
        except (OSError, ValueError) as error:
            raise SandboxError(f"bubblewrap could not start: {error}") from error

    def _namespaces(self) -> list[str]:
        options = ["--unshare-all", "--unshare-user", "--uid", str(NOBODY), "--gid", str(NOBODY)]
        options += ["--cap-drop", "ALL", "--hostname", HOSTNAME, "--die-with-parent", "--as-pid-1"]
        return [*options, "--disable-userns"] if _release(self.version) >= (0, 8) else options

    def _mounts(self, launch: Launch) -> list[str]:
        options = [*self._system, "--proc", "/proc", "--dev", "/dev"]
        if launch.scratch:
            size = ["--size", str(SCRATCH_LIMIT)] if _release(self.version) >= (0, 7) else []
            options += [*size, "--tmpfs", "/tmp"]
        for at, folder in sorted(launch.folders.items()):
            options += ["--ro-bind", str(folder.resolve()), at]
            for place, entry in walk(folder, at):
                if is_special(entry):
                    options += ["--ro-bind", os.devnull, place]
        return [*options, "--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]


def _system_mounts(node_files: dict[str, str]) -> list[str]:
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
    for place, file in node_files.items():
        if not any(Path(place).is_relative_to(path) for path in shown):
            options += ["--ro-bind", file, place]
    return options


def _limited(launch: Launch) -> list[str]:
    """The command, under a shell that sets the kernel's limits and stays as the namespace's first process."""
    # Node reserves far more than it touches, so this is the backstop for a burst between the supervisor's looks.
    steps = ["ulimit -c 0", f"ulimit -d {2 * MEMORY_LIMIT // 1024}"]
    # Older kernels would count all of the user's processes. Shells differ on the letter.
    if _release(os.uname().release) >= (5, 14):
        steps.append(f"{{ ulimit -u {PROCESS_LIMIT} 2>/dev/null || ulimit -p {PROCESS_LIMIT}; }}")
    # --die-with-parent misses a death that comes before it takes hold. It has once the shell runs (which is not so of
    # bubblewrap's own first process), so the shell goes on only if we answer it.
    script = "; ".join([*steps, 'echo && read -r _ && env -i "$@"', "exit"])
    environment = {"PATH": SEARCH_PATH, **FIXED_ENVIRONMENT, **launch.environment}
    return ["/bin/sh", "-c", script, "sh", *(f"{name}={value}" for name, value in environment.items()), *launch.command]


def _release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))
