"""Moved."""

from bnevals_core.plugins.assertion import require_assertion_types as require_assertion_types
