"""Confinement by Docker."""
