"""Fixtures that all the tests share."""

import os
import sys

import pytest
from hypothesis import settings

from support.needs import missing

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")

if sys.platform == "linux":
    # So that the tests need no container registry. The GitHub workflow names the real image.
    os.environ.setdefault("BNEVALS_BASE_IMAGE", "host")


@pytest.fixture(autouse=True)
def no_real_services(monkeypatch):
    """No test may find the developer's keys or reach their services."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_", "GEMINI_", "GOOGLE_", "OPENWEIGHT_", "OLLAMA_")):
            monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def scorer():
    from bnevals_core import Scorer

    with Scorer(engine="bundled") as shared:
        yield shared


@pytest.fixture(scope="session", params=["docker", "bwrap"])
def sandbox(request):
    """The name of each back end. In CI a missing one fails the test; elsewhere it skips it."""
    from bnevals_core import NoSandboxError
    from bnevals_core.isolation.choose import choose_backend

    try:
        choose_backend(request.param)
    except NoSandboxError as error:
        missing(str(error))
    return request.param
