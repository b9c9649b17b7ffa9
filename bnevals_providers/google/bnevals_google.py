"""Google's Gemini models, through the Interactions API. Plain JSON keeps their thought signatures intact."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, Literal
from urllib.parse import quote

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
    Reply,
    Stop,
    TemporaryError,
    Tool,
    ToolResults,
    Turn,
    Usage,
    UserMessage,
    hookimpl,
)

STOPS: dict[str, Stop] = {
    "completed": "end",
    "requires_action": "end",
    "incomplete": "length",
    "requires_continuation": "paused",
}
FAULTS: dict[str, Stop] = {
    r'"(content_blocked|safety|recitation|prohibited_content)"': "refusal",
    r"malformed.(function|tool).call|unexpected.tool.call": "malformed_call",
    r"input token count.*exceeds": "context",
}
"""Outcomes that come as errors."""


class GoogleOptions(ProviderOptions):
    base_url: BaseUrl = Field(
        default_factory=lambda: os.environ.get("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com"
    )
    api_version: str = Field(default="v1", pattern=r"^v\w+$")
    thinking_level: Literal["minimal", "low", "medium", "high", "xhigh"] | None = None


class Listed(Envelope):
    name: str = ""
    version: str | None = None
    outputTokenLimit: int | None = None
    maxTemperature: float | None = None
    thinking: bool | None = None


class Part(Envelope):
    type: str
    text: str = ""


class Step(Envelope):
    type: str
    content: list[Part] = []
    error: Any = None
    id: str = ""
    name: str = ""
    arguments: Any = None


class Tokens(Envelope):
    total_input_tokens: int = 0
    total_cached_tokens: int = 0
    total_output_tokens: int = 0
    total_thought_tokens: int = 0


class Interaction(Envelope):
    model: str | None = None
    status: str
    steps: list[Step] = []
    errors: Any = None
    continuation_token: str | None = None
    usage: Tokens | None = None


class Google(HttpProvider):
    name = "google"
    key_name = "GEMINI_API_KEY"
    needs_key = True
    Options = GoogleOptions
    options: GoogleOptions

    def headers(self) -> dict[str, str]:
        login = {name: value for name, value in super().headers().items() if value.startswith("Basic ")}
        return {**login, "x-goog-api-key": self.key} if self.key else login

    async def preflight(self) -> ModelInfo:
        reply = await self.get(f"/{self.options.api_version}/models/{quote(self._name, safe='')}")
        self._check_key(reply)
        if reply.unserved:
            return ModelInfo()
        if reply.status == 404:
            only_beta = self._name.endswith("-latest") and self.options.api_version == "v1"
            advice = " A -latest alias needs --option google.api_version=v1beta." if only_beta else ""
            raise reply.error(f"The model {self.model!r} is unknown or retired.{advice}")
        listed = reply.read(Listed)
        if problems := list(self._problems(listed)):
            raise ModelUnavailableError(" ".join(problems))
        return ModelInfo(details={"id": listed.name.removeprefix("models/"), "version": listed.version})

    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        # A paused turn is not sent back: the same input is, with the token that says where to go on.
        last_turns = takewhile(lambda m: isinstance(m, Turn), reversed(conversation.messages))
        begun = [turn.raw for turn in last_turns if isinstance(turn, Turn)][::-1]
        settings = {
            "max_output_tokens": self.options.max_tokens,
            "temperature": self.options.temperature,
            "seed": self.options.seed_for(conversation),
            "thinking_level": self.options.thinking_level,
        }
        body = {
            "model": self._name,
            "input": list(_steps(conversation.messages[: len(conversation.messages) - len(begun)])),
            "tools": [{"type": "function", **tool.model_dump()} for tool in tools] or None,
            "generation_config": {name: value for name, value in settings.items() if value is not None},
            "continuation_token": begun[-1]["continuation_token"] if begun else None,
            "store": False,
        }
        reply = await self.post(f"/{self.options.api_version}/interactions", body)
        self._check_key(reply)
        for pattern, stop in FAULTS.items():
            if reply.complains_of(pattern):
                return Turn(stop=stop, stop_detail=reply.message)
        if reply.complains_of("function calling is not enabled"):
            raise reply.error("Run it with --no-mcp-delta.", ModelUnavailableError)
        return _turn(reply, [Step.model_validate(step) for raw in begun for step in raw["steps"]])

    @property
    def _name(self) -> str:
        return self.model.removeprefix("models/")

    def _check_key(self, reply: Reply) -> None:
        # Older endpoints call a bad key a bad request.
        if reply.complains_of("API_KEY_INVALID"):
            raise reply.error(reply.key_advice, ModelUnavailableError)

    def _problems(self, listed: Listed) -> Iterator[str]:
        if (most := listed.outputTokenLimit) and self.options.max_tokens > most:
            yield f"{self.model} writes at most {most} tokens, so give --max-tokens {most}."
        if listed.maxTemperature is not None and (self.options.temperature or 0) > listed.maxTemperature:
            yield f"{self.model} takes a --temperature of at most {listed.maxTemperature:g}."
        if self.options.thinking_level and listed.thinking is False:
            yield f"{self.model} cannot think, so leave out google.thinking_level."


def _turn(reply: Reply, earlier: list[Step]) -> Turn:
    interaction = reply.read(Interaction)
    steps, tokens = interaction.steps, interaction.usage or Tokens()
    written = tokens.total_output_tokens + tokens.total_thought_tokens
    stop, detail = STOPS.get(interaction.status, "unknown"), interaction.status
    errors = [step.error for step in steps if step.type == "model_output" and step.error] or interaction.errors
    if interaction.status == "failed" or (errors and stop == "end"):
        said = ascii(errors).replace("'", '"')
        found = next((stop for pattern, stop in FAULTS.items() if re.search(pattern, said, re.IGNORECASE)), None)
        if found is None:
            raise reply.error("The interaction failed.", TemporaryError)
        stop = found
    elif (stop == "end" and not (steps or written or earlier)) or (
        stop == "paused" and not interaction.continuation_token
    ):
        raise reply.error("It gave no answer.", TemporaryError)
    parts = [part for step in steps if step.type == "model_output" for part in step.content]
    return Turn(
        text="".join(part.text for part in parts if part.type == "text"),
        stop=stop,
        stop_detail=detail,
        usage=Usage(
            input_tokens=tokens.total_input_tokens, output_tokens=written, cached_tokens=tokens.total_cached_tokens
        ),
        model=interaction.model,
        raw={"steps": reply.data.get("steps") or [], "continuation_token": interaction.continuation_token},
    ).calling((step.id, step.name, step.arguments) for step in [*earlier, *steps] if step.type == "function_call")


def _steps(messages: Sequence[UserMessage | Turn | ToolResults]) -> Iterator[Any]:
    for message in messages:
        if isinstance(message, UserMessage):
            yield {"type": "user_input", "content": [{"type": "text", "text": message.text}]}
        elif isinstance(message, Turn):
            yield from message.raw["steps"]
        else:
            for result in message.results:
                step = {"type": "function_result", "call_id": result.call.id, "name": result.call.name}
                yield {**step, "result": result.text, **({"is_error": True} if result.is_error else {})}


@hookimpl
def bnevals_providers() -> list[type[Provider]]:
    return [Google]
