"""Measures whether language models write correct BaseNative.

The public API is listed in `__init__.pyi`. Each name is imported on first use, so importing the package costs nothing.
"""

import lazy_loader

__version__ = "0.3.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
