"""A conformance kit for provider plugins. It needs no test framework, no key and no network."""

from bnevals_core.testing.conformance import check_provider
from bnevals_core.testing.loopback import Loopback, Raw

__all__ = ["Loopback", "Raw", "check_provider"]
