"""Loads a folder of cases with their fixtures, or refuses it with every problem at once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, overload

from bnevals_core.corpus.drafts import Draft, lint, read_draft
from bnevals_core.corpus.folders import Fixtures, case_files, fixtures_beside, read_fixtures
from bnevals_core.corpus.reading import YAML_ENDINGS, has_ending
from bnevals_core.model.framework import BASENATIVE, Framework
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
    "Start the first with `bn-evals corpus edit`, or as a file with `bn-evals corpus new my-first-case --tier T1`, "
    "or name your folder with --corpus.\n"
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
    controls: dict[tuple[str, str], str] = field(default_factory=dict, repr=False)
    """An app's reference answers in other frameworks, by its id and the framework's name in lower case."""
    control_files: dict[tuple[str, str], Path] = field(default_factory=dict, repr=False)
    blank: list[Path] = field(default_factory=list, repr=False)
    """The drafts that were passed over."""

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
    only: Sequence[str] = (),
    skip_blank: bool = False,
) -> Corpus:
    """The cases under `path`, with their references from `fixtures` (by default the folder of that name beside it).

    Raises `CorpusError` with every problem. Only a `scorer` can find bad regular expressions, selectors and computeds.
    Given the ids or globs in `only`, other cases are left out, with their problems.
    With `skip_blank`, so are blank drafts, unless there is nothing else.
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
    ids = [draft.id for draft in drafts if draft.id]
    apps = {draft.id for draft in drafts if draft.id and draft.fields.get("kind") == "app"}
    drafts = _matching(drafts, only, folder) if only else drafts
    skip_blank = skip_blank and not all(draft.is_blank for draft in drafts)
    blank = [draft.file for draft in drafts if skip_blank and draft.is_blank]
    drafts = [draft for draft in drafts if draft.file not in blank]
    if scorer is not None:
        lint(drafts, scorer)
    problems += [f"{draft.file}: {problem}" for draft in drafts for problem in dict.fromkeys(draft.problems)]
    if not allow_generated:
        problems += _generated([draft.file for draft in drafts if names_a_model(draft.fields.get("author"))])

    answers = Fixtures()
    fixtures_folder = fixtures_beside(folder) if fixtures is None else Path(fixtures)
    if fixtures is not None or fixtures_folder.is_dir():
        answers = read_fixtures(fixtures_folder, ids, problems, apps)
    if problems:
        raise CorpusError(*problems)
    cases = sorted((draft.case for draft in drafts if draft.case), key=lambda case: case.id)
    kept = {case.id for case in cases}
    return Corpus(
        tuple(cases),
        {case_id: text for case_id, text in answers.templates.items() if case_id in kept},
        answers.files,
        [] if only else unused + answers.unused,
        answers.controls,
        answers.control_files,
        blank,
    )


def _matching(drafts: list[Draft], globs: Sequence[str], folder: Path) -> list[Draft]:
    """A file that cannot be read goes by its name."""
    names = [draft.id or draft.file.stem for draft in drafts]
    matches = {glob: {name for name in names if name == glob or fnmatchcase(name, glob)} for glob in globs}
    if idle := [f"--case {glob} matches no case in {folder}." for glob, found in matches.items() if not found]:
        raise CorpusError(*idle)
    chosen = set().union(*matches.values())
    return [draft for draft, name in zip(drafts, names, strict=True) if name in chosen]


def failing_references(corpus: Corpus, scorer: Scorer, frameworks: Iterable[Framework] = (BASENATIVE,)) -> list[str]:
    """One problem for each fixture in one of the `frameworks` that fails its own case."""
    scoring = []
    for framework, case in product(dict.fromkeys(frameworks), corpus):
        if framework == BASENATIVE:
            text, file = corpus.references.get(case.id), corpus.reference_files.get(case.id)
        else:
            text, file = (
                corpus.controls.get((case.id, framework.key)),
                corpus.control_files.get((case.id, framework.key)),
            )
        if text is not None:
            scoring.append((file or case.id, case.id, scorer.submit(text, case, framework=framework)))
    return [
        f"{file}: this fixture fails its own case {case_id!r} {failure(score)}"
        for file, case_id, future in scoring
        if not (score := future.result()).passed
    ]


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
