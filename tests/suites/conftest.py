"""No test here touches the developer's installs or keys, and one that names no sandbox gets the faster one."""

import sys

import pytest

from bnevals_core.suites import recorder


@pytest.fixture(autouse=True)
def own_surroundings(tmp_path, monkeypatch):
    monkeypatch.setenv("BNEVALS_DATA", str(tmp_path / "data"))
    # Only a server that reads the clock needs the pause of a recording.
    monkeypatch.setattr(recorder, "_PAUSE", 0)
    if sys.platform == "linux":
        monkeypatch.setenv("BNEVALS_SANDBOX", "bwrap")
