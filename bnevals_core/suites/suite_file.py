"""The format of a suite, and of the inputs from which one is recorded."""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from bnevals_core.plugins import loader
from bnevals_core.plugins.rubric import Rubric, within_depth
from bnevals_core.suites.errors import Code, EvalError, refusing
from bnevals_core.suites.reading import MIB, FormatOne, TooLargeError, read_limited
from bnevals_core.support import jsontext
from bnevals_core.support.errors import PluginError
from bnevals_core.support.values import Value
from bnevals_core.toolsets.left_out import SUITE_ENDING

SUFFIX = SUITE_ENDING
MAX_FILE_BYTES = MIB
MAX_FILES = 20
MAX_CASES = 200
NIMBUS_RUBRICS = ("exact", "json-match", "one-of")
_REQUESTS = ("tool", "resource", "prompt", "list")
_MAX_INPUT_BYTES = 64 * 1024


def _at_most(limit: int) -> AfterValidator:
    def check(text: str) -> str:
        if not 1 <= len(jsontext.utf16(text)) // 2 <= limit:
            raise ValueError(f"should have 1 to {limit} characters")
        return text

    return AfterValidator(check)


def _small(arguments: dict[str, Any]) -> dict[str, Any]:
    if len(jsontext.encode(arguments)) > _MAX_INPUT_BYTES:
        raise ValueError("is larger than 64 KiB")
    return arguments


class AllOf(Rubric):
    """An `expect` that is a list of rubrics, each of which must hold."""

    parts: list[Rubric]


def read_rubric(expect: object) -> Rubric:
    """The `expect` of a case, as the plugins that it names read it."""
    if not isinstance(expect, list):
        return _read_one(expect)
    parts = [_read_one(part) for part in expect]
    if len({part.error for part in parts}) != 1 or not all(part.counts for part in parts):
        raise ValueError("should list one or more rubrics that agree on `error` and do more than set up")
    return AllOf(rubric="all-of", error=parts[0].error, parts=parts)


def _read_one(expect: object) -> Rubric:
    if not isinstance(expect, dict) or not isinstance(name := expect.get("rubric"), str):
        raise ValueError(f"should be an object with a `rubric`: {', '.join(loader.names('rubric'))}")
    try:
        return loader.rubric(name).model_validate(expect)
    except PluginError as error:
        raise ValueError(str(error)) from error


class Call(Value):
    """A case with no expectation yet."""

    model_config = ConfigDict(extra="forbid", strict=True)

    name: Annotated[str, _at_most(120)]
    tool: Annotated[str, _at_most(128)] | None = None
    resource: Annotated[str, _at_most(2048)] | None = None
    prompt: Annotated[str, _at_most(128)] | None = None
    list: Literal["tools", "resources", "resource-templates", "prompts"] | None = None
    input: Annotated[dict[str, Any], AfterValidator(within_depth), AfterValidator(_small)] = {}

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        given = [key for key in _REQUESTS if key in self.model_fields_set]
        if len(given) != 1 or getattr(self, given[0]) is None:
            raise ValueError(f"should have exactly one of {', '.join(_REQUESTS)}")
        has_input = "input" in self.model_fields_set
        if self.tool and not has_input:
            raise ValueError("should have an `input` for its tool, if only {}")
        if has_input and not (self.tool or self.prompt):
            raise ValueError(f"has a `{given[0]}`, which takes no `input`")
        if self.prompt and not all(isinstance(value, str) for value in self.input.values()):
            raise ValueError("should have only strings in the `input` of a prompt. Put each value in quotes")
        return self

    def written(self) -> dict[str, Any]:
        """Its keys, as a file has them."""
        return {key: getattr(self, key) for key in Call.model_fields if key in self.model_fields_set}


class SuiteCase(Call):
    """A call and what it should answer."""

    expect: Annotated[Rubric, BeforeValidator(read_rubric)]

    @property
    def fits_nimbus(self) -> bool:
        """Whether Nimbus can read it."""
        is_pattern = self.expect.rubric == "json-match"
        is_ours = self.expect.rubric not in NIMBUS_RUBRICS or (is_pattern and _has_expression(dict(self.expect)))
        return self.tool is not None and not is_ours


def _has_expression(pattern: object) -> bool:
    if isinstance(pattern, dict):
        return {"$type", "$matches"} <= pattern.keys() or _has_expression(list(pattern.values()))
    return isinstance(pattern, list) and any(map(_has_expression, pattern))


_Case = TypeVar("_Case", bound=Call)


class _File(Value, Generic[_Case]):
    model_config = ConfigDict(extra="forbid", strict=True)

    format: FormatOne
    name: Annotated[str, _at_most(120)]
    cases: list[_Case] = Field(min_length=1, max_length=MAX_CASES)

    @field_validator("cases")
    @classmethod
    def _named_once(cls, cases: list[_Case]) -> list[_Case]:
        name, uses = Counter(case.name for case in cases).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"{uses} cases are named {name!r}")
        return cases


class Inputs(_File[Call]):
    """The calls to record."""

    @classmethod
    def read(cls, given: str | os.PathLike[str] | Mapping[str, Any]) -> Self:
        """The calls in a file, or in data of the same form."""
        with refusing(Code.RECORD_INPUTS_INVALID, "The inputs" if isinstance(given, Mapping) else given):
            data = (
                jsontext.encode(dict(given))
                if isinstance(given, Mapping)
                else read_limited(Path(given), MAX_FILE_BYTES)
            )
            return cls.model_validate(jsontext.parse_file(data))


class Suite(_File[SuiteCase]):
    """One `.eval.json` file."""


def parse_suite(name: str, data: bytes) -> Suite:
    """The suite in the file called `name`."""
    with refusing(Code.SUITE_INVALID, name):
        if not name.endswith(SUFFIX) and name.lower().endswith(SUFFIX):
            raise ValueError(f"the name should end in lower-case {SUFFIX}")
        if len(data) > MAX_FILE_BYTES:
            raise TooLargeError(MAX_FILE_BYTES)
        return Suite.model_validate(jsontext.parse_file(data))


def suite_names(files: Mapping[str, bytes]) -> list[str]:
    """Which of a package's files are meant as suites, in the order in which they run."""
    names = (name for name in files if name.rpartition("/")[0] == "evals" and name.lower().endswith(SUFFIX))
    return sorted(names, key=jsontext.utf16)


def parse_suites(files: Mapping[str, bytes]) -> dict[str, Suite]:
    """Every suite among a package's files, or a refusal that lists the problems of all."""
    names = suite_names(files)
    if len(names) > MAX_FILES:
        raise EvalError(Code.SUITE_INVALID, f"There are {len(names)} suite files; the limit is {MAX_FILES}.")
    suites: dict[str, Suite] = {}
    problems: list[str] = []
    for name in names:
        try:
            suites[name] = parse_suite(name, files[name])
        except EvalError as error:
            problems += error.problems
    if (cases := count_cases(suites)) > MAX_CASES:
        problems.append(f"The suites hold {cases} cases in all; the limit is {MAX_CASES}.")
    if problems:
        raise EvalError(Code.SUITE_INVALID, *problems)
    return suites


def count_cases(suites: Mapping[str, Suite]) -> int:
    """How many cases the suites hold together."""
    return sum(len(suite.cases) for suite in suites.values())
