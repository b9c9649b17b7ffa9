"""Tests the tests: a case must pass its fixture however it is laid out, and fail answers that are wrong."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any

from bnevals_core.corpus.corpus import Corpus, failure
from bnevals_core.corpus.flaws import CorpusCheck, Flaw, Kind
from bnevals_core.corpus.pages import Page, is_undecided, pages_of, sightings_in
from bnevals_core.model.framework import BASENATIVE, FRAMEWORKS, Framework
from bnevals_core.model.javascript import collapse_space
from bnevals_core.model.requests import AttributeNames
from bnevals_core.model.score import Score
from bnevals_core.scoring.apps import checks_framework
from bnevals_core.scoring.case import TEMPLATE_LIMIT, Case, blind_to_actions
from bnevals_core.scoring.jobs import data_of
from bnevals_core.support.errors import SandboxError
from bnevals_core.support.text import excerpt

if TYPE_CHECKING:
    from bnevals_core.scoring.scorer import Scorer

CASES_A_TIER = 20
_JOBS_A_WORKER = 12


def check_case(case: Case, fixture: str, scorer: Scorer, *, stop: Event | None = None) -> CorpusCheck:
    """The findings of one case. Raises `CancelledError` soon after `stop` is set.

    It leaves few jobs waiting, so that others who use the scorer are not held up.
    """
    with _threads(scorer.workers + 1) as jobs:
        return _Checker(case, scorer, jobs, stop or Event()).check(fixture, {})


def check_corpus(corpus: Corpus, scorer: Scorer) -> CorpusCheck:
    """The findings of every case."""
    scorer.require_browser(corpus)
    stop = Event()

    def check(case: Case) -> CorpusCheck:
        controls = {FRAMEWORKS[key]: corpus.controls.get((case.id, key)) for key in FRAMEWORKS}
        return _Checker(case, scorer, jobs, stop).check(corpus.references.get(case.id), controls)

    with _threads(_JOBS_A_WORKER * scorer.workers) as jobs, _threads(4 * scorer.workers) as cases:
        try:
            checks = list(cases.map(check, corpus))
        finally:
            stop.set()
    return CorpusCheck(
        findings=[flaw for one in checks for flaw in one.findings],
        waived=[flaw for one in checks for flaw in one.waived],
        mutants=sum(one.mutants for one in checks),
        caught=sum(one.caught for one in checks),
    )


@contextmanager
def _threads(count: int) -> Iterator[ThreadPoolExecutor]:
    threads = ThreadPoolExecutor(count)
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class _Suspect:
    """A wrong answer, which is a flaw of the case if it passes."""

    flaw: Flaw
    differs_on: Sequence[int] = ()
    """The pages on which the probes say that it behaves otherwise than the fixture."""
    span: tuple[int, int] | None = None
    """The part of the fixture that it lacks."""


class _Checker:
    """Checks one case. Only `check` may wait for `jobs`, whose threads each wait for one job of the scorer's."""

    def __init__(self, case: Case, scorer: Scorer, jobs: ThreadPoolExecutor, stop: Event) -> None:
        self._case, self._scorer, self._jobs, self._stop = case, scorer, jobs, stop
        self._pages = pages_of(case)
        self._probed: list[Score | None] = [None] * len(self._pages)
        """For each page, the score of the fixture with probes, unless they disturb it."""

    def check(self, fixture: str | None, controls: Mapping[Framework, str | None]) -> CorpusCheck:
        """`controls` has the fixture in each other framework."""
        case = self._case
        tasks: list[Callable[[], list[Flaw]]] = [
            *(partial(self._control, text, framework) for framework, text in controls.items() if text is not None),
            *(partial(self._starter, text, framework) for framework, text in _starters(case).items()),
        ]
        flaws = [self._flaw("order", detail=place) for place in _out_of_order(case)]
        if case.kind == "app" and not checks_framework(case):
            flaws.append(self._flaw("framework"))

        score, copies = self._run_fixture(fixture) if fixture is not None else (None, None)
        if score and not score.passed:
            flaws.insert(0, self._flaw("fixture", fixture or "", failure(score)))
        suspects = self._suspects(fixture or "", score, copies)
        if copies:
            flaws += [self._changed("unreached", copy) for copy in copies["unreached"]]
            tasks += [partial(self._strict, group) for group in copies["rewrites"]]
        others = [self._jobs.submit(task) for task in tasks]
        verdicts = self._jobs.map(self._passes, suspects)
        passing = [suspect for suspect, passed in zip(suspects, verdicts, strict=True) if passed]
        flaws += [suspect.flaw for suspect in passing if not self._is_covered(suspect, passing)]
        flaws += [flaw for task in others for flaw in task.result()]

        flaws = _each_once(flaws)
        mutants = sum(suspect.flaw.kind == "mutant" for suspect in suspects)
        return CorpusCheck(
            findings=[flaw for flaw in flaws if not self._is_waived(flaw)],
            waived=[flaw for flaw in flaws if self._is_waived(flaw)],
            mutants=mutants,
            caught=mutants - sum(suspect.flaw.kind == "mutant" for suspect in passing),
        )

    def _score(self, answer: str, page: Page | None = None, framework: Framework = BASENATIVE) -> Score:
        """Against the whole case, or against one page, which alone need not show that an app uses its framework."""
        if self._stop.is_set():
            raise CancelledError
        case = page.case if page else self._case
        return self._scorer.submit(answer, case, framework=framework, check_framework=page is None).result()

    def _flaw(self, kind: Kind, template: str = "", detail: str = "", change: str = "") -> Flaw:
        return Flaw(id=self._case.id, kind=kind, template=template, detail=detail, change=change)

    def _changed(self, kind: Kind, copy: dict[str, Any]) -> Flaw:
        detail = f"{copy['change']} (line {copy['line']}, column {copy['col']})"
        return self._flaw(kind, copy["template"], detail, copy["change"])

    def _is_waived(self, flaw: Flaw) -> bool:
        return not flaw.waivers.isdisjoint(self._case.waive)

    def _run_fixture(self, fixture: str) -> tuple[Score, dict[str, Any] | None]:
        """Its score, and the copies of it. Breaking one that fails already would show nothing."""
        job = {"template": fixture, "data": data_of(self._case), "app": self._case.kind == "app"}
        scoring = self._jobs.submit(self._score, fixture)
        if len(fixture) > TEMPLATE_LIMIT:
            return scoring.result(), None
        probed = self._scorer.ask({"op": "probed", **job}).result()
        probing = self._jobs.map(partial(self._probe, probed), self._pages)
        if not (score := scoring.result()).passed:
            return score, None
        self._probed = list(probing)
        seen = [sightings_in(one) for one in self._probed if one]
        # The probes are tried first on a copy with less white space, which saves that rewrite a run of its own.
        dense = all(one and one.template == probed["templates"][0] for one in self._probed)
        job |= {"pages": seen if len(seen) == len(self._pages) else None, "dense": dense}
        return score, self._scorer.ask({"op": "copies", **job}).result()

    def _probe(self, probed: dict[str, Any], page: Page) -> Score | None:
        """The score of the first of the copies with probes that passes."""
        scores = (self._score(template, page.with_probes(probed["function"])) for template in probed["templates"])
        try:
            return next((score for score in scores if score.passed), None)
        except SandboxError:
            # Probes are read on a mounted page, which may need a browser where the case itself does not.
            return None

    def _suspects(self, fixture: str, score: Score | None, copies: dict[str, Any] | None) -> list[_Suspect]:
        plain: dict[Kind, str | None] = {}
        if self._case.kind == "template":
            output = score.html if score and copies else None
            # The comment holds the right output, to catch an assertion that reads what no user sees.
            remark = (output or "no answer").replace("--", "- -")
            plain = {"empty": "", "comment": f"<!-- {remark} -->", "hard-coded": output}
        if copies:
            plain |= {"hidden": f"<div hidden>{fixture}</div>", "hedged": copies["hedged"]}
        # A case that clicks fails what shows nothing, and its broken copies say more than a static one would.
        if any(page.needs_a_target for page in self._pages):
            plain |= dict.fromkeys(("empty", "comment", "hidden", "hard-coded"))
        return [
            *(_Suspect(self._flaw(kind, answer)) for kind, answer in plain.items() if answer is not None),
            *(
                _Suspect(self._changed("mutant", copy), self._differing(copy), (copy["start"], copy["end"]))
                for copy in (copies["broken"] if copies else [])
            ),
        ]

    def _differing(self, copy: dict[str, Any]) -> list[int]:
        if (name := copy["fixes"]) is None:
            return list(copy["pages"])
        return [at for at, page in enumerate(self._pages) if page.case.context[name] != self._case.context[name]]

    def _passes(self, suspect: _Suspect) -> bool:
        """The probes only choose what is tried first: a suspect that passes has passed every page."""
        likely = suspect.differs_on or [0]
        order = sorted(range(len(self._pages)), key=lambda at: at not in likely)
        return all(self._passes_page(suspect.flaw.template, self._pages[at], self._probed[at]) for at in order)

    def _passes_page(self, answer: str, page: Page, probed: Score | None) -> bool:
        if probed and not is_undecided(score := self._score(answer, page.until_it_differs(probed))):
            return score.passed
        return self._score(answer, page).passed

    def _is_covered(self, suspect: _Suspect, passing: list[_Suspect]) -> bool:
        """Whether an earlier copy lacks the same part and more, so that this one says nothing new."""
        if suspect.span is None:
            return False
        start, end = suspect.span
        return any(
            other.span[0] <= start
            and end <= other.span[1]
            and not (other.span == suspect.span and self._is_waived(other.flaw))
            for other in passing[: passing.index(suspect)]
            if other.span
        )

    def _strict(self, group: dict[str, Any]) -> list[Flaw]:
        """One flaw for each check that a rewrite fails."""
        # A case that asks for a directive by name rightly fails an answer without it.
        pages = [
            page.with_checks(checks)
            for page in self._pages
            if (checks := [one for one in page.checks if AttributeNames not in map(type, one.needs())])
        ]

        def fault(answer: str) -> Score | None:
            scores = (self._score(answer, page) for page in pages)
            return next((score for score in scores if not score.passed), None)

        if (of_all := fault(group["all"])) is None:
            return []
        flaws: dict[str, Flaw] = {}
        for rewrite in group["each"]:
            score = of_all if rewrite["template"] == group["all"] else fault(rewrite["template"])
            # If the copy does not even run, then the rewrite was not harmless to this fixture's code.
            if score and (result := next((one for one in score.assertions if not one.passed), None)):
                detail = f"{rewrite['change']} ({result.type}: {excerpt(collapse_space(result.detail), 200)})"
                flaws.setdefault(result.expected, self._flaw("strict", rewrite["template"], detail, rewrite["change"]))
        return list(flaws.values())

    def _control(self, fixture: str, framework: Framework) -> list[Flaw]:
        score = self._score(fixture, framework=framework)
        return [] if score.passed else [self._flaw("fixture", fixture, f"in {framework.title} {failure(score)}")]

    def _starter(self, starter: str, framework: Framework) -> list[Flaw]:
        detail = "" if framework == BASENATIVE else f" in {framework.title}"
        return [self._flaw("starter", starter, detail)] if self._score(starter, framework=framework).passed else []


def _each_once(flaws: list[Flaw]) -> list[Flaw]:
    """Of the flaws that one waiver would name, the first."""
    first: dict[str, Flaw] = {}
    for flaw in flaws:
        first.setdefault(flaw.change or flaw.message, flaw)
    return list(first.values())


def _starters(case: Case) -> dict[Framework, str]:
    """Those in built-in frameworks. Any other is known only to a run's config."""
    given = {BASENATIVE.key: case.starter} if isinstance(case.starter, str) else case.starter or {}
    return {FRAMEWORKS[name.lower()]: text for name, text in given.items() if name.lower() in FRAMEWORKS}


def _out_of_order(case: Case) -> Iterator[str]:
    groups = {"": case.assertions} | {f"hidden[{at}].": hidden.assertions for at, hidden in enumerate(case.hidden)}
    for prefix, assertions in groups.items():
        for index in blind_to_actions(assertions):
            yield f"{prefix}assertions[{index}] ({assertions[index].type})"
