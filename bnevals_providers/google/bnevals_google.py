"""Google's Gemini models, through the Interactions API. Plain JSON keeps their thought signatures intact."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any, Literal
from urllib.parse import quote

from pydantic import Field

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
    ToolResults,
    Turn,
    Usage,
    UserMessage,
    count_at,
    hookimpl,
)

STOPS: dict[str, Stop] = {
    "completed": "end",
    "requires_action": "end",
    "incomplete": "length",
    "requires_continuation": "paused",
}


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
    id: Any = None
    name: Any = None
    arguments: Any = None


class Interaction(Envelope):
    status: str
    steps: list[Step] = []
    errors: Any = None
    continuation_token: str | None = None


def _failure(interaction: dict[str, Any]) -> Any:
    """The errors of an interaction that failed before its first step."""
    return interaction.get("status") == "failed" and not interaction.get("steps") and interaction.get("errors")


class InteractionJoiner(Joiner):
    def __init__(self) -> None:
        super().__init__()
        self._steps: dict[int, dict[str, Any]] = {}

    def add(self, event: dict[str, Any]) -> None:
        self.body |= {name: value for name, value in (event.get("interaction") or {}).items() if value}
        self.body |= {name: event[name] for name in ("status", "usage", "continuation_token") if event.get(name)}
        if event["event_type"] == "step.start":
            self._steps[event["index"]] = event["step"]
            self.body["steps"] = list(self._steps.values())
        elif event["event_type"] == "step.delta":
            self._extend(self._steps[event["index"]], event["delta"])
        self.whole = self.body.get("status", "in_progress") not in ("in_progress", "queued")
        if error := _failure(self.body):
            self.body["error"] = error

    def is_output(self, event: dict[str, Any]) -> bool:
        interaction = event.get("interaction") or {}
        has_written = interaction.get("steps") or count_at(interaction, "usage", "total_output_tokens")
        return bool(has_written) or not event["event_type"].startswith("interaction.")

    def _extend(self, step: dict[str, Any], delta: dict[str, Any]) -> None:
        match delta["type"]:
            case "text":
                parts = step.setdefault("content", [])
                if not parts or parts[-1]["type"] != "text":
                    parts.append({"type": "text"})
                self.append(parts[-1], "text", delta["text"])
            case "arguments_delta":
                self.append_arguments(step, "arguments", delta.get("arguments", ""))
            case "thought_signature":
                step["signature"] = delta.get("signature")
            case "thought_summary":
                step.setdefault("summary", []).append(delta.get("content"))


class Google(HttpProvider):
    name = "google"
    key_name = "GEMINI_API_KEY"
    needs_key = True
    Options = GoogleOptions
    options: GoogleOptions

    def __init__(self, model: str, options: GoogleOptions, key: str | None = None) -> None:
        super().__init__(model, options, key)
        self._version = options.api_version

    def reply(self, status: int, headers: Mapping[str, str], content: bytes, **more: Any) -> Reply:
        reply = super().reply(status, headers, content, **more)
        if error := _failure(reply.data):
            return replace(reply, content=json.dumps({**reply.data, "error": error}).encode("ascii"))
        return reply

    def headers(self) -> dict[str, str]:
        return {"x-goog-api-key": self.key} if self.key else {}

    async def preflight(self) -> ModelInfo:
        path = f"/models/{quote(self._name, safe='')}"
        reply = await self.get(f"/{self._version}{path}")
        if reply.status == 404 and not reply.unserved and "api_version" not in self.options.model_fields_set:
            # Previews and the -latest aliases exist only there.
            beta = await self.get(f"/v1beta{path}")
            if not beta.failed:
                self._version, reply = "v1beta", beta
        if reply.unserved:
            return ModelInfo()
        if reply.status == 404:
            is_pinned = self._version != "v1beta" and "api_version" in self.options.model_fields_set
            advice = f" A preview or a -latest alias needs {self.setting('api_version', 'v1beta')}." * is_pinned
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
        reply = await self.stream(f"/{self._version}/interactions", body, InteractionJoiner())
        self.check_token_limit(reply)
        earlier = [Step.model_validate(step) for raw in begun for step in raw["steps"]]
        return reply.failed_turn() or _turn(reply, earlier)

    def usage_of(self, body: dict[str, Any]) -> Usage:
        written = sum(count_at(body, "usage", name) for name in ("total_output_tokens", "total_thought_tokens"))
        return Usage(
            input_tokens=count_at(body, "usage", "total_input_tokens"),
            output_tokens=written,
            cached_tokens=count_at(body, "usage", "total_cached_tokens"),
        )

    @property
    def _name(self) -> str:
        return self.model.removeprefix("models/")

    def _problems(self, listed: Listed) -> Iterator[str]:
        if (most := listed.outputTokenLimit) and self.options.max_tokens > most:
            yield f"{self.model} writes at most {most} tokens, so give {self.setting('max_tokens', most)}."
        if listed.maxTemperature is not None and (self.options.temperature or 0) > listed.maxTemperature:
            yield f"{self.model} takes a {self.setting('temperature')} of at most {listed.maxTemperature:g}."
        if self.options.thinking_level and listed.thinking is False:
            yield f"{self.model} cannot think, so leave out {self.setting('thinking_level')}."


def _turn(reply: Reply, earlier: list[Step]) -> Turn:
    interaction = reply.read(Interaction)
    steps, raw_steps = interaction.steps, reply.data.get("steps") or []
    stop = STOPS.get(interaction.status, "unknown")
    errors = [step.error for step in steps if step.type == "model_output" and step.error] or interaction.errors
    if interaction.status == "failed" or (errors and stop == "end"):
        said = {"error": errors or "failed", "usage": reply.data.get("usage")}
        failure = replace(reply, content=json.dumps(said).encode("ascii"))
        if turn := failure.failed_turn():
            return turn
        raise failure.error("The interaction failed.", TemporaryError)
    if (stop == "end" and not (steps or reply.usage.output_tokens or earlier)) or (
        stop == "paused" and not interaction.continuation_token
    ):
        raise reply.error("It gave no answer.", TemporaryError)
    for step in raw_steps:
        # A call's arguments are streamed as text, and must go back as an object.
        if isinstance(step.get("arguments"), str):
            with suppress(ValueError, RecursionError):
                step["arguments"] = json.loads(step["arguments"] or "{}")
    parts = [part for step in steps if step.type == "model_output" for part in step.content]
    return Turn(
        text="".join(part.text for part in parts if part.type == "text"),
        stop=stop,
        stop_detail=interaction.status,
        usage=reply.usage,
        model=reply.model,
        raw={"steps": raw_steps, "continuation_token": interaction.continuation_token},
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
