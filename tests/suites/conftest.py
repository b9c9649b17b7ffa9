"""No test here touches the developer's installs or keys, and one that names no sandbox gets the faster one."""

import sys

import pytest


@pytest.fixture(autouse=True)
def own_surroundings(tmp_path, monkeypatch):
    monkeypatch.setenv("BNEVALS_DATA", str(tmp_path / "data"))
    if sys.platform == "linux":
        monkeypatch.setenv("BNEVALS_SANDBOX", "bwrap")
