"""Fixtures that all the tests share."""

import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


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
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    return request.param
