"""`bn-evals verify`: check a run's signature, score it again, and say what that does and does not prove."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bnevals_core.cli.options import PATH, dom_option, full_option, scorer_options
from bnevals_core.support.errors import BnEvalsError
from bnevals_core.support.text import counted

if TYPE_CHECKING:
    from bnevals_core.audit.verify import Verification

_FAILED = 1


@click.command("verify")
@click.argument("folder", metavar="RUN", type=PATH)
@click.option("--key", metavar="K", help="The public key that must have signed, or a file that holds it.")
@click.option("--allow-unsigned", is_flag=True, help="Accept a run without a signature, if all else holds.")
@click.option("--allow-packages", is_flag=True, help="Install the npm packages that an arm names as its framework.")
@click.option("--all", "show_all", is_flag=True, help="List every finding, not only the first few.")
@full_option
@scorer_options
@dom_option
def command(folder: Path, key: str | None, show_all: bool, full: bool, **options: Any) -> None:
    """Check the signature of the run in the folder RUN, score every stored reply again and recompute the table.

    It writes nothing into the folder, and installs or loads no engine because the folder names one.

    Exit codes: 0 verified, 1 something does not hold and is named, 2 refused, 3 what could be checked holds, but
    something could not be.
    """
    from bnevals_core.audit.findings import abridged
    from bnevals_core.audit.verify import verify
    from bnevals_core.reports.terminal import print_summary

    found = verify(folder, key, **options)
    click.secho(_verdict(found), bold=True)
    for title, findings in ("Does not hold", found.faults), ("Not checked", found.gaps), ("Notes", found.notes):
        if findings:
            # Beside a table there is room for one of each kind, and notes give way to what bears on the figures.
            beside = 3 if findings is found.notes else len({one.problem for one in findings}) + 1
            most = None if show_all or full else beside if found.run else 30
            click.secho(title, bold=True)
            click.echo("\n".join(f"  {line}" for line in abridged(findings, most)))
    if found.summary and not found.faults:
        click.echo("\n".join(_limits(found, has_key=key is not None)))
    if found.run:
        click.echo()
        print_summary(found.run, found.summary, full=full, advice=False)
    if not found.verified:
        sys.exit(_FAILED if found.faults else BnEvalsError.exit_code)


def _verdict(found: Verification) -> str:
    if found.faults or not found.summary:
        rest = " All else holds: the table below was recomputed from the replies." if found.run else ""
        return f"NOT VERIFIED: {counted(len(set(found.faults)), 'finding')}.{rest}"
    stored = sum(arm.scored for arm in found.summary.runs)
    some = f"{found.scored_again:,} of " if found.scored_again < stored else ""
    done = f"{some}{counted(stored, 'stored answer')} scored again, and the table recomputed"
    return f"{'INCOMPLETE, but what could be checked holds' if found.gaps else 'Verified'}: {done}."


def _limits(found: Verification, *, has_key: bool) -> Iterator[str]:
    from bnevals_core.support.signing import fingerprint

    if not found.signer:
        yield "It is not signed, so this cannot prove who made it, or that it is as they left it."
    elif has_key:
        yield f"Signed by the key that you gave (fingerprint {fingerprint(found.signer)})."
    else:
        yield f"Signed by {found.signer} (fingerprint {fingerprint(found.signer)})."
        yield "Anyone can make a key: get the publisher's from them, and give it as --key."
    yield "Nothing proves that these models gave the replies, or that it was the only run."
    if found.summary and found.summary.errors:
        yield "Nor that an error was one: a failure whose reply was removed looks the same."
