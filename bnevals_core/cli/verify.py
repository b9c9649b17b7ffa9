"""`bn-evals verify`: check a run's signature, score it again, and say what that does and does not prove."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bnevals_core.cli.options import PATH, dom_option, scorer_options
from bnevals_core.support.errors import BnEvalsError
from bnevals_core.support.text import counted

if TYPE_CHECKING:
    from bnevals_core.audit.verify import Verification

_FAILED = 1


@click.command("verify")
@click.argument("folder", metavar="RUN", type=PATH)
@click.option("--key", metavar="K", help="The public key that must have signed, or a file that holds it.")
@click.option("--allow-unsigned", is_flag=True, help="Accept a run without a signature, if all else holds.")
@click.option("--all", "show_all", is_flag=True, help="List every finding, not only the first of each kind.")
@scorer_options
@dom_option
def command(folder: Path, key: str | None, show_all: bool, **options: Any) -> None:
    """Check the signature of the run in the folder RUN, score every stored reply again and recompute the table.

    It writes nothing into the folder, and installs or loads no engine because the folder names one.

    Exit codes: 0 verified, 1 something does not hold and is named, 2 refused, 3 what could be checked holds, but
    the run is incomplete or had another scorer.
    """
    from bnevals_core.audit.findings import abridged
    from bnevals_core.audit.verify import verify
    from bnevals_core.reports.terminal import print_summary

    found = verify(folder, key, **options)
    if found.run:
        print_summary(found.run, found.summary)
        click.echo()
    sections = ("Does not hold", found.faults, 20), ("Not checked", found.gaps, 20), ("Notes", found.notes, 5)
    for title, findings, shown in sections:
        if findings:
            click.secho(title, bold=True)
            lines = abridged(findings, None if show_all else shown)
            click.echo("".join(f"  {line}\n" for line in lines))
    click.echo("\n".join(_conclusion(found, has_key=key is not None)))
    if not found.verified:
        sys.exit(_FAILED if found.faults else BnEvalsError.exit_code)


def _conclusion(found: Verification, *, has_key: bool) -> Iterator[str]:
    from bnevals_core.support.signing import fingerprint

    if found.faults or not found.summary:
        rest = " All else holds: the table above was recomputed from the replies." if found.run else ""
        yield f"NOT VERIFIED: {counted(len(set(found.faults)), 'finding')}.{rest}"
        return
    stored = sum(arm.scored for arm in found.summary.runs)
    some = f"{found.scored_again:,} of " if found.scored_again < stored else ""
    done = f"{some}{counted(stored, 'stored answer')} scored again, and the table above recomputed"
    if not found.scored_again:
        done = "the table above was recomputed from the stored scores, but no reply was scored again"
    yield f"{'INCOMPLETE, but what could be checked holds' if found.gaps else 'Verified'}: {done}."
    if found.signer:
        whose = "the key that you gave," if has_key else "the key"
        yield f"Signed by {whose} {found.signer} (fingerprint {fingerprint(found.signer)})."
    yield "This cannot prove:"
    yield "- that the replies came from the models named, or that this is the only run that was made"
    if not found.signer:
        yield "- who made the run, or that it is as they left it: it is not signed"
    elif not has_key:
        yield "- who signed: anyone can make a key. Get the publisher's public key from them, and give it as --key"
    if found.summary.errors:
        yield "- that an error was one: a failure whose reply was removed before signing looks the same"
