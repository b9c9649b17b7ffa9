"""The questions that a run asks, and the keys under which the journal holds their answers and scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from bnevals_core.model.arm import PLAIN, TOOLS, Arm
from bnevals_core.model.result import Key
from bnevals_core.store.run import Manifest, ModelEntry
from bnevals_core.support.files import digest


class Question(NamedTuple):
    """One sample of one case, for one model in one arm."""

    model: str
    arm: str
    tools: bool
    id: str
    sample: int
    prompt: str
    request: str
    """A digest of all that could change the answer. An answer is reused only under the same one."""
    scoring: str
    """A digest of all else that could change the score. A score is reused only under the same one."""

    @property
    def key(self) -> Key:
        return Key(self.model, self.arm, self.id, self.sample)


def corpus_digest(cases: Mapping[str, Mapping[str, Any]]) -> str:
    """The manifest's `corpus_digest` for cases given as plain data by id."""
    return digest(cases)


def model_key(model: ModelEntry) -> str:
    """What makes two models the same to ask. The label does not, and nor do the weights, which requests add."""
    return digest([model.provider, model.name, model.endpoint, model.options])


@dataclass(frozen=True)
class Setup:
    """All of a run but its journal."""

    manifest: Manifest
    cases: dict[str, dict[str, Any]]
    prompts: dict[str, dict[str, str]]
    """By case id, then by the arm's name. They are stored so that a run opens after the wording has changed."""

    @cached_property
    def _scorings(self) -> dict[str, str]:
        manifest, sandbox = self.manifest, self.manifest.sandbox
        rules = [manifest.version, manifest.engine.digest, sandbox.name, sandbox.isolation, manifest.max_tool_rounds]
        return {case_id: digest([rules, self.cases[case_id]]) for case_id in manifest.asked_ids}

    def questions(self, model: ModelEntry) -> Iterator[Question]:
        """One model's questions in the order to ask them: the arms alternate, so that an outage hits both."""
        manifest = self.manifest
        asked = {arm.name: digest([model_key(model), model.digest, self._offer(arm)]) for arm in manifest.arms}
        for sample in range(manifest.samples):
            for case_id in manifest.asked_ids:
                for arm in manifest.arms:
                    prompt, scoring = self.prompts[case_id][arm.name], self._scorings[case_id]
                    request = digest([asked[arm.name], case_id, sample, prompt])
                    yield Question(model.label, arm.name, bool(arm.tools), case_id, sample, prompt, request, scoring)

    def _offer(self, arm: Arm) -> object:
        """The arm's part of a request. Format 1's two arms keep their digests, so their answers are reused."""
        # The engine words the tools' answers, so it is part of every later request of that arm.
        engine = self.manifest.tools_engine or self.manifest.engine
        offer = [arm.tools, arm.server or engine.digest] if arm.tools else None
        return offer if arm.name in (PLAIN, TOOLS) and not arm.preamble else [arm.name, arm.preamble, offer]
