"""Tells markup from prose, data and programs, by how the text looks."""

import re

STARTS_AS_MARKUP = re.compile(
    r"</?[A-Za-z][\w:.-]*+(?:[\s/>]|\Z)(?<!:/)|<(?:!--|!(?i:doctype)|%|\?|>)|\{[{%]|\{[#:/@][a-z]"
    r"|@(?:if|for|foreach|switch|defer) ?\(|\$?\{ ?[!(]?[A-Za-z_][\w.]*+ ?(?:[}(]|&&|\? |[=!]==|[<>] )"
)
# A lone `<name>` is left out: it is as likely a type's parameter, or an element that a sentence mentions.
HOLDS_MARKUP = re.compile(
    r"</[A-Za-z][\w:.-]*+\s*+>|<[A-Za-z][\w:.-]*+\s[^<>=]*+=|<[A-Za-z][\w:.-]*+\s*+/>|<[bh]r>"
    r"|\{\{|\{%[^%]++%\}|<%[^%]++%>|\{#(?:if|each)\b|@(?:if|for|switch) ?\([^@{\n]++\{"
)
PROGRAM_LINE = re.compile(
    r"^[ \t]*+(?:import [\w{*'\"][^\n]{0,200}(?:['\";{]|\r?\n)|export (?:default|const|function|class)\b"
    r"|(?:const|let|var) [\w$\[{][^=\n]{0,80}=|(?:async )?function\b[ \w$]{0,80}\(|def \w++\(|return \("
    r"|(?:public )?class \w++[^\n]{0,80}[{:]|[\w.]++ = [`'\"{]|[a-z][\w.]*+\([^\n<]{0,200}\);?\r?$)",
    re.MULTILINE,
)
JSON_START = re.compile(r"(?:\[\s*+)?\{\s*+(?:\"[^\"\n]*+\"\s*+:|\})|\[\s*+\"")

_STRING_OR_COMMENT = re.compile(
    r'""".*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?|(?<!\w)\'(?:[^\'\\\n]|\\.)*+\'?|(?<!\bhtml)`(?:[^`\\]|\\.)*+`?'
    r"|/\*.*?(?:\*/|\Z)|(?<![:<])//[^\n]*+",
    re.DOTALL,
)
_ELEMENT_END = re.compile(r"</[A-Za-z][\w.-]*+>|[\s\"}]/>")
_TAG = re.compile(r'<(?:"[^"<]*+"|[^<>])*+>')
_VALUE = re.compile(r'="[^"]*+"|\{[^{}]*+\}')
_NOT_MARKUP = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL)
_TEMPLATE_SYNTAX = re.compile(
    r"\{[{%#]|(?:^|[>=$])\s*+\{|<[%?]"
    r"|\s(?:[@:*\[(]|[vx]-|ng-|th:)[\w:.()\[\]-]{1,60}=|<template\s++@|@(?:if|foreach) ?\("
)


def program_has_markup(program: str) -> bool:
    """Whether markup is part of the program's own syntax, as with JSX and Lit, and not merely in a string."""
    return _ELEMENT_END.search(_STRING_OR_COMMENT.sub('""', program)) is not None


def is_dynamic(markup: str) -> bool:
    """Whether it has template syntax of any framework. Rendered output has none."""
    return _TEMPLATE_SYNTAX.search(_NOT_MARKUP.sub("", markup)) is not None


def used_names(markup: str) -> set[str]:
    """The words in its braces and attribute values. Two versions of one template share some."""
    return set(re.findall(r"[A-Za-z_]\w*", " ".join(_VALUE.findall(markup))))


def shown_words(markup: str) -> set[str]:
    """The words and names outside its tags. Two versions of one template show the same ones."""
    return set(re.findall(r"\w+", _TAG.sub(" ", markup)))
