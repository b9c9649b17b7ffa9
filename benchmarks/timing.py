"""Times whole commands."""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Timing:
    """The clock time of a command, and the peak memory of its largest process outside Docker."""

    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def time_command(
    command: Sequence[object], folder: Path, environment: Mapping[str, str] | None = None, codes: Sequence[int] = (0,)
) -> Timing:
    """Run a command in `folder`, leaving what it prints in the files `stdout` and `stderr` there."""
    # GNU time reads the memory, since a child of ours would start with our own peak.
    timed = ["time", "--quiet", "--format=%M", "--output=kilobytes", *map(str, command)]
    with (folder / "stdout").open("wb") as out, (folder / "stderr").open("wb") as errors:
        start = time.perf_counter()
        done = subprocess.run(timed, cwd=folder, env={**os.environ, **(environment or {})}, stdout=out, stderr=errors)
        seconds = time.perf_counter() - start
    if done.returncode not in codes:
        raise SystemExit(f"{command} exited {done.returncode}:\n{(folder / 'stderr').read_text(encoding='utf-8')}")
    return Timing(seconds, int((folder / "kilobytes").read_bytes()) / 1024)


def middle(timings: Sequence[Timing]) -> Timing:
    """The median time and the highest peak."""
    return Timing(median(timing.seconds for timing in timings), max(timing.megabytes for timing in timings))
