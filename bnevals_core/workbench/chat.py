"""Asking a model by hand: each arm's prompt to copy into a chat, and recordings of the replies."""

import asyncio
import hashlib
import json
import re
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from bnevals_core.generation.prompt import prompts_for
from bnevals_core.model.arm import Arm
from bnevals_core.runs.arms import BUILT_IN, open_arms
from bnevals_core.runs.config import load_plan
from bnevals_core.runs.plan import Plan
from bnevals_core.scoring.case import Case
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.support.errors import CorpusError, RefusedError
from bnevals_core.support.files import digest, to_json
from bnevals_core.toolsets.engine import EngineTools


class Chat:
    """The built-in arms and those of a config file. Recordings go to `folder`."""

    def __init__(self, scorer: Scorer, plan: Plan, folder: Path) -> None:
        self._scorer, self._plan, self._folder = scorer, plan, folder
        self._arms: asyncio.Task[tuple[dict[str, Arm], list[str]]] | None = None
        self._seen: defaultdict[str, set[str]] = defaultdict(set)

    async def _open_arms(self) -> tuple[dict[str, Arm], list[str]]:
        problems: list[str] = []
        async with AsyncExitStack() as stack:
            found = await open_arms(self._plan, EngineTools(self._scorer.pool), stack, problems)
        return {live.arm.name: live.arm for live in found}, problems

    async def arms(self) -> tuple[dict[str, Arm], list[str]]:
        """The arms by name, and why any other cannot be used. A server is started only once, for its tools' names."""
        self._arms = self._arms or asyncio.create_task(self._open_arms())
        return await asyncio.shield(self._arms)

    async def prompts(self, case: Case) -> dict[str, str]:
        """All that a model reads, in each arm that can ask this case."""
        arms, prompts = (await self.arms())[0], {}
        for arm in arms.values():
            if case.kind == "app" or not arm.is_control:
                try:
                    asked = await asyncio.to_thread(prompts_for, case, [arm], self._scorer)
                    prompts[arm.name] = arm.preamble + asked[arm.name]
                except CorpusError:
                    if not arm.is_control:  # A control may lack a starter.
                        raise
        return prompts

    def recordings(self) -> list[str]:
        """The names of the recordings so far."""
        return sorted(file.stem for file in self._folder.glob("*.jsonl"))

    def note_score(self, case: Case, reply: str) -> None:
        """Remember that the person has seen this reply's score."""
        self._seen[case.id].add(digest(reply.split()))

    def note_copy(self, case: Case) -> None:
        """A new chat may give the very same reply, and refusing that would be choosing too."""
        self._seen.pop(case.id, None)

    def record(self, name: str, case: Case, arm: Arm, prompt: str, reply: str) -> int:
        """Add a reply as the next sample of its case and arm, and give that sample's number. Nothing replaces it."""
        if not re.fullmatch(r"[^\W_][\w.-]{0,99}", name):
            raise RefusedError("Name the recording after its model, in letters, digits, '.', '-' and '_'.")
        if arm.tools:
            raise RefusedError(f"The arm {arm.name} has tools, which a chat cannot call, so it cannot be recorded.")
        if not reply.strip():
            raise RefusedError("Paste the reply first.")
        if digest(reply.split()) in self._seen[case.id]:
            raise RefusedError(
                "You have seen this reply's score, so recording it now would be choosing among replies. "
                "Press Copy for each new chat."
            )
        file = self._folder / f"{name}.jsonl"
        self._folder.mkdir(parents=True, exist_ok=True)
        with file.open("a+b") as recording:
            recording.seek(0)
            text = recording.read()
            question = {"id": case.id, "arm": arm.name, "prompt_digest": hashlib.sha256(prompt.encode()).hexdigest()}
            earlier = [
                line for line in _lines(file, text) if all(line.get(key, own) == own for key, own in question.items())
            ]
            sample = 1 + max((line.get("sample", 0) for line in earlier), default=-1)
            line = question | {"sample": sample, "turns": [{"text": reply}]}
            recording.write((b"\n" if text and not text.endswith(b"\n") else b"") + to_json(line).encode() + b"\n")
        return sample


def _lines(file: Path, text: bytes) -> list[dict[str, Any]]:
    try:
        return [dict(json.loads(line)) for line in text.split(b"\n") if line.strip()]
    except (ValueError, TypeError):
        raise RefusedError(f"{file} has a line that is no recording. Mend it, or choose another name.") from None


def plan_of(config: Path | None, corpus: Path, fixtures: Path) -> Plan:
    """A plan with every arm that the workbench offers. It names no real model, since none is asked."""
    fields: dict[str, Any] = {"models": ["none"], "corpus": corpus, "fixtures": fixtures}
    plan = load_plan(config, **fields) if config else Plan(**fields)
    own = [arm for arm in plan.arm_specs if arm.name not in BUILT_IN]
    return plan.model_copy(update={"arms": [*BUILT_IN, *own]})
