"""Measures whether language models write correct BaseNative.

The public API is listed in `__init__.pyi`. Each name is imported on first use, so importing the package costs nothing.
"""

import re
from importlib import import_module
from pathlib import Path

__version__ = "0.2.0"

_STUB = Path(__file__).with_suffix(".pyi").read_text(encoding="utf-8")
_HOMES = {name: module for module, name in re.findall(r"^from (\S+) import \(?\s*(\w+)", _STUB, re.MULTILINE)}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = import_module(_HOMES[name], __name__)
    globals()[name] = getattr(home, name) if hasattr(home, name) else import_module(f".{name}", home.__name__)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
