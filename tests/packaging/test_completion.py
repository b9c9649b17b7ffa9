"""Presses Tab in real shells, set up with the lines in docs/installing.md."""

import os
import re
import select
import subprocess
import sys
from pathlib import Path

import click
import pytest

from bnevals_core.cli import COMMANDS, program
from support.distributions import ROOT, call
from support.needs import require_program

PAGE = (ROOT / "docs/installing.md").read_text(encoding="utf-8")
SET_UP = dict(re.findall(r"^```(bash|zsh|fish)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))
PROGRAMS = Path(sys.executable).parent
TYPED = {
    "dem": "demo",
    "--mo": "--models",
    "--vers": "--version",
    "corpus che": "corpus check",
    "--models a:b --sandbox bw": "--models a:b --sandbox bwrap",
    "--corpus my-ca": "--corpus my-cases",
    "verify my-ca": "verify my-cases",
}


def read_until(terminal, pattern):
    shown = ""
    while not (found := re.search(pattern, shown)):
        assert select.select([terminal], [], [], 60)[0], shown
        shown += os.read(terminal, 4096).decode("utf-8", "replace")
    return found


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_tab_completes_commands_options_and_values(shell, tmp_path):
    executable = require_program(shell)
    (tmp_path / "my-cases").mkdir()
    env = {"PATH": f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "dumb"}
    subprocess.run([executable, "-c", SET_UP[shell]], env=env, check=True)
    terminal, its_end = os.openpty()
    pipes = {"stdin": its_end, "stdout": its_end, "stderr": its_end}
    with subprocess.Popen(["setsid", "--ctty", executable, "-i"], cwd=tmp_path, env=env, **pipes) as process:
        try:
            for typed, completed in TYPED.items():
                # Ctrl-A and Ctrl-E go to the ends of the line, which is then printed and not run.
                os.write(terminal, f"bn-evals {typed}\t\x01echo \x05 $HOME\n".encode())
                line = read_until(terminal, rf"bn-evals ([^\r\n]*?)/? {re.escape(str(tmp_path))}\r\n")
                assert line[1] == completed
        finally:
            process.kill()
            os.close(terminal)
            os.close(its_end)


def test_completing_a_command_imports_none():
    asked = {"_BN_EVALS_COMPLETE": "bash_complete", "COMP_WORDS": "bn-evals re", "COMP_CWORD": "1"}
    done = call(PROGRAMS / "bn-evals", env=asked | {"PYTHONVERBOSE": "1"})
    assert done.stdout.split() == ["plain,report", "plain,rescore", "plain,registry"]
    assert "import 'bnevals_core.cli'" in done.stderr and "import 'bnevals_core.cli." not in done.stderr


def parameters(command):
    yield from command.params
    for inner in getattr(command, "commands", {}).values():
        yield from parameters(inner)


@pytest.mark.parametrize("name", COMMANDS)
def test_whatever_names_a_file_or_a_folder_completes_as_one(name):
    every = parameters(program.get_command(None, name))
    paths = [parameter for parameter in every if parameter.metavar in ("FILE", "DIR", "RUN", "RUN...")]
    assert [path.name for path in paths if not isinstance(path.type, click.Path | click.File)] == []
