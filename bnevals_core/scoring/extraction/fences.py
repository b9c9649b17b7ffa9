"""Splits text at its Markdown code fences, as loosely as models write them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MARK = re.compile(
    # A fence shown inside one of these elements is the template's own text.
    r"<(?<![^`]`<)(?P<element>pre|textarea|script)\b(?:(?!<(?P=element)\b).)*?</(?P=element)>"
    r"|(?P<fence>`{3,}|~{3,})",
    re.DOTALL,
)
# A language, then the end of the line (perhaps after `title="x"` or the like) or markup. Any other word is code.
_LANGUAGE = re.compile(
    r"""[ \t]*+(?:\{?\.?(?P<alone>[A-Za-z][\w+#-]*+)\}?(?:[:.][\w./-]++)?"""
    r"""(?:[ \t]++(?:[\w./-]++(?:="[^"\n]*+"|=[\w./-]++)?|\{[\d,-]++\}))*+[ \t]*+(?=[\r\n])"""
    r"""|(?P<inline>(?i:html|xml|vue|jsx|tsx|svelte|basenative|jinja2?|handlebars|json|js|javascript))(?=[ \t<{]))"""
)
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n]|\Z)")
_LINE_START = re.compile(r"(?:\A|[\r\n])[ \t\ufeff]*+(?:(?:[-*+]|\d++[.)])[ \t]++)?\Z")
_AFTER_SENTENCE = re.compile(r"[:.!][* \t]*+\Z")
_LOOK_BACK = 40


class Block(NamedTuple):
    """A stretch of the text. `language` is None outside fences, and empty in a fence that names none."""

    text: str
    language: str | None = None
    closed: bool = False


def split_fences(text: str) -> Iterator[Block]:
    """The text between fences and within them, in order, without the fences themselves."""
    start = 0
    opener = ""
    language: str | None = None
    for mark in _MARK.finditer(text):
        fence = mark["fence"]
        if not fence or (opener and not (fence[0] == opener[0] and len(fence) >= len(opener))):
            continue
        before = text[max(0, mark.start() - _LOOK_BACK) : mark.start()]
        starts_line = _LINE_START.search(before) is not None
        ends_line = _LINE_END.match(text, mark.end()) is not None
        named = _LANGUAGE.match(text, mark.end())
        name = (named["alone"] or named["inline"]).lower() if named else ""
        # A closer names no language, so one that does opens the next block and leaves this one unclosed.
        reopens = starts_line and bool(name) and not text.startswith(" ", mark.end())
        if opener and not reopens:
            if starts_line or ends_line or _ends_inline(text, start, mark):
                yield Block(text[start : mark.start()], language, closed=True)
                start, opener, language = mark.end(), "", None
        elif _opens(text, mark, starts_line or bool(_AFTER_SENTENCE.search(before)), bool(name), ends_line):
            yield Block(text[start : mark.start()], language)
            start = named.end() if named else mark.end()
            # A Markdown block is a reply within the reply, with fences of its own.
            opener, language = ("", None) if name in ("markdown", "md") else (fence, name)
    yield Block(text[start:], language)


def _opens(text: str, mark: re.Match[str], after_break: bool, named: bool, ends_line: bool) -> bool:
    if mark["fence"][0] == "~":
        return after_break and (named or ends_line)
    return (after_break or named or ends_line) and not _in_element(text, mark)


def _ends_inline(text: str, start: int, mark: re.Match[str]) -> bool:
    """Whether the mark closes a block that was opened within the same line."""
    return text.find("\n", start, mark.start()) < 0 and not _in_element(text, mark)


def _in_element(text: str, mark: re.Match[str]) -> bool:
    """Whether the backticks are an element's text, as in `<code>```</code>`."""
    return text.startswith("</", mark.end()) or text.endswith("<code>", 0, mark.start())
