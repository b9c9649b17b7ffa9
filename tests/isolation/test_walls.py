"""What a confined process can see and use, tried against listeners and files that the tests make."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from bnevals_core import NoSandboxError
from bnevals_core.isolation.backend import FILE_TIME, MEMORY_LIMIT, PROCESS_LIMIT, SCRATCH_LIMIT, Launch
from bnevals_core.isolation.choose import choose_backend
from support.confined import PATIENCE, closing_process, evaluate, read_all, running
from support.needs import missing, require_program

only_bwrap = pytest.mark.parametrize("sandbox", ["bwrap"], indirect=True)


def connect(target):
    return f"""new Promise((done) => require('net').connect({target})
        .on('connect', () => done('connected')).on('error', () => done('refused')))"""


def assert_never_called(listener):
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_a_listener_on_the_host_is_out_of_reach(backend):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert evaluate(backend, connect(f"{listener.getsockname()[1]}, '127.0.0.1'")) == "refused"
        assert_never_called(listener)


def test_there_is_no_interface_but_loopback(backend):
    assert set(evaluate(backend, "Object.keys(os.networkInterfaces())")) <= {"lo"}


def test_scratch_opens_no_way_to_the_host(backend):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert evaluate(backend, connect(f"{listener.getsockname()[1]}, 'localhost'"), scratch=True) == "refused"
        assert_never_called(listener)


@pytest.mark.skipif(sys.platform != "linux", reason="abstract sockets are Linux's")
def test_unix_sockets_are_out_of_reach_even_in_a_shared_folder(backend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Node pads an abstract name to the full length of the address.
    name = secrets.token_hex(54)[:107]
    with socket.socket(socket.AF_UNIX) as on_disk, socket.socket(socket.AF_UNIX) as abstract:
        for listener, address in [(on_disk, "agent.sock"), (abstract, f"\0{name}")]:
            listener.bind(address)
            listener.listen()
        attempts = ", ".join([connect("'/data/agent.sock'"), connect(f"'\\0' + '{name}'")])
        assert evaluate(backend, f"Promise.all([{attempts}])", folders={"/data": tmp_path}) == ["refused"] * 2
        assert_never_called(on_disk)
        assert_never_called(abstract)


def test_only_the_folders_given_are_visible(backend, tmp_path):
    secret, shared = tmp_path / "secret.txt", tmp_path / "shared"
    secret.write_text("canary", "utf-8")
    shared.mkdir(mode=0o700)
    (shared / "given.txt").write_text("given", "utf-8")
    (shared / "given.txt").chmod(0o600)
    (shared / "absolute").symlink_to(secret)
    (shared / "relative").symlink_to("../secret.txt")
    paths = ["/data/given.txt", "/data/absolute", "/data/relative", str(secret), f"/proc/1/root{secret}", __file__]
    seen = evaluate(backend, f"{paths}.map((path) => attempt(() => fs.readFileSync(path)))", folders={"/data": shared})
    assert [path for path, result in zip(paths, seen, strict=True) if result == "done"] == ["/data/given.txt"]


def test_the_environment_is_fixed(sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "canary")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    monkeypatch.setenv("LC_ALL", "de_DE.UTF-8")
    if "DOCKER_HOST" in os.environ:
        (tmp_path / "config.json").write_text('{"proxies": {"default": {"httpProxy": "http://u:canary@p"}}}', "utf-8")
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    environment, of_others, formatted = evaluate(
        choose_backend(sandbox),
        """[process.env,
            fs.readdirSync('/proc').filter(Number).map((pid) => {
              try { return fs.readFileSync(`/proc/${pid}/environ`, 'utf8'); } catch { return ''; } }).join(),
            [new Date(0).getHours(), (1234.5).toLocaleString(), os.hostname()]]""",
        environment={"GIVEN": "a b=$c"},
    )
    assert environment.pop("PATH")
    assert environment == {"TZ": "UTC", "LANG": "C.UTF-8", "HOME": "/tmp", "GIVEN": "a b=$c"}
    assert "GIVEN" in of_others
    assert "canary" not in of_others
    assert formatted == [0, "1,234.5", "sandbox"]


WRITABLE_FOLDERS = """(function writable(folder, depth) {
    const found = attempt(() => fs.writeFileSync(`${folder}/probe`, 'x')) === 'done' ? [folder] : [];
    attempt(() => depth && fs.readdirSync(folder || '/', { withFileTypes: true })
      .filter((entry) => entry.isDirectory())
      .forEach((entry) => found.push(...writable(`${folder}/${entry.name}`, depth - 1))));
    return found;
})('', 2)"""


def test_nothing_can_be_written(backend, tmp_path):
    (tmp_path / "file").write_text("before", "utf-8")
    tmp_path.chmod(0o777)
    expression = f"[{WRITABLE_FOLDERS}, attempt(() => fs.writeFileSync('/data/file', 'after'))]"
    writable, overwriting = evaluate(backend, expression, folders={"/data": tmp_path})
    assert writable == []
    assert overwriting != "done"
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == ["before"]


def test_scratch_is_the_only_writable_folder_and_does_not_last(backend, tmp_path):
    (tmp_path / "file").write_text("given", "utf-8")
    for _ in range(2):
        expression = f"[fs.readdirSync('/tmp'), fs.readFileSync('/tmp/data/file', 'utf8'), {WRITABLE_FOLDERS}]"
        assert evaluate(backend, expression, scratch=True, folders={"/tmp/data": tmp_path}) == [
            ["data"],
            "given",
            ["/dev/shm", "/tmp"],
        ]


def test_scratch_is_small(backend):
    assert evaluate(backend, "(({ bsize, blocks }) => bsize * blocks)(fs.statfsSync('/tmp'))", scratch=True) == (
        SCRATCH_LIMIT
    )


def test_it_is_not_root_has_no_capabilities_and_sees_no_other_process(backend):
    text, pids = evaluate(
        backend, "[fs.readFileSync('/proc/self/status', 'utf8'), fs.readdirSync('/proc').filter(Number)]"
    )
    status = {name: value.split() for name, _, value in (line.partition(":") for line in text.splitlines())}
    assert status["Uid"] == status["Gid"] == ["65534"] * 4
    assert {int(status[name][0], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb")} == {0}
    assert status["NoNewPrivs"] == ["1"]
    assert len(pids) <= 2


# Any process may ask for the id of its session's keyring, and so this fails only if a filter refuses it.
KEYRING_PROBE = """
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(void) { printf("%s", syscall(SYS_keyctl, 0, -3, 1) < 0 && errno == EPERM ? "refused" : "allowed"); }
"""


def test_a_forbidden_system_call_is_refused(backend, tmp_path):
    probe = tmp_path / "probe"
    subprocess.run([require_program("cc"), "-x", "c", "-o", probe, "-"], input=KEYRING_PROBE.encode(), check=True)
    if subprocess.check_output([probe]) == b"refused":
        missing("this machine itself refuses the call, so the sandbox's filter cannot be seen")
    with closing_process(backend.start(Launch(["/data/probe"], folders={"/data": tmp_path}))) as process:
        assert read_all(process) == b"refused"


def test_a_copy_can_be_written_and_nothing_of_it_lasts(backend, tmp_path):
    (tmp_path / "seed").mkdir()
    (tmp_path / "seed/rows").write_text("one", "utf-8")
    expression = "(fs.appendFileSync('rows', ' two'), fs.mkdirSync('../new'), fs.readFileSync('rows', 'utf8'))"
    for _ in range(2):
        assert evaluate(backend, expression, copies={"/copy": tmp_path}, workdir="/copy/seed") == "one two"
    assert [file.name for file in tmp_path.rglob("*")] == ["seed", "rows"]
    assert (tmp_path / "seed/rows").read_text("utf-8") == "one"


def test_a_copy_has_the_same_times_modes_and_owner_everywhere(backend, tmp_path):
    (tmp_path / "file").write_text("given", "utf-8")
    (tmp_path / "file").chmod(0o400)
    facts = (
        "['/copy', '/copy/file'].map((path) => fs.statSync(path)).map((s) => [s.mtimeMs / 1000, s.mode & 511, s.uid])"
    )
    assert evaluate(backend, facts, copies={"/copy": tmp_path}) == [
        [FILE_TIME, 0o755, 65534],
        [FILE_TIME, 0o644, 65534],
    ]


def test_a_folder_inside_a_copy_stays_read_only(backend, tmp_path):
    for name in ("project", "modules"):
        (tmp_path / name).mkdir()
    (tmp_path / "modules/file").write_text("given", "utf-8")
    expression = "[fs.readFileSync('/copy/lib/file', 'utf8'), attempt(() => fs.writeFileSync('/copy/lib/file', ''))]"
    text, writing = evaluate(
        backend, expression, copies={"/copy": tmp_path / "project"}, folders={"/copy/lib": tmp_path / "modules"}
    )
    assert text == "given"
    assert writing != "done"


def test_an_ordinary_program_finds_its_user_and_localhost(backend):
    echo = """new Promise((done) => { const server = net.createServer(() => done('connected'))
        .listen(0, 'localhost', () => net.connect(server.address().port, 'localhost')); })"""
    assert evaluate(backend, echo, scratch=True) == "connected"
    assert evaluate(backend, "os.userInfo().username", scratch=True) == "nobody"


def test_an_ordinary_program_can_start_worker_threads(backend):
    worker = (
        "new Promise((done) => new worker_threads.Worker('setTimeout(() => {}, 500)', { eval: true }).on('exit', done))"
    )
    assert evaluate(backend, f"Promise.all([{', '.join([worker] * 4)}])", scratch=True) == [0] * 4


def test_a_browser_launch_has_the_chromium_that_was_announced(backend):
    version = "child_process.execFileSync(process.env.BNEVALS_CHROMIUM, ['--version'], { encoding: 'utf8' })"
    assert backend.browser() in evaluate(backend, version, browser=True)


def test_without_a_browser_the_refusal_says_what_to_install(sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("BNEVALS_CHROMIUM", str(tmp_path / "absent"))
    monkeypatch.setenv("BNEVALS_BASE_IMAGE", "host")
    with pytest.raises(NoSandboxError, match="Install the package chromium-headless-shell"):
        choose_backend(sandbox).browser()


@pytest.mark.parametrize(("share", "survives"), [(0.25, True), (1.25, False)])
def test_memory_is_limited(backend, share, survives):
    script = f"""
        globalThis.held = Buffer.alloc({int(MEMORY_LIMIT * share)}, 1);
        setTimeout(() => console.log('alive'), {300 if survives else 30_000});
    """
    with running(backend, script) as process:
        assert (read_all(process) == b"alive\n") is survives


@pytest.mark.parametrize(("threads", "survives"), [(16, True), (PROCESS_LIMIT * 2, False)])
def test_threads_are_limited(backend, threads, survives):
    script = f"fs.stat('/', () => setTimeout(() => console.log('alive'), {300 if survives else 30_000}))"
    with running(backend, script, environment={"UV_THREADPOOL_SIZE": str(threads)}) as process:
        assert (read_all(process) == b"alive\n") is survives


@only_bwrap
def test_processes_are_limited_even_when_root_runs_bubblewrap(backend):
    script = f"for i in $(seq {PROCESS_LIMIT * 2}); do sleep 30 >/dev/null & done; wait; echo alive"
    process = backend.start(Launch(["sh", "-c", script]))
    try:
        assert process.read(PATIENCE) == b""
        assert "processes" in process.stderr() or "fork" in process.stderr()
    finally:
        process.kill()


@only_bwrap
def test_a_node_under_the_home_folder_brings_none_of_it_along(sandbox, tmp_path, monkeypatch):
    from bnevals_core.isolation.host import find_node

    home = tmp_path / "home"
    node, shim = home / ".nvm/bin/node", home / "shims/node"
    for program in (node, shim):
        program.parent.mkdir(parents=True)
    real = Path(find_node().program)
    shutil.copy(real, node)
    (home / ".nvm/lib").symlink_to(real.parent.parent / "lib")
    (home / ".nvm/bin/secret").write_text("canary", "utf-8")
    shim.write_text(f'#!/bin/sh\nexec {node} "$@"\n', "utf-8")
    shim.chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{shim.parent}:{os.environ['PATH']}")
    assert find_node().program == str(node)
    seen = evaluate(choose_backend(sandbox), f"[fs.existsSync('{home}'), fs.readdirSync('/opt/node/bin')]")
    assert seen == [False, ["node"]]


@only_bwrap
def test_a_home_and_a_project_inside_a_system_folder_are_hidden(sandbox, tmp_path, monkeypatch):
    from bnevals_core.isolation.bubblewrap import backend as bubblewrap

    for folder in ("home/project", "library"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setattr(bubblewrap, "_SYSTEM", [*bubblewrap._SYSTEM, str(tmp_path)])
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path / "home/project")
    listing = f"fs.readdirSync('{tmp_path}', {{ recursive: true }})"
    assert evaluate(choose_backend(sandbox), listing) == ["home", "library"]


@only_bwrap
def test_under_ubuntu_s_apparmor_the_refusal_gives_our_own_workflow_s_remedy(sandbox, tmp_path, monkeypatch):
    from bnevals_core.isolation.bubblewrap import backend as bubblewrap

    switch = tmp_path / bubblewrap._APPARMOR_SWITCH.name
    switch.write_text("1\n", "ascii")
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'setting up uid map: Permission denied' >&2; exit 1\n", "ascii")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setattr(bubblewrap, "_APPARMOR_SWITCH", switch)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    with pytest.raises(NoSandboxError) as refusal:
        choose_backend(sandbox)
    remedy = "sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0"
    assert remedy in str(refusal.value)
    assert remedy in (Path(__file__).parents[2] / ".github/workflows/ci.yml").read_text("utf-8")
