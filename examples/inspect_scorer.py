"""The scorer in an Inspect task. docs/recipes.md explains it."""

from typing import Any

from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer, stderr

from bnevals_core import Scorer


@scorer(metrics=[accuracy(), stderr()])  # type: ignore[untyped-decorator, unused-ignore]
def basenative(engine: str = "bundled") -> Any:
    """Scores the reply against the case in the sample's `metadata["case"]`. A fault of ours is the sample's error."""
    sandbox = Scorer(engine=engine)

    async def score(state: Any, target: Any) -> Score:
        verdict = await sandbox.ascore_reply(state.output.completion, state.metadata["case"])
        return Score(
            value=CORRECT if verdict.passed else INCORRECT,
            explanation=verdict.reason,
            metadata={"failed_at": verdict.failed_at, "drift": verdict.drift},
        )

    return score
