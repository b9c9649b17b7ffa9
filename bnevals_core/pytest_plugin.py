"""A pytest plugin, for projects that test their templates with the scorer."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from collections.abc import Iterator

    from bnevals_core import Scorer


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("bn-evals")
    group.addoption(
        "--bn-sandbox", choices=["docker", "bubblewrap", "bwrap"], help="The sandbox of the bn_scorer fixture."
    )
    group.addoption("--bn-engine", metavar="bundled|npm:VERSION|PATH", help="The engine of the bn_scorer fixture.")
    group.addoption("--bn-dom", choices=["auto", "browser"], default="auto", help="The DOM of the bn_scorer fixture.")


@pytest.fixture(scope="session")
def bn_scorer(pytestconfig: pytest.Config) -> Iterator[Scorer]:
    """A `Scorer` whose sandbox starts once for all the tests."""
    from bnevals_core import Scorer

    option = pytestconfig.getoption
    with Scorer(option("bn_sandbox"), engine=option("bn_engine"), dom=option("bn_dom")) as scorer:
        yield scorer
