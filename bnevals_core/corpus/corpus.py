"""Loads a folder of cases with their fixtures, or refuses it with every problem at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, overload

from bnevals_core.corpus.drafts import Draft, lint, read_draft
from bnevals_core.corpus.folders import Fixtures, case_files, fixtures_beside, read_fixtures
from bnevals_core.corpus.reading import YAML_ENDINGS, has_ending
from bnevals_core.scoring.case import Case, names_a_model
from bnevals_core.support.errors import CorpusError

if TYPE_CHECKING:
    from bnevals_core.model.score import Score
    from bnevals_core.scoring.scorer import Scorer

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
    unused: list[str] = field(default_factory=list, repr=False)
    """Each fixture that is no case's and each file that is no case, and why."""

    @property
    def generated(self) -> bool:
        """Whether a model wrote any of the cases, which makes a run a demonstration."""
        return any(case.by_model for case in self.cases)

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
    drafts = [read_draft(file) for file in files]
    unused = [f"{draft.file}: has none of a case's fields" for draft in drafts if draft.is_foreign]
    drafts = [draft for draft in drafts if not draft.is_foreign]
    if not drafts and not problems:
        raise _empty(folder)
    drafts = _without_sources(drafts, unused)
    _find_duplicates(drafts)
    if scorer is not None:
        lint(drafts, scorer)
    problems += [f"{draft.file}: {problem}" for draft in drafts for problem in dict.fromkeys(draft.problems)]
    if not allow_generated:
        problems += _generated([draft.file for draft in drafts if names_a_model(draft.fields.get("author"))])

    answers = Fixtures()
    fixtures_folder = fixtures_beside(folder) if fixtures is None else Path(fixtures)
    if fixtures is not None or fixtures_folder.is_dir():
        answers = read_fixtures(fixtures_folder, [draft.id for draft in drafts if draft.id], problems)
    if problems:
        raise CorpusError(*problems)
    cases = sorted((draft.case for draft in drafts if draft.case), key=lambda case: case.id)
    return Corpus(tuple(cases), answers.templates, answers.files, unused + answers.unused)


def failing_references(corpus: Corpus, scorer: Scorer) -> list[str]:
    """One problem for each fixture that fails its own case."""
    return [
        f"{corpus.reference_files.get(case_id, case_id)}: this fixture fails its own case {case_id!r} {failure(score)}"
        for case_id, score in score_references(corpus, scorer).items()
        if not score.passed
    ]


def score_references(corpus: Corpus, scorer: Scorer) -> dict[str, Score]:
    """The score of each fixture, by its case's id."""
    cases = [case for case in corpus if case.id in corpus.references]
    scores = scorer.score_many((corpus.references[case.id], case) for case in cases)
    return {case.id: score for case, score in zip(cases, scores, strict=True)}


def failure(score: Score) -> str:
    """Where a template failed, and why. An error in a case's function shows only in what the engine reported."""
    reported = "".join(f". The engine reported {one.code}: {one.message}" for one in score.runtime_diagnostics[:1])
    return f"at {score.failed_at}: {score.reason}{reported}"


def find_cases(folder: Path) -> tuple[list[Path], list[str]]:
    """The case files of a corpus, and the problems met in looking. Refuses an absent or empty one."""
    if not folder.is_dir():
        state = "is a file, and a corpus is a folder of case files" if folder.exists() else "does not exist"
        raise CorpusError(f"There is no corpus: {folder} {state}.\n{_FIRST_CASE}")
    problems: list[str] = []
    files = case_files(folder, problems)
    if not files and not problems:
        raise _empty(folder)
    return files, problems


def _empty(folder: Path) -> CorpusError:
    return CorpusError(f"The corpus is empty: {folder} holds no case (.json or .yaml).\n{_FIRST_CASE}")


def _without_sources(drafts: list[Draft], unused: list[str]) -> list[Draft]:
    """Leaves out a YAML file that was converted to the JSON file beside it. If the two differ, both stay, and clash."""
    converted = {draft.id: draft for draft in drafts if has_ending(draft.file, ".json")}
    kept = []
    for draft in drafts:
        twin = converted.get(draft.id) if has_ending(draft.file, *YAML_ENDINGS) else None
        if twin and draft.id and draft.fields == twin.fields and draft.file.stem == twin.file.stem:
            unused.append(f"{draft.file}: is the same case as {twin.file.name}")
        else:
            kept.append(draft)
    return kept


def _find_duplicates(drafts: list[Draft]) -> None:
    owners: dict[str, Path] = {}
    for draft in drafts:
        if draft.id and (first := owners.setdefault(draft.id, draft.file)) != draft.file:
            draft.problems.append(f"id: {draft.id!r} is a duplicate: {first} has it too")


def _generated(files: list[Path]) -> list[str]:
    if not files:
        return []
    advice = f"{_WHY}. --allow-generated runs such cases as a demonstration, which is not evidence."
    return [*(f"{file}: author: a model wrote this case" for file in files), advice]
