"""Finds the host's Node, and the few files that it needs in order to run inside a sandbox."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bnevals_core.isolation.cache import cached
from bnevals_core.support.errors import NoSandboxError
from bnevals_core.support.files import digest, write_atomically

OLDEST_NODE = 20
_INSTALL = f"Install Node {OLDEST_NODE} or later (https://nodejs.org)."
# Debian and Ubuntu keep these parts of Node outside its binary.
_SHARED_BUILTINS = ("acorn", "acorn-walk", "cjs-module-lexer", "minimatch", "undici")


@dataclass(frozen=True)
class HostNode:
    """A Node that is new enough."""

    program: str
    version: str
    files: dict[str, str]
    """On Linux: the binary and its libraries, by their paths in a sandbox."""


def find_node() -> HostNode:
    """The Node on the path. Raises `NoSandboxError`."""
    found = shutil.which("node")
    if found is None:
        raise NoSandboxError(f"Node is not on the path. {_INSTALL}")
    status = Path(found).stat()
    # Asking Node takes as long as starting a sandbox, so the answer is kept for as long as the program is unchanged.
    key = digest([os.path.realpath(found), status.st_size, status.st_mtime_ns])
    folder = cached("node", key, lambda draft: _describe(found, draft / "node.json"))
    node = HostNode(**json.loads((folder / "node.json").read_bytes()))
    if not all(map(os.path.exists, [node.program, *node.files.values()])):
        _describe(found, folder / "node.json")
        node = HostNode(**json.loads((folder / "node.json").read_bytes()))
    return node


def _describe(found: str, record: Path) -> None:
    # What is on the path may be a version manager's shim, so Node says where it really is.
    said = _output(found, "-p", "process.version + ' ' + process.execPath")
    answer = re.search(r"^(v(\d+)\S*) (.+)$", said, re.MULTILINE)
    if answer is None:
        raise NoSandboxError(f"{found} does not run. {_INSTALL}")
    version, major, program = answer.groups()
    if int(major) < OLDEST_NODE:
        raise NoSandboxError(f"Node {version} is too old. {_INSTALL}")
    write_atomically(record, json.dumps({"program": program, "version": version, "files": _files(program)}))


def _files(program: str) -> dict[str, str]:
    files = {"/opt/node/bin/node": program}
    prefix = Path(program).parent.parent
    for listed in re.findall(r"(?:=> |^\s*)(/.+) \(0x", _output("ldd", program), re.MULTILINE):
        library = Path(os.path.normpath(listed))
        # Libraries installed with Node (conda does this) move with it, so that no part of a home folder appears.
        beside = library.is_relative_to(prefix) and str(prefix) not in ("/", "/usr", "/usr/local")
        files[str("/opt/node" / library.relative_to(prefix) if beside else library)] = os.path.realpath(listed)
    if any("/libnode." in place for place in files):
        for name in _SHARED_BUILTINS:
            parts = Path("/usr/share/nodejs", name).rglob("*")
            files.update({str(part): os.path.realpath(part) for part in parts if part.is_file()})
    return files


def _output(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace", check=False
        )
    except OSError:
        return ""
    return done.stdout
