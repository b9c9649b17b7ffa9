"""A dry run: the prompts, the number of requests and their likely cost, with no key and no service contacted."""

from collections.abc import Iterator
from dataclasses import dataclass

from bnevals_core.model.arm import Arm
from bnevals_core.model.conversation import Usage
from bnevals_core.runs.cost import guess_tokens
from bnevals_core.runs.plan import Plan
from bnevals_core.runs.preflight import Ready, preflight
from bnevals_core.runs.resume import is_unanswered
from bnevals_core.store.folder import JOURNAL
from bnevals_core.store.journal import JournalIndex, read_journal
from bnevals_core.store.run import ModelEntry
from bnevals_core.support.files import to_json

TYPICAL_REPLY_TOKENS = 1000
TYPICAL_TOOL_ROUNDS = 2
_TOOL_ANSWER_TOKENS = 300


@dataclass
class Estimate:
    """What remains to be asked of one model. Costs are in US dollars, and None where the price is unknown."""

    model: str
    reused: int = 0
    fewest_requests: int = 0
    most_requests: int = 0
    typical_cost: float | None = None
    highest_cost: float | None = None


@dataclass(frozen=True)
class Preview:
    """What a plan would do."""

    arms: list[Arm]
    prompts: dict[str, dict[str, str]]
    """By case id, then by arm, each without its arm's preamble."""
    estimates: list[Estimate]
    notes: list[tuple[str, str]]


def _requests(prompt_tokens: int, reply_tokens: int, rounds: int) -> Iterator[Usage]:
    """Each request of a tool loop sends all that came before it again."""
    for done in range(rounds + 1):
        yield Usage(
            input_tokens=prompt_tokens + done * (reply_tokens + _TOOL_ANSWER_TOKENS), output_tokens=reply_tokens
        )


def _estimate(ready: Ready, model: ModelEntry, history: JournalIndex) -> Estimate:
    manifest, estimate = ready.setup.manifest, Estimate(model.label)
    prompt_tokens: dict[str, list[int]] = {arm.name: [] for arm in manifest.arms}
    for question in ready.setup.questions(model):
        if question.arm not in ready.arms:
            continue
        arm = manifest.arm(question.arm)
        if is_unanswered(history.log(question), arm, manifest):
            prompt_tokens[arm.name].append(guess_tokens(arm.preamble) + guess_tokens(question.prompt))
            estimate.fewest_requests += 1
            estimate.most_requests += 1 + (manifest.max_tool_rounds if question.tools else 0)
        else:
            estimate.reused += 1
    if price := ready.prices[model.label]:

        def cost(reply_tokens: int, rounds: int) -> float:
            total = 0.0
            for arm in manifest.arms:
                sizes, tools = prompt_tokens[arm.name], bool(arm.tools)
                mean = sum(sizes) // max(len(sizes), 1) + (guess_tokens(to_json(arm.tools)) if tools else 0)
                total += len(sizes) * sum(price(usage, None) for usage in _requests(mean, reply_tokens, rounds * tools))
            return total

        longest, most_rounds = model.options["max_tokens"], manifest.max_tool_rounds
        estimate.typical_cost = cost(min(TYPICAL_REPLY_TOKENS, longest), min(TYPICAL_TOOL_ROUNDS, most_rounds))
        estimate.highest_cost = cost(longest, most_rounds)
    return estimate


async def preview(plan: Plan) -> Preview:
    """What `plan` would ask, less what its folder already holds. Nothing is written."""
    async with preflight(plan, offline=True) as ready:
        history, _ = read_journal(ready.folder / JOURNAL)
        prompts = {case_id: {arm: its[arm] for arm in ready.arms} for case_id, its in ready.setup.prompts.items()}
        estimates = [_estimate(ready, model.entry, history) for model in ready.models]
        return Preview([live.arm for live in ready.arms.values()], prompts, estimates, ready.notes)
