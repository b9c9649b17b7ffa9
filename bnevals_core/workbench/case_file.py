"""A case's file and its fixture, as parts that the page edits one at a time.

A part is "answer", "file", "data", a field such as "prompt" or "steps", or a variant's, such as "hidden.0.data".
Each change says what its part was. If the file says something else by now, another editor has been there, and nothing
is written.
"""

import json
import os
import re
import stat
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import model_validator
from ruamel.yaml.error import YAMLError

from bnevals_core.corpus.reading import CASE_LIMIT, YAML_ENDINGS, has_ending, in_file, read_fields
from bnevals_core.model.javascript import same_json
from bnevals_core.scoring.case import TEMPLATE_LIMIT
from bnevals_core.support.errors import CorpusError, RefusedError
from bnevals_core.support.files import write_atomically
from bnevals_core.support.strict_json import decoded, parse_json
from bnevals_core.support.values import Value
from bnevals_core.workbench import yaml_text
from bnevals_core.workbench.yaml_text import Location

DATA = ("context", "state", "computed", "handlers", "functions")
_FIELDS = ("id", "tier", "kind", "tags", "author", "prompt", "starter", "assertions", "steps", "hidden", "waive")
_BY_HAND = "The file's YAML is too intricate to change from here without changing something else. Edit it under File."


class Change(Value):
    """What a part was when the page last saw it, and what it is to be. None is a field that is absent."""

    part: str
    was: Any = None
    now: Any = None

    @model_validator(mode="after")
    def _text_stays_text(self) -> Self:
        if self.part.endswith(("answer", "file", "data")) and not isinstance(self.now, str):
            raise ValueError(f"the {self.part} should be text")
        return self


class ConflictError(RefusedError):
    """A part has changed on disk since the page saw it."""


def read_text(path: Path, limit: int) -> str:
    """A file as an editor shows it, with line feeds. One that does not exist is empty."""
    with in_file(path.name):
        try:
            if path.stat().st_size > limit:
                raise CorpusError(f"is too large: it may hold {limit // 1024} KiB")
            return re.sub(r"\r\n?", "\n", decoded(path.read_bytes()))
        except FileNotFoundError:
            return ""
        except OSError as error:
            raise CorpusError(f"cannot be read ({error.strerror})") from None


def write_text(path: Path, text: str) -> None:
    """Replace a file's text. Its line endings and permissions stay, and so does a link to it."""
    path = path.resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            return write_atomically(path, text)
        if not os.access(path, os.W_OK):
            raise RefusedError(f"{path.name} is read-only.")
        mode = stat.S_IMODE(path.stat().st_mode)
        write_atomically(path, text.replace("\n", "\r\n") if "\r\n" in decoded(path.read_bytes()) else text)
        path.chmod(mode)
    except OSError as error:
        raise RefusedError(f"{path.name} cannot be written ({error.strerror}).") from None


def _location(part: str) -> Location:
    return tuple(int(step) if step.isdigit() else step for step in part.split("."))


def _at(data: Any, location: Sequence[str | int]) -> Any:
    return _at(data[location[0]], location[1:]) if location else data


class CaseText:
    """The text of a case's file."""

    def __init__(self, path: Path, text: str) -> None:
        self.path, self.text = path, text
        self._is_yaml = has_ending(path, *YAML_ENDINGS)

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Its data, which is empty if it cannot be parsed."""
        try:
            return read_fields(self.path, self.text)
        except CorpusError:
            return {}

    @cached_property
    def parts(self) -> dict[str, Any]:
        """Every part but the answer. A file that cannot be parsed has only "file"."""
        parts: dict[str, Any] = {"file": self.text}
        if self.fields:
            parts |= {name: self.fields.get(name) for name in _FIELDS} | {"data": self._data(())}
            variants = self.fields.get("hidden")
            for index, variant in enumerate(variants if isinstance(variants, list) else ()):
                if isinstance(variant, dict):
                    parts[f"hidden.{index}.data"] = self._data(("hidden", index))
                    parts |= {f"hidden.{index}.{name}": variant.get(name) for name in ("steps", "assertions")}
        return parts

    def _data(self, location: Location) -> str:
        """As it is written, if it can be read by itself. Otherwise it is spelt out, below its comments."""
        data = {name: value for name, value in _at(self.fields, location).items() if name in DATA}
        comments = ""
        with suppress(LookupError, YAMLError):
            source = yaml_text.source_of(self._whole_lines, location, DATA) if self._is_yaml else ""
            with suppress(CorpusError):
                if same_json(_parsed_data(source), data):
                    return source
            comments = yaml_text.comment_lines(source)
        return comments + yaml_text.to_yaml(data)

    @property
    def _whole_lines(self) -> str:
        return self.text.removesuffix("\n") + "\n"

    def moved_to(self, path: Path) -> "CaseText":
        """The same case in a YAML file."""
        return CaseText(path, self.text if self._is_yaml else yaml_text.to_yaml(self.fields))

    def changed(self, part: str, value: Any) -> "CaseText":
        """The text with one part changed. Raises `RefusedError` if it could not be read back as meant."""
        if part == "file":
            return CaseText(self.path, value)
        *location, name = _location(part)
        if name == "data":
            value = textwrap.dedent(value).rstrip() + "\n"
            if value.strip() and not _parsed_data(value):
                value += "context: {}\n"  # Comments need a field to stand above.
        # Through JSON, so that what an alias shares is changed in one place only.
        fields = json.loads(json.dumps(self.fields))
        holder = _at(fields, location)
        given = _parsed_data(value) if name == "data" else {} if value is None else {name: value}
        for key in set(DATA if name == "data" else [name]) - set(given):
            holder.pop(key, None)
        holder |= given
        try:
            if not self._is_yaml:
                if name == "data" and yaml_text.comments_in(value):
                    raise RefusedError("This case is a JSON file, which can hold no comments.")
                return self._as_json(fields)
            text = self._with_source(tuple(location), value) if name == "data" else self
            # A change to what an anchor names changes its aliases too. The second pass puts those back.
            result = text._rewritten(fields)._rewritten(fields)
        except YAMLError as error:
            raise RefusedError(f"{_BY_HAND}\n{error}") from None
        if not same_json(read_fields(self.path, result.text), fields):
            raise RefusedError(_BY_HAND)
        return result

    def _with_source(self, location: Location, source: str) -> "CaseText":
        try:
            text = CaseText(self.path, yaml_text.with_source(self._whole_lines, location, DATA, source))
        except LookupError:
            return self
        return text if text.fields else self

    def _rewritten(self, fields: dict[str, Any]) -> "CaseText":
        if not self.fields or same_json(self.fields, fields):
            return self
        return CaseText(self.path, yaml_text.rewritten(self._whole_lines, self.fields, fields))

    def _as_json(self, fields: dict[str, Any]) -> "CaseText":
        schema = {name: value for name, value in parse_json(self.text).items() if name == "$schema"}
        indent = re.search(r"^[ \t]+", self.text, re.MULTILINE)
        text = json.dumps(schema | fields, indent=indent[0] if indent else 2, ensure_ascii=False)
        return CaseText(self.path, text + "\n")


def _parsed_data(source: str) -> dict[str, Any]:
    if not re.sub(r"(?m)^\s*#.*", "", source).strip():
        return {}
    try:
        data = read_fields(Path("data.yaml"), source)
    except CorpusError as error:
        raise CorpusError(*(re.sub(r"^should hold one case.*", _DATA_SHAPE, one) for one in error.problems)) from None
    if unknown := [name for name in data if name not in DATA]:
        raise CorpusError(f"{unknown[0]}: {_DATA_SHAPE}")
    return data


_DATA_SHAPE = f"Put each name under one of {', '.join(f'`{name}:`' for name in DATA)}."


def save(case: CaseText, fixture: Path | None, changes: Sequence[Change]) -> None:
    """Change a case that has just been read, wholly or not at all. Raises `ConflictError` or `RefusedError`."""
    before, writes = case, {}
    for change in changes:
        if change.part == "answer":
            if fixture is None:
                raise RefusedError("The case needs an id, which names the file of its answer.")
            if _is_needed(change, read_text(fixture, TEMPLATE_LIMIT), fixture):
                writes[fixture] = change.was, change.now, TEMPLATE_LIMIT
        elif change.part not in before.parts:
            raise ConflictError(f"{case.path.name} was changed in another editor, and no longer has this part.")
        elif _is_needed(change, before.parts[change.part], case.path):
            case = case.changed(change.part, change.now)
            writes[case.path] = before.text, case.text, CASE_LIMIT
    for file, (was, text, limit) in writes.items():
        if len(text.encode(errors="surrogatepass")) > limit:
            raise RefusedError(f"{file.name} would be too large: it may hold {limit // 1024} KiB.")
        # Rewriting YAML takes long enough for another editor to save. Nor is an unreadable file ours to replace.
        if read_text(file, limit) != was:
            raise ConflictError(f"{file.name} was changed in another editor.")
    for file, (_, text, _) in writes.items():
        write_text(file, text)


def _is_needed(change: Change, current: Any, file: Path) -> bool:
    # A page that lost the reply to a save sends it again.
    if same_json(current, change.now):
        return False
    if not same_json(current, change.was):
        raise ConflictError(f"{file.name} was changed in another editor.")
    return True
