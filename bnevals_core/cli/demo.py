"""`bn-evals demo`: a whole run on the model-written cases that ship with the package."""

import json
from typing import Any

import click

from bnevals_core import demo
from bnevals_core.cli.run import execute
from bnevals_core.cli.run_options import run_options
from bnevals_core.corpus.needs import require_assertion_types
from bnevals_core.support.errors import RefusedError


@click.command("demo")
@run_options
def command(**options: Any) -> None:
    """Show a whole run on 20 model-written cases. It is a demonstration, not evidence.

    Without --models it needs no key: it replays a recording of a real small model, and a set of model-written sample
    answers. The tool calls and the scoring happen live, in the sandbox. With --models it asks those models.
    """
    if options["corpus"] or options["fixtures"]:
        raise RefusedError("The demo has its own cases. For yours, use `bn-evals --models ... --corpus DIR`.")
    require_assertion_types(json.loads(file.read_bytes()) for file in demo.CASES.rglob("*.json"))
    models = options["models"] or list(demo.MODELS)
    if not set(models).isdisjoint(demo.MODELS):
        if (options["samples"] or 1) > 1:
            raise RefusedError("The demo's recordings hold one sample. Leave out --samples, or name live --models.")
        options["options"].setdefault("replay", {})["folder"] = str(demo.RECORDINGS)
    options.update(models=models, corpus=demo.CASES, fixtures=demo.FIXTURES, allow_generated=True)
    execute(**options)
