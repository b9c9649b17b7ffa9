"""Names this installation's scorer and report code. What a run stores must come out alike only under the same ones."""

import hashlib
import inspect
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from bnevals_core.isolation.sources import SOURCES, read_code
from bnevals_core.isolation.trees import walk
from bnevals_core.model.identity import PluginInfo, ScorerInfo
from bnevals_core.plugins import loader
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.store.run import Manifest
from bnevals_core.support.files import digest

_CORE = Path(__file__).parent.parent
# Whole layers, and all that they import, so that a new module is covered. Too much here costs only a scoring again.
_SCORING = ("generation", "isolation", "model", "plugins", "scoring", "store", "support", "toolsets", "runs/scoring.py")
_BUILT_IN_ARMS = "runs/arms.py"
_JAVASCRIPT = ("worker", "build", "frameworks", "engine/runtime/shared")
_REPORTS = (*_SCORING, "stats", "reports")


def scorer_info(scorer: Scorer, cases: Mapping[str, Any], earlier: Manifest | None = None) -> ScorerInfo:
    """What `scorer` scores these cases with, given as plain data by id.

    The browser is asked for its version only if one has given verdicts in the run `earlier`.
    """
    before = earlier.scorer if earlier else None
    browser = before.browser if before else None
    types = set(_types([[case.get("assertions"), case.get("steps"), case.get("hidden")] for case in cases.values()]))
    return ScorerInfo(
        digest=_own_digest(),
        plugins={
            plugin.name: PluginInfo(version=plugin.version, digest=_plugin_digest(plugin))
            for plugin in sorted(loader.installed(), key=lambda plugin: plugin.name)
            if any(("assertion", name) in plugin.offers for name in types)
        },
        dom=scorer.dom,
        browser=browser and (scorer.browser_version() or browser),
        screenshots=scorer.screenshots or bool(before and before.screenshots),
        follows_another=bool(earlier) and (not before or before.follows_another or before.digest != _own_digest()),
    )


@cache
def report_code() -> str:
    """A digest of all the code, styles and templates that go into a report."""
    return _hash([*_python(_CORE / name for name in _REPORTS), *_files(_CORE / "reports/assets")])


def differences(theirs: ScorerInfo, ours: ScorerInfo) -> list[str]:
    """How two scorers differ, in words. The choice of DOM changes no verdict, and nor does an unused browser."""
    found = ["bn-evals' own scoring code"] if theirs.digest != ours.digest else []
    for name in sorted({*theirs.plugins, *ours.plugins}):
        if (was := theirs.plugins.get(name)) != (now := ours.plugins.get(name)):
            versions = [plugin.version if plugin else "none" for plugin in (was, now)]
            change = "its code" if versions[0] == versions[1] else " and ".join(versions)
            found.append(f"the plugin {name} ({change})")
    if theirs.browser and ours.browser and theirs.browser != ours.browser:
        found.append(f"the browser ({theirs.browser} and {ours.browser})")
    return found


def changes_since(old: ScorerInfo | None, new: ScorerInfo) -> list[str]:
    """The `differences` from a run's earlier scorer. A plugin that only one side uses came or went with a case."""
    if not old:
        return ["the release"]
    plugins = {name: new.plugins.get(name, plugin) for name, plugin in old.plugins.items()}
    return differences(old, new.model_copy(update={"plugins": plugins}))


def _types(data: list[Any]) -> Iterator[str]:
    """Every `type` at any depth, since a plugin may nest assertions under any name."""
    while data:
        if isinstance(item := data.pop(), list):
            data += item
        elif isinstance(item, dict):
            data += item.values()
            if isinstance(item.get("type"), str):
                yield item["type"]


def _hash(files: Iterable[Path], more: Iterable[bytes] = ()) -> str:
    """The same wherever the files lie, and whatever line endings a checkout gave them."""
    contents = [*map(Path.read_bytes, files), *more]
    return digest(sorted(hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest() for content in contents))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    entries = (entry for _, entry in walk(path, "", skip=["__pycache__"]))
    return [Path(entry.path) for entry in entries if entry.is_file() and not entry.name.startswith(".")]


def _python(paths: Iterable[Path]) -> list[Path]:
    return [file for path in paths for file in _files(path) if file.suffix == ".py"]


@cache
def _own_digest() -> str:
    python = _python(_CORE / name for name in (*_SCORING, _BUILT_IN_ARMS))
    javascript = [content for name in _JAVASCRIPT for content in read_code(SOURCES / name, name).values()]
    return _hash([*python, SOURCES / "package-lock.json"], javascript)


def _plugin_digest(plugin: loader.Plugin) -> str:
    """Of the modules that define its assertion types, each with the whole package that it belongs to."""
    roots = set()
    for (kind, _), offer in plugin.offers.items():
        for base in offer.__mro__ if kind == "assertion" else ():
            if base.__module__.partition(".")[0] not in ("bnevals_core", "pydantic", "abc", "builtins", "typing"):
                root = Path(inspect.getfile(base))
                while (root.parent / "__init__.py").is_file():
                    root = root.parent
                roots.add(root)
    return _hash(_python(filter(Path.exists, roots)))
