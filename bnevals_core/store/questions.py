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
    browser: str | None = None
    """The version of the run's browser. A score that another gave is not reused."""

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
        # The browser counts only for the scores that it gave.
        scorer = (
            manifest.scorer.model_dump(include={"digest", "plugins", "dom"}) if manifest.scorer else manifest.version
        )
        rules = [scorer, manifest.engine.digest, sandbox.name, sandbox.isolation, manifest.max_tool_rounds]
        return {case_id: digest([rules, self.cases[case_id]]) for case_id in manifest.asked_ids}

    def questions(self, model: ModelEntry) -> Iterator[Question]:
        """One model's questions, by arm, then case, then sample."""
        manifest, who = self.manifest, self._who(model)
        browser = manifest.scorer.browser if manifest.scorer else None
        for arm in manifest.arms:
            asked, tools = digest([who, model.digest, self._offer(arm)]), bool(arm.tools)
            for case_id in manifest.asked_ids:
                prompt, scoring = self.prompts[case_id][arm.name], self._scorings[case_id]
                if arm.is_control:
                    scoring = digest([scoring, arm.framework, arm.framework_version])
                for sample in range(manifest.samples):
                    request = digest([asked, case_id, sample, prompt])
                    yield Question(model.label, arm.name, tools, case_id, sample, prompt, request, scoring, browser)

    def all_questions(self) -> list[Question]:
        """Every model's, in the order of a run's results."""
        return list(self._questions)

    @cached_property
    def _questions(self) -> list[Question]:
        return [question for model in self.manifest.models for question in self.questions(model)]

    def _who(self, model: ModelEntry) -> object:
        """The model's part of a request. If it is in the run twice, each gets draws of its own."""
        key = model_key(model)
        first = next((other for other in self.manifest.models if model_key(other) == key), model)
        return key if first.label == model.label else [key, model.label]

    def _offer(self, arm: Arm) -> object:
        """The arm's part of a request. The default arms go unnamed. Change no digest: paid answers are found by it."""
        # The engine words the tools' answers, so it is part of every later request of that arm.
        server = arm.server and arm.server.identity
        offer = [arm.tools, server or (arm.engine or self.manifest.engine).digest] if arm.tools else None
        is_default = arm.name == (TOOLS if arm.tools else PLAIN) and not arm.preamble
        return offer if is_default else [arm.name, arm.preamble, offer]
