"""The tools that an arm can offer a model."""
