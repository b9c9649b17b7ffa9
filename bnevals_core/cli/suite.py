"""`bn-evals suite`: its options, and which of them go together."""

import shlex
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from bnevals_core.cli.options import PATH, sandbox_option

_ANYWHERE = {"as_json", "sandbox", "case_timeout"}
_SCORING = {"min_score", "junit"}
_SERVER = {"package", "command", "args", "env", "fixtures", "image", "mounts"}
_NEEDS = {"image": "command", "mounts": "command", "force": "record"}
# The first of these options that is given decides what the command does, and which others it takes.
_MODES = {
    "installed": {"threshold"},
    "extension": _SCORING,
    "bundled_engine": _SCORING,
    "record": _SERVER | {"out", "force"},
    "command": _SERVER | _SCORING | {"suite"},
    "package": _SERVER | _SCORING | {"suite"},
}


def _words(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    try:
        words = None if text is None else shlex.split(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error
    if words == []:
        raise click.BadParameter("it is empty")
    return words


def _variables(_context: click.Context, _option: click.Parameter, settings: tuple[str, ...]) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings]
    if not all(name.isidentifier() and equals for name, equals, _ in pairs):
        raise click.BadParameter("write NAME=VALUE; nothing is taken from your own environment")
    return {name: value for name, _, value in pairs}


def _check_combination(context: click.Context) -> None:
    flags = {option.name: option.opts[0] for option in context.command.params}
    given = {name for name in context.params if context.get_parameter_source(name) is ParameterSource.COMMANDLINE}
    if not given & (_MODES.keys() - {"record"}):
        raise click.UsageError("Name a server with --package, --command, --extension, --installed or --bundled-engine.")
    mode = next(name for name in _MODES if name in given)
    for name, needed in _NEEDS.items():
        if name in given and needed not in given:
            raise click.UsageError(f"{flags[name]} needs {flags[needed]}.")
    if "out" in given and mode != "record":
        raise click.UsageError("--out needs --record. For a report, use --junit FILE or --json.")
    if strays := sorted(given - {mode} - _MODES[mode] - _ANYWHERE):
        raise click.UsageError(f"{flags[mode]} does not go with {', '.join(flags[name] for name in strays)}.")


@click.command("suite")
@click.option("--package", metavar="DIR", type=PATH, help="A package, or the folder that --command runs in.")
@click.option(
    "--suite", metavar="FILE", type=click.Path(readable=False), help="Run only this suite. Relative to the package."
)
@click.option("--command", metavar="CMD", callback=_words, help="Run a server in any language; needs no manifest.")
@click.option("--image", metavar="IMAGE", help="The Docker image in which --command runs.")
@click.option("--arg", "args", metavar="WORD", multiple=True, help="One more argument for the server.")
@click.option("--env", metavar="NAME=VALUE", multiple=True, callback=_variables, help="A variable for the server.")
@click.option(
    "--fixture",
    "fixtures",
    metavar="PATH",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A file, folder or repository for the server to work on. It gets a fresh copy.",
)
@click.option(
    "--mount",
    "mounts",
    metavar="DIR",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="Another folder of code or data that --command needs.",
)
@click.option("--record", metavar="INPUTS", type=PATH, help="Write a suite from the answers to these calls.")
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(readable=False),
    help="Where --record writes, in the package.  [default: evals/golden.eval.json]",
)
@click.option("--force", is_flag=True, help="Let --record replace a suite.")
@click.option("--extension", metavar="ID", help="Score an installed extension. Asks first.")
@click.option("--installed", is_flag=True, help="Compare installed extensions with their registries. Asks first.")
@click.option(
    "--threshold",
    metavar="N",
    type=click.IntRange(0, 100),
    default=5,
    show_default=True,
    help="With --installed, exit 1 if a score is more than N below its registry's.",
)
@click.option("--bundled-engine", is_flag=True, help="Score the bundled BaseNative engine's own MCP server.")
@click.option("--min-score", metavar="N", type=click.IntRange(0, 100), default=0, help="Exit 1 below this score.")
@click.option("--junit", metavar="FILE", type=PATH, help="Also write the results as JUnit XML.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON.")
@click.option(
    "--case-timeout",
    metavar="SECONDS",
    type=click.IntRange(1, 600),
    default=30,
    show_default=True,
    help="How long one call may take.",
)
@sandbox_option
@click.pass_context
def command(context: click.Context, /, **options: Any) -> None:
    """Score an MCP server against its tool suites, in a sandbox with no network and no credentials.

    \b
      bn-evals suite --package my-server
      bn-evals suite --package my-server --record inputs.json
      bn-evals suite --command ".venv/bin/mcp-server-time"

    Exits 0 whenever the suites ran, unless --min-score or --threshold is not met.
    """
    _check_combination(context)
    from bnevals_core.cli.suite_actions import SuiteCommand

    context.exit(SuiteCommand(**options).run())
