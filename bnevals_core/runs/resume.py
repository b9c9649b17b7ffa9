"""Which folder a run goes into, and what it keeps of the run that the folder holds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bnevals_core.generation.loop import Ask, CallTools, next_step
from bnevals_core.model.arm import REFERENCE, Arm
from bnevals_core.model.identity import EngineInfo
from bnevals_core.runs.controls import controls_last
from bnevals_core.runs.models import LiveModel
from bnevals_core.runs.plan import Plan
from bnevals_core.runs.scorer_info import changes_since
from bnevals_core.store import folder as folders
from bnevals_core.store.journal import read_journal
from bnevals_core.store.lines import SampleLog
from bnevals_core.store.questions import Setup, model_key
from bnevals_core.store.run import Manifest, ModelEntry
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import digest
from bnevals_core.support.text import listed


def place(plan: Plan, models: list[LiveModel], engine: EngineInfo | None) -> tuple[Path, Manifest | None]:
    """The run's folder, and the manifest that it already holds. Raises `RefusedError` if it cannot be added to."""
    folder = Path(plan.run_dir) if plan.run_dir else _default_folder(plan, models, engine)
    earlier = folders.existing_manifest(folder)
    folders.refuse_if_signed(folder)
    if earlier and engine and earlier.engine.digest != engine.digest and not _is_upgrade(earlier.engine, engine):
        advice = "Use that --engine, another --run-dir, or `bn-evals rescore`."
        raise RefusedError(
            f"{folder} was scored with the engine {_name(earlier.engine)}, not {_name(engine)}, "
            f"and one table never mixes two. {advice}"
        )
    return folder, earlier


def _default_folder(plan: Plan, models: list[LiveModel], engine: EngineInfo | None) -> Path:
    """This command's last run if that is unfinished, else a new one. A limit raised to go on does not count."""
    keys = sorted(model_key(model.entry) for model in models)
    arms = [arm.name for arm in plan.arm_specs]
    asked = [str(Path(plan.corpus).resolve()), plan.tiers, plan.cases, plan.shard, arms, plan.samples]
    asked += [plan.kind] if plan.kind else []

    def tag(of: EngineInfo | None) -> str:
        return digest([keys, of and of.digest, asked])[:8]

    def is_ours(folder: Path, its_tag: str) -> bool:
        if engine and its_tag != tag(engine) and not folders.is_finished(folder):
            with suppress(RefusedError):
                was = folders.read_manifest(folder).engine
                return _is_upgrade(was, engine) and its_tag == tag(was)
        return its_tag == tag(engine)

    # A gate judges the model as it is now, and the one behind a name may have changed since the last run.
    last = None if plan.has_gate else next((it for it, its in folders.newest_first() if is_ours(it, its)), None)
    return last if last and not folders.is_finished(last) else folders.next_folder(tag(engine))


def _is_upgrade(was: EngineInfo, engine: EngineInfo) -> bool:
    """An earlier release's bundled engine is gone, so nobody can be told to use that."""
    return was.name == engine.name == "bundled" and was.digest != engine.digest


def _name(engine: EngineInfo) -> str:
    return f"{engine.name} {engine.version} ({engine.digest[:12]})"


def joined_models(models: list[LiveModel], earlier: Manifest | None) -> list[ModelEntry]:
    """The folder's models and the command's. One with the same label or the same settings takes the other's place."""
    table = list(earlier.models) if earlier else []
    labels = {model.label for model in models}
    for model in models:
        same = [at for at, old in enumerate(table) if _has_settings(model, old)]
        if same:
            model.entry = model.entry.model_copy(update={"options": table[same[0]].options})
        places = [at for at, old in enumerate(table) if old.label == model.label]
        if places := places or [at for at in same if table[at].label not in labels]:
            table[places[0]] = model.entry
        else:
            table.append(model.entry)
    return table


def _has_settings(model: LiveModel, old: ModelEntry) -> bool:
    """An option that the provider has gained since, and that is at its default, changes no request."""
    fields = type(model.provider.options).model_fields
    options = {
        name: value
        for name, value in model.entry.options.items()
        if name in old.options or name not in fields or value != fields[name].get_default(call_default_factory=True)
    }
    return model_key(model.entry.model_copy(update={"options": options})) == model_key(old)


def joined_arms(arms: list[Arm], earlier: Manifest | None, engine: EngineInfo) -> list[Arm]:
    """The folder's arms and the command's. The baseline stays, unless the command names several and so one itself."""
    if not earlier:
        return controls_last(arms)
    table = {arm.name: _carried(arm, earlier.engine, engine) for arm in earlier.arms}
    for arm in arms:
        old = table.get(arm.name)
        if not (old and old.engine and _is_upgrade(old.engine, engine) and _is_same_choice(old, arm)):
            table[arm.name] = arm
    named = [arm.name for arm in arms if not arm.is_control] or [arm.name for arm in arms]
    return controls_last(sorted(table.values(), key=lambda arm: len(named) < 2 or arm.name != named[0]))


def _carried(arm: Arm, was: EngineInfo, engine: EngineInfo) -> Arm:
    """A stored arm, still naming the engine that made it once the run is scored with another."""
    if not arm.is_from_engine or arm.engine or was.digest == engine.digest:
        return arm
    return arm.model_copy(update={"engine": was})


def _is_same_choice(old: Arm, new: Arm) -> bool:
    """Whether two arms differ only in the engine's words."""
    is_same = (old.preamble, old.tool_names, old.hint) == (new.preamble, new.tool_names, new.hint)
    return old.name == REFERENCE or (is_same and not new.server)


def is_unanswered(log: SampleLog, arm: Arm, manifest: Manifest) -> bool:
    """Whether the model has more to say."""
    return isinstance(next_step(log.exchanges, arm.tool_names, manifest.max_tool_rounds), Ask | CallTools)


def with_mixed_arms_marked(setup: Setup, folder: Path, labels: set[str], names: set[str]) -> Setup:
    """`setup`, saying so of each arm that an earlier engine began and that these models will go on with."""
    manifest = setup.manifest
    begun = {arm.name: arm for arm in manifest.arms if arm.engine and arm.tools and arm.name in names}
    if not begun:
        return setup
    history, _ = read_journal(folder / folders.JOURNAL)
    mixed = {
        question.arm
        for question in setup.all_questions()
        if question.model in labels
        and question.arm in begun
        and is_unanswered(history.log(question), begun[question.arm], manifest)
    }
    arms = [a.model_copy(update={"continued_by": manifest.engine}) if a.name in mixed else a for a in manifest.arms]
    return replace(setup, manifest=manifest.model_copy(update={"arms": arms}))


def with_versions_of_agents(setup: Setup, folder: Path) -> Setup:
    """`setup`, naming for each agent the versions that have answered, and its present one if that has more to answer.

    An agent may update itself daily, so a run that began again with each version might never end.
    """
    manifest = setup.manifest
    if not any(model.agent for model in manifest.models):
        return setup
    history, _ = read_journal(folder / folders.JOURNAL)

    def marked(model: ModelEntry) -> ModelEntry:
        if not model.agent:
            return model
        versions: set[str | None] = set()
        for question in setup.questions(model):
            log = history.log(question)
            is_open = is_unanswered(log, manifest.arm(question.arm), manifest)
            versions.update(model.agent.split(", ") if is_open else (exchange.agent for exchange in log.exchanges))
        return model.model_copy(update={"agent": ", ".join(sorted(filter(None, versions))) or model.agent})

    return replace(setup, manifest=manifest.model_copy(update={"models": list(map(marked, manifest.models))}))


def changes(earlier: Manifest, manifest: Manifest) -> Iterator[tuple[str, str]]:
    """Each limit, model, arm or scorer of the folder that is not what it was, and what follows from that."""
    sizes = {
        "--samples": (earlier.samples, manifest.samples),
        "--max-tool-rounds": (earlier.max_tool_rounds, manifest.max_tool_rounds),
        "cases": (len(earlier.asked_ids), len(manifest.asked_ids)),
    }
    for name, (before, now) in sizes.items():
        if now < before:
            yield name, f"down from {before} to {now}, for the whole table. The journal keeps the other answers"
    if manifest.scorer and (changed := changes_since(earlier.scorer, manifest.scorer)):
        what = listed(changed) if earlier.version == manifest.version else "the release"
        yield "scorer", f"{what} changed, so stored replies are scored again and the figures may move"
    for model in manifest.models:
        for old in earlier.models:
            is_same = model_key(old) == model_key(model)
            if is_same and old.digest and model.digest and old.digest != model.digest:
                yield model.label, "its digest has changed, so answers from the earlier one are not used"
            elif is_same and model.agent not in (None, old.agent):
                yield model.label, f"its agent was updated. Stored answers are kept, and reports name {model.agent}"
            elif old.label == model.label and not is_same:
                yield model.label, "its options or its server have changed, so answers given before are not used"
    arms = {arm.name: arm for arm in earlier.arms}
    by_note: dict[str, list[str]] = {}
    for arm in manifest.arms:
        if arm.name in arms and (note := _change(arms[arm.name], arm)):
            by_note.setdefault(note, []).append(arm.name)
    for note, names in by_note.items():
        yield f"arm {', '.join(names)}", note


def _change(was: Arm, arm: Arm) -> str | None:
    if arm.engine and arm.continued_by:
        engines = f"{_name(arm.engine)} and {_name(arm.continued_by)}"
        return f"its answers mix the tools of two engines, {engines}. Reports say so"
    if arm.engine:
        return f"it stays as the engine {_name(arm.engine)} made it, and is scored with today's"
    if changed := [name for name, part in _asked_with(arm).items() if part != _asked_with(was)[name]]:
        return f"its {' and '.join(changed)} changed, so answers given before are not used"
    if was.framework_version != arm.framework_version:
        versions = f"was {was.framework_version} and is {arm.framework_version}"
        return f"{arm.framework.title} {versions}, so stored replies are scored again"
    return None


def _asked_with(arm: Arm) -> dict[str, object]:
    """Each part of an arm that a model sees, by the word for it."""
    framework = arm.framework
    return {
        "docs or instructions": arm.preamble,
        "tools": arm.tools,
        "hint": arm.hint,
        "server": arm.server and arm.server.identity,
        "framework": (framework.title, framework.imports, framework.mount_line, bool(framework.jsx_source)),
    }
