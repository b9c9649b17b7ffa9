"""Checks that a manifest and its cases are such as a run writes."""

from collections.abc import Iterator, Mapping

from bnevals_core.audit.findings import Finding
from bnevals_core.corpus.corpus import Corpus
from bnevals_core.scoring.case import Case
from bnevals_core.store.folder import CASES, MANIFEST
from bnevals_core.store.questions import Setup, corpus_digest


def inconsistent(setup: Setup, cases: Mapping[str, Case]) -> Iterator[Finding]:
    """Where the manifest and the cases contradict themselves or each other."""
    manifest = setup.manifest
    if corpus_digest(setup.cases) != manifest.corpus_digest:
        yield Finding(CASES, "does not have the corpus_digest that the manifest gives")
    for case_id, case in cases.items():
        if case.id != case_id:
            yield Finding(f"case {case_id}", "is stored under another id than its own", case.id)
    for case_id in sorted(set(manifest.case_ids) - setup.cases.keys()):
        yield Finding(f"case {case_id}", f"is in the manifest, but not in {CASES}")
    for case_id in sorted(setup.prompts.keys() - set(manifest.asked_ids)):
        yield Finding(f"case {case_id}", "has a stored prompt, so it was asked, but the manifest leaves it out")
    asked = {name for prompts in setup.prompts.values() for name in prompts}
    for name in sorted(asked - {arm.name for arm in manifest.arms}):
        yield Finding(f"the arm {name}", "was set up to be asked, but the manifest leaves it out")
    if not manifest.demonstration and Corpus(tuple(cases.values())).generated:
        yield Finding(f"{MANIFEST}, demonstration", "is false, though a model wrote cases of this corpus")
    for model in manifest.models:
        name = f"{model.provider}:{model.name}"
        if model.label != name and not model.label.startswith(f"{name}@"):
            yield Finding(f"model {model.label}", "is labelled as another than the one that was asked", name)
