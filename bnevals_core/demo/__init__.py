"""The demonstration: model-written cases with their references, and recorded answers to them. It is not evidence."""

from pathlib import Path

CASES = Path(__file__).with_name("cases")
FIXTURES = Path(__file__).with_name("fixtures")
RECORDINGS = Path(__file__).with_name("recordings")

MODELS = ("replay:model-written-samples", "replay:granite-350m")
"""Each plays the file of its name in `RECORDINGS`."""
