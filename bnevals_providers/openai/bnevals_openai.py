"""OpenAI's models, through its SDK and the Responses API: Chat Completions refuses tools to models that reason."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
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
    import openai

STOPS: dict[str, Stop] = {"completed": "end", "max_output_tokens": "length", "content_filter": "refusal"}
REASONS = r"(ft:)?(o\d|gpt-([5-9]|\d\d))(?!.*chat)"
"""The names of the models that reason. The API has no way to ask."""
BREAKPOINTS = r"gpt-(5\.([6-9]|\d\d)|[6-9]|\d\d(?!-turbo))"
"""The models that cache a shared start only where it is marked. Older ones find it by themselves."""
FEWEST_TOKENS = 16
NO_OUTPUT = ("response.created", "response.queued", "response.in_progress", "response.failed", "error", "keepalive")


class OpenAIOptions(ProviderOptions):
    base_url: BaseUrl = Field(default_factory=lambda: os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None


class ResponseJoiner(Joiner):
    """The last event holds the whole response, so the pieces before it only show that the model is at work."""

    ends_at_done = False

    def add(self, event: dict[str, Any]) -> None:
        kind = event["type"]
        if kind == "response.output_item.done":
            self.body.setdefault("output", []).append(event["item"])
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            # Some gateways do not repeat the items.
            self.body = {**event["response"], "output": event["response"].get("output") or self.body.get("output", [])}
            self.whole = True
        elif kind == "error":
            self.body["error"] = event

    def is_output(self, event: dict[str, Any]) -> bool:
        return event["type"] not in NO_OUTPUT or count_at(event, "response", "usage", "output_tokens") > 0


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
        # A restricted key may ask a model, yet not look it up. Azure knows a model by its deployment's name.
        on_azure = reply.status == 404 and (".azure." in self.shown_endpoint or "apim-request-id" in reply.headers)
        untold = reply.unserved or reply.complains_of(r"api\.model\.read") or on_azure
        if reply.status == 404 and not untold:
            raise reply.error(f"This key has no model called {self.model!r}.")
        reading: AbstractContextManager[dict[str, Any]] = nullcontext({}) if untold else reply.reading()
        with reading as data:
            listed = openai.types.Model.model_construct(**data)
        if problems := list(self._problems(str(listed.shutdown_date or "")[:10])):
            raise ModelUnavailableError(" ".join(problems))
        return ModelInfo(details=listed.model_dump(include={"id"}, exclude_none=True, warnings=False))

    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        import openai

        items = list(_items(conversation))
        shared = conversation.preamble
        if (shared or tools) and re.match(BREAKPOINTS, self.model):
            items[0]["content"] = _marked(items[0]["content"], shared)
        # Requests with one key go to one cache.
        start = ascii([shared, *(tool.name for tool in tools)]).encode("ascii")
        body = {
            "model": self.model,
            "input": items,
            # Strict mode would make every argument required, which no other provider does.
            "tools": [{"type": "function", **tool.model_dump(), "strict": False} for tool in tools] or None,
            "max_output_tokens": self.options.max_tokens,
            "temperature": self.options.temperature,
            "reasoning": self.options.reasoning_effort and {"effort": self.options.reasoning_effort},
            "prompt_cache_key": hashlib.sha256(start).hexdigest()[:32] if shared or tools else None,
            "store": False,
        }
        reply = await self.call_sdk(openai, self._client.responses.with_raw_response.create, body, ResponseJoiner())
        self.check_token_limit(reply)
        return reply.failed_turn() or _turn(reply)

    def usage_of(self, body: dict[str, Any]) -> Usage:
        return Usage(
            input_tokens=count_at(body, "usage", "input_tokens"),
            output_tokens=count_at(body, "usage", "output_tokens"),
            cached_tokens=count_at(body, "usage", "input_tokens_details", "cached_tokens"),
            cache_write_tokens=count_at(body, "usage", "input_tokens_details", "cache_write_tokens"),
        )

    async def aclose(self) -> None:
        if client := vars(self).pop("_client", None):
            await client.close()
        await super().aclose()

    @cached_property
    def _client(self) -> "openai.AsyncOpenAI":
        import openai

        return openai.AsyncOpenAI(**self.sdk_settings(openai))

    def _problems(self, shutdown_date: str) -> Iterator[str]:
        options, setting = self.options, self.setting
        if shutdown_date and shutdown_date <= datetime.now(UTC).date().isoformat():
            yield f"{self.model} was shut down on {shutdown_date}."
        if options.seed is not None:
            yield f"OpenAI's Responses API takes no seed, so leave out {setting('seed')}."
        if options.temperature is not None and options.reasoning_effort != "none" and re.match(REASONS, self.model):
            yield (
                f"{self.model} takes no temperature while it reasons. "
                f"Leave out {setting('temperature')}, or give {setting('reasoning_effort', 'none')}."
            )
        if (options.temperature or 0) > 2:
            yield f"OpenAI takes a {setting('temperature')} of at most 2."
        if options.max_tokens < FEWEST_TOKENS:
            yield f"OpenAI takes a {setting('max_tokens')} of at least {FEWEST_TOKENS}."


def _turn(reply: Reply) -> Turn:
    from openai.types.responses import Response

    with reply.reading() as data:
        response = Response.model_construct(**data)
        status = response.status or "completed"
        if status == "failed" or (status == "completed" and not (response.output or reply.usage.output_tokens)):
            raise reply.error("It gave no answer.", TemporaryError)
        messages = [item for item in response.output if item.type == "message" and item.phase != "commentary"]
        parts = [part for item in messages for part in item.content or ()]
        refusal = next((part.refusal or "refusal" for part in parts if part.type == "refusal"), None)
        reason = (response.incomplete_details and response.incomplete_details.reason) or status
        return Turn(
            text="".join(part.text for part in parts if part.type == "output_text"),
            stop="refusal" if refusal else STOPS.get(reason, "unknown"),
            stop_detail=refusal or reason,
            usage=reply.usage,
            model=reply.model,
            raw=data["output"],
        ).calling((item.call_id, item.name, item.arguments) for item in response.output if item.type == "function_call")


def _marked(prompt: str, preamble: str) -> Any:
    """The prompt with a cache mark after its preamble.

    A tool can carry no mark, so without a preamble it follows the first paragraph, which an arm's prompts share.
    """
    shared = preamble or "".join(prompt.partition("\n\n")[:2])
    if shared == prompt:
        return prompt
    return [
        {"type": "input_text", "text": shared, "prompt_cache_breakpoint": {"mode": "explicit"}},
        {"type": "input_text", "text": prompt.removeprefix(shared)},
    ]


def _as_input(item: dict[str, Any]) -> dict[str, Any]:
    """An item of the model's output, in the form that the API takes back."""
    item = {name: value for name, value in item.items() if value is not None}
    if item["type"] == "reasoning":
        item.pop("status", None)
    elif item["type"] == "function_call":
        item["arguments"] = item.get("arguments") or "{}"
    return item


def _items(conversation: Conversation) -> Iterator[Any]:
    for message in conversation.messages:
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": message.text}
        elif isinstance(message, Turn):
            yield from map(_as_input, message.raw)
        else:
            for result in message.results:
                yield {"type": "function_call_output", "call_id": result.call.id, "output": result.text}


@hookimpl
def bnevals_providers() -> list[type[Provider]]:
    return [OpenAI]
