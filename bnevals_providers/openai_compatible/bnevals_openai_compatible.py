"""Models on any server that speaks Chat Completions: vLLM, llama.cpp, LM Studio, OpenRouter and the like."""

import difflib
import shlex
from collections.abc import Iterator, Sequence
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
    Turn,
    Usage,
    UserMessage,
    hookimpl,
)

STOPS: dict[str, Stop] = {
    **dict.fromkeys(("stop", "tool_calls", "eos", "eos_token", "end_turn", "stop_sequence"), "end"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    "content_filter": "refusal",
}
OVERFLOW = r"context_length_exceeded|exceed_context_size|maximum context length|exceeds? the (\w+ )?context"
LIMIT_COUNTED = r"max_(completion_)?tokens|in the (completion|output)|output tokens"
NO_TOOLS = r"not support tools|enable-auto-tool-choice|--jinja|support tool use"
OURS = {
    "model",
    "messages",
    "tools",
    "tool_choice",
    "stream",
    "n",
    "temperature",
    "seed",
    "max_tokens",
    "max_completion_tokens",
}


class CompatibleOptions(ProviderOptions):
    base_url: BaseUrl | None = None
    keyless: bool = False
    """The server is on another machine, and wants no key."""
    extra_body: Json[dict[str, Any]] | dict[str, Any] = {}
    """More fields for each request, such as OpenRouter's `provider`."""

    @field_validator("extra_body")
    @classmethod
    def _adds_only(cls, extra: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(extra.keys() & OURS):
            raise ValueError(f"cannot set {', '.join(taken)}")
        return extra


class Listed(Envelope):
    id: str
    owned_by: str | None = None
    supported_parameters: list[str] | None = None


class Listing(Envelope):
    data: list[Listed] = []


class Function(Envelope):
    name: str
    arguments: Any = None


class Call(Envelope):
    id: str = ""
    function: Function


class Part(Envelope):
    type: str
    text: str = ""


class Said(Envelope):
    content: str | list[Part] | None = None
    refusal: str | None = None
    tool_calls: list[Call] = []

    @property
    def calls(self) -> list[tuple[str, str, object]]:
        return [(call.id, call.function.name, call.function.arguments) for call in self.tool_calls]


class Choice(Envelope):
    message: Said
    finish_reason: str = ""
    error: Any = None


class InputDetails(Envelope):
    cached_tokens: int = 0


class Tokens(Envelope):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    prompt_tokens_details: InputDetails | None = None


class Completion(Envelope):
    model: str | None = None
    choices: list[Choice] = Field(min_length=1)
    usage: Tokens | None = None
    system_fingerprint: str | None = None


class OpenAICompatible(HttpProvider):
    name = "openaiCompatible"
    key_name = "OPENWEIGHT_API_KEY"
    Options = CompatibleOptions
    options: CompatibleOptions
    run_options = {"base_url": "base_url"}
    private_options = frozenset({"keyless"})

    _limit_field = "max_tokens"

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
            raise ModelUnavailableError(f"It needs a server: give --base-url URL, or {self.name}:{self.model}@URL.")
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
        entry = self._entry(listing.data)
        if problems := list(self._problems(entry)):
            raise ModelUnavailableError(" ".join(problems))
        if entry.owned_by == "library":
            return await self._ollama_info(entry.id)
        return ModelInfo(supports_tools=entry.supported_parameters is None or "tools" in entry.supported_parameters)

    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        body = {
            **self.options.extra_body,
            "model": self.model,
            "messages": list(_messages(conversation)),
            "tools": [{"type": "function", "function": tool.model_dump()} for tool in tools] or None,
            "temperature": self.options.temperature,
            "seed": self.options.seed_for(conversation),
        }
        reply = await self._ask(body)
        if reply.complains_of(OVERFLOW):
            return Turn(stop="context", stop_detail=reply.message)
        # These come as errors, but it is the model that failed, and leaving them out would flatter it.
        if reply.complains_of("error parsing tool call|tool_use_failed|failed to parse tool call"):
            return Turn(stop="malformed_call", stop_detail=reply.message)
        if reply.complains_of('"content_filter"|input was flagged'):
            return Turn(stop="refusal", stop_detail=reply.message)
        if tools and reply.complains_of(NO_TOOLS):
            raise reply.error("Turn on the server's tool calling, or use --no-mcp-delta.", ModelUnavailableError)
        completion = reply.read(Completion)
        turn = _turn(completion, reply)
        if completion.system_fingerprint == "fp_ollama":
            return await self._checked_with_ollama(turn, body)
        return turn

    async def _ask(self, body: dict[str, Any]) -> Reply:
        field = self._limit_field
        reply = await self.post("/chat/completions", {**body, field: self.options.max_tokens})
        if reply.complains_of(OVERFLOW):
            # vLLM wants room for the whole limit, which would fail a tool loop long before the window is full.
            # What is left of the window is then the tighter limit, and the server applies that by itself.
            if reply.complains_of(LIMIT_COUNTED):
                return await self.post("/chat/completions", body)
        elif field == "max_tokens" and reply.status == 400 and reply.complains_of("max_completion_tokens"):
            self._limit_field = "max_completion_tokens"
            return await self._ask(body)
        return reply

    def _entry(self, listed: list[Listed]) -> Listed:
        by_name = {entry.id.lower().removeprefix("models/"): entry for entry in listed}
        name = self.model.lower().removeprefix("models/")
        entry = by_name.get(name) or by_name.get(f"{name}:latest")
        # OpenRouter takes a routing hint after the name, such as :nitro.
        routed = by_name.get(name.rpartition(":")[0])
        if found := entry or (routed if routed and routed.supported_parameters else None):
            return found
        # Some servers answer to any name with whatever they have loaded, which would mislabel the results.
        close = difflib.get_close_matches(self.model, [entry.id for entry in listed], n=5, cutoff=0)
        is_ollama = any(entry.owned_by == "library" for entry in listed)
        pull = f" Run: ollama pull {shlex.quote(self.model)}" if is_ollama else ""
        raise ModelUnavailableError(
            f"{self.shown_endpoint} has no model {self.model!r}. The closest: {', '.join(close) or 'none'}.{pull}"
        )

    def _problems(self, entry: Listed) -> Iterator[str]:
        for name in ("temperature", "seed"):
            if getattr(self.options, name) is not None and name not in (entry.supported_parameters or [name]):
                yield f"{self.model} takes no {name}, so leave out --{name}."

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
        detail = "Ollama's window is full; the ollama provider has --num-ctx"
        if reply.complains_of(OVERFLOW):
            return Turn(stop="context", stop_detail=detail, usage=turn.usage, model=turn.model)
        if reply.failed:
            raise reply.error("So it is not known whether Ollama read the whole conversation.")
        if 0 < window < turn.usage.input_tokens + turn.usage.output_tokens:
            return turn.model_copy(update={"stop": "length", "stop_detail": detail, "tool_calls": ()})
        return turn


def _native(message: dict[str, Any]) -> dict[str, Any]:
    calls = Turn().calling(Said.model_validate(message).calls).tool_calls
    return {**message, "tool_calls": [{"function": call.model_dump(exclude={"id"})} for call in calls]}


def _turn(completion: Completion, reply: Reply) -> Turn:
    choice, tokens = completion.choices[0], completion.usage or Tokens()
    said = choice.message
    parts = said.content or ""
    text = parts if isinstance(parts, str) else "".join(part.text for part in parts if part.type == "text")
    raw = reply.data["choices"][0]
    # A server that never says why it stopped is taken at its word. One that says null was cut off.
    reason = choice.finish_reason.lower() if "finish_reason" in raw else "stop"
    stop, detail = STOPS.get(reason, "unknown"), reason or "no reason given"
    if choice.error or reason == "error":
        raise reply.error("It broke off its answer.", TemporaryError)
    generated = tokens.completion_tokens or (said.content is not None and choice.finish_reason)
    if stop in ("end", "unknown") and not (text or said.tool_calls or said.refusal or generated):
        raise reply.error("Its answer is empty.", TemporaryError)
    if said.refusal:
        stop, detail = "refusal", said.refusal
    elif reason == "tool_calls" and not said.calls and not text.strip():
        stop, detail = "malformed_call", "the server announced a call and sent none"
    elif stop == "unknown" and said.calls:
        stop = "end"
    sent = tokens.prompt_tokens
    return Turn(
        text=text,
        stop=stop,
        stop_detail=detail,
        usage=Usage(
            input_tokens=sent,
            # Some servers count reasoning only in the total.
            output_tokens=max(tokens.completion_tokens, tokens.total_tokens - sent if sent else 0),
            cached_tokens=(tokens.prompt_tokens_details or InputDetails()).cached_tokens,
        ),
        model=completion.model,
        raw=raw["message"],
    ).calling(said.calls)


def _messages(conversation: Conversation) -> Iterator[Any]:
    for message in conversation.messages:
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": message.text}
        elif isinstance(message, Turn):
            yield message.raw
        else:
            for result in message.results:
                yield {"role": "tool", "tool_call_id": result.call.id, "content": result.text}


@hookimpl
def bnevals_providers() -> list[type[Provider]]:
    return [OpenAICompatible]
