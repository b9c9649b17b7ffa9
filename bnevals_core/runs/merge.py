"""Joins shards, and runs of other models or arms on one corpus, or refuses with every reason why they make no run."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from pathlib import Path
from typing import Any

from bnevals_core.model.arm import PLAIN, Arm
from bnevals_core.model.result import Key, arm_name
from bnevals_core.reports.wording import engine_name
from bnevals_core.runs.controls import controls_last
from bnevals_core.runs.copies import Source, load_source, new_run, place_problems
from bnevals_core.runs.scorer_info import differences
from bnevals_core.store.lines import ErrorLine, SampleLog
from bnevals_core.store.questions import Question, Setup, corpus_digest
from bnevals_core.store.run import Manifest, ModelEntry, Run
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import digest, to_json
from bnevals_core.support.text import counted, excerpt, listed
from bnevals_core.support.urls import is_loopback

Holders = dict[Key, list[tuple[Source, Question]]]
"""The runs that asked each question, in the order given."""


def merge(
    folders: Iterable[str | os.PathLike[str]],
    run_dir: str | os.PathLike[str] | None = None,
    *,
    keep_first: bool = False,
) -> Run:
    """Join the runs in `folders` into a new one, kept in `run_dir` or under `.bn-evals/`.

    Raises `RefusedError` with every gap, overlap and mismatch. Errors stay errors. Where two runs have a model's arm
    in common, as they may a baseline, their answers must be the same, unless `keep_first` takes the first run's.
    """
    paths = [Path(folder) for folder in folders]
    parts: list[Source] = []
    problems = place_problems(run_dir, paths) if paths else ["Name the runs to merge."]
    for path in paths:
        try:
            parts.append(load_source(path))
        except RefusedError as error:
            problems += error.problems
    problems += [*_repeats(parts), *_gaps(parts), *_mismatches(parts)]
    holders: Holders = {}
    for part in parts:
        for question in part.results.questions:
            holders.setdefault(question.key, []).append((part, question))
    if problems := problems or ([] if keep_first else list(_rival_answers(holders))):
        raise RefusedError(*problems)

    setup = _setup(parts)
    with new_run(setup, run_dir, "merged") as journal:
        for question in setup.all_questions():
            if question.key not in holders:
                journal.conclude(
                    question, ErrorLine(error="Not answered: no run had this model in this arm.", tried=False)
                )
                continue
            part, asked = holders[question.key][0]
            log = part.results.history.log(asked)
            journal.copy(question, log)
            if scored := log.score(asked):
                journal.conclude(question, scored.model_copy(update={"scoring": question.scoring}))
            # A reply that only waits for its score stays so. As an error, it would look like a hidden failure.
            elif isinstance(log.ending, ErrorLine) or not log.exchanges:
                journal.conclude(question, ErrorLine(error=log.error))
        return journal.run()


def _setup(parts: Sequence[Source]) -> Setup:
    manifests = [part.manifest for part in parts]
    models: dict[str, ModelEntry] = {}
    arms: dict[str, Arm] = {}
    for manifest in sorted(manifests, key=lambda manifest: manifest.shard or ()):
        for model in manifest.models:
            models[model.label] = _with_agents_of(models.get(model.label, model), model)
    # The baseline is that of the first run which has one. A lone arm is none, unless it is the plain one.
    for manifest in sorted(manifests, key=_has_no_baseline):
        arms |= {arm.name: arm for arm in manifest.arms if arm.name not in arms or arm.continued_by}
    prompts: dict[str, dict[str, str]] = {case_id: {} for case_id in manifests[0].case_ids}
    for part in parts:
        for case_id in part.manifest.asked_ids:
            prompts[case_id] = part.results.setup.prompts[case_id] | prompts[case_id]
    scorers = [manifest.scorer for manifest in manifests if manifest.scorer]
    of_any = {
        "browser": next((scorer.browser for scorer in scorers if scorer.browser), None),
        "screenshots": any(scorer.screenshots for scorer in scorers),
        "follows_another": any(scorer.follows_another for scorer in scorers),
    }
    changes = {
        "created": min(manifest.created for manifest in manifests),
        "commands": sorted({began for manifest in manifests for began in manifest.commands}),
        "scorer": scorers[0].model_copy(update=of_any) if scorers else None,
        "models": list(models.values()),
        "arms": controls_last(arms.values()),
        "shard": None,
    }
    return Setup(manifests[0].model_copy(update=changes), parts[0].run.cases, prompts)


def _with_agents_of(model: ModelEntry, other: ModelEntry) -> ModelEntry:
    versions = {version for entry in (model, other) if entry.agent for version in entry.agent.split(", ")}
    return model.model_copy(update={"agent": ", ".join(sorted(versions)) or None})


def _has_no_baseline(manifest: Manifest) -> bool:
    compared = [arm.name for arm in manifest.arms if arm.is_control == manifest.arms[0].is_control]
    return len(compared) == 1 and compared != [PLAIN]


def _entries(manifest: Manifest) -> list[tuple[str, str]]:
    """Each model's label with each arm's name."""
    return list(product((model.label for model in manifest.models), (arm.name for arm in manifest.arms)))


def _repeats(parts: Sequence[Source]) -> Iterator[str]:
    """A run that adds nothing was named by mistake, or is a second try at the same questions."""
    seen: dict[tuple[tuple[int, int] | None, str, str], Path] = {}
    for part in parts:
        shard = part.manifest.shard
        places = [(shard, *entry) for entry in _entries(part.manifest)]
        if all(place in seen for place in places):
            both = listed([*dict.fromkeys(str(seen[place]) for place in places), str(part.folder)])
            what = f"Shard {shard[0]}/{shard[1]} is" if shard else "The same models and arms of a whole run are"
            yield f"{what} given more than once, an overlap: {both}."
        seen = dict.fromkeys(places, part.folder) | seen


def _gaps(parts: Sequence[Source]) -> Iterator[str]:
    """Each model's arm must come whole, or from all the shards of one split."""
    by_entry: dict[tuple[str, str], list[Source]] = {}
    for part in parts:
        for entry in _entries(part.manifest):
            by_entry.setdefault(entry, []).append(part)
    found: dict[str, list[str]] = {}
    for entry, its in by_entry.items():
        if problem := _gap(its):
            found.setdefault(problem, []).append(arm_name(*entry))
    for problem, names in found.items():
        yield problem if len(names) == len(by_entry) else f"For {listed(names, 3)}: {problem}"


def _gap(parts: Sequence[Source]) -> str | None:
    shards = {part.manifest.shard: part.folder for part in parts if part.manifest.shard}
    counts = {count for _, count in shards}
    if not shards:
        return None
    if whole := next((part for part in parts if not part.manifest.shard), None):
        return f"{whole.folder} is a whole run, made without --shard, so a shard would overlap it."
    if len(counts) > 1:
        splits = [f"{folder} is {index}/{count}" for (index, count), folder in shards.items()]
        return f"The shards are of different splits, which overlap or leave gaps: {listed(splits)}."
    count = counts.pop()
    missing = list(islice((f"{index}/{count}" for index in range(1, count + 1) if (index, count) not in shards), 50))
    return (
        f"There is a gap of {counted(count - len(shards), 'shard')}: missing {', '.join(missing)}." if missing else None
    )


def _rival_answers(holders: Holders) -> Iterator[str]:
    """Choosing among two draws for one sample is for the user to do."""
    rivals: dict[tuple[str, str], str] = {}
    for key, held in holders.items():
        if len(held) > 1 and key[:2] not in rivals:
            first, *others = (_draw(part.results.history.log(question)) for part, question in held)
            if any(other != first for other in others):
                rivals[key.model, key.arm] = listed([str(part.folder) for part, _ in held])
    for entry, folders in rivals.items():
        yield f"{arm_name(*entry)} has other answers in each of {folders}, an overlap. --keep-first takes the first's."


def _draw(log: SampleLog) -> object:
    """What the model said, without the times and ids that differ between two equal answers."""
    turns = [exchange.turn for exchange in log.exchanges]
    said = [(turn.text, turn.stop, [(call.name, call.arguments) for call in turn.tool_calls]) for turn in turns]
    return said, bool(log.doubtful_attempts)


def _mismatches(parts: Sequence[Source]) -> Iterator[str]:
    for part in parts:
        if corpus_digest(part.run.cases) != part.manifest.corpus_digest:
            yield f"{part.folder} is damaged: its cases do not have the corpus digest that its manifest gives."
    yield from _corpora(parts)
    yield from _scorers(parts)
    yield from _differing("The {} differs", [(part, _settings(part.manifest)) for part in parts])
    named: dict[str, list[tuple[Source, dict[str, Any]]]] = {}
    for part in parts:
        for model in part.manifest.models:
            named.setdefault(f"model {model.label}", []).append((part, _model(model)))
        for arm in part.manifest.arms:
            named.setdefault(f"arm {arm.name}", []).append((part, _arm(arm)))
    for name, sides in named.items():
        for problem in _differing("the {} differs", sides):
            yield f"For the {name}, {problem}"


def _corpora(parts: Sequence[Source]) -> Iterator[str]:
    # As text, since the order of a context's keys shows in the prompt.
    texts = [{case_id: digest(to_json(case)) for case_id, case in part.run.cases.items()} for part in parts]
    for part, its in zip(parts[1:], texts[1:], strict=True):
        both = f"{parts[0].folder} and {part.folder}"
        if unlike := sorted({case_id for case_id, _ in its.items() ^ texts[0].items()}):
            yield f"The corpus differs between {both}, in {counted(len(unlike), 'case')}: {listed(unlike)}."
        elif part.manifest.case_ids != parts[0].manifest.case_ids:
            yield f"The choice of cases (--kind, --tier, --case) differs between {both}."


def _scorers(parts: Sequence[Source]) -> Iterator[str]:
    # One that used the browser goes first, so that any two browsers meet.
    ordered = sorted(parts, key=lambda it: not (it.manifest.scorer and it.manifest.scorer.browser))
    for part in ordered[1:]:
        one, other = ordered[0].manifest, part.manifest
        if one.scorer and other.scorer:
            unlike = differences(one.scorer, other.scorer)
        else:
            is_same = (one.scorer, one.version) == (other.scorer, other.version)
            unlike = [] if is_same else [f"the release ({one.version} and {other.version})"]
        if unlike:
            both = f"{ordered[0].folder} and {part.folder}"
            yield f"The scorer differs between {both}: {listed(unlike)}. `bn-evals rescore` brings a run into line."


def _settings(manifest: Manifest) -> dict[str, Any]:
    return {
        "engine": engine_name(manifest.engine),
        "number of --samples": manifest.samples,
        "limit of --max-tool-rounds": manifest.max_tool_rounds,
        "--sandbox": manifest.sandbox.name,
        "--isolation": manifest.sandbox.isolation,
        "mark of a demonstration": manifest.demonstration,
    }


def _model(model: ModelEntry) -> dict[str, Any]:
    # Each machine of a cluster may serve the model itself, at an address of its own.
    is_own = model.digest or is_loopback(model.endpoint or "")
    return {
        "name": model.spec,
        "digest": model.digest,
        "endpoint": "its own machine" if is_own else model.endpoint,
        **{f"option {name}": value for name, value in model.options.items()},
        **{f"detail {name}": value for name, value in model.details.items()},
    }


def _arm(arm: Arm) -> dict[str, Any]:
    return {
        "digest of the text before the prompt": digest(arm.preamble)[:12],
        "framework": " ".join(filter(None, [arm.framework.title, *arm.framework.packages, arm.framework_version])),
        "hint": arm.hint,
        "digest of the tools": digest(arm.tools)[:12],
        "digest of the server": arm.server and arm.server.identity["digest"][:12],
        "engine that answered the tool calls": arm.engine and engine_name(arm.engine),
    }


def _differing(heading: str, sides: Sequence[tuple[Source, dict[str, Any]]]) -> Iterator[str]:
    """A line for each fact on which the runs disagree, saying which has what."""
    for name in dict.fromkeys(name for _, facts in sides for name in facts):
        holders: dict[str, list[str]] = {}
        for part, facts in sides:
            value = facts.get(name)
            shown = value if isinstance(value, str) else to_json(value, sort_keys=True)
            holders.setdefault(shown, []).append(str(part.folder))
        if len(holders) > 1:
            values = "; ".join(f"{excerpt(value)} in {listed(folders, 3)}" for value, folders in holders.items())
            yield f"{heading.format(name)}: {values}."
