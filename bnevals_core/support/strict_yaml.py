"""Parses a case in YAML 1.2 into JSON's kinds of data. What would mean something else than it seems to is refused.

The values are built from libyaml's events, since the rules need to see how each was spelt. ruamel.yaml, which edits
cases, cannot take its place: it is 30 times slower, and its own C parser rejects `{ value: Is it? }`.
"""

import math
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import yaml
from yaml.reader import ReaderError

from bnevals_core.support.errors import CorpusError
from bnevals_core.support.strict_json import DEPTH_LIMIT, TOO_DEEP, PaddedFloat
from bnevals_core.support.text import excerpt

_TAG = "tag:yaml.org,2002:"
_TAGS = {None, *(_TAG + name for name in ("map", "seq", "str", "null", "bool", "int", "float"))}
_WORDS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_NUMBER = re.compile(
    r"""(?P<decimal>[-+]?[0-9]+) | (?P<prefixed>0o[0-7]+|0x[0-9a-fA-F]+)
      | (?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)
      | [-+]?\.(?:inf|Inf|INF) | \.(?:nan|NaN|NAN)""",
    re.VERBOSE,
)
_LOSES_ITS_START = re.compile(r"\+|-?0[0-9]")
_PADDED = re.compile(r"\.[0-9]*0$")
_COLON = re.compile(r"\s*:")
# `selector: form #email` would silently mean `form`.
_CUT_BY_COMMENT = re.compile(r":?[ \t]+#\w")
# In a prompt, a # with a space after it may be the text's own too, unless two spaces set it off.
_PROMPT_CUT_BY_COMMENT = re.compile(r"(?![ \t]{2,}#\s)\s*[ \t]#")
# `|+` asks for the last line break, and `|` only happens to keep it.
_PLAIN_BLOCK = re.compile(r"(?:[&!]\S*\s+)*[|>](?!\d?\+)")
_CHECKS = re.compile(r"(hidden\.)?(assertions|steps)\.(?!(.*\.)?note$)")
_QUOTE_IT = "Put the text in quotes."

_Keys = tuple[str | None, ...]


def parse_yaml(text: str, size_limit: int) -> Any:
    """The data in one document. With its aliases expanded, it may hold about `size_limit` characters."""
    try:
        return _Builder(text, size_limit).document()
    except yaml.MarkedYAMLError as error:
        raise CorpusError(_not_yaml(error, text)) from None
    except ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise CorpusError(f"line {line}: is not valid YAML: it holds a control character") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise CorpusError(f"is not valid YAML: {excerpt(str(error))}") from None


def _not_yaml(error: Any, text: str) -> str:
    mark = error.problem_mark or error.context_mark
    cause = excerpt(" ".join(filter(None, [error.context, error.problem])))
    character = text[mark.index : mark.index + 1]
    if character == "\t":
        cause = "indent with spaces, not tabs"
    elif text.startswith("```", mark.index):
        cause = "remove the Markdown fence around it"
    elif (odd := text.find(":\xa0", 0, mark.index + 1)) >= 0:
        line = text.count("\n", 0, odd) + 1
        cause = f"line {line} has a no-break space after a colon, where YAML needs a plain one"
    elif "escape" in cause or "hexdecimal" in cause:
        cause = "between double quotes, a backslash starts an escape. Use single quotes."
    elif character and character in "@`%:?":
        cause = f"YAML reads {character} as syntax here. {_QUOTE_IT}"
    return f"line {mark.line + 1}, column {mark.column + 1}: is not valid YAML: {cause}"


def _refuse(event: Any, message: str) -> NoReturn:
    raise CorpusError(f"line {event.start_mark.line + 1}: {message}")


def _events(text: str, room: int) -> Iterator[Any]:
    """The parser's events, with each alias replaced by those of its anchor."""
    given: list[Any] = []
    starts: list[int] = []
    anchors: dict[str, slice | None] = {}
    event: Any
    for event in iter(yaml.CBaseLoader(text).get_event, None):
        events = [event]
        if isinstance(event, yaml.AliasEvent):
            if (name := str(event.anchor)) not in anchors:
                _refuse(event, f"YAML reads *{excerpt(name, 60)} as an alias, and it has no anchor. {_QUOTE_IT}")
            events = given[anchors[name] or _refuse(event, "an alias holds itself")]
        elif isinstance(event, yaml.CollectionEndEvent):
            if anchor := given[start := starts.pop()].anchor:
                anchors[anchor] = anchors[anchor] or slice(start, len(given) + 1)
        elif isinstance(event, yaml.NodeEvent):
            if event.anchor:
                anchors[event.anchor] = slice(len(given), len(given) + 1) if hasattr(event, "value") else None
            if isinstance(event, yaml.CollectionStartEvent):
                starts.append(len(given))
        for one in events:
            room -= 1 + len(getattr(one, "value", ""))
            if room < 0:
                raise CorpusError("is too large once its aliases are expanded")
            given.append(one)
            yield one


class _Builder:
    """Each method takes the `keys` that lead to its value. An item of a list has the key None."""

    def __init__(self, text: str, size_limit: int) -> None:
        self._text, self._next = text, _events(text, size_limit).__next__

    def document(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            raise CorpusError("is empty")
        value = self._value(self._next(), ())
        self._next()
        if not isinstance(second := self._next(), yaml.StreamEndEvent):
            _refuse(second, "starts a second document. Give each case a file of its own.")
        return value

    def _value(self, event: Any, keys: _Keys) -> Any:
        if event.tag not in _TAGS:
            tag = excerpt(event.tag.replace(_TAG, "!!"), 60)
            _refuse(event, f"YAML reads {tag} as a tag, and a case holds only plain data. {_QUOTE_IT}")
        if isinstance(event, yaml.ScalarEvent):
            return self._scalar(event, keys)
        if len(keys) >= DEPTH_LIMIT:
            _refuse(event, TOO_DEEP)
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(event, keys)
        items = []
        while not isinstance(item := self._next(), yaml.SequenceEndEvent):
            items.append(self._value(item, (*keys, None)))
        return items

    def _mapping(self, start: Any, keys: _Keys) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        while not isinstance(key := self._next(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                _refuse(key, f"YAML reads {{{{ }}}} and [ ] as data, which cannot be a key. {_QUOTE_IT}")
            value = self._value(self._next(), (*keys, key.value))
            if value is None and start.flow_style and not self._comes_after(key, _COLON):
                remedy = "Put a space after the colon." if ":" in key.value else "Put a text with a comma in quotes."
                _refuse(key, f"YAML reads {excerpt(key.value, 60)!r} as a key with no value. {remedy}")
            if key.value == "<<" and not key.style:
                for source in value if isinstance(value, list) else [value]:
                    merged = (source if isinstance(source, dict) else _refuse(key, "<< merges only mappings")) | merged
            elif key.value in own:
                _refuse(key, f"{excerpt(key.value, 60)}: is given twice. Keep one.")
            else:
                own[key.value] = value
        return merged | own

    def _comes_after(self, event: Any, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.match(self._text, event.end_mark.index))

    def _scalar(self, event: Any, keys: _Keys) -> Any:
        text: str = event.value
        ends_in_a_break = event.style and text.endswith("\n") and _PLAIN_BLOCK.match(self._text, event.start_mark.index)
        if ends_in_a_break and _CHECKS.match(".".join(filter(None, keys))):
            _refuse(event, f"after {event.style} the text ends in a line break. Write {event.style}- to leave it out.")
        is_prose = keys in (("prompt",), ("starter",))
        # The other fields at the top, such as `tier` and `notes`, reach neither the model nor a check.
        comment = _PROMPT_CUT_BY_COMMENT if is_prose else _CUT_BY_COMMENT
        is_cut = not event.style and (is_prose or len(keys) > 1) and self._comes_after(event, comment)
        is_text = event.tag == f"{_TAG}str" if event.tag else event.style
        if not is_text and text in _WORDS and (text or not is_cut):
            return _WORDS[text]
        if not is_text and (number := _NUMBER.fullmatch(text)):
            return _number(event, number.lastgroup)
        if is_cut:
            remedy = "put two spaces before the # and one after it" if is_prose else "put a space after the #"
            _refuse(event, f"YAML reads # as the start of a comment. Quote the text, or {remedy}.")
        return text


def _number(event: Any, form: str | None) -> int | float:
    text: str = event.value
    if form in ("decimal", "float") and _LOSES_ITS_START.match(text):
        _refuse(event, f"YAML reads {excerpt(text, 60)} as a number, and drops its 0 or +. Omit that, or use quotes.")
    if form in ("decimal", "prefixed") and len(text) < 300:
        return int(text, 0)
    if form in ("decimal", "float") and math.isfinite(value := float(text)):
        return PaddedFloat(value) if _PADDED.search(text) else value
    _refuse(event, "should be a finite number. A case can hold no NaN or infinity.")
