"""Our providers pass the conformance kit, and each faulty one fails the rule that it breaks."""

import os

import pytest

from bnevals_core import TemporaryError, ToolResults, Turn, UserMessage
from bnevals_core.generation import http, transport
from bnevals_core.plugins import loader
from bnevals_core.testing import check_provider
from support.model_server import Request
from support.provider_session import SERVERS
from support.strict_servers import Say

Sound = loader.provider("openaiCompatible")


def faults(name, provider, streams=False):
    server = SERVERS[name]()
    server.server_close()
    request = Request("POST", "", {}, {"model": "m"})

    def speak(turn):
        calls = [(call.name, call.arguments) for call in turn.tool_calls]
        stop = None if turn.stop == "end" else turn.stop
        say = Say(turn.text, calls, stop, turn.usage.input_tokens, turn.usage.output_tokens, turn.model)
        return server.say(say, request, 0) if name != "openaiCompatible" else signed(say, turn)

    def signed(say, turn):
        body = server.say(say, request, 0)
        body["choices"][0]["message"]["reasoning_details"] = [{"signature": turn.raw}]
        return body

    paths = {"ollama": ["/api/tags", "/api/show"], "openaiCompatible": []}.get(name, ["/v1/models/m"])
    lookups = {path.removeprefix(server.prefix): server.look_up(path, request) for path in paths}
    stream = (lambda turn: server.stream(speak(turn))) if streams else None
    return check_provider(provider, speak, model="m", lookups=lookups, stream=stream)


@pytest.mark.parametrize("name", SERVERS)
def test_our_providers_conform(name):
    assert faults(name, loader.provider(name), streams=True) == []


class Careless(Sound):
    """Makes the mistakes that providers in the wild have made."""

    async def stream(self, path, body, joiner):
        return await super().stream(path, {**body, "temperature": 0.7}, joiner)

    async def complete(self, conversation, tools):
        messages = [self.rebuilt(message) for message in conversation.messages]
        try:
            turn = await super().complete(conversation.model_copy(update={"messages": messages}), tools)
        except TemporaryError as error:
            return Turn(text=str(error))
        return turn.model_copy(update={"stop": "end", "model": self.model})

    def rebuilt(self, message):
        if isinstance(message, ToolResults):
            for result in message.results:
                result.text.encode("utf-8")
        if isinstance(message, UserMessage | ToolResults):
            return message
        return message.model_copy(update={"raw": {**message.raw, "reasoning_details": None}})


def test_a_faulty_provider_fails_each_rule_that_it_breaks():
    found = dict(fault.split(": ", 1) for fault in faults("openaiCompatible", Careless))
    assert found.pop("survives lone surrogates").startswith(
        "raised FinalError: The openaiCompatible provider failed: Unicode"
    )
    assert found == {
        "answers": "model is 'm', not 'answering-model'",
        "sends only the question": "the request holds 'temperature'",
        "sends turns back": "the turn was not sent back as it came",
        "reports truncation": "a turn that was cut off has the stop 'end'",
        "sorts errors": "a 429 was returned as a turn",
        "never answers with an error": "a 500 that holds an answer was returned as a turn",
        "hides no broken call": "a broken call that came as a 500 has the stop 'end'",
        "drops no option": "temperature was neither sent, as 0.375, nor refused by the preflight",
    }


def test_a_provider_that_lets_the_proxy_see_loopback_fails(monkeypatch):
    monkeypatch.setattr(
        transport, "_proxy", lambda url: (os.environ.get("no_proxy") == "" and os.environ["HTTP_PROXY"]) or None
    )
    assert faults("openaiCompatible", Sound) == ["stays on its host: a request for this machine went to the proxy"]


def test_a_provider_that_reads_any_reply_whole_fails(monkeypatch):
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 2**30)
    assert [fault.partition(":")[0] for fault in faults("openaiCompatible", Sound)] == ["bounds a reply"]


def test_a_provider_that_clears_the_doubt_fails():
    class Sure(Sound):
        async def complete(self, conversation, tools):
            try:
                return await super().complete(conversation, tools)
            except TemporaryError as error:
                error.doubtful = False
                raise

    assert "sorts errors: a closed connection was not doubtful" in faults("openaiCompatible", Sure)[0]


def test_a_provider_that_takes_half_a_stream_for_a_turn_fails():
    class Hasty(Sound):
        async def stream(self, path, body, joiner):
            add = joiner.add

            def add_and_end(event):
                add(event)
                joiner.body["choices"][0]["finish_reason"] = "stop"
                joiner.whole = True

            joiner.add = add_and_end
            return await super().stream(path, body, joiner)

    found = faults("openaiCompatible", Hasty, streams=True)
    assert "doubts a cut stream: a connection that dropped in mid-stream was returned as a turn" in found


def test_a_provider_that_keeps_its_key_or_asks_another_model_fails():
    class Wayward(Sound):
        def headers(self):
            return {}

        async def stream(self, path, body, joiner):
            return await super().stream(path, {**body, "model": "m-mini"}, joiner)

    found = faults("openaiCompatible", Wayward)
    assert [fault.partition(":")[0] for fault in found] == ["sends its key", "asks for its model"]
