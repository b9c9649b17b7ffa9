"""What real services are known to send, and to refuse. The inputs are model-written imitations."""

import json
import ssl
import subprocess

import pytest
import truststore
from hypothesis import given
from hypothesis import strategies as st

from bnevals_core import Joiner, ModelUnavailableError, ProviderError, TemporaryError, Tool, Turn
from bnevals_core.generation import transport
from bnevals_core.generation.loop import CallTools, next_step
from bnevals_core.generation.offer import Offer, offered_names
from bnevals_core.model.conversation import Exchange
from bnevals_core.testing import Streamed
from support.model_server import Say
from support.needs import require_program
from support.provider_session import CALL, SERVERS, VALIDATE, Session, answers, one_turn
from support.strict_servers import HANG_UP, ChatServer, OllamaServer, Raw

every = pytest.mark.parametrize("name", SERVERS)
COMPATIBLE = "openaiCompatible"
NAME = VALIDATE.name
FIRST, SECOND = '{"template": "<p>"}', '{"template": "<b>"}'


def event(data):
    return f"data: {json.dumps(data)}\n\n"


def stream(*deltas, reason="tool_calls", **last):
    events = [event({"choices": [{"delta": delta}]}) for delta in deltas]
    return Streamed(200, [*events, event({"choices": [{"delta": {}, "finish_reason": reason, **last}]})])


def piece(arguments, name=None, index=0, **fields):
    return {"tool_calls": [{"index": index, **fields, "function": {"name": name, "arguments": arguments}}]}


def whole_stream(name, say="<p>whole</p>"):
    """The events in which a strict server says something."""
    with SERVERS[name]() as server, Session(name, server.url) as session:
        session.ask()
        return server.stream(server.say(Say(say) if isinstance(say, str) else say, server.asked[0], 0))


def sent_back(name, step, *, result="valid", is_error=False):
    """The request that follows a turn, to a server that takes anything."""
    with SERVERS[name]([step, "<p></p>"]) as server, Session(name, server.url) as session:
        server.require_issued = lambda turn: None
        turn = session.ask()
        session.ask(turn, answers(turn, result, is_error))
    return server.asked[1].body


FRAGMENTS = {
    "a later piece under a new index": ([piece(FIRST[:5], NAME, id="a"), piece(FIRST[5:], index=1)], [FIRST]),
    "that piece with the name again": ([piece(FIRST[:5], NAME, id="a"), piece(FIRST[5:], NAME, 1)], [FIRST]),
    "all the arguments under a new index": ([piece("", NAME, id="a"), piece(FIRST, index=1)], [FIRST]),
    "each piece holds all so far": ([piece(FIRST[:5], NAME, id="a"), piece(FIRST[:9]), piece(FIRST)], [FIRST]),
    "the whole twice": ([piece(FIRST, NAME, id="a"), piece(FIRST, NAME, id="a")], [FIRST]),
    "pieces, then the whole": ([piece(FIRST[:5], NAME), piece(FIRST[5:]), piece(FIRST.replace(" ", ""))], [FIRST]),
    "an empty object first": ([piece("{}", NAME, id="a"), piece(FIRST[:5]), piece(FIRST[5:])], [FIRST]),
    "two under one index": ([piece(FIRST, NAME), piece(SECOND[:1], NAME), piece(SECOND[1:])], [FIRST, SECOND]),
    "a new id for each piece": ([piece(FIRST[:5], NAME, id="a"), piece(FIRST[5:], NAME, id="b")], [FIRST]),
    "two in turn, told apart by id": (
        [
            piece(FIRST[:5], NAME, id="a"),
            piece(SECOND[:5], NAME, id="b"),
            piece(FIRST[5:], id="a"),
            piece(SECOND[5:], id="b"),
        ],
        [FIRST, SECOND],
    ),
    "a name in pieces": ([piece("", NAME[:4], id="a"), piece(FIRST, NAME[4:])], [FIRST]),
    "a piece that repeats the one before": (
        [piece('{"a":', NAME, id="a"), piece('{"a":'), piece("1}"), piece("}")],
        ['{"a": {"a": 1}}'],
    ),
}


@pytest.mark.parametrize(("deltas", "expected"), FRAGMENTS.values(), ids=FRAGMENTS)
def test_a_sound_call_in_odd_fragments_is_read_and_goes_back_whole(deltas, expected):
    _, said, *results = sent_back(COMPATIBLE, stream(*deltas))["messages"]
    calls = [(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in said["tool_calls"]]
    assert calls == [(NAME, json.loads(text)) for text in expected]
    ids = [call["id"] for call in said["tool_calls"]]
    assert all(ids) and len(set(ids)) == len(ids)
    assert [result["tool_call_id"] for result in results] == ids


def test_two_tools_under_one_index_are_not_one_tool_with_a_long_name():
    turn = one_turn(COMPATIBLE, stream(piece("", "list_directives"), piece(FIRST, NAME)))
    assert [call.name for call in turn.tool_calls] == ["list_directives", NAME]


@pytest.mark.parametrize("pieces", [[FIRST[:5], FIRST[5:-1]], [FIRST + SECOND], ["{template", FIRST], [FIRST, "}"]])
def test_a_call_with_no_sound_reading_is_the_models_fault(pieces):
    assert one_turn(COMPATIBLE, stream(*(piece(text, NAME, id="a") for text in pieces))).stop == "malformed_call"


@given(
    st.dictionaries(st.sampled_from("ab"), st.sampled_from([{}, {"a": {}}, "{}", '{"a":'])), st.sets(st.integers(0, 40))
)
def test_sound_arguments_survive_any_cuts(arguments, cuts):
    text = json.dumps(arguments)
    ends = [*sorted(cuts), len(text) + 40]
    assert Joiner.arguments([text[start:end] for start, end in zip([0, *ends], ends, strict=False)]) == text
    assert Joiner.arguments([text[:end] for end in ends]) == text


@pytest.mark.parametrize("name", ["anthropic", "google"])
def test_arguments_that_come_twice_in_another_dialect(name):
    events = whole_stream(name, Say(calls=[CALL]))
    pieces = [at for at, text in enumerate(events) if "input_json_delta" in text or "arguments_delta" in text]
    twice = events[: pieces[-1] + 1] + events[pieces[0] :]
    assert [call.arguments for call in one_turn(name, Streamed(200, twice)).tool_calls] == [CALL[1]]


def test_what_tells_only_of_an_event_does_not_go_back():
    thought = {"channel": "analysis", "reasoning": "Check.", "refusal": None, "annotations": []}
    assert sent_back(COMPATIBLE, stream(thought, thought, piece("", NAME, id="a")))["messages"][1] == {
        "role": "assistant",
        "reasoning": "Check.Check.",
        "tool_calls": [{"id": "a", "type": "function", "function": {"name": NAME, "arguments": "{}"}}],
    }


def test_a_field_that_the_service_sends_and_then_refuses_is_left_out_from_then_on():
    def script(request):
        if any("mood" in message for message in request.body["messages"]):
            return Raw(400, {"error": {"message": "'messages.1' : property 'mood' is unsupported"}})
        return "<p></p>" if request.results else stream({"mood": "keen", "seal": "s"}, piece(FIRST, NAME, id="a"))

    with ChatServer(script) as server, Session(COMPATIBLE, server.url) as session:
        server.require_issued = lambda turn: None
        turn = session.ask()
        assert [session.ask(turn, answers(turn)).text for _ in range(2)] == ["<p></p>"] * 2
    assert len(server.asked) == 4
    assert server.asked[-1].body["messages"][1]["seal"] == "s"


def test_mistrals_thinking_goes_back():
    def thought(text):
        return {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]}

    step = stream({"content": ""}, thought("Let me "), thought("check."), {"content": "Now."}, piece(FIRST, NAME))
    assert one_turn(COMPATIBLE, step).text == "Now."
    content = sent_back(COMPATIBLE, step)["messages"][1]["content"]
    assert content == [*thought("Let me check.")["content"], {"type": "text", "text": "Now."}]
    assert one_turn(COMPATIBLE, stream(thought("<p>"), reason="stop")).stop == "reasoning_only"


def test_anthropic_gets_no_empty_text_and_no_empty_error():
    blocks = [{"type": "text", "text": ""}, {"type": "tool_use", "id": "a", "name": NAME, "input": {}}]
    step = Raw(200, {"content": blocks, "stop_reason": "tool_use"})
    _, said, answered = sent_back("anthropic", step, result="", is_error=True)["messages"]
    assert said["content"] == blocks[1:]
    assert answered["content"][0]["is_error"] and answered["content"][0]["content"]


def test_openai_gets_an_object_for_no_arguments():
    assert sent_back("openai", Say(calls=[(NAME, "")]))["input"][-2]["arguments"] == "{}"


@pytest.mark.parametrize("native", ["length", "max_output_tokens", "MAX_TOKENS"])
@pytest.mark.parametrize("arguments", [FIRST[:9], ""])
def test_the_reason_behind_a_gateways_own_counts(native, arguments):
    turn = one_turn(COMPATIBLE, stream(piece(arguments, NAME, id="a"), native_finish_reason=native))
    assert (turn.stop, turn.tool_calls) == ("length", ())


def failures(name, code):
    """Each way in which a service says `code` inside a 200."""
    error = {"code": code, "message": "No."}
    if name == "openai":
        opening = event({"type": "response.created", "response": {}})
        failed = {"type": "response.failed", "response": {"status": "failed", "error": error}}
        return [Streamed(200, [opening, event(last)]) for last in (failed, {"type": "error", **error})]
    opening, failed = event({"event_type": "interaction.created"}), {"status": "failed", "errors": [error]}
    endings = ({"event_type": "error", "error": error}, {"event_type": "interaction.completed", "interaction": failed})
    return [Raw(200, failed), *(Streamed(200, [opening, event(last)]) for last in endings)]


@pytest.mark.parametrize(
    ("name", "code", "kind"),
    [
        ("openai", "server_is_overloaded", TemporaryError),
        ("openai", "slow_down", TemporaryError),
        ("google", "service_unavailable", TemporaryError),
        ("google", "permission_denied", ModelUnavailableError),
        ("google", "payment_required", ModelUnavailableError),
        ("google", "failed_precondition", ModelUnavailableError),
    ],
)
def test_a_refusal_inside_a_200_is_not_served_unless_output_came_first(name, code, kind):
    *_, last = steps = failures(name, code)
    for step in steps:
        with pytest.raises(kind) as caught:
            one_turn(name, step)
        assert not caught.value.doubtful
    with pytest.raises(ProviderError) as caught:
        one_turn(name, Streamed(200, [*whole_stream(name)[:3], *last.body[1:]]))
    assert caught.value.doubtful


@every
@pytest.mark.parametrize(
    "tail",
    [['data: {"usage": {"pro'], ["event: data\ndata: [DONE]\n\n"], [event({"error": "late"})], [HANG_UP]],
    ids=["cut", "done", "error", "hang-up"],
)
def test_a_whole_answer_stands_whatever_follows(name, tail):
    events = [text for text in whole_stream(name) if "[DONE]" not in text]
    assert one_turn(name, Streamed(200, [*events, *tail])).text == "<p>whole</p>"


def test_a_whole_answer_stands_if_the_stream_then_stays_open():
    with ChatServer() as server, Session(COMPATIBLE, server.url, timeout=1) as session:

        def lingering():
            yield from stream({"content": "<p>"}, reason="stop").body
            server.closed.wait(60)

        server.script = [Streamed(200, lingering())]
        assert session.ask().text == "<p>"


@pytest.mark.parametrize("name", ["anthropic", "openai", "google", COMPATIBLE])
@pytest.mark.parametrize("error", ['event: error\ndata: {"why": "flux"}\n\n', "event: error\ndata: flux\n\n"])
def test_half_an_answer_and_an_unknown_error_is_doubtful(name, error):
    half = [event({"choices": [{"delta": {"content": "<p>"}}]})] if name == COMPATIBLE else whole_stream(name)[:-3]
    with pytest.raises(TemporaryError, match="flux") as caught:
        one_turn(name, Streamed(200, [*half, error, "data: [DONE]\n\n"]))
    assert caught.value.doubtful


@pytest.mark.parametrize("name", ["anthropic", "openai"])
def test_done_does_not_make_a_cut_answer_whole(name):
    with pytest.raises(TemporaryError, match="ended before"):
        one_turn(name, Streamed(200, [*whole_stream(name)[: -2 if name == "anthropic" else -1], "data: [DONE]\n\n"]))


def test_a_last_chunk_that_repeats_the_message_does_not_double_it():
    message = {"content": "<p></p>", **piece(FIRST, NAME, id="a")}
    turn = one_turn(COMPATIBLE, stream({"content": "<p>"}, {"content": "</p>"}, message=message))
    assert (turn.text, len(turn.tool_calls)) == ("<p></p>", 1)


def test_a_stream_under_another_content_type_is_read_through_an_sdk():
    assert one_turn("openai", Raw(200, "".join(whole_stream("openai")))).text == "<p>whole</p>"


def either(*branches, **more):
    return {"anyOf": [{"properties": its, "required": list(its)} for its in branches], **more}


TEXT, NUMBER = {"type": "string"}, {"type": "number"}
FIND = Tool(name="docs.find", description="", parameters=either({"q": TEXT, "in": TEXT}, {"q": NUMBER, "id": TEXT}))


@every
def test_a_tool_that_services_refuse_is_adapted_and_called_by_its_own_name(name):
    with SERVERS[name]([Say(calls=[("docs_find", {"q": 1})]), "<p>"]) as server, Session(name, server.url) as session:
        turn = session.ask(tools=[FIND])
        assert [call.name for call in turn.tool_calls] == ["docs.find"]
        assert session.ask(turn, answers(turn), tools=[FIND]).text == "<p>"
    assert "docs.find" not in json.dumps(server.asked[1].body)


@pytest.mark.parametrize(
    ("schema", "adapted"),
    [
        ({"type": "object"}, {}),
        ({}, {}),
        (FIND.parameters, {"properties": {"q": {"anyOf": [TEXT, NUMBER]}, "in": TEXT, "id": TEXT}, "required": ["q"]}),
        (
            {"allOf": [{"$ref": "#/x"}, {"$ref": "#/none"}], "x": {"properties": {"a": TEXT}, "required": ["a"]}},
            {"x": {"properties": {"a": TEXT}, "required": ["a"]}, "properties": {"a": TEXT}, "required": ["a"]},
        ),
        ({"properties": {"a": {"type": "array"}}}, {"properties": {"a": {"type": "array", "items": {}}}}),
    ],
)
def test_schemas_become_plain_objects(schema, adapted):
    (tool,) = Offer([Tool(name="t", description="", parameters=schema)]).tools
    assert tool.parameters == {"type": "object", "properties": {}} | adapted


def test_a_sound_tool_is_offered_as_it_is():
    assert Offer([VALIDATE]).tools == [VALIDATE]


@given(st.sets(st.text("a_.2é", max_size=3) | st.sampled_from(["x" * 70, "x" * 71]), max_size=8))
def test_offered_names_are_sound_and_apart(names):
    offered = offered_names(sorted(names)).values()
    assert len(set(offered)) == len(names)
    assert all(name.isascii() and name.isidentifier() and len(name) <= 64 for name in offered)


def test_a_call_written_as_text_reaches_the_tool_by_its_own_name():
    step = next_step([Exchange(turn=Turn(text='{"name": "docs_find", "arguments": {}}'))], ["docs.find"], 8)
    assert isinstance(step, CallTools) and step.calls[0].name == "docs.find"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("anthropic", "tools.0.custom.input_schema: JSON schema is invalid"),
        ("openai", "Invalid schema for function 'find': 'if' is not permitted."),
        (COMPATIBLE, "Invalid 'tools[0].function.description': string too long."),
        ("google", "function_declarations[0].parameters: unknown field"),
        ("ollama", "json: cannot unmarshal array into Go struct field .tools.function.parameters.type of type string"),
    ],
)
def test_a_refusal_of_our_tools_stops_the_model_and_loses_no_draw(name, said):
    with pytest.raises(ModelUnavailableError, match="a tool's definition") as caught:
        one_turn(name, Raw(400, {"error": {"message": said}}))
    assert (caught.value.doubtful, caught.value.status) == (False, 400)


def test_a_broken_call_that_names_a_tools_schema_is_still_the_models_fault():
    said = {"code": "tool_use_failed", "message": "tool call validation failed for tools[0]"}
    assert one_turn(COMPATIBLE, Raw(400, {"error": said})).stop == "malformed_call"


@pytest.mark.parametrize("said", ["Incorrect API key provided.", "x/y is not a valid model ID", "Model not found: x"])
def test_a_bad_key_or_name_in_a_400_stops_the_model(said):
    with pytest.raises(ModelUnavailableError):
        one_turn(COMPATIBLE, Raw(400, {"error": said}))


def test_ollama_out_of_memory_stops_the_model():
    with pytest.raises(ModelUnavailableError, match="smaller context window"):
        one_turn("ollama", Raw(500, {"error": "llama-server reported out-of-memory during startup: cudaMalloc"}))


def test_a_call_that_ollama_swallows_after_thinking_is_malformed():
    body = {"message": {"content": "", "thinking": "I should validate it."}, "eval_count": 60}
    assert one_turn("ollama", Raw(200, body)).stop == "malformed_call"


def test_a_cloud_model_needs_no_pull_and_can_think_at_most():
    routes = {"/api/tags": Raw(200, {"models": []})}
    with OllamaServer(models=["glm:cloud"], routes=routes) as server:
        server.capabilities = ("completion", "tools", "thinking")
        with Session("ollama", server.url, model="glm:cloud", think="max") as session:
            assert session.ask().text == "<p>ok</p>"
        with Session("ollama", server.url, model="typo:cloud") as session, pytest.raises(ModelUnavailableError):
            session.preflight()
    assert server.asked[0].body["think"] == "max"


def test_a_window_that_is_not_enforced_is_not_blamed():
    assert one_turn("ollama", Say("<p>", input_tokens=9000), num_ctx=2000).stop == "end"
    cut = one_turn(
        "ollama", Say("<p>", stop="length", input_tokens=9000, output_tokens=50), num_ctx=2000, max_tokens=50
    )
    assert (cut.stop, cut.to_raise) == ("length", "")


def test_a_gemini_preview_is_asked_under_v1beta():
    routes = {"/v1beta/models/pro-preview": Raw(200, {"name": "models/pro-preview"})}
    with SERVERS["google"](routes=routes) as server, Session("google", server.url, model="pro-preview") as session:
        session.preflight()
        server.chat_path, server.models = "/v1beta/interactions", ["pro-preview"]
        assert session.ask().text == "<p>ok</p>"


def test_a_wait_in_milliseconds():
    with pytest.raises(TemporaryError) as caught:
        one_turn("openai", Raw(429, {}, {"retry-after-ms": 1500, "retry-after": 2}))
    assert caught.value.retry_after == 1.5


def test_a_certificate_that_the_system_trusts_is_trusted(tmp_path, monkeypatch):
    pem = tmp_path / "server.pem"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = ["req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", pem, "-out", pem, *names]
    subprocess.run([require_program("openssl"), *make], check=True, capture_output=True)
    secure = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    secure.load_cert_chain(pem)
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(transport, "_certificates", transport._certificates.__wrapped__)
    server = ChatServer()
    server.socket = secure.wrap_socket(server.socket, server_side=True)
    url = server.url.replace("http:", "https:")
    with server:
        with Session(COMPATIBLE, url) as session, pytest.raises(TemporaryError, match="certificate"):
            session.ask()
        system = transport._certificates()
        assert isinstance(system, truststore.SSLContext)
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        with Session(COMPATIBLE, url) as session:
            assert session.ask().text == "<p>ok</p>"
