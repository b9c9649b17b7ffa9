"""A conformance kit for provider plugins. It needs no test framework, no key and no network."""

from bnevals_core.testing.conformance import check_provider
from bnevals_core.testing.loopback import HANG_UP, Loopback, Raw, Streamed

__all__ = ["HANG_UP", "Loopback", "Raw", "Streamed", "check_provider"]
