"""Fixtures for the sandboxes and the cache."""

import pytest

from bnevals_core.isolation.bundles import prepare
from bnevals_core.isolation.cache import cache_folder
from bnevals_core.isolation.choose import choose_backend


@pytest.fixture(scope="session")
def backend(sandbox):
    return choose_backend(sandbox)


@pytest.fixture(scope="session")
def bundled():
    return prepare("bundled", choose_backend())


@pytest.fixture(scope="session")
def _session_cache(bundled, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    (cache_folder() / "tools").mkdir(exist_ok=True)
    (cache / "tools").symlink_to(cache_folder() / "tools")
    return cache


@pytest.fixture
def own_cache(_session_cache, monkeypatch):
    """Keeps made-up engines out of the developer's cache. Tests that make the same engine share its build."""
    monkeypatch.setenv("BNEVALS_CACHE", str(_session_cache))
