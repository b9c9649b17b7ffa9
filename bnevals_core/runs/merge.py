"""Joins the shards of a run, or refuses with every reason why they do not make one."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from bnevals_core.reports.wording import engine_name
from bnevals_core.runs.copies import load_source, place_problems, store
from bnevals_core.store.questions import corpus_digest
from bnevals_core.store.run import ModelEntry, Run
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import digest, to_json
from bnevals_core.support.text import counted, excerpt, listed
from bnevals_core.support.urls import is_loopback


def merge(folders: Iterable[str | os.PathLike[str]], run_dir: str | os.PathLike[str] | None = None) -> Run:
    """Join the shards in `folders` into a new run, kept in `run_dir` or under `.bn-evals/`.

    Raises `RefusedError` with every gap, overlap and mismatch. A shard's errors stay errors.
    """
    paths = [Path(folder) for folder in folders]
    shards: list[Run] = []
    problems = place_problems(run_dir, paths) if paths else ["Name the shards to merge."]
    for path in paths:
        try:
            shards.append(load_source(path))
        except RefusedError as error:
            problems += error.problems
    problems += [*_gaps_and_overlaps(shards), *_mismatches(shards)]
    if problems:
        raise RefusedError(*problems)

    shards.sort(key=lambda shard: shard.manifest.shard or ())
    began = min(shard.manifest.created for shard in shards)
    manifest = shards[0].manifest.model_copy(update={"shard": None, "created": began})
    results = [result for shard in shards for result in shard.results]
    return store(Run(manifest, shards[0].cases, results), run_dir, "merged")


def _gaps_and_overlaps(shards: Sequence[Run]) -> Iterator[str]:
    holders: dict[tuple[int, int], list[str]] = {}
    for shard in shards:
        if shard.manifest.shard:
            holders.setdefault(shard.manifest.shard, []).append(str(shard.folder))
        else:
            yield f"{shard.folder} is a whole run, made without --shard, so any other would overlap it."
    for (index, count), folders in holders.items():
        if len(folders) > 1:
            yield f"Shard {index}/{count} is given more than once, an overlap: {listed(folders)}."
    counts = {count for _, count in holders}
    if len(counts) > 1:
        splits = [f"{folders[0]} is {index}/{count}" for (index, count), folders in holders.items()]
        yield f"The shards are of different splits, which overlap or leave gaps: {listed(splits)}."
    elif counts:
        count = counts.pop()
        missing = (f"{index}/{count}" for index in range(1, count + 1) if (index, count) not in holders)
        if first := list(islice(missing, 50)):
            yield f"There is a gap of {counted(count - len(holders), 'shard')}: missing {', '.join(first)}."


def _mismatches(shards: Sequence[Run]) -> Iterator[str]:
    for shard in shards:
        if corpus_digest(shard.cases) != shard.manifest.corpus_digest:
            yield f"{shard.folder} is damaged: its cases do not have the corpus digest that its manifest gives."
    yield from _corpora(shards)
    yield from _differing("The {} differs", [(shard, _settings(shard)) for shard in shards])
    entries: dict[str, list[tuple[Run, ModelEntry]]] = {}
    for shard in shards:
        for model in shard.manifest.models:
            entries.setdefault(model.label, []).append((shard, model))
    for label, held in entries.items():
        for problem in _differing("the {} differs", [(shard, _identity(model)) for shard, model in held]):
            yield f"For the model {label}, {problem}"


def _corpora(shards: Sequence[Run]) -> Iterator[str]:
    # As text, since the order of a context's keys shows in the prompt.
    texts = [{case_id: digest(to_json(case)) for case_id, case in shard.cases.items()} for shard in shards]
    for shard, its in zip(shards[1:], texts[1:], strict=True):
        both = f"{shards[0].folder} and {shard.folder}"
        if unlike := sorted({case_id for case_id, _ in its.items() ^ texts[0].items()}):
            yield f"The corpus differs between {both}, in {counted(len(unlike), 'case')}: {listed(unlike)}."
        elif shard.manifest.case_ids != shards[0].manifest.case_ids:
            yield f"The choice of cases (--tier, --case) differs between {both}."


def _settings(shard: Run) -> dict[str, Any]:
    manifest = shard.manifest
    return {
        "engine": engine_name(manifest.engine),
        "engine that answered the tool calls": manifest.tools_engine and engine_name(manifest.tools_engine),
        "list of models": ", ".join(sorted(model.label for model in manifest.models)),
        "choice of arms (--no-mcp-delta)": " and ".join(arm.name for arm in manifest.arms),
        "number of --samples": manifest.samples,
        "limit of --max-tool-rounds": manifest.max_tool_rounds,
        "digest of the tools": digest(manifest.arms)[:12],
        "--sandbox": manifest.sandbox.name,
        "--isolation": manifest.sandbox.isolation,
        "version of bn-evals": manifest.version,
        "mark of a demonstration": manifest.demonstration,
    }


def _identity(model: ModelEntry) -> dict[str, Any]:
    # Each machine of a cluster may serve the model itself, at an address of its own.
    is_own = model.digest or is_loopback(model.endpoint or "")
    return {
        "digest": model.digest,
        "endpoint": "its own machine" if is_own else model.endpoint,
        **{f"option {name}": value for name, value in model.options.items()},
        **{f"detail {name}": value for name, value in model.details.items()},
    }


def _differing(heading: str, sides: Sequence[tuple[Run, dict[str, Any]]]) -> Iterator[str]:
    """A line for each fact on which the shards disagree, saying which has what."""
    for name in dict.fromkeys(name for _, facts in sides for name in facts):
        holders: dict[str, list[str]] = {}
        for shard, facts in sides:
            value = facts.get(name)
            shown = value if isinstance(value, str) else to_json(value, sort_keys=True)
            holders.setdefault(shown, []).append(str(shard.folder))
        if len(holders) > 1:
            values = "; ".join(f"{excerpt(value)} in {listed(folders, 3)}" for value, folders in holders.items())
            yield f"{heading.format(name)}: {values}."
