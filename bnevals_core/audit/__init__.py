"""Checks of what cannot be taken on trust: a run folder from anyone, and this machine."""
