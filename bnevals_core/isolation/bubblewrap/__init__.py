"""Confinement by bubblewrap."""
