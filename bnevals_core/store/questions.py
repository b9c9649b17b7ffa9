"""The questions that a run asks, and the keys under which the journal holds their answers and scores."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from bnevals_core.store.run import Manifest, ModelEntry
from bnevals_core.support.files import digest

ARM_NAMES = {False: "without_tools", True: "with_tools"}


class Question(NamedTuple):
    """One sample of one case, for one model in one arm."""

    model: str
    tools: bool
    id: str
    sample: int
    prompt: str
    request: str
    """A digest of all that could change the answer. An answer is reused only under the same one."""
    basis: str
    """A digest of all else that could change the score. A score is reused only under the same one."""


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
    def _bases(self) -> dict[str, str]:
        manifest, sandbox = self.manifest, self.manifest.sandbox
        rules = [manifest.version, manifest.engine.digest, sandbox.name, sandbox.isolation, manifest.max_tool_rounds]
        return {case_id: digest([rules, self.cases[case_id]]) for case_id in manifest.asked_ids}

    def questions(self, model: ModelEntry) -> Iterator[Question]:
        """One model's questions in the order to ask them: the arms alternate, so that an outage hits both."""
        manifest = self.manifest
        # The engine words the tools' answers, so it is part of every later request of that arm.
        offers = {False: None, True: [manifest.tools, (manifest.tools_engine or manifest.engine).digest]}
        asked = {tools: digest([model_key(model), model.digest, offers[tools]]) for tools in manifest.arms}
        for sample in range(manifest.samples):
            for case_id in manifest.asked_ids:
                for tools in manifest.arms:
                    prompt = self.prompts[case_id][ARM_NAMES[tools]]
                    request = digest([asked[tools], case_id, sample, prompt])
                    yield Question(model.label, tools, case_id, sample, prompt, request, self._bases[case_id])
