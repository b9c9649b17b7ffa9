"""`ollama` and `openaiCompatible` against a real Ollama and a real model. `scripts/ollama start` serves them.

Its models are set to one thread. Every test uses one window, since another would make Ollama load the model again.
"""

import json
import os

import pytest

from bnevals_core import ModelUnavailableError, Turn
from support.needs import missing
from support.provider_session import Session, answers

pytestmark = [pytest.mark.ollama, pytest.mark.parametrize("name", ["ollama", "openaiCompatible"])]
WINDOW = 4096
"""Ollama's own on a machine without a GPU, and so the one that its /v1 API uses."""


@pytest.fixture
def connect(name):
    url = os.environ.get("BNEVALS_TEST_OLLAMA_URL")
    if not url:
        missing("Set BNEVALS_TEST_OLLAMA_URL=$(scripts/ollama start)")
    own = {"num_thread": 1, "num_ctx": WINDOW} if name == "ollama" else {}
    return lambda model="granite-tools", max_tokens=4: Session(
        name, f"{url}/v1", model=model, max_tokens=max_tokens, temperature=0, **own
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


def test_a_call_is_read_and_goes_back(connect):
    # Any one reply may hold no call, or a broken one, and which does varies with the processor.
    templates = ("<b>a</b>", "<p>Hello</p>", "<h1>Title</h1>", "<i>note</i>", "<hr>", "<ul><li>one</li></ul>")
    verbs = ("Validate this template:", "Use the tool to validate the template", "Call validate_template on")
    prompts = [f"{verb} {template}" for template in templates for verb in verbs]
    with connect(max_tokens=60) as session:
        asked = ((prompt, session.ask(prompt=prompt)) for prompt in prompts)
        prompt, turn = next(((prompt, turn) for prompt, turn in asked if turn.tool_calls), (None, None))
        assert turn, f"none of {len(prompts)} plain requests led to a call"
        assert turn.tool_calls[0].name == "validate_template"
        following = session.ask(turn, answers(turn), prompt=prompt)
    assert following.usage.input_tokens > turn.usage.input_tokens


def test_a_conversation_that_does_not_fit_is_never_cut_in_silence(name, connect):
    # Left to itself, Ollama would drop the prompt and answer the rest.
    call = called(name, "<b>a</b>")
    with connect() as session:
        turn = session.ask(call, answers(call), prompt="word " * 40_000)
    assert turn.stop == "context"
