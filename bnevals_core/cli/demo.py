"""`bn-evals demo`: a whole run on the model-written cases that ship with the package."""

import json
from typing import Any

import click

from bnevals_core import demo
from bnevals_core.cli.run import execute, given_options
from bnevals_core.cli.run_options import RunCommand, run_options
from bnevals_core.plugins.assertion import require_assertion_types
from bnevals_core.support.errors import RefusedError


@click.command("demo", cls=RunCommand)
@run_options
def command(**options: Any) -> None:
    """Show a whole run on 20 model-written cases. It is a demonstration, not evidence.

    Without --models it needs no key: it replays a recording of a real small model, and a set of model-written sample
    answers. The tool calls and the scoring happen live, in the sandbox. With --models it asks those models.
    It reads a config file only if --config names one.
    """
    options = given_options(options)
    if "corpus" in options or "fixtures" in options:
        raise RefusedError("The demo has its own cases. For yours, use `bn-evals --models ... --corpus DIR`.")
    require_assertion_types(json.loads(file.read_bytes()) for file in demo.CASES.rglob("*.json"))
    if "config" not in options:
        options.setdefault("models", list(demo.MODELS))
    if recorded := [model for model in options.get("models", ()) if model in demo.MODELS]:
        if options.get("samples", 1) > 1 or "config" in options:
            raise RefusedError(
                "The demo's recordings hold one sample, in the built-in arms. "
                "Leave out --samples and --config, or name live --models."
            )
        provider = recorded[0].partition(":")[0]
        options.setdefault("options", {}).setdefault(provider, {})["folder"] = str(demo.RECORDINGS)
    execute(options | {"corpus": demo.CASES, "fixtures": demo.FIXTURES, "allow_generated": True})


# The demo has its own cases. It still takes these, so as to say that.
for _option in command.params:
    if isinstance(_option, click.Option) and _option.name in ("corpus", "fixtures", "allow_generated"):
        _option.hidden = True
