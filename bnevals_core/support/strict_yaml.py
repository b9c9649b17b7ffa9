"""Parses YAML 1.2 that people type into JSON's kinds of data, and says what is wrong with it in their terms.

ruamel.yaml parses. The values are built here from its nodes, which lets a fault name its line, keeps a date as the text
that was typed, and counts what aliases expand to.
"""

import math
import re
from typing import Any, NoReturn

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from bnevals_core.support.errors import CorpusError
from bnevals_core.support.strict_json import DEPTH_LIMIT, TOO_DEEP
from bnevals_core.support.text import excerpt

_TAG = "tag:yaml.org,2002:"
_TAGS = {"map", "seq", "str", "null", "bool", "int", "float", "timestamp", "merge", "value"}
# YAML 1.2's core schema. ruamel.yaml also takes 1_000 and 0b11 for numbers.
_INTEGER = re.compile(r"[-+]?[0-9]+|(?P<prefixed>0o[0-7]+|0x[0-9a-fA-F]+)")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_BOOLEANS = {"true": True, "false": False}
_CUT_BY_COMMENT = re.compile(r":?[ \t]+#\w")
_QUOTE_IT = "Put the text in quotes."


def parse_yaml(text: str, size_limit: int) -> Any:
    """The data in one document. With its aliases expanded, it may hold about `size_limit` characters."""
    parser = YAML(typ="safe", pure=True)
    parser.max_depth = 2 * DEPTH_LIMIT
    try:
        root = parser.compose(text)
    except MaxDepthExceededError:
        raise CorpusError(TOO_DEEP) from None
    except MarkedYAMLError as error:
        raise CorpusError(_not_yaml(error, text)) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise CorpusError(f"line {line}: is not valid YAML: it holds a control character") from None
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        raise CorpusError(f"is not valid YAML: {excerpt(str(error))}") from None
    if root is None:
        raise CorpusError("is empty")
    return _Builder(text, size_limit).value(root, 0)


def _not_yaml(error: MarkedYAMLError, text: str) -> str:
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
    elif character and character in "@`%:":
        cause = f"YAML reads {character} as syntax here. {_QUOTE_IT}"
    return f"line {mark.line + 1}, column {mark.column + 1}: is not valid YAML: {cause}"


class _Builder:
    def __init__(self, text: str, size_limit: int) -> None:
        self._text, self._room = text, size_limit

    def _refuse(self, node: Node, message: str) -> NoReturn:
        raise CorpusError(f"line {node.start_mark.line + 1}: {message}")

    def value(self, node: Node, depth: int) -> Any:
        tag = str(node.tag).removeprefix(_TAG)
        self._room -= 1 + (len(node.value) if isinstance(node, ScalarNode) else 0)
        if self._room < 0:
            raise CorpusError("is too large once its aliases are expanded")
        if tag not in _TAGS:
            self._refuse(node, f"YAML reads {excerpt(tag, 60)} as a tag, and a case holds only plain data. {_QUOTE_IT}")
        if isinstance(node, ScalarNode):
            return self._scalar(node, tag)
        if depth >= DEPTH_LIMIT:
            self._refuse(node, f"{TOO_DEEP}, or holds itself")
        if isinstance(node, SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        return self._mapping(node, depth)

    def _mapping(self, node: Node, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, item in node.value:
            if not isinstance(key, ScalarNode):
                self._refuse(key, f"YAML reads {{{{ }}}} and [ ] as data, which cannot be a key. {_QUOTE_IT}")
            self._room -= len(key.value)
            if key.tag == f"{_TAG}merge":
                for source in item.value if isinstance(item, SequenceNode) else [item]:
                    if not isinstance(source, MappingNode):
                        self._refuse(key, "<< merges only mappings")
                    merged = self.value(source, depth + 1) | merged
            elif key.value in own:
                self._refuse(key, f"{excerpt(key.value, 60)}: is given twice. Keep one.")
            else:
                if isinstance(item, ScalarNode) and not item.style and not item.value:
                    self._refuse_if_cut(key)
                own[key.value] = self.value(item, depth + 1)
        return merged | own

    def _refuse_if_cut(self, node: Node) -> None:
        """`selector: form #email` would silently mean `form`."""
        if _CUT_BY_COMMENT.match(self._text, node.end_mark.index):
            self._refuse(node, "YAML reads # as the start of a comment. Quote the text, or put a space after the #.")

    def _scalar(self, node: ScalarNode, tag: str) -> Any:
        text: str = node.value
        if tag == "null":
            return None
        if tag == "bool":
            return _BOOLEANS.get(text.lower(), text)
        if tag in ("int", "float"):
            whole = _INTEGER.fullmatch(text)
            if whole and len(text) < 300:
                return int(text, 0 if whole["prefixed"] else 10)
            if _FLOAT.fullmatch(text) and math.isfinite(number := float(text)):
                return number
            if whole or _FLOAT.fullmatch(text) or text.lower().endswith((".inf", ".nan")):
                self._refuse(node, "should be a finite number. A case can hold no NaN or infinity.")
        if not node.style:
            self._refuse_if_cut(node)
        return text
