"""The demonstration: model-written cases and recorded answers."""
