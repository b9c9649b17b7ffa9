"""Writes small corpora of model-written cases for tests."""

import json

from hypothesis import strategies as st

GREETING = {
    "id": "greeting",
    "tier": "T1",
    "prompt": "Show the name in a paragraph.",
    "context": {"name": "Zoë"},
    "assertions": [{"type": "selector_text", "selector": "p", "value": "Zoë"}],
    "hidden": [{"context": {"name": "Bo"}, "assertions": [{"type": "selector_text", "selector": "p", "value": "Bo"}]}],
}
GREETING_ANSWER = "<p>{{ name }}</p>"

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)


def greeting(**changes):
    """A sound case with some fields changed. A field given as None is left out."""
    return {name: value for name, value in {**GREETING, **changes}.items() if value is not None}


def write_files(root, files):
    """Write bytes as they are, text as UTF-8 and anything else as JSON. Gives `root / "prompts"`."""
    for name, content in files.items():
        text = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False)
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode("utf-8") if isinstance(text, str) else text)
    return root / "prompts"
