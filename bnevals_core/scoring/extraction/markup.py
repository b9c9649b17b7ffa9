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
_LINE = re.compile(r"[^\r\n]++")
_INLINE_CODE = re.compile(r"(?<!`)(`{1,2})(?!`)([^`]++)\1(?!`)")
_OPEN_TAG = re.compile(r"<[A-Za-z][\w:.-]*+\s*+\Z")
_NOT_MARKUP = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL)
_TEMPLATE_SYNTAX = re.compile(
    r"\{[{%#]|(?:^|[>=$])\s*+\{|<[%?]"
    r"|\s(?:[@:*\[(]|[vx]-|ng-|th:)[\w:.()\[\]-]{1,60}=|<template\s++@|@(?:if|foreach) ?\("
)


def _has_markup(text: str) -> bool:
    """Whether it starts as markup, or has some outside its inline code."""
    return bool(STARTS_AS_MARKUP.match(text) or HOLDS_MARKUP.search(_INLINE_CODE.sub("", text)))


def markup_lines(text: str) -> str:
    """The lines from the first with markup to the last, which may only end a tag or a brace. Empty if there is none."""
    start, end = None, 0
    for line in _LINE.finditer(text):
        bare = line[0].strip().lstrip("\ufeff")
        if _has_markup(bare) or _OPEN_TAG.search(bare[-80:]):
            start, end = line.start() if start is None else start, line.end()
        elif bare.endswith((">", "}")):
            end = line.end()
    return "" if start is None else text[start:end]


def quoted_elements(text: str) -> list[str]:
    """Inline code that is whole elements, or that is all of the text."""
    length = len(text.strip())
    return [
        code[2].strip()
        for code in _INLINE_CODE.finditer(text)
        if HOLDS_MARKUP.search(code[2]) and ("</" in code[2] or len(code[0]) == length)
    ]


def program_has_markup(program: str) -> bool:
    """Whether markup is part of the program's own syntax, as with JSX and Lit, and not merely in a string."""
    return _ELEMENT_END.search(_STRING_OR_COMMENT.sub('""', program)) is not None


def is_dynamic(markup: str) -> bool:
    """Whether it has template syntax of any framework. Rendered output has none."""
    return _TEMPLATE_SYNTAX.search(_NOT_MARKUP.sub("", markup)) is not None


def marks(markup: str) -> list[str]:
    """Its tags and interpolations."""
    return re.findall(r"<[^<>]++>|\{\{[^{}]*+\}\}", markup)
