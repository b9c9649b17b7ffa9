"""Plays recorded turns, tool calls included, as if a model were giving them."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bnevals_core import (
    Conversation,
    FinalError,
    ModelInfo,
    ModelUnavailableError,
    Provider,
    ProviderOptions,
    Tool,
    Turn,
    UserMessage,
    hookimpl,
)


class ReplayOptions(ProviderOptions):
    folder: str | None = None
    """Where `replay:NAME` finds NAME.jsonl. Without it, NAME is a file's path, or else is looked for in recordings/."""


class Recording(BaseModel):
    """One line of the file: the turns of one sample of one case, in one arm."""

    model_config = ConfigDict(defer_build=True)

    id: str
    arm: str
    sample: int = Field(default=0, ge=0)
    turns: list[Turn] = Field(min_length=1)
    prompt_digest: str | None = None
    """The SHA-256 of the first message that the turns answer, in hex."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, line: Any) -> Any:
        """A recording of 0.1.0 says only whether there were tools."""
        if isinstance(line, dict) and "arm" not in line and isinstance(line.get("tools"), bool):
            return {name: line[name] for name in line.keys() - {"tools"}} | {
                "arm": "tools" if line["tools"] else "plain"
            }
        return line


class Replay(Provider):
    name = "replay"
    Options = ReplayOptions
    options: ReplayOptions
    private_options = frozenset({"folder"})
    is_recording = True

    async def preflight(self) -> ModelInfo:
        usual = ReplayOptions()
        names = [
            name
            for name in ("temperature", "seed", "max_tokens")
            if getattr(self.options, name) != getattr(usual, name)
        ]
        if names:
            flags = " and ".join(map(self.setting, names))
            raise ModelUnavailableError(f"A recording is played as it is, so leave out {flags}.")
        note = self._path.with_suffix(".txt")
        return ModelInfo(
            supports_tools=any(arm != "plain" for _, arm, _ in self._recordings),
            digest=hashlib.sha256(self._text.encode("utf-8")).hexdigest(),
            details={"note": _read_text(note).strip()} if note != self._path and note.is_file() else {},
        )

    async def complete(self, conversation: Conversation, tools: Sequence[Tool]) -> Turn:
        by_digest = self._recordings.get((conversation.case_id, conversation.arm, conversation.sample), {})
        prompt = conversation.messages[0]
        asked = hashlib.sha256(prompt.text.encode("utf-8")).hexdigest() if isinstance(prompt, UserMessage) else None
        turns = by_digest.get(asked) or by_digest.get(None, [])
        if by_digest and not turns:
            raise FinalError(
                f"{self._path.name} answers another prompt than the case {conversation.case_id!r} now has in the arm "
                f"{conversation.arm!r}. Record sample {conversation.sample} again.",
                doubtful=False,
            )
        played = sum(isinstance(message, Turn) for message in conversation.messages)
        if played >= len(turns):
            raise FinalError(
                f"{self._path.name} has no turn {played + 1} for the case {conversation.case_id!r}, "
                f"sample {conversation.sample}, in the arm {conversation.arm!r}.",
                doubtful=False,
            )
        return turns[played]

    @property
    def _path(self) -> Path:
        named = Path(
            "recordings" if self.options.folder is None else self.options.folder, f"{self.model}.jsonl"
        ).expanduser()
        given = Path(self.model).expanduser()
        return named if self.options.folder is not None or (named.is_file() and not given.is_file()) else given

    @cached_property
    def _text(self) -> str:
        return _read_text(self._path)

    @cached_property
    def _recordings(self) -> dict[tuple[str, str, int], dict[str | None, list[Turn]]]:
        """The turns by case, arm and sample, and then by the digest of the prompt that they answer."""
        found: dict[tuple[str, str, int], dict[str | None, list[Turn]]] = {}
        # Not splitlines(), which also cuts at U+2028 inside a JSON string.
        for number, line in enumerate(self._text.split("\n"), 1):
            if line.strip():
                recording = _read(line, f"{self._path}, line {number}")
                by_digest = found.setdefault((recording.id, recording.arm, recording.sample), {})
                if recording.prompt_digest in by_digest:
                    raise ModelUnavailableError(f"{self._path}, line {number}: repeats an id, arm and sample.")
                by_digest[recording.prompt_digest] = recording.turns
        if not found:
            raise ModelUnavailableError(f"The recording {self._path} is empty.")
        return found


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ModelUnavailableError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ModelUnavailableError(f"{path} is not UTF-8. Save it as UTF-8.") from None


def _read(line: str, place: str) -> Recording:
    try:
        # A misspelt "text" would otherwise play as an empty answer, and be scored as one.
        return Recording.model_validate(json.loads(line), extra="forbid")
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'the line'}: {fault['msg']}" for fault in error.errors())
        raise ModelUnavailableError(f"{place}: {'; '.join(faults)}.") from None
    except (ValueError, RecursionError) as error:
        raise ModelUnavailableError(f"{place}: not one JSON object in UTF-8 on one line ({error}).") from None


@hookimpl
def bnevals_providers() -> list[type[Provider]]:
    return [Replay]
