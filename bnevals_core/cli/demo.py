"""`bn-evals demo`: a whole run on the model-written cases that ship with the package."""

from typing import Any

import click

from bnevals_core import demo
from bnevals_core.cli.progress import say
from bnevals_core.cli.run import execute, given_options
from bnevals_core.cli.run_options import RunCommand, run_options
from bnevals_core.corpus.reading import read_fields
from bnevals_core.plugins.assertion import require_assertion_types
from bnevals_core.support.errors import RefusedError


@click.command("demo", cls=RunCommand)
@click.option("--apps", is_flag=True, help="Show whole apps, in BaseNative beside React. Needs Chromium.")
@run_options
def command(apps: bool, **options: Any) -> None:
    """Show a whole run on model-written cases: 20 templates, or 8 apps. It is a demonstration, not evidence.

    Without --models it needs no key: it replays model-written sample answers, and for templates a recording of a real
    small model. The tool calls and the scoring happen live, in the sandbox. With --models it asks those models.
    It reads a config file only if --config names one.
    """
    options = given_options(options)
    if "corpus" in options or "fixtures" in options:
        raise RefusedError("The demo has its own cases. For yours, use `bn-evals --models ... --corpus DIR`.")
    cases, fixtures = (demo.APP_CASES, demo.APP_FIXTURES) if apps else (demo.CASES, demo.FIXTURES)
    require_assertion_types(map(read_fields, cases.iterdir()))
    if "config" not in options:
        options.setdefault("models", list(demo.APP_MODELS if apps else demo.MODELS))
        if apps and "no_mcp_delta" not in options:
            options.setdefault("arms", list(demo.APP_ARMS))
    if recorded := [model for model in options.get("models", ()) if model in (*demo.MODELS, *demo.APP_MODELS)]:
        _require_recorded(recorded, options, apps=apps)
        provider = recorded[0].partition(":")[0]
        options.setdefault("options", {}).setdefault(provider, {})["folder"] = str(demo.RECORDINGS)
        if not set(recorded).isdisjoint(demo.PLANTED):
            say("The model-written answers have planted mistakes: their figures measure no model and no framework.")
    execute(options | {"corpus": cases, "fixtures": fixtures, "allow_generated": True})


def _require_recorded(recorded: list[str], options: dict[str, Any], *, apps: bool) -> None:
    models, arms = (demo.APP_MODELS, demo.APP_ARMS) if apps else (demo.MODELS, demo.ARMS)
    is_held = {*recorded} <= {*models} and {*options.get("arms", ())} <= {*arms}
    if not is_held or options.get("samples", 1) > 1 or "config" in options:
        raise RefusedError(
            f"{'With' if apps else 'Without'} --apps, the demo holds one sample of {' and '.join(models)} in the arms "
            f"{', '.join(arms)}. For other --arms, --samples or a --config, name live --models."
        )


# The demo has its own cases. It still takes these, so as to say that.
for _option in command.params:
    if isinstance(_option, click.Option) and _option.name in ("corpus", "fixtures", "allow_generated"):
        _option.hidden = True
