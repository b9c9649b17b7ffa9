"""What all five live providers do, each through its real client against its strict server."""

import asyncio
import base64
import threading

import pytest

from bnevals_core import Conversation, ModelUnavailableError, TemporaryError, Usage, UserMessage
from support.provider_session import CALL, SERVERS, Session, answers, one_turn, preflight
from support.strict_servers import Raw, Say

KEYED = [name for name in SERVERS if name != "ollama"]
every = pytest.mark.parametrize("name", SERVERS)


@every
def test_two_rounds_of_calls_go_back_as_they_came(name):
    script = [Say("Checking.", [CALL, CALL]), Say(calls=[CALL]), Say("<p></p>", model="m-2027")]
    with SERVERS[name](script) as server, Session(name, server.url) as session:
        assert session.preflight().supports_tools
        first = session.ask()
        second = session.ask(first, answers(first, "one"))
        last = session.ask(first, answers(first, "one"), second, answers(second, "two", is_error=True))
    assert [(call.name, call.arguments) for call in first.tool_calls] == [CALL, CALL]
    assert server.asked[2].results == ["one", "one", "two"]
    assert (last.text, last.stop, last.model, last.tool_calls) == ("<p></p>", "end", "m-2027", ())
    assert last.usage == Usage(input_tokens=10, output_tokens=5)


@every
def test_the_result_of_a_call_written_as_text_goes_back_as_text(name):
    with SERVERS[name](['{"name": "validate_template"}', "<p></p>"]) as server, Session(name, server.url) as session:
        session.ask(session.ask(), UserMessage(text="valid"))
    assert server.asked[1].results == ["valid"]


@every
def test_the_arms_differ_only_by_the_tools(name):
    with SERVERS[name]() as server, Session(name, server.url) as session:
        session.ask(tools=())
        session.ask()
    without, with_tools = (request.body for request in server.asked)
    assert with_tools.pop("tools")
    with_tools.pop("prompt_cache_key", None)
    assert without == with_tools


@every
def test_a_lone_surrogate_is_kept_in_the_turn_and_mended_on_the_way_back(name):
    half = Say("\ud83d", [("validate_template", {"template": "\ud83d"})])
    with SERVERS[name]([half, "<p></p>"]) as server, Session(name, server.url) as session:
        turn = session.ask()
        assert turn.tool_calls[0].arguments == {"template": "\ud83d"}
        assert session.ask(turn, answers(turn, "\ude00 😀")).text == "<p></p>"
    assert server.asked[1].results == ["\ufffd 😀"]


@every
def test_a_call_in_a_truncated_turn_is_not_offered_for_running(name):
    turn = one_turn(name, Say("<p", [CALL], stop="length"))
    assert (turn.stop, turn.tool_calls, turn.usage.output_tokens) == ("length", (), 5)


@every
def test_an_unknown_stop_reason_is_not_success(name):
    turn = one_turn(name, Say("<p></p>", stop="solar_flare"))
    assert (turn.stop, turn.stop_detail) == ("unknown", "solar_flare")


@every
@pytest.mark.parametrize("arguments", ['{"template": "<p', "[1]"])
def test_arguments_that_are_no_object_are_the_models_failure(name, arguments):
    turn = one_turn(name, Say(calls=[CALL, ("validate_template", arguments)]))
    assert (turn.stop, turn.tool_calls) == ("malformed_call", ())


@pytest.mark.parametrize("name", KEYED)
def test_a_refusal_is_an_outcome(name):
    assert one_turn(name, Say(stop="refusal")).stop == "refusal"


@every
def test_an_unknown_model_is_found_by_the_preflight(name):
    with pytest.raises(ModelUnavailableError, match="nope"):
        preflight(name, model="nope")


@pytest.mark.parametrize("name", KEYED)
def test_a_wrong_key_is_found_by_the_preflight_and_not_repeated(name):
    # Long enough for the message to be cut in the middle of it.
    key = "sk-" + "canary" * 60
    with (
        SERVERS[name](key="right") as server,
        Session(name, server.url, key=key) as session,
        pytest.raises(ModelUnavailableError, match=f"Check {session.provider.key_name}") as caught,
    ):
        session.preflight()
    assert "canary" not in str(caught.value)


@pytest.mark.parametrize("name", KEYED)
def test_a_pasted_key_works_or_is_named(name):
    with SERVERS[name](key="right") as server:
        with Session(name, server.url, key=" right\r\n") as session:
            assert session.ask().text
        with (
            Session(name, server.url, key="“right”") as session,
            pytest.raises(ModelUnavailableError, match="_API_KEY"),
        ):
            session.ask()


@every
def test_no_key_is_taken_from_the_environment_behind_the_cores_back(name, monkeypatch):
    for variable in (
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "OPENAI_API_KEY",
        "OPENAI_ADMIN_KEY",
        "OLLAMA_API_KEY",
    ):
        monkeypatch.setenv(variable, "canary")
    with SERVERS[name]() as server, Session(name, server.url) as session:
        session.preflight()
        session.ask()
    assert "canary" not in repr(server.requests)


@every
def test_credentials_in_the_url_are_sent_and_never_shown(name):
    echo = Raw(500, {"error": {"message": "bad login ann:pass/canary or query-canary"}})
    with SERVERS[name]([echo]) as server:
        url = server.url.replace("//", "//ann:pass%2Fcanary@") + "?token=query-canary"
        with Session(name, url) as session, pytest.raises(TemporaryError) as caught:
            session.preflight()
            session.ask()
    assert "canary" not in str(caught.value)
    for request in server.requests:
        assert request.headers["authorization"] == "Basic " + base64.b64encode(b"ann:pass/canary").decode()
        assert request.path.endswith("?token=query-canary")


@every
def test_a_server_that_is_down_is_named(name):
    with SERVERS[name]() as server:
        pass
    with Session(name, server.url) as session, pytest.raises(TemporaryError, match=f"Cannot reach {server.url}"):
        session.preflight()


@every
@pytest.mark.parametrize(
    "absent",
    [Raw(404, "<h1>Not found</h1>"), Raw(404, {"error": {"message": "No route /v1/models/m"}}), Raw(501), Raw(200, {})],
)
def test_a_gateway_without_the_look_up_is_not_refused(name, absent):
    routes = dict.fromkeys(["/v1/models", "/v1/models/m", "/api/show"], absent)
    assert preflight(name, routes=routes).supports_tools


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("anthropic", {"content": [{"type": "text", "text": "<p>"}], "stop_reason": "end_turn"}),
        ("openai", {"output": [{"type": "message", "content": [{"type": "output_text", "text": "<p>"}]}]}),
        (
            "google",
            {"status": "completed", "steps": [{"type": "model_output", "content": [{"type": "text", "text": "<p>"}]}]},
        ),
        ("ollama", {"message": {"content": "<p>", "thinking": None}, "done_reason": None, "eval_count": None}),
        ("openaiCompatible", {"choices": [{"message": {"content": "<p>"}}]}),
        ("openaiCompatible", {"choices": [{"message": {"content": "<p>"}, "finish_reason": "STOP"}], "usage": None}),
    ],
)
def test_an_answer_needs_no_usage_and_no_model(name, body):
    turn = one_turn(name, Raw(200, body))
    assert (turn.text, turn.stop, turn.usage, turn.model) == ("<p>", "end", Usage(), None)


@pytest.mark.parametrize("name", ["anthropic", "openai", "google"])
def test_a_cloud_provider_needs_its_key_even_behind_a_local_gateway(name):
    with Session(name, "http://127.0.0.1:1") as session:
        assert session.provider.needs_key


@every
def test_a_sign_in_page_fails_the_preflight(name):
    with SERVERS[name]() as server, Session(name, server.url) as session:
        server.answer = lambda request: Raw(200, "<html>Sign in</html>")
        with pytest.raises((TemporaryError, ModelUnavailableError), match=server.url):
            session.preflight()


@every
def test_requests_never_queue_in_the_client(name):
    # More than the 100 connections at which httpx makes the rest wait, and time out, in its pool.
    everyone = threading.Barrier(110, timeout=60)

    async def ask_together(provider):
        conversation = Conversation(messages=(UserMessage(text="Write it."),))
        return await asyncio.gather(*(provider.complete(conversation, ()) for _ in range(everyone.parties)))

    with SERVERS[name](lambda request: str(everyone.wait())) as server, Session(name, server.url) as session:
        session.preflight()
        assert len({turn.text for turn in session.runner.run(ask_together(session.provider))}) == everyone.parties
