"""`bn-evals plugins`."""

import sys

import click

from bnevals_core.support.text import inert


@click.command("plugins")
def command() -> None:
    """List the installed plugins, where each comes from and what it offers.

    Exits 1 if one is broken or two claim the same name.
    """
    from bnevals_core.plugins import loader

    for plugin in loader.installed():
        click.echo(inert(f"{plugin.name}  ({plugin.origin})"))
        if plugin.error:
            click.echo(inert(f"    BROKEN: {plugin.error}"))
        for kind in dict.fromkeys(kind for kind, _ in plugin.offers):
            names = ", ".join(name for its_kind, name in plugin.offers if its_kind == kind)
            click.echo(inert(f"    {kind}s: {names}"))
    clashes = {key: owners for key, owners in loader.claims().items() if len(owners) > 1}
    for (kind, name), owners in clashes.items():
        rivals = " and ".join(owner.name for owner in owners)
        click.echo(inert(f"ERROR: the {kind} {name!r} is claimed by {rivals}. Uninstall one."))
    if not loader.installed():
        click.echo("No plugins are installed.")
    if clashes or any(plugin.error for plugin in loader.installed()):
        sys.exit(1)
