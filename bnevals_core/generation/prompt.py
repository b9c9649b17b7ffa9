"""The words that a model is asked. They are only ever joined: a prompt about templates must not pass through one."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from bnevals_core.model.arm import Arm
    from bnevals_core.model.conversation import Tool
    from bnevals_core.scoring.case import Case, Function
    from bnevals_core.scoring.scorer import Scorer

_TASK = "Write a BaseNative template that meets the requirement below. Answer with the markup alone, unexplained."
_json = json.JSONEncoder(ensure_ascii=False).encode


def _values(title: str, values: Mapping[str, Any]) -> str:
    """A JSON object with a line for each name. Indenting the values too would spend tokens on white space."""
    lines = ",\n".join(f"  {_json(name)}: {_json(value)}" for name, value in values.items())
    return f"{title}:\n{{\n{lines}\n}}" if values else ""


def _functions(functions: Mapping[str, Function]) -> str:
    """A line for each. Their code would teach how signals are read and written, so it is never shown."""
    lines = [
        f"  {name}({function.parameters})" + (f": {function.doc}" if function.doc else "")
        for name, function in functions.items()
    ]
    return "\n".join(["Functions, which already exist:", *lines]) if lines else ""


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
        _functions(case.functions),
    ]
    # No provider can send a lone surrogate, so it goes as its escape.
    return "\n\n".join(filter(None, parts)).encode("utf-8", "backslashreplace").decode("utf-8")


def prompts_for(case: Case, arms: Sequence[Arm], scorer: Scorer) -> dict[str, str]:
    """A case's prompt in each arm, by the arm's name."""
    values = scorer.first_values(case)
    return {arm.name: prompt_for(case, values, arm.tools) for arm in arms}
