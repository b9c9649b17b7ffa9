"""`bn-evals run`: ask the models, score their answers and report."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any

import click

from bnevals_core.cli.options import start_scorer
from bnevals_core.cli.run_options import run_options
from bnevals_core.support.errors import BnEvalsError, RefusedError
from bnevals_core.support.text import excerpt, inert

if TYPE_CHECKING:
    from bnevals_core.runs.plan import Plan
    from bnevals_core.scoring.scorer import Scorer
    from bnevals_core.store.run import Run

_GATE_FAILED = 1
_CAUSES_SHOWN = 5


@click.command("run")
@run_options
def command(**options: Any) -> None:
    """Ask models every case, without and with tools, and score the answers in the sandbox.

    The same command resumes a run that was interrupted or has errors.

    Exit codes: 0 it ran, 1 under --min-pass-rate, 2 refused with nothing spent, 3 errors remain, 130 interrupted.
    """
    execute(**options)


def execute(*, dry_run: bool = False, min_pass_rate: float | None = None, **options: Any) -> None:
    """Do a run as the command line does, given the values of `run_options`."""
    if not options.get("models"):
        raise click.UsageError("Name the models to ask, as in --models ollama:qwen3:8b,anthropic:claude-opus-5")
    if min_pass_rate is not None and not 0 <= min_pass_rate <= 1:
        raise RefusedError("--min-pass-rate: give a share from 0 to 1, such as 0.8.")
    if dry_run:
        _show_preview(_plan(**options))
        return
    scorer = None
    # The preflight meets any refusal again, and lists it with the other problems.
    with suppress(RefusedError):
        scorer = start_scorer(**{name: options[name] for name in ("sandbox", "isolation", "engine")})
    plan = _plan(**options)
    _conclude(_run(plan, scorer), plan, min_pass_rate)


def _plan(*, no_mcp_delta: bool = False, **options: Any) -> Plan:
    from pydantic import ValidationError

    from bnevals_core.runs.plan import Plan

    try:
        return Plan(mcp_delta=not no_mcp_delta, **{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        flags = {parameter.name: parameter.opts[0] for parameter in command.params}
        found = [(flags[str(item["loc"][0])], item["msg"].removeprefix("Value error, ")) for item in error.errors()]
        raise RefusedError(*(f"{flag}: {message}." for flag, message in found)) from None


def _run(plan: Plan, scorer: Scorer | None) -> Run:
    from bnevals_core.cli.progress import display, say
    from bnevals_core.runs.runner import run

    progress = display()
    try:
        with closing(progress):
            return run(plan, scorer=scorer, progress=progress)
    except KeyboardInterrupt:
        if progress.folder:
            say(f"What was answered is in {progress.folder}.\nThe same command goes on from there.")
        raise
    finally:
        if scorer:
            # Docker takes a moment to remove the containers, and only our exit has to wait for that.
            threading.Thread(target=scorer.close).start()


def _conclude(run: Run, plan: Plan, min_pass_rate: float | None) -> None:
    from bnevals_core.cli.progress import say
    from bnevals_core.model.result import arm_name
    from bnevals_core.reports.terminal import print_summary
    from bnevals_core.stats.summary import summarize

    print_summary(run)
    for path in plan.out:
        say(f"Wrote {path}")
    # A gate is not judged on part of a run: the missing results could turn it either way.
    if causes := Counter(f"{result.model}: {result.error}" for result in run.results if result.score is None):
        lines = [f"  {count} x {excerpt(cause, 500)}" for cause, count in causes.most_common(_CAUSES_SHOWN)]
        heading = f"The run is incomplete: {causes.total()} of {len(run.results)} results are errors."
        raise BnEvalsError("\n".join([heading, *lines, f"The same command asks only for those, in {run.folder}."]))
    if min_pass_rate is not None:
        short = [arm for arm in summarize(run).runs if arm.scored and arm.passed / arm.scored < min_pass_rate]
        for arm in short:
            which = arm_name(arm.model, arm.arm)
            say(f"{which} passed {arm.passed} of {arm.scored}, under --min-pass-rate {min_pass_rate:g}.")
        if short:
            sys.exit(_GATE_FAILED)


def _show_preview(plan: Plan) -> None:
    import asyncio

    from bnevals_core.runs.preview import TYPICAL_REPLY_TOKENS, TYPICAL_TOOL_ROUNDS, preview

    shown = asyncio.run(preview(plan))
    lines = [
        f"--- {case_id}, {arm} ---\n{prompt}\n"
        for case_id, arms in shown.prompts.items()
        for arm, prompt in arms.items()
    ]
    for model in shown.estimates:
        fewest, most = model.fewest_requests, model.most_requests
        line = f"{model.model}: {fewest} requests" + (f", or up to {most} with tool rounds" if most > fewest else "")
        line += f" ({model.reused} answers are already held)" if model.reused else ""
        known = model.typical_cost is not None
        cost = f"estimated ${model.typical_cost:,.2f}, at most ${model.highest_cost:,.2f}" if known else "price unknown"
        lines.append(f"{line}; {cost}")
    lines.append(
        f"Dry run: nothing was asked. The estimate assumes {TYPICAL_REPLY_TOKENS} tokens a reply and "
        f"{TYPICAL_TOOL_ROUNDS} tool rounds; the most, that every limit is reached."
    )
    click.echo(inert("\n".join(lines)))
