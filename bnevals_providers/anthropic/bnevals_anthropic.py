"""Anthropic's models, through the Messages API and its SDK."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from bnevals_core import (
    BaseUrl,
    Conversation,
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
    Turn,
    Usage,
    UserMessage,
    count_at,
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
CACHE = {"cache_control": {"type": "ephemeral"}}
"""Marks the end of a start that later requests share. Writing it costs a quarter more, and reading it a tenth."""
NO_MESSAGE = "The tool failed, and gave no message."
"""The API refuses an error that is empty."""


class AnthropicOptions(ProviderOptions):
    base_url: BaseUrl = Field(
        default_factory=lambda: os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    )
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None


class MessageJoiner(Joiner):
    """The SDK's own joining would take a call's arguments for whole when they have been cut off."""

    ends_at_done = False

    def add(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "message_start":
                self.body = {**event["message"], "content": []}
                # It counts the first few tokens, which would pass for the count of a reply that is then cut.
                if isinstance(self.body.get("usage"), dict):
                    self.body["usage"]["output_tokens"] = 0
            case "content_block_start":
                self.body["content"].append(event["content_block"])
            case "content_block_delta":
                self._extend(self.body["content"][event["index"]], event["delta"])
            case "message_delta":
                self.body |= event["delta"]
                counts = [usage for usage in (self.body.get("usage"), event.get("usage")) if isinstance(usage, dict)]
                self.body["usage"] = {name: n for usage in counts for name, n in usage.items() if n is not None}
                self.whole = bool(self.body.get("stop_reason"))

    def is_output(self, event: dict[str, Any]) -> bool:
        return event.get("type") not in ("message_start", "ping")

    def _extend(self, block: dict[str, Any], delta: dict[str, Any]) -> None:
        if delta["type"] == "input_json_delta":
            self.append_arguments(block, "input", delta["partial_json"])
        elif (name := delta["type"].removesuffix("_delta")) in ("text", "thinking", "signature"):
            self.append(block, name, delta[name])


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
        reading: AbstractContextManager[dict[str, Any]] = nullcontext({}) if reply.unserved else reply.reading()
        with reading as data:
            listed = anthropic.types.ModelInfo.model_construct(**data)
        if problems := list(self._problems(listed)):
            raise ModelUnavailableError(" ".join(problems))
        return ModelInfo(details=listed.model_dump(include={"id", "lifecycle"}, exclude_none=True, warnings=False))

    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        import anthropic

        offered = [{"name": t.name, "description": t.description, "input_schema": t.parameters} for t in tools]
        messages = list(_messages(conversation))
        if offered:
            offered[-1] |= CACHE
        # Only a conversation with tools goes on, and nobody would read any other from the cache.
        if offered and len(messages) > 1 and messages[-1]["role"] == "user":
            *before, last = _blocks(messages[-1]["content"])
            messages[-1]["content"] = [*before, last | CACHE]
        body = {
            "model": self.model,
            "max_tokens": self.options.max_tokens,
            "messages": messages,
            "tools": offered or None,
            "output_config": self.options.effort and {"effort": self.options.effort},
        }
        reply = await self.call_sdk(anthropic, self._client.messages.with_raw_response.create, body, MessageJoiner())
        self.check_token_limit(reply)
        return reply.failed_turn() or _turn(reply)

    def usage_of(self, body: dict[str, Any]) -> Usage:
        read = count_at(body, "usage", "cache_read_input_tokens")
        written = count_at(body, "usage", "cache_creation_input_tokens")
        return Usage(
            input_tokens=count_at(body, "usage", "input_tokens") + read + written,
            output_tokens=count_at(body, "usage", "output_tokens"),
            cached_tokens=read,
            cache_write_tokens=written,
        )

    async def aclose(self) -> None:
        if client := vars(self).pop("_client", None):
            await client.close()
        await super().aclose()

    @cached_property
    def _client(self) -> "anthropic.AsyncAnthropic":
        import anthropic

        return anthropic.AsyncAnthropic(open_telemetry=False, **self.sdk_settings(anthropic))

    def _problems(self, listed: "anthropic.types.ModelInfo") -> Iterator[str]:
        if listed.lifecycle == "retired":
            yield f"{self.model} is retired."
        for name in ("temperature", "seed"):
            if getattr(self.options, name) is not None:
                yield f"Anthropic's API takes no {name}, so leave out {self.setting(name)}."
        if (most := listed.max_tokens) and self.options.max_tokens > most:
            yield f"{self.model} writes at most {most} tokens, so give {self.setting('max_tokens', most)}."
        effort, efforts = self.options.effort, listed.capabilities and listed.capabilities.effort
        if effort and efforts and not getattr(getattr(efforts, effort, None), "supported", False):
            yield f"{self.model} does not take {self.setting('effort', effort)}."


def _turn(reply: Reply) -> Turn:
    from anthropic.types import Message

    with reply.reading() as data:
        for block in data["content"]:
            # A call's arguments are streamed as text, and must go back as an object.
            if isinstance(block.get("input"), str):
                with suppress(ValueError, RecursionError):
                    block["input"] = json.loads(block["input"] or "{}")
        message = Message.model_construct(**data)
        reason = message.stop_reason or "no reason given"
        stop = STOPS.get(reason, "unknown")
        if stop == "end" and not (message.content or reply.usage.output_tokens):
            raise reply.error("Its answer is empty.", TemporaryError)
        return Turn(
            text="".join(block.text for block in message.content if block.type == "text"),
            stop=stop,
            stop_detail=reason,
            usage=reply.usage,
            model=reply.model,
            raw=data["content"],
        ).calling((block.id, block.name, block.input) for block in message.content if block.type == "tool_use")


def _blocks(content: str | list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _messages(conversation: Conversation) -> Iterator[dict[str, Any]]:
    for index, message in enumerate(conversation.messages):
        if isinstance(message, UserMessage) and index == 0 and (shared := conversation.preamble):
            blocks = [{"type": "text", "text": shared, **CACHE}, *_blocks(message.text.removeprefix(shared))]
            yield {"role": "user", "content": blocks}
        elif isinstance(message, UserMessage):
            yield {"role": "user", "content": message.text}
        elif isinstance(message, Turn):
            # The API sends empty text blocks, and refuses them.
            blocks = [block for block in message.raw if block["type"] != "text" or block["text"].strip()]
            yield {"role": "assistant", "content": blocks}
        else:
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": result.call.id,
                    "content": NO_MESSAGE if result.is_error and not result.text.strip() else result.text,
                    "is_error": result.is_error,
                }
                for result in message.results
            ]
            yield {"role": "user", "content": results}


@hookimpl
def bnevals_providers() -> list[type[Provider]]:
    return [Anthropic]
