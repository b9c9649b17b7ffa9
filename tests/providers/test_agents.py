"""The contract of an agent, as a third party would use it, with the official MCP client at our endpoint."""

import asyncio
import sys

import aiohttp
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from bnevals_core import Agent, ProviderOptions, TimedOutError, Tool, ToolCall, ToolResult, Turn, still_answering
from bnevals_core.generation.agent_session import AgentSession
from bnevals_core.generation.attempt import attempt
from bnevals_core.model.conversation import Conversation, ToolResults, UserMessage
from bnevals_core.support.errors import FinalError

FIND = Tool(name="docs.find", description="Finds.", parameters={"type": "object"})


def agent_that(converse, reports_calls=False, **options):
    async def version(self):
        return "1"

    members = {"name": "acme", "version": version, "converse": staticmethod(converse), "reports_calls": reports_calls}
    return type("Acme", (Agent,), members)("m", ProviderOptions(**options))


def turns_of(agent):
    """Each call is answered with its own arguments."""

    async def loop():
        said = [UserMessage(text="Write it.")]
        async with AgentSession(agent) as session:
            while True:
                turn = await attempt(agent, Conversation(messages=tuple(said)), [FIND], session.complete)
                said.append(turn)
                if not turn.tool_calls:
                    return said[1::2]
                said.append(ToolResults(results=[ToolResult(call=c, text=str(c.arguments)) for c in turn.tool_calls]))

    return asyncio.run(loop())


def connected(task):
    http = httpx2.AsyncClient(headers={"authorization": f"Bearer {task.mcp_token}"}, trust_env=False)
    return Client(streamable_http_client(task.mcp_url, http_client=http))


def test_each_call_of_an_agent_that_reports_none_is_a_turn():
    async def converse(task):
        assert not any(task.folder.iterdir())
        async with connected(task) as client:
            (tool,) = (await client.list_tools()).tools
            task.check_tools([tool.name])
            results = [await client.call_tool(tool.name, {"n": n}) for n in (1, 2)]
        yield Turn(text=" ".join(result.content[0].text for result in results))

    *calling, last = turns_of(agent_that(converse))
    assert [turn.tool_calls for turn in calling] == [(ToolCall(name="docs.find", arguments={"n": n}),) for n in (1, 2)]
    assert last.text == "{'n': 1} {'n': 2}"


def test_the_endpoint_answers_only_its_own_sample():
    tasks = []

    async def status(task, token, body=b'{"id": 1, "method": "tools/list"}'):
        async with aiohttp.request(
            "POST", task.mcp_url, data=body, headers={"authorization": f"Bearer {token}"}
        ) as got:
            return got.status

    async def converse(task):
        tasks.append(task)
        junk = [await status(task, task.mcp_token, body) for body in (b"[]", b'{"id": 1, "method": "tools/call"}')]
        yield Turn(
            text=str([*junk, *[await status(task, token) for token in ("", tasks[0].mcp_token, task.mcp_token)]])
        )

    turns_of(agent_that(converse))
    assert turns_of(agent_that(converse))[0].text == "[400, 400, 403, 403, 200]"
    assert not tasks[1].folder.exists()


async def never_connects(task):
    yield Turn(text="<p>")


async def drops_a_result(task):
    async with connected(task) as client:
        await client.list_tools()
    yield Turn(tool_calls=[ToolCall(name="docs_find", arguments={})])
    yield Turn(text="<p>")


async def says_nothing(task):
    return
    yield


@pytest.mark.parametrize(
    ("converse", "words"),
    [(never_connects, "without having asked"), (drops_a_result, "without the result"), (says_nothing, "without an")],
)
def test_an_agent_that_goes_on_without_its_tools_gives_no_answer(converse, words):
    with pytest.raises(FinalError, match=words):
        turns_of(agent_that(converse, reports_calls=True))


def test_what_a_failed_program_printed_is_no_answer():
    def agent(code):
        async def converse(task):
            command = [sys.executable, "-Sc", f"print('Not signed in.'); raise SystemExit({code})"]
            async with connected(task) as client:
                await client.list_tools()
            async with made.spawn(command, task.folder) as process:
                yield Turn(text=await process.output())

        return (made := agent_that(converse))

    assert turns_of(agent(0))[0].text == "Not signed in."
    with pytest.raises(FinalError, match=r"exit code 1.*Not signed in"):
        turns_of(agent(1))


def test_a_silent_agent_is_ended():
    ended = []

    async def converse(task):
        try:
            still_answering()
            yield await asyncio.Future()
        finally:
            ended.append(task)

    with pytest.raises(TimedOutError):
        turns_of(agent_that(converse, timeout=0.05))
    assert ended
