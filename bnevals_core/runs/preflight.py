"""Readies a run. Whatever is wrong is listed in one refusal, before anything is spent."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from pathlib import Path

from bnevals_core import __version__
from bnevals_core.corpus.corpus import Corpus, load_corpus
from bnevals_core.corpus.references import failing_references
from bnevals_core.generation.prompt import prompts_for
from bnevals_core.generation.redact import Redactor
from bnevals_core.model.arm import TOOLS, Arm
from bnevals_core.model.conversation import Tool
from bnevals_core.plugins.provider import Provider
from bnevals_core.reports.output import check_output
from bnevals_core.runs.cost import Price, price_for
from bnevals_core.runs.model_checks import check
from bnevals_core.runs.models import LiveModel, redactor_for, resolve
from bnevals_core.runs.plan import Plan
from bnevals_core.scoring.scorer import Scorer
from bnevals_core.store import folder as folders
from bnevals_core.store.questions import Setup, corpus_digest, model_key
from bnevals_core.store.run import Manifest, ModelEntry
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import digest
from bnevals_core.toolsets.engine import EngineTools


@dataclass(frozen=True)
class Ready:
    """A run that can start."""

    plan: Plan
    setup: Setup
    folder: Path
    earlier: Manifest | None
    """What the folder's run had set out to do, if there is one."""
    models: list[LiveModel]
    prices: dict[str, Price | None]
    scorer: Scorer
    redactor: Redactor

    def earlier_digest(self, model: ModelEntry) -> str | None:
        """The digest of the model's weights when the folder last saw it."""
        seen = self.earlier.models if self.earlier else []
        return next((other.digest for other in seen if model_key(other) == model_key(model)), None)


@asynccontextmanager
async def preflight(plan: Plan, scorer: Scorer | None = None, *, offline: bool = False) -> AsyncIterator[Ready]:
    """Check everything, and hold the sandbox and the connections open. `offline` leaves out keys and services."""
    async with AsyncExitStack() as stack:
        yield await _ready(plan, scorer, stack, offline)


async def _ready(plan: Plan, scorer: Scorer | None, stack: AsyncExitStack, offline: bool) -> Ready:
    problems: list[str] = []
    try:
        scorer = scorer or await stack.enter_async_context(
            await asyncio.to_thread(Scorer, plan.sandbox, plan.isolation, plan.engine)
        )
    except RefusedError as error:
        problems += error.problems
    model_problems: list[str] = []
    models = resolve(plan, model_problems)
    for model in models:
        stack.push_async_callback(_close, model.provider)
    redactor = redactor_for(plan, models)
    (corpus, tools), found = await asyncio.gather(
        asyncio.to_thread(_materials, plan, scorer, problems), check([] if offline else models, plan, redactor)
    )
    prices = {model.label: price_for(model, plan) for model in models}
    problems += map(redactor.message, [*model_problems, *found, *_price_problems(plan, models, prices)])
    problems += _output_problems(plan)
    case_ids = _select(corpus, plan, problems) if corpus else []
    folder, earlier = _place(plan, models, scorer, problems)
    if problems or not (scorer and corpus):
        raise RefusedError(*dict.fromkeys(problems))

    cases = {case.id: case for case in corpus}
    data = {case.id: case.model_dump(mode="json", by_alias=True) for case in corpus}
    manifest = Manifest(
        created=earlier.created if earlier else datetime.now(UTC).isoformat(timespec="seconds"),
        version=__version__,
        engine=scorer.engine,
        sandbox=scorer.sandbox,
        models=[model.entry for model in models],
        arms=[Arm(name=name, tools=tools if name == TOOLS else []) for name in plan.arms],
        samples=plan.samples,
        max_tool_rounds=plan.max_tool_rounds,
        corpus_digest=corpus_digest(data),
        case_ids=case_ids,
        shard=plan.shard,
        demonstration=corpus.generated,
    )
    prompts = ((case_id, prompts_for(cases[case_id], manifest.arms, scorer)) for case_id in manifest.asked_ids)
    setup = Setup(manifest, data, await asyncio.to_thread(lambda: dict(prompts)))
    return Ready(plan, setup, folder, earlier, models, prices, scorer, redactor)


async def _close(provider: Provider) -> None:
    # A plugin that cannot close its connections is no reason to lose the results.
    with suppress(Exception):
        await provider.aclose()


def _materials(plan: Plan, scorer: Scorer | None, problems: list[str]) -> tuple[Corpus | None, list[Tool]]:
    """The corpus and the tools. Without a sandbox the corpus is still checked, as far as it can be."""
    corpus, tools = None, []
    try:
        corpus = load_corpus(plan.corpus, plan.fixtures, allow_generated=plan.allow_generated, scorer=scorer)
        problems += failing_references(corpus, scorer) if scorer else []
    except RefusedError as error:
        problems += error.problems
    try:
        tools = EngineTools(scorer.pool).listing() if scorer and plan.mcp_delta else []
    except RefusedError as error:
        problems.append(f"{error} So there is no lift to measure. Check --engine, or add --no-mcp-delta.")
    return corpus, tools


def _select(corpus: Corpus, plan: Plan, problems: list[str]) -> list[str]:
    """The ids that pass the filters. One that matches nothing is a slip, which would quietly shrink the run."""
    by_tier = {tier: {case.id for case in corpus if case.tier == tier.upper()} for tier in plan.tiers}
    by_glob = {
        glob: {case.id for case in corpus if glob == case.id or fnmatchcase(case.id, glob)} for glob in plan.cases
    }
    chosen = {case.id for case in corpus}
    idle = []
    for flag, matches in (("--tier", by_tier), ("--case", by_glob)):
        idle += [f"{flag} {value} matches no case in {plan.corpus}." for value, ids in matches.items() if not ids]
        if matches:
            chosen &= set().union(*matches.values())
    problems += idle or ([] if chosen else ["No case matches both --tier and --case."])
    return [case.id for case in corpus if case.id in chosen]


def _price_problems(plan: Plan, models: list[LiveModel], prices: dict[str, Price | None]) -> list[str]:
    names = {*prices, *(f"{model.entry.provider}:{model.entry.name}" for model in models)}
    problems = [f"--price names {name}, which is not in --models." for name in plan.prices if name not in names]
    for label, price in prices.items():
        if plan.max_cost is not None and price is None:
            problems.append(f"--max-cost cannot be kept: the price of {label} is unknown. Give it with --price.")
    return problems


def _output_problems(plan: Plan) -> list[str]:
    own = [plan.run_dir.resolve() / name for name in (folders.MANIFEST, folders.CASES)] if plan.run_dir else []
    problems = [f"--out {path} would overwrite a file of the run itself." for path in plan.out if path.resolve() in own]
    return problems + [problem for path in plan.out for problem in check_output(path)]


def _place(
    plan: Plan, models: list[LiveModel], scorer: Scorer | None, problems: list[str]
) -> tuple[Path, Manifest | None]:
    """The run's folder, and the manifest that it already holds."""
    folder = plan.run_dir or folders.HOME
    try:
        if not plan.run_dir:
            folder = _default_folder(plan, models, scorer.engine.digest if scorer else "")
        earlier = folders.existing_manifest(folder)
        folders.refuse_if_signed(folder)
    except RefusedError as error:
        problems += error.problems
        return folder, None
    if earlier and scorer and earlier.engine.digest != scorer.engine.digest:
        was, now = (f"{e.name} {e.version} ({e.digest[:12]})" for e in (earlier.engine, scorer.engine))
        advice = "Use that --engine, another --run-dir, or `bn-evals rescore`."
        problems.append(
            f"{folder} was scored with the engine {was}, not {now}, and one table never mixes two. {advice}"
        )
    return folder, earlier


def _default_folder(plan: Plan, models: list[LiveModel], engine: str) -> Path:
    """This command's last run if that is unfinished, else a new one. A limit raised to go on does not count."""
    keys = sorted(model_key(model.entry) for model in models)
    asked = [str(plan.corpus.resolve()), plan.tiers, plan.cases, plan.shard, plan.arms, plan.samples]
    tag = digest([keys, engine, asked])[:8]
    last = folders.latest_folder(tag)
    return last if last and not folders.is_finished(last) else folders.next_folder(tag)
