"""Builds and installs the project's distributions as a user does, with uv doing the slow parts from its cache."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PLUGINS = sorted(path.parent.relative_to(ROOT) for path in ROOT.glob("bnevals_*/*/pyproject.toml"))


def call(*command, cwd=None, env=None, code=0):
    """The finished process, which sees nothing of the environment that the tests run in."""
    ours = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=ours | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done


def uv(*arguments, **settings):
    return call(sys.executable, "-m", "uv", *arguments, **settings)


def environment(folder, *requirements, python=sys.executable):
    """The bin folder of a new virtual environment. Give ours by path or URL: the name on an index is not ours."""
    uv("venv", "--no-project", "--python", python, folder)
    uv("pip", "install", "--python", folder, *requirements, cwd=folder)
    return folder / "bin"


def build(project, out, kind="wheel"):
    uv("build", f"--{kind}", "--no-build-isolation", "--python", sys.executable, "--out-dir", out, project)
    (built,) = out.glob("*.whl" if kind == "wheel" else "*.tar.gz")
    return built


def unpacked(wheel):
    """The content of each file in a wheel, with the metadata's folder called `dist-info`."""
    with zipfile.ZipFile(wheel) as archive:
        return {
            "dist-info/" + name.split("/", 1)[1] if ".dist-info/" in name else name: archive.read(name)
            for name in archive.namelist()
        }
