"""An assertion plugin that raises is named, with the type and the line."""

import inspect

import pytest

from bnevals_core import PluginError
from bnevals_core.plugins import loader


def test_the_innermost_type_is_blamed(scorer, monkeypatch):
    def judge(self, answers):
        return answers["first"]

    monkeypatch.setattr(loader.assertion("selector_text"), "judge", judge)
    then = {"type": "selector_text", "selector": "p", "value": "a"}
    line = inspect.getsourcelines(judge)[1] + 1
    with pytest.raises(PluginError) as raised:
        scorer.score("<p>a</p>", {"assertions": [{"type": "after_click", "selector": "p", "then": then}]})
    place = f"test_plugin_failures.py:{line}"
    assert str(raised.value).startswith(f"The plugin dom failed while judging selector_text at {place}: TypeError")
