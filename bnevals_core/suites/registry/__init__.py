"""Signed static indexes of scored packages."""
