"""`bn-evals sign`: sign a run, and say what publishing it reveals."""

from pathlib import Path

import click

from bnevals_core.cli.keygen import key_option
from bnevals_core.cli.options import PATH
from bnevals_core.support.text import counted, listed, one_line


@click.command("sign")
@click.argument("folder", metavar="RUN", type=PATH)
@key_option
@click.option("--allow-errors", is_flag=True, help="Sign although some results are errors. `verify` then names each.")
def command(folder: Path, key: Path | None, allow_errors: bool) -> None:
    """Sign the run in the folder RUN, and every file kept in it, so that anyone can check it with `verify`.

    A demonstration cannot be signed. Publishing the folder reveals the whole corpus, hidden variants included.
    """
    from bnevals_core.audit.signature import sign
    from bnevals_core.store.folder import SIGNATURE
    from bnevals_core.support.signing import fingerprint, load_key

    run = sign(folder, key, allow_errors=allow_errors)
    public = load_key(key).public
    hidden = sum(len(case.get("hidden") or ()) for case in run.cases.values())
    addresses = dict.fromkeys(model.endpoint for model in run.manifest.models if model.endpoint)
    lines = [
        f"Signed {counted(len(run.results), 'result')} in {folder / SIGNATURE} with the key {fingerprint(public)}.",
        "Publishing this folder reveals:",
        f"- the whole corpus: {counted(len(run.cases), 'case')}, with their assertions and "
        f"{counted(hidden, 'hidden variant')}, on which later models may then be trained",
        "- all prompts, replies and tool calls, with any reasoning that a provider returned",
        "- each model's options and costs" + (f", and these addresses: {listed(list(addresses))}" if addresses else ""),
        "Give readers your public key by another way than the folder. They check it with:",
        f"bn-evals verify RUN --key {public}",
    ]
    click.echo("\n".join(map(one_line, lines)))
