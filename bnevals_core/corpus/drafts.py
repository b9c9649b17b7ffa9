"""Reads one file of a corpus as far as it can be read, and lists its problems."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bnevals_core.corpus.folders import leaves_folder
from bnevals_core.corpus.invalid_case import checkable_part
from bnevals_core.corpus.reading import read_fields
from bnevals_core.corpus.slips import slips_in
from bnevals_core.scoring.case import Case, is_blank, validate_case
from bnevals_core.support.errors import CorpusError

if TYPE_CHECKING:
    from bnevals_core.scoring.scorer import Scorer

REQUIRED = ("id", "tier", "prompt")
"""What a case in a corpus must have, though scoring needs none of it."""
_OWN_FIELDS = {*REQUIRED, "assertions", "context", "state", "hidden"}


@dataclass
class Draft:
    """A file of the corpus. It is a sound case if it has no problems."""

    file: Path
    fields: dict[str, Any] = field(default_factory=dict)
    """Empty if the file could not be parsed."""
    case: Case | None = None
    problems: list[str] = field(default_factory=list)
    """Each as "field: message" or "line N: message", without the file's name."""

    @property
    def id(self) -> str | None:
        """The id that it gives itself, even if it is not sound."""
        case_id = self.case.id if self.case else self.fields.get("id")
        return case_id if isinstance(case_id, str) else None

    @property
    def is_blank(self) -> bool:
        """Whether it is as `corpus new` left it."""
        return is_blank(self.fields)

    @property
    def is_foreign(self) -> bool:
        """Whether it is a file of some other purpose, such as package.json or a report."""
        return bool(self.fields) and _OWN_FIELDS.isdisjoint(name.strip().lower() for name in self.fields)


def read_draft(file: Path, text: str | None = None, scorer: Scorer | None = None) -> Draft:
    """The case in `file`, or in `text` as if the file held it. Only a `scorer` finds bad selectors and code."""
    draft = Draft(file)
    try:
        draft.fields = read_fields(file, text)
        if not draft.is_blank:
            draft.problems += _unfit_for_a_corpus(draft.fields) + slips_in(draft.fields)
        draft.case = validate_case(draft.fields)
    except CorpusError as error:
        draft.problems += error.problems
    if scorer is not None:
        lint([draft], scorer)
    return draft


def lint(drafts: Sequence[Draft], scorer: Scorer) -> None:
    """Add the problems that only the sandbox can see."""
    cases = (draft.case or checkable_part(draft.fields) for draft in drafts)
    for draft, found in zip(drafts, scorer.problems(cases), strict=True):
        draft.problems += found


def _unfit_for_a_corpus(fields: dict[str, Any]) -> list[str]:
    """What a corpus asks of a case beyond what scoring does."""
    found = []
    for name in REQUIRED:
        value = fields.get(name)
        if value is None:
            found.append(f"{name}: is missing")
        elif isinstance(value, str) and not value.strip():
            found.append(f"{name}: is empty")
    if isinstance(case_id := fields.get("id"), str) and leaves_folder(case_id):
        found.append(f"id: {case_id!r} would name a file outside the fixtures folder. Choose a plain name.")
    return found
