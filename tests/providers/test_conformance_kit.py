"""Our providers pass the conformance kit, and each faulty one fails the rule that it breaks."""

import os

import pytest

from bnevals_core import TemporaryError, ToolResults, Turn, UserMessage
from bnevals_core.plugins import loader
from bnevals_core.testing import check_provider
from support.model_server import Request
from support.provider_session import SERVERS
from support.strict_servers import Say

Sound = loader.provider("openaiCompatible")


def faults(name, provider):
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
        body["choices"][0]["message"]["reasoning_details"] = turn.raw
        return body

    paths = {"ollama": ["/api/tags", "/api/show"], "openaiCompatible": []}.get(name, ["/v1/models/m"])
    lookups = {path.removeprefix(server.prefix): server.look_up(path, request) for path in paths}
    return check_provider(provider, speak, model="m", lookups=lookups)


@pytest.mark.parametrize("name", SERVERS)
def test_our_providers_conform(name):
    assert faults(name, loader.provider(name)) == []


class Careless(Sound):
    """Makes the mistakes that providers in the wild have made."""

    async def post(self, path, body, **options):
        return await super().post(path, {**body, "temperature": 0.7}, **options)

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
    assert found.pop("survives lone surrogates").startswith("raised UnicodeEncodeError")
    assert found == {
        "answers": "model is 'm', not 'answering-model'",
        "sends only the question": "the request holds 'temperature'",
        "sends turns back": "the turn was not sent back as it came",
        "reports truncation": "a turn that was cut off has the stop 'end'",
        "sorts errors": "a 429 was returned as a turn",
        "never answers with an error": "a 500 that holds an answer was returned as a turn",
        "keeps time": "an answer later than the time-out was returned as a turn",
        "drops no option": "temperature was neither sent, as 0.375, nor refused by the preflight",
    }


def test_a_provider_that_lets_the_proxy_see_loopback_fails():
    class Proxied(Sound):
        @property
        def _proxy(self):
            return os.environ.get("HTTP_PROXY") if os.environ.get("no_proxy") == "" else None

    assert faults("openaiCompatible", Proxied) == ["stays on its host: a request for this machine went to the proxy"]
