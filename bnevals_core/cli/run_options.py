"""The options of `bn-evals run`, which `demo` shares. Nearly all are named as the fields of `Plan`."""

import json
import re
from contextlib import suppress
from typing import Any

import click

from bnevals_core.cli.options import (
    PATH,
    Command,
    allow_generated_option,
    dom_option,
    fixtures_option,
    out_option,
    report_options,
    scorer_options,
)


def _listed(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    # An empty value is most often a shell variable that was never set.
    if not all(value.replace(",", "").strip() for value in values):
        raise click.BadParameter("it is empty. Name something, or leave the flag out")
    return [item.strip() for value in values for item in value.split(",") if item.strip()]


def _parts(pattern: str, value: str, parameter: click.Parameter) -> tuple[str, ...]:
    found = re.fullmatch(pattern, value, re.S)
    if not found:
        # The value is not repeated, since it may hold a credential.
        raise click.BadParameter(f"write it as {parameter.metavar}")
    return found.groups()


def _shard(_: click.Context, parameter: click.Parameter, value: str | None) -> tuple[str, ...] | None:
    return None if value is None else _parts(r"(\d+)/(\d+)", value, parameter)


def _options(_: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    options: dict[str, dict[str, Any]] = {}
    for provider, field, text in (_parts(r"([^.=]+)\.([^=]+)=(.*)", value, parameter) for value in values):
        options.setdefault(provider, {})[field] = text
        # The provider's model reads numbers and booleans out of text by itself.
        if text.startswith(("{", "[")) or text == "null":
            with suppress(ValueError):
                options[provider][field] = json.loads(text)
    return options


def _prices(_: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, list[str]]:
    prices = (_parts(r"(.+)=([\d.]+(?:,[\d.]+){1,3})", value, parameter) for value in values)
    return {model: rates.split(",") for model, rates in prices}


def _limits(_: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    limits: dict[str, str] = {}
    for arm, limit in (_parts(r"(?:(.+)=)?(.+)", value, parameter) for value in values):
        if (arm or "*") in limits:
            raise click.BadParameter(f"it sets two gates for {arm or 'every arm'}. Keep one")
        limits[arm or "*"] = limit
    return limits


def _option(flag: str, metavar: str, text: str, name: str | None = None, **settings: Any) -> Any:
    return click.option(*filter(None, (flag, name)), metavar=metavar, help=text, **settings)


_LIST: dict[str, Any] = {"multiple": True, "callback": _listed}
_LIMITS: dict[str, Any] = {"multiple": True, "callback": _limits}
_OPTIONS = [
    _option("--models", "PROVIDER:MODEL,...", "The models to ask. MODEL@URL gives one a server of its own.", **_LIST),
    out_option,
    report_options,
    _option(
        "--arms",
        "NAME,...",
        "Of plain, tools, checkers, reference, the controls react, vue and vanilla, and the config's. "
        "The first that is no control is the baseline.  [default: plain,tools]",
        **_LIST,
    ),
    click.option("--no-mcp-delta", is_flag=True, help="Ask only without tools: short for --arms plain."),
    _option("--config", "FILE", "Options, models and arms, in TOML.", type=PATH),
    click.option("--config-schema", is_flag=True, help="Print the JSON Schema of that file, and ask nothing."),
    _option("--corpus", "DIR", "The cases.  [default: prompts]", type=PATH),
    fixtures_option,
    allow_generated_option,
    click.option("--kind", type=click.Choice(["template", "app"]), help="Only cases of this kind."),
    _option("--tier", "T", "Only these tiers. Repeatable.", "tiers", **_LIST),
    _option("--case", "GLOB", "Only cases whose id matches. Repeatable.", "cases", multiple=True),
    _option("--shard", "I/N", "Only the I-th of N shares of the cases; `merge` joins them.", callback=_shard),
    _option("--samples", "K", "How often to ask each case.  [default: 1]", type=int),
    _option("--max-tool-rounds", "N", "Rounds of tool calls before a case fails.  [default: 8]", type=int),
    _option("--max-tokens", "N", "The longest reply, reasoning included.  [default: 16000]", type=int),
    _option("--temperature", "T", "Sent only if given.", type=float),
    _option("--seed", "N", "Sent only if given, plus the sample's number.", type=int),
    _option(
        "--option", "PROVIDER.FIELD=VALUE", "A provider's own option.", "options", multiple=True, callback=_options
    ),
    _option("--concurrency", "N", "The most requests at once, per model.  [default: the provider's]", type=int),
    _option("--timeout", "SECONDS", "The longest silence of a reply.  [default: 600]", type=float),
    _option("--retries", "N", "How often to ask again after an outage or a rate limit.  [default: 5]", type=int),
    _option("--run-dir", "DIR", "Keep the run here, and reuse what it holds.  [default: under .bn-evals]", type=PATH),
    _option("--max-cost", "USD", "Stop once the run has cost this much.", type=float),
    _option(
        "--price",
        "MODEL=IN,OUT",
        "Dollars per million tokens. Those for cache reads and writes may follow.",
        "prices",
        multiple=True,
        callback=_prices,
    ),
    _option("--min-pass-rate", "[ARM=]R", "Exit 1 if a model's rate is under R, from 0 to 1. Repeatable.", **_LIMITS),
    _option("--min-lift", "[ARM=]L", "Exit 1 if a model's lift is under L, from -1 to 1. Repeatable.", **_LIMITS),
    _option("--must-help", "ARM,...", "Exit 1 unless the verdict on that arm is `helps`, for every model.", **_LIST),
    click.option("--dry-run", is_flag=True, help="Show the prompts, the requests and the cost, and ask nothing."),
    scorer_options,
    dom_option,
    click.option("--screenshots", is_flag=True, help="Keep a picture of each answer's last state. Needs Chromium."),
]


class RunCommand(click.Command):
    """A command that also takes the flags that providers add, such as the address of a server.

    Loading the plugins would hold up the sandbox's start, so those flags are left for `provider_flags` to read.
    """

    allow_extra_args = ignore_unknown_options = True

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        _with_provider_flags(self).format_options(ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        return _with_provider_flags(self).shell_complete(ctx, incomplete)


def _with_provider_flags(command: click.Command) -> click.Command:
    from bnevals_core.plugins import loader

    names = {parameter.name for parameter in command.params}
    flags = [
        click.Option([f"--{name.replace('_', '-')}"], metavar=flag.metavar, help=flag.help)
        for name, flag in loader.flags().items()
        if name not in names
    ]
    return click.Command(command.name, params=[*command.params, *flags])


def provider_flags() -> dict[str, Any]:
    """The values of those that the current `RunCommand` was given. Any other word that it left is a usage error."""
    ctx = click.get_current_context()
    if not ctx.args:
        return {}
    parsed = _with_provider_flags(ctx.command).make_context(ctx.info_name, list(ctx.args), ctx.parent)
    return {name: value for name, value in parsed.params.items() if name not in ctx.params and value is not None}


def run_options(command: Command) -> Command:
    """Add every option of a run. `cli.run.given_options` picks those that the user gave."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
