"""Finds the markup in text that has no fences, and leaves the model's remarks around it.

Text between elements is the page's, unless it leads from one version of the template to another. Text that is in
doubt is kept: a remark left in seldom fails an answer, but page text left out does.
"""

import re
from collections.abc import Iterator
from itertools import takewhile, zip_longest

from bnevals_core.scoring.extraction.markup import HOLDS_MARKUP, STARTS_AS_MARKUP, is_dynamic, shown_words, used_names

Span = tuple[int, int]

# A tag that is spread over several lines counts as one.
_LINE = re.compile(r'(?=[^\s\ufeff])(?:[^\S\r\n]*+(?:<[A-Za-z](?:"[^"]*+"|[^<>"`]++){1,99}+>|[^\s<]++|<))++')
_INLINE_CODE = re.compile(r"(?<!`)(`{1,2})(?!`)([^`]++)\1(?!`)")
_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]*+)(?:[^<>]*+(?<=/)(>))?|(<!--|\{\{)|(-->|\}\})")
_BLANK_LINE = re.compile(r"\n[ \t\r]*+\n")
_OPENER = re.compile(r"<([A-Za-z][\w:.-]*+)")
_CLOSER = re.compile(r"</([A-Za-z][\w:.-]*+)")
_NOT_WORDS = re.compile(r"<[^<>]*+>[^<>]*+</[^<>]*+>|<[^<>]*+>?|\{\{[^{}]*+\}\}|\"[^\"]*+\"")

# Words for talking about a template, which a page's own text seldom has.
_SHOP_TALK = re.compile(
    r"\b(?:templates?|markup|directives?|interpolat\w++|base-?native|render(?:s|ed|ing)?|syntax|snippet|html"
    r"|elements?|attributes?|bindings?|expressions?|placeholders?|variables?|validat(?:or|es|ed))\b",
    re.IGNORECASE,
)
_CHATTY = re.compile(
    r"[*_ ]*+(?:(?:sure|certainly|of course|okay|let me|wait|actually|oops|i can|i hope|explanation|looks good)\b"
    r"|(?:ok|sorry|great|perfect|done|alright)[,.!]|here(?: it is| you go|(?: is|.s) the code)|hope (?:this|that|it)"
    r"|(?:(?:my|the) )?(?:final |corrected )?(?:answer|solution)\b)",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"(?:Sorry, |Unfortunately, )?I(?: cannot| can.t| don.t| do not|(?: am|.m) (?:not|sorry|unable))\b"
)
_LAYOUT = re.compile(r"#++ |\*\*|[-*•] |\d++[.)] |---|===")
_HEADING = re.compile(r"#++ .*|\*\*.*\*\*")
_COMMENTARY = re.compile(
    r"(?:here|this|that|these|the|it|note|below|above|use|try|which|or|alternatively|output|result|usage|example"
    r"|correct(?:ed|ion)|fixed|final|draft|feel free|you (?:can|could|may))\b",
    re.IGNORECASE,
)
_EXPLAINS = re.compile(r"\b(?:replaced|prints|displays|inserts|outputs|repeats|loops|iterates|evaluates|binds)\b")
_THINKS_ALOUD = re.compile(r"\b(?:I (?:could|should|would|might|need to|think)|[Tt]he user (?:wants|asks))\b")
_CAPTION = re.compile(r"(?:Output|Result|Renders|Note):")
_INTERPOLATION = re.compile(r"\{\{[^{}]*+")
_INTRODUCTION = re.compile(r"([^<{`]{1,200}[:.!])[* \t]*+(?=<[A-Za-z!])|([^<{`]{1,200}:)[* \t]*+(?=\{[{%])")
_LAST_TAG = re.compile(r"(.*</[\w:.-]++>)[ \t]++([A-Z][^<>{}]*+)")
_SENTENCE_WORDS = 5
_COMPARED = 2000


def loose_markup(text: str) -> Iterator[Span]:
    """Each stretch of the text that reads as a template."""
    pieces = _pieces(text)
    first = 0
    for index, ((_, end), following) in enumerate(zip_longest(pieces, pieces[1:])):
        start, opening_end = pieces[first]
        opening = text[start : min(opening_end, start + _COMPARED)]
        if not following or _starts_again(opening, text[end : following[0]], text[slice(*following)][:_COMPARED]):
            start -= 0 if first else _own_text_length(text[:start].split("\n")[::-1])
            end += 0 if following else _own_text_length(text[end:].split("\n"))
            yield start, _before_last_remark(text, start, end)
            first = index + 1


def _pieces(text: str) -> list[Span]:
    """The runs of markup that no line of plain text breaks, except inside an element."""
    closed = set(_CLOSER.findall(text))
    printed: set[str] = set()
    pieces: list[Span] = []
    depth = previous_end = 0
    for found in _LINE.finditer(text):
        introduction = 0 if depth else _introduction_length(found[0])
        start, line = found.start() + introduction, found[0][introduction:]
        adjoins = bool(pieces) and pieces[-1][1] == previous_end and not introduction
        is_apart = not adjoins or text.count("\n", previous_end, start) > 1 or _CAPTION.match(line)
        previous_end = found.end()
        if not (_is_markup(line, closed) or (depth and line.endswith(("-->", "}}")))):
            continue
        if not depth and (_is_remark(line, True) or (pieces and is_apart and _is_afterword(line, printed))):
            continue
        pieces.append((pieces.pop()[0] if depth or adjoins else start, found.end()))
        printed.update(_INTERPOLATION.findall(line))
        depth = max(0, depth + _depth_change(line, closed))
    return pieces


def _starts_again(opening: str, between: str, after: str) -> bool:
    """Whether the markup after some text is another version of the template, or its output, and not more of the page.

    What it shares with the markup before decides. The less that is, the more plainly the text must announce code.
    """
    lead = between.strip().rpartition("\n")[2]
    elements = set(_OPENER.findall(opening)) - {"template"}
    same_elements = elements <= set(_OPENER.findall(after))
    is_apart = _BLANK_LINE.search(between) is not None
    is_heading = _HEADING.fullmatch(lead) is not None
    is_caption = is_heading or lead.endswith(":")
    if same_elements and (words := shown_words(opening)) and words == shown_words(after):
        # A single word or sign, such as "or", only joins the two.
        return is_caption or " " in lead or (is_apart and lead.endswith((".", "!")))
    talks_shop = "`" in between or _SHOP_TALK.search(lead) is not None
    is_spoken = bool(is_heading or talks_shop or _CHATTY.match(lead) or _COMMENTARY.fullmatch(lead[:-1]))
    if same_elements and is_dynamic(opening) and not is_dynamic(after):
        return is_caption and (is_spoken or len(elements) > 1)
    if used_names(opening) & used_names(after):
        return (is_caption or "`" in between) and is_spoken and (same_elements or is_apart)
    return is_caption and talks_shop and is_apart


def _own_text_length(lines: list[str]) -> int:
    """How much of the text beside a template is its own. `lines` lead away from it, from the rest of its own line."""
    own = list(takewhile(lambda line: line.strip(" \t\r\ufeff") and not _is_remark(line.strip(), False), lines[1:]))
    return len("\n".join([lines[0], *own])) if own and not lines[0].strip() else 0


def _before_last_remark(text: str, start: int, end: int) -> int:
    """Where a template ends, if a remark follows it on its last line."""
    tail = _LAST_TAG.fullmatch(text, max(start, text.rfind("\n", start, end) + 1, end - 400), end)
    return tail.end(1) if tail and (_CHATTY.match(tail[2]) or _SHOP_TALK.search(tail[2])) else end


def quoted_markup(text: str) -> Iterator[Span]:
    """Whole elements within a sentence, and inline code that is offered as the answer."""
    for code in _INLINE_CODE.finditer(text):
        stands_alone = text[max(0, code.start() - 8) : code.start()].rstrip("* \t").endswith((":", "\n", " is"))
        is_whole = (
            _CLOSER.search(code[2]) or code.start() == 0 or stands_alone or code[2].startswith(("<img ", "<input "))
        )
        if is_whole and HOLDS_MARKUP.search(code[2]):
            yield code.span(2)
    for line in _LINE.finditer(text):
        closers = [] if "`" in line[0] or line[0].startswith(('"', "{")) else list(_CLOSER.finditer(line[0]))
        if closers and 0 <= (start := line[0].find(f"<{closers[-1][1]}")) < closers[-1].start():
            yield line.start() + start, line.start() + min(closers[-1].end() + 1, len(line[0]))


def _introduction_length(line: str) -> int:
    """The length of a lead such as `Here is the template: ` before markup on the same line."""
    found = _INTRODUCTION.match(line)
    if found and (_CHATTY.match(line) or _SHOP_TALK.search(found[0])) and line.endswith((">", "}", "!", ".")):
        rest = line[found.end() :]
        return 0 if _is_remark(rest, True) else found.end()
    return 0


def _is_markup(line: str, closed: set[str]) -> bool:
    if STARTS_AS_MARKUP.match(line):
        return True
    bare = _INLINE_CODE.sub("", line)
    if bare.startswith(('"', '{"', "`")) and ('":' in bare or bare.startswith("`")):
        return False
    return bool(HOLDS_MARKUP.search(bare)) or (bare.endswith(">") and _depth_change(bare, closed) > 0)


def _is_remark(line: str, is_markup: bool) -> bool:
    """Whether a line outside any element is the model speaking, and not text of the page."""
    if _is_elements(line):
        return False
    talks_shop = bool(_SHOP_TALK.search(_words(line)))
    if not is_markup:
        return talks_shop or "`" in line or any(cue.match(line) for cue in (_LAYOUT, _COMMENTARY, _CHATTY))
    introduces = line.startswith("I ") and line.endswith(":")
    thinks_aloud = "</" in line and bool(_THINKS_ALOUD.search(line.partition("<")[0]))
    return introduces or thinks_aloud or bool(_REFUSAL.match(line)) or (talks_shop and _sounds_spoken(line))


def _is_afterword(line: str, printed: set[str]) -> bool:
    """Whether a line set apart from a template explains it. More of the page would print something new."""
    if _is_elements(line):
        return False
    words = _words(line)
    if _LAYOUT.match(line) or _EXPLAINS.search(words):
        return True
    is_spoken = _SHOP_TALK.search(words) is not None or _sounds_spoken(line)
    return is_spoken and printed.issuperset(_INTERPOLATION.findall(line))


def _is_elements(line: str) -> bool:
    return line.startswith("<") and (line.endswith(">") or ">" not in line or _CLOSER.search(line) is not None)


def _sounds_spoken(line: str) -> bool:
    is_sentence = line.endswith((".", ":")) and len(_words(line).split()) >= _SENTENCE_WORDS
    return is_sentence or bool(_LAYOUT.match(line) or _COMMENTARY.match(line))


def _words(line: str) -> str:
    return _NOT_WORDS.sub(" ", _INLINE_CODE.sub(" code ", line))


def _depth_change(line: str, closed: set[str]) -> int:
    """Openers less closers. Only names that are closed somewhere count, which leaves out `<br>` and a lazy `<li>`."""
    change = 0
    for slash, name, self_closed, opener, closer in _TAG.findall(line):
        if slash or closer:
            change -= 1
        elif opener or (name in closed and not self_closed):
            change += 1
    return change
