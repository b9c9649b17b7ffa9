"""`bn-evals sign`: sign a run, and say what publishing it reveals."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bnevals_core.cli.keygen import key_option
from bnevals_core.cli.options import PATH
from bnevals_core.support.text import counted, listed, one_line

if TYPE_CHECKING:
    from bnevals_core.audit.contents import Contents
    from bnevals_core.store.run import Run


@click.command("sign")
@click.argument("folder", metavar="RUN", type=PATH)
@key_option
@click.option("--allow-errors", is_flag=True, help="Sign although some results are errors. `verify` then names each.")
def command(folder: Path, key: Path | None, allow_errors: bool) -> None:
    """Sign the run in the folder RUN, and every file kept in it, so that anyone can check it with `verify`.

    A demonstration cannot be signed. Publishing the folder reveals the whole corpus, hidden variants included.
    """
    from bnevals_core.audit.signature import signed_contents
    from bnevals_core.store.folder import SIGNATURE
    from bnevals_core.support.signing import fingerprint, load_key

    run, contents = signed_contents(folder, key, allow_errors=allow_errors)
    public = load_key(key).public
    lines = [
        f"Signed {counted(len(run.results), 'result')} in {folder / SIGNATURE} with the key {fingerprint(public)}.",
        "Publishing this folder reveals:",
        *(f"- {revealed}" for revealed in _revealed(run, contents)),
        "Give readers your public key by another way than the folder. They check it with:",
        f"bn-evals verify RUN --key {public}",
    ]
    click.echo("\n".join(map(one_line, lines)))


def _revealed(run: Run, contents: Contents) -> Iterator[str]:
    from bnevals_core.audit.reports import unchecked_files

    models, arms = run.manifest.models, run.manifest.arms
    hidden = sum(len(case.get("hidden") or ()) for case in run.cases.values())
    yield (
        f"the whole corpus: {counted(len(run.cases), 'case')}, with their assertions and "
        f"{counted(hidden, 'hidden variant')}, on which later models may then be trained"
    )
    yield "all prompts, replies and tool calls, with any reasoning that a provider returned, and their times"
    yield "each model's options and costs, and every error in its server's words"
    commands = [arm.server.command for arm in arms if arm.server]
    for what, names in (
        ("these addresses", list(dict.fromkeys(model.endpoint for model in models if model.endpoint))),
        ("the text that these arms put before the prompt", [arm.name for arm in arms if arm.preamble]),
        ("the commands of these servers", commands),
        ("these other files", unchecked_files(contents.files)),
    ):
        if names:
            yield f"{what}: {listed(names, 50)}"
