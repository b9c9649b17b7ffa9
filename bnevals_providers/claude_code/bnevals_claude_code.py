"""Claude Code as the model under test: the user's own program and subscription, with no tool but the arm's."""

import json
import os
import re
import shlex
import shutil
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import Field

from bnevals_core import (
    Agent,
    AgentProcess,
    AgentTask,
    BaseUrl,
    FinalError,
    ModelInfo,
    ModelUnavailableError,
    Provider,
    ProviderOptions,
    Reply,
    Stop,
    TemporaryError,
    Turn,
    Usage,
    count_at,
    hookimpl,
    still_answering,
)

OLDEST_VERSION = (2, 1, 248)
"""Older ones ignore `client_composed`, and attach the file that an @path in a prompt names."""
SERVER = "bn"
PREFIX = f"mcp__{SERVER}__"
FLAGS = (
    *("--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
    # These events give each turn's own stop reason and tokens.
    "--include-partial-messages",
    *("--tools", "", "--setting-sources", "", "--disable-slash-commands", "--strict-mcp-config"),
    *("--allowedTools", f"mcp__{SERVER}", "--permission-mode", "dontAsk", "--no-session-persistence"),
)
SETTINGS = {
    # Nothing of the user's reaches the model.
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",
    "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
    # The model sees the tools and their results whole.
    "ENABLE_TOOL_SEARCH": "false",
    "MAX_MCP_OUTPUT_TOKENS": "200000",
    "DISABLE_COMPACT": "1",
    # One draw, from the model that was named.
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_REFUSAL_RETRY": "1",
    "CLAUDE_CODE_NO_MODEL_FALLBACK": "1",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
}
DUMMY_KEY = "no-key"
WHOLE = ("end_turn", "stop_sequence", "tool_use")
CUT_SHORT: dict[str, Stop] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "schema_enforcement_failed": "malformed_call",
}
LOST = "A reply broke off, and Claude Code would have asked again by itself."
NEVER_SENT = ("ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "ENETUNREACH", "EHOSTUNREACH")


class ClaudeCodeOptions(ProviderOptions):
    command: str = Field(default="claude", min_length=1)
    base_url: BaseUrl | None = None
    """Another server that speaks Anthropic's API, such as Ollama. No login goes there."""


class Transcript:
    """Puts the program's events together as the model's turns, and raises for anything else that ends a draw."""

    def __init__(self, login_advice: str) -> None:
        self.limit = ""
        """What to tell the user, once the subscription's limit is reached."""
        self._login_advice = login_advice
        self._blocks: list[dict[str, Any]] = []
        self._message: dict[str, Any] = {}
        self._error: dict[str, Any] = {}
        self._answer: Turn | None = None

    def add(self, event: dict[str, Any]) -> Turn | None:
        """The turn that the event ends, if it ends one."""
        match event:
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as info}:
                resets = info.get("resetsAt")
                when = f"at {datetime.fromtimestamp(resets).astimezone():%H:%M %Z on %Y-%m-%d}" if resets else "later"
                self.limit = f"The subscription's limit is reached. It resets {when}."
            case {"type": "stream_event", "event": {"type": "message_stop"}} if self._answer:
                pass
            case _ if self._answer:
                answer, self._answer = self._answer, None
                return answer
            case {"type": "stream_event", "event": inner}:
                return self._streamed(inner)
            case {"type": "assistant", "error": _}:
                self._error = event
            case {"type": "assistant", "message": message}:
                self._blocks += message["content"]
            case {"type": "system", "subtype": "model_fallback"}:
                raise ModelUnavailableError(f"Claude Code turned to another model: {event.get('content')}.")
            case {"type": "system", "subtype": "api_retry"} | {"type": "user", "isSynthetic": True}:
                raise TemporaryError(LOST)
            case {"type": "result", "is_error": True}:
                return self._failure(event)
            case {"type": "result"}:
                raise FinalError("Claude Code finished, and we saw no last turn of the model's.")
        return None

    def _streamed(self, event: dict[str, Any]) -> Turn | None:
        match event["type"]:
            case "message_start":
                if self._message:
                    raise TemporaryError(LOST)
                self._message = event["message"]
                # It counts only the first few tokens.
                self._message["usage"] = {**self._message.get("usage", {}), "output_tokens": 0}
            case "content_block_start":
                still_answering(self._usage)
            case "message_delta":
                self._message["usage"] |= {name: n for name, n in event.get("usage", {}).items() if n is not None}
                return self._turn(event["delta"].get("stop_reason"))
            case "message_stop" if self._message:
                # No more may come: the program can be waiting for a call of this turn, which we will never run.
                if not self._error:
                    raise TemporaryError(LOST)
                text = "".join(block.get("text", "") for block in self._error["message"]["content"])
                return self._failure({"result": text, "api_error_status": self._error.get("api_error_status")})
        return None

    def _turn(self, reason: str | None) -> Turn | None:
        # The program closes a broken stream with an event of its own, and then tells of the fault.
        if reason is None or (self._error and reason not in CUT_SHORT):
            return None
        blocks = self._blocks
        turn = Turn(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            stop="end" if reason in WHOLE else CUT_SHORT.get(reason, "unknown"),
            stop_detail=reason,
            usage=self._usage,
            model=self._message.get("model"),
            raw=blocks,
        )
        calls = [_call(block) for block in blocks if block["type"] == "tool_use"]
        self._blocks, self._message = [], {}
        still_answering(turn.usage)
        if calls or turn.stop != "end":
            return turn.calling(calls)
        # The program is ended once it has answered, and it tells of the limit only after the reply.
        self._answer = turn
        return None

    def _failure(self, result: dict[str, Any]) -> Turn:
        status, about = result.get("api_error_status"), self._error.get("api_error_params") or {}
        if status == 429 and self.limit:
            spent = ModelUnavailableError(self.limit)
            spent.status = status
            raise spent
        said = about.get("server_message") or result.get("result") or str(result.get("errors") or result.get("subtype"))
        if self._error.get("error") == "authentication_failed":
            raise ModelUnavailableError(f"{result.get('result')}. {self._login_advice}")
        body = json.dumps({"error": {"message": said, "type": self._error.get("api_error_type")}}).encode("ascii")
        streamed = {"content": self._blocks} if self._blocks else None
        reply = Reply(status or 200, {}, body, "Claude Code's service", streamed=streamed)
        if turn := reply.failed_turn():
            return turn
        if status or self._error.get("api_error_type"):
            raise reply.error()
        raise TemporaryError(
            f"Claude Code failed: {reply.message}", doubtful=about.get("connection_code") not in NEVER_SENT
        )

    @property
    def _usage(self) -> Usage:
        usage = self._message.get("usage")
        read, written = count_at(usage, "cache_read_input_tokens"), count_at(usage, "cache_creation_input_tokens")
        return Usage(
            input_tokens=count_at(usage, "input_tokens") + read + written,
            output_tokens=count_at(usage, "output_tokens"),
            cached_tokens=read,
            cache_write_tokens=written,
        )


def _own_name(name: str) -> str:
    """The program knows our tools only with the prefix, so a name without it must match none of them."""
    return name.removeprefix(PREFIX) if name.startswith(PREFIX) else f"claude-code:{name}"


def _call(block: dict[str, Any]) -> tuple[object, object, object]:
    unread = block["input"].get("__unparsedToolInput") if isinstance(block["input"], dict) else None
    return block["id"], _own_name(block["name"]), block["input"] if unread is None else unread.get("raw") or "?"


def config_folder() -> Path:
    """Where Claude Code keeps the login that it uses for us, apart from the user's own settings."""
    from platformdirs import user_config_path

    return user_config_path("bn-evals", appauthor=False) / "claude-code"


class ClaudeCode(Agent):
    name = "claude-code"
    key_name = "CLAUDE_CODE_OAUTH_TOKEN"
    Options = ClaudeCodeOptions
    options: ClaudeCodeOptions
    private_options = frozenset({"command"})
    reports_calls = True

    _version = ""
    _limit = ""

    def __init__(self, model: str, options: ClaudeCodeOptions, key: str | None = None) -> None:
        super().__init__(model, options, None if options.base_url else key)

    @property
    def endpoint(self) -> str | None:
        return self.options.base_url

    @property
    def needs_key(self) -> bool:
        """Without a token, the program uses its stored login."""
        return bool(self.key)

    async def version(self) -> str:
        if not self._version:
            said = await self._output("--version")
            if not (found := re.search(r"(\d+\.\d+\.\d+)\S* \(Claude Code\)", said)):
                raise ModelUnavailableError(f"{self.options.command} does not say that it is Claude Code: {said[:300]}")
            self._version = found[1]
        return self._version

    async def preflight(self) -> ModelInfo:
        if given := [name for name in ("temperature", "seed") if getattr(self.options, name) is not None]:
            flags = " and ".join(map(self.setting, given))
            raise ModelUnavailableError(f"Claude Code takes no {' or '.join(given)}, so leave out {flags}.")
        if tuple(map(int, (await self.version()).split("."))) < OLDEST_VERSION:
            needed = ".".join(map(str, OLDEST_VERSION))
            raise ModelUnavailableError(f"Claude Code {self._version} is too old. Update it to {needed} or later.")
        if not (self.endpoint or self.key) and not re.search(
            r'"loggedIn":\s*true', await self._output("auth", "status")
        ):
            raise ModelUnavailableError(f"Claude Code is not signed in. {self._login_advice}")
        return ModelInfo()

    async def converse(self, task: AgentTask) -> AsyncGenerator[Turn, str | None]:
        if self._limit:
            # On a plan with extra usage the program would go on past the limit, and that is billed.
            raise ModelUnavailableError(self._limit)
        server = {"type": "http", "url": task.mcp_url, "headers": {"Authorization": "Bearer ${BNEVALS_MCP_TOKEN}"}}
        servers = json.dumps({"mcpServers": {SERVER: server} if task.mcp_url else {}})
        command = [*self._command, *FLAGS, f"--model={self.model}", "--mcp-config", servers]
        transcript, is_checked = Transcript(self._login_advice), False
        with self._environment() as env:
            async with self.spawn(command, task.folder, env | {"BNEVALS_MCP_TOKEN": task.mcp_token}) as process:
                _say(process, task.prompt)
                async for event in _events(process):
                    if (event.get("type"), event.get("subtype")) == ("system", "init"):
                        self._check(event, task)
                        is_checked = True
                    elif turn := transcript.add(event):
                        if not is_checked:
                            raise FinalError("Claude Code did not list its tools.", doubtful=False)
                        self._limit = self._limit or transcript.limit
                        if results := (yield turn):
                            _say(process, results)
                ending = await process.ending()
        # It lists its tools before it asks anything.
        raise TemporaryError(f"Claude Code ended without an answer, with {ending}", doubtful=is_checked)

    def _check(self, start: dict[str, Any], task: AgentTask) -> None:
        task.check_tools([_own_name(name) for name in start["tools"]])
        if self._version and start.get("claude_code_version", self._version) != self._version:
            raise ModelUnavailableError("Claude Code was updated meanwhile, and a run must record each version.")
        if not self.endpoint and (source := start.get("apiKeySource", "none")) != "none":
            raise ModelUnavailableError(f"Claude Code would bill an API key ({source}), and not use a subscription.")

    @property
    def _login_advice(self) -> str:
        if self.endpoint:
            return "A server that is named by its address gets only a dummy key."
        command = f"CLAUDE_CONFIG_DIR={shlex.quote(str(config_folder()))} {shlex.join(self._command)} auth login"
        return f"Set {self.key_name}, or sign in once with: {command}"

    @cached_property
    def _command(self) -> list[str]:
        given = self.options.command
        program, *arguments = [given] if shutil.which(given) else shlex.split(given) or [given]
        if not (found := shutil.which(os.path.expanduser(program))):  # noqa: PTH111
            raise ModelUnavailableError(
                f"There is no program {program}. Install Claude Code, or give {self.setting('command', 'PATH')}."
            )
        return [str(Path(found).absolute()), *arguments]

    @contextmanager
    def _environment(self) -> Iterator[dict[str, str]]:
        with TemporaryDirectory(prefix="claude-", ignore_cleanup_errors=True) as empty:
            if self.endpoint:
                login = {
                    "CLAUDE_CONFIG_DIR": empty,
                    "ANTHROPIC_BASE_URL": self.endpoint,
                    "ANTHROPIC_API_KEY": DUMMY_KEY,
                }
            else:
                login = {"CLAUDE_CONFIG_DIR": str(config_folder())} | ({self.key_name: self.key} if self.key else {})
            # The second is where the API's own profiles would be found, and billed.
            limits = {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(self.options.max_tokens), "ANTHROPIC_CONFIG_DIR": empty}
            yield SETTINGS | login | limits

    async def _output(self, *arguments: str) -> str:
        with self._environment() as env:
            async with self.spawn([*self._command, *arguments], Path(env["ANTHROPIC_CONFIG_DIR"]), env) as process:
                process.send("", last=True)
                return "\n".join([line async for line in process.lines()]) or await process.ending()


def _say(process: AgentProcess, text: str) -> None:
    # With `client_composed`, an @path attaches nothing.
    process.send(json.dumps({"type": "user", "message": {"role": "user", "content": text}, "client_composed": True}))


async def _events(process: AgentProcess) -> AsyncIterator[dict[str, Any]]:
    async for line in process.lines():
        # A wrapper around the program may print lines of its own.
        if line.startswith('{"'):
            yield json.loads(line)
    yield {"type": "exit"}


@hookimpl
def bnevals_providers() -> list[type[Provider]]:
    return [ClaudeCode]
