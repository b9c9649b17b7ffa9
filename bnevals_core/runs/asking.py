"""Takes one model through its questions: request, tools, verdict, with each step journalled as it happens."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from bnevals_core.generation.loop import Ask, CallTools, messages, next_step
from bnevals_core.generation.retry import NotAskedError, Requester
from bnevals_core.model.conversation import Conversation, Exchange, Tool, Turn, Usage
from bnevals_core.runs.cost import Budget, guess_tokens
from bnevals_core.runs.model_checks import look_up
from bnevals_core.runs.models import LiveModel, describe
from bnevals_core.runs.preflight import Ready
from bnevals_core.runs.progress import Progress
from bnevals_core.runs.scoring import score_result
from bnevals_core.scoring.case import Case
from bnevals_core.store.journal import ErrorLine, Journal, JournalError, ToolsLine, TurnLine
from bnevals_core.store.questions import Question
from bnevals_core.support.errors import FinalError
from bnevals_core.support.files import to_json
from bnevals_core.toolsets.engine import EngineTools

# Workers beyond the request slots, so that replies can wait for the sandbox while every slot stays busy.
_SCORING_WORKERS = 48
_A_FEW_TOKENS = Usage(input_tokens=1, output_tokens=1)


class ModelRunner:
    """One model's part of a run."""

    def __init__(self, ready: Ready, live: LiveModel, journal: Journal, budget: Budget, progress: Progress) -> None:
        self._ready = ready
        self._model = live
        self._journal = journal
        self._budget = budget
        self._progress = progress
        self._price = ready.prices[live.label]
        self._concurrency = ready.plan.concurrency or live.provider.default_concurrency
        self._requester = Requester(live.provider, self._concurrency, ready.plan.retries, self._tell)
        self._asked: set[Question] = set()

    def _tell(self, note: str) -> None:
        self._progress.noted(self._model.label, self._ready.redactor.message(note))

    async def run(self) -> None:
        """Settle every question that has no score yet."""
        history = self._journal.history
        pending = [q for q in self._ready.setup.questions(self._model.entry) if not history.score(q)]
        # What failed last time goes last, so that cases which a service chokes on cannot starve the others.
        pending.sort(key=lambda q: isinstance(ending := history.log(q).ending, ErrorLine) and ending.tried)
        queue = iter(pending)
        async with asyncio.TaskGroup() as workers:
            for _ in range(min(self._concurrency + _SCORING_WORKERS, len(pending))):
                workers.create_task(self._work(queue))
        await self._check_weights()

    async def _work(self, queue: Iterator[Question]) -> None:
        ready, journal = self._ready, self._journal
        for question in queue:
            try:
                await self._converse(question)
                unscored = journal.history.result(question)
                # Built as needed, since a large corpus takes twice the memory as models that it takes as data.
                case = Case.model_validate(ready.setup.cases[question.id])
                result = await score_result(unscored, case, ready.setup.manifest, ready.scorer)
                if result.score is None:
                    raise FinalError(result.error)
            except JournalError:
                raise
            except Exception as error:
                tried = not isinstance(error, NotAskedError)
                journal.append(question, ErrorLine(error=ready.redactor.message(describe(error)), tried=tried))
                self._progress.finished(question.model, "error")
            else:
                journal.conclude(question, result)
                self._progress.finished(question.model, result.outcome)

    async def _converse(self, question: Question) -> None:
        """Go on from wherever the journal stands, until there is something to score."""
        manifest = self._ready.setup.manifest
        arm = manifest.arm(question.arm)
        opening = True
        while True:
            exchanges = self._journal.history.log(question).exchanges
            match next_step(exchanges, arm.tool_names, manifest.max_tool_rounds):
                # A useless turn is asked again by the next command, not in a loop by this one.
                case Ask(index, problem) if opening or not problem:
                    said = messages(arm.preamble + question.prompt, exchanges[:index])
                    conversation = Conversation(
                        messages=said, sample=question.sample, case_id=question.id, arm=arm.name
                    )
                    async with self._requester.slot(opening=opening):
                        exchange = await self._ask(question, conversation, arm.tools)
                        self._journal.append(question, TurnLine(index=index, exchange=exchange))
                    opening = False
                case CallTools(index, calls, recovered):
                    results = tuple([await EngineTools(self._ready.scorer.pool).call(call) for call in calls])
                    self._journal.append(question, ToolsLine(index=index, results=results, recovered=recovered))
                case _:
                    return

    async def _ask(self, question: Question, conversation: Conversation, tools: list[Tool]) -> Exchange:
        at_worst = partial(self._worst_cost, conversation, tools)
        async with self._budget.reserve(question.model, question.arm, at_worst):
            turn, seconds = await self._requester.ask(conversation, tools)
            cost = self._cost(turn)
            self._budget.spend(question.model, question.arm, cost or 0)
        if self._model.entry.digest:
            self._asked.add(question)
        return Exchange(turn=self._ready.redactor.turn(turn, question.prompt), cost=cost, seconds=round(seconds, 3))

    def _cost(self, turn: Turn) -> float | None:
        if not self._price:
            return None
        # An answer with no token counts was not free, unless all are.
        if turn.usage == Usage() and (turn.text or turn.tool_calls) and self._price(_A_FEW_TOKENS, None):
            if self._ready.plan.max_cost is not None:
                self._requester.stop("Its server does not count tokens, so --max-cost cannot be kept.")
            return None
        return self._price(turn.usage, turn.model)

    def _worst_cost(self, conversation: Conversation, tools: list[Tool]) -> float:
        sent = guess_tokens(to_json([conversation, tools]))
        usage = Usage(input_tokens=sent, output_tokens=self._model.provider.options.max_tokens)
        return self._price(usage, None) if self._price else 0

    async def _check_weights(self) -> None:
        """A model that was pulled again mid-run has answered as two models, and nothing tells which was which."""
        before = after = self._model.entry.digest
        if self._asked:
            with suppress(Exception):
                after = (await look_up(self._model.provider)).digest
        if after != before:
            why = "The model's digest changed during the run, and one table never mixes two."
            self._tell(why)
            for question in self._asked:
                self._journal.append(question, ErrorLine(error=why, discard=True))
