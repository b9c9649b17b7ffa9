"""The words that a model is asked. They are only ever joined: a prompt about templates must not pass through one."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

from bnevals_core.generation.offer import offered_names

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from bnevals_core.model.arm import Arm
    from bnevals_core.model.framework import Framework
    from bnevals_core.scoring.case import Case, Function
    from bnevals_core.scoring.scorer import Scorer

_TASK = "Write a BaseNative template that meets the requirement below. Answer with the markup alone, unexplained."
_IDENTIFIER = re.compile(r"(?!\d)[\w$]+")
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


def checking_hint(tool_names: Sequence[str], kind: str = "template") -> str:
    """The hint of an arm whose tools are the engine's."""
    return f"Use the tools {', '.join(tool_names)} to check your {kind} before you answer."


def _hint(arm: Arm, kind: str) -> str:
    if arm.hint is not None or not arm.tools:
        return arm.hint or ""
    names = list(offered_names(arm.tool_names).values())
    # Only the server knows what its tools are for.
    return f"You have the tools {', '.join(names)}." if arm.server else checking_hint(names, kind)


def _starter(text: str | None) -> str:
    if text is None:
        return ""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"Start from this, and answer with the whole of it as changed:\n{fence}html\n{text.strip()}\n{fence}"


def _app_task(framework: Framework) -> str:
    return (
        f"Write an app in {framework.title} that meets the requirement below. "
        "Answer with one HTML file in one code block, unexplained."
    )


def _loading(case: Case, framework: Framework) -> str:
    """What an app can import, and how it starts. Frameworks differ only here, and in their name."""
    names = [
        name if _IDENTIFIER.fullmatch(name) else _json(name)
        for name in (*case.context, *case.handlers, *case.functions)
    ]
    sources = [_json(name) for name in framework.imports]
    subpaths = ", with any subpath that is exported by name" if framework.packages else ""
    imports = [f"{', '.join(sources)} by bare name{subpaths}"] if sources else []
    imports += [f'{{ {", ".join(names)} }} from "data"'] if names else []
    offer = f'A <script type="module"> can import {", and ".join(imports)}. ' if imports else ""
    lines = [
        f"{offer}Nothing {'else ' if imports else ''}loads: there is no network. "
        f"JSX is {'compiled in any script' if framework.jsx_source else 'not compiled'}."
    ]
    if framework.mount_line:
        lines += ['This mounts an empty app on <div id="app"></div>:', f"  {framework.mount_line}"]
    return "\n".join(lines)


def prompt_for(case: Case, first_values: Mapping[str, Any], arm: Arm) -> str:
    """The prompt. It says what each name is but never how to use one, since that is what is being measured."""
    is_app, state = case.kind == "app", case.state or {}
    parts = [
        " ".join(filter(None, [_app_task(arm.framework) if is_app else _TASK, _hint(arm, case.kind)])),
        _loading(case, arm.framework) if is_app else "",
        f"Requirement:\n{case.prompt}",
        # A signal hides a context value of the same name, so the model is told only of the signal.
        _values("Context", {name: value for name, value in case.context.items() if name not in state}),
        _values("Signals, with their first values", state),
        _values("Computed signals, with their first values", {name: first_values.get(name) for name in case.computed}),
        f"Handlers, which are functions that already exist: {', '.join(case.handlers)}" if case.handlers else "",
        _functions(case.functions),
        _starter(case.starter_for(arm.framework)),
    ]
    # No provider can send a lone surrogate, so it goes as its escape.
    return "\n\n".join(filter(None, parts)).encode("utf-8", "backslashreplace").decode("utf-8")


def prompts_for(case: Case, arms: Sequence[Arm], scorer: Scorer) -> dict[str, str]:
    """A case's prompt in each arm, by the arm's name."""
    values = scorer.first_values(case)
    return {arm.name: prompt_for(case, values, arm) for arm in arms}
