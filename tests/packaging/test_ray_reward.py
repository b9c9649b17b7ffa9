"""The actor of the Ray recipe, called as Ray Data calls it. Ray itself is no dependency."""

import json
import math
import runpy

import pytest

from support.corpora import GREETING, GREETING_ANSWER
from support.distributions import ROOT

CASE = json.dumps(GREETING)


@pytest.fixture
def actor():
    actor = runpy.run_path(str(ROOT / "examples/ray_reward.py"))["Reward"]()
    with actor.scorer:
        yield actor


def test_only_the_models_own_failures_earn_nothing(actor):
    rows = [
        (f"```html\n{GREETING_ANSWER}\n```", CASE, "pass"),
        ("<p>Zoë</p>", CASE, "fail"),
        ("I cannot help with that.", CASE, "fail"),
        (None, CASE, "error"),
        (GREETING_ANSWER, "{", "error"),
        (GREETING_ANSWER, None, "error"),
        (GREETING_ANSWER, '{"assertions": []}', "error"),
        (GREETING_ANSWER, '{"assertions": [{"type": "renders_matches", "value": "("}]}', "error"),
    ]
    replies, cases, outcomes = map(list, zip(*rows, strict=True))
    scored = actor({"reply": replies, "case": cases})
    assert scored["outcome"] == outcomes
    assert scored["reward"][:3] == [1, 0, 0]
    assert all(map(math.isnan, scored["reward"][3:]))
    assert all(scored["reason"][1:])


def test_a_sandbox_that_is_gone_gives_no_reward(actor):
    actor.scorer.close()
    scored = actor({"reply": [GREETING_ANSWER], "case": [CASE]})
    assert scored["outcome"] == ["error"] and math.isnan(scored["reward"][0])
