"""The demonstration: model-written cases with their references, and recorded answers to them. It is not evidence."""

from pathlib import Path

CASES = Path(__file__).with_name("cases")
FIXTURES = Path(__file__).with_name("fixtures")
RECORDINGS = Path(__file__).with_name("recordings")

MODELS = ("replay:model-written-samples", "replay:granite-350m")
"""Each plays the file of its name in `RECORDINGS`."""
ARMS = ("plain", "tools", "checkers", "reference")

APP_CASES = Path(__file__).with_name("apps") / "cases"
APP_FIXTURES = APP_CASES.with_name("fixtures")
APP_MODELS = ("replay:model-written-apps",)
APP_ARMS = ("plain", "tools", "react")

PLANTED = (MODELS[0], *APP_MODELS)
"""The recordings whose answers a model wrote on purpose."""
