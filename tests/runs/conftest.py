"""Each test of a run works in a project folder of its own."""

import pytest

from support.project import Project


@pytest.fixture
def project(tmp_path, monkeypatch, scorer):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, scorer)


@pytest.fixture
def impatient(monkeypatch):
    """Waits between attempts take no time."""
    monkeypatch.setattr("bnevals_core.generation.retry._back_off", lambda _: 0)
