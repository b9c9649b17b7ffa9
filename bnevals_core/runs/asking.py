"""Takes one model through its questions: request, tools, verdict, with each step journalled as it happens."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

from bnevals_core.generation.agent import Agent
from bnevals_core.generation.attempt import Complete, attempt
from bnevals_core.generation.loop import Answered, Ask, CallTools, Failed, messages, next_step
from bnevals_core.generation.retry import NotAskedError, Requester
from bnevals_core.model.arm import Arm
from bnevals_core.model.conversation import Conversation, Exchange, Turn, Usage
from bnevals_core.model.result import Attempt, Outcome
from bnevals_core.runs.cost import Budget, guess_tokens, is_uncounted, lacks_count
from bnevals_core.runs.models import LiveModel, describe, look_up
from bnevals_core.runs.order import cache_order, fair_order
from bnevals_core.runs.preflight import Ready
from bnevals_core.runs.progress import Progress
from bnevals_core.runs.scoring import reusable_score, settle
from bnevals_core.store.journal import Journal, JournalError
from bnevals_core.store.lines import AttemptLine, ErrorLine, SampleLog, SentLine, ToolsLine, TurnLine
from bnevals_core.store.questions import Question
from bnevals_core.store.run import now
from bnevals_core.support.errors import ProviderError
from bnevals_core.support.files import to_json
from bnevals_core.toolsets.engine import answer_calls

SCORING_WORKERS = 48
"""Workers beyond the conversations, so that replies can wait for the sandbox while the model stays busy."""
_A_FEW_TOKENS = Usage(input_tokens=1, output_tokens=1)
# Services cache no prefix under about a thousand tokens.
_CACHED_CHARACTERS = 4000


class _InterruptedError(ProviderError):
    fault = "interrupted"
    doubtful = False


async def score(ready: Ready, journal: Journal, question: Question) -> Outcome:
    """Score the question's stored turns, and journal the outcome."""
    try:
        return await settle(journal, question, ready.case(question.id), ready.setup.manifest, ready.scorer)
    except JournalError:
        raise
    except Exception as error:
        return journal.conclude(question, ErrorLine(error=ready.redactor.message(describe(error)), unscored=True))


class ModelRunner:
    """One model's part of a run."""

    def __init__(self, ready: Ready, live: LiveModel, journal: Journal, budget: Budget, progress: Progress) -> None:
        self.reused: list[Outcome] = []
        self.has_errors = False
        self._ready = ready
        self._model = live
        self._journal = journal
        self._budget = budget
        self._progress = progress
        self._price = ready.prices[live.label]
        self._concurrency = ready.plan.concurrency or live.provider.default_concurrency
        self._conversations = asyncio.Semaphore(self._concurrency)
        self._requester = Requester(self._concurrency, ready.plan.retries, self._tell)
        self._uncached = {
            name: asyncio.Lock() for name, live in ready.arms.items() if len(live.arm.preamble) >= _CACHED_CHARACTERS
        }
        self._fresh: list[Question] = []
        self._failed_before: list[Question] = []
        self._asked: set[Question] = set()

    def take(self, question: Question, log: SampleLog) -> None:
        """Add a question, as the journal has it."""
        if scored := reusable_score(log, question, self._ready.scorer):
            self.reused.append("pass" if scored.score.passed else "fail")
        elif isinstance(log.ending, ErrorLine) and log.ending.tried:
            self._failed_before.append(question)
        else:
            self._fresh.append(question)
        if self._price and self._ready.plan.max_cost is not None:
            arm = self._ready.arms[question.arm].arm
            self._budget.count_unpriced(log, self._price, self._worst_cost(arm.preamble + question.prompt, arm))

    async def run(self) -> None:
        """Settle every question that has no score yet."""
        order = cache_order if self._model.provider.shares_hardware else fair_order
        arms, seed = self._ready.setup.manifest.arms, self._ready.plan.seed or 0
        # What failed last time goes last, so that cases which a service chokes on cannot starve the others.
        pending = [*order(self._fresh, arms, seed), *order(self._failed_before, arms, seed)]
        queue = iter(pending)
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(self._concurrency + SCORING_WORKERS, len(pending))):
                workers.create_task(self._work(queue))
        await self._check_weights()

    def _tell(self, note: str) -> None:
        self._progress.noted(self._model.label, self._ready.redactor.message(note))

    async def _work(self, queue: Iterator[Question]) -> None:
        for question in queue:
            try:
                # A conversation keeps its place until it ends, so that no other evicts it from a server's cache.
                async with self._conversations:
                    await self._converse(question)
            except JournalError:
                raise
            except Exception as error:
                why = self._ready.redactor.message(describe(error))
                outcome = self._journal.conclude(
                    question, ErrorLine(error=why, tried=not isinstance(error, NotAskedError))
                )
            else:
                outcome = await score(self._ready, self._journal, question)
            self.has_errors |= outcome == "error"
            self._progress.finished(question.model, outcome)

    async def _converse(self, question: Question) -> None:
        """Go on from wherever the journal stands, until there is something to score."""
        provider = self._model.provider
        if not isinstance(provider, Agent):

            async def ask(conversation: Conversation, index: int) -> None:
                await self._requester.send(partial(self._ask, question, conversation, index), question.id)

            await self._loop(question, ask)
        elif isinstance(self._next_step(question, self._journal.history.log(question).exchanges), Ask | CallTools):
            await self._requester.send(partial(self._run_agent, provider, question), question.id)

    async def _run_agent(self, agent: Agent, question: Question) -> None:
        """An agent always starts afresh. If its first turn replaces stored ones, the sample is doubtful."""
        # It needs aiohttp, which is slow to import.
        from bnevals_core.generation.agent_session import AgentSession

        async with AgentSession(agent) as session:
            await self._loop(question, partial(self._ask, question, complete=session.complete), afresh=True)

    def _next_step(self, question: Question, exchanges: Sequence[Exchange]) -> Ask | CallTools | Answered | Failed:
        tools, rounds = self._ready.arms[question.arm].arm.tool_names, self._ready.setup.manifest.max_tool_rounds
        return next_step(exchanges, tools, rounds)

    async def _loop(
        self, question: Question, ask: Callable[[Conversation, int], Awaitable[None]], *, afresh: bool = False
    ) -> None:
        live = self._ready.arms[question.arm]
        arm, has_asked, has_called = live.arm, False, False
        async with live.session() as call:
            while True:
                exchanges = self._journal.history.log(question).exchanges
                match Ask(0) if afresh and not has_asked else self._next_step(question, exchanges):
                    # A useless turn is asked again by the next command, not in a loop by this one.
                    case Ask(index, problem) if not (problem and has_asked):
                        conversation = Conversation(
                            messages=messages(arm.preamble + question.prompt, exchanges[:index]),
                            preamble=arm.preamble,
                            sample=question.sample,
                            case_id=question.id,
                            arm=arm.name,
                        )
                        async with self._one_fills_the_cache(arm):
                            await ask(conversation, index)
                        has_asked = True
                    case CallTools(index, calls, recovered):
                        # A resumed conversation has a new server, which must get the state that it left in the old one.
                        for before in exchanges[:index] if arm.server and not has_called else ():
                            await answer_calls([result.call for result in before.results], arm.tool_names, call)
                        results = await answer_calls(calls, arm.tool_names, call)
                        if arm.server:
                            served = {"server": arm.server.identity["digest"]}
                            results = tuple(result.model_copy(update=served) for result in results)
                        self._journal.append(question, ToolsLine(index=index, results=results, recovered=recovered))
                        has_called = True
                    case _:
                        return

    @asynccontextmanager
    async def _one_fills_the_cache(self, arm: Arm) -> AsyncIterator[None]:
        """An arm's first request goes alone. Any that went with it would pay in full for the same long preamble."""
        if lock := self._uncached.get(arm.name):
            async with lock:
                if arm.name in self._uncached:
                    try:
                        yield
                    finally:
                        del self._uncached[arm.name]
                    return
        yield

    async def _ask(
        self, question: Question, conversation: Conversation, index: int, complete: Complete | None = None
    ) -> None:
        """Make one attempt at turn `index`. Whatever comes of it is journalled, and counts against the budget."""
        journal, arm = self._journal, self._ready.arms[question.arm].arm
        at_worst = self._worst_cost(conversation.messages, arm)
        async with self._budget.reserve(at_worst):
            journal.append(question, SentLine())
            started = time.monotonic()
            try:
                turn = await attempt(self._model.provider, conversation, arm.tools, complete)
            except ProviderError as error:
                failed = self._failed(error, started)
                journal.append(question, AttemptLine(attempt=failed))
                self._budget.spent += failed.cost or 0
                if is_uncounted(failed):
                    self._budget.assume(at_worst)
                raise
            except asyncio.CancelledError:
                # The user stops a run without seeing the draws in flight, and so selects none.
                interrupted = self._failed(_InterruptedError("Interrupted."), started)
                with suppress(JournalError):
                    journal.append(question, AttemptLine(attempt=interrupted))
                raise
            cost = self._cost(turn)
            self._budget.spent += cost or 0
            if lacks_count(turn):
                self._budget.assume(at_worst)
            turn = self._ready.redactor.turn(turn, arm.preamble + question.prompt)
            exchange = Exchange(
                turn=turn, cost=cost, seconds=_since(started), time=now(), agent=self._model.entry.agent
            )
            journal.append(question, TurnLine(index=index, exchange=exchange, command=journal.command))
        if self._model.entry.digest:
            self._asked.add(question)

    def _failed(self, error: ProviderError, started: float) -> Attempt:
        usage = error.usage or Usage()
        is_known = usage != Usage() or not error.doubtful or self._is_free
        return Attempt(
            kind="doubtful" if error.doubtful else "not_served",
            message=self._ready.redactor.message(str(error)),
            fault=error.fault,
            status=error.status,
            usage=usage,
            cost=self._price(usage, None) if self._price and is_known else None,
            seconds=_since(started),
            time=now(),
        )

    @property
    def _is_free(self) -> bool:
        return self._price is not None and not self._price(_A_FEW_TOKENS, None)

    def _cost(self, turn: Turn) -> float | None:
        if not self._price or (lacks_count(turn) and not self._is_free):
            if turn.stop == "end" and self._ready.plan.max_cost is not None:
                self._requester.stop("Its server does not count tokens, so --max-cost cannot be kept.")
            return None
        return self._price(turn.usage, turn.model)

    def _worst_cost(self, said: object, arm: Arm) -> float:
        if not self._price or self._ready.plan.max_cost is None:
            return 0
        sent = guess_tokens(to_json([said, arm.tools]))
        return self._price(Usage(input_tokens=sent, output_tokens=self._model.provider.options.max_tokens), None)

    async def _check_weights(self) -> None:
        """A model that was pulled again mid-run has answered as two models, and nothing tells which was which."""
        before = after = self._model.entry.digest
        if self._asked:
            with suppress(Exception):
                after = (await look_up(self._model.provider)).digest
        if after != before:
            why = "The model's digest changed during the run, and one table never mixes two."
            self._tell(why)
            self.has_errors = True
            for question in self._asked:
                self._journal.append(question, ErrorLine(error=why, discard=True))


def _since(started: float) -> float:
    return round(time.monotonic() - started, 3)
