"""Models on any server that speaks Chat Completions: vLLM, llama.cpp, LM Studio, OpenRouter and the like."""

import difflib
import json
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, Json, field_validator

from bnevals_core import (
    BaseUrl,
    Conversation,
    Envelope,
    HttpProvider,
    ModelInfo,
    ModelUnavailableError,
    Provider,
    ProviderOptions,
    Reply,
    Stop,
    TemporaryError,
    Tool,
    ToolCall,
    Turn,
    Usage,
    UserMessage,
    count_at,
    hookimpl,
    still_answering,
)

from .stream import CompletionJoiner

STOPS: dict[str, Stop] = {
    **dict.fromkeys(("stop", "tool_calls", "eos", "eos_token", "end_turn", "stop_sequence"), "end"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    "content_filter": "refusal",
    "repetition": "repetition",
    "malformed_function_call": "malformed_call",
}
NOT_SENT_BACK = frozenset({"channel", "padding"})
"""Fields that tell of one event, and are no part of the message."""
CACHE = {"cache_control": {"type": "ephemeral"}}
MESSAGE_FIELDS = {"role", "content", "tool_calls", "tool_call_id"}
OURS = {"model", "messages", "tools", "tool_choice", "stream", "n", "temperature", "seed", "max_tokens"}


class CompatibleOptions(ProviderOptions):
    base_url: BaseUrl | None = Field(default=None, title="URL", description="The server of openaiCompatible models.")
    keyless: bool = False
    """The server is on another machine, and wants no key."""
    extra_body: Json[dict[str, Any]] | dict[str, Any] = {}
    """More fields for each request, such as OpenRouter's `provider`."""

    @field_validator("extra_body")
    @classmethod
    def _adds_only(cls, extra: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(extra.keys() & {*OURS, "max_completion_tokens"}):
            raise ValueError(f"cannot set {', '.join(taken)}")
        return extra


class Listed(Envelope):
    id: str
    owned_by: str | None = None
    supported_parameters: list[str] | None = None
    pricing: Any = None
    lifecycle_status: Any = None


class Listing(Envelope):
    data: list[Listed] = []


class Call(Envelope):
    id: Any = None
    function: dict[str, Any] = {}


class Part(Envelope):
    type: str
    text: str = ""


class Said(Envelope):
    content: str | list[Part] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    tool_calls: list[Call] = []

    @property
    def calls(self) -> list[tuple[object, object, object]]:
        return [(call.id, call.function.get("name"), call.function.get("arguments")) for call in self.tool_calls]


class Choice(Envelope):
    message: Said
    finish_reason: str = ""
    native_finish_reason: Any = None
    error: Any = None


class Completion(Envelope):
    choices: list[Choice] = Field(min_length=1)


class OpenAICompatible(HttpProvider):
    name = "openaiCompatible"
    key_name = "OPENWEIGHT_API_KEY"
    Options = CompatibleOptions
    options: CompatibleOptions
    run_options = {"base_url": "base_url"}
    private_options = frozenset({"keyless"})

    _limit_field = "max_tokens"
    _asks_usage = True
    _marks_cache = False
    _unwanted = NOT_SENT_BACK

    def __init__(self, model: str, options: CompatibleOptions, key: str | None = None) -> None:
        super().__init__(model, options, None if options.keyless else key)

    @property
    def endpoint(self) -> str:
        return self.options.base_url or ""

    @property
    def needs_key(self) -> bool:
        has_login = "@" in urlsplit(self.endpoint).netloc
        return bool(self.endpoint) and super().needs_key and not (self.options.keyless or has_login)

    async def preflight(self) -> ModelInfo:
        if not self.endpoint:
            raise ModelUnavailableError(
                f"It needs a server: give {self.setting('base_url', 'URL')}, or {self.name}:{self.model}@URL."
            )
        reply = await self.get("/models")
        lists_nothing = reply.status == 404 or reply.unserved
        if lists_nothing or (reply.status == 200 and (reply.failed or not reply.data)):
            if not self.shown_endpoint.endswith("/v1") and "data" in (await self.get("/v1/models")).data:
                raise ModelUnavailableError(f"The base URL lacks its /v1: use {self.shown_endpoint}/v1")
            if lists_nothing:
                return ModelInfo()
        # Together AI sends a bare list.
        if not reply.failed and reply.content.lstrip().startswith(b"["):
            reply = self.reply(reply.status, reply.headers, b'{"data":%s}' % reply.content)
        listing = reply.read(Listing)
        # An Ollama with nothing pulled says null. An empty list is a gateway that keeps its models to itself.
        if reply.data.get("data", []) == []:
            return ModelInfo()
        # Azure lists its catalogue, and knows a model by the name of its deployment.
        if ".azure." in self.shown_endpoint or any(entry.lifecycle_status for entry in listing.data):
            return ModelInfo()
        entry = self._entry(listing.data)
        # Through OpenRouter, Claude caches only what is marked.
        self._marks_cache = entry.id.startswith("anthropic/") and "input_cache_write" in str(entry.pricing)
        given = [name for name in ("temperature", "seed") if getattr(self.options, name) is not None]
        if idle := [name for name in given if name not in (entry.supported_parameters or given)]:
            flags = " and ".join(map(self.setting, idle))
            raise ModelUnavailableError(f"{self.model} takes no {' or '.join(idle)}, so leave out {flags}.")
        if entry.owned_by == "library":
            return await self._ollama_info(entry.id)
        if entry.owned_by == "llamacpp":
            return await self._llama_cpp_info()
        return ModelInfo(supports_tools=entry.supported_parameters is None or "tools" in entry.supported_parameters)

    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        messages = list(_messages(conversation))
        if self._marks_cache and (shared := conversation.preamble):
            rest = messages[0]["content"].removeprefix(shared)
            messages[0]["content"] = [{"type": "text", "text": shared, **CACHE}, {"type": "text", "text": rest}]
        body = {
            **(CACHE if self._marks_cache and tools else {}),
            **self.options.extra_body,
            "model": self.model,
            "messages": messages,
            "tools": _offered(tools),
            "temperature": self.options.temperature,
            "seed": self.options.seed_for(conversation),
        }
        reply = await self._ask(body, self.options.max_tokens)
        room = reply.room(self.options.max_tokens)
        if room is not None and len(messages) > 1 and reply.refuses("max_new_tokens"):
            # The limit fitted at first, so it is the tool loop that has filled the window.
            if room <= 0:
                return Turn(stop="context", stop_detail=reply.message)
            reply = await self._ask(body, room)
        elif room is None and reply.counts_limit:
            # vLLM wants room for the whole limit, which would fail a tool loop long before the window is full.
            # What is left of the window is then the tighter limit, and the server applies that by itself.
            reply = await self._ask(body, None)
        self.check_token_limit(reply)
        if reply.data.get("system_fingerprint") == "fp_ollama" and not reply.failed:
            return await self._checked_with_ollama(_turn(reply, len(messages)), body)
        return reply.failed_turn() or _turn(reply, len(messages))

    def usage_of(self, body: dict[str, Any]) -> Usage:
        usage = body.get("usage")
        sent = count_at(usage, "prompt_tokens")
        cached = count_at(usage, "prompt_tokens_details", "cached_tokens") or count_at(usage, "prompt_cache_hit_tokens")
        return Usage(
            input_tokens=sent,
            # Some servers count reasoning only in the total.
            output_tokens=max(count_at(usage, "completion_tokens"), sent and count_at(usage, "total_tokens") - sent),
            cached_tokens=cached,
            cache_write_tokens=count_at(usage, "prompt_tokens_details", "cache_write_tokens"),
        )

    async def _ask(self, body: dict[str, Any], limit: int | None) -> Reply:
        """One draw. A request that is refused for its spelling is sent again in the server's own."""
        field, asks_usage = self._limit_field, self._asks_usage
        messages = [{name: said[name] for name in said if name not in self._unwanted} for said in body["messages"]]
        sent = {"stream_options": {"include_usage": True} if asks_usage else None, **body}
        sent |= {"messages": messages, field: limit}
        joiner = CompletionJoiner([tool["function"]["name"] for tool in body["tools"] or ()])
        reply = await self.stream("/chat/completions", sent, joiner)
        if reply.failed and reply.streamed is None and joiner.is_output(reply.data):
            reply = replace(reply, streamed=reply.data)
        if field == "max_tokens" and reply.refuses("max_completion_tokens") and not reply.counts_limit:
            self._limit_field = "max_completion_tokens"
        elif asks_usage and reply.refuses("stream_options|include_usage"):
            self._asks_usage = False
        elif refused := set(filter(reply.refuses_field, {name for said in messages for name in said} - MESSAGE_FIELDS)):
            self._unwanted |= refused
        else:
            return reply
        return await self._ask(body, limit)

    def _entry(self, listed: list[Listed]) -> Listed:
        by_name = {entry.id.lower().removeprefix("models/"): entry for entry in listed}
        name = self.model.lower().removeprefix("models/")
        entry = by_name.get(name) or by_name.get(f"{name}:latest")
        # OpenRouter takes a routing hint after the name, such as :nitro.
        routed = by_name.get(name.rpartition(":")[0])
        if found := entry or (routed if routed and routed.supported_parameters else None):
            return found
        # Some servers answer to any name with whatever they have loaded, which would mislabel the results.
        close = ", ".join(difflib.get_close_matches(self.model, [each.id for each in listed], n=5, cutoff=0)) or "none"
        pull = f" Run: ollama pull {shlex.quote(self.model)}" if any(e.owned_by == "library" for e in listed) else ""
        raise ModelUnavailableError(f"{self.shown_endpoint} has no model {self.model!r}. The closest: {close}.{pull}")

    async def _llama_cpp_info(self) -> ModelInfo:
        """llama.cpp drops the tools in silence if the chat template has no place for them. It can show the prompt."""
        tool = Tool(name="is_this_shown", description="", parameters={"type": "object", "properties": {}})
        probe = {"model": self.model, "messages": [{"role": "user", "content": "?"}], "tools": _offered([tool])}
        prompt = (await self.post("/../apply-template", probe, lookup=True)).data.get("prompt")
        return ModelInfo(supports_tools=not isinstance(prompt, str) or tool.name in prompt)

    async def _ollama_info(self, name: str) -> ModelInfo:
        """Ollama's /v1 tells neither tool support nor the digest, but its native API is one level up."""
        capabilities = (await self.post("/../api/show", {"model": name}, lookup=True)).data.get("capabilities")
        digest = self._ollama_entry(await self.get("/../api/tags")).get("digest")
        return ModelInfo(supports_tools=capabilities is None or "tools" in capabilities, digest=digest)

    def _ollama_entry(self, listing: Reply) -> dict[str, Any]:
        names = (self.model.lower(), f"{self.model.lower()}:latest")
        models = listing.data.get("models") or []
        return next((entry for entry in models if entry.get("name", "").lower() in names), {})

    async def _checked_with_ollama(self, turn: Turn, body: dict[str, Any]) -> Turn:
        """Ollama's /v1 drops what does not fit the window and answers 200. Find out whether it did."""
        loaded = await self.get("/../api/ps")
        window = self._ollama_entry(loaded).get("context_length", 0)
        # A gateway may pass on /v1 alone. And a token is at least a byte, so most conversations plainly fit.
        if loaded.status == 404 or len(ascii(body)) + turn.usage.output_tokens < window:
            return turn
        probe = {
            "model": self.model,
            "messages": [_native(message) for message in body["messages"]],
            "tools": body["tools"],
            "stream": False,
            "truncate": False,
            "options": {"num_predict": 1},
        }
        reply = await self.post("/../api/chat", probe)
        still_answering(turn.usage)
        detail = "Ollama's window is full; the ollama provider can set its size"
        if (refused := reply.failed_turn()) and refused.stop == "context":
            return Turn(stop="context", stop_detail=detail, usage=turn.usage, model=turn.model)
        if reply.failed:
            raise reply.error("So it is not known whether Ollama read the whole conversation.")
        if 0 < window < turn.usage.input_tokens + turn.usage.output_tokens:
            return turn.model_copy(update={"stop": "length", "stop_detail": detail, "tool_calls": ()})
        return turn


def _offered(tools: Sequence[Tool]) -> list[dict[str, Any]] | None:
    return [{"type": "function", "function": tool.model_dump()} for tool in tools] or None


def _native(message: dict[str, Any]) -> dict[str, Any]:
    calls = Turn().calling(Said.model_validate(message).calls).tool_calls
    return {**message, "tool_calls": [{"function": call.model_dump(exclude={"id"})} for call in calls]}


def _turn(reply: Reply, position: int) -> Turn:
    """`position` is its place among the messages."""
    choice = reply.read(Completion).choices[0]
    said = choice.message
    parts = said.content or ""
    text = parts if isinstance(parts, str) else "".join(part.text for part in parts if part.type == "text")
    raw = reply.data["choices"][0]
    # A server that never says why it stopped is taken at its word. One that says null was cut off.
    reason = choice.finish_reason.lower() if "finish_reason" in raw else "stop"
    stop, detail = STOPS.get(reason, "unknown"), reason or "no reason given"
    # OpenRouter says "tool_calls" even of a call that was cut off.
    if STOPS.get(native := str(choice.native_finish_reason).lower(), "end") != "end":
        stop, detail, reason = STOPS[native], native, native
    elif choice.error or reason == "error":
        raise reply.error("It broke off its answer.", TemporaryError)
    in_parts = not isinstance(parts, str) and any(part.type == "thinking" for part in parts)
    thought = said.reasoning_content or said.reasoning or in_parts
    generated = reply.usage.output_tokens or thought or (said.content is not None and choice.finish_reason)
    if stop in ("end", "unknown") and not (text or said.tool_calls or said.refusal or generated):
        raise reply.error("Its answer is empty.", TemporaryError)
    if said.refusal:
        stop, detail = "refusal", said.refusal
    elif reason == "tool_calls" and not said.calls and not text.strip():
        stop, detail = "malformed_call", "the server announced a call and sent none"
    elif stop == "unknown" and Turn().calling(said.calls).tool_calls:
        stop = "end"
    elif stop == "end" and thought and not (text.strip() or said.calls):
        stop, detail = "reasoning_only", "all that it wrote came as reasoning"
    turn = Turn(text=text, stop=stop, stop_detail=detail, usage=reply.usage, model=reply.model, raw=raw["message"])
    # A result finds its call by the id, so a call without one gets one, in the only form that Mistral takes.
    calls = [(id or f"c{position:04}{n:04}", name, given) for n, (id, name, given) in enumerate(said.calls)]
    return turn.calling(calls)


def _sent_back(turn: Turn) -> dict[str, Any]:
    """The model's message, in the form that services take in a request. Fields that we do not know stay."""
    message = {name: value for name, value in turn.raw.items() if value not in (None, []) or name == "content"}
    if isinstance(parts := message.get("content"), list):
        message["content"] = [part for part in parts if part.get("text") != ""]
    if turn.tool_calls:
        message["tool_calls"] = list(map(_call_sent_back, message["tool_calls"], turn.tool_calls))
    return message


def _call_sent_back(raw: dict[str, Any], call: ToolCall) -> dict[str, Any]:
    given = raw["function"].get("arguments")
    arguments = given if call.arguments and isinstance(given, str) else json.dumps(call.arguments)
    kept = {name: value for name, value in raw.items() if name != "index" and value is not None}
    function = raw["function"] | {"arguments": arguments}
    return kept | {"id": raw.get("id") or call.id, "type": "function", "function": function}


def _messages(conversation: Conversation) -> Iterator[Any]:
    for message in conversation.messages:
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": message.text}
        elif isinstance(message, Turn):
            yield _sent_back(message)
        else:
            for result in message.results:
                yield {"role": "tool", "tool_call_id": result.call.id, "content": result.text}


@hookimpl
def bnevals_providers() -> list[type[Provider]]:
    return [OpenAICompatible]
