"""Makes packages, suites and keys for the tests of tool suites."""

import json
import logging
import threading
from contextlib import chdir, contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import CompletedProcess
from unittest.mock import patch

from click.testing import CliRunner

from bnevals_core.cli import program
from bnevals_core.suites.packages.package import sign_package
from bnevals_core.support.signing import SigningKey

DATA = Path(__file__).parent.parent / "data" / "suites"
MANIFEST = "nimbus.extension.json"
ALICE, MALLORY, ROOT = (SigningKey(bytes([seed]) * 32) for seed in (1, 2, 3))


def case(name, tool="echo", value="hi", /, **arguments):
    """A case with an exact expectation, unless `value` is a whole `expect`."""
    expect = value if isinstance(value, dict) else {"rubric": "exact", "value": value}
    return {"name": name, "tool": tool, "input": arguments or {"text": "hi"}, "expect": expect}


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")
    return path


def write_suite(folder, cases, name="a"):
    return write_json(folder / "evals" / f"{name}.eval.json", {"format": 1, "name": name, "cases": cases})


def make_package(folder, cases=(), key=None, **manifest):
    """The unruly server as a package, signed if there is a key."""
    publisher = {"publisher": {"id": "alice"}} if key else {}
    write_json(folder / MANIFEST, {"id": "alice/echo", "version": "1.0.0", **publisher, **manifest})
    (folder / "dist").mkdir(exist_ok=True)
    (folder / "dist/index.js").write_bytes((DATA / "unruly-server.js").read_bytes())
    if cases:
        write_suite(folder, list(cases))
    if key:
        sign_package(folder, key)
    return folder


def in_process(*arguments, cwd=None, env=None, stdin=""):
    """As `bn_evals`, but in our own process, which has the MCP SDK loaded already."""
    # The command line adds a handler and a level to the library's log, which later tests must not inherit.
    log = logging.getLogger("bnevals_core")
    with chdir(cwd or "."), patch.object(log, "handlers", []), patch.object(log, "setLevel"):
        done = CliRunner().invoke(program, list(map(str, arguments)), stdin, env, catch_exceptions=False)
    return CompletedProcess(arguments, done.exit_code, done.stdout, done.stderr)


def suite_json(*arguments, run=in_process, **settings):
    done = run("suite", "--json", *arguments, **settings)
    assert done.stdout.count("\n") == 1, done.stdout + done.stderr
    document = json.loads(done.stdout)
    assert done.returncode == (0 if document["ok"] else 2)
    return document


def reasons(document):
    assert document["ok"], document
    return {result["case"]: result["reason"] for result in document["report"]["results"]}


@contextmanager
def serving(folder):
    """A web server of our own on loopback: its URL, and the paths that it was asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
