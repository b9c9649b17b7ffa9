"""A run: its folder, its journal, and the statistics over it."""
