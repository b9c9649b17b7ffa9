"""Finds the installed plugins and what each offers. A broken one stops only what needs it."""

from __future__ import annotations

import difflib
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import Distribution, EntryPoint, entry_points
from typing import TYPE_CHECKING, Any, Literal, cast, get_args

import pluggy

from bnevals_core.plugins import hookspecs
from bnevals_core.support.errors import PluginError

if TYPE_CHECKING:
    from bnevals_core.plugins.provider import Provider
    from bnevals_core.plugins.rubric import Rubric

Kind = Literal["provider", "assertion", "rubric"]


@dataclass(frozen=True)
class Plugin:
    """One entry point: where it comes from, and what it offers or why it cannot."""

    name: str
    origin: str
    offers: dict[tuple[Kind, str], type[Any]] = field(default_factory=dict)
    error: str | None = None
    version: str = ""
    """Of its distribution."""


@dataclass(frozen=True)
class Flag:
    """An option of a run that belongs to providers. Its words are the `title` and `description` of their field."""

    metavar: str
    help: str
    providers: list[type[Provider]] = field(default_factory=list)


def _known_as(offer: type[Any]) -> tuple[Kind, str]:
    fields = offer.model_fields
    kind: Kind = "rubric" if "rubric" in fields else "assertion"
    tag = "rubric" if kind == "rubric" else "type"
    names = get_args(fields[tag].annotation)
    if len(names) != 1:
        raise TypeError(f'{offer.__name__} needs a field such as {tag}: Literal["its_name"]')
    return kind, names[0]


@cache
def _name_and_version(distribution: Distribution) -> tuple[str, str]:
    metadata = distribution.metadata
    return metadata["Name"], metadata["Version"]


def _load(point: EntryPoint) -> Plugin:
    # Reading the metadata parses a README, so it is done once for all the plugins of a distribution.
    name, version = _name_and_version(point.dist) if point.dist else ("", "")
    origin = f"{name} {version}, {point.value}" if name else point.value
    # A manager each, so that a hook that raises takes down only its own plugin.
    manager = pluggy.PluginManager("bnevals")
    manager.add_hookspecs(hookspecs)
    offers: dict[tuple[Kind, str], type[Any]] = {}
    try:
        manager.register(point.load())
        manager.check_pending()
        for providers in manager.hook.bnevals_providers():
            offers.update({("provider", provider.name): provider for provider in providers})
        for assertions in manager.hook.bnevals_assertions():
            offers.update({_known_as(assertion): assertion for assertion in assertions})
    except (Exception, SystemExit) as error:
        return Plugin(point.name, origin, error=f"{type(error).__name__}: {error}", version=version)
    return Plugin(point.name, origin, offers, version=version)


@cache
def installed() -> tuple[Plugin, ...]:
    """Every plugin. One of ours that is also installed on its own replaces the copy bundled with the core."""
    points = entry_points()
    standalone = points.select(group="bnevals")
    replaced = {(point.name, point.module) for point in standalone}
    bundled = [
        point
        for point in points.select(group="bnevals.bundled")
        if (point.name, point.module.rpartition(".")[2]) not in replaced
    ]
    return tuple(_load(point) for point in [*standalone, *bundled])


@cache
def claims() -> dict[tuple[Kind, str], list[Plugin]]:
    """The plugins that claim each name. More than one is an error, so an offer that `yields` gives way to others."""
    found: dict[tuple[Kind, str], list[Plugin]] = {}
    for plugin in installed():
        for key in plugin.offers:
            found.setdefault(key, []).append(plugin)
    return {
        key: [owner for owner in owners if getattr(owner.offers[key], "yields", False) is not True] or owners
        for key, owners in found.items()
    }


def names(kind: Kind) -> list[str]:
    """The names on offer of one kind."""
    return sorted(name for its_kind, name in claims() if its_kind == kind)


def _find(kind: Kind, name: str) -> type[Any]:
    owners = claims().get((kind, name), [])
    if len(owners) == 1:
        return owners[0].offers[kind, name]
    noun = "assertion type" if kind == "assertion" else kind
    if owners:
        rivals = " and ".join(f"{owner.name} ({owner.origin})" for owner in owners)
        raise PluginError(f"The {noun} {name!r} is claimed by the plugins {rivals}. Uninstall one.")
    close = difflib.get_close_matches(name, names(kind), n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"Installed: {', '.join(names(kind)) or 'none'}."
    broken = "".join(f" The plugin {plugin.name} is broken ({plugin.error})." for plugin in installed() if plugin.error)
    raise PluginError(f"Unknown {noun} {name!r}. {hint}{broken}")


def provider(name: str) -> type[Provider]:
    """The provider class called `name`."""
    return cast("type[Provider]", _find("provider", name))


def providers() -> list[type[Provider]]:
    """Every provider whose name only one plugin claims."""
    return [provider(name) for name in names("provider") if len(claims()["provider", name]) == 1]


def flags() -> dict[str, Flag]:
    """The options of a run that providers add through `run_options`, by names such as `num_ctx`."""
    found: dict[str, Flag] = {}
    for taker in providers():
        for name, option in taker.run_options.items():
            about = taker.Options.model_fields.get(option)
            metavar, text = (about.title, about.description) if about else (None, None)
            flag = found.setdefault(name, Flag(metavar or "VALUE", text or f"Sets {taker.name}.{option}."))
            flag.providers.append(taker)
    return found


def assertion(name: str) -> type[Any]:
    """The subclass of `Assertion` called `name`."""
    return _find("assertion", name)


def rubric(name: str) -> type[Rubric]:
    """The tool-suite rubric called `name`."""
    return cast("type[Rubric]", _find("rubric", name))
