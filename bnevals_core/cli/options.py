"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from bnevals_core.model.score import Dom
    from bnevals_core.scoring.scorer import Scorer

Command = TypeVar("Command", bound=Callable[..., Any])

# A plain `Path` would not complete in the shell. What is wrong with a path is for its reader to say.
PATH = click.Path(path_type=Path, readable=False)

sandbox_option = click.option(
    "--sandbox",
    type=click.Choice(["docker", "bubblewrap", "bwrap"]),
    help="How to confine. Also BNEVALS_SANDBOX.  [default: docker if an engine answers, else bubblewrap]",
)
_isolation_option = click.option(
    "--isolation",
    type=click.Choice(["realm", "container"]),
    default="realm",
    show_default=True,
    help="What each case gets afresh.",
)
_engine_option = click.option(
    "--engine",
    metavar="bundled|npm:VERSION|PATH",
    help="The BaseNative to score with.  [default: the official packages in ./node_modules, else bundled]",
)
dom_option = click.option(
    "--dom",
    type=click.Choice(["auto", "browser"]),
    default="auto",
    show_default=True,
    help="Start Chromium only for what needs it, or score everything there. The verdicts are the same.",
)

fixtures_option = click.option(
    "--fixtures",
    metavar="DIR",
    type=PATH,
    help="Right answers to the cases.  [default: fixtures, beside the corpus]",
)
allow_generated_option = click.option(
    "--allow-generated", is_flag=True, help="Accept model-written cases, as a demonstration."
)
out_option = click.option(
    "--out",
    metavar="FILE",
    type=PATH,
    multiple=True,
    help="Write a report: .md, .json, .html, .csv or .xml (JUnit). Repeatable.",
)
full_option = click.option("--full", is_flag=True, help="Print every table, not only what fits one screen.")
open_option = click.option("--open", "open_page", is_flag=True, help="Open the results page in the browser.")
reveal_hidden_option = click.option(
    "--reveal-hidden", is_flag=True, help="Let reports show the data, expectations and output of hidden variants."
)


def report_options(command: Command) -> Command:
    """Add `full`, `open_page` and `reveal_hidden`."""
    return full_option(open_option(reveal_hidden_option(command)))


def scorer_options(command: Command) -> Command:
    """Add `sandbox`, `isolation` and `engine`, the arguments of `Scorer`."""
    return sandbox_option(_isolation_option(_engine_option(command)))


def start_scorer(dom: "Dom" = "auto", screenshots: bool = False, **arguments: Any) -> "Scorer":
    """A `Scorer` whose container starts while the scorer's own libraries load, which takes about as long."""
    from bnevals_core.isolation.sandbox import Sandbox

    sandbox = Sandbox(**arguments)

    from bnevals_core.scoring.scorer import Scorer

    return Scorer(sandbox, dom=dom, screenshots=screenshots)
