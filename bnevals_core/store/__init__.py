"""A run on disk: its manifest, its cases and its journal."""
