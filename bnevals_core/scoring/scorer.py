"""The scorer: everything that we ask of the sandbox, as plain calls."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from functools import partial
from itertools import islice
from typing import Any, NoReturn, Self, TypeVar, get_args

from bnevals_core.isolation.frameworks import Library
from bnevals_core.isolation.pool import Failure, awaited, required
from bnevals_core.isolation.sandbox import Sandbox
from bnevals_core.model.framework import BASENATIVE, AnyFramework, Framework, as_framework
from bnevals_core.model.identity import SandboxInfo
from bnevals_core.model.sandboxes import Isolation
from bnevals_core.model.score import Dom, Review, Score
from bnevals_core.scoring.apps import app_jobs
from bnevals_core.scoring.case import TEMPLATE_LIMIT, Case, validate_case
from bnevals_core.scoring.extraction.extract import extraction
from bnevals_core.scoring.jobs import data_of, score_from, variants_of
from bnevals_core.support.errors import CorpusError, NoSandboxError, RefusedError

T = TypeVar("T")
AnyCase = Case | Mapping[str, Any]

_CASES_A_JOB = 200
# Enough of a template for the worker to see that it is over the limit.
_SENT_CHARACTERS = TEMPLATE_LIMIT + 1


def _as_case(case: AnyCase) -> Case:
    return case if isinstance(case, Case) else validate_case(dict(case))


def _framework_for(case: Case, framework: AnyFramework) -> Framework:
    found = as_framework(framework)
    if case.kind != "app" and found != BASENATIVE:
        raise CorpusError(
            f"a template is always BaseNative. To be answered in {found.title}, a case needs `kind: app`."
        )
    return found


def _checked(text: object, noun: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"the {noun} must be a string, not {type(text).__name__}")
    return text


def _without_markup(problems: list[list[str]] | Failure) -> Score:
    # An unsound case is refused whatever the reply, so that it can never count against a model.
    if found := required(problems)[0]:
        raise CorpusError(*found)
    return Score(passed=False, failed_at="extract", reason="the reply holds no markup", candidates=0)


def _review(findings: dict[str, Any] | Failure) -> Review:
    return Review() if isinstance(findings, Failure) else Review.model_validate(findings)


class Scorer:
    """Scores answers in warm sandboxes. Safe to share between threads and to use beside a running event loop.

    Args:
        sandbox: "docker" or "bubblewrap". By default BNEVALS_SANDBOX, else the first of them that works.
        isolation: whether each case gets a fresh "realm" or a whole "container".
        engine: "bundled", "npm:VERSION" or a path. By default the official packages in ./node_modules, else bundled.
        workers: the most sandboxes to run at once. By default one a core, up to eight.
        dom: "auto" starts Chromium only for what needs it, and "browser" sends it everything.
        screenshots: whether to take a picture of the step that failed, or of the last state. This needs Chromium.
    """

    def __init__(
        self,
        sandbox: str | Sandbox | None = None,
        isolation: Isolation = "realm",
        engine: str | os.PathLike[str] | None = None,
        workers: int | None = None,
        *,
        dom: Dom = "auto",
        screenshots: bool = False,
    ) -> None:
        if dom not in get_args(Dom):
            raise RefusedError(f"dom must be 'auto' or 'browser', not {dom!r}.")
        self.dom, self.screenshots = dom, screenshots
        self._sandbox = sandbox if isinstance(sandbox, Sandbox) else Sandbox(sandbox, isolation, engine, workers)
        self.pool, backend = self._sandbox.pool, self._sandbox.backend
        self.engine = self._sandbox.bundles.engine
        self.sandbox = SandboxInfo(name=backend.name, isolation=self._sandbox.isolation, version=backend.version)
        self.workers = self._sandbox.workers

    def __reduce__(self) -> NoReturn:
        raise TypeError("A Scorer cannot be sent to another process. Make one in each.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        import asyncio

        await asyncio.to_thread(self.close)

    def warm(self, workers: int | None = None) -> None:
        """Start sandboxes now, in the background, and not when the first jobs arrive."""
        self.pool.warm(workers or self.workers)

    def browser_version(self) -> str | None:
        """The version of the Chromium that would judge a live page, or None if there is none. It is not started."""
        try:
            return self._sandbox.browser()
        except NoSandboxError:
            return None

    def require_browser(self, cases: Iterable[AnyCase]) -> None:
        """Raise `NoSandboxError`, saying what to install, if a case or an option needs Chromium and there is none."""
        if need := next(self._needs_for_a_browser(map(_as_case, cases)), None):
            try:
                self._sandbox.browser()
            except NoSandboxError as error:
                raise NoSandboxError(f"{need} {error}") from None

    def _needs_for_a_browser(self, cases: Iterable[Case]) -> Iterator[str]:
        if self.screenshots or self.dom == "browser":
            yield f"{'--screenshots' if self.screenshots else '--dom browser'} needs a browser."
        for case, beyond_shim in self._about_each("needs_browser", cases):
            if need := "an app" if case.kind == "app" else beyond_shim:
                yield f"{f'The case {case.id!r}' if case.id else 'A case'} needs a browser, for {need}."

    def close(self) -> None:
        """End the sandboxes."""
        self._sandbox.close()

    def framework_version(self, framework: AnyFramework) -> str:
        """The version that apps in a framework are run with. Its packages are installed now, if they are not yet."""
        return self.library(framework).version

    def library(self, framework: AnyFramework = None) -> Library:
        """What `pool.submit` needs beside a job that runs an app. For the core's own use."""
        return self._sandbox.library(as_framework(framework))

    def submit(
        self, template: str, case: AnyCase, *, framework: AnyFramework = None, check_framework: bool = True
    ) -> Future[Score]:
        """Start scoring a template or an app, exactly as given. `check_framework` is for the core's own use."""
        return self._submit(_checked(template, "template"), _as_case(case), framework, 1, check_framework)

    def _submit(
        self, template: str, case: Case, framework: AnyFramework, candidates: int, check_framework: bool = True
    ) -> Future[Score]:
        framework = _framework_for(case, framework)
        if case.kind == "app":
            jobs = app_jobs(template, case, framework, candidates, screenshot=self.screenshots, freeze=check_framework)
            return self.pool.submit_series(jobs, self.library(framework))
        variants = variants_of(case)
        job = {
            "op": "score",
            "template": template[:_SENT_CHARACTERS],
            "variants": variants,
            "has_steps": any(variant["steps"] for variant in variants),
            "dom": self.dom,
            "screenshot": self.screenshots,
        }
        return self.pool.submit(job, partial(score_from, template, case, variants, candidates))

    def submit_reply(self, reply: str, case: AnyCase, *, framework: AnyFramework = None) -> Future[Score]:
        """Start scoring the answer that a model's reply holds."""
        case = _as_case(case)
        found = extraction(_checked(reply, "reply"), case.kind)
        if found.template is not None:
            return self._submit(found.template, case, framework, found.candidates)
        _framework_for(case, framework)
        return self.pool.submit({"op": "lint", "cases": [variants_of(case)]}, _without_markup)

    def score(self, template: str, case: AnyCase, *, framework: AnyFramework = None) -> Score:
        """Score a template, or an app in `framework`, which is BaseNative by default.

        Raises `CorpusError` for an unsound case, and `SandboxError` if the fault is ours.
        """
        return self.submit(template, case, framework=framework).result()

    def score_reply(self, reply: str, case: AnyCase, *, framework: AnyFramework = None) -> Score:
        """Extract the answer from a model's reply, and score it."""
        return self.submit_reply(reply, case, framework=framework).result()

    async def ascore(self, template: str, case: AnyCase, *, framework: AnyFramework = None) -> Score:
        """`score`, without blocking the event loop."""
        return await awaited(self.submit(template, case, framework=framework))

    async def ascore_reply(self, reply: str, case: AnyCase, *, framework: AnyFramework = None) -> Score:
        """`score_reply`, without blocking the event loop."""
        scoring = self.submit_reply(reply, case, framework=framework)
        del reply  # Many long ones may be waiting for the sandbox.
        return await awaited(scoring)

    def score_many(self, pairs: Iterable[tuple[str, AnyCase]], *, framework: AnyFramework = None) -> Iterator[Score]:
        """Score (answer, case) pairs lazily, in order, on all cores."""
        return self._in_order(self.submit(template, case, framework=framework) for template, case in pairs)

    async def areview(self, template: str, case: AnyCase) -> Review:
        """A template's drift and the validator's diagnostics, without running it. One too large to read has none."""
        job = {"op": "review", "template": template[:_SENT_CHARACTERS], "data": data_of(_as_case(case))}
        return await awaited(self.pool.submit(job, _review))

    def problems(self, cases: Iterable[Case]) -> list[list[str]]:
        """For each case, what is wrong with its regular expressions, selectors and computeds, as "field: message"."""
        return [found for _, found in self._about_each("lint", cases)]

    def _about_each(self, operation: str, cases: Iterable[Case]) -> Iterator[tuple[Case, Any]]:
        """Each case with the worker's answer about it. One batch is made ready while the worker reads another."""
        remaining = iter(cases)
        batches = iter(lambda: list(islice(remaining, _CASES_A_JOB)), [])
        for answered in self._in_order(self._about(operation, batch) for batch in batches):
            yield from answered

    def _about(self, operation: str, cases: list[Case]) -> Future[list[tuple[Case, Any]]]:
        job = {"op": operation, "cases": [variants_of(case) for case in cases]}
        return self.pool.submit(job, lambda answers: list(zip(cases, required(answers), strict=True)))

    def first_values(self, case: Case) -> dict[str, Any]:
        """What each of a case's computeds starts as."""
        return self.ask({"op": "computed", "data": data_of(case)}).result() if case.computed else {}

    def ask(self, job: dict[str, Any]) -> Future[Any]:
        """Send the worker one of the jobs in `sandbox/worker/jobs.js`. For the core's own use."""
        return self.pool.submit(job, required)

    @property
    def window(self) -> int:
        """How many jobs to keep under way so that no sandbox waits."""
        return 64 * self.workers

    def _in_order(self, futures: Iterable[Future[T]]) -> Iterator[T]:
        pending: deque[Future[T]] = deque()
        try:
            for future in futures:
                pending.append(future)
                while pending and (len(pending) >= self.window or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()
