"""Opens the MCP server of an arm, and decides whether a run's stored answers still hold for it."""

import asyncio
import os
import shlex
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

from bnevals_core.generation.prompt import checking_hint
from bnevals_core.generation.redact import MASK, SECRET_FIELD, Redactor, url_secrets
from bnevals_core.isolation.backend import Backend, Launch
from bnevals_core.model.arm import Arm, ServerInfo
from bnevals_core.model.conversation import ToolResult
from bnevals_core.runs.answer_files import answer_files, fixture_folders
from bnevals_core.runs.plan import ArmSpec, Plan
from bnevals_core.store.folder import HOME, JOURNAL, read_setup
from bnevals_core.store.journal import read_journal
from bnevals_core.store.run import Manifest
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import digest, to_json
from bnevals_core.support.text import listed
from bnevals_core.toolsets.command import Command, project_of
from bnevals_core.toolsets.engine import answer_calls
from bnevals_core.toolsets.server import ServerTools
from bnevals_core.toolsets.session import STDERR_SHOWN, StartError, backend_for
from bnevals_core.toolsets.view import View, split_option

_LOG = ".log"
_SETTINGS = "(the command or env)"
_DIGEST_KEPT = 16
_REPLAYS_AT_ONCE = 4

_Conversation = Sequence[Sequence[ToolResult]]
"""The results of each turn's calls."""


async def open_server(spec: ArmSpec, plan: Plan, stack: AsyncExitStack) -> tuple[ServerTools, ServerInfo]:
    """The arm's server, which can be started until `stack` closes, and what the run records of it."""
    stage = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bn-evals-server-")))
    name = f"The server `{spec.server}`"
    try:
        backend, launch, info = await asyncio.to_thread(_prepare, spec, plan, stage)
    except (ValueError, OSError) as error:
        raise RefusedError(f"{name} cannot start: {error}") from error
    try:
        server = await ServerTools.listed(backend, launch)
    except StartError as error:
        left_out = f"Kept from it, unless `fixtures` names it: {listed(info.left_out, 20)}" if info.left_out else ""
        lines = [f"{name} cannot start. {error}", left_out, error.stderr.strip()[-STDERR_SHOWN:]]
        raise RefusedError("\n".join(filter(None, lines))) from error
    if not server.tools:
        raise RefusedError(f"{name} lists no tools.")
    return server, info


def _prepare(spec: ArmSpec, plan: Plan, stage: Path) -> tuple[Backend, Launch, ServerInfo]:
    command = _command(spec)
    backend = backend_for(plan.sandbox, command.sandbox_needed())
    # What this command writes is left out, or it would stop the next one from resuming.
    view = View(command.folder, stage, [Path(path).resolve() for path in (plan.run_dir or HOME, *plan.out)])
    launch = command.launch(backend.name, view)
    for folder in filter(Path.is_dir, [Path(plan.corpus).resolve(), *fixture_folders(plan)]):
        view.cover(folder)
    view.finish()
    if problems := [*_shown_answers(view, plan), *_missing_paths(command, view)]:
        raise RefusedError(*problems)
    words, settings = [Path(launch.command[0]).name, *launch.command[1:]], dict(launch.environment) | {"PATH": ""}
    files = {_SETTINGS: digest([words, settings]), **view.digests()}
    files = {name: found[:_DIGEST_KEPT] for name, found in files.items()}
    # Shards whose logs differ can still be merged.
    whole = digest({name: found for name, found in files.items() if not name.endswith(_LOG)})
    published = _published(spec.server or "")
    return backend, launch, ServerInfo(command=published, digest=whole, files=files, left_out=view.left_out())


def _command(spec: ArmSpec) -> Command:
    if not (words := shlex.split(spec.server or "")):
        raise ValueError("the command is empty.")
    for path in filter(None, [spec.folder, *spec.mounts]):
        if not Path(path).is_dir():
            raise ValueError(f"{path} is not a folder.")
    if missing := [str(path) for path in spec.fixtures if not Path(path).exists()]:
        raise ValueError(f"there is no {listed(missing)}.")
    mounts, fixtures = ([Path(path).resolve() for path in paths] for paths in (spec.mounts, spec.fixtures))
    starts = [Path(path).resolve() for path in (spec.folder, spec.base) if path is not None]
    command = Command(words, starts[0], environment=spec.env, mounts=mounts, fixtures=fixtures, starts=starts)
    script = None if spec.folder else command.script()
    return replace(command, folder=project_of(script)) if script else command


def _shown_answers(view: View, plan: Plan) -> Iterator[str]:
    found = dict(answer_files(view.files(), plan))
    if found:
        one_of_each = {kind: os.path.relpath(path) for path, kind in reversed(found.items())}
        examples = ", ".join(f"{path} ({kind})" for kind, path in reversed(one_of_each.items()))
        more = f" and {len(found) - len(one_of_each)} more" if len(found) > len(one_of_each) else ""
        yield (
            f"its server could read {examples}{more}, and give the answers away. Put the server in a folder that "
            "holds none of these, and name that with `folder`. Name what else it needs with `mounts`."
        )


def _missing_paths(command: Command, view: View) -> Iterator[str]:
    """A server that lacks its data may still answer, and its arm would then measure nothing."""
    for word in (*command.words[1:], *(value for value in command.environment.values() if "/" in value)):
        if (path := command.path_named(word)) and view.lacks(path.resolve()):
            value = split_option(word)[1]
            yield f"its server is given {value}, which it would not see. Name that in `fixtures`, or change `folder`."


def _published(command: str) -> str:
    """A server's command as a run stores it, with no credential and no folder of this machine."""
    words, is_secret = [], False
    for word in shlex.split(Redactor(url_secrets(command)).message(command)):
        option, value = split_option(word)
        if is_secret or (option.endswith("=") and SECRET_FIELD.search(option[:-1])):
            value = MASK
        elif Path(value).is_absolute():
            value = Path(value).name
        is_secret = not option.endswith("=") and bool(SECRET_FIELD.search(option))
        words.append(option + value)
    return " ".join(words)


async def resume_server(arm: Arm, tools: object, earlier: Manifest | None, folder: Path) -> tuple[Arm, str | None]:
    """The arm under an identity whose stored replies its server still gives, and a note if files have changed.

    A model meets a server only through its replies. So once a file has changed, the stored calls are made again, and
    the answers hold if every reply is the same.
    """
    was = next((old for old in earlier.arms if old.name == arm.name), None) if earlier else None
    if not (was and was.server and arm.server and isinstance(tools, ServerTools)):
        return arm, None
    old, new = was.server, arm.server
    names = sorted(name for name in old.files.keys() | new.files.keys() if old.files.get(name) != new.files.get(name))
    only_logs = all(name.endswith(_LOG) for name in names)
    stored = await asyncio.to_thread(_conversations, folder, arm.name, old.identity["digest"]) if names else {}
    # The folder may have had today's files before, and hold replies under their identity that other files gave.
    spare = (new.identity | {"digest": digest([new.digest, number])} for number in count())
    for identity in chain([old.identity, new.identity], spare):
        other = await _first_other(tools, was, stored.get(identity["digest"], []))
        if not other or (only_logs and await _varies(tools, was, other)):
            break

    is_kept = identity == old.identity
    arm = arm.model_copy(update={"server": new.model_copy(update={"stored_as": identity})})
    # Release 0.2.0 had another default sentence, and stored no digest for each file.
    is_as_asked = is_kept and (arm.preamble, arm.tools) == (was.preamble, was.tools)
    if is_as_asked and arm.hint is None and was.hint == checking_hint(was.tool_names):
        arm = arm.model_copy(update={"hint": was.hint})
    changed = f"{listed(names)} changed" if old.files else "its files may have changed"
    note = f"{changed}, and its server gives {'the same' if is_kept else 'other'} replies"
    return arm, None if is_kept and only_logs else note


def _conversations(folder: Path, arm: str, current: str) -> dict[str, list[_Conversation]]:
    """An arm's distinct conversations, in the table or not, by the digest under which they are stored."""
    table, (history, _) = read_setup(folder).all_questions(), read_journal(folder / JOURNAL)
    requests = {question.key: question.request for question in table}
    found = defaultdict[str, dict[str, _Conversation]](dict)
    for question in (*table, *history.other_questions(table)):
        exchanges = history.log(question).exchanges if question.arm == arm else ()
        if turns := [exchange.results for exchange in exchanges if exchange.results]:
            # A reply of 0.2.0 names no server. It is taken for the current one's, unless it has been replaced.
            is_replaced = requests.get(question.key, question.request) != question.request
            found[turns[0][0].server or ("" if is_replaced else current)][_said(turns)] = turns
    return {server: list(distinct.values()) for server, distinct in found.items()}


def _said(turns: _Conversation) -> str:
    return to_json([[[one.call.name, one.call.arguments, one.text, one.is_error] for one in turn] for turn in turns])


async def _varies(server: ServerTools, arm: Arm, fresh: _Conversation) -> bool:
    """Whether replies differ by themselves, as when they hold the time. That says nothing of a log."""
    await asyncio.sleep(1)
    return bool(await _first_other(server, arm, [fresh]))


async def _first_other(server: ServerTools, arm: Arm, conversations: Sequence[_Conversation]) -> _Conversation | None:
    """Today's replies in the first conversation where they differ."""
    waiting, others = iter(conversations), list[_Conversation]()

    async def replay() -> None:
        while not others and (stored := next(waiting, None)):
            async with server.session() as session:
                calls = ([result.call for result in turn] for turn in stored)
                fresh = [await answer_calls(turn, arm.tool_names, session.call) for turn in calls]
            if _said(fresh) != _said(stored):
                others.append(fresh)

    try:
        await asyncio.gather(*(replay() for _ in range(_REPLAYS_AT_ONCE)))
    except StartError as error:
        raise RefusedError(f"The arm {arm.name}: its server cannot start. {error}") from error
    return others[0] if others else None
