"""`bn-evals registry`: build a signed index of scored packages, or pin one."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bnevals_core.cli.keygen import key_option
from bnevals_core.cli.options import sandbox_option
from bnevals_core.support.text import one_line

if TYPE_CHECKING:
    from bnevals_core.suites.registry.build import Outcome


@click.group("registry")
def command() -> None:
    """Build or pin an index of scored packages."""


def _tell(outcome: Outcome) -> None:
    if outcome.error:
        click.echo(one_line(f"skipped {outcome.path}: {outcome.error.code}: {outcome.error.message}"), err=True)
    else:
        quality = "no eval suites" if outcome.score is None else f"quality {outcome.score}/100"
        click.echo(one_line(f"{outcome.name}: {quality}"))


@command.command()
@click.argument("packages", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    default="registry",
    show_default=True,
    help="The folder to publish.",
)
@key_option
@click.option("--sequence", metavar="N", type=click.IntRange(1, 2**53), help="[default: one more than that in --out]")
@sandbox_option
def build(packages: Path, out: Path, key: Path | None, sequence: int | None, sandbox: str | None) -> None:
    """Score the signed packages in DIR and write a static registry. Exits 1 if any had to be skipped."""
    from bnevals_core.suites.registry.build import Builder
    from bnevals_core.support.signing import load_key

    root_key = load_key(key)
    builder = Builder(out, root_key, sandbox, sequence)
    outcomes = builder.build(packages, _tell)
    skipped = sum(outcome.error is not None for outcome in outcomes)
    listed = len(outcomes) - skipped
    click.echo(f"wrote {out / 'index.json'}: sequence {builder.sequence}, {listed} listed, {skipped} skipped")
    click.echo(f"root key {root_key.public}")
    if skipped:
        raise click.exceptions.Exit(1)


@command.command()
@click.argument("name")
@click.argument("location", metavar="PATH|URL")
@click.option("--root-key", metavar="KEY|FILE", required=True, help="The registry's public key, from its owner.")
def add(name: str, location: str, root_key: str) -> None:
    """Check a registry's index against its root key, and pin both."""
    from bnevals_core.suites.registry.client import add_registry
    from bnevals_core.support.signing import fingerprint, read_public_key

    index = add_registry(name, location, read_public_key(root_key))
    about = f"sequence {index.sequence}, {len(index.extensions)} extension(s), root key {fingerprint(index.root_key)}"
    click.echo(f"added {name}: {about}")


@command.command("list")
def list_registries() -> None:
    """List the pinned registries."""
    from bnevals_core.suites.display import table
    from bnevals_core.suites.registry.client import Pins
    from bnevals_core.support.signing import fingerprint

    rows = [
        (name, f"sequence {pin.sequence}", f"root key {fingerprint(pin.root_key)}", pin.location)
        for name, pin in Pins.read().registries.items()
    ]
    click.echo(table(rows) if rows else "No registry has been added.")


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Forget a registry. What was installed from it stays."""
    from bnevals_core.suites.registry.client import remove_registry

    remove_registry(name)
    click.echo(f"removed {name}")
