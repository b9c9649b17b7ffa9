"""Moved."""

from bnevals_core.corpus.corpus import failing_references as failing_references
