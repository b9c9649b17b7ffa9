"""The words that a model is asked. They are only ever joined: a prompt about templates must not pass through one."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from bnevals_core.corpus.case import Case
    from bnevals_core.generation.conversation import Tool

_TASK = "Write a BaseNative template that meets the requirement below. Answer with the markup alone, unexplained."


def _values(title: str, values: Mapping[str, Any]) -> str:
    return f"{title}:\n{json.dumps(values, indent=2, ensure_ascii=False)}" if values else ""


def prompt_for(case: Case, first_values: Mapping[str, Any], tools: Sequence[Tool]) -> str:
    """The prompt. It says what each name is but never how to use one, since that is what is being measured."""
    names = ", ".join(tool.name for tool in tools)
    offer = f" Use the tools {names} to check your template before you answer." if tools else ""
    state = case.state or {}
    parts = [
        _TASK + offer,
        f"Requirement:\n{case.prompt}",
        # A signal hides a context value of the same name, so the model is told only of the signal.
        _values("Context", {name: value for name, value in case.context.items() if name not in state}),
        _values("Signals, with their first values", state),
        _values("Computed signals, with their first values", {name: first_values.get(name) for name in case.computed}),
        f"Handlers, which are functions that already exist: {', '.join(case.handlers)}" if case.handlers else "",
    ]
    # No provider can send a lone surrogate, so it goes as its escape.
    return "\n\n".join(filter(None, parts)).encode("utf-8", "backslashreplace").decode("utf-8")
