"""Runs an agent's program with loopback as its only network, and a home folder of the test's.

    offline.py SETTINGS.json ARGUMENT...

The ports of the model's server and of the MCP endpoint are passed through. Each start is noted in the file `log`.
"""

import json
import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path


def inside(channel, ports, command):
    """Listen inside the namespace, hand the sockets out, and become the program."""
    listeners = [socket.create_server(("127.0.0.1", port)) for port in ports]
    with socket.socket(fileno=channel) as out:
        socket.send_fds(out, [b"."], [listener.fileno() for listener in listeners])
    os.execv(command[0], command)


def copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def pass_on(listener):
    while True:
        inner, _ = listener.accept()
        outer = socket.create_connection(listener.getsockname())
        for ends in ((inner, outer), (outer, inner)):
            threading.Thread(target=copy, args=ends, daemon=True).start()


def outside(settings, arguments):
    with Path(settings["log"]).open("a", encoding="utf-8") as log:
        print(json.dumps({"group": os.getpgrp(), "env": dict(os.environ), "arguments": arguments}), file=log)
    own = ("CLAUDE_", "ANTHROPIC_", "BNEVALS_", "DISABLE_", "ENABLE_", "MAX_")
    env = {name: value for name, value in os.environ.items() if name.startswith(own)} | settings["env"]
    urls = [env.get("ANTHROPIC_BASE_URL", ""), *(arguments if settings["reaches_tools"] else ())]
    ports = {int(port) for port in re.findall(r"http://127\.0\.0\.1:(\d+)", " ".join(urls))} - {9}
    ours, theirs = socket.socketpair()
    plan = json.dumps([theirs.fileno(), sorted(ports), [settings["program"], *arguments, *settings["arguments"]]])
    walls = [settings["bwrap"], "--dev-bind", "/", "/", "--unshare-net"]
    with subprocess.Popen(
        [*walls, sys.executable, "-S", __file__, "", plan], env=env, pass_fds=[theirs.fileno()]
    ) as run:
        theirs.close()
        for listener in socket.recv_fds(ours, 1, len(ports))[1]:
            threading.Thread(target=pass_on, args=(socket.socket(fileno=listener),), daemon=True).start()
    return run.returncode


if __name__ == "__main__":
    if sys.argv[1]:
        sys.exit(outside(json.loads(Path(sys.argv[1]).read_bytes()), sys.argv[2:]))
    inside(*json.loads(sys.argv[2]))
