"""Errors, files, text, JSON, URLs and keys: what any layer may use."""
