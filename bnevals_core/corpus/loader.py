"""Loads a folder of cases with their fixtures, or refuses it with every problem at once."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from bnevals_core.corpus.case import Case
from bnevals_core.corpus.folders import canonical, case_files, fixture_files, fixtures_beside, leaves_folder
from bnevals_core.corpus.reading import is_blank, read_fields, read_template, validate_case
from bnevals_core.errors import CorpusError

if TYPE_CHECKING:
    from bnevals_core.scoring.scorer import Scorer

REQUIRED = ("id", "tier", "prompt")
"""What a case in a corpus must have, though scoring needs none of it."""

_WHY = "If a model writes the question, the answer and the check, the score measures nothing"
# So many cases take as long to score as another sandbox takes to start.
_CASES_A_SANDBOX = 100
_FIRST_CASE = (
    f"A person must write the cases by hand. {_WHY}, so none is supplied or generated.\n"
    "Start the first with `bn-evals corpus new my-first-case --tier T1`, or name your folder with --corpus.\n"
    "`bn-evals demo` shows a whole run on demonstration cases."
)


@dataclass(frozen=True)
class Corpus(Sequence[Case]):
    """Sound cases, sorted by id."""

    cases: tuple[Case, ...] = field(repr=False)
    references: dict[str, str] = field(default_factory=dict, repr=False)
    """The reference answer of each case that has one, by id."""
    reference_files: dict[str, Path] = field(default_factory=dict, repr=False)

    @property
    def generated(self) -> bool:
        """Whether a model wrote any of the cases, which makes a run a demonstration."""
        return any(_by_model(case.author) for case in self.cases)

    @overload
    def __getitem__(self, index: int) -> Case: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Case]: ...
    def __getitem__(self, index: int | slice) -> Case | Sequence[Case]:
        return self.cases[index]

    def __iter__(self) -> Iterator[Case]:
        return iter(self.cases)

    def __len__(self) -> int:
        return len(self.cases)


def load_corpus(
    path: str | Path = "prompts",
    fixtures: str | Path | None = None,
    *,
    allow_generated: bool = False,
    scorer: Scorer | None = None,
) -> Corpus:
    """The cases under `path`, with their references from `fixtures` (by default the folder of that name beside it).

    Raises `CorpusError` with every problem. Only a `scorer` can find bad regular expressions, selectors and computeds.
    """
    folder = Path(path)
    files, problems = find_cases(folder)
    if scorer is not None:
        scorer.warm(1 + len(files) // _CASES_A_SANDBOX)
    cases, owners = _read_cases(files, problems)
    if scorer is not None:
        for file, found in zip(cases, scorer.problems(list(cases.values())), strict=True):
            problems += [f"{file}: {problem}" for problem in found]
    if not allow_generated:
        problems += _generated([file for file, case in cases.items() if _by_model(case.author)])

    fixtures_folder = fixtures_beside(folder) if fixtures is None else Path(fixtures)
    reference_files: dict[str, Path] = {}
    if fixtures is not None or fixtures_folder.is_dir():
        # A file too broken to give its id may still own a fixture, so then no fixture can be called a stray.
        reference_files = _match_fixtures(fixtures_folder, owners, problems, all_known=len(owners) == len(files))
    references = {}
    for case_id, file in reference_files.items():
        try:
            references[case_id] = read_template(file)
        except CorpusError as error:
            problems += error.problems

    if problems:
        raise CorpusError(*problems)
    return Corpus(tuple(sorted(cases.values(), key=lambda case: case.id)), references, reference_files)


def find_cases(folder: Path) -> tuple[list[Path], list[str]]:
    """The case files of a corpus, and the problems met in looking. Refuses an absent or empty one."""
    if not folder.is_dir():
        state = "is a file, and a corpus is a folder of case files" if folder.exists() else "does not exist"
        raise CorpusError(f"There is no corpus: {folder} {state}.\n{_FIRST_CASE}")
    problems: list[str] = []
    files = case_files(folder, problems)
    if not files and not problems:
        raise CorpusError(f"The corpus is empty: {folder} holds no case (*.json).\n{_FIRST_CASE}")
    return files, problems


def _read_cases(files: list[Path], problems: list[str]) -> tuple[dict[Path, Case], dict[str, Path]]:
    """The valid cases by file, and the file of every id, whether its case is valid or not."""
    cases: dict[Path, Case] = {}
    owners: dict[str, Path] = {}
    for file in files:
        try:
            fields = read_fields(file)
        except CorpusError as error:
            problems += error.problems
            continue
        found = [] if is_blank(fields) else _unfit_for_a_corpus(fields)
        case_id = fields.get("id")
        try:
            cases[file] = validate_case(fields)
            case_id = cases[file].id
        except CorpusError as error:
            found += error.problems
        if isinstance(case_id, str) and (first := owners.setdefault(case_id, file)) != file:
            found.append(f"id: {case_id!r} is a duplicate: {first} has it too")
        problems += [f"{file}: {problem}" for problem in dict.fromkeys(found)]
    return cases, owners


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


def _by_model(author: object) -> bool:
    return isinstance(author, str) and author.strip().lower() == "model"


def _generated(files: list[Path]) -> list[str]:
    if not files:
        return []
    advice = f"{_WHY}. --allow-generated runs such cases as a demonstration, which is not evidence."
    return [*(f"{file}: author: a model wrote this case" for file in files), advice]


def _match_fixtures(folder: Path, owners: dict[str, Path], problems: list[str], *, all_known: bool) -> dict[str, Path]:
    """Each case's fixture: `<id>.html`, directly in the folder or in any subfolder."""
    ids = {canonical(case_id): case_id for case_id in owners}
    matched: dict[str, Path] = {}
    strays = []
    for file in fixture_files(folder, problems):
        name = canonical(file.relative_to(folder).with_suffix("").as_posix())
        case_id = ids.get(name) or ids.get(name.rpartition("/")[2])
        if case_id is None:
            strays.append(file)
        elif (first := matched.setdefault(case_id, file)) != file:
            problems.append(f"{file}: is a second fixture for {case_id!r}, after {first}. Keep one.")
    if all_known and strays:
        lacking = {case_id.lower(): case_id for case_id in owners if case_id not in matched}
        # Guessing is slow, and a crowd of strays means a wrong folder rather than a slip of the pen.
        candidates = list(lacking) if len(strays) <= 10 else []
        for file in strays:
            close = difflib.get_close_matches(file.stem.lower(), candidates, n=1)
            advice = f"Did you mean {lacking[close[0]]}.html?" if close else "Remove it, or set --fixtures."
            problems.append(f"{file}: this fixture matches no case, as none has the id {file.stem!r}. {advice}")
    return matched
