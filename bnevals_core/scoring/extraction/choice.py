"""Picks the final template when a reply shows several pieces of markup.

It never asks which piece is right, only which the model meant as its answer: a later piece replaces an earlier one
unless it is an aside.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from bnevals_core.scoring.extraction.markup import is_dynamic, shown_words


class Candidate(NamedTuple):
    """A piece of markup, with what the model said since the piece before."""

    text: str
    lead: str


class _Role(Enum):
    CORRECTION = auto()
    ASIDE = auto()
    UNSTATED = auto()


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern.replace("'", "['\u2019]"), re.IGNORECASE)


_RETRACTS = _words(
    r"(?:^|[.!?:\n]|\b(?:but|oh|no),?)[\s*_]{0,9}(?:wait|oops|sorry|actually|hmm+|or rather)\b"
    r"|\b(?:I (?:apologi[sz]e|forgot|made a)|my (?:mistake|bad|apologies)|scratch that|on second thought"
    r"|let me (?:fix|correct|redo|rewrite|try)"
    r"|(?:that|this|above)(?: is| was|'s) (?:wrong|incorrect|invalid|not right))"
)
_CORRECTS = _words(
    r"\b(?:correct(?:ed|ion)|revised|rewritten|(?:final|correct|fixed|updated|right|working|proper) (?:\w+ )?"
    r"(?:template|answer|version|code|markup|solution|one))\b|\bshould (?:be|have been)\W{0,9}$"
    r"|^\W{0,9}(?:final|fix|fixed|correct|right|good|answer|after)\W{0,9}$"
)
_OFFERS_EXTRA = _words(
    r"\b(?:usage|alternative(?:ly)?|optionally|variant|variation|for (?:comparison|reference)|to use (?:it|this)"
    r"|(?:use|using|embed|include|mount|call|put|place|drop) (?:it|this \w+|this|the template)"
    r" (?:in|into|inside|like|as|with)|how to use|you (?:can|could|may|might) (?:also|then|even)"
    r"|another (?:way|option|approach)|if you(?:'d| would)? (?:also |ever )?(?:prefer|want|need|like|rather|meant))\b"
    r"|^\W{0,9}(?:note\W{1,5})?(?:or|if(?! we| i\b)|optional|(?:for )?example)\b|\bin your (?:app|page|project|html)"
)
_REPLACES = _words(r"\b(?:instead(?! of)|(?:complete|full|whole) template|all together)\b")
_FRAMEWORK = r"(?:vue|react|angular|svelte|alpine|jsx|jinja|handlebars)"
_WARNS = _words(
    r"^\W{0,9}(?:wrong|incorrect|bad|avoid|never|don't|do not|not (?:like )?this|instead of|rather than)\b(?!.*[,;])|❌"
    r"|\b(?:common (?:mistake|error)|(?:would|will) (?:not work|fail|be wrong)|won't work)\b(?!.*[,;])"
    r"|\b(?:(?:does not|doesn't) (?:support|allow|accept) this|I (?:originally|initially|first) (?:wrote|tried|had)"
    r"|(?:draft|attempt)\b.{0,80}\b(?:was|looked like(?: this)?))\W{0,9}$"
    rf"|^(?!.*\b(?:basenative|but|so|here)\b).*"
    rf"\b(?:(?:in|equivalent) {_FRAMEWORK}|{_FRAMEWORK} (?:equivalent|version))\b"
)
_CUES = (
    (_CORRECTS, _Role.CORRECTION),
    (_OFFERS_EXTRA, _Role.ASIDE),
    (_REPLACES, _Role.CORRECTION),
    (_WARNS, _Role.ASIDE),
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
        self.dynamic = is_dynamic(self.text)
        self.role = _role(candidate)
        self.elided = _ELISION.search(self.text) is not None
        self.squeezed = "".join(self.text.split())
        self.tokens = set(_TOKEN.findall(self.text))

    def is_fragment_of(self, whole: "_Piece") -> bool:
        # Dropping a bare wrapper, a habit from Vue, is a correction.
        if whole.squeezed == f"<template>{self.squeezed}</template>":
            return False
        if self.elided and not whole.elided:
            return True
        if len(self.squeezed) < _FRAGMENT_SIZE * len(whole.squeezed):
            # One that shows nothing of the whole is a lesson about the syntax.
            if (shown := shown_words(self.text)) and shown.isdisjoint(shown_words(whole.text) or shown):
                return True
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
    # What a template renders has no template syntax.
    if later.dynamic != best.dynamic:
        return later.dynamic
    if later.role is _Role.CORRECTION:
        return True
    # Beside real markup, a block without a tag quotes a tool or explains the syntax.
    if best.dynamic and "<" in best.text and "<" not in later.text:
        return False
    if later.role is _Role.ASIDE:
        return best.elided and not later.elided
    return best.role is _Role.ASIDE or not later.is_fragment_of(best)


def _role(candidate: Candidate) -> _Role:
    """What the model says that a piece is: above all in the sentence before it, or in a comment at its top."""
    lead = _FENCE.sub("", candidate.lead[-_LEAD_LENGTH:]).strip()
    caption = _CAPTION.match(candidate.text)
    remarks = (_SENTENCE_BREAK.split(lead)[-1], caption[1] if caption else "")
    if _RETRACTS.search(lead):
        return _Role.CORRECTION
    stated = (role for remark in remarks for pattern, role in _CUES if pattern.search(remark))
    return next(stated, _Role.ASIDE if _EXTRA_HEADING.search(lead) else _Role.UNSTATED)
