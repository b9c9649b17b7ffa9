"""`bn-evals rescore`: score a run's replies against other cases or another engine, and say what flipped."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bnevals_core.cli.new_run import check_reports, deliver, new_run_options, require_complete
from bnevals_core.cli.options import PATH, allow_generated_option, dom_option, fixtures_option, scorer_options
from bnevals_core.model.result import arm_name
from bnevals_core.reports.wording import engine_name
from bnevals_core.support.text import counted, excerpt, listed, one_line

if TYPE_CHECKING:
    from bnevals_core.model.identity import ScorerInfo
    from bnevals_core.model.result import Result
    from bnevals_core.runs.rescore import Rescoring

_CASES_SHOWN = 50
_REPLIES_SHOWN = 4

Flips = dict[str, dict[str, list[str]]]
"""A line for each reply whose outcome changed, by the kind of change and then by case."""


@click.command("rescore")
@click.argument("folder", metavar="RUN", type=PATH)
@click.option("--corpus", metavar="DIR", type=PATH, help="The cases to score against.  [default: the run's own]")
@fixtures_option
@allow_generated_option
@click.option("--allow-packages", is_flag=True, help="Install the npm packages that an arm names as its framework.")
@new_run_options
@scorer_options
@dom_option
@click.option(
    "--screenshots/--no-screenshots",
    default=None,
    help="Keep a picture of each answer's page. It needs Chromium.  [default: if the run has any]",
)
def command(
    folder: Path, out: tuple[Path, ...], full: bool, open_page: bool, reveal_hidden: bool, **options: Any
) -> None:
    """Score the replies stored in the folder RUN again, into a new run, and say what flipped. It needs no key.

    A case that is new, or whose prompt has changed, was not answered by those replies: its results are errors, and
    the exit code is 3. To gate on the change, use `bn-evals compare`.
    """
    from bnevals_core.runs.rescore import rescore

    check_reports(out, [folder])
    done = rescore(folder, **options)
    flips = _by_kind(done, reveal_hidden=reveal_hidden)
    lines = list(_flips(done, flips)) if full and flips else [_flips_in_short(flips)]
    for line in [*lines, *_circumstances(done, has_references=options["corpus"] is not None)]:
        click.echo(line[: len(line) - len(line.lstrip(" "))] + one_line(line))
    require_complete(done.after, deliver(done.after, out, full=full, open_page=open_page, reveal_hidden=reveal_hidden))


def _circumstances(done: Rescoring, *, has_references: bool) -> Iterator[str]:
    old, new = done.before.manifest, done.after.manifest
    if old.engine.digest != new.engine.digest:
        yield f"The engine was {engine_name(old.engine)}, and is {engine_name(new.engine)}."
        if not has_references:
            yield "No reference answer was checked against it, since a run stores none. --corpus checks them."
    if new.tools_engine:
        yield (
            f"The models saw the tool answers of {engine_name(new.tools_engine)}. "
            f"This engine would have answered otherwise in {counted(done.other_tool_answers, 'conversation')}."
        )
    asked = set(new.case_ids)
    unchosen = [case_id for case_id in done.after.cases if case_id not in done.before.cases and case_id not in asked]
    for title, case_ids in (
        ("Not answered, since the prompt or the data that it shows has changed", done.reworded),
        ("New, so not answered", done.added),
        ("New, and left out, since the run had filters", unchosen),
        ("Removed from the corpus, so left out", done.removed),
    ):
        if case_ids:
            yield f"{title}: {listed(case_ids)}."


def _by_kind(done: Rescoring, *, reveal_hidden: bool) -> Flips:
    from bnevals_core.stats.published import published

    kinds: Flips = {"Broken": {}, "Fixed": {}, "To or from an error": {}}
    for old, new in done.flips:
        kind = {("pass", "fail"): "Broken", ("fail", "pass"): "Fixed"}.get((old.outcome, new.outcome))
        sides = (published(run, it, reveal_hidden=reveal_hidden) for run, it in ((done.before, old), (done.after, new)))
        kinds[kind or "To or from an error"].setdefault(new.id, []).append(_flip(*sides))
    return {kind: cases for kind, cases in kinds.items() if cases}


def _count(kind: str, cases: dict[str, list[str]]) -> str:
    return f"{kind}: {counted(sum(map(len, cases.values())), 'answer')} in {counted(len(cases), 'case')}"


def _flips_in_short(kinds: Flips) -> str:
    counts = [f"{_count(kind, cases)} ({listed(sorted(cases), 3)})." for kind, cases in kinds.items()]
    return " ".join([*counts, "--full says why."]) if kinds else "No reply's outcome changed."


def _flips(done: Rescoring, kinds: Flips) -> Iterator[str]:
    for kind, cases in kinds.items():
        yield _count(kind, cases)
        for case_id, flips in sorted(cases.items())[:_CASES_SHOWN]:
            yield f"  {case_id} ({_cause(done, case_id)})"
            yield from (f"    {flip}" for flip in flips[:_REPLIES_SHOWN])
            if len(flips) > _REPLIES_SHOWN:
                yield f"    and {len(flips) - _REPLIES_SHOWN:,} more"
        if len(cases) > _CASES_SHOWN:
            yield f"  and {len(cases) - _CASES_SHOWN:,} more: bn-evals compare {done.before.folder} {done.after.folder}"


def _cause(done: Rescoring, case_id: str) -> str:
    old, new = done.before.manifest, done.after.manifest
    changed = {
        "the case": done.before.cases[case_id] != done.after.cases[case_id],
        "the engine": old.engine.digest != new.engine.digest,
        "the scorer": _is_another(old.scorer, new.scorer),
    }
    return f"{' and '.join(name for name, has in changed.items() if has) or 'nothing that we know of'} changed"


def _is_another(old: ScorerInfo | None, new: ScorerInfo | None) -> bool:
    from bnevals_core.runs.scorer_info import changes_since

    return not new or bool(changes_since(old, new))


def _flip(old: Result, new: Result) -> str:
    tense, told = ("was", old) if new.outcome == "pass" else ("now", new)
    why = f"failing at {told.score.failed_at}: {told.score.reason}" if told.score else f"an error: {told.error}"
    return f"{arm_name(new.model, new.arm)}, sample {new.sample}: {tense} {excerpt(why, 200)}"
