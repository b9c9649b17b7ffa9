"""Anthropic's models, through the Messages API and its SDK."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from bnevals_core import (
    BaseUrl,
    Conversation,
    Envelope,
    HttpProvider,
    ModelInfo,
    ModelUnavailableError,
    Provider,
    ProviderOptions,
    Stop,
    TemporaryError,
    Tool,
    Turn,
    Usage,
    UserMessage,
    hookimpl,
)

if TYPE_CHECKING:
    import anthropic

STOPS: dict[str, Stop] = {
    "end_turn": "end",
    "stop_sequence": "end",
    "tool_use": "end",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "pause_turn": "paused",
    "schema_enforcement_failed": "malformed_call",
}


class AnthropicOptions(ProviderOptions):
    base_url: BaseUrl = Field(
        default_factory=lambda: os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    )
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None


class Listed(Envelope):
    id: str | None = None
    lifecycle: str | None = None
    max_tokens: int | None = None
    capabilities: dict[str, Any] | None = None


class Block(Envelope):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None


class Tokens(Envelope):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class Message(Envelope):
    model: str | None = None
    content: list[Block]
    stop_reason: str = "no reason given"
    usage: Tokens | None = None


class Anthropic(HttpProvider):
    name = "anthropic"
    key_name = "ANTHROPIC_API_KEY"
    needs_key = True
    Options = AnthropicOptions
    options: AnthropicOptions

    async def preflight(self) -> ModelInfo:
        import anthropic

        retrieve = self._client.models.with_raw_response.retrieve
        reply = await self.call_sdk(anthropic, retrieve, {"model_id": self.model}, lookup=True)
        if reply.status == 404 and not reply.unserved:
            raise reply.error(f"This key has no model called {self.model!r}.")
        listed = Listed() if reply.unserved else reply.read(Listed)
        if problems := list(self._problems(listed)):
            raise ModelUnavailableError(" ".join(problems))
        return ModelInfo(details=listed.model_dump(include={"id", "lifecycle"}, exclude_none=True))

    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        import anthropic

        offered = [{"name": t.name, "description": t.description, "input_schema": t.parameters} for t in tools]
        body = {
            "model": self.model,
            "max_tokens": self.options.max_tokens,
            "messages": list(_messages(conversation)),
            "tools": offered or None,
            "output_config": self.options.effort and {"effort": self.options.effort},
        }
        reply = await self.call_sdk(anthropic, self._client.messages.with_raw_response.create, body)
        if reply.complains_of("prompt is too long|exceeds? context limit"):
            return Turn(stop="context", stop_detail=reply.message)
        if reply.complains_of("blocked by content filter"):
            return Turn(stop="refusal", stop_detail=reply.message)
        # A limit that the user set, and an empty balance, come as a plain 400.
        if reply.complains_of("enforced_spend_limit_reached|credit balance|(usage|spend) limit"):
            raise reply.error(kind=ModelUnavailableError)
        message = reply.read(Message)
        stop, tokens = STOPS.get(message.stop_reason, "unknown"), message.usage or Tokens()
        if stop == "end" and not (message.content or tokens.output_tokens):
            raise reply.error("Its answer is empty.", TemporaryError)
        cached = tokens.cache_read_input_tokens
        return Turn(
            text="".join(block.text for block in message.content if block.type == "text"),
            stop=stop,
            stop_detail=message.stop_reason,
            usage=Usage(
                input_tokens=tokens.input_tokens + cached + tokens.cache_creation_input_tokens,
                output_tokens=tokens.output_tokens,
                cached_tokens=cached,
            ),
            model=message.model,
            raw=reply.data["content"],
        ).calling((block.id, block.name, block.input) for block in message.content if block.type == "tool_use")

    async def aclose(self) -> None:
        if client := vars(self).pop("_client", None):
            await client.close()

    @cached_property
    def _client(self) -> "anthropic.AsyncAnthropic":
        import anthropic

        return anthropic.AsyncAnthropic(open_telemetry=False, **self.sdk_settings(anthropic))

    def _problems(self, listed: Listed) -> Iterator[str]:
        if listed.lifecycle == "retired":
            yield f"{self.model} is retired."
        for name in ("temperature", "seed"):
            if getattr(self.options, name) is not None:
                yield f"Anthropic's API takes no {name}, so leave out --{name}."
        if listed.max_tokens and self.options.max_tokens > listed.max_tokens:
            yield f"{self.model} writes at most {listed.max_tokens} tokens, so give --max-tokens {listed.max_tokens}."
        effort, efforts = self.options.effort, (listed.capabilities or {}).get("effort")
        if effort and efforts and not (efforts.get(effort) or {}).get("supported"):
            yield f"{self.model} does not take anthropic.effort={effort}."


def _messages(conversation: Conversation) -> Iterator[dict[str, Any]]:
    for message in conversation.messages:
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": message.text}
        elif isinstance(message, Turn):
            yield {"role": "assistant", "content": message.raw}
        else:
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": result.call.id,
                    "content": result.text,
                    "is_error": result.is_error,
                }
                for result in message.results
            ]
            yield {"role": "user", "content": results}


@hookimpl
def bnevals_providers() -> list[type[Provider]]:
    return [Anthropic]
