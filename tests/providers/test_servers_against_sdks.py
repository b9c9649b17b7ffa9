"""No cloud service can be called from a test, so the strict servers are held to the types in the vendors' SDKs."""

from collections.abc import Iterator

import httpx
import pytest
from pydantic import TypeAdapter

from bnevals_core import FinalError, UserMessage
from support.provider_session import CALL, SERVERS, VALIDATE, Session, answers
from support.strict_servers import Say

SCRIPT = [Say("Checking.", [CALL]), "<p></p>"]


def converse(name, **options):
    with SERVERS[name](SCRIPT) as server, Session(name, server.url, key="key", **options) as session:
        turn = session.ask()
        session.ask(turn, answers(turn))
        listed = httpx.get(f"{server.root}/v1/models/m", trust_env=False).json()
    said = [server.say(say, server.asked[0], 0) for say in (SCRIPT[0], Say("<p", stop="length"), Say(stop="refusal"))]
    return server, listed, said


def drained(value):
    """Pydantic checks an `Iterable` only as it is read, and drops the keys that a `TypedDict` does not know."""
    if isinstance(value, dict):
        return {key: drained(item) for key, item in value.items()}
    return [drained(item) for item in value] if isinstance(value, list | Iterator) else value


def test_anthropic():
    from anthropic import types
    from anthropic.types.message_create_params import MessageCreateParamsBase

    server, listed, said = converse("anthropic", effort="low")
    assert server.fields - {"stream"} <= MessageCreateParamsBase.__annotations__.keys()
    types.ModelInfo.model_validate(listed)
    assert [types.Message.model_validate(body).stop_reason for body in said] == ["tool_use", "max_tokens", "refusal"]
    TypeAdapter(list[types.RawMessageStreamEvent]).validate_python(list(server.events(said[0])))
    body = server.asked[1].body
    shapes = types.ThinkingBlockParam | types.TextBlockParam | types.ToolUseBlockParam | types.ToolResultBlockParam
    blocks = [block for message in body["messages"][1:] for block in message["content"]]
    assert drained(TypeAdapter(list[shapes]).validate_python(blocks)) == blocks
    assert drained(TypeAdapter(list[types.ToolParam]).validate_python(body["tools"])) == body["tools"]


def test_openai():
    from openai import types
    from openai.types import responses
    from openai.types.responses.response_create_params import ResponseCreateParamsBase
    from openai.types.responses.response_input_param import FunctionCallOutput

    server, listed, said = converse("openai", reasoning_effort="none", temperature=0)
    assert server.fields - {"stream"} <= ResponseCreateParamsBase.__annotations__.keys()
    types.Model.model_validate(listed)
    assert [responses.Response.model_validate(body).status for body in said] == ["completed", "incomplete", "completed"]
    TypeAdapter(list[responses.ResponseStreamEvent]).validate_python(server.events(said[0]))
    body = server.asked[1].body
    shapes = [
        responses.EasyInputMessageParam,
        responses.ResponseReasoningItemParam,
        responses.ResponseOutputMessageParam,
        responses.ResponseFunctionToolCallParam,
        FunctionCallOutput,
        responses.FunctionToolParam,
    ]
    for shape, item in zip(shapes, body["input"] + body["tools"], strict=True):
        assert drained(TypeAdapter(shape).validate_python(item)) == item


@pytest.mark.filterwarnings("ignore")
def test_google_sends_what_its_sdk_sends():
    from google import genai

    ours, _, _ = converse("google", seed=3, thinking_level="low")
    with SERVERS["google"](SCRIPT, key="key") as theirs:
        settings = {"base_url": theirs.url, "client_args": {"trust_env": False}}
        client = genai.Client(api_key="key", http_options=settings)
        assert client.models.get(model="m").output_token_limit == 65536
        steps = [{"type": "user_input", "content": [{"type": "text", "text": "Write it."}]}]
        common = {
            "model": "m",
            "store": False,
            "tools": [{"type": "function", **VALIDATE.model_dump()}],
            "generation_config": {"max_output_tokens": 16000, "seed": 3, "thinking_level": "low"},
        }
        first = client.interactions.create(input=steps, **common)
        call = first.steps[-1]
        result = {"type": "function_result", "call_id": call.id, "name": call.name, "result": "valid"}
        events = list(client.interactions.create(input=[*steps, *first.steps, result], stream=True, **common))
    assert first.status == "requires_action"
    assert "".join(getattr(getattr(event, "delta", None), "text", "") for event in events) == "<p></p>"
    assert events[-1].interaction.usage.total_thought_tokens == 1
    assert ours.asked[1].path == theirs.asked[1].path
    assert ours.asked[1].body == theirs.asked[1].body


@pytest.mark.parametrize("name", SERVERS)
def test_a_server_rejects_a_changed_turn_and_an_unanswered_call(name):
    with SERVERS[name]([Say(calls=[CALL])]) as server, Session(name, server.url) as session:
        turn = session.ask()
        with pytest.raises(FinalError, match="400"):
            session.ask(turn, UserMessage(text="Never mind."))
        server.issued.clear()
        with pytest.raises(FinalError, match="signature"):
            session.ask(turn, answers(turn))
