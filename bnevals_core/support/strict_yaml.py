"""Parses YAML 1.2 that people type into JSON's kinds of data, and says what is wrong with it in their terms.

libyaml parses. The values are built here from its events by YAML 1.2's core schema, since PyYAML's follow 1.1,
where `no` is false. That also lets a fault name its line, and counts what aliases expand to.
"""

import math
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import yaml
from yaml.reader import ReaderError

from bnevals_core.support.errors import CorpusError
from bnevals_core.support.strict_json import DEPTH_LIMIT, TOO_DEEP, PaddedFloat, PaddedInt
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
_PADDED = re.compile(r"^[-+]?0[0-9]|\.[0-9]*0$")
_CUT_BY_COMMENT = re.compile(r":?[ \t]+#\w")
_QUOTE_IT = "Put the text in quotes."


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
    def __init__(self, text: str, size_limit: int) -> None:
        self._text, self._next = text, _events(text, size_limit).__next__

    def document(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            raise CorpusError("is empty")
        value = self._value(self._next(), 0)
        self._next()
        if not isinstance(second := self._next(), yaml.StreamEndEvent):
            _refuse(second, "starts a second document. Give each case a file of its own.")
        return value

    def _value(self, event: Any, depth: int) -> Any:
        if event.tag not in _TAGS:
            tag = excerpt(event.tag.replace(_TAG, "!!"), 60)
            _refuse(event, f"YAML reads {tag} as a tag, and a case holds only plain data. {_QUOTE_IT}")
        if isinstance(event, yaml.ScalarEvent):
            return self._scalar(event)
        if depth >= DEPTH_LIMIT:
            _refuse(event, TOO_DEEP)
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(depth)
        items = []
        while not isinstance(item := self._next(), yaml.SequenceEndEvent):
            items.append(self._value(item, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        while not isinstance(key := self._next(), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                _refuse(key, f"YAML reads {{{{ }}}} and [ ] as data, which cannot be a key. {_QUOTE_IT}")
            value = self._value(self._next(), depth + 1)
            if key.value == "<<" and not key.style:
                for source in value if isinstance(value, list) else [value]:
                    merged = (source if isinstance(source, dict) else _refuse(key, "<< merges only mappings")) | merged
            elif key.value in own:
                _refuse(key, f"{excerpt(key.value, 60)}: is given twice. Keep one.")
            else:
                own[key.value] = value
        return merged | own

    def _scalar(self, event: Any) -> Any:
        text: str = event.value
        # `selector: form #email` would silently mean `form`.
        is_cut = not event.style and _CUT_BY_COMMENT.match(self._text, event.end_mark.index)
        is_text = event.tag == f"{_TAG}str" if event.tag else event.style
        if not is_text and text in _WORDS and (text or not is_cut):
            return _WORDS[text]
        if not is_text and (number := _NUMBER.fullmatch(text)):
            if number.lastgroup in ("decimal", "prefixed") and len(text) < 300:
                return (PaddedInt if _PADDED.search(text) else int)(text, 0 if number["prefixed"] else 10)
            if number.lastgroup in ("decimal", "float") and math.isfinite(value := float(text)):
                return PaddedFloat(value) if _PADDED.search(text) else value
            _refuse(event, "should be a finite number. A case can hold no NaN or infinity.")
        if is_cut:
            _refuse(event, "YAML reads # as the start of a comment. Quote the text, or put a space after the #.")
        return text
