"""The rules that every provider of a service over HTTP must keep, each tried against a stand-in for the service."""

import asyncio
import base64
import itertools
import json
import math
import os
import re
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any
from unittest.mock import patch
from urllib.parse import unquote

from bnevals_core.generation.attempt import attempt
from bnevals_core.model.conversation import (
    Conversation,
    Tool,
    ToolCall,
    ToolResult,
    ToolResults,
    Turn,
    Usage,
    UserMessage,
)
from bnevals_core.plugins.provider import Provider
from bnevals_core.support.errors import FinalError, ModelUnavailableError, ProviderError, TemporaryError
from bnevals_core.support.files import to_json
from bnevals_core.testing.loopback import HANG_UP, Loopback, Raw, Received, Streamed

_KEY = "sk-conformance-0123456789"
_KINDS = (ModelUnavailableError, FinalError, TemporaryError)
_MARK = "conformance-prompt"
_PROMPT = UserMessage(text=_MARK + " {{ x }} {# ${y} %s {0} \\n é")
_TOOL = Tool(name="look", description="Looks.", parameters={"type": "object", "properties": {"at": {"type": "string"}}})
_ANSWER = Turn(
    text="<p>{{ é }}</p>", usage=Usage(input_tokens=11, output_tokens=7), model="answering-model", raw="c2lnMQ=="
)
_CALLS = tuple(ToolCall(id=f"call_{at}", name="look", arguments={"at": at}) for at in ("left", "right"))
_CALLING = _ANSWER.model_copy(update={"text": "", "tool_calls": _CALLS})


class _Trial:
    """One provider and one stand-in, for one rule."""

    def __init__(
        self,
        cls: type[Provider],
        model: str,
        speak: Callable[[Turn], object],
        stream: Callable[[Turn], Sequence[str]] | None,
        lookups: Mapping[str, object],
    ) -> None:
        self.cls, self.model, self.speak, self.stream, self.lookups = cls, model, speak, stream, lookups
        self.stack = AsyncExitStack()
        self.server = self.stack.enter_context(Loopback(self._respond))
        self.asked: list[str] = []
        self.answer: Raw | None = None
        self.over = threading.Event()
        self.stack.callback(self.over.set)

    def _respond(self, request: Received) -> Raw:
        if _MARK not in (body := json.dumps(request.body)):
            return Raw(200, self.lookups[request.path]) if request.path in self.lookups else Raw(404, {})
        self.asked.append(body)
        self.last = request
        if self.answer is None:
            self.over.wait(5)
        return self.answer or Raw(200, self.speak(_ANSWER))

    async def start(self, **options: Any) -> Provider:
        key = _KEY if self.cls.key_name else None
        self.provider = self.cls(self.model, self.cls.Options(**{"base_url": self.server.root, **options}), key)
        self.stack.push_async_callback(self.provider.aclose)
        await self.provider.preflight()
        return self.provider

    async def ask(self, answer: Turn | Raw | None, *after: Turn | ToolResults, tools: bool = False) -> Turn:
        if isinstance(answer, Turn):
            answer = Streamed(200, self.stream(answer)) if self.stream else Raw(200, self.speak(answer))
        self.answer = answer
        conversation = Conversation(messages=(_PROMPT, *after), sample=2, case_id="secret-case-id")
        return await attempt(self.provider, conversation, [_TOOL] if tools else [])

    async def fails(self, answer: Raw | None, kind: type[ProviderError], what: str, *, drawn: bool = True) -> Any:
        before = len(self.asked)
        try:
            await self.ask(answer)
        except ProviderError as error:
            found = next((base for base in _KINDS if isinstance(error, base)), ProviderError)
            _require(found is kind, f"{what} raised {found.__name__}, not {kind.__name__}: {error}")
            _require(error.doubtful or not drawn, f"{what} was not doubtful, though the model may have answered")
            _require(len(self.asked) <= before + 1, f"{what} was retried, which is the core's job")
            _require(not self.cls.key_name or _KEY not in str(error), f"the message for {what} holds the key")
            return error
        raise AssertionError(f"{what} was returned as a turn")

    def sent(self, text: str) -> bool:
        return json.dumps(text)[1:-1] in self.asked[-1]


def _require(condition: object, fault: str) -> None:
    if not condition:
        raise AssertionError(fault)


async def _answers(trial: _Trial) -> None:
    turn = await trial.ask(_ANSWER)
    for name in ("text", "stop", "tool_calls", "usage", "model"):
        found, expected = getattr(turn, name), getattr(_ANSWER, name)
        _require(found == expected, f"{name} is {found!r}, not {expected!r}")


async def _sends_only_the_question(trial: _Trial) -> None:
    await trial.ask(_ANSWER)
    _require(trial.sent(_PROMPT.text), "the prompt was changed")
    for unasked in ("temperature", "seed", "secret-case-id"):
        _require(not trial.sent(unasked), f"the request holds {unasked!r}")


async def _sends_its_key(trial: _Trial) -> None:
    await trial.ask(_ANSWER)
    places = [trial.last.path, trial.asked[-1], *trial.last.headers.values()]
    for scheme, _, login in (value.partition(" ") for value in trial.last.headers.values()):
        if scheme == "Basic":
            places.append(base64.b64decode(login).decode("utf-8", "replace"))
    _require(not trial.cls.key_name or any(_KEY in place for place in places), "the request does not hold the key")


async def _asks_for_its_model(trial: _Trial) -> None:
    await trial.ask(_ANSWER)
    # As a whole word in a value, since `model` is also the name of a field.
    name = re.compile(rf"(?<![\w.-]){re.escape(trial.model)}(?![\w.-])")
    texts = [unquote(trial.last.path), *trial.last.headers.values(), *_texts(trial.last.body)]
    _require(any(map(name.search, texts)), f"the request does not name the model {trial.model!r}")


def _texts(data: object) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _texts(item)


async def _sends_turns_back(trial: _Trial) -> None:
    turn = await trial.ask(_CALLING, tools=True)
    _require(trial.sent(_TOOL.description), "the tool was not offered")
    found = [(call.name, call.arguments) for call in turn.tool_calls]
    _require(turn.stop == "end" and found == [(c.name, c.arguments) for c in _CALLS], f"the calls were read as {found}")
    # A resumed run has only the journal's copy of the turn.
    stored = Turn.model_validate(json.loads(to_json(turn)))
    results = tuple(ToolResult(call=call, text=f"saw {call.arguments['at']}") for call in turn.tool_calls)
    await trial.ask(_ANSWER, stored, ToolResults(results=results), tools=True)
    _require(all(trial.sent(result.text) for result in results), "a tool's result was not sent")
    _require(trial.sent(_TOOL.description), "the tool was no longer offered")
    signed = _CALLING.raw in json.dumps(trial.speak(_CALLING))
    _require(not signed or trial.sent(_CALLING.raw), "the turn was not sent back as it came")


async def _reports_truncation(trial: _Trial) -> None:
    turn = await trial.ask(_CALLING.model_copy(update={"stop": "length"}), tools=True)
    _require(turn.stop == "length", f"a turn that was cut off has the stop {turn.stop!r}")


async def _survives_lone_surrogates(trial: _Trial) -> None:
    turn = await trial.ask(_CALLING.model_copy(update={"text": "half \ud83d"}), tools=True)
    results = tuple(ToolResult(call=call, text="half \ude00") for call in turn.tool_calls)
    await trial.ask(_ANSWER, turn, ToolResults(results=results), tools=True)


async def _sorts_errors(trial: _Trial) -> None:
    said = {"error": {"message": f"Refused the key {_KEY}"}}
    error = await trial.fails(Raw(429, said, {"retry-after": 7}), TemporaryError, "a 429", drawn=False)
    _require(error.retry_after == 7, "Retry-After was not passed on")
    await trial.fails(HANG_UP, TemporaryError, "a closed connection")
    await trial.fails(Raw(400, said), FinalError, "a 400")
    for status in (408, 500, 502, 504):
        await trial.fails(Raw(status, said), TemporaryError, f"a {status}")
    for status in (401, 402, 403, 404):
        await trial.fails(Raw(status, said), ModelUnavailableError, f"a {status}", drawn=False)


async def _never_answers_with_an_error(trial: _Trial) -> None:
    await trial.fails(Raw(500, trial.speak(_ANSWER)), TemporaryError, "a 500 that holds an answer")
    await trial.fails(Raw(200, {"error": {"message": "<p>hi</p>"}}), TemporaryError, "a 200 that holds an error")
    bodies: list[object] = ["<html>Sign in</html>", "", {}, [], {"unexpected": True}]
    for body in bodies:
        await trial.fails(Raw(200, body), TemporaryError, f"a 200 with the body {body!r}")


async def _hides_no_broken_call(trial: _Trial) -> None:
    call = ToolCall(id="call", name="look", arguments={"at": math.inf})
    faults: dict[str, Turn | Raw] = {
        "a broken call that came as a 500": Raw(500, {"error": {"message": "error parsing tool call: raw='{'"}}),
        "a call with a number that is not finite": _CALLING.model_copy(update={"tool_calls": (call,)}),
    }
    for what, answer in faults.items():
        try:
            stop = (await trial.ask(answer, tools=True)).stop
        except ProviderError as error:
            _require(error.doubtful, f"{what} raised an error that is not doubtful")
        else:
            _require(stop == "malformed_call", f"{what} has the stop {stop!r}")


async def _bounds_a_reply(trial: _Trial) -> None:
    mebibytes = itertools.repeat(b"x" * 2**20, 100)
    await trial.fails(Streamed(200, mebibytes, {"content-type": "application/json"}), FinalError, "a reply of 100 MiB")
    _require(next(mebibytes, None), "a reply of 100 MiB was read to its end")


async def _keeps_time(trial: _Trial) -> None:
    await trial.start(timeout=0.3)
    await trial.fails(None, TemporaryError, "an answer later than the time-out")


async def _stays_on_its_host(trial: _Trial) -> None:
    other = trial.stack.enter_context(Loopback(lambda _: Raw(200, trial.speak(_ANSWER))))
    await trial.fails(Raw(307, "", {"location": other.root}), ModelUnavailableError, "a redirect", drawn=False)
    with patch.dict(os.environ, HTTP_PROXY=other.root, http_proxy=other.root, NO_PROXY="", no_proxy=""):
        await trial.start()
        await trial.ask(_ANSWER)
    _require(not other.requests, "a request for this machine went to the proxy")


async def _drops_no_option(trial: _Trial) -> None:
    # The seed is that of the third sample.
    for name, value, sent in (("max_tokens", 4321, "4321"), ("temperature", 0.375, "0.375"), ("seed", 86420, "86422")):
        try:
            await trial.start(**{name: value})
        except FinalError:
            continue
        await trial.ask(_ANSWER)
        _require(trial.sent(sent), f"{name} was neither sent, as {sent}, nor refused by the preflight")


async def _waits_for_a_slow_stream(trial: _Trial) -> None:
    assert trial.stream
    text = "".join(trial.stream(_ANSWER))

    def slowly() -> Iterator[str]:
        size = len(text) // 15 + 1
        for start in range(0, len(text), size):
            time.sleep(0.08)
            yield text[start : start + size]

    await trial.start(timeout=1)
    turn = await trial.ask(Streamed(200, slowly()))
    _require(turn.text == _ANSWER.text, f"text is {turn.text!r}, not {_ANSWER.text!r}")


async def _doubts_a_cut_stream(trial: _Trial) -> None:
    assert trial.stream
    events = trial.stream(_ANSWER)
    half = events[: len(events) // 2]
    await trial.fails(Streamed(200, [*half, HANG_UP]), TemporaryError, "a connection that dropped in mid-stream")
    await trial.fails(Streamed(200, half), TemporaryError, "a stream that ended before its turn")


_STREAM_RULES = (_waits_for_a_slow_stream, _doubts_a_cut_stream)
_RULES: tuple[Callable[[_Trial], Awaitable[None]], ...] = (
    _answers,
    _sends_only_the_question,
    _sends_its_key,
    _asks_for_its_model,
    _sends_turns_back,
    _reports_truncation,
    _survives_lone_surrogates,
    _sorts_errors,
    _never_answers_with_an_error,
    _hides_no_broken_call,
    _bounds_a_reply,
    _keeps_time,
    _stays_on_its_host,
    _drops_no_option,
)


def check_provider(
    provider: type[Provider],
    speak: Callable[[Turn], object],
    *,
    model: str = "model",
    lookups: Mapping[str, object] | None = None,
    stream: Callable[[Turn], Sequence[str]] | None = None,
) -> list[str]:
    """The rules that `provider` breaks, one line each. Its options need a `base_url`.

    `speak(turn)` gives the JSON in which the real service would say `turn`: its `text`, `tool_calls`, `stop` ("end"
    or "length"), `usage` and `model`. If the service signs its turns, put `turn.raw`, a string, where the signature
    goes. `lookups` maps each path that the preflight reads to its JSON. For a provider that streams, `stream(turn)`
    gives the events as text, in the order and the framing of the wire.
    """

    async def try_rule(rule: Callable[[_Trial], Awaitable[None]]) -> str | None:
        trial = _Trial(provider, model, speak, stream, lookups or {})
        try:
            async with trial.stack:
                await trial.start()
                await rule(trial)
        except Exception as error:
            fault = error if isinstance(error, AssertionError) else f"raised {type(error).__name__}: {error}"
            return f"{rule.__name__.strip('_').replace('_', ' ')}: {fault}"
        return None

    rules = (*_RULES, *_STREAM_RULES) if stream else _RULES
    return [fault for rule in rules if (fault := asyncio.run(try_rule(rule)))]
