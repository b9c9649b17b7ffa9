"""The recipes: in a real Inspect, and called as Ray Data and TRL call them."""

import json
import math
import re
import runpy
import shutil
from typing import get_args

import pytest
from anthropic.types import Model

from bnevals_core import CorpusError
from support.corpora import GREETING, GREETING_ANSWER, write_files
from support.distributions import ROOT, call, environment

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
    assert scored["outcome"] == ["error"]
    assert math.isnan(scored["reward"][0])


@pytest.fixture
def trl():
    recipe = runpy.run_path(str(ROOT / "examples/trl_reward.py"))
    with recipe["_scorer"]():
        yield recipe["basenative_reward"]


def test_trl_rewards_plain_and_conversational_completions(trl):
    completions = [GREETING_ANSWER, [{"role": "assistant", "content": GREETING_ANSWER}], "<p>Zoë</p>", ""]
    assert trl(prompts=[""] * 4, completions=completions, case=[CASE] * 4, trainer_state=None) == [1, 1, 0, 0]


def test_trl_rewards_only_what_the_model_wrote(trl):
    calls = {"role": "assistant", "tool_calls": [{"type": "function"}]}
    parts = {"role": "assistant", "content": [{"type": "text", "text": GREETING_ANSWER}, {"type": "image"}]}
    result = {"role": "tool", "content": GREETING_ANSWER}
    assert trl(completions=[[calls], [calls, result], [calls, result, parts]], case=[CASE] * 3) == [0, 0, 1]


def test_trl_is_stopped_by_an_unsound_case(trl):
    with pytest.raises(CorpusError):
        trl(completions=[GREETING_ANSWER], case=['{"assertions": [{"type": "renders_matches", "value": "("}]}'])


IN_INSPECT = """
from inspect_ai import eval
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from greeting import greeting

usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
replies = ["<p>{{ name }}</p>", '<p v-text="name"></p>']
outputs = [ModelOutput.from_content("mockllm", reply).model_copy(update={"usage": usage}) for reply in replies]
(log,) = eval(greeting(), model=get_model("mockllm/model", custom_outputs=outputs), epochs=2, display="none")
print(log.status, log.results.scores[0].metrics["accuracy"].value)
"""


def test_the_task_in_the_docs_runs_in_inspect(wheel, tmp_path):
    programs = environment(tmp_path / "env", wheel, "inspect-ai")
    task = re.search(r"^```python\n(.*?)^```", (ROOT / "docs/recipes.md").read_text("utf-8"), re.DOTALL | re.MULTILINE)[
        1
    ]
    write_files(tmp_path, {"greeting.py": task, "main.py": IN_INSPECT})
    shutil.copy(ROOT / "examples/inspect_scorer.py", tmp_path)
    assert call(programs / "python", "main.py", cwd=tmp_path).stdout == "success 0.5\n"


def test_trl_takes_a_message_with_parts_or_without_content(trl):
    parts = [{"type": "image"}, {"type": "text", "text": GREETING_ANSWER}]
    completions = [[{"role": "assistant", "content": parts}], [{"role": "assistant", "tool_calls": []}], []]
    assert trl(completions=completions, case=[CASE] * 3) == [1, 0, 0]


def test_the_release_gate_names_a_model_that_the_sdk_lists():
    name = re.search(r"anthropic:(\S+)", (ROOT / "examples/release-gate.yml").read_text("utf-8"))[1]
    assert name in get_args(get_args(Model)[0])
