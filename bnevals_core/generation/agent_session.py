"""Makes one run of an agent look like a model that is asked turn by turn, so that the tool loop's rules hold for it.

The agent's calls wait at the endpoint until the loop has judged their turn, run them and journalled the results.
"""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, aclosing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from bnevals_core.generation.agent import Agent, AgentTask
from bnevals_core.generation.attempt import Relay
from bnevals_core.generation.endpoint import Endpoint
from bnevals_core.model.conversation import Conversation, Tool, ToolCall, ToolResult, ToolResults, Turn, UserMessage
from bnevals_core.support.errors import FinalError


class AgentSession:
    """The agent starts with the first `complete`, and ends with the `async with`. It cannot go on after an error."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._stack = AsyncExitStack()
        self._relay = Relay()
        self._running: asyncio.Task[None] | None = None
        self._endpoint: Endpoint | None = None
        self._turns: asyncio.Queue[Turn | Exception] = asyncio.Queue()
        self._go_on: asyncio.Future[str | None] | None = None
        self._results: list[ToolResult] = []
        self._has_results = asyncio.Condition()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._stack:
            if self._running:
                self._running.cancel()
                await asyncio.wait([self._running])

    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        """The agent's next turn, once it has been given the conversation's last message."""
        self._relay.follow()
        last = conversation.messages[-1]
        if self._running is None:
            assert isinstance(last, UserMessage)
            self._running = asyncio.create_task(self._run(await self._task(last.text, conversation.sample, tools)))
        elif isinstance(last, ToolResults):
            names = {tool.name for tool in tools}
            async with self._has_results:
                # An agent itself answers a call to a tool that it does not have.
                is_ours = not self._agent.reports_calls
                self._results += [result for result in last.results if is_ours or result.call.name in names]
                self._has_results.notify_all()
        if self._go_on and not self._go_on.done():
            self._go_on.set_result(last.text if isinstance(last, UserMessage) else None)
        turn = await self._turns.get()
        if isinstance(turn, Exception):
            raise turn
        return turn

    async def _task(self, prompt: str, sample: int, tools: Sequence[Tool]) -> AgentTask:
        folder = Path(self._stack.enter_context(TemporaryDirectory(prefix="work-", ignore_cleanup_errors=True)))
        if not tools:
            return AgentTask(prompt, folder, sample)
        self._endpoint = endpoint = await self._stack.enter_async_context(Endpoint(tools, self._answer))
        return AgentTask(prompt, folder, sample, tools, endpoint.url, endpoint.token)

    async def _run(self, task: AgentTask) -> None:
        self._relay.listen()
        try:
            async with aclosing(self._agent.converse(task)) as turns:
                said = None
                while True:
                    turn = await turns.asend(said)
                    self._check()
                    self._go_on = asyncio.get_running_loop().create_future()
                    self._turns.put_nowait(turn)
                    said = await self._go_on
        except StopAsyncIteration:
            self._turns.put_nowait(FinalError("The agent ended without an answer."))
        except SystemExit as error:
            self._turns.put_nowait(FinalError(f"The {self._agent.name} provider failed: SystemExit: {error}"))
        except Exception as error:
            self._turns.put_nowait(error)

    def _check(self) -> None:
        """An agent that cannot reach its tools carries on without them, which would hide the lift."""
        if self._endpoint and not self._endpoint.was_listed:
            raise FinalError("The agent answered without having asked for the arm's tools.", doubtful=False)
        if self._results:
            raise FinalError(f"The agent went on without the result of its call to {self._results[0].call.name}.")

    async def _answer(self, call: ToolCall) -> ToolResult:
        if not self._agent.reports_calls:
            self._turns.put_nowait(Turn(tool_calls=(call,)))
        async with self._has_results:
            await self._has_results.wait_for(lambda: any(each.call.name == call.name for each in self._results))
            named = [each for each in self._results if each.call.name == call.name]
            # An agent may mend the arguments' types on the way.
            result = next((each for each in named if each.call.arguments == call.arguments), named[0])
            self._results.remove(result)
            return result
