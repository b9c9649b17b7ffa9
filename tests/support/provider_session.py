"""Drives one provider from a test, on one event loop, without the tool loop."""

import asyncio

from bnevals_core import Conversation, Tool, ToolResult, ToolResults, UserMessage
from bnevals_core.generation.attempt import attempt
from bnevals_core.plugins import loader
from support.cloud_servers import AnthropicServer, GoogleServer, OpenAIServer
from support.strict_servers import ChatServer, OllamaServer

SERVERS = {
    "anthropic": AnthropicServer,
    "openai": OpenAIServer,
    "google": GoogleServer,
    "ollama": OllamaServer,
    "openaiCompatible": ChatServer,
}
VALIDATE = Tool(
    name="validate_template",
    description="Validate a template",
    parameters={"type": "object", "properties": {"template": {"type": "string"}}, "required": ["template"]},
)
CALL = ("validate_template", {"template": "<p>"})


class Session:
    def __init__(self, name, url=None, *, model="m", key=None, **options):
        cls = loader.provider(name)
        self.provider = cls(model, cls.Options(**({"base_url": url} if url else {}), **options), key)
        self.runner = asyncio.Runner()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.runner.run(self.provider.aclose())
        self.runner.close()

    def preflight(self):
        return self.runner.run(self.provider.preflight())

    def ask(self, *later, prompt="Write it.", tools=(VALIDATE,), **fields):
        conversation = Conversation(messages=(UserMessage(text=prompt), *later), **fields)
        return self.runner.run(attempt(self.provider, conversation, tools))


def answers(turn, text="valid", is_error=False):
    return ToolResults(results=tuple(ToolResult(call=call, text=text, is_error=is_error) for call in turn.tool_calls))


def one_turn(name, step, **options):
    """What the provider makes of one step of a script."""
    with SERVERS[name]([step]) as server, Session(name, server.url, **options) as session:
        return session.ask()


def preflight(name, *, model="m", options=None, routes=None, **attributes):
    """The preflight against a server with `attributes`. It must cost nothing."""
    with SERVERS[name](routes=routes) as server, Session(name, server.url, model=model, **(options or {})) as session:
        vars(server).update(attributes)
        try:
            return session.preflight()
        finally:
            assert server.asked == []
