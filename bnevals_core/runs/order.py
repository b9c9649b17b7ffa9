"""The order in which a model's questions are asked."""

import math
import os
from collections.abc import Iterable

from bnevals_core.model.arm import Arm
from bnevals_core.store.questions import Question
from bnevals_core.support.files import digest, to_json

_REREADING = 0.15
"""How much more than the least a server may have to read, so that the arms can alternate."""


def _shuffled(questions: Iterable[Question], seed: int) -> dict[str, int]:
    """Each case's place. Ids often sort by difficulty, so the first few of them would be no fair sample."""
    ids = sorted({question.id for question in questions}, key=lambda case_id: digest([seed, case_id]))
    return {case_id: place for place, case_id in enumerate(ids)}


def fair_order(questions: list[Question], arms: list[Arm], seed: int) -> list[Question]:
    """Any first part is a random sample of the cases, in every arm. An outage, too, hits all the arms alike."""
    cases, turn = _shuffled(questions, seed), {arm.name: place for place, arm in enumerate(arms)}
    return sorted(questions, key=lambda question: (question.sample, cases[question.id], turn[question.arm]))


def cache_order(questions: list[Question], arms: list[Arm], seed: int) -> list[Question]:
    """For a server that remembers only its last request: a prompt's samples together, and the arms in blocks."""
    cases, turn = _shuffled(questions, seed), {arm.name: place for place, arm in enumerate(arms)}
    size = math.ceil(len(cases) / _blocks(questions, arms))

    def place(question: Question) -> tuple[int, ...]:
        block = cases[question.id] // size
        # Each block begins with the arm that the last one ended with, which the server still has.
        return block, turn[question.arm] * (-1 if block % 2 else 1), cases[question.id], question.sample

    return sorted(questions, key=place)


def _blocks(questions: list[Question], arms: list[Arm]) -> int:
    """As many as can be afforded. In each, the server reads again what all of an arm's prompts begin with."""
    shared = own = 0
    for arm in arms:
        if prompts := list({question.prompt for question in questions if question.arm == arm.name}):
            start = len(os.path.commonprefix(prompts))  # noqa: RUF071 (these are not paths)
            shared += len(to_json(arm.tools)) + len(arm.preamble) + start
            own += sum(len(prompt) - start for prompt in prompts)
    return 1 + int(_REREADING * (shared + own) / max(shared, 1))
