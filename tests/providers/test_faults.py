"""Each fault is of one kind: not served, the model's, or doubtful."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnevals_core import (
    Conversation,
    FinalError,
    ModelUnavailableError,
    Provider,
    ProviderError,
    ProviderOptions,
    RateLimitError,
    Reply,
    TemporaryError,
    TimedOutError,
    ToolCall,
    Turn,
    Usage,
    UserMessage,
)
from bnevals_core.generation.attempt import attempt
from bnevals_core.support.files import to_json
from support.provider_session import CALL, SERVERS, Session, answers, one_turn, preflight
from support.strict_servers import HANG_UP, Broken, ChatServer, Cut, Raw, Say

every = pytest.mark.parametrize("name", SERVERS)
COMPATIBLE = "openaiCompatible"


def error(status, message):
    return Raw(status, {"error": {"message": message}})


def raised(name, step, **options):
    with pytest.raises(ProviderError) as caught:
        one_turn(name, step, **options)
    return caught.value


def reply(status, said, headers=None):
    return Reply(status, headers or {}, json.dumps({"error": said}).encode(), "there")


@pytest.mark.parametrize(
    ("status", "said", "headers", "kind", "doubtful"),
    [
        *((status, "no", {}, TemporaryError, True) for status in (200, 408, 409, 500, 502, 504, 524)),
        *((status, "no", {}, FinalError, True) for status in (400, 413, 422)),
        *((status, "no", {}, ModelUnavailableError, False) for status in (307, 401, 402, 403, 404)),
        *((status, "no", {}, RateLimitError, False) for status in (429, 529)),
        (503, "no", {}, TemporaryError, False),
        (400, "Model loading was stopped due to insufficient system resources.", {}, ModelUnavailableError, False),
        (429, {"code": "rate_limit_exceeded", "message": "See insufficient_quota"}, {}, RateLimitError, False),
        (429, {"type": "insufficient_quota"}, {}, ModelUnavailableError, False),
        (429, {"code": "credit_balance_exhausted"}, {}, ModelUnavailableError, False),
        (429, {"code": "project_spend_limit_exceeded"}, {}, ModelUnavailableError, False),
        (429, {"code": "organization_usage_limit_exceeded"}, {}, ModelUnavailableError, False),
        (429, {"code": "quota_exceeded"}, {}, ModelUnavailableError, False),
        (429, {"error_code": "enforced_spend_limit_reached"}, {}, ModelUnavailableError, False),
        (429, {"details": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}, {}, ModelUnavailableError, False),
        (402, "no", {"retry-after": "1"}, RateLimitError, False),
        (200, {"code": 502}, {}, TemporaryError, True),
        (200, {"code": 402}, {}, ModelUnavailableError, False),
        (200, {"type": "overloaded_error"}, {}, RateLimitError, False),
    ],
)
def test_what_a_status_means(status, said, headers, kind, doubtful):
    found = reply(status, said, headers).error()
    assert type(found) is kind
    assert found.doubtful is doubtful


@given(st.sampled_from([200, 400, 408, 418, 422, 500, 502, 520]), st.text())
def test_a_fault_in_unknown_words_is_doubtful(status, words):
    assert reply(status, f"x {words}").error().doubtful


@pytest.mark.parametrize(
    ("status", "words", "stop"),
    [
        (500, "XML syntax error on line 4: element <parameter> closed by </function>", "malformed_call"),
        (500, "expected element type <function> but have <parameter>", "malformed_call"),
        (500, "failed to parse XML: EOF", "malformed_call"),
        (500, "failed to parse JSON: unexpected end of JSON input", "malformed_call"),
        (500, "invalid character ']' after object key:value pair", "malformed_call"),
        (500, "empty function name", "malformed_call"),
        (500, "incomplete GLM tool call", "malformed_call"),
        (500, "tool 'check' not found", "malformed_call"),
        (500, "model returned invalid tool call arguments", "malformed_call"),
        (500, "error parsing tool call: raw='the prompt is too long'", "malformed_call"),
        (500, "The model produced output that does not match the expected peg-native format", "malformed_call"),
        (500, "Failed to parse input at pos 12: <tool_call>", "malformed_call"),
        (500, 'unexpected tokens remaining in message header: Some("to=functions.a")', "malformed_call"),
        (400, "Unexpected token 12606 while expecting start token 200006", "malformed_call"),
        (400, "Failed to call a function. Please adjust your prompt.", "malformed_call"),
        (400, "tool call validation failed: parameters for tool a did not match schema", "malformed_call"),
        (500, "Failed to parse tool call arguments as JSON: [json.exception.parse_error.101]", "malformed_call"),
        (400, "request (4390 tokens) exceeds the available context size (4096 tokens)", "context"),
        (500, "prediction aborted, token repeat limit reached", "repetition"),
        (400, "Trying to keep the first 5200 tokens when context the overflows.", "context"),
        (400, "The number of tokens to keep from the initial prompt is greater than the context length", "context"),
        (400, "Reached context length of 4096 tokens", "length"),
        (400, "Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).", "context"),
        (500, "unexpected end of JSON input", "malformed_call"),
        (500, "mismatched arg_key and arg_value counts: 2 keys, 1 values", "malformed_call"),
        (500, "empty Laguna tool call name", "malformed_call"),
        (500, "parse Glimmer call to a: malformed ATEM parameter", "malformed_call"),
        (422, "Tool error: Failed to parse generated text: EOF while parsing", "malformed_call"),
        (400, "input (5000 tokens) exceeds the model's maximum context length", "context"),
        (400, "the prompt is longer than the context length currently available to the model", "context"),
        (400, "The input (33000 tokens) is longer than the model's context length (32768 tokens).", "context"),
        (400, "This model's maximum prompt length is 131072 but the request contains 537812 tokens", "context"),
    ],
)
@pytest.mark.parametrize("name", ["ollama", COMPATIBLE])
def test_the_models_fault_in_a_servers_words_is_a_turn_and_is_asked_once(name, status, words, stop):
    step = Raw(status, {"error": words}) if name == "ollama" else error(status, words)
    with SERVERS[name]([step]) as server, Session(name, server.url) as session:
        assert session.ask().stop == stop
    assert len(server.asked) == 1


@pytest.mark.parametrize(
    "step",
    [
        error(400, "Failed to parse JSON body"),
        error(500, "Context size has been exceeded."),
        error(500, "invalid character '<' looking for beginning of value"),
    ],
)
def test_words_that_may_not_be_about_the_model_are_not_held_against_it(step):
    assert raised(COMPATIBLE, step).doubtful


def test_a_gateway_passes_on_the_words_of_the_service_behind_it():
    behind = json.dumps({"error": {"code": "tool_use_failed"}})
    step = Raw(400, {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": behind}}})
    turn = one_turn(COMPATIBLE, step)
    assert turn.stop == "malformed_call"
    assert turn.stop_detail == f"Provider returned error: {behind}"


@every
def test_the_models_fault_in_mid_stream_is_a_turn(name):
    assert one_turn(name, Broken("error parsing tool call: raw='{'")).stop == "malformed_call"


def test_a_window_that_fills_during_the_reply_is_the_models_failure():
    assert one_turn(COMPATIBLE, Broken("Reached context length of 4096 tokens")).stop == "length"


@every
def test_a_call_with_a_null_name_is_malformed(name):
    assert one_turn(name, Say(calls=[(None, {})])).stop == "malformed_call"


@every
@pytest.mark.parametrize("value", ["NaN", "1e999", "[" * 100 + "]" * 100, "[" * 5000 + "]" * 5000], ids=len)
def test_arguments_that_cannot_be_stored_are_a_malformed_call(name, value):
    with SERVERS[name]([Say(calls=[("validate_template", {"template": 12345})])]) as server:
        stream = server.stream
        if name == "ollama":
            server.stream = lambda body: [event.replace("12345", value) for event in stream(body)]
        else:
            server.script = [Say(calls=[("validate_template", f'{{"template": {value}}}')])]
        with Session(name, server.url) as session:
            turn = session.ask()
    assert turn.stop == "malformed_call"
    assert Turn.model_validate_json(to_json(turn)) == turn


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("ollama", Raw(200, {"message": {"content": "<p><p><p>"}, "done": False})),
        ("ollama", Cut("<div> " * 200, clean=True)),
        (COMPATIBLE, Cut("\n" * 200, clean=True)),
        (COMPATIBLE, Say("<p><p>", stop="repetition")),
    ],
)
def test_a_model_that_is_stopped_for_repeating_itself_fails(name, step):
    assert one_turn(name, step).stop == "repetition"


@pytest.mark.parametrize("code", ["spii", "blocklist", "language"])
def test_geminis_blocks_are_refusals(code):
    assert one_turn("google", Raw(400, {"error": {"code": code}})).stop == "refusal"
    assert one_turn("google", Raw(200, {"status": "failed", "errors": [{"code": code}]})).stop == "refusal"


@pytest.mark.parametrize(
    ("name", "body"),
    [
        (COMPATIBLE, {"choices": [{"message": {"reasoning_content": "<p>"}, "finish_reason": "stop"}]}),
        (COMPATIBLE, {"choices": [{"message": {"content": "\n", "reasoning": "<p>"}, "finish_reason": "stop"}]}),
        ("ollama", {"message": {"content": "", "thinking": "<p>"}, "eval_count": 9}),
    ],
)
def test_an_answer_that_came_as_reasoning_is_not_scored(name, body):
    turn = one_turn(name, Raw(200, body))
    assert turn.stop == "reasoning_only"
    assert "<p>" not in turn.text


@pytest.mark.parametrize(
    ("said", "seconds"),
    [
        ({"details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "23s"}]}, 23),
        ({"message": "Rate limit reached. Limit 6000, Used 5000, Requested 2000. Please try again in 1m2.5s."}, 62.5),
    ],
)
def test_a_wait_is_read_from_the_body(said, seconds):
    found = raised("google", Raw(429, {"error": said}))
    assert isinstance(found, RateLimitError)
    assert found.retry_after == seconds


TOGETHER = "`inputs` tokens + `max_new_tokens` must be <= 8193. Given: {} `inputs` tokens and 16000 `max_new_tokens`"


@pytest.mark.parametrize(
    ("step", "fits"),
    [
        (error(413, "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 16400"), 4200),
        (error(400, TOGETHER.format(193)), 6000),
        (error(402, "More credits, or fewer max_tokens. You requested up to 16000, but can only afford 4000"), 3000),
        (error(400, "`inputs` tokens + `max_new_tokens` must be <= 8193"), 6144),
        (error(400, "max_tokens is too large: 16000. This model supports at most 4096 completion tokens"), 3072),
    ],
)
def test_a_token_limit_that_is_refused_stops_the_model_and_names_one_that_fits(step, fits):
    with (
        ChatServer([step]) as server,
        Session(COMPATIBLE, server.url) as session,
        pytest.raises(ModelUnavailableError, match=f"Give --max-tokens {fits}.$") as caught,
    ):
        session.ask()
    assert not caught.value.doubtful
    assert len(server.asked) == 1


def test_a_tool_loop_gets_what_is_left_of_the_window_and_then_has_filled_it():
    script = [Say(calls=[CALL]), error(400, TOGETHER.format(8000)), "<p></p>", error(400, TOGETHER.format(9000))]
    with ChatServer(script) as server, Session(COMPATIBLE, server.url) as session:
        turn = session.ask()
        assert session.ask(turn, answers(turn)).text == "<p></p>"
        assert session.ask(turn, answers(turn)).stop == "context"
    assert server.asked[2].body["max_tokens"] == 193


def in_a_stream(*events):
    text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Raw(200, f"{text}data: [DONE]\n\n", {"content-type": "text/event-stream"})


SGLANG = "Requested token count exceeds the model's maximum context length: 16000 tokens for the completion."
HALF = {"choices": [{"delta": {"content": "<p>{{ na"}}]}


@pytest.mark.parametrize(
    ("refusal", "limit"),
    [
        (in_a_stream({"error": {"message": SGLANG, "code": 400}}), None),
        (in_a_stream({"error": {"message": TOGETHER.format(8000), "http_status_code": 422}}), 193),
        (error(400, "max_tokens=16000 cannot be greater than max_model_len=max_total_tokens=8192."), None),
    ],
)
def test_a_tool_loop_does_not_fail_because_the_token_limit_on_top_of_it_is_refused(refusal, limit):
    with ChatServer([Say(calls=[CALL]), refusal, "<p></p>"]) as server, Session(COMPATIBLE, server.url) as session:
        turn = session.ask()
        assert session.ask(turn, answers(turn)).text == "<p></p>"
    assert server.asked[2].body.get("max_tokens") == limit


@pytest.mark.parametrize(
    "words", ["streaming is not supported", "include_usage", "max_completion_tokens", SGLANG, TOGETHER.format(1)]
)
def test_a_broken_call_that_is_quoted_is_never_taken_for_a_refusal_of_the_request(words):
    step = Raw(400, {"error": {"code": "tool_use_failed", "failed_generation": words}})
    with ChatServer([step, "<p></p>"]) as server, Session(COMPATIBLE, server.url) as session:
        assert session.ask().stop == "malformed_call"


@pytest.mark.parametrize(
    "step",
    [
        Raw(400, {"error": {"message": "stream_options"}, "usage": {"completion_tokens": 900}}),
        Raw(503, {"choices": [{"message": {"content": "<p>"}}]}),
        Raw(200, {"choices": [{"message": {"content": "<p>"}}], "error": {"code": 429}}),
        in_a_stream(HALF | {"error": {"code": 429}}),
        in_a_stream(HALF, {"object": "error", "message": "The engine died."}),
        error(503, "Request running timeout reached."),
        Cut("<div>" + " " * 36, clean=True),
    ],
)
def test_an_error_with_any_sign_of_output_is_doubtful(step):
    with (
        ChatServer([step, "<p></p>"]) as server,
        Session(COMPATIBLE, server.url) as session,
        pytest.raises(ProviderError) as caught,
    ):
        session.ask()
    assert caught.value.doubtful


def test_an_overload_inside_a_stream_with_no_output_is_not_served():
    step = in_a_stream({"error": {"message": "Model is overloaded", "http_status_code": 422}})
    assert not raised(COMPATIBLE, step).doubtful


def test_a_call_that_the_server_aborted_is_not_held_against_the_model():
    assert one_turn(COMPATIBLE, Say(calls=[("validate_template", '{"templ')], stop="abort")).stop == "unknown"


def test_the_count_at_a_streams_start_is_not_taken_for_that_of_a_cut_reply():
    assert raised("anthropic", Cut()).usage == Usage(input_tokens=10)


def test_azure_need_not_list_a_deployment():
    catalogue = Raw(200, {"data": [{"id": "gpt-4o", "lifecycle_status": "generally-available"}]})
    assert preflight(COMPATIBLE, routes={"/v1/models": catalogue}).supports_tools
    unknown = Raw(404, {"error": {"message": "Model not found"}}, {"apim-request-id": "1"})
    assert preflight("openai", routes={"/v1/models/m": unknown}).supports_tools


@every
def test_only_a_request_that_was_never_sent_is_not_served(name):
    assert raised(name, HANG_UP).doubtful
    with SERVERS[name]() as server:
        pass
    with Session(name, server.url) as session, pytest.raises(TemporaryError, match="Cannot reach") as caught:
        session.ask()
    assert not caught.value.doubtful


def test_an_outage_after_the_answer_was_drawn_is_doubtful():
    said = {"choices": [{"message": {"content": "<p>"}}], "usage": {"completion_tokens": 5}}
    step = Raw(200, {**said, "system_fingerprint": "fp_ollama"})
    routes = {"/api/ps": Raw(200, {}), "/api/chat": Raw(503)}
    with (
        ChatServer([step], routes=routes) as server,
        Session(COMPATIBLE, server.url) as session,
        pytest.raises(TemporaryError) as caught,
    ):
        session.ask()
    assert caught.value.doubtful
    assert caught.value.usage.output_tokens == 5


@every
def test_a_paid_reply_that_cannot_be_read_carries_its_tokens(name):
    with SERVERS[name]() as server, Session(name, server.url) as session:
        session.ask()
        body = server.say(Say("<p>"), server.asked[0], 0)
        server.script = [Raw(200, body | dict.fromkeys(("content", "output", "steps", "message", "choices"), 7))]
        with pytest.raises(TemporaryError) as caught:
            session.ask()
    assert caught.value.doubtful
    assert caught.value.usage == Usage(input_tokens=10, output_tokens=5)


@every
@pytest.mark.parametrize("odd", ["n/a", [], -1, float("nan"), {"prompt_tokens": "many", "input_tokens": {}}], ids=str)
def test_odd_counts_and_names_discard_no_answer(name, odd):
    with SERVERS[name]() as server, Session(name, server.url) as session:
        session.ask()
        body = server.say(Say("<p>"), server.asked[0], 0)
        fields = ("usage", "eval_count", "prompt_eval_count", "system_fingerprint", "model")
        server.script = [Raw(200, body | dict.fromkeys(fields, odd))]
        turn = session.ask()
    assert turn.text == "<p>"
    assert turn.usage == Usage()


def attempt_with(complete, timeout=60):
    plugin = type("Plugin", (Provider,), {"name": "plugin", "complete": lambda self, *_: complete()})
    conversation = Conversation(messages=(UserMessage(text="Write it."),))
    return asyncio.run(attempt(plugin("m", ProviderOptions(timeout=timeout)), conversation, ()))


@pytest.mark.parametrize("fault", [TemporaryError("no", 1), FinalError("no"), KeyError("no"), TimeoutError()])
def test_a_plugins_plain_error_is_doubtful(fault):
    async def complete():
        raise fault

    with pytest.raises(ProviderError) as caught:
        attempt_with(complete)
    assert caught.value.doubtful


def test_a_plugin_that_does_not_stream_is_bounded():
    with pytest.raises(TimedOutError, match="Raise --timeout"):
        attempt_with(lambda: asyncio.sleep(60), timeout=0.05)


def test_a_plugins_own_calls_are_checked_too():
    async def complete():
        return Turn(tool_calls=[ToolCall(name="a", arguments={"b": float("inf")})])

    assert attempt_with(complete).stop == "malformed_call"
