"""Checks that a manifest and its cases are such as a run writes."""

from collections import Counter
from collections.abc import Iterator, Mapping

from bnevals_core.audit.findings import Finding
from bnevals_core.corpus.corpus import Corpus
from bnevals_core.reports.wording import arm_word
from bnevals_core.scoring.case import Case
from bnevals_core.store.folder import CASES, MANIFEST
from bnevals_core.store.questions import ARM_NAMES, Setup, corpus_digest, model_key
from bnevals_core.store.run import Manifest
from bnevals_core.support.text import listed

# The least that the journal takes for one result, and how many may lack a line before we stop naming each.
_BYTES_A_RESULT = 100
_MISSING_RESULTS = 100_000


def unusable(manifest: Manifest, journal_bytes: int) -> Iterator[Finding]:
    """Why the manifest's questions cannot even be listed."""
    repeatable = {
        "case_ids": manifest.case_ids,
        "models": [model.label for model in manifest.models],
        "models' settings": [model_key(model) for model in manifest.models],
    }
    for field, values in repeatable.items():
        if not values:
            yield Finding(f"{MANIFEST}, {field}", "is empty")
        if twice := [value for value, count in Counter(values).items() if count > 1]:
            yield Finding(f"{MANIFEST}, {field}", "would count the same results twice", listed(twice))
    if manifest.arms not in ([False], [True], [False, True]):
        yield Finding(f"{MANIFEST}, arms", "is not the arms of a run")
    if manifest.shard and not 1 <= manifest.shard[0] <= manifest.shard[1]:
        yield Finding(f"{MANIFEST}, shard", "is no shard")
        return
    results = len(manifest.models) * len(manifest.arms) * max(len(manifest.asked_ids), 1) * manifest.samples
    if manifest.samples < 1 or results > journal_bytes // _BYTES_A_RESULT + _MISSING_RESULTS:
        yield Finding(f"{MANIFEST}, samples", "is no number of samples that this journal could hold")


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
    for tools, name in ARM_NAMES.items():
        was_asked = any(name in prompts for prompts in setup.prompts.values()) or (tools and manifest.tools)
        if was_asked and tools not in manifest.arms:
            yield Finding(f"the arm {arm_word(tools)} tools", "was set up to be asked, but the manifest leaves it out")
    if not manifest.demonstration and Corpus(tuple(cases.values())).generated:
        yield Finding(f"{MANIFEST}, demonstration", "is false, though a model wrote cases of this corpus")
    for model in manifest.models:
        name = f"{model.provider}:{model.name}"
        if model.label != name and not model.label.startswith(f"{name}@"):
            yield Finding(f"model {model.label}", "is labelled as another than the one that was asked", name)
