"""Models on an Ollama server, through its native API, which alone can be told not to cut a conversation short."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, field_validator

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
    Turn,
    Usage,
    UserMessage,
    count_at,
    hookimpl,
)

if TYPE_CHECKING:
    import ollama

DEFAULT_WINDOW = 32768
"""Room for the default 16,000 tokens of answer, and as much again for a tool loop."""
THINKING_MARKS = 10
"""The most tokens that open and close thinking, and that come as no text."""
OLDEST_VERSION = (0, 12, 6)
"""Older servers ignore `truncate` and `shift`."""


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a whole number")
    return value


class OllamaOptions(ProviderOptions):
    base_url: BaseUrl = Field(
        default_factory=lambda: os.environ.get("OLLAMA_HOST") or "127.0.0.1",
        title="URL",
        description="Where Ollama listens.  [default: OLLAMA_HOST, else localhost:11434]",
    )
    num_ctx: Annotated[int, BeforeValidator(_not_boolean)] | None = Field(
        default=None, gt=0, title="N", description="Ollama's context window, the same in every arm."
    )
    num_thread: int | None = Field(default=None, gt=0)
    think: bool | Literal["low", "medium", "high", "max"] | None = None

    @field_validator("base_url", mode="before")
    @classmethod
    def _spell_out(cls, host: object) -> object:
        """Take what Ollama's own tools take, such as `gpu-box` or `:11500`, and the URL of its /v1 API."""
        if not isinstance(host, str):
            return host
        host = re.sub(r"(?<!/)/(v1|api)/?$", "", host.strip().strip("\"'").strip())
        if "://" in host:
            return host
        if re.fullmatch(r"[\da-f]*(:[\da-f]*){2,}", host, re.IGNORECASE):
            host = f"[{host}]"
        parts = urlsplit(f"http://127.0.0.1{host}" if host.startswith(":") else f"http://{host}")
        has_port = re.search(r":\d+$", parts.netloc)
        return (parts if has_port else parts._replace(netloc=f"{parts.netloc}:11434")).geturl()


class Shown(Envelope):
    capabilities: list[str] | None = None
    model_info: dict[str, Any] = {}
    remote_host: str = ""


class Function(Envelope):
    name: Any = None
    arguments: Any = None


class Call(Envelope):
    id: Any = None
    function: Function = Field(default_factory=Function)


class Said(Envelope):
    content: str | None = None
    thinking: str = ""
    tool_calls: list[Call] = []


class Chat(Envelope):
    message: Said
    done: bool = True
    done_reason: str = "stop"


class ChatJoiner(Joiner):
    """Ollama's own client cannot send `truncate` or `shift`, and drops the ids of calls."""

    thoughts = 0
    """How many events held thinking. Each is about one token."""

    def add(self, event: dict[str, Any]) -> None:
        message = self.body.get("message", {})
        self.body = {**event, "message": message}
        for name, value in (event.get("message") or {}).items():
            if name in ("content", "thinking"):
                self.append(message, name, value or "")
            elif name == "tool_calls":
                message.setdefault(name, []).extend(value or ())
            else:
                message[name] = value
        self.thoughts += bool((event.get("message") or {}).get("thinking"))
        self.whole = event.get("done") is not False


class Ollama(HttpProvider):
    name = "ollama"
    Options = OllamaOptions
    options: OllamaOptions
    # Ollama answers one request at a time by default, and a wait in its queue would count against --timeout.
    default_concurrency = 1
    shares_hardware = True
    run_options = {"ollama_url": "base_url", "num_ctx": "num_ctx"}

    _window: int | None = None
    _version: str | None = None

    def __init__(self, model: str, options: OllamaOptions, key: str | None = None) -> None:
        super().__init__(model, options, key)
        self._in_cloud = (
            bool(re.search(r"[:-]cloud$", model.lower())) or urlsplit(self.endpoint).hostname == "ollama.com"
        )
        self.shares_hardware = not self._in_cloud

    @property
    def is_free(self) -> bool:
        return not self._in_cloud

    async def describe_server(self) -> str:
        names = [model.model or model.name or "" for model in await self._pulled()]
        return f"{self.shown_endpoint} has {', '.join(sorted(names)) or 'no models yet'}"

    async def preflight(self) -> ModelInfo:
        pulled = {_canonical(model.model or model.name or ""): model for model in await self._pulled()}
        entry = pulled.get(_canonical(self.model))
        if entry is None and not self._in_cloud:
            raise ModelUnavailableError(f"{self.model} is not pulled on {self.shown_endpoint}. {self._pull_advice}")
        reply = await self.post("/api/show", {"model": self.model}, lookup=True)
        if reply.status == 404 and not reply.unserved:
            raise reply.error(self._pull_advice)
        shown = Shown() if reply.unserved else reply.read(Shown)
        facts = shown.model_info
        limit = facts.get(f"{facts.get('general.architecture')}.context_length")
        if problems := list(self._problems(shown, limit)):
            raise ModelUnavailableError(" ".join(problems))
        # A copy of a cloud model can have any name.
        if shown.remote_host:
            self._in_cloud, self.shares_hardware = True, False
        self._window = self.options.num_ctx or min(DEFAULT_WINDOW, limit or DEFAULT_WINDOW)
        about = entry and entry.details
        details = about.model_dump(include={"parameter_size", "quantization_level"}) if about else {}
        return ModelInfo(
            supports_tools=shown.capabilities is None or "tools" in shown.capabilities,
            digest=entry.digest if entry else None,
            details={**details, "num_ctx": self._window},
        )

    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        if self._window is None:
            await self.preflight()
        options = {
            "num_ctx": self._window,
            "num_predict": self.options.max_tokens,
            "num_thread": self.options.num_thread,
            "temperature": self.options.temperature,
            "seed": self.options.seed_for(conversation),
        }
        body = {
            "model": self.model,
            "messages": list(_messages(conversation)),
            "tools": [{"type": "function", "function": tool.model_dump()} for tool in tools] or None,
            "think": self.options.think,
            # By default Ollama drops what does not fit and answers 200, and the arm with tools is the longer one.
            "truncate": False,
            "shift": False,
            "options": {name: value for name, value in options.items() if value is not None},
        }
        reply = await self.stream("/api/chat", body, joiner := ChatJoiner())
        if turn := reply.failed_turn():
            is_limit = turn.stop in ("context", "length")
            return turn.model_copy(update=self._full_window) if is_limit else turn
        if reply.status == 404:
            raise reply.error(self._pull_advice)
        chat = reply.read(Chat)
        # A token is at least a byte, so most conversations plainly fit, and any version will do for those.
        if len(ascii(body)) + reply.usage.output_tokens >= (self._window or 0):
            await self._refuse_if_old()
        stop, detail = self._stop(chat, reply, bool(tools), joiner.thoughts)
        turn = Turn(
            text=chat.message.content or "",
            stop=stop,
            stop_detail=detail,
            usage=reply.usage,
            model=reply.model,
            raw=reply.data["message"],
        )
        usage = reply.usage
        # The MLX runner lets a conversation outgrow the window, so a reply that used all its tokens met that limit.
        is_full = usage.input_tokens + usage.output_tokens >= (self._window or 0)
        if stop == "length" and is_full and usage.output_tokens < self.options.max_tokens:
            # A first reply that runs on until the window is full is the model's failure, not a prompt that is too long.
            stop = "context" if len(conversation.messages) > 1 else "length"
            return turn.model_copy(update={"stop": stop, **self._full_window})
        return turn.calling((call.id, call.function.name, call.function.arguments) for call in chat.message.tool_calls)

    def usage_of(self, body: dict[str, Any]) -> Usage:
        return Usage(input_tokens=count_at(body, "prompt_eval_count"), output_tokens=count_at(body, "eval_count"))

    def _stop(self, chat: Chat, reply: Reply, has_tools: bool, thoughts: int) -> tuple[Stop, str]:
        said, written = chat.message, reply.usage.output_tokens
        silent = not ((said.content or "").strip() or said.tool_calls)
        if chat.done_reason in ("load", "unload") or (silent and said.content is None and not said.thinking):
            raise TemporaryError(f"{self.shown_endpoint} answered without running the model.")
        if not chat.done:
            if not (said.content or said.thinking):
                raise TemporaryError(f"{self.shown_endpoint} answered before the model had finished.")
            return "repetition", "Ollama gave up before the model had finished"
        if chat.done_reason != "stop":
            return "length" if chat.done_reason == "length" else "unknown", chat.done_reason
        # Ollama swallows a call that it cannot parse. All that shows is tokens, beyond the closing ones, with no text.
        thought = max(thoughts, len(said.thinking) // 4)
        if has_tools and silent and (dropped := written - thought) > (THINKING_MARKS if said.thinking else 1):
            return "malformed_call", f"Ollama dropped {dropped} tokens: a broken call, or one to an unknown tool"
        if silent and said.thinking.strip():
            return "reasoning_only", "all that it wrote came as thinking"
        return "end", chat.done_reason

    async def _refuse_if_old(self) -> None:
        if self._version is None:
            self._version = str((await self.get("/api/version")).data.get("version", ""))
        # A build from source calls itself 0.0.0.
        if (0, 0, 0) < tuple(map(int, re.findall(r"\d+", self._version)[:3])) < OLDEST_VERSION:
            needed = ".".join(map(str, OLDEST_VERSION))
            raise ModelUnavailableError(
                f"Ollama {self._version} cuts long conversations without saying so. Update it to {needed} or later."
            )

    def _problems(self, shown: Shown, limit: int | None) -> Iterator[str]:
        if shown.capabilities is not None and "completion" not in shown.capabilities:
            yield f"{self.model} does not write text."
        if self.options.think and "thinking" not in (shown.capabilities or ["thinking"]):
            yield f"{self.model} cannot think, so leave out {self.setting('think')}."
        if self.options.think is False and shown.model_info.get("general.architecture") in ("gptoss", "gpt-oss"):
            yield f"{self.model} always thinks. The least is {self.setting('think', 'low')}."
        if limit and (self.options.num_ctx or 0) > limit:
            yield f"{self.model} has a window of {limit} tokens, so {self.setting('num_ctx')} can be at most {limit}."

    async def _pulled(self) -> "Sequence[ollama.ListResponse.Model]":
        import httpx
        import ollama

        address = self.setting("base_url")
        try:
            async with (
                self.watch(lookup=True),
                ollama.AsyncClient(self.transport.base, **self.client_settings(httpx)) as client,
            ):
                return list((await client.list()).models)
        except TemporaryError as error:
            advice = f"Start Ollama with `ollama serve`, or give {address}."
            raise TemporaryError(f"{error} {advice}", doubtful=False) from None
        except ollama.ResponseError as error:
            reply = self.reply(error.status_code, {}, str(error.error).encode("utf-8", "replace"))
            raise reply.error(f"Is {address} the address of an Ollama?") from None
        except (ValueError, TypeError):
            raise ModelUnavailableError(f"{self.shown_endpoint} does not answer as Ollama does.") from None

    @property
    def _pull_advice(self) -> str:
        if self._in_cloud:
            return "Check the model's name, and run: ollama signin"
        return f"Run: ollama pull {shlex.quote(self.model)}"

    @property
    def _full_window(self) -> dict[str, str]:
        return {"stop_detail": f"the window of {self._window} tokens is full", "to_raise": self.setting("num_ctx")}


def _canonical(name: str) -> str:
    name = name.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"


def _messages(conversation: Conversation) -> Iterator[Any]:
    for message in conversation.messages:
        if isinstance(message, UserMessage):
            yield {"role": "user", "content": message.text}
        elif isinstance(message, Turn):
            yield message.raw
        else:
            for result in message.results:
                answer = {"role": "tool", "tool_name": result.call.name, "content": result.text}
                yield answer | ({"tool_call_id": result.call.id} if result.call.id else {})


@hookimpl
def bnevals_providers() -> list[type[Provider]]:
    return [Ollama]
