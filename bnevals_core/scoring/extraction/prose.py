"""Finds the markup in text that has no fences, and leaves the model's remarks around it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bnevals_core.scoring.extraction.markup import HOLDS_MARKUP, STARTS_AS_MARKUP

Span = tuple[int, int]

_LINE = re.compile(r"[^\s\ufeff](?:[^\r\n]*[^\s])?")
_INLINE_CODE = re.compile(r"(?<!`)(`{1,2})(?!`)([^`]++)\1(?!`)")
_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]*+)(?:[^<>]*+(?<=/)(>))?|(<!--|\{\{)|(-->|\}\})")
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
_COMMENTARY = re.compile(
    r"(?:here|this|that|these|the|it|i|note|below|above|use|try|which|or|alternatively|output|result|usage|example"
    r"|correct(?:ed|ion)|fixed|final|draft|feel free|you (?:can|could|may))\b",
    re.IGNORECASE,
)
_EXPLAINS = re.compile(r"\b(?:replaced|prints|displays|inserts|outputs|repeats|loops|iterates|evaluates|binds|uses)\b")
_THINKS_ALOUD = re.compile(r"\b(?:I (?:could|should|would|might|need to|think)|[Tt]he user (?:wants|asks))\b")
# A page speaks to its reader. A model that does so also points at itself or at what it wrote.
_TO_THE_READER = re.compile(r"\b(?:your?|please|thanks|welcome)\b", re.IGNORECASE)
_POINTS = re.compile(
    r"\b(?:I|me|my|this|that|it|if|here|can|could|would|also|get|see|gives?|context|data|version)\b", re.IGNORECASE
)
_REST_OF_TAG = re.compile(r"[@:]?[\w.:-]++=[\"']|/?>$")
_CAPTION = re.compile(r"(?:Output|Result|Renders|Note):")
_INTERPOLATION = re.compile(r"\{\{[^{}]*+")
_INTRODUCTION = re.compile(r"([^<{`]{1,200}[:.!])[* \t]*+(?=<[A-Za-z!])|([^<{`]{1,200}:)[* \t]*+(?=\{[{%])")
_LAST_TAG = re.compile(r"(.*</[\w:.-]++>)[ \t]++([A-Z][^<>{}]*+)")
_SENTENCE_WORDS = 5


@dataclass
class _Run:
    """Lines that belong to one template."""

    start: int
    end: int
    has_markup: bool = False
    depth: int = 0


def loose_markup(text: str) -> Iterator[Span]:
    """Each run of lines that reads as a template."""
    closed = set(_CLOSER.findall(text))
    run: _Run | None = None
    seen_template = False
    printed: set[str] = set()
    previous_end = 0
    for found in _LINE.finditer(text):
        start, line = found.start(), found[0]
        gap, follows_run = text[previous_end:start], run is not None and run.end == previous_end
        previous_end = found.end()
        new_paragraph = gap.count("\n") > 1
        is_indented = gap.endswith((" ", "\t")) and not new_paragraph
        if run and run.has_markup and (run.depth > 0 or is_indented):
            is_markup = _is_markup(line, closed) or (run.depth > 0 and line.endswith(("-->", "}}")))
            is_part = is_markup or run.depth == 0
        elif run and run.has_markup and follows_run and text[run.end - 1] != ">" and _REST_OF_TAG.match(line):
            is_markup = is_part = True
        elif run and run.has_markup and new_paragraph and not _is_markup(line, closed) and _is_page_text(line):
            continue
        else:
            introduction = _introduction_length(line)
            start, line = start + introduction, line[introduction:]
            is_markup = _is_markup(line, closed)
            is_apart = new_paragraph or not run or _CAPTION.match(line)
            is_remark = _is_remark(line, is_markup) or bool(seen_template and is_apart and _is_afterword(line, printed))
            if run and (is_remark or introduction or (new_paragraph and not run.has_markup)):
                yield from _finished(text, run)
                run = None
            if is_remark:
                continue
            # Plain text is the template's if it touches the markup, or if more markup follows.
            is_part = is_markup or run is None or (follows_run and not new_paragraph)
        run = run or _Run(start, start)
        if is_part:
            run.end = found.end()
        if is_markup:
            run.has_markup = seen_template = True
            printed.update(_INTERPOLATION.findall(line))
            run.depth = max(0, run.depth + _depth_change(line, closed))
    if run:
        yield from _finished(text, run)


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


def _finished(text: str, run: _Run) -> Iterator[Span]:
    if not run.has_markup:
        return
    last_line = max(run.start, text.rfind("\n", run.start, run.end) + 1)
    tail = _LAST_TAG.fullmatch(text, max(last_line, run.end - 400), run.end)
    is_remark = tail and (_CHATTY.match(tail[2]) or _SHOP_TALK.search(tail[2]))
    yield run.start, tail.end(1) if tail and is_remark else run.end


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
        return talks_shop or _sounds_spoken(line) or "`" in line or bool(_CHATTY.match(line))
    introduces = line.startswith("I ") and line.endswith(":")
    thinks_aloud = "</" in line and bool(_THINKS_ALOUD.search(line.partition("<")[0]))
    return introduces or thinks_aloud or bool(_REFUSAL.match(line)) or (talks_shop and _sounds_spoken(line))


def _is_page_text(line: str) -> bool:
    """Whether a sentence after some markup belongs to the page, should more markup follow."""
    speaks = _POINTS.search(line) or _SHOP_TALK.search(line) or _CHATTY.match(line) or _LAYOUT.match(line)
    return bool(_TO_THE_READER.search(line)) and not speaks


def _is_afterword(line: str, printed: set[str]) -> bool:
    """Whether a line set apart from a template explains it. More of the page would print something new."""
    if _is_elements(line):
        return False
    words = _words(line)
    if _LAYOUT.match(line) or _SHOP_TALK.search(words) or _EXPLAINS.search(words):
        return True
    return _sounds_spoken(line) and printed.issuperset(_INTERPOLATION.findall(line))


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
