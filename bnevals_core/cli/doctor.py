"""`bn-evals doctor`: check that this machine can do a run."""

import sys
from itertools import chain

import click

from bnevals_core.audit import doctor
from bnevals_core.cli.options import Command, scorer_options
from bnevals_core.model.sandboxes import Isolation
from bnevals_core.support.text import inert

_COLOURS = {"ok": "green", "note": "yellow", "FAIL": "red"}


def _server_options(command: Command) -> Command:
    for name, flag in doctor.server_flags().items():
        command = click.option(f"--{name.replace('_', '-')}", metavar=flag.metavar, help=flag.help)(command)
    return command


@click.command()
@scorer_options
@_server_options
def command(sandbox: str | None, isolation: Isolation, engine: str | None, **urls: str | None) -> None:
    """Check the sandbox, the engine, the browser, keys, local servers and plugins. Exits 1 if something needs mending.

    With --engine, also list where that engine and the bundled one disagree. No cloud service is contacted.
    """
    failed = False
    for finding in chain(
        doctor.check_scoring(sandbox, isolation, engine),
        doctor.check_keys(),
        doctor.check_servers({name: url for name, url in urls.items() if url}),
        doctor.check_plugins(),
    ):
        status = click.style(f"{finding.status:<4}", fg=_COLOURS[finding.status])
        text = inert(finding.text).replace("\n", "\n" + " " * 8)
        click.echo(f"{status}  {inert(finding.subject):<17} {text}")
        failed = failed or finding.status == "FAIL"
    sys.exit(1 if failed else 0)
