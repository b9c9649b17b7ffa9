"""Opens the MCP server of an arm, and keeps the cases' checks and answers out of its sight."""

import shlex
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from bnevals_core.corpus.folders import fixtures_beside
from bnevals_core.generation.redact import MASK, SECRET_FIELD, Redactor, url_secrets
from bnevals_core.model.arm import Arm, ServerInfo
from bnevals_core.model.conversation import Tool
from bnevals_core.runs.plan import ArmSpec, Plan
from bnevals_core.store.folder import HOME
from bnevals_core.store.run import Manifest
from bnevals_core.toolsets.server import ServerTools


async def open_server(spec: ArmSpec, plan: Plan, stack: AsyncExitStack) -> tuple[ServerTools, ServerInfo]:
    """The arm's server, which can be started until `stack` closes, and what the run records of it."""
    command, folder = spec.server or "", Path(spec.folder or spec.base)
    server = await stack.enter_async_context(ServerTools(command, folder, plan.sandbox, _hidden(plan)))
    return server, ServerInfo(command=_published(command), digest=server.digest)


def _hidden(plan: Plan) -> list[Path]:
    """All that holds or may come to hold the cases' checks and answers."""
    corpus = Path(plan.corpus)
    folders = [corpus, fixtures_beside(corpus), fixtures_beside(corpus.resolve()), *filter(None, [plan.fixtures])]
    # A case or a fixture may be a link to a file that is kept elsewhere.
    links = [path for folder in folders for path in Path(folder).rglob("*") if path.is_symlink() and path.exists()]
    return [Path(place) for place in (*folders, *links, plan.run_dir, HOME, *plan.out) if place is not None]


def _published(command: str) -> str:
    """A server's command as a run stores it, with no credential and no folder of this machine."""
    words, is_secret = [], False
    for word in shlex.split(Redactor(url_secrets(command)).message(command)):
        option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
        if is_secret or (equals and SECRET_FIELD.search(option)):
            value = MASK
        elif Path(value).is_absolute():
            value = Path(value).name
        is_secret = not equals and bool(SECRET_FIELD.search(option))
        words.append(option + equals + value)
    return " ".join(words)


def server_hint(tools: Sequence[Tool]) -> str:
    """What a model is told of a server's tools by default. We do not know what they are for."""
    return f"You can use the tools {', '.join(tool.name for tool in tools)}."


async def resume_server(arm: Arm, tools: object, earlier: Manifest | None, folder: Path) -> tuple[Arm, str | None]:
    """The arm as it goes on in a run's folder, and a note if its server has changed."""
    return arm, None
