"""Scores model replies in Ray Data actors, as a training reward. docs/recipes.md explains it.

python ray_reward.py REPLIES.jsonl OUT_FOLDER
"""

import json
import math
import sys
from concurrent.futures import Future
from typing import Any

from pydantic import ValidationError

from bnevals_core import BnEvalsError, Score, Scorer


class Reward:
    """Adds `reward`, `outcome` and `reason` to rows of `reply` and `case`. Each actor keeps one warm sandbox.

    `case` is JSON text: as a column of objects, Arrow would give each case the others' fields, filled with nulls.
    """

    def __init__(self, engine: str = "bundled") -> None:
        # The engine is always named, since the default depends on each node's working folder.
        self.scorer = Scorer(engine=engine, workers=1)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        started = [self._start(reply, case) for reply, case in zip(batch["reply"], batch["case"], strict=True)]
        rewards, outcomes, reasons = zip(*map(_reward, started), strict=True)
        return {**batch, "reward": list(rewards), "outcome": list(outcomes), "reason": list(reasons)}

    def _start(self, reply: object, case: object) -> Future[Score] | str:
        """The score to come, or why there will be none."""
        if not (isinstance(reply, str) and isinstance(case, str)):
            return "the reply or the case is missing, or is not text"
        try:
            return self.scorer.submit_reply(reply, json.loads(case))
        except (BnEvalsError, ValidationError, json.JSONDecodeError) as error:
            return str(error)


def _reward(started: Future[Score] | str) -> tuple[float, str, str]:
    # A reward of 0 would punish the model for our fault. NaN cannot be trained on by mistake.
    if isinstance(started, str):
        return math.nan, "error", started
    try:
        score = started.result()
    except BnEvalsError as error:
        return math.nan, "error", str(error)
    return float(score.passed), "pass" if score.passed else "fail", score.reason or ""


def main(replies: str, out: str) -> None:
    import ray

    actors = ray.data.ActorPoolStrategy(min_size=1)  # It grows to the free CPUs of the cluster.
    ray.data.read_json(replies).map_batches(Reward, compute=actors, num_cpus=1, batch_size=64).write_json(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
