"""The owner's cases: their format, their loading and the checks on them."""
