"""Models on any server that speaks Chat Completions: vLLM, llama.cpp, LM Studio, OpenRouter and the like."""

import difflib
import json
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, Json, field_validator

from bnevals_core import (
    BaseUrl,
    Conversation,
    Envelope,
    HttpProvider,
    Joiner,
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

STOPS: dict[str, Stop] = {
    **dict.fromkeys(("stop", "tool_calls", "eos", "eos_token", "end_turn", "stop_sequence"), "end"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    "content_filter": "refusal",
    "repetition": "repetition",
    "malformed_function_call": "malformed_call",
}
LABELS = ("role", "name", "id", "type", "format")
"""Fields that servers repeat in every event. Other text comes in pieces."""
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


class StreamedCall:
    """The fragments that one reading of a stream takes for one call."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self.fields: dict[str, Any] = {}
        self.pieces: list[str] = []

    def add(self, fragment: dict[str, Any]) -> None:
        function = fragment.get("function") or {}
        name, piece = function.get("name") or "", function.get("arguments")
        self.name += "" if name == self.name else name
        if piece is not None:
            self.pieces.append(piece if isinstance(piece, str) else json.dumps(piece))
        self.fields = {key: value for key, value in fragment.items() if value and key != "index"} | self.fields

    @property
    def is_whole(self) -> bool:
        return bool(self.name) and bool(Turn().calling([("", self.name, Joiner.arguments(self.pieces))]).tool_calls)

    def is_other(self, fragment: dict[str, Any]) -> bool:
        """Whether a fragment has a name and an id of its own."""
        return bool(_name_in(fragment)) and (fragment.get("id") or None) not in (None, self.fields.get("id"))

    def data(self) -> dict[str, Any]:
        function = self.fields.get("function", {}) | {"name": self.name, "arguments": Joiner.arguments(self.pieces)}
        return self.fields | {"function": function}


def _name_in(fragment: dict[str, Any]) -> str:
    return (fragment.get("function") or {}).get("name") or ""


def _by_index(fragments: list[dict[str, Any]]) -> list[StreamedCall]:
    """The plain reading. Gemini gives every call the index 0, so a new id with a name also starts one."""
    calls: list[StreamedCall] = []
    latest: dict[object, StreamedCall] = {}
    for fragment in fragments:
        index = fragment.get("index")
        if index not in latest or latest[index].is_other(fragment):
            latest[index] = StreamedCall()
            calls.append(latest[index])
        latest[index].add(fragment)
    return calls


def _by_name(fragments: list[dict[str, Any]]) -> list[StreamedCall]:
    """The indexes mean nothing: a call goes on until another name or id comes."""
    calls: list[StreamedCall] = []
    for fragment in fragments:
        if not calls or calls[-1].is_other(fragment) or _name_in(fragment) not in ("", calls[-1].name):
            calls.append(StreamedCall())
        calls[-1].add(fragment)
    return calls


def _by_arguments(fragments: list[dict[str, Any]]) -> list[StreamedCall]:
    """The same, but a call also ends where a piece closes its arguments and another object follows."""
    calls: list[StreamedCall] = []
    for call in _by_name(fragments):
        calls.append(part := StreamedCall(call.name))
        part.fields = call.fields
        for piece in filter(None, call.pieces):
            if piece.startswith("{") and part.pieces and part.pieces[-1].rstrip().endswith("}") and part.is_whole:
                calls.append(part := StreamedCall(call.name))
            part.pieces.append(piece)
    return calls


class CompletionJoiner(Joiner):
    """Keeps the fields that it does not know, since a server may want its reasoning and signatures back."""

    def __init__(self, offered: Collection[str] = ()) -> None:
        super().__init__()
        self._offered = offered
        self._message: dict[str, Any] = {"role": "assistant"}
        self._choice: dict[str, Any] = {"message": self._message}
        self._in_deltas: set[str] = set()
        self._fragments: list[dict[str, Any]] = []
        self._arguments: dict[str, Any] = {}
        self._thinking: dict[str, Any] = {}
        self.body = {"choices": [self._choice]}

    def add(self, event: dict[str, Any]) -> None:
        self.body |= {name: event[name] for name in ("model", "usage", "system_fingerprint") if event.get(name)}
        if not event.get("choices"):
            # Some servers send an error bare, and then end the stream as usual.
            if event.get("message"):
                self.body["error"] = event
            return
        choice = event["choices"][0]
        self._merge(self._message, delta := choice.get("delta") or {})
        self._in_deltas.update(name for name, value in delta.items() if value)
        if message := choice.get("message"):
            # It may only repeat what the deltas have said.
            self._merge(self._message, {name: message[name] for name in message if name not in self._in_deltas})
        if "finish_reason" in choice and not self.whole:
            self._choice["finish_reason"] = choice["finish_reason"]
            self.whole = bool(choice["finish_reason"])
        if native := choice.get("native_finish_reason"):
            self._choice["native_finish_reason"] = native
        if error := choice.get("error"):
            self.body["error"] = error

    def is_output(self, event: dict[str, Any]) -> bool:
        said = (choice.get(part) or {} for choice in event.get("choices") or () for part in ("delta", "message"))
        return any(value for part in said for name, value in part.items() if name != "role")

    def content(self) -> bytes:
        message = dict(self._message)
        if self._fragments:
            message["tool_calls"] = [call.data() for call in self._calls()]
        if self._thinking:
            message["content"] = [self._thinking, {"type": "text", "text": message.get("content") or ""}]
        self._choice["message"] = message
        return super().content()

    def _calls(self) -> list[StreamedCall]:
        """The first reading of the fragments that is sound. A call is the model's fault only if none is."""
        whole = []
        for read in (_by_index, _by_name, _by_arguments):
            calls = read(self._fragments)
            if all(call.is_whole for call in calls):
                if all(call.name in self._offered for call in calls):
                    return calls
                whole.append(calls)
        known = max(whole, key=lambda calls: sum(call.name in self._offered for call in calls), default=None)
        return known or _by_index(self._fragments)

    def _merge(self, into: dict[str, Any], delta: dict[str, Any]) -> None:
        for name, value in delta.items():
            if value is None:
                into.setdefault(name, None)
            elif name in LABELS:
                into[name] = into.get(name) or value
            elif isinstance(value, str):
                self.append(into, name, value)
            elif isinstance(value, dict):
                into[name] = into.get(name) or {}
                self._merge(into[name], value)
            elif isinstance(value, list) and into is self._message:
                for item in value:
                    self._add_item(name, item)
            else:
                into[name] = value

    def _add_item(self, name: str, item: Any) -> None:
        if name == "content":
            self._add_part(item)
        elif name == "tool_calls":
            # A fragment of the wrong shape must raise now, where that counts as an unreadable event.
            _by_index([item])[0].data()
            self._fragments.append(item)
            if isinstance(piece := (item.get("function") or {}).get("arguments"), str):
                # Only so that `repeats` sees it.
                self.append(self._arguments, "all", piece)
        else:
            items = self._message[name] = self._message.get(name) or []
            if name != "reasoning_details":
                items.append(item)
                return
            if not items or "data" in item or any(items[-1].get(key) != item.get(key) for key in ("type", "index")):
                items.append({})
            self._merge(items[-1], item)

    def _add_part(self, part: dict[str, Any]) -> None:
        """Mistral sends its content in parts, and wants the thinking among them back."""
        if part["type"] == "text":
            self.append(self._message, "content", part["text"])
        elif part["type"] == "thinking":
            thoughts = self._thinking.get("thinking", [{"type": "text", "text": ""}])
            self._thinking |= {name: value for name, value in part.items() if value is not None}
            self._thinking["thinking"] = thoughts
            given = part.get("thinking") or ""
            text = given if isinstance(given, str) else "".join(each.get("text", "") for each in given)
            self.append(thoughts[0], "text", text)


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
