"""Talking to a confined process: both back ends keep the same contract."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bnevals_core import SandboxError
from bnevals_core.isolation.backend import STDERR_LIMIT, Launch
from support.confined import PATIENCE, evaluate, read_all, running, wait_for

ECHO = "process.stdin.on('data', (data) => process.stdout.write(data))"
DEAF = "console.log('up'); setInterval(() => {}, 1000)"


def test_bytes_come_back_unchanged(backend):
    chance = random.Random(1)
    with running(backend, ECHO) as process:
        for size in (1, 7, 8, 4096, 40_000):
            sent, received = chance.randbytes(size), b""
            process.write(sent, PATIENCE)
            while len(received) < size:
                received += process.read(PATIENCE)
            assert received == sent


def test_a_large_message_arrives_whole(backend):
    script = "let n = 0; process.stdin.on('data', (data) => (n += data.length) === 2 ** 23 && console.log('all'))"
    with running(backend, script) as process:
        process.write(bytes(2**23), PATIENCE)
        assert process.read(PATIENCE) == b"all\n"


def test_a_deaf_and_silent_process_times_out(backend):
    with running(backend, DEAF) as process:
        assert process.read(PATIENCE) == b"up\n"
        with pytest.raises(TimeoutError):
            process.read(0.05)
        with pytest.raises(TimeoutError):
            process.write(bytes(2**26), 0.2)


def test_a_flood_on_stderr_neither_blocks_nor_is_kept(backend):
    script = "process.stderr.write('x'.repeat(2 ** 23) + 'the end', () => console.log('done'))"
    with running(backend, script) as process:
        assert read_all(process) == b"done\n"
        wait_for(lambda: process.stderr().endswith("the end"), "the last words")
        assert len(process.stderr()) == STDERR_LIMIT


def test_a_flood_on_stderr_does_not_put_off_the_timeout(backend):
    with running(backend, "(function more() { process.stderr.write('x', more); })()") as process:
        wait_for(process.stderr, "the flood")
        with pytest.raises(TimeoutError):
            process.read(0.1)


def test_killing_wakes_a_reader_and_can_be_repeated(backend):
    with running(backend, DEAF) as process:
        assert process.read(PATIENCE) == b"up\n"
        threading.Timer(0.05, process.kill).start()
        assert process.read(PATIENCE) == b""
        process.kill()
        assert process.read(0) == b""
        with pytest.raises(BrokenPipeError):
            process.write(b"x", 1)


def test_it_outlives_the_thread_that_started_it(backend):
    with ThreadPoolExecutor() as threads:
        processes = list(threads.map(lambda _: backend.start(Launch(["node", "-e", ECHO])), range(3)))
    try:
        for process in processes:
            process.write(b"x", PATIENCE)
        assert [process.read(PATIENCE) for process in processes] == [b"x"] * 3
    finally:
        for process in processes:
            process.kill()


def test_a_changed_folder_is_seen_at_the_next_start(backend, tmp_path):
    for text in ("one", "two"):
        (tmp_path / "a file").write_text(text, "utf-8")
        assert evaluate(backend, "fs.readFileSync('a file', 'utf8')", folders={"/a": tmp_path}, workdir="/a") == text


def test_a_missing_folder_is_a_sandbox_error(backend, tmp_path):
    with pytest.raises(SandboxError, match="absent"):
        backend.start(Launch(["node"], folders={"/a": tmp_path / "absent"}))
