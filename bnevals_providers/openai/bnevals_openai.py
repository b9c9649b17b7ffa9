"""OpenAI's models, through its SDK and the Responses API: Chat Completions refuses tools to models that reason."""

import os
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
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
    import openai

STOPS: dict[str, Stop] = {"completed": "end", "max_output_tokens": "length", "content_filter": "refusal"}
REASONS = r"(ft:)?(o\d|gpt-([5-9]|\d\d))(?!.*chat)"
"""The names of the models that reason. The API has no way to ask."""
FEWEST_TOKENS = 16


class OpenAIOptions(ProviderOptions):
    base_url: BaseUrl = Field(default_factory=lambda: os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None


class Listed(Envelope):
    id: str | None = None
    shutdown_date: str | None = None


class Part(Envelope):
    type: str
    text: str = ""
    refusal: str = ""


class Item(Envelope):
    type: str
    content: list[Part] = []
    phase: str | None = None
    call_id: str = ""
    name: str = ""
    arguments: Any = None


class InputDetails(Envelope):
    cached_tokens: int = 0


class Tokens(Envelope):
    input_tokens: int = 0
    output_tokens: int = 0
    input_tokens_details: InputDetails | None = None


class Incomplete(Envelope):
    reason: str | None = None


class Response(Envelope):
    model: str | None = None
    status: str = "completed"
    incomplete_details: Incomplete | None = None
    output: list[Item]
    usage: Tokens | None = None


class OpenAI(HttpProvider):
    name = "openai"
    key_name = "OPENAI_API_KEY"
    needs_key = True
    Options = OpenAIOptions
    options: OpenAIOptions

    async def preflight(self) -> ModelInfo:
        import openai

        retrieve = self._client.models.with_raw_response.retrieve
        reply = await self.call_sdk(openai, retrieve, {"model": self.model}, lookup=True)
        if reply.status == 404 and not reply.unserved:
            raise reply.error(f"This key has no model called {self.model!r}.")
        # A restricted key may ask a model, yet not look it up.
        listed = Listed() if reply.unserved or reply.complains_of(r"api\.model\.read") else reply.read(Listed)
        if problems := list(self._problems(listed)):
            raise ModelUnavailableError(" ".join(problems))
        return ModelInfo(details=listed.model_dump(include={"id"}, exclude_none=True))

    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        import openai

        body = {
            "model": self.model,
            "input": list(_items(conversation)),
            # Strict mode would make every argument required, which no other provider does.
            "tools": [{"type": "function", **tool.model_dump(), "strict": False} for tool in tools] or None,
            "max_output_tokens": self.options.max_tokens,
            "temperature": self.options.temperature,
            "reasoning": self.options.reasoning_effort and {"effort": self.options.reasoning_effort},
            "store": False,
        }
        reply = await self.call_sdk(openai, self._client.responses.with_raw_response.create, body)
        if reply.complains_of("context_length_exceeded"):
            return Turn(stop="context", stop_detail=reply.message)
        if reply.complains_of(r'"(invalid_prompt|bio_policy|\w+_policy_violation)"'):
            return Turn(stop="refusal", stop_detail=reply.message)
        if tools and reply.status == 400 and reply.complains_of(r"(tools|function calling)\W* (is|are) not supported"):
            raise reply.error("Run it with --no-mcp-delta.", ModelUnavailableError)
        if reply.complains_of("unsupported_(parameter|value)|model_not_found"):
            raise reply.error(kind=ModelUnavailableError)
        response = reply.read(Response)
        tokens = response.usage or Tokens()
        if response.status == "failed" or (
            response.status == "completed" and not (response.output or tokens.output_tokens)
        ):
            raise reply.error("It gave no answer.", TemporaryError)
        messages = [item for item in response.output if item.type == "message" and item.phase != "commentary"]
        parts = [part for item in messages for part in item.content]
        refusal = next((part.refusal or "refusal" for part in parts if part.type == "refusal"), None)
        reason = (response.incomplete_details and response.incomplete_details.reason) or response.status
        return Turn(
            text="".join(part.text for part in parts if part.type == "output_text"),
            stop="refusal" if refusal else STOPS.get(reason, "unknown"),
            stop_detail=refusal or reason,
            usage=Usage(
                input_tokens=tokens.input_tokens,
                output_tokens=tokens.output_tokens,
                cached_tokens=(tokens.input_tokens_details or InputDetails()).cached_tokens,
            ),
            model=response.model,
            raw=reply.data["output"],
        ).calling((item.call_id, item.name, item.arguments) for item in response.output if item.type == "function_call")

    async def aclose(self) -> None:
        if client := vars(self).pop("_client", None):
            await client.close()

    @cached_property
    def _client(self) -> "openai.AsyncOpenAI":
        import openai

        return openai.AsyncOpenAI(**self.sdk_settings(openai))

    def _problems(self, listed: Listed) -> Iterator[str]:
        options = self.options
        if listed.shutdown_date and listed.shutdown_date[:10] <= datetime.now(UTC).date().isoformat():
            yield f"{self.model} was shut down on {listed.shutdown_date[:10]}."
        if options.seed is not None:
            yield "OpenAI's Responses API takes no seed, so leave out --seed."
        if options.temperature is not None and options.reasoning_effort != "none" and re.match(REASONS, self.model):
            yield (
                f"{self.model} takes no temperature while it reasons. "
                "Leave out --temperature, or give --option openai.reasoning_effort=none."
            )
        if (options.temperature or 0) > 2:
            yield "OpenAI takes a --temperature of at most 2."
        if options.max_tokens < FEWEST_TOKENS:
            yield f"OpenAI takes a --max-tokens of at least {FEWEST_TOKENS}."


def _items(conversation: Conversation) -> Iterator[Any]:
    for message in conversation.messages:
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": message.text}
        elif isinstance(message, Turn):
            yield from message.raw
        else:
            for result in message.results:
                yield {"type": "function_call_output", "call_id": result.call.id, "output": result.text}


@hookimpl
def bnevals_providers() -> list[type[Provider]]:
    return [OpenAI]
