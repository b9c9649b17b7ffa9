"""`ollama` and `openaiCompatible` against a real Ollama and a real model. `scripts/ollama start` serves them.

Its models are set to one thread. Every test uses one window, since another would make Ollama load the model again.
"""

import json
import os

import pytest

from bnevals_core import ModelUnavailableError, Turn, UserMessage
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
    return lambda model="smollm2-tools", max_tokens=4: Session(
        name, f"{url}/v1", model=model, max_tokens=max_tokens, temperature=0, **own
    )


def called(name, template):
    """A turn that calls the tool. So small a model makes calls only after it has been shown some."""
    arguments = {"template": template}
    function = {"name": "validate_template", "arguments": arguments if name == "ollama" else json.dumps(arguments)}
    raw = {"role": "assistant", "content": "", "tool_calls": [{"id": "c", "type": "function", "function": function}]}
    return Turn(raw=raw).calling([("c", "validate_template", arguments)])


def test_the_preflight(connect):
    with connect("SmolLM2-Tools") as tools, connect("smollm2-plain") as plain, connect("absent:1b") as absent:
        info = tools.preflight()
        assert info.supports_tools and len(info.digest) == 64
        assert not plain.preflight().supports_tools
        with pytest.raises(ModelUnavailableError, match="--no-mcp-delta"):
            plain.ask()
        with pytest.raises(ModelUnavailableError, match="ollama pull absent:1b"):
            absent.preflight()


def test_a_reply_cut_off_at_the_limit(connect):
    with connect() as session:
        turn = session.ask(prompt="Tell a long story.", tools=())
    assert (turn.stop, turn.usage.output_tokens, turn.model) == ("length", 4, "smollm2-tools")
    assert turn.text and turn.usage.input_tokens > 4


def test_a_call_is_read_and_goes_back(name, connect):
    shown = []
    for template, following in (("<b>a</b>", "<i>b</i>"), ("<i>b</i>", "<u>c</u>")):
        call = called(name, template)
        done = Turn(raw={"role": "assistant", "content": "It is valid."})
        shown += [call, answers(call), done, UserMessage(text=f"Validate this template: {following}")]
    with connect(max_tokens=60) as session:
        prompt = "Validate this template: <b>a</b>"
        turn = session.ask(*shown, prompt=prompt)
        assert [call.name for call in turn.tool_calls] == ["validate_template"]
        last = session.ask(*shown, turn, answers(turn), prompt=prompt)
    assert last.stop == "end" and last.usage.input_tokens > turn.usage.input_tokens


def test_a_conversation_that_does_not_fit_is_never_cut_in_silence(name, connect):
    # Left to itself, Ollama would drop the prompt and answer the rest.
    call = called(name, "<b>a</b>")
    with connect() as session:
        turn = session.ask(call, answers(call), prompt="word " * 40_000)
    assert turn.stop == "context"
