"""A conformance kit for provider plugins. It needs no test framework, no key and no network."""

from bnevals_core.testing.conformance import check_provider

__all__ = ["check_provider"]
