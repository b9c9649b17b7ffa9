"""Scores installed extensions, once the user has approved."""

from collections.abc import Callable, Sequence

from bnevals_core.suites.errors import Code, EvalError
from bnevals_core.suites.packages.installs import Install, Installs
from bnevals_core.suites.report import Report
from bnevals_core.suites.server.session import Limits
from bnevals_core.suites.server.starting import backend_for
from bnevals_core.suites.suite_file import count_cases
from bnevals_core.suites.targets import Target

MAX_EXTENSIONS = 50

Approve = Callable[[Sequence[tuple[Install, int]]], bool]
"""Shown each extension with its number of cases, says whether they may run."""


def score_installed(
    records: Sequence[Install], approve: Approve, sandbox: str | None, limits: Limits
) -> dict[str, Report | EvalError]:
    """Check all, ask once, then run each. Nothing is asked if nothing can run, and the answer is not kept."""
    if len(records) > MAX_EXTENSIONS:
        message = f"{len(records)} extensions are installed, and one approval covers {MAX_EXTENSIONS}. Use --extension."
        raise EvalError(Code.TOO_MANY_EXTENSIONS, message)
    outcomes: dict[str, Report | EvalError] = {}
    runnable = []
    installs = Installs.read()
    for record in records:
        try:
            runnable.append((record, count_cases(Target.of_package(installs.open(record)).suites())))
        except EvalError as error:
            outcomes[record.id] = error
    if runnable:
        backend_for(sandbox)
        if not approve(runnable):
            raise EvalError(Code.NOT_APPROVED, "Not approved, so nothing was run.")
    for record, _ in runnable:
        try:
            target = _as_approved(record)
            outcomes[record.id] = target.score(target.suites(), sandbox, limits)
        except EvalError as error:
            outcomes[record.id] = error
    return outcomes


def _as_approved(record: Install) -> Target:
    installs = Installs.read()
    try:
        if installs.find(record.id) == record:
            return Target.of_package(installs.open(record))
    except EvalError as error:
        raise EvalError(Code.CHANGED, f"{record.id} changed after it was approved: {error.message}") from error
    raise EvalError(Code.CHANGED, f"{record.id} was installed again after it was approved.")
