"""Changes a YAML text by replacing only the lines that must change.

Loading and dumping a whole file would respace every line, and leave a moved step's comment behind. So ruamel.yaml only
finds where each entry starts, and writes the new values.
"""

import io
import json
import re
import sys
import textwrap
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import Any

from ruamel.yaml import YAML, tokens
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, FoldedScalarString, LiteralScalarString

from bnevals_core.model.javascript import same_json

Location = tuple[str | int, ...]

_OPENERS = (
    *(tokens.BlockMappingStartToken, tokens.BlockSequenceStartToken),
    *(tokens.FlowMappingStartToken, tokens.FlowSequenceStartToken),
)
_CLOSERS = (tokens.BlockEndToken, tokens.FlowMappingEndToken, tokens.FlowSequenceEndToken)
_WIDTH = 100
_PLAIN = re.compile(r"[^\W\d](?:[\w .-]*\w)?")
_BARE_KEY = re.compile(r" *[\w$-]+: *(?:&\S+ *)?(?:#.*)?\n")
# Where a new field goes: before the first that comes later here.
_ORDER = (
    *("id", "tier", "kind", "tags", "author", "prompt", "context", "state", "computed", "handlers", "functions"),
    *("starter", "assertions", "steps", "hidden", "waive"),
)


@dataclass(frozen=True)
class _Entry:
    """A field of a block mapping, or an item of a block sequence."""

    key: str | None
    lead: str
    """The comments and blank lines above it."""
    body: str


@dataclass(frozen=True)
class _Block:
    """A block mapping or sequence, cut into whole lines."""

    indent: int
    head: str
    entries: list[_Entry]
    tail: str

    def text(self, entries: Sequence[_Entry]) -> str:
        return self.head + "".join(entry.lead + entry.body for entry in entries) + self.tail


def _scan(text: str) -> list[Any]:
    return list(YAML(typ="safe", pure=True).scan(text))


def _block(text: str) -> _Block | None:
    """None unless the text is one block collection."""
    scanned = _scan(text)
    first = next((token for token in scanned if isinstance(token, (*_OPENERS, tokens.ScalarToken))), None)
    if not isinstance(first, tokens.BlockMappingStartToken | tokens.BlockSequenceStartToken):
        return None
    marker = tokens.KeyToken if isinstance(first, tokens.BlockMappingStartToken) else tokens.BlockEntryToken
    indent, depth, starts = first.start_mark.column, 0, []
    for token, following in pairwise(scanned):
        depth += isinstance(token, _OPENERS) - isinstance(token, _CLOSERS)
        if depth == 1 and isinstance(token, marker):
            key = getattr(following, "value", "") if marker is tokens.KeyToken else None
            starts.append((key, text.rfind("\n", 0, token.start_mark.index) + 1))
    between = re.compile(rf"(?:^(?: {{0,{indent}}}#.*|[ \t]*|\.\.\.)\n)*\Z", re.MULTILINE)
    head = text[: starts[0][1]]
    lead = "" if "---" in head else head
    head, entries = head.removesuffix(lead), []
    for (key, start), end in zip(starts, [*(start for _, start in starts[1:]), len(text)], strict=True):
        cut = next(between.finditer(text, start, end)).start()
        entries.append(_Entry(key, lead, text[start:cut]))
        lead = text[cut:end]
    return _Block(indent, head, entries, lead)


def _within(entry: _Entry, indent: int, change: Callable[[_Block], str]) -> _Entry | None:
    """The entry with the block that it holds changed, or None if it holds none."""
    if entry.key is not None:
        key = _BARE_KEY.match(entry.body)
        block = _block(entry.body[key.end() :]) if key else None
        return replace(entry, body=key[0] + change(block)) if key and block else None
    margin = " " * indent
    if (block := _block(f"{margin} {entry.body[indent + 1 :]}")) is None:
        return None
    changed = change(block)
    rest = changed[indent + 1 :] if changed.startswith(f"{margin} ") else f"\n{changed}"
    return replace(entry, body=f"{margin}-{rest}")


def _is_block(location: Location) -> bool:
    """Each step and each name of the data gets one line, in a hidden variant too."""
    match location[2:] if location[:1] == ("hidden",) else location:
        case ["tags" | "handlers"]:
            return False
        case [] | [_] | ["functions", _]:
            return True
    return False


def _styled(value: Any, location: Location) -> Any:
    """The value as ruamel.yaml is to write it."""
    if isinstance(value, str):
        has_lines = "\n" in value and value == value.strip() and value.replace("\n", "").isprintable()
        return LiteralScalarString(value) if has_lines and _is_block(location[:-1]) else _quoted(value)
    styled: Any
    if isinstance(value, dict):
        styled = CommentedMap((_quoted(key), _styled(one, (*location, key))) for key, one in value.items())
    elif isinstance(value, list):
        styled = CommentedSeq(_styled(one, (*location, index)) for index, one in enumerate(value))
    else:
        return json.loads(json.dumps(value))  # The readers give subclasses of numbers, which ruamel.yaml refuses.
    if not _is_block(location):
        styled.fa.set_flow_style()
    return styled


def _quoted(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else DoubleQuotedScalarString(text)


def _dump(styled: Any) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = sys.maxsize
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.Representer = _Representer
    yaml.dump(styled, text)
    return textwrap.dedent(text.getvalue())


class _Representer(RoundTripRepresenter):
    """Spells `null` out, where an empty value would look forgotten."""


_Representer.add_representer(type(None), SafeRepresenter.represent_none)


def to_yaml(fields: dict[str, Any]) -> str:
    """Fields of a case, in the workbench's own layout."""
    return _dump(_styled(fields, ())) if fields else ""


def comments_in(text: str) -> list[str]:
    """Every comment in the text."""
    gaps = []
    for token, following in pairwise(_scan(text)):
        start = following.start_mark.index
        # A block scalar's token begins with a line that may hold a comment.
        is_block = getattr(following, "style", None) in ("|", ">")
        gaps.append(text[token.end_mark.index : text.find("\n", start) if is_block else start])
    return [comment for gap in gaps for comment in re.findall(r"#.*", gap)]


def comment_lines(text: str) -> str:
    """The same, each on a line of its own."""
    return "".join(f"{comment}\n" for comment in comments_in(text))


def _written(old: _Entry | None, value: Any, location: Location, indent: int) -> _Entry:
    """A new entry, with the comments of the one that it replaces."""
    key = location[-1] if isinstance(location[-1], str) else None
    styled = _styled(value, location)
    if (
        key
        and isinstance(value, str)
        and len(value) > _WIDTH
        and value.isprintable()
        and value == " ".join(value.split())
    ):
        lines = textwrap.wrap(value, _WIDTH, break_long_words=False, break_on_hyphens=False)
        styled = FoldedScalarString(value)
        styled.fold_pos = [end - 1 for end in accumulate(len(line) + 1 for line in lines[:-1])]
    body = _dump([styled] if key is None else {_quoted(key): styled})
    comments = comments_in(old.body) if old else []
    if len(comments) == 1 and body.count("\n") == 1 and body[-2] in '}]"':
        body = f"{body[:-1]}  {comments.pop()}\n"
    above = "".join(f"{comment}\n" for comment in comments)
    margin = " " * indent
    return _Entry(key, (old.lead if old else "") + textwrap.indent(above, margin), textwrap.indent(body, margin))


def _changed(entry: _Entry, old: Any, new: Any, location: Location, indent: int) -> _Entry:
    if same_json(old, new):
        return entry
    is_alike = new and isinstance(new, dict | list) and isinstance(old, type(new))
    if is_alike and (inner := _within(entry, indent, lambda block: _patched(block, old, new, location))):
        return inner
    return _written(entry, new, location, indent)


def _patched(block: _Block, old: Any, new: Any, location: Location) -> str:
    return block.text((_fields if isinstance(new, dict) else _items)(block, old, new, location))


def _fields(block: _Block, old: dict[str, Any], new: dict[str, Any], location: Location) -> list[_Entry]:
    """A field that is removed leaves its comments behind."""
    entries = []
    for entry in block.entries:
        if (key := str(entry.key)) not in old:  # Such as `<<` and `$schema`.
            entries.append(entry)
        elif key in new:
            entries.append(_changed(entry, old[key], new[key], (*location, key), block.indent))
        else:
            entries.append(_Entry(key, textwrap.indent(comment_lines(entry.lead + entry.body), " " * block.indent), ""))
    own = {entry.key for entry in entries}
    for key, value in new.items():
        if key not in own and not (key in old and same_json(old[key], value)):
            entries.insert(_place_for(key, entries), _written(None, value, (*location, key), block.indent))
    return entries


def _place_for(key: str, entries: Sequence[_Entry]) -> int:
    later = _ORDER[_ORDER.index(key) + 1 :] if key in _ORDER else ()
    return next((index for index, entry in enumerate(entries) if entry.key in later), len(entries))


def _items(block: _Block, old: list[Any], new: list[Any], location: Location) -> list[_Entry]:
    """An item that moves takes its comments along, and so does one that changes in its place."""
    spellings = [[json.dumps(item, sort_keys=True) for item in items] for items in (old, new)]
    sources: dict[int, int] = {}
    opcodes = SequenceMatcher(None, spellings[0], spellings[1], autojunk=False).get_opcodes()
    for kind, start, end, to_start, to_end in opcodes:
        if kind == "equal":
            sources |= zip(range(to_start, to_end), range(start, end), strict=True)
    left = [index for index in range(len(old)) if index not in sources.values()]
    for place, spelling in enumerate(spellings[1]):
        if place not in sources and (moved := [index for index in left if spellings[0][index] == spelling]):
            sources[place] = left.pop(left.index(moved[0]))
    for _, start, end, to_start, to_end in opcodes:
        places = (place for place in range(to_start, to_end) if place not in sources)
        sources |= list(zip(places, (index for index in left if start <= index < end), strict=False))
    return [
        _changed(block.entries[sources[place]], old[sources[place]], item, (*location, place), block.indent)
        if place in sources
        else _written(None, item, (*location, place), block.indent)
        for place, item in enumerate(new)
    ]


def rewritten(text: str, old: dict[str, Any], new: dict[str, Any]) -> str:
    """The text that held the fields `old`, holding `new`."""
    if block := _block(text):
        return _patched(block, old, new, ())
    return comment_lines(text) + to_yaml(new)


def _at(block: _Block, location: Location, change: Callable[[_Block], str]) -> str:
    """The text of `block`, with the block at `location` changed. Raises `LookupError` if there is none."""
    if not location:
        return change(block)
    step, entries = location[0], list(block.entries)
    index = step if isinstance(step, int) else {entry.key: at for at, entry in enumerate(entries)}[step]
    if (entry := _within(entries[index], block.indent, lambda inner: _at(inner, location[1:], change))) is None:
        raise LookupError(location)
    entries[index] = entry
    return block.text(entries)


def _root(text: str) -> _Block:
    if (block := _block(text)) is None:
        raise LookupError(())
    return block


def source_of(text: str, location: Location, keys: Collection[str]) -> str:
    """The lines of these fields of the block mapping at `location`. Raises `LookupError` if there is none."""
    found = []

    def read(block: _Block) -> str:
        found.append("".join(entry.lead + entry.body for entry in block.entries if entry.key in keys))
        found[0] = re.sub(rf"^ {{0,{block.indent}}}", "", found[0], flags=re.MULTILINE)
        return ""

    _at(_root(text), location, read)
    return found[0].lstrip("\n")


def with_source(text: str, location: Location, keys: Collection[str], source: str) -> str:
    """The text with `source` in place of what `source_of` gives."""
    given = _root(source) if source.strip() else _Block(0, "", [], "")
    # A comment at the margin would belong to whichever field comes next.
    last = [
        replace(entry, body=entry.body + textwrap.indent(given.tail.rstrip() + "\n", " "))
        for entry in given.entries[-1:]
    ]
    entries = [*given.entries[:-1], *last] if given.tail.strip() else given.entries

    def write(block: _Block) -> str:
        margin = " " * block.indent
        new = [_Entry(one.key, textwrap.indent(one.lead, margin), textwrap.indent(one.body, margin)) for one in entries]
        places = [index for index, entry in enumerate(block.entries) if entry.key in keys]
        slots = [[] if entry.key in keys else [entry] for entry in block.entries] + [[]]
        if places and new and block.entries[places[0]].lead.startswith("\n"):
            new[0] = replace(new[0], lead="\n" + new[0].lead.lstrip("\n"))
        places = places or [_place_for("functions", block.entries)]
        for index, entry in reversed(list(enumerate(new))):
            slots[places[min(index, len(places) - 1)]].insert(0, entry)
        return block.text([entry for slot in slots for entry in slot])

    return _at(_root(text), location, write)
