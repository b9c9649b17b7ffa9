"""Models on an Ollama server, through its native API, which alone can be told not to cut a conversation short."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pydantic import Field, field_validator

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
    import httpx
    import ollama

DEFAULT_WINDOW = 32768
"""Room for the default 16,000 tokens of answer, and as much again for a tool loop."""
OLDEST_VERSION = (0, 12, 6)
"""Older servers ignore `truncate` and `shift`."""


class OllamaOptions(ProviderOptions):
    base_url: BaseUrl = Field(default_factory=lambda: os.environ.get("OLLAMA_HOST") or "127.0.0.1")
    num_ctx: int | None = Field(default=None, gt=0)
    num_thread: int | None = Field(default=None, gt=0)
    think: bool | None = None

    @field_validator("base_url", mode="before")
    @classmethod
    def _spell_out(cls, host: object) -> object:
        """Take what Ollama's own tools take, such as `gpu-box` or `:11500`, and the URL of its /v1 API."""
        if not isinstance(host, str):
            return host
        host = re.sub(r"(?<!/)/(v1|api)/?$", "", host.strip())
        if "://" in host:
            return host
        parts = urlsplit(f"http://127.0.0.1{host}" if host.startswith(":") else f"http://{host}")
        has_port = re.search(r":\d+$", parts.netloc)
        return (parts if has_port else parts._replace(netloc=f"{parts.netloc}:11434")).geturl()


class Shown(Envelope):
    capabilities: list[str] | None = None
    model_info: dict[str, Any] = {}


class Function(Envelope):
    name: str
    arguments: Any = None


class Call(Envelope):
    id: str = ""
    function: Function


class Said(Envelope):
    content: str | None = None
    thinking: str = ""
    tool_calls: list[Call] = []


class Chat(Envelope):
    model: str | None = None
    message: Said
    done: bool = True
    done_reason: str = "stop"
    prompt_eval_count: int = 0
    eval_count: int = 0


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

    async def describe_server(self) -> str:
        names = [model.model or model.name or "" for model in await self._pulled()]
        return f"{self.shown_endpoint} has {', '.join(sorted(names)) or 'no models yet'}"

    async def preflight(self) -> ModelInfo:
        pulled = {_canonical(model.model or model.name or ""): model for model in await self._pulled()}
        entry = pulled.get(_canonical(self.model))
        if entry is None:
            raise ModelUnavailableError(f"{self.model} is not pulled on {self.shown_endpoint}. {self._pull_advice}")
        reply = await self.post("/api/show", {"model": self.model}, lookup=True)
        shown = Shown() if reply.unserved else reply.read(Shown)
        facts = shown.model_info
        limit = facts.get(f"{facts.get('general.architecture')}.context_length")
        if problems := list(self._problems(shown, limit)):
            raise ModelUnavailableError(" ".join(problems))
        self._window = self.options.num_ctx or min(DEFAULT_WINDOW, limit or DEFAULT_WINDOW)
        details = entry.details.model_dump(include={"parameter_size", "quantization_level"}) if entry.details else {}
        return ModelInfo(
            supports_tools=shown.capabilities is None or "tools" in shown.capabilities,
            digest=entry.digest,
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
            "stream": False,
            # By default Ollama drops what does not fit and answers 200, and the arm with tools is the longer one.
            "truncate": False,
            "shift": False,
            "options": {name: value for name, value in options.items() if value is not None},
        }
        reply = await self.post("/api/chat", body)
        if reply.complains_of("exceeds the (available )?context"):
            return Turn(stop="context", stop_detail=self._window_advice)
        # This comes as a 500, but it is the model that failed.
        if reply.complains_of("error parsing tool call"):
            return Turn(stop="malformed_call", stop_detail=reply.message)
        if reply.complains_of("does not support tools"):
            raise reply.error("Run it with --no-mcp-delta.", ModelUnavailableError)
        if reply.complains_of("requires more system memory"):
            raise reply.error("A smaller --num-ctx needs less.", ModelUnavailableError)
        if reply.status == 404:
            raise reply.error(self._pull_advice)
        chat = reply.read(Chat)
        # A token is at least a byte, so most conversations plainly fit, and any version will do for those.
        if len(ascii(body)) + chat.eval_count >= (self._window or 0):
            await self._refuse_if_old()
        stop, detail = self._stop(chat, bool(tools))
        # A first reply that runs on until the window is full is the model's failure, not a prompt that is too long.
        if detail == self._window_advice and len(conversation.messages) > 1:
            stop = "context"
        return Turn(
            text=chat.message.content or "",
            stop=stop,
            stop_detail=detail,
            usage=Usage(input_tokens=chat.prompt_eval_count, output_tokens=chat.eval_count),
            model=chat.model,
            raw=reply.data["message"],
        ).calling((call.id, call.function.name, call.function.arguments) for call in chat.message.tool_calls)

    def _stop(self, chat: Chat, has_tools: bool) -> tuple[Stop, str]:
        said = chat.message
        silent = not ((said.content or "").strip() or said.tool_calls)
        if chat.done_reason in ("load", "unload") or (silent and (said.content is None or not chat.done)):
            raise TemporaryError(f"{self.shown_endpoint} answered without running the model.")
        if not chat.done:
            return "unknown", "Ollama gave up before the model had finished"
        if chat.done_reason == "length":
            filled = chat.prompt_eval_count + chat.eval_count >= (self._window or 0)
            return "length", self._window_advice if filled else "length"
        if chat.done_reason != "stop":
            return "unknown", chat.done_reason
        # Ollama swallows a call that it cannot parse. All that shows is tokens, beyond the closing one, with no text.
        if has_tools and silent and chat.eval_count > 1 and not said.thinking:
            return (
                "malformed_call",
                f"Ollama dropped {chat.eval_count} tokens: a broken call, or one to an unknown tool",
            )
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
            yield f"{self.model} cannot think, so leave out ollama.think."
        if limit and (self.options.num_ctx or 0) > limit:
            yield f"{self.model} has a window of {limit} tokens, so --num-ctx can be at most {limit}."

    async def _pulled(self) -> "Sequence[ollama.ListResponse.Model]":
        import httpx
        import ollama

        def authenticate(request: "httpx.Request") -> "httpx.Request":
            # The client adds OLLAMA_API_KEY whatever the host, and that key is for ollama.com.
            request.headers.pop("authorization", None)
            request.headers.update(self.headers())
            request.url = request.url.copy_merge_params(urlsplit(self.endpoint).query)
            return request

        try:
            async with (
                self.attempt(httpx.RequestError, ConnectionError, lookup=True),
                ollama.AsyncClient(self.shown_endpoint, auth=authenticate, **self.client_settings()) as client,
            ):
                return list((await client.list()).models)
        except TemporaryError as error:
            raise TemporaryError(f"{error} Start Ollama with `ollama serve`, or give --ollama-url.") from None
        except ollama.ResponseError as error:
            reply = self.reply(error.status_code, {}, str(error.error).encode("utf-8", "replace"))
            raise reply.error("Is --ollama-url the address of an Ollama?") from None
        except (ValueError, TypeError):
            raise ModelUnavailableError(f"{self.shown_endpoint} does not answer as Ollama does.") from None

    @property
    def _pull_advice(self) -> str:
        return f"Run: ollama pull {shlex.quote(self.model)}"

    @property
    def _window_advice(self) -> str:
        return f"the window of {self._window} tokens is full; --num-ctx sets it"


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
