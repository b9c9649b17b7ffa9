"""`bn-evals run`: ask the models, score their answers and report."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from bnevals_core.cli.new_run import show
from bnevals_core.cli.options import start_scorer
from bnevals_core.cli.run_options import RunCommand, provider_flags, run_options
from bnevals_core.support.errors import BnEvalsError, RefusedError
from bnevals_core.support.text import counted, excerpt, inert, listed

if TYPE_CHECKING:
    from bnevals_core.runs.plan import Plan
    from bnevals_core.runs.runner import Finished
    from bnevals_core.scoring.scorer import Scorer

_DEFAULT_CONFIG = Path("bn-evals.toml")
_SCORER_OPTIONS = ("sandbox", "isolation", "engine", "dom", "screenshots")
_GATE_FAILED = 1
_GATE_HEADINGS = {"pass": "Gate passed", "undecided": "Gate undecided", "fail": "Gate FAILED"}
_CAUSES_SHOWN = 5


@click.command("run", cls=RunCommand)
@run_options
def command(**options: Any) -> None:
    """Ask models every case in each arm, by default without and with tools, and score the answers in the sandbox.

    Without --config it reads ./bn-evals.toml, if there is one. Flags win over the file.

    The same command resumes a run that was interrupted or has errors. With a gate, only --run-dir does.

    Exit codes: 0 it ran, 1 a gate failed, 2 refused with nothing spent, 3 errors remain or a gate is undecided,
    130 interrupted.
    """
    execute(({"config": _DEFAULT_CONFIG} if _DEFAULT_CONFIG.exists() else {}) | given_options(options))


def given_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those that the user typed. A flag's default must not win over the config file."""
    source = click.get_current_context().get_parameter_source
    return {name: value for name, value in options.items() if source(name) is not ParameterSource.DEFAULT}


def execute(options: dict[str, Any]) -> None:
    """Do a run as the command line does, given values of `run_options`."""
    full, open_page = options.pop("full", False), options.pop("open_page", False)
    if options.pop("config_schema", False):
        _show_schema()
    elif options.pop("dry_run", False):
        _show_preview(_plan(options))
    else:
        plan, finished = _run(options)
        show(finished.run, finished.summary, plan.out, full=full, open_page=open_page, reveal_hidden=plan.reveal_hidden)
        _conclude(finished, plan)


def _plan(options: dict[str, Any]) -> Plan:
    from bnevals_core.cli.progress import say
    from bnevals_core.runs.config import make_plan

    fields = options | provider_flags()
    if fields.pop("no_mcp_delta", False):
        fields["mcp_delta"] = False
    if config := fields.pop("config", None):
        say(f"Config: {config}")
    return make_plan(config, fields, {str(parameter.name): parameter.opts[0] for parameter in command.params})


def _run(options: dict[str, Any]) -> tuple[Plan, Finished]:
    # Where no file has a say in it, the sandbox starts while the plan's libraries load.
    plan = _plan(options) if "config" in options or "models" not in options else None
    settings, scorer = dict(plan) if plan else options, None
    with ExitStack() as sandbox:
        # The preflight meets any refusal again, and lists it with the other problems.
        with suppress(RefusedError):
            scorer = start_scorer(**{name: settings[name] for name in _SCORER_OPTIONS if name in settings})
            # Docker takes a moment to remove the containers, and only our exit has to wait for that.
            sandbox.callback(threading.Thread(target=scorer.close).start)
        plan = plan or _plan(options)
        return plan, _ask_and_report(plan, scorer, sandbox)


def _ask_and_report(plan: Plan, scorer: Scorer | None, sandbox: ExitStack) -> Finished:
    from bnevals_core.cli.progress import display, say
    from bnevals_core.runs.runner import ask_and_score, write_reports
    from bnevals_core.support.blocking import wait_for

    progress = display()
    try:
        with sandbox, closing(progress):
            finished = wait_for(ask_and_score(plan, scorer, progress))
        write_reports(finished, plan)
        return finished
    except KeyboardInterrupt:
        if progress.folder:
            say(f"What was answered is in {progress.folder}.\n{_resuming(plan, progress.folder)} goes on from there.")
        raise


def _resuming(plan: Plan, folder: Path | None) -> str:
    return f"The same command with --run-dir {folder}" if plan.has_gate and not plan.run_dir else "The same command"


def _conclude(finished: Finished, plan: Plan) -> None:
    from bnevals_core.cli.progress import say
    from bnevals_core.runs.gates import check_gates

    _require_complete(finished, plan)
    gates = check_gates(plan, finished.summary, finished.labels)
    # What decides the exit code comes last, where a CI log is read from.
    for outcome, heading in _GATE_HEADINGS.items():
        for gate in gates:
            if gate.outcome == outcome:
                say(f"{heading}: {gate.message}")
    outcomes = Counter(gate.outcome for gate in gates)
    if outcomes["fail"]:
        sys.exit(_GATE_FAILED)
    if outcomes["undecided"]:
        raise BnEvalsError("A gate is undecided. Mend the cause that the report names, and run it in a new folder.")


def _require_complete(finished: Finished, plan: Plan) -> None:
    """Raise if any result that the plan names is an error. The folder's other models and arms only get a note."""
    from bnevals_core.cli.progress import say
    from bnevals_core.model.result import arm_name

    arms, folder = {arm.name for arm in plan.arm_specs}, finished.run.folder
    causes: Counter[str] = Counter()
    others, total = [], 0
    for entry in finished.summary.runs:
        if entry.model in finished.labels and entry.arm in arms:
            total += entry.scored + entry.errors
            results = finished.run.results_of(entry.model, entry.arm) if entry.errors else ()
            causes.update(f"{entry.model}: {result.error}" for result in results if result.error is not None)
        elif entry.errors:
            others.append(arm_name(entry.model, entry.arm))
    if others:
        say(f"Not asked by this command, and lacking results: {listed(others)}. Name them to ask for those.")
    if causes:
        lines = [f"  {count} x {excerpt(cause, 500)}" for cause, count in causes.most_common(_CAUSES_SHOWN)]
        heading = f"The run is incomplete: {causes.total()} of {total} results are errors."
        advice = f"{_resuming(plan, folder)} asks only for those, in {folder}."
        raise BnEvalsError("\n".join([heading, *lines, advice]))


def _show_schema() -> None:
    from bnevals_core.runs.config import config_schema
    from bnevals_core.support.files import to_json

    click.echo(to_json(config_schema(), indent=2))


def _show_preview(plan: Plan) -> None:
    import asyncio

    from bnevals_core.runs.preview import TYPICAL_REPLY_TOKENS, TYPICAL_TOOL_ROUNDS, preview

    shown = asyncio.run(preview(plan))
    lines = [f"--- before every prompt, {arm.name} ---\n{arm.preamble.strip()}\n" for arm in shown.arms if arm.preamble]
    lines += [
        f"--- {case_id}, {arm} ---\n{prompt}\n"
        for case_id, arms in shown.prompts.items()
        for arm, prompt in arms.items()
    ]
    lines += [f"{subject}: {note}" for subject, note in shown.notes]
    for model in shown.estimates:
        fewest, most = model.fewest_requests, model.most_requests
        line = f"{model.model}: {counted(fewest, 'request')}"
        line += f", or up to {most:,} with tool rounds" if most > fewest else ""
        line += f" ({model.reused} answers are already held)" if model.reused else ""
        known = model.typical_cost is not None
        cost = f"estimated ${model.typical_cost:,.2f}, at most ${model.highest_cost:,.2f}" if known else "price unknown"
        lines.append(f"{line}; {cost}")
    lines.append(
        f"Dry run: nothing was asked. The estimate assumes {TYPICAL_REPLY_TOKENS} tokens a reply, "
        f"{TYPICAL_TOOL_ROUNDS} tool rounds and no cache; the most, that every limit is reached."
    )
    click.echo(inert("\n".join(lines)))
