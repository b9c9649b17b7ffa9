"""The command that makes a signing key and the option that names one, for runs, packages and registries alike."""

from pathlib import Path

import click

from bnevals_core.cli.options import PATH

key_option = click.option("--key", metavar="FILE", type=PATH, help="The signing key.  [default: the one keygen made]")


@click.command("keygen")
@click.option("--out", metavar="FILE", type=PATH, help="Where to keep it.  [default: signing-key in the data folder]")
@click.option("--force", is_flag=True, help="Replace a key that is there.")
def command(out: Path | None, force: bool) -> None:
    """Make an Ed25519 signing key, and print its public half."""
    from bnevals_core.support.signing import default_key_path, fingerprint, generate_key

    path = out or default_key_path()
    key = generate_key(path, force=force)
    click.echo(f"Wrote {path}; keep it private. Its fingerprint is {fingerprint(key.public)}. Public key:", err=True)
    click.echo(key.public)
