"""Picks the final template when a reply shows several pieces of markup.

It never asks which piece is right, only which the model meant as its answer: a later piece replaces an earlier one
unless it is an aside.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from bnevals_core.generation.replies.markup import is_dynamic


class Candidate(NamedTuple):
    """A piece of markup, with what the model said since the piece before."""

    text: str
    lead: str


class _Role(Enum):
    CORRECTION = auto()
    ASIDE = auto()
    OUTPUT = auto()
    UNSTATED = auto()


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("'", "['\u2019]"), re.IGNORECASE)


_CORRECTS = _words(
    r"\b(?:correct(?:ed|ion)|revised|rewritten|wait|oops|sorry|apolog\w+|my (?:mistake|bad)|scratch that"
    r"|on second thought|let me (?:fix|correct|redo|rewrite|try)|should (?:be|have been)\W*$"
    r"|(?:final|correct|fixed|updated|right|working|proper) (?:\w+ )?(?:template|answer|version|code|markup|solution|one)"
    r")\b|^\W*(?:final|fix|fixed|correct|right|good|answer|after)\W*$|✅"
)
_OFFERS_EXTRA = _words(
    r"\b(?:usage|alternative(?:ly)?|optional(?:ly)?|variant|variation|for (?:comparison|reference)|to use (?:it|this)"
    r"|(?:use|using|embed|include|mount|call|put|place|drop) (?:it|this \w+|this|the template) (?:in|into|inside|like|as|with)"
    r"|how to use|you (?:can|could|may|might) (?:also|then|even)|another (?:way|option|approach)"
    r"|if you(?:'d| would)? (?:also |ever )?(?:prefer|want|need|like|rather|meant))\b|^\W*(?:or|if)\b"
)
_REPLACES = _words(r"\b(?:instead(?! of)|actually|better|(?:complete|full|whole) template|all together)\b")
_WARNS = _words(
    r"^\W*(?:wrong|incorrect|bad|avoid|never|don't|do not|not (?:like )?this|instead of|rather than)\b|❌"
    r"|\b(?:common (?:mistake|error)|(?:would|will) (?:not work|fail|be wrong)|won't work)\b"
    r"|^(?!.*basenative).*\b(?:in|to|with|the) (?:vue|react|angular|svelte|alpine|jsx|jinja|handlebars)\b"
)
_SHOWS_OUTPUT = _words(
    r"\b(?:outputs?|renders?|rendered|produces?|results?|resulting|gives?|yields?|becomes?|preview)\b"
)
_FINDS_FAULT = _words(
    r"\b(?:(?:is|was|that's) (?:wrong|incorrect|invalid|not (?:right|valid|correct))|mistake|forgot)\b"
)
_EXTRA_HEADING = re.compile(r"^[#*]+[^\n]{0,40}\b(?:usage|alternative|optional)\b", re.IGNORECASE | re.MULTILINE)

_FENCE = re.compile(r"(?:`{3,}|~{3,})[^\n]*")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|\n")
_CAPTION = re.compile(r"<!--([^\n]{0,80}?)-->")
_ELISION = re.compile(r"(?:>|<!--)\s*+(?:\.\.\.|…)\s*+(?:<|-->|\Z)")
_TOKEN = re.compile(r"\w+")
_LEAD_LENGTH = 1000
_FRAGMENT_SIZE = 0.6
_FRAGMENT_OVERLAP = 0.8


class _Piece:
    """A candidate, with what comparing it needs."""

    def __init__(self, candidate: Candidate) -> None:
        self.text = candidate.text
        self.role = _role(candidate)
        self.dynamic = is_dynamic(self.text)
        self.squeezed = "".join(self.text.split())
        self.tokens = set(_TOKEN.findall(self.text))

    def is_fragment_of(self, whole: "_Piece") -> bool:
        if _ELISION.search(self.text) and not _ELISION.search(whole.text):
            return True
        if len(self.squeezed) < _FRAGMENT_SIZE * len(whole.squeezed):
            return len(self.tokens & whole.tokens) >= _FRAGMENT_OVERLAP * len(self.tokens)
        return self.squeezed != whole.squeezed and self.squeezed in whole.squeezed


def final_template(candidates: Sequence[Candidate]) -> str:
    """The one that the model meant as its answer. There must be at least one."""
    if len(candidates) == 1:
        return candidates[0].text
    best, *rest = map(_Piece, candidates)
    for piece in rest:
        if _replaces(piece, best):
            best = piece
    return best.text


def _replaces(later: _Piece, best: _Piece) -> bool:
    if later.role is _Role.CORRECTION:
        return True
    if later.dynamic != best.dynamic:
        return later.dynamic
    if later.role is _Role.ASIDE:
        # After "If `n` is a number:" and "If it is a signal:", the first still stands.
        return False
    if later.role is _Role.OUTPUT and not later.dynamic:
        return False
    return best.role is _Role.ASIDE or not later.is_fragment_of(best)


def _role(candidate: Candidate) -> _Role:
    """What the model says that a piece is: above all in the sentence before it, or in a comment at its top."""
    lead = _FENCE.sub("", candidate.lead[-_LEAD_LENGTH:]).strip()
    caption = _CAPTION.match(candidate.text)
    static = not is_dynamic(candidate.text)
    for said in (_SENTENCE_BREAK.split(lead)[-1], caption[1] if caption else ""):
        if static and _SHOWS_OUTPUT.search(said):
            return _Role.OUTPUT
        for pattern, role in (
            (_CORRECTS, _Role.CORRECTION),
            (_OFFERS_EXTRA, _Role.ASIDE),
            (_REPLACES, _Role.UNSTATED if static else _Role.CORRECTION),
            (_WARNS, _Role.ASIDE),
        ):
            if pattern.search(said):
                return role
    if _EXTRA_HEADING.search(lead):
        return _Role.ASIDE
    retracts = not static and (_CORRECTS.search(lead) or _FINDS_FAULT.search(lead))
    return _Role.CORRECTION if retracts else _Role.UNSTATED
