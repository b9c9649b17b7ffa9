"""Writable copies of folders. Both back ends unpack the same archives, so a program sees the same files in each."""

import shlex
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bnevals_core.isolation.backend import FILE_TIME, SCRATCH_LIMIT, Launch
from bnevals_core.isolation.trees import readable

ARCHIVES = "/opt/copies"
_PAGE = 4096


@dataclass(frozen=True)
class Copies:
    """A launch's copies, ready to be unpacked."""

    archives: Path | None
    """The folder whose files must appear under `ARCHIVES`."""
    sizes: dict[str, int]
    """The bytes that each copy may take, by its path."""
    command: list[str]
    """Unpacks them, and then becomes the launch's own command."""


@contextmanager
def packed_copies(launch: Launch, *, owns_mounts: bool = True) -> Iterator[Copies]:
    """The archives last as long as the block. Only a mount point's owner can give it a time and a mode."""
    if not launch.copies:
        yield Copies(None, {}, list(launch.command))
        return
    with tempfile.TemporaryDirectory(prefix="bn-evals-") as folder:
        sizes, steps = {}, []
        for number, (at, source) in enumerate(sorted(launch.copies.items())):
            with tarfile.open(Path(folder, f"{number}.tar"), "w") as archive:
                if owns_mounts:
                    archive.add(source.resolve(), ".", recursive=False, filter=_timeless)
                for entry in sorted(source.iterdir()):
                    archive.add(entry, f"./{entry.name}", filter=_timeless)
                sizes[at] = SCRATCH_LIMIT + sum(member.size + _PAGE for member in archive.getmembers())
            steps.append(f"tar -xpf {ARCHIVES}/{number}.tar -C {shlex.quote(at)}")
        # The working folder may be one that has only just been unpacked.
        script = " && ".join([*steps, f"cd {shlex.quote(launch.workdir)}", "unset OLDPWD", 'exec "$@"'])
        yield Copies(Path(folder), sizes, ["/bin/sh", "-c", script, "sh", *launch.command])


def _timeless(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.mtime = FILE_TIME
    return None if member.isdev() else readable(member)
