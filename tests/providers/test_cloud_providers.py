"""What is particular to Anthropic, OpenAI and Google."""

import pytest

from bnevals_core import ModelUnavailableError, TemporaryError, Usage
from bnevals_core.plugins import loader
from support.provider_session import CALL, SERVERS, Session, answers, one_turn, preflight
from support.strict_servers import Raw, Say


def error(status, **fields):
    return Raw(status, {"error": fields})


@pytest.mark.parametrize(
    ("name", "model", "listed", "options", "complaints"),
    [
        ("anthropic", "m", {"lifecycle": "retired"}, {"temperature": 0, "seed": 0}, "retired.*--temperature.*--seed"),
        ("anthropic", "m", {"max_tokens": 8192}, {}, "--max-tokens 8192"),
        ("anthropic", "m", {"capabilities": {"effort": {"max": {"supported": False}}}}, {"effort": "max"}, "effort"),
        ("openai", "m", {"shutdown_date": "2020-01-01"}, {"seed": 1, "max_tokens": 8}, "2020-01-01.*--seed.*16"),
        ("openai", "gpt-5.4", {}, {"temperature": 0}, "reasoning_effort=none"),
        ("google", "m", {"outputTokenLimit": 8192, "maxTemperature": 1}, {"temperature": 2}, "8192.*at most 1"),
        ("google", "m", {"thinking": False}, {"thinking_level": "low"}, "cannot think"),
    ],
)
def test_the_preflight_lists_all_that_cannot_be_honoured(name, model, listed, options, complaints):
    with pytest.raises(ModelUnavailableError, match=complaints):
        preflight(name, model=model, models=[model], listed=listed, options=options)


def test_a_model_that_is_still_served_passes():
    assert preflight("anthropic", listed={"lifecycle": "deprecated"}).details["lifecycle"] == "deprecated"
    assert preflight("openai", listed={"shutdown_date": "2999-01-01"}).details == {"id": "m"}
    assert preflight("google", model="models/m").details["id"] == "m"


def test_google_preflight_advice():
    with pytest.raises(ModelUnavailableError, match="v1beta"):
        preflight("google", model="gemini-flash-latest", options={"api_version": "v1"})
    bad_key = error(400, message="API key not valid.", details=[{"reason": "API_KEY_INVALID"}])
    with pytest.raises(ModelUnavailableError, match="GEMINI_API_KEY"):
        preflight("google", routes={"/v1/models/m": bad_key})


@pytest.mark.parametrize(
    ("name", "options", "sent"),
    [
        # Above 21,333 tokens, Anthropic's SDK refuses to ask unless it has been given a time-out.
        (
            "anthropic",
            {"max_tokens": 64000, "effort": "low"},
            {"max_tokens": 64000, "output_config": {"effort": "low"}},
        ),
        ("openai", {"reasoning_effort": "none"}, {"max_output_tokens": 16000, "reasoning": {"effort": "none"}}),
        (
            "google",
            {"thinking_level": "low"},
            {"generation_config": {"max_output_tokens": 16000, "thinking_level": "low"}},
        ),
    ],
)
def test_options_are_sent_in_the_providers_spelling(name, options, sent):
    with SERVERS[name]() as server, Session(name, server.url, **options) as session:
        session.ask()
    assert server.asked[0].body.items() >= sent.items()


@pytest.mark.parametrize(
    ("name", "variable"),
    [("anthropic", "ANTHROPIC_BASE_URL"), ("openai", "OPENAI_BASE_URL"), ("google", "GOOGLE_GEMINI_BASE_URL")],
)
def test_the_usual_variable_moves_the_endpoint(name, variable, monkeypatch):
    cls = loader.provider(name)
    assert cls("m", cls.Options()).needs_key
    monkeypatch.setenv(variable, "https://gateway.invalid/")
    assert cls("m", cls.Options()).endpoint == "https://gateway.invalid"


@pytest.mark.parametrize(
    ("name", "step", "stop"),
    [
        ("anthropic", Say("<p", stop="model_context_window_exceeded"), "length"),
        ("anthropic", Say("<p", stop="schema_enforcement_failed"), "malformed_call"),
        ("anthropic", error(400, message="prompt is too long: 9 tokens > 8 maximum"), "context"),
        ("anthropic", error(400, message="Output blocked by content filtering policy"), "refusal"),
        ("openai", Say("<p", stop="content_filter"), "refusal"),
        ("openai", error(400, code="context_length_exceeded"), "context"),
        ("openai", error(400, code="invalid_prompt"), "refusal"),
        ("google", error(400, code="content_blocked"), "refusal"),
        ("google", error(400, message="The input token count (9) exceeds the maximum"), "context"),
        ("google", Raw(200, {"status": "failed", "errors": [{"code": "malformed_function_call"}]}), "malformed_call"),
    ],
)
def test_outcomes_that_are_not_outages(name, step, stop):
    assert one_turn(name, step).stop == stop


@pytest.mark.parametrize(
    ("name", "step", "kind"),
    [
        ("anthropic", error(429, details={"error_code": "enforced_spend_limit_reached"}), ModelUnavailableError),
        ("anthropic", error(400, message="You have reached your specified API usage limits."), ModelUnavailableError),
        ("anthropic", error(529, type="overloaded_error"), TemporaryError),
        ("openai", error(429, code="insufficient_quota"), ModelUnavailableError),
        ("openai", error(400, code="unsupported_parameter"), ModelUnavailableError),
        ("openai", Raw(200, {"model": "m", "status": "failed", "output": []}), TemporaryError),
        ("openai", Raw(200, {"model": "m", "status": "completed", "output": []}), TemporaryError),
        ("google", error(429, code="quota_exceeded"), ModelUnavailableError),
        ("google", error(400, message="Function calling is not enabled for models/m"), ModelUnavailableError),
        ("google", Raw(200, {"status": "failed", "errors": [{"code": "internal"}]}), TemporaryError),
        ("google", Raw(200, {"status": "completed"}), TemporaryError),
    ],
)
def test_errors_are_raised_after_one_request(name, step, kind):
    with SERVERS[name]([step]) as server, Session(name, server.url) as session, pytest.raises(kind):
        session.ask()
    assert len(server.asked) == 1


@pytest.mark.parametrize(
    ("name", "body"),
    [
        (
            "anthropic",
            {
                "content": [],
                "stop_reason": "end_turn",
                "usage": {
                    "input_tokens": 1,
                    "cache_read_input_tokens": 4,
                    "cache_creation_input_tokens": 2,
                    "output_tokens": 3,
                },
            },
        ),
        (
            "openai",
            {
                "output": [],
                "status": "completed",
                "usage": {
                    "input_tokens": 7,
                    "input_tokens_details": {"cached_tokens": 4, "cache_write_tokens": 2},
                    "output_tokens": 3,
                },
            },
        ),
        (
            "google",
            {
                "status": "completed",
                "usage": {"total_input_tokens": 7, "total_cached_tokens": 4, "total_thought_tokens": 3},
            },
        ),
    ],
)
def test_input_includes_cached_tokens(name, body):
    written = 0 if name == "google" else 2
    expected = Usage(input_tokens=7, output_tokens=3, cached_tokens=4, cache_write_tokens=written)
    assert one_turn(name, Raw(200, {"model": "m", **body})).usage == expected


def test_openai_commentary_is_not_the_answer():
    assert one_turn("openai", Say("<p>draft</p>", [CALL])).text == ""


def test_anthropic_goes_on_from_a_paused_turn():
    with (
        SERVERS["anthropic"]([Say("<p>", stop="pause_turn"), "</p>"]) as server,
        Session("anthropic", server.url) as session,
    ):
        paused = session.ask()
        assert (paused.stop, session.ask(paused).text) == ("paused", "</p>")
    assert server.asked[1].body["messages"][-1] == {"role": "assistant", "content": paused.raw}


def test_google_goes_on_with_the_token_and_keeps_the_calls_of_every_part():
    script = [Say(calls=[CALL], stop="requires_continuation"), Say(calls=[CALL]), "<p></p>"]
    with SERVERS["google"](script) as server, Session("google", server.url) as session:
        paused = session.ask()
        rest = session.ask(paused)
        server.issue(paused.raw["steps"] + rest.raw["steps"])
        assert session.ask(paused, rest, answers(rest)).text == "<p></p>"
    assert (paused.stop, paused.tool_calls, len(rest.tool_calls)) == ("paused", (), 2)
    assert server.asked[1].body == {**server.asked[0].body, "continuation_token": "token0"}
    assert "continuation_token" not in server.asked[2].body


def test_an_openai_key_that_may_not_look_models_up_is_not_refused():
    denied = Raw(403, {"error": "You have insufficient permissions. Missing scopes: api.model.read."})
    assert preflight("openai", routes={"/v1/models/m": denied}).supports_tools
