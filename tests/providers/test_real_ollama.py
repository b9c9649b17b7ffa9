"""`ollama` and `openaiCompatible` against a real Ollama and a real model. `scripts/ollama start` serves them.

Its models are set to one thread. Every test uses one window, since another would make Ollama load the model again.
"""

import itertools
import json
import os

import pytest

from bnevals_core import ModelUnavailableError, Turn
from support.needs import missing
from support.project import Project
from support.provider_session import Session, answers

pytestmark = [pytest.mark.ollama, pytest.mark.parametrize("name", ["ollama", "openaiCompatible"])]
WINDOW = 4096
"""Ollama's own on a machine without a GPU, and so the one that its /v1 API uses."""


@pytest.fixture
def url():
    return os.environ.get("BNEVALS_TEST_OLLAMA_URL") or missing("Set BNEVALS_TEST_OLLAMA_URL=$(scripts/ollama start)")


@pytest.fixture
def own_options(name):
    return {"num_thread": 1, "num_ctx": WINDOW} if name == "ollama" else {}


@pytest.fixture
def connect(name, url, own_options):
    return lambda model="granite-tools": Session(
        name, f"{url}/v1", model=model, max_tokens=4, temperature=0, **own_options
    )


def called(name, template):
    """A turn that calls the tool."""
    arguments = {"template": template}
    function = {"name": "validate_template", "arguments": arguments if name == "ollama" else json.dumps(arguments)}
    raw = {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "type": "function", "function": function}]}
    return Turn(raw=raw).calling([("c", "validate_template", arguments)])


def test_the_preflight(connect):
    with connect("Granite-Tools") as tools, connect("granite-plain") as plain, connect("absent:1b") as absent:
        info = tools.preflight()
        assert info.supports_tools
        assert len(info.digest) == 64
        assert not plain.preflight().supports_tools
        with pytest.raises(ModelUnavailableError, match="--no-mcp-delta"):
            plain.ask()
        with pytest.raises(ModelUnavailableError, match="ollama pull absent:1b"):
            absent.preflight()


def test_a_reply_cut_off_at_the_limit(connect):
    with connect() as session:
        turn = session.ask(prompt="Tell a long story.", tools=())
    assert turn.stop == "length"
    assert turn.usage.output_tokens == 4
    assert turn.model == "granite-tools"
    assert turn.usage.input_tokens > 4


def test_a_streamed_tool_loop(name, url, own_options, tmp_path, monkeypatch, scorer):
    # Any one reply may hold no call, or a broken one, and which does varies with the processor.
    monkeypatch.chdir(tmp_path)
    project = Project(tmp_path, scorer)
    templates = ("<b>a</b>", "<p>Hello</p>", "<h1>Title</h1>", "<i>note</i>", "<hr>", "<ul><li>one</li></ul>")
    verbs = ("Call validate_template on", "Validate this template:", "Use the tool to validate the template")
    model = {"model": f"{name}:granite-tools@{url}/v1", "options": own_options}
    for template, verb in itertools.product(templates, verbs):
        project.cases(1, prompt=f"{verb} {template}")
        (result,) = project.run(model, arms=["tools"], temperature=0, max_tokens=80, max_tool_rounds=1).results
        first, *later = result.exchanges
        if first.turn.tool_calls and not any(answer.is_error for answer in first.results):
            break
    else:
        pytest.fail("No request led to a call that a tool could answer.")
    assert [answer.call for answer in first.results] == list(first.turn.tool_calls)
    assert later[0].turn.usage.input_tokens > first.turn.usage.input_tokens
    assert result.outcome != "error"
    assert not result.doubtful


def test_a_conversation_that_does_not_fit_is_never_cut_in_silence(name, connect):
    # Left to itself, Ollama would drop the prompt and answer the rest.
    call = called(name, "<b>a</b>")
    with connect() as session:
        turn = session.ask(call, answers(call), prompt="word " * 40_000)
    assert turn.stop == "context"
