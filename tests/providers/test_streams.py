"""Streams that are cut, silent, endless or oddly framed, and what is marked for the prompt cache."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnevals_core import FinalError, RateLimitError, TemporaryError, TimedOutError
from bnevals_core.generation import attempt, http
from bnevals_core.testing import Streamed
from support.provider_session import CALL, SERVERS, Session, answers, one_turn
from support.strict_servers import HANG_UP, Broken, ChatServer, Cut, Raw, Say, Silence, Trickle

every = pytest.mark.parametrize("name", SERVERS)
COMPATIBLE = "openaiCompatible"


def chunks(*deltas, reason="stop"):
    choices = [{"delta": delta, "finish_reason": None} for delta in deltas] + [{"delta": {}, "finish_reason": reason}]
    return [f"data: {json.dumps({'choices': [choice]}, ensure_ascii=False)}\n\n" for choice in choices]


@every
def test_every_provider_streams(name):
    with SERVERS[name]() as server, Session(name, server.url) as session:
        session.ask()
    assert server.asked[0].body["stream"] is True


@every
@pytest.mark.parametrize("step", [Cut(), Cut(clean=True), Broken("flux"), Broken("busy", code=429)], ids=repr)
def test_a_stream_that_breaks_after_output_is_doubtful(name, step):
    with pytest.raises(TemporaryError) as caught:
        one_turn(name, step)
    assert caught.value.doubtful


def test_a_cut_stream_carries_the_tokens_reported_so_far():
    with pytest.raises(TemporaryError) as caught:
        one_turn("anthropic", Cut())
    assert caught.value.usage.input_tokens == 10


@pytest.mark.parametrize("name", ["anthropic", "openai", "google", COMPATIBLE])
def test_a_rate_limit_before_any_output_is_not_served(name):
    with SERVERS[name]() as server, Session(name, server.url) as session:
        session.ask()
        opening = next(iter(server.events(server.say(Say("<p>"), server.asked[0], 0))))
        if name == COMPATIBLE:
            opening["choices"][0]["delta"] = {"role": "assistant", "content": ""}
        busy = {"type": "error", "error": {"type": "overloaded_error"}}
        server.script = [Streamed(200, [server.frame(opening), server.frame(busy)])]
        with pytest.raises(RateLimitError) as caught:
            session.ask()
    assert not caught.value.doubtful


def test_output_that_comes_as_a_message_also_makes_a_rate_limit_doubtful():
    events = [{"choices": [{"message": {"content": "<p>"}}]}, {"error": {"code": 429}}]
    with pytest.raises(RateLimitError) as caught:
        one_turn(COMPATIBLE, Streamed(200, [f"data: {json.dumps(event)}\n\n" for event in events]))
    assert caught.value.doubtful


def test_a_connection_that_drops_after_the_turn_has_ended_costs_no_answer():
    assert one_turn(COMPATIBLE, Streamed(200, [*chunks({"content": "<p>"}), HANG_UP])).text == "<p>"


@every
def test_silence_in_mid_stream_is_doubtful(name):
    with SERVERS[name]([Silence()]) as server, Session(name, server.url, timeout=0.2) as session:
        session.preflight()
        with pytest.raises(TimedOutError, match="Nothing came") as caught:
            session.ask()
    assert caught.value.doubtful


@pytest.mark.parametrize("name", ["anthropic", COMPATIBLE])
def test_an_endless_trickle_ends(name, monkeypatch):
    monkeypatch.setattr(attempt, "MOST_TIMEOUTS", 1.2)
    with SERVERS[name]([Trickle()]) as server, Session(name, server.url, timeout=0.5) as session:
        session.preflight()
        with pytest.raises(TimedOutError, match=r"had not ended after 0\.6 s"):
            session.ask()


@every
@pytest.mark.parametrize("step", [Trickle(piece="x" * 2**16, pause=0), Raw(200, "x" * 2**21), Raw(500, "x" * 2**21)])
def test_an_oversized_reply_is_not_read_to_its_end(name, step, monkeypatch):
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 2**20)
    with pytest.raises(FinalError, match="more than 1 MiB") as caught:
        one_turn(name, step, max_tokens=100)
    assert caught.value.doubtful


@every
def test_a_reply_that_would_be_huge_once_parsed_is_not_read_to_its_end(name, monkeypatch):
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 2**20)
    with pytest.raises(FinalError, match="more than 65,536 JSON values"):
        one_turn(name, Raw(200, {"a": [[]] * 100_000}), max_tokens=100)


def test_an_oversized_conversation_is_not_sent_and_counts_against_the_model():
    with ChatServer([Say(calls=[CALL] * 20)]) as server, Session(COMPATIBLE, server.url) as session:
        turn = session.ask()
        assert session.ask(turn, answers(turn, "x" * 500_000)).stop == "context"
    assert len(server.asked) == 1


def test_the_text_is_the_same_however_the_stream_is_cut_into_packets():
    texts = ["é😀", "\u2028data: [DONE]\r\n", "</p>"]
    wire = (": hello\n\n" + "".join(chunks(*({"content": text} for text in texts)))).replace("\n", "\r\n").encode()
    with ChatServer() as server, Session(COMPATIBLE, server.url) as session:

        @given(st.sets(st.integers(0, len(wire))), st.sampled_from(["text/event-stream", "text/plain"]))
        def check(cuts, kind):
            ends = [0, *sorted(cuts), len(wire)]
            packets = [wire[start:end] for start, end in itertools.pairwise(ends)]
            server.script = [Streamed(200, packets, {"content-type": kind})]
            assert session.ask().text == "".join(texts)

        check()


def call(arguments, name=None, **fields):
    return {"tool_calls": [{**fields, "function": {"name": name, "arguments": arguments}}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [call('{"n"', "a", index=0, id="1"), call("{", "b", index=1, id="2"), call(":1}", index=0), call("}", index=1)],
        [call('{"n":1}', "a", index=0, id="1"), call("{}", "b", index=0, id="2")],
        [call('{"n"', "a", id="1"), call(":1}", "a", id="1"), call("", "b", id="2")],
        [call('{"n":', "a", index=0, id="1"), call("1}", "", index=0, id="9"), call({}, "b", index=1, id="2")],
    ],
    ids=["interleaved", "one index for all", "no index", "a new id for each piece"],
)
def test_calls_are_joined_as_each_server_streams_them(deltas):
    turn = one_turn(COMPATIBLE, Streamed(200, chunks(*deltas, reason="tool_calls")))
    assert [(call.id, call.name, call.arguments) for call in turn.tool_calls] == [("1", "a", {"n": 1}), ("2", "b", {})]


def test_reasoning_is_joined_and_kept_for_the_way_back():
    def thought(text, **more):
        detail = {"type": "reasoning.text", "index": 0, "text": text, **more}
        return {"role": "assistant", "reasoning": text, "reasoning_details": [detail]}

    turn = one_turn(COMPATIBLE, Streamed(200, chunks(thought("a"), thought("b", signature="s"), {"content": "<p>"})))
    assert turn.raw == {**thought("ab", signature="s"), "content": "<p>"}


@pytest.mark.parametrize(
    ("field", "complaint"),
    [("stream_options", "Extra inputs are not permitted: stream_options"), ("stream", "Cannot use tools with stream")],
)
def test_a_server_that_refuses_part_of_streaming_is_asked_without_it(field, complaint):
    def script(request):
        return Raw(400, {"error": {"message": complaint}}) if field in request.body else "<p></p>"

    with ChatServer(script) as server, Session(COMPATIBLE, server.url) as session:
        assert [session.ask().text, session.ask().text] == ["<p></p>"] * 2
    assert [field in request.body for request in server.asked] == [True, False, False]


MARK = {"cache_control": {"type": "ephemeral"}}
DOCS = {"prompt": "Docs.\n\nWrite it.", "preamble": "Docs.\n\n"}


@every
def test_a_preamble_reaches_the_model_unchanged(name):
    with SERVERS[name]() as server, Session(name, server.url) as session:
        session.ask(**DOCS)
    assert server.asked[0].prompt == DOCS["prompt"]


def test_anthropic_caches_tools_docs_and_earlier_turns():
    with SERVERS["anthropic"]([Say(calls=[CALL])]) as server, Session("anthropic", server.url) as session:
        turn = session.ask(**DOCS)
        session.ask(turn, answers(turn), **DOCS)
        session.ask(tools=())
    first, second, plain = (request.body for request in server.asked)
    assert first["tools"][-1].items() >= MARK.items()
    shared, own = first["messages"][0]["content"]
    assert shared == {"type": "text", "text": "Docs.\n\n", **MARK}
    assert own == {"type": "text", "text": "Write it."}
    assert second["messages"][-1]["content"][-1].items() >= MARK.items()
    assert "cache_control" not in json.dumps(plain)


@pytest.mark.parametrize(("model", "marked"), [("gpt-5.4", False), ("gpt-5.6", True), ("gpt-6-mini", True)])
def test_openai_gets_one_cache_key_for_an_arm_and_a_breakpoint_where_it_needs_one(model, marked):
    with SERVERS["openai"](models=[model]) as server, Session("openai", server.url, model=model) as session:
        session.ask(**DOCS)
        session.ask(**DOCS | {"prompt": "Docs.\n\nAnother."})
        session.ask()
    first, second, other = (request.body for request in server.asked)
    assert first["prompt_cache_key"] == second["prompt_cache_key"]
    assert first["prompt_cache_key"] != other["prompt_cache_key"]
    assert ("prompt_cache_breakpoint" in json.dumps(first["input"])) is marked


def test_openai_marks_what_the_prompts_of_an_arm_with_tools_and_no_docs_share():
    with SERVERS["openai"](models=["gpt-5.6"]) as server, Session("openai", server.url, model="gpt-5.6") as session:
        session.ask(prompt="The task.\n\nA case.\n\nIts data.")
        session.ask(prompt="The task.\n\nA case.", tools=())
    with_tools, plain = (request.body["input"][0]["content"] for request in server.asked)
    assert with_tools == [
        {"type": "input_text", "text": "The task.\n\n", "prompt_cache_breakpoint": {"mode": "explicit"}},
        {"type": "input_text", "text": "A case.\n\nIts data."},
    ]
    assert plain == "The task.\n\nA case."


def test_claude_is_asked_to_cache_through_openrouter():
    model = "anthropic/claude"
    routes = {"/v1/models": Raw(200, {"data": [{"id": model, "pricing": {"input_cache_write": "0.1"}}]})}
    with ChatServer(models=[model], routes=routes) as server, Session(COMPATIBLE, server.url, model=model) as session:
        session.preflight()
        session.ask(**DOCS)
    body = server.asked[0].body
    assert body.items() >= MARK.items()
    assert body["messages"][0]["content"][0] == {"type": "text", "text": "Docs.\n\n", **MARK}
