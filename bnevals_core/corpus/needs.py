"""Whether this installation has the plugins that some finished cases need."""

from collections.abc import Iterable, Iterator

from bnevals_core.plugins import loader
from bnevals_core.support.errors import PluginError
from bnevals_core.support.text import excerpt


def require_assertion_types(cases: Iterable[object]) -> None:
    """Refuse in one line, where validating would give a line for each assertion. The cases are plain data."""
    if missing := sorted(set(_types(list(cases))) - set(loader.names("assertion"))):
        raise PluginError(
            f"These cases need assertion types that no working plugin offers: {excerpt(', '.join(missing))}. "
            "Install their plugins. `bn-evals plugins` lists those that you have."
        )


def _types(cases: list[object]) -> Iterator[str]:
    waiting = [(case, False) for case in cases]
    while waiting:
        data, is_assertion = waiting.pop()
        if isinstance(data, list):
            waiting += [(item, is_assertion) for item in data]
        elif isinstance(data, dict):
            if is_assertion and isinstance(data.get("type"), str):
                yield data["type"]
            waiting += [(data.get(name), name != "hidden") for name in ("assertions", "then", "hidden")]
