"""Nothing outlives our process, however it ends."""

import json
import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from support.cli import PROGRAM
from support.confined import PATIENCE, containers_of, cpu_seconds, descendants, running_with, status, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# A server that ignores its input closing and the polite signals, starts a child in a session of its own, and spins.
STUBBORN = """
    for (const name of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(name, () => {});
    child_process.spawn('node', ['-e', 'setInterval(() => {}, 1000)'], { detached: true, stdio: 'ignore' });
    fs.writeSync(1, 'up');
    for (;;);
"""
OWNER = f"""
import sys
from bnevals_core.isolation.backend import Launch
from bnevals_core.isolation.choose import choose_backend

backend = choose_backend(sys.argv[1])
process = backend.start(Launch(["node", "-e", {STUBBORN!r}]))
assert process.read({PATIENCE}) == b"up"
if backend.name == "docker":
    from bnevals_core.isolation.docker.client import create
    create(backend.api, backend.base["Id"], entrypoint=["never-started"])
print("ready", flush=True)
sys.stdin.read()
"""


@contextmanager
def started(*command):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def sandboxed_processes(sandbox, pid):
    """The processes that `pid` has started, here or through a Docker engine on this machine."""
    found = descendants(pid)
    if sandbox == "docker":
        from bnevals_core.isolation.docker.client import connect

        with connect()[0] as api:
            found += [api.inspect_container(each)["State"]["Pid"] for each in containers_of(pid, status="running")]
    return found


def assert_nothing_is_left(sandbox, pid, processes):
    wait_for(lambda: not any(map(status, processes)), "the processes to end")
    if sandbox == "docker":
        wait_for(lambda: not containers_of(pid), "the containers to go")


@pytest.mark.parametrize("ending", ["exit", "SIGTERM", "SIGKILL"])
def test_a_stubborn_server_ends_with_a_program_that_never_closed_it(sandbox, ending):
    with started(sys.executable, "-c", OWNER, sandbox) as owner:
        assert owner.stdout.readline() == b"ready\n", owner.stderr.read()
        processes = sandboxed_processes(sandbox, owner.pid)
        assert len(processes) >= 2
        assert sandbox != "docker" or len(containers_of(owner.pid)) == 2
        if ending != "exit":
            os.killpg(owner.pid, getattr(signal, ending))
        owner.communicate(timeout=PATIENCE)
    assert_nothing_is_left(sandbox, owner.pid, processes)


STARTER = """
import sys, threading
from bnevals_core.isolation.backend import Launch
from bnevals_core.isolation.choose import choose_backend

def start_many():
    while True:
        backend.start(Launch(["node", "-e", "setTimeout(() => {}, 120_000)", sys.argv[2]]))
        print(flush=True)

backend = choose_backend(sys.argv[1])
for _ in range(3):
    threading.Thread(target=start_many).start()
"""


def test_a_death_in_the_middle_of_starting_leaves_nothing(sandbox):
    mark, owners = secrets.token_hex(), []
    for attempt in range(8 if sandbox == "bwrap" else 2):
        with started(sys.executable, "-c", STARTER, sandbox, mark) as owner:
            assert owner.stdout.readline(), owner.stderr.read()
            time.sleep(0.003 + attempt * 0.007)
        owners.append(owner.pid)
    wait_for(lambda: not running_with(mark), "the processes to end")
    for pid in owners:
        assert_nothing_is_left(sandbox, pid, [])


def line(template, value="ok", kind="renders_contains"):
    case = {"id": "c", "assertions": [{"type": kind, "value": value}]}
    return json.dumps({"case": case, "template": template}).encode("ascii") + b"\n"


ENDLESS = line(f"<p>{'a' * 60}!</p>", "(a+)+$", "renders_matches")


def spinning(sandbox, cli):
    """Have a running `score` take on an endless job, and return its processes once one of them is deep in it."""
    cli.stdin.write(line("<p>ok</p>"))
    cli.stdin.flush()
    assert json.loads(cli.stdout.readline())["passed"]
    cli.stdin.write(ENDLESS)
    cli.stdin.flush()
    before = {pid: cpu_seconds(pid) for pid in sandboxed_processes(sandbox, cli.pid)}

    def busy():
        processes = sandboxed_processes(sandbox, cli.pid)
        return any(cpu_seconds(pid) - before.get(pid, 0) > 0.6 for pid in processes) and processes

    return wait_for(busy, "the endless job to start")


@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_nothing_outlives_the_command_line_in_an_endless_loop(sandbox, name, code):
    with started(*PROGRAM, "score", "--sandbox", sandbox) as cli:
        processes = spinning(sandbox, cli)
        cli.send_signal(getattr(signal, name))
        assert cli.wait(PATIENCE) == code
        assert b"Traceback" not in cli.stderr.read()
    if sandbox == "docker" and name != "SIGKILL":
        assert containers_of(cli.pid) == []
    assert_nothing_is_left(sandbox, cli.pid, processes)


def test_a_sandbox_killed_mid_run_loses_no_case(sandbox, tmp_path):
    count = 400
    cases = tmp_path / "cases.jsonl"
    cases.write_bytes(b"".join(line(f"<p>ok {n} {'padding ' * 100}</p>") for n in range(count)))
    with started(*PROGRAM, "score", "--sandbox", sandbox, cases) as cli:
        # The output is far more than a pipe holds, so the run cannot finish before we read on.
        lines = [cli.stdout.readline()]
        if sandbox == "docker":
            from bnevals_core.isolation.docker.client import connect

            with connect()[0] as api:
                victims = containers_of(cli.pid, status="running")
                for victim in victims:
                    api.kill(victim)
        else:
            victims = [pid for pid in descendants(cli.pid) if not descendants(pid)]
            for victim in victims:
                os.kill(victim, signal.SIGKILL)
        assert victims
        lines += cli.stdout.readlines()
        assert cli.wait(PATIENCE) == 0, cli.stderr.read()
    scores = [json.loads(each) for each in lines]
    assert [(score["passed"], score["html"].split()[1]) for score in scores] == [(True, str(n)) for n in range(count)]
