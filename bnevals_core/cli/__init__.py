"""The command line. Each command lives in a module of its own, imported only when it is used."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

import click

from bnevals_core import __version__
from bnevals_core.support.errors import BnEvalsError
from bnevals_core.support.text import inert

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

INTERRUPTED = 130

# The summaries stand here so that --help imports no command. Each module has a `command`.
COMMANDS = {
    "run": "Ask models every case, in each arm (the default).",
    "demo": "Print a leaderboard from recorded answers; needs no key.",
    "score": "Score templates or replies that you already have.",
    "corpus": "Write and check cases.",
    "report": "Rebuild a run's reports, offline.",
    "rescore": "Score a run's replies against other cases or another engine.",
    "compare": "List what changed between two runs.",
    "history": "Follow rates and lifts across runs.",
    "power": "Say how many cases and samples a lift needs.",
    "merge": "Join shards, or runs of other models or arms.",
    "keygen": "Make a signing key.",
    "sign": "Sign a run for publishing.",
    "verify": "Check a run's signature and score it again.",
    "suite": "Score an MCP server against its tool suites.",
    "extension": "Scaffold, sign and install MCP server packages.",
    "registry": "Build or pin an index of scored packages.",
    "doctor": "Check the sandbox, the engine, the browser, keys and Ollama.",
    "plugins": "List the installed plugins.",
}


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0].startswith("-") and args[0] not in ("-h", "--help", "--version"):
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        if not incomplete.startswith("-"):
            return [CompletionItem(name, help=text) for name, text in COMMANDS.items() if name.startswith(incomplete)]
        run: click.Command = import_module(f"{__name__}.run").command
        options = run.shell_complete(click.Context(run, parent=ctx), incomplete)
        return list({item.value: item for item in [*options, *super().shell_complete(ctx, incomplete)]}.values())

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            _stop("interrupted", INTERRUPTED)
        except BnEvalsError as error:
            _stop(str(error), error.exit_code)
        except BrokenPipeError:
            # The reader has what it wanted, as `head` does. Python would complain again when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(0)
        except OSError as error:
            _stop(str(error), BnEvalsError.exit_code)


def _stop(message: str, code: int) -> NoReturn:
    click.echo(f"bn-evals: {inert(message)}", err=True)
    sys.exit(code)


@click.group(cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="bn-evals %(version)s")
def program() -> None:
    """Measure whether language models write correct BaseNative, and how much its MCP tools help.

    \b
      bn-evals demo
      bn-evals --models provider:model,... [--out FILE]... [--no-mcp-delta] [--ollama-url URL]
      bn-evals run        (with the models in ./bn-evals.toml)

    `bn-evals run --help` lists every option of a run.
    """
    # The library only logs its slow first steps, such as building the sandbox. The command line shows them.
    log = logging.getLogger("bnevals_core")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)


def _tune_process() -> None:
    """Savings that suit a process of our own, and that the library must not impose on its host."""
    # Nearly all that a run allocates is kept, so frequent collections would only walk it again and again.
    # The first comes later still, since starting makes about 200,000 objects and no garbage to speak of.
    gc.set_threshold(300_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))
    atexit.register(gc.freeze)


def main() -> None:
    """Run the command line."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # A shell starts a background job deaf to SIGINT, and a run that spends money must always be stoppable.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # A CI system's SIGTERM and a closed terminal get the same tidy stop as Ctrl-C, unless nohup said to go on.
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    _tune_process()
    program(prog_name="bn-evals")
