"""The hooks that a plugin can implement. They only register things."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from collections.abc import Iterable

    from pydantic import BaseModel

    from bnevals_core.plugins.provider import Provider

hookspec = pluggy.HookspecMarker("bnevals")
hookimpl = pluggy.HookimplMarker("bnevals")


@hookspec
def bnevals_providers() -> Iterable[type[Provider]]:
    """Return provider classes. Each is known by its `name`."""
    raise NotImplementedError


@hookspec
def bnevals_assertions() -> Iterable[type[BaseModel]]:
    """Return subclasses of `Assertion`, known by their `type`, and of `Rubric`, known by their `rubric`."""
    raise NotImplementedError
