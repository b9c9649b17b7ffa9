"""An arm's tools in the form that every service accepts. MCP allows names and schemas that services refuse."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from bnevals_core.model.conversation import Conversation, Message, Tool, ToolCall, ToolResults, Turn
from bnevals_core.support.files import to_json

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_NOT_AT_THE_ROOT = ("$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const")
_DEEPEST = 8


def offered_names(names: Collection[str]) -> dict[str, str]:
    """What a model is told that each tool is called, by the tool's own name. `docs.find` becomes `docs_find`."""
    offered = {name: name for name in names}
    for name in names:
        if not _NAME.fullmatch(name):
            stem = re.sub(r"[^A-Za-z0-9_-]|^(?=[0-9-]|$)", "_", name)[:60]
            candidates = (stem, *(f"{stem}_{number}" for number in range(2, len(names) + 2)))
            offered[name] = next(new for new in candidates if new not in offered.values())
    return offered


class Offer:
    """Translates between the tools' own names, which the journal and the servers know, and those that a model sees."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        names = offered_names([tool.name for tool in tools])
        self.tools = [_adapted(tool, names[tool.name]) for tool in tools]
        self._outward = {own: new for own, new in names.items() if own != new}
        self._inward = {new: own for own, new in self._outward.items()}

    def outward(self, conversation: Conversation) -> Conversation:
        """The conversation as the model knows it."""
        if not self._outward:
            return conversation
        return conversation.model_copy(update={"messages": tuple(map(self._outward_message, conversation.messages))})

    def inward(self, turn: Turn) -> Turn:
        """The turn with its calls under the tools' own names."""
        return _renamed_turn(turn, self._inward) if self._inward else turn

    def _outward_message(self, message: Message) -> Message:
        if isinstance(message, ToolResults):
            results = (each.model_copy(update={"call": renamed(each.call, self._outward)}) for each in message.results)
            return ToolResults(results=tuple(results))
        return _renamed_turn(message, self._outward) if isinstance(message, Turn) else message


def renamed(call: ToolCall, names: dict[str, str]) -> ToolCall:
    """The call under the name that `names` gives it, if any."""
    return call.model_copy(update={"name": names.get(call.name, call.name)})


def _renamed_turn(turn: Turn, names: dict[str, str]) -> Turn:
    return turn.model_copy(update={"tool_calls": tuple(renamed(call, names) for call in turn.tool_calls)})


def _adapted(tool: Tool, name: str) -> Tool:
    """The root of a schema must be a plain object. What that cannot say goes into the description."""
    schema, description = tool.parameters, tool.description
    if rules := {key: schema[key] for key in _NOT_AT_THE_ROOT if key in schema}:
        properties, required = _fields(schema, schema, _DEEPEST)
        schema = {key: value for key, value in schema.items() if key not in rules}
        schema |= {"properties": properties, "required": required}
        description = f"{description}\nIts arguments must also fit this schema: {to_json(rules)}".lstrip()
    schema = _with_items(schema) | {"type": "object"}
    if not isinstance(schema.get("properties"), dict):
        schema["properties"] = {}
    return Tool(name=name, description=description, parameters=schema)


def _fields(schema: Any, root: dict[str, Any], depth: int) -> tuple[dict[str, Any], list[str]]:
    """The properties that any branch of a schema has, and those that all require."""
    if not (isinstance(schema, dict) and depth):
        return {}, []
    always = [*_at(schema, "allOf", list), _target(schema.get("$ref"), root)]
    parts = [(_at(schema, "properties", dict), _at(schema, "required", list))]
    parts += [_fields(part, root, depth - 1) for part in always]
    for key in ("anyOf", "oneOf"):
        branches = [_fields(branch, root, depth - 1) for branch in _at(schema, key, list)]
        parts += [(its, [name for name in own if all(name in b[1] for b in branches)]) for its, own in branches]
    forms: dict[str, list[Any]] = {}
    for its, _ in parts:
        for name, form in its.items():
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
    properties = {name: {"anyOf": its} if len(its) > 1 else its[0] for name, its in forms.items()}
    return properties, [name for name in properties if any(name in required for _, required in parts)]


def _at(schema: dict[str, Any], key: str, kind: type[Any]) -> Any:
    return schema[key] if isinstance(schema.get(key), kind) else kind()


def _target(reference: object, root: dict[str, Any]) -> Any:
    found: Any = root if isinstance(reference, str) and reference.startswith("#/") else None
    for step in str(reference).split("/")[1:]:
        found = found.get(step) if isinstance(found, dict) else None
    return found


def _with_items(schema: Any) -> Any:
    """OpenAI and Gemini refuse an array that does not say what it holds."""
    if isinstance(schema, list):
        return [_with_items(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    is_data = ("default", "const", "enum", "examples")
    walked = {key: value if key in is_data else _with_items(value) for key, value in schema.items()}
    return walked | {"items": {}} if schema.get("type") == "array" and "items" not in schema else walked
