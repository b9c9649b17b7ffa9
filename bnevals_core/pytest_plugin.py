"""A pytest plugin, for projects that test their templates with the scorer."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from collections.abc import Iterator

    from bnevals_core import Scorer


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("bn-evals")
    group.addoption("--bn-sandbox", choices=["docker", "bwrap"], help="The sandbox of the bn_scorer fixture.")
    group.addoption("--bn-engine", metavar="bundled|npm:VERSION|PATH", help="The engine of the bn_scorer fixture.")


@pytest.fixture(scope="session")
def bn_scorer(pytestconfig: pytest.Config) -> Iterator[Scorer]:
    """A `Scorer` whose sandbox starts once for all the tests."""
    from bnevals_core import Scorer

    with Scorer(pytestconfig.getoption("bn_sandbox"), engine=pytestconfig.getoption("bn_engine")) as scorer:
        yield scorer
