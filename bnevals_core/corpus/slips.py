"""Finds slips of the pen that leave a case valid, but make it mean something else."""

import re
from collections.abc import Iterator
from typing import Any

from bnevals_core.model.javascript import texts_in
from bnevals_core.plugins import loader
from bnevals_core.support.strict_json import field_name

_ESCAPES = {"\a": "a", "\b": "b", "\f": "f", "\v": "v"}
_ESCAPED = re.compile(f"[{''.join(_ESCAPES)}]")
_CHECKS = ("assertions", "steps")
_CHECKS_IN_TEXT = re.compile(r"\b(?:assertions|steps):[\s\[{-]+type: (\w+)")
_OUTDENT = "so the model would read them and nothing would check them. Indent them less, under the case itself."

_Location = tuple[str | int, ...]


def slips_in(fields: dict[str, Any]) -> list[str]:
    """Each as "field: message"."""
    found = list(dict.fromkeys(_slips(fields, ())))
    for name in ("prompt", "starter"):
        if any(_is_a_type(kind) for text in texts_in(fields.get(name)) for kind in _CHECKS_IN_TEXT.findall(text)):
            found.append(f"{name}: holds checks, {_OUTDENT}")
    return found


def _slips(parent: dict[str, Any] | list[Any], location: _Location) -> Iterator[str]:
    for key, value in parent.items() if isinstance(parent, dict) else enumerate(parent):
        if isinstance(value, str):
            if control := _ESCAPED.search(value):
                letter = _ESCAPES[control[0]]
                yield (
                    f"{field_name((*location, key))}: between double quotes, \\{letter} is a control character. "
                    f"Write \\\\{letter}, or in YAML use single quotes."
                )
        elif isinstance(value, (dict, list)):
            place = (*location, key)
            if key in _CHECKS and _is_data(place) and _holds_a_check(value):
                misplaced = place[: place.index("hidden", 1) + 1] if "hidden" in place[1:] else place
                yield f"{field_name(misplaced)}: holds checks but is part of the data, {_OUTDENT}"
            else:
                yield from _slips(value, place)


def _is_data(location: _Location) -> bool:
    own = location[2:] if location[0] == "hidden" else location
    return own[:1] in (("context",), ("state",))


def _holds_a_check(items: dict[str, Any] | list[Any]) -> bool:
    return any(isinstance(item, dict) and _is_a_type(item.get("type")) for item in items)


def _is_a_type(name: object) -> bool:
    return isinstance(name, str) and name in loader.names("assertion")
