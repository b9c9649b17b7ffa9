"""Builds a plan's arms: the built-in ones, docs files, subsets of tools and MCP servers."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bnevals_core.model.arm import CHECKERS, CONTROLS, PLAIN, REFERENCE, TOOLS, Arm
from bnevals_core.model.conversation import Tool
from bnevals_core.model.framework import BASENATIVE, FRAMEWORKS
from bnevals_core.runs.plan import ArmSpec, Plan
from bnevals_core.runs.server_arms import open_server
from bnevals_core.support.errors import EngineError, RefusedError
from bnevals_core.support.strict_json import decoded
from bnevals_core.support.text import excerpt, listed
from bnevals_core.toolsets.engine import REFERENCE_TOOL, Call, EngineTools
from bnevals_core.toolsets.server import ServerTools

BUILT_IN = (PLAIN, TOOLS, CHECKERS, REFERENCE, *CONTROLS)
_LARGEST_FILE = 4 * 2**20


@dataclass(frozen=True)
class LiveArm:
    """An arm, and what answers its calls."""

    arm: Arm
    tools: EngineTools | ServerTools

    @asynccontextmanager
    async def session(self) -> AsyncIterator[Call]:
        """What runs one conversation's calls. No other conversation sees the state that they leave."""
        if isinstance(self.tools, EngineTools):
            yield self.tools.call
        else:
            async with self.tools.session() as session:
                yield session.call


def read_text(path: Path) -> str:
    """A config or docs file. Raises `RefusedError`."""
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
        if len(data) > _LARGEST_FILE:
            raise RefusedError("is too large: it may hold 4 MiB.")
        return re.sub(r"\r\n?", "\n", decoded(data))
    except OSError as error:
        raise RefusedError(f"{path}: cannot be read ({error.strerror}).") from None
    except RefusedError as error:
        raise RefusedError(f"{path}: {error}") from None


async def built_in_arm(name: str, engine: EngineTools) -> Arm:
    """One of `BUILT_IN`, as this engine makes it."""
    if name == PLAIN:
        return Arm(name=name)
    if name in CONTROLS:
        return Arm(name=name, framework=FRAMEWORKS[name])
    if name == REFERENCE:
        return Arm(name=name, preamble=_preamble(await engine.reference()))
    tools = await asyncio.to_thread(engine.listing)
    return Arm(name=name, tools=[tool for tool in tools if name == TOOLS or tool.name != REFERENCE_TOOL])


async def open_arms(plan: Plan, engine: EngineTools, stack: AsyncExitStack, problems: list[str]) -> list[LiveArm]:
    """The plan's arms, less those that add to `problems`. Their servers can be started until `stack` closes."""
    specs, arms = plan.arm_specs, []
    problems += [f"The arm {name} is named twice." for name, n in Counter(s.name for s in specs).items() if n > 1]
    for spec in specs:
        try:
            arms.append(await _open(spec, plan, engine, stack))
        except EngineError as error:
            problems.append(f"{error} So there is no lift to measure. Check --engine, or add --no-mcp-delta.")
        except RefusedError as error:
            problems += [f"The arm {excerpt(spec.name, 60)}: {problem}" for problem in error.problems]
    return arms


async def _open(spec: ArmSpec, plan: Plan, engine: EngineTools, stack: AsyncExitStack) -> LiveArm:
    given = {name for name, field in ArmSpec.model_fields.items() if getattr(spec, name) not in (field.default, [])}
    given.discard("name")
    if spec.name in BUILT_IN:
        if given:
            raise RefusedError("is built in, and means the same in every run. Give yours another name.")
        return LiveArm(await built_in_arm(spec.name, engine), engine)
    _refuse_idle_fields(spec, given)
    docs = "" if spec.docs is None else read_text(Path(spec.docs))
    if spec.docs is not None and not docs.strip():
        raise RefusedError(f"{spec.docs}: is empty.")
    arm = Arm(name=spec.name, framework=spec.framework or BASENATIVE, preamble=_preamble(docs), hint=spec.hint)
    if spec.server is None:
        tools = _picked(await asyncio.to_thread(engine.listing), spec.tools) if spec.tools else []
        return LiveArm(arm.model_copy(update={"tools": tools}), engine)
    server, info = await open_server(spec, plan, stack)
    served = {"preamble": _preamble(server.instructions, docs), "tools": _picked(server.tools, spec.tools)}
    return LiveArm(arm.model_copy(update=served | {"server": info}), server)


def _refuse_idle_fields(spec: ArmSpec, given: set[str]) -> None:
    """A field that has no effect would pass for a part of the experiment."""
    if given.isdisjoint({"docs", "tools", "server", "framework"}):
        advice = "Give it docs, tools, a server or a framework in the config file."
        raise RefusedError(f"is not one of {', '.join(BUILT_IN)}. {advice}")
    if spec.server is not None:
        return
    if idle := sorted(given & {"folder", "mounts", "fixtures", "env"}):
        raise RefusedError(f"has no server, and so no use for {listed(idle)}.")
    if spec.hint is not None and not spec.tools:
        raise RefusedError("has a hint, but no tools for it to tell of. Put other words in its docs.")
    if spec.tools and spec.is_control:
        raise RefusedError("asks in another framework, and the engine's tools know only BaseNative. Give it a server.")


def _preamble(*parts: str) -> str:
    # No provider can send a lone surrogate, which a server's instructions may hold.
    text = "".join(f"{part.strip()}\n\n" for part in parts if part.strip())
    return text.encode("utf-8", "backslashreplace").decode("utf-8")


def _picked(tools: list[Tool], names: Sequence[str] | None) -> list[Tool]:
    known = [tool.name for tool in tools]
    if unknown := [name for name in names or () if name not in known]:
        raise RefusedError(f"there is no tool called {listed(unknown)}. There are {listed(known, 30)}.")
    return [tool for tool in tools if names is None or tool.name in names]
