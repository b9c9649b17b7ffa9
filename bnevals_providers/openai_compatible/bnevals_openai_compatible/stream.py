"""Joins a streamed completion. Servers differ most in how they cut a tool call into fragments."""

import json
from collections.abc import Collection
from typing import Any

from bnevals_core import Joiner, Turn

LABELS = ("role", "name", "id", "type", "format")
"""Fields that servers repeat in every event. Other text comes in pieces."""


class StreamedCall:
    """The fragments that one reading of a stream takes for one call."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.fields: dict[str, Any] = {}
        self.pieces: list[str] = []

    def add(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        name, piece = function.get("name") or "", function.get("arguments")
        self.name += "" if name == self.name else name
        if piece is not None:
            self.pieces.append(piece if isinstance(piece, str) else json.dumps(piece))
        self.fields = {key: value for key, value in fragment.items() if value and key != "index"} | self.fields

    @property
    def is_whole(self) -> bool:
        return bool(self.name) and bool(Turn().calling([("", self.name, Joiner.arguments(self.pieces))]).tool_calls)

    def is_other(self, fragment: dict[str, Any]) -> bool:
        """Whether a fragment has a name and an id of its own."""
        return bool(_name_in(fragment)) and (fragment.get("id") or None) not in (None, self.fields.get("id"))

    def data(self) -> dict[str, Any]:
        function = self.fields.get("function", {}) | {"name": self.name, "arguments": Joiner.arguments(self.pieces)}
        return self.fields | {"function": function}


def _name_in(fragment: dict[str, Any]) -> str:
    return (fragment.get("function") or {}).get("name") or ""


def _by_index(fragments: list[dict[str, Any]]) -> list[StreamedCall]:
    """The plain reading. Gemini gives every call the index 0, so a new id with a name also starts one."""
    calls: list[StreamedCall] = []
    latest: dict[object, StreamedCall] = {}
    for fragment in fragments:
        index = fragment.get("index")
        if index not in latest or latest[index].is_other(fragment):
            latest[index] = StreamedCall()
            calls.append(latest[index])
        latest[index].add(fragment)
    return calls


def _by_id(fragments: list[dict[str, Any]]) -> list[StreamedCall]:
    """Each fragment's id says whose it is."""
    return _by_index([fragment | {"index": str(fragment.get("id"))} for fragment in fragments])


def _by_name(fragments: list[dict[str, Any]]) -> list[StreamedCall]:
    """The indexes mean nothing: a call goes on until another name or id comes."""
    calls: list[StreamedCall] = []
    for fragment in fragments:
        if not calls or calls[-1].is_other(fragment) or _name_in(fragment) not in ("", calls[-1].name):
            calls.append(StreamedCall())
        calls[-1].add(fragment)
    return calls


def _by_arguments(fragments: list[dict[str, Any]]) -> list[StreamedCall]:
    """Nor do the ids: a call ends at another name, or where a piece closes its arguments and an object follows."""
    calls: list[StreamedCall] = []
    for call in _by_name([fragment | {"id": None} for fragment in fragments]):
        calls.append(part := StreamedCall(call.name))
        part.fields = call.fields
        for piece in filter(None, call.pieces):
            if piece.startswith("{") and part.pieces and part.pieces[-1].rstrip().endswith("}") and part.is_whole:
                calls.append(part := StreamedCall(call.name))
            part.pieces.append(piece)
    return calls


class CompletionJoiner(Joiner):
    """Keeps the fields that it does not know, since a server may want its reasoning and signatures back."""

    def __init__(self, offered: Collection[str] = ()) -> None:
        super().__init__()
        self._offered = offered
        self._message: dict[str, Any] = {"role": "assistant"}
        self._choice: dict[str, Any] = {"message": self._message}
        self._in_deltas: set[str] = set()
        self._fragments: list[dict[str, Any]] = []
        self._arguments: dict[str, Any] = {}
        self._thinking: dict[str, Any] = {}
        self.body = {"choices": [self._choice]}

    def add(self, event: dict[str, Any]) -> None:
        self.body |= {name: event[name] for name in ("model", "usage", "system_fingerprint") if event.get(name)}
        if not event.get("choices"):
            # Some servers send an error bare, and then end the stream as usual.
            if event.get("message"):
                self.body["error"] = event
            return
        choice = event["choices"][0]
        self._merge(self._message, delta := choice.get("delta") or {})
        self._in_deltas.update(name for name, value in delta.items() if value)
        if message := choice.get("message"):
            # It may only repeat what the deltas have said.
            self._merge(self._message, {name: message[name] for name in message if name not in self._in_deltas})
        if "finish_reason" in choice and not self.whole:
            self._choice["finish_reason"] = choice["finish_reason"]
            self.whole = bool(choice["finish_reason"])
        if native := choice.get("native_finish_reason"):
            self._choice["native_finish_reason"] = native
        if error := choice.get("error"):
            self.body["error"] = error

    def is_output(self, event: dict[str, Any]) -> bool:
        said = (choice.get(part) or {} for choice in event.get("choices") or () for part in ("delta", "message"))
        return any(value for part in said for name, value in part.items() if name != "role")

    def content(self) -> bytes:
        message = dict(self._message)
        if self._fragments:
            message["tool_calls"] = [call.data() for call in self._calls()]
        if self._thinking:
            message["content"] = [self._thinking, {"type": "text", "text": message.get("content") or ""}]
        self._choice["message"] = message
        return super().content()

    def _calls(self) -> list[StreamedCall]:
        """The first reading of the fragments that is sound. A call is the model's fault only if none is."""
        whole = []
        for read in (_by_index, _by_name, _by_id, _by_arguments):
            calls = read(self._fragments)
            if all(call.is_whole for call in calls):
                if all(call.name in self._offered for call in calls):
                    return calls
                whole.append(calls)
        known = max(whole, key=lambda calls: sum(call.name in self._offered for call in calls), default=None)
        return known or _by_index(self._fragments)

    def _merge(self, into: dict[str, Any], delta: dict[str, Any]) -> None:
        for name, value in delta.items():
            if value is None:
                into.setdefault(name, None)
            elif name in LABELS:
                into[name] = into.get(name) or value
            elif isinstance(value, str):
                self.append(into, name, value)
            elif isinstance(value, dict):
                into[name] = into.get(name) or {}
                self._merge(into[name], value)
            elif isinstance(value, list) and into is self._message:
                for item in value:
                    self._add_item(name, item)
            else:
                into[name] = value

    def _add_item(self, name: str, item: Any) -> None:
        if name == "content":
            self._add_part(item)
        elif name == "tool_calls":
            # A fragment of the wrong shape must raise now, where that counts as an unreadable event.
            _by_index([item])[0].data()
            self._fragments.append(item)
            if isinstance(piece := (item.get("function") or {}).get("arguments"), str):
                # Only so that `repeats` sees it.
                self.append(self._arguments, "all", piece)
        else:
            items = self._message[name] = self._message.get(name) or []
            if name != "reasoning_details":
                items.append(item)
                return
            if not items or "data" in item or any(items[-1].get(key) != item.get(key) for key in ("type", "index")):
                items.append({})
            self._merge(items[-1], item)

    def _add_part(self, part: dict[str, Any]) -> None:
        """Mistral sends its content in parts, and wants the thinking among them back."""
        if part["type"] == "text":
            self.append(self._message, "content", part["text"])
        elif part["type"] == "thinking":
            thoughts = self._thinking.get("thinking", [{"type": "text", "text": ""}])
            self._thinking |= {name: value for name, value in part.items() if value is not None}
            self._thinking["thinking"] = thoughts
            given = part.get("thinking") or ""
            text = given if isinstance(given, str) else "".join(each.get("text", "") for each in given)
            self.append(thoughts[0], "text", text)
