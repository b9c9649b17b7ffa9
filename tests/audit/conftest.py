"""A project to run in, and one signed run that the tests copy."""

import shutil
from types import SimpleNamespace

import pytest

from bnevals_core import NoSandboxError, sign
from bnevals_core.isolation.choose import choose_backend
from bnevals_core.support.signing import generate_key
from support.project import Project, careful
from support.strict_servers import ChatServer


@pytest.fixture
def project(tmp_path, monkeypatch, scorer):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BNEVALS_DATA", str(tmp_path / "data"))
    return Project(tmp_path, scorer)


@pytest.fixture
def server():
    with ChatServer(careful, models=["m", "n"]) as started:
        yield started


@pytest.fixture(scope="session")
def original(tmp_path_factory, scorer):
    """Models m and n, cases c00 to c03, two samples. The odd cases fail without tools."""
    root = tmp_path_factory.mktemp("original")
    project = Project(root, scorer)
    project.cases(4)
    with ChatServer(careful, models=["m", "n"]) as server:
        project.run(
            "openaiCompatible:m",
            "openaiCompatible:n",
            base_url=server.url,
            corpus=root / "prompts",
            samples=2,
            run_dir=root / "run",
            out=[root / f"run/results.{ending}" for ending in ("md", "json", "html", "csv", "xml")],
        )
    public = generate_key(root / "owner.key").public
    generate_key(root / "forger.key")
    sign(root / "run", root / "owner.key")
    return SimpleNamespace(folder=root / "run", public=public, key=root / "owner.key", forger=root / "forger.key")


@pytest.fixture(scope="session")
def quickest_sandbox():
    """Each `verify` starts a sandbox, and bubblewrap's starts in a fraction of the time."""
    try:
        return choose_backend("bwrap").name
    except NoSandboxError:
        return "docker"


@pytest.fixture
def copy(original, tmp_path, monkeypatch, quickest_sandbox):
    monkeypatch.setenv("BNEVALS_SANDBOX", quickest_sandbox)
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(original.folder, tmp_path / "copy")
