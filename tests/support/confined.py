"""Runs small programs in a sandbox, and finds what a process has left behind."""

import json
import os
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from bnevals_core.isolation.backend import Launch

PATIENCE = 60


@contextmanager
def closing_process(process):
    try:
        yield process
    finally:
        process.kill()


def running(backend, script, **launch):
    return closing_process(backend.start(Launch(["node", "-e", script], **launch)))


def read_all(process):
    return b"".join(iter(lambda: process.read(PATIENCE), b""))


def evaluate(backend, expression, **launch):
    """The value of a JavaScript expression or promise. `attempt(f)` gives "done" or the error's code."""
    script = f"""
        const attempt = (f) => {{ try {{ f(); return 'done'; }} catch (error) {{ return error.code; }} }};
        Promise.resolve({expression}).then((value) => {{ console.log(JSON.stringify(value)); process.exit(); }});
    """
    with running(backend, script, **launch) as process:
        said = read_all(process)
        assert said, process.stderr()
    return json.loads(said)


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def containers_of(pid, **filters):
    """The ids of the containers, in any state, that the process made."""
    from bnevals_core.isolation.docker.client import connect

    with closing(connect()[0]) as api:
        return [each["Id"] for each in api.containers(all=True, filters={"label": f"bn-evals.pid={pid}", **filters})]


def descendants(pid):
    family = [pid]
    for member in family:
        with suppress(OSError):
            for task in Path(f"/proc/{member}/task").iterdir():
                family += map(int, (task / "children").read_text("ascii").split())
    return family[1:]


def status(pid):
    """The fields of /proc/PID/stat after the name, or None once it has ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return None if fields[0] in (b"Z", b"X") else fields
    return None


def running_with(argument):
    """The processes that have this in their command line."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if argument.encode("ascii") in file.read_bytes():
                found.append(int(file.parent.name))
    return found


def cpu_seconds(pid):
    fields = status(pid)
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") if fields else 0
