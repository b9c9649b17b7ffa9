"""Opens the MCP server of an arm, and decides whether a run's stored answers still hold for it."""

import asyncio
import json
import os
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path

from bnevals_core.generation.prompt import checking_hint
from bnevals_core.generation.redact import MASK, SECRET_FIELD, Redactor, url_secrets
from bnevals_core.isolation.backend import Backend, Launch
from bnevals_core.model.arm import Arm, ServerInfo
from bnevals_core.model.conversation import ToolResult
from bnevals_core.model.result import Key
from bnevals_core.runs.answer_files import answer_files, fixture_folders
from bnevals_core.runs.plan import ArmSpec, Plan
from bnevals_core.store.folder import HOME, JOURNAL, read_setup
from bnevals_core.store.lines import DAMAGE, ToolsLine, parse_line
from bnevals_core.store.run import Manifest
from bnevals_core.support.errors import RefusedError
from bnevals_core.support.files import digest, to_json
from bnevals_core.support.text import listed
from bnevals_core.toolsets.command import Command, project_of
from bnevals_core.toolsets.engine import answer_calls
from bnevals_core.toolsets.left_out import is_too_broad
from bnevals_core.toolsets.server import ServerTools
from bnevals_core.toolsets.session import STDERR_SHOWN, StartError, backend_for
from bnevals_core.toolsets.view import View, split_option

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
    files = {name: found[:_DIGEST_KEPT] for name, found in files.items() if not name.lower().endswith(".log")}
    left_out = [*(["all of its folder but the script"] if is_too_broad(command.folder) else []), *view.left_out()]
    info = ServerInfo(command=_published(spec.server or ""), digest=digest(files), files=files, left_out=left_out)
    return backend, launch, info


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
    """The arm as it goes on in a run's folder, and a note if its server has changed.

    A model meets a server only through its replies. So the stored answers hold, whatever files have changed, if the
    server still gives every stored reply. The arm then keeps the identity under which they are stored.
    """
    was = next((old for old in earlier.arms if old.name == arm.name), None) if earlier else None
    if not (was and was.server and arm.server and isinstance(tools, ServerTools)):
        return arm, None
    old, new = was.server, arm.server
    kept = arm.model_copy(
        update={"server": new.model_copy(update={"stored_as": old.identity}), "hint": _hint(arm, was)}
    )
    names = sorted(name for name in old.files.keys() | new.files.keys() if old.files.get(name) != new.files.get(name))
    # Release 0.2.0 did not store a digest for each file.
    changed = f"{listed(names)} changed" if old.files else "its server's files cannot be compared with the stored ones"
    if (was.preamble, was.tools) != (arm.preamble, arm.tools):
        return _apart(arm, old), changed if names and old.files else None
    if not names:
        return kept, None
    if await _gives_the_same(tools, arm, await asyncio.to_thread(_conversations, folder, arm.name)):
        return kept, f"{changed}, but the server gives the same replies, so the answers are kept"
    return _apart(arm, old), f"{changed} and the server gives other replies, so the arm is asked again"


def _hint(arm: Arm, was: Arm) -> str | None:
    """A folder that 0.2.0 began keeps the sentence of that release, unless the arm now has one of its own."""
    return was.hint if arm.hint is None and was.hint == checking_hint(was.tool_names) else arm.hint


def _apart(arm: Arm, old: ServerInfo) -> Arm:
    """The arm, under another identity than the stored one, even if its server has returned to the files of that."""
    if not (arm.server and arm.server.identity == old.identity and arm.server.files != old.files):
        return arm
    fresh = old.identity | {"digest": digest([old.identity, old.digest])}
    return arm.model_copy(update={"server": arm.server.model_copy(update={"stored_as": fresh})})


def _conversations(folder: Path, arm: str) -> list[_Conversation]:
    """The distinct conversations with an arm's server. Of a sample outside the table, the last counts."""
    table = {question.key: question.request for question in read_setup(folder).all_questions() if question.arm == arm}
    found: dict[Key, tuple[str, list[Sequence[ToolResult]]]] = {}
    with suppress(FileNotFoundError), (folder / JOURNAL).open("rb") as file:
        for text in file:
            with suppress(*DAMAGE):
                data = json.loads(text)
                key, request = Key(*(data[name] for name in Key._fields)), data["request"]
                if key.arm != arm or table.get(key, request) != request:
                    continue
                if key not in found or found[key][0] != request:
                    found[key] = request, []
                if isinstance(line := parse_line(text, folder / JOURNAL)[1], ToolsLine):
                    found[key][1][line.index :] = [line.results]
    return list({to_json([_said(results) for results in turns]): turns for _, turns in found.values()}.values())


def _said(results: Sequence[ToolResult]) -> list[object]:
    return [[result.call.name, result.call.arguments, result.text, result.is_error] for result in results]


async def _gives_the_same(server: ServerTools, arm: Arm, conversations: list[_Conversation]) -> bool:
    differences: list[Sequence[ToolResult]] = []

    async def replay() -> None:
        while conversations and not differences:
            async with server.session() as session:
                for stored in conversations.pop():
                    try:
                        fresh = await answer_calls([result.call for result in stored], arm.tool_names, session.call)
                    except StartError as error:
                        raise RefusedError(f"The arm {arm.name}: its server cannot start. {error}") from error
                    if _said(fresh) != _said(stored):
                        differences.append(stored)
                        return

    await asyncio.gather(*(replay() for _ in range(_REPLAYS_AT_ONCE)))
    return not differences
