"""Readies a run. Whatever is wrong is listed in one refusal, before anything is spent."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from bnevals_core import __version__
from bnevals_core.corpus.corpus import Corpus, failing_references, load_corpus
from bnevals_core.generation.prompt import prompts_for
from bnevals_core.generation.redact import Redactor
from bnevals_core.model.arm import Arm
from bnevals_core.plugins.provider import Provider
from bnevals_core.reports.output import check_output
from bnevals_core.runs import resume
from bnevals_core.runs.arms import LiveArm, open_arms
from bnevals_core.runs.controls import control_problems, frameworks_of, with_versions
from bnevals_core.runs.cost import Price, price_for
from bnevals_core.runs.gates import gate_problems
from bnevals_core.runs.models import LiveModel, check, resolve
from bnevals_core.runs.plan import Plan
from bnevals_core.runs.scorer_info import scorer_info
from bnevals_core.runs.server_arms import resume_server
from bnevals_core.scoring.case import Case
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.store.folder import CASES, HOME, MANIFEST
from bnevals_core.store.questions import Setup, corpus_digest, model_key
from bnevals_core.store.run import Manifest, now
from bnevals_core.support.errors import RefusedError, SandboxError
from bnevals_core.support.text import listed
from bnevals_core.toolsets.engine import EngineTools

# A case takes twice the memory as a model that it takes as data, so those of a large corpus are built when wanted.
_KEPT_CASES = 2000
_LEFT_OUT_SHOWN = 20


@dataclass(frozen=True)
class Ready:
    """A run that can start. Its manifest may hold more models and arms than the plan: those that the folder had."""

    plan: Plan
    setup: Setup
    folder: Path
    models: list[LiveModel]
    arms: dict[str, LiveArm]
    prices: dict[str, Price | None]
    scorer: Scorer
    redactor: Redactor
    notes: list[tuple[str, str]]
    """Each limit, model or arm that differs from the folder's, and what follows from that."""
    _cases: dict[str, Case]

    def case(self, case_id: str) -> Case:
        return self._cases.get(case_id) or Case.model_validate(self.setup.cases[case_id])


@asynccontextmanager
async def preflight(plan: Plan, scorer: Scorer | None = None, *, offline: bool = False) -> AsyncIterator[Ready]:
    """Check everything, and hold the sandbox and the connections open. `offline` leaves out keys and services."""
    async with AsyncExitStack() as stack:
        yield await _ready(plan, scorer, stack, offline)


async def _ready(plan: Plan, scorer: Scorer | None, stack: AsyncExitStack, offline: bool) -> Ready:
    problems: list[str] = []
    try:
        scorer = scorer or await stack.enter_async_context(await asyncio.to_thread(_scorer, plan))
    except RefusedError as error:
        problems += error.problems
    models, redactor = resolve(plan, problems)
    for model in models:
        stack.push_async_callback(_close, model.provider)
    (corpus, asked), arms, found = await asyncio.gather(
        asyncio.to_thread(_cases, plan, scorer, problems),
        open_arms(plan, EngineTools(scorer.pool), stack, problems) if scorer else asyncio.sleep(0, list[LiveArm]()),
        check([] if offline else models, redactor),
    )
    prices = {model.label: price_for(model, plan) for model in models}
    problems += [*found, *_tool_problems(models, arms), *_output_problems(plan)]
    problems += map(redactor.message, _price_problems(plan, models, prices))
    folder, earlier = HOME, None
    try:
        folder, earlier = resume.place(plan, models, scorer.engine if scorer else None)
    except RefusedError as error:
        problems += error.problems
    problems += gate_problems(plan, earlier.arms if earlier else ())
    table, notes = list[Arm](), list[tuple[str, str]]()
    if scorer and asked:
        table, notes = await _table(arms, earlier, folder, scorer)
        table = await asyncio.to_thread(_checked_with_cases, table, asked, scorer, problems)
    if problems or not (scorer and corpus and asked):
        raise RefusedError(*dict.fromkeys(problems))

    if offline and earlier:
        _assume_same_weights(models, earlier)
    setup = await asyncio.to_thread(_setup, plan, scorer, corpus, [case.id for case in asked], models, table, earlier)
    labels, names = {model.label for model in models}, {live.arm.name for live in arms}
    setup = await asyncio.to_thread(resume.with_mixed_arms_marked, setup, folder, labels, names)
    setup = await asyncio.to_thread(resume.with_versions_of_agents, setup, folder)
    live_arms = {live.arm.name: replace(live, arm=setup.manifest.arm(live.arm.name)) for live in arms}
    notes += resume.changes(earlier, setup.manifest) if earlier else []
    kept = {case.id: case for case in corpus.cases[:_KEPT_CASES]}
    return Ready(plan, setup, folder, models, live_arms, prices, scorer, redactor, notes, kept)


async def _table(
    arms: list[LiveArm], earlier: Manifest | None, folder: Path, scorer: Scorer
) -> tuple[list[Arm], list[tuple[str, str]]]:
    """The arms of the command and of the folder, and what must be said of their servers."""
    resumed = [await resume_server(live.arm, live.tools, earlier, folder) for live in arms]
    notes = [
        (f"arm {arm.name}", f"kept from its server: {listed(arm.server.left_out, _LEFT_OUT_SHOWN)}")
        for arm, _ in resumed
        if arm.server and arm.server.left_out
    ]
    notes += [(f"arm {arm.name}", note) for arm, note in resumed if note]
    return resume.joined_arms([arm for arm, _ in resumed], earlier, scorer.engine), notes


def _checked_with_cases(arms: list[Arm], asked: Corpus, scorer: Scorer, problems: list[str]) -> list[Arm]:
    """The arms with their frameworks' versions, once the cases and their fixtures have been tried in each."""
    if unfit := list(control_problems(asked, arms)):
        problems += unfit
        return arms
    with _gathering(problems):
        scorer.require_browser(asked)
        arms = with_versions(arms, scorer)
        problems += failing_references(asked, scorer, frameworks_of(arms))
    return arms


@contextmanager
def _gathering(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        problems += error.problems
    except SandboxError as error:
        problems.append(f"The cases and their fixtures cannot be checked. {error}")


def _scorer(plan: Plan) -> Scorer:
    return Scorer(plan.sandbox, plan.isolation, plan.engine, dom=plan.dom, screenshots=plan.screenshots)


async def _close(provider: Provider) -> None:
    # A plugin that cannot close its connections is no reason to lose the results.
    with suppress(Exception):
        await provider.aclose()


def _assume_same_weights(models: list[LiveModel], earlier: Manifest) -> None:
    """With no service contacted, a model's weights are taken to be those that the folder last saw."""
    resume.joined_models(models, earlier)
    seen = {model_key(old): {"digest": old.digest} for old in earlier.models}
    for model in models:
        model.entry = model.entry.model_copy(update=seen.get(model_key(model.entry)))


def _setup(
    plan: Plan,
    scorer: Scorer,
    corpus: Corpus,
    case_ids: list[str],
    models: list[LiveModel],
    arms: list[Arm],
    earlier: Manifest | None,
) -> Setup:
    cases = {case.id: case for case in corpus}
    data = {case.id: case.model_dump(mode="json", by_alias=True) for case in corpus}
    began = now()
    manifest = Manifest(
        created=earlier.created if earlier else began,
        commands=[began],
        version=__version__,
        engine=scorer.engine,
        scorer=scorer_info(scorer, data, earlier),
        sandbox=scorer.sandbox,
        models=resume.joined_models(models, earlier),
        arms=arms,
        samples=plan.samples,
        max_tool_rounds=plan.max_tool_rounds,
        corpus_digest=corpus_digest(data),
        case_ids=case_ids,
        shard=plan.shard,
        demonstration=corpus.generated,
    )
    prompts = {case_id: prompts_for(cases[case_id], manifest.arms, scorer) for case_id in manifest.asked_ids}
    return Setup(manifest, data, prompts)


def _cases(plan: Plan, scorer: Scorer | None, problems: list[str]) -> tuple[Corpus | None, Corpus | None]:
    """The corpus, and the part of it to ask. Without a sandbox it is still checked, as far as it can be."""
    with _gathering(problems):
        corpus = load_corpus(plan.corpus, plan.fixtures, allow_generated=plan.allow_generated, scorer=scorer)
        chosen = _select(corpus, plan, problems)
        return corpus, replace(corpus, cases=tuple(case for case in corpus if case.id in chosen))
    return None, None


def _select(corpus: Corpus, plan: Plan, problems: list[str]) -> set[str]:
    """The ids that pass the filters. One that matches nothing is a slip, which would quietly shrink the run."""
    filters: dict[str, dict[str, set[str]]] = {
        "--kind": {plan.kind: {case.id for case in corpus if case.kind == plan.kind}} if plan.kind else {},
        "--tier": {tier: {case.id for case in corpus if case.tier == tier.upper()} for tier in plan.tiers},
        "--case": {
            glob: {case.id for case in corpus if glob == case.id or fnmatchcase(case.id, glob)} for glob in plan.cases
        },
    }
    given = {flag: matches for flag, matches in filters.items() if matches}
    chosen = {case.id for case in corpus}
    idle = []
    for flag, matches in given.items():
        idle += [f"{flag} {value} matches no case in {plan.corpus}." for value, ids in matches.items() if not ids]
        chosen &= set().union(*matches.values())
    problems += idle or ([] if chosen else [f"No case matches {' and '.join(given)} at once."])
    return chosen


def _tool_problems(models: list[LiveModel], arms: list[LiveArm]) -> Iterator[str]:
    for model in models:
        if not model.supports_tools and any(live.arm.tools for live in arms):
            yield f"{model.label} does not support tools. Add --no-mcp-delta, or name only --arms that have none."


def _price_problems(plan: Plan, models: list[LiveModel], prices: dict[str, Price | None]) -> Iterator[str]:
    names = {name for model in models for name in model.names}
    yield from (f"--price names {name}, which is not in --models." for name in plan.prices if name not in names)
    for label, price in prices.items():
        if plan.max_cost is not None and price is None:
            yield f"--max-cost cannot be kept: the price of {label} is unknown. Give it with --price."


def _output_problems(plan: Plan) -> Iterator[str]:
    own = [Path(plan.run_dir).resolve() / name for name in (MANIFEST, CASES)] if plan.run_dir else []
    for path in map(Path, plan.out):
        if path.resolve() in own:
            yield f"--out {path} would overwrite a file of the run itself."
        yield from check_output(path)
