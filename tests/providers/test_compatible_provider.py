"""The `openaiCompatible` provider, and the habits of the servers that it meets."""

import pytest
from pydantic import ValidationError

from bnevals_core import ModelUnavailableError, TemporaryError, Usage
from support.provider_session import Session, one_turn, preflight
from support.strict_servers import ChatServer, Raw

NAME = "openaiCompatible"


def completion(message, **choice):
    return Raw(200, {"choices": [{"message": message, **choice}]})


def listing(*entries):
    return {"/v1/models": Raw(200, {"data": list(entries)})}


@pytest.mark.parametrize(
    ("url", "options", "needed"),
    [
        ("https://host.invalid/v1", {}, True),
        ("https://host.invalid/v1", {"keyless": True}, False),
        ("https://ann:secret@host.invalid/v1", {}, False),
        ("http://localhost:1/v1", {}, False),
    ],
)
def test_who_needs_the_key(url, options, needed):
    with Session(NAME, url, **options) as session:
        assert session.provider.needs_key is needed


def test_a_keyless_server_is_not_sent_the_key():
    with ChatServer() as server, Session(NAME, server.url, key="canary", keyless=True) as session:
        session.ask()
    assert "authorization" not in server.asked[0].headers


def test_no_url_is_refused():
    with Session(NAME) as session, pytest.raises(ModelUnavailableError, match="--base-url"):
        session.preflight()


@pytest.mark.parametrize("routes", [{}, {"/models": Raw(200, {"error": "Unexpected endpoint or method."})}])
def test_a_url_without_its_v1_is_put_right(routes):
    with (
        ChatServer(routes=routes) as server,
        Session(NAME, server.root) as session,
        pytest.raises(ModelUnavailableError, match=f"use {server.url}$"),
    ):
        session.preflight()


@pytest.mark.parametrize(
    ("model", "answer"),
    [
        ("m", Raw(404, "no listing")),
        ("m", Raw(200, {"data": []})),
        ("m", Raw(200, [{"id": "m"}])),
        ("m", Raw(200, {"data": [{"id": "models/m"}]})),
        ("m", Raw(200, {"data": [{"id": "M:latest"}]})),
        ("m:nitro", Raw(200, {"data": [{"id": "m", "supported_parameters": ["tools"]}]})),
    ],
)
def test_listings_that_pass(model, answer):
    assert preflight(NAME, model=model, routes={"/v1/models": answer}).supports_tools


def test_a_name_that_the_server_would_answer_with_another_model_is_refused():
    with pytest.raises(ModelUnavailableError, match="closest: qwen"):
        preflight(NAME, model="qwen:32b", models=["qwen"])


def test_a_listing_of_parameters_is_believed():
    routes = listing({"id": "m", "supported_parameters": ["temperature"]})
    assert not preflight(NAME, routes=routes, options={"temperature": 0}).supports_tools
    with pytest.raises(ModelUnavailableError, match="--seed"):
        preflight(NAME, routes=routes, options={"seed": 0})


def limits_sent(complaint):
    def script(request):
        return Raw(400, {"error": {"message": complaint}}) if "max_tokens" in request.body else "<p></p>"

    with ChatServer(script) as server, Session(NAME, server.url) as session:
        assert [session.ask().text, session.ask().text] == ["<p></p>"] * 2
    return [[field for field in request.body if field.startswith("max_")] for request in server.asked]


@pytest.mark.parametrize(
    ("shown", "supported"),
    [
        (Raw(200, {"prompt": "<|im_start|>user\n?<|im_end|>"}), False),
        (Raw(200, {"prompt": '<tools>{"name": "is_this_shown"}</tools>?'}), True),
        (Raw(404, "not found"), True),
    ],
)
def test_a_llama_cpp_whose_template_would_drop_the_tools_does_not_support_them(shown, supported):
    routes = {"/v1/models": Raw(200, {"data": [{"id": "m", "owned_by": "llamacpp"}]}), "/apply-template": shown}
    assert preflight("openaiCompatible", routes=routes).supports_tools is supported


def test_the_other_spelling_of_the_limit_is_used_once_it_is_asked_for():
    sent = limits_sent("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    assert sent == [["max_tokens"], ["max_completion_tokens"], ["max_completion_tokens"]]


def test_a_limit_beyond_the_window_is_no_overflow():
    sent = limits_sent("'max_tokens' or 'max_completion_tokens' is too large. The maximum context length is 8192.")
    assert sent == [["max_tokens"], []] * 2


@pytest.mark.parametrize(
    ("step", "stop", "text"),
    [
        (completion({"content": "<p>"}), "end", "<p>"),
        (completion({"content": ""}, finish_reason="stop"), "end", ""),
        (completion({"content": "<p>"}, finish_reason=None), "unknown", "<p>"),
        (completion({"content": None, "reasoning": "<p>"}, finish_reason="length"), "length", ""),
        (completion({"content": [{"type": "thinking"}, {"type": "text", "text": "<p>"}]}), "end", "<p>"),
        (completion({"content": None, "refusal": "No."}), "refusal", ""),
        (completion({"content": ""}, finish_reason="tool_calls"), "malformed_call", ""),
        (Raw(400, {"error": {"type": "exceed_context_size_error"}}), "context", ""),
        (Raw(400, {"error": {"code": "tool_use_failed"}}), "malformed_call", ""),
        (Raw(403, {"error": {"message": "Your input was flagged."}}), "refusal", ""),
        (
            Raw(200, b'{"choices": [{"message": {"content": "\xf0\x9f"}, "finish_reason": "length"}]}'),
            "length",
            "\ufffd",
        ),
    ],
)
def test_outcomes(step, stop, text):
    turn = one_turn(NAME, step)
    assert (turn.stop, turn.text) == (stop, text)


@pytest.mark.parametrize("arguments", ["", None, "{}", {}])
def test_a_call_without_arguments_runs_whatever_the_finish_reason(arguments):
    message = {"tool_calls": [{"id": "1", "function": {"name": "list_directives", "arguments": arguments}}]}
    assert one_turn(NAME, completion(message, finish_reason="stop")).tool_calls[0].arguments == {}


@pytest.mark.parametrize(
    "step",
    [
        Raw(200, {"choices": []}),
        completion({}),
        completion({"content": None}, finish_reason="stop"),
        completion({"content": "<p>"}, finish_reason="error"),
        completion({"content": "<p>"}, error={"code": 502}),
    ],
)
def test_a_200_without_an_answer_is_asked_again(step):
    with pytest.raises(TemporaryError):
        one_turn(NAME, step)


def test_a_server_without_tool_calling_stops_the_model_and_names_the_flag():
    with pytest.raises(ModelUnavailableError, match="--no-mcp-delta"):
        one_turn(NAME, Raw(400, {"error": {"message": '"auto" tool choice requires --enable-auto-tool-choice'}}))


@pytest.mark.parametrize(
    ("loaded", "probe", "stop"),
    [
        ([{"name": "m:latest", "context_length": 4096}], Raw(500), "end"),
        ([{"name": "m:latest", "context_length": 12}], Raw(200, {}), "length"),
        ([], Raw(400, {"error": "the input length exceeds the context length"}), "context"),
    ],
)
def test_ollama_behind_v1_is_asked_whether_it_cut_anything(loaded, probe, stop):
    step = completion({"content": "<p>"})
    step.body |= {"system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": 10, "completion_tokens": 5}}
    routes = {"/api/ps": Raw(200, {"models": loaded}), "/api/chat": probe}
    with ChatServer([step], routes=routes) as server, Session(NAME, server.url) as session:
        assert session.ask().stop == stop


def test_reasoning_that_only_the_total_counts_is_output():
    step = completion({"content": "<p>"})
    details = {"prompt_tokens_details": {"cached_tokens": 4}}
    step.body["usage"] = {"prompt_tokens": 7, "completion_tokens": 1, "total_tokens": 10, **details}
    assert one_turn(NAME, step).usage == Usage(input_tokens=7, output_tokens=3, cached_tokens=4)


@pytest.mark.parametrize("extra", ['{"top_k": 1}', {"top_k": 1}])
def test_extra_fields_are_sent_but_cannot_replace_ours(extra):
    with ChatServer() as server, Session(NAME, server.url, extra_body=extra) as session:
        session.ask()
    assert server.asked[0].body["top_k"] == 1
    with pytest.raises(ValidationError, match="cannot set tools"):
        Session(NAME, extra_body={"tools": []})
