"""The hooks that a plugin can implement. They only register things."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from collections.abc import Iterable

    from bnevals_core.plugins.assertion import Assertion
    from bnevals_core.plugins.provider import Provider
    from bnevals_core.plugins.rubric import Rubric

hookspec = pluggy.HookspecMarker("bnevals")
hookimpl = pluggy.HookimplMarker("bnevals")


@hookspec
def bnevals_providers() -> Iterable[type[Provider]]:
    """Return provider classes. Each is known by its `name`."""
    raise NotImplementedError


@hookspec
def bnevals_assertions() -> Iterable[type[Assertion] | type[Rubric]]:
    """Return assertion types for cases, known by their `type`, and rubrics for tool suites, known by their `rubric`."""
    raise NotImplementedError
