"""`bn-evals extension`: scaffold, sign and install MCP server packages."""

import os
import shlex
from pathlib import Path

import click

from bnevals_core.cli.keygen import command as keygen
from bnevals_core.cli.keygen import key_option
from bnevals_core.cli.options import PATH
from bnevals_core.support.text import inert, one_line

_publisher_key_option = click.option(
    "--publisher-key", metavar="KEY|FILE", help="The public key that must have signed the package."
)


def _say(text: str, *, err: bool = False) -> None:
    click.echo(one_line(text), err=err)


@click.group("extension")
def command() -> None:
    """Scaffold, sign and install MCP server packages."""


command.add_command(keygen)


@command.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--publisher", metavar="P", help="Who will sign it.")
def new(folder: Path, publisher: str | None) -> None:
    """Make a package whose server has an `echo` tool."""
    from bnevals_core.suites.packages.package import scaffold

    scaffold(folder, publisher)
    quoted = inert(shlex.quote(str(folder)))
    _say(f"Made {folder}. It has no suite yet. Next:")
    click.echo(f"  bn-evals suite --package {quoted} --record inputs.json")
    if publisher:
        click.echo(f"  bn-evals extension sign {quoted}")
    click.echo("where inputs.json lists the calls to record:")
    click.echo('  {"format": 1, "name": "a", "cases": [{"name": "echoes", "tool": "echo", "input": {"text": "hi"}}]}')


@command.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@key_option
def sign(folder: Path, key: Path | None) -> None:
    """Sign a package's manifest, code and suites."""
    from bnevals_core.suites.packages.package import sign_package
    from bnevals_core.support.signing import load_key

    sign_package(folder, load_key(key))


@command.command()
@click.argument("path", metavar="DIR|ARCHIVE", type=click.Path(exists=True, path_type=Path))
@_publisher_key_option
def verify(path: Path, publisher_key: str | None) -> None:
    """Check a package's signature. Exits 1 if it has none or a bad one."""
    from bnevals_core.suites.errors import EvalError
    from bnevals_core.suites.packages.package import MANIFEST_ONLY, Package
    from bnevals_core.support.signing import read_public_key

    trusted = None if publisher_key is None else read_public_key(publisher_key)
    package = Package.load(path)
    manifest = package.manifest
    try:
        package.verify(trusted, must_be_signed=True)
    except EvalError as error:
        _say(f"not verified: {error}", err=True)
        raise click.exceptions.Exit(1) from error
    _say(f"{manifest.id} {manifest.version} is signed by {manifest.publisher}")
    _say("the signature covers the manifest, the code and the suites" if package.signs_files else MANIFEST_ONLY)
    if trusted is None:
        _say("the key is the package's own, which proves no identity; compare it with --publisher-key")


@command.command()
@click.argument("source", metavar="DIR|ARCHIVE|ID[@VERSION]")
@click.option("--registry", metavar="NAME", help="The registry to install from.  [default: the one that has it]")
@_publisher_key_option
def install(source: str, registry: str | None, publisher_key: str | None) -> None:
    """Keep a checked copy of a package. Nothing is run."""
    from bnevals_core.suites.packages import installs
    from bnevals_core.suites.packages.package import MANIFEST_ONLY, Package
    from bnevals_core.suites.registry.client import download
    from bnevals_core.support.signing import read_public_key

    trusted = None if publisher_key is None else read_public_key(publisher_key)
    is_local = registry is None and os.path.lexists(source)
    package, origin = (Package.load(Path(source)), None) if is_local else download(source, registry)
    record = installs.install(package, publisher_key=trusted, origin=origin)
    signer = f"signed by {record.publisher}" if record.publisher else "not signed"
    _say(f"installed {record.id} {record.version} from {origin.registry if origin else Path(source)}, {signer}")
    if record.publisher and not package.signs_files and origin is None:
        _say(f"note: {MANIFEST_ONLY}")


@command.command("list")
@click.option("--available", is_flag=True, help="List what the registries offer instead.")
def list_extensions(available: bool) -> None:
    """List installed extensions, each with the score that its registry measured."""
    from bnevals_core.suites.display import table
    from bnevals_core.suites.installed import available_rows, installed_rows

    rows, problems = available_rows() if available else installed_rows()
    for problem in problems:
        _say(problem, err=True)
    click.echo(table(rows) if rows else f"No extension is {'on offer' if available else 'installed'}.")
    if problems:
        raise click.exceptions.Exit(2)


@command.command()
@click.argument("extension_id", metavar="ID")
def remove(extension_id: str) -> None:
    """Delete an installed extension."""
    from bnevals_core.suites.packages import installs

    record = installs.remove(extension_id)
    _say(f"removed {record.id} {record.version}")
