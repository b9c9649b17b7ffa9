"""A case: a requirement, the data that the answer gets, and the checks on what it does."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from bnevals_core.model import requests
from bnevals_core.model.fields import STORED, CasePart, is_stored, optional, problem
from bnevals_core.model.framework import BASENATIVE, Framework
from bnevals_core.model.javascript import Identifier, Name, SearchText, only_json, parameters_of
from bnevals_core.plugins.assertion import AnyAssertion, Assertion, Place, mistake_in, show, with_parts
from bnevals_core.support.errors import CorpusError
from bnevals_core.support.text import excerpt
from bnevals_core.support.validation import problems_of

TEMPLATE_LIMIT = 256 * 1024

Values = Annotated[dict[str, Any], AfterValidator(only_json)]
Tier = Literal["T1", "T2", "T3", "T4", "T5"]
Kind = Literal["template", "app"]

# In doubt a case is a model's: a person can reword their name, while a wrong claim of evidence goes unseen.
_NAMES_A_MODEL = re.compile(
    r"""(?<![a-z])(?: models? | modelwritten | llms? | (?-i:AI|A\.I\.) | (?-i:ai) | ai(?=-|\W*$)
        | (?:auto|ai|llm|model)?generated | synthetic
        | machine | bot | agent | assistant | (?:chat)?gpt | copilot | codex
        | deepseek | qwen | ollama | openai | anthropic | o[134] | glm | mixtral | (?:code|dev)stral
        # These are people's names too, so they do not count before a surname.
        | (?:claude|gemini|gemma|llama|mistral|granite|grok|kimi|phi|opus|sonnet|haiku)
          (?!\s+(?!(?:code|opus|sonnet|haiku|pro|flash|large|medium|small)\b)(?-i:[A-ZÀ-Þ][^\W\d_]))
    )(?![a-z])""",
    re.IGNORECASE | re.VERBOSE,
)


def names_a_model(author: object) -> bool:
    """Whether a case's `author` says that a model wrote it, in whole or in part."""
    if isinstance(author, dict):
        return any(value and (names_a_model(key) or names_a_model(value)) for key, value in author.items())
    if isinstance(author, list):
        return any(map(names_a_model, author))
    return isinstance(author, str) and bool(_NAMES_A_MODEL.search(author))


def _declared(info: ValidationInfo) -> Mapping[str, Any]:
    """The fields so far of the case under validation, with those of the variant under validation laid over them."""
    case = (info.context or {}).get("variant_of")
    if case is None:
        return info.data
    data = {name: (case[name] or {}) | (info.data.get(name) or {}) for name in ("context", "state") if name in case}
    return {**case, **data}


def _require(noun: str, name: str, fields: list[str], declared: Mapping[str, Any]) -> None:
    # A field that is itself invalid is missing here, and has been reported already.
    if all(field in declared for field in fields):
        known = [known for field in fields for known in declared[field] or ()]
        if name not in known:
            raise ValueError(f"unknown {noun} {name!r}; {' and '.join(fields)}: {', '.join(known) or 'none'}")


def _can_be_asked(assertion: Assertion, info: ValidationInfo) -> Assertion:
    try:
        needs = list(assertion.needs())
    except Exception as error:
        raise ValueError(f"the plugin of {assertion.type} failed: {type(error).__name__}: {error}") from None
    is_app = _declared(info).get("kind") == "app"
    for request in needs:
        if not requests.is_known(request):
            raise ValueError(
                f"a plugin asks the sandbox for {request!r}, which it does not know. "
                f"The requests are: {', '.join(requests.KINDS)}."
            )
        if isinstance(request, requests.AttributeNames | requests.SetSignal | requests.ReadSignal) and is_app:
            raise ValueError(f"{assertion.type} is for templates. Of an app, only its behaviour counts.")
        if isinstance(request, requests.SetSignal):
            _require("signal", request.signal, ["state"], _declared(info))
            only_json(requests.to_wire(request))
        elif isinstance(request, requests.ReadSignal):
            _require("signal", request.signal, ["state", "computed"], _declared(info))
        elif isinstance(request, requests.ReadCalls | requests.CountIdleCalls):
            _require("handler", request.handler, ["handlers", "functions"], _declared(info))
    return assertion


def _without_mistakes(assertions: list[Assertion], info: ValidationInfo) -> list[Assertion]:
    if is_stored(info):
        return assertions
    declared = _declared(info)
    given = [declared.get(name) for name in ("prompt", "context", "state")]
    earlier: list[Assertion] = []
    problems = []
    for index, assertion in enumerate(assertions):
        for part in with_parts(assertion):
            place = Place(given, earlier, top_level=part is assertion, in_steps=info.field_name == "steps")
            if mistake := mistake_in(part, place):
                problems.append(problem((index,), mistake))
            earlier.append(part)
    if problems:
        raise ValidationError.from_exception_data("Assertions", problems)
    return assertions


def blind_to_actions(assertions: Sequence[Assertion]) -> list[int]:
    """The index of each assertion that stands below an action, yet reads the page as it was before any."""
    acted, found = False, []
    for index, assertion in enumerate(assertions):
        needs = [request for request in assertion.needs() if not isinstance(request, requests.AttributeNames)]
        if acted and any(request.view != "live" for request in needs):
            found.append(index)
        acted = acted or any(isinstance(request, requests.Action) for request in needs)
    return found


def _not_in_an_app(value: Any, info: ValidationInfo) -> Any:
    if value and _declared(info).get("kind") == "app":
        raise ValueError("an app has none. Give its data in `context`, and its checks in `steps`.")
    return value


def _checks_something(checks: list[Assertion], info: ValidationInfo) -> list[Assertion]:
    is_app = _declared(info).get("kind") == "app"
    # Steps that are themselves invalid are missing from the data, and have been reported already.
    lacking = is_app if info.field_name == "steps" else not is_app and info.data.get("steps") == []
    if lacking and not checks:
        raise ValueError("is missing or empty" + ("" if is_app else ", and there are no steps"))
    return checks


Steps = Annotated[
    list[Annotated[AnyAssertion, AfterValidator(_can_be_asked)]],
    Field(validate_default=True),
    AfterValidator(_without_mistakes),
    AfterValidator(_checks_something),
]
Assertions = Annotated[Steps, BeforeValidator(_not_in_an_app)]
State = Annotated[Values | None, BeforeValidator(_not_in_an_app)]
_STEPS = "Actions and checks that run in order on one live page, in virtual time."
_ASSERTIONS = "Checks on the rendered and the mounted template."


class Function(CasePart):
    """A function of the context. The model sees its name, its parameters and `doc`, but never its code."""

    js: str = Field(description="JavaScript, such as (id) => todos.set(...). It sees the case's names and `raw`.")
    doc: str = Field(default="", description="What it does or gives, as the model reads it.")

    @field_validator("js")
    @classmethod
    def _is_a_function(cls, source: str) -> str:
        parameters_of(source)
        return source

    @property
    def parameters(self) -> str:
        """As the code declares them, such as `id, done`."""
        return parameters_of(self.js)


class Variant(CasePart):
    """Other data for the same answer, which the model never sees. Its keys replace the case's; the rest stay."""

    context: Values | None = None
    state: State = None
    steps: Steps = optional(default=[], description=_STEPS)
    assertions: Assertions = optional(default=[], description=_ASSERTIONS)
    note: Any = optional(None, "A remark for people. Nothing reads it.")

    def describe(self) -> str:
        """Its data, such as `step = 10, name = "Bo"`."""
        data = (self.context or {}) | (self.state or {})
        return excerpt(", ".join(f"{name} = {show(value)}" for name, value in data.items()), 1000)

    @field_validator("context", "state")
    @classmethod
    def _names_keep_their_kind(cls, values: Any, info: ValidationInfo) -> Any:
        # The model is told which names are signals, so no answer could follow such a change.
        case = (info.context or {}).get("variant_of", {})
        for name in values or ():
            kinds = ("state", "context", "computed", "handlers", "functions")
            fields = [field for field in kinds if name in (case.get(field) or ())]
            if fields and info.field_name not in fields:
                raise ValueError(
                    f"{name!r} is in the case's {fields[0]}, so it cannot be in a variant's {info.field_name}"
                )
        return values


def _variant(data: Any, info: ValidationInfo) -> Variant:
    return Variant.model_validate(data, context={**(info.context or {}), "variant_of": info.data})


def _words(tags: Any) -> Any:
    return tags.replace(",", " ").split() if isinstance(tags, str) else tags


def _is_a_reason(text: str) -> str:
    if not text.strip():
        raise ValueError("give the reason for waiving it")
    return text


Tags = Annotated[
    list[SearchText],
    BeforeValidator(_words, json_schema_input_type=list[Name] | str),
    AfterValidator(lambda tags: list(dict.fromkeys(tags))),
]


class Case(CasePart):
    """One question and its checks. Only a corpus needs `id`, `tier` and `prompt`."""

    model_config = ConfigDict(extra="allow")
    misnomers = {
        **dict.fromkeys(("signal", "signals"), "state"),
        **dict.fromkeys(("props", "vars", "variables"), "context"),
        **dict.fromkeys(("methods", "helpers"), "functions"),
        **dict.fromkeys(("assert", "asserts", "checks", "then", "not"), "assertions"),
        **dict.fromkeys(("variant", "variants", "hidden_variants", "hidden_cases", "hidden_assertions"), "hidden"),
        **dict.fromkeys(("written_by", "generated_by", "authored_by"), "author"),
        **dict.fromkeys(("waived", "waivers"), "waive"),
    }

    # The names that a case declares come before the assertions, which are checked against them.
    id: str = Field(default="", description="Unique in the corpus. The reference answer is <fixtures>/<id>.html.")
    kind: Kind = optional("template", "An app is one HTML file with scripts, and only its behaviour counts.")
    tier: Tier | None = Field(
        default=None, description="T1 one directive, T2 combinations, T3 signals, T4 forms, T5 bait."
    )
    tags: Tags = optional(default=[], description="Words by which reports group cases.")
    prompt: str | None = Field(default=None, description="The requirement, as the model reads it.")
    starter: Name | dict[Name, Name] | None = optional(
        None, "An answer for the model to change. An app's may be given by framework."
    )
    author: Any = Field(default=None, description='"model" marks a case that no person wrote.')
    context: Values = Field(default_factory=dict, description="Plain values, by name.")
    state: State = Field(default=None, description="Signals and their first values.")
    computed: Annotated[dict[Identifier, Name], BeforeValidator(_not_in_an_app)] = Field(
        default_factory=dict, description="Computed signals and their expressions."
    )
    handlers: list[Identifier] = Field(default_factory=list, description="Functions that only record their calls.")
    functions: dict[Identifier, Function] = optional(default={}, description="Functions with code. Calls are recorded.")
    steps: Steps = optional(default=[], description=_STEPS)
    assertions: Assertions = optional(default=[], description=_ASSERTIONS)
    hidden: list[Annotated[Variant, BeforeValidator(_variant)]] = Field(
        default_factory=list, description="Other data, never shown to the model, that the same answer must pass."
    )
    waive: dict[Name, Annotated[str, AfterValidator(_is_a_reason)]] = optional(
        default={}, description="Findings of `corpus check` that do not apply, each with the reason."
    )

    if TYPE_CHECKING:
        # The one that checkers would make up takes only the types that the fields end with, and no plain data.
        def __init__(
            self,
            *,
            assertions: Sequence[Assertion | Mapping[str, Any]] = ...,
            steps: Sequence[Assertion | Mapping[str, Any]] = ...,
            id: str = ...,
            kind: Kind = ...,
            tier: Tier | None = ...,
            prompt: str | None = ...,
            context: Mapping[str, Any] | None = ...,
            state: Mapping[str, Any] | None = ...,
            **others: Any,
        ) -> None: ...

    @property
    def by_model(self) -> bool:
        """Whether a model wrote it, which makes a run a demonstration."""
        return names_a_model(self.author)

    def starter_for(self, framework: Framework = BASENATIVE) -> str | None:
        """The answer to change, if the case has one. Raises `CorpusError` if it has none in this framework."""
        starters = {BASENATIVE.key: self.starter} if isinstance(self.starter, str) else self.starter or {}
        found = next((text for name, text in starters.items() if name.lower() == framework.key), None)
        if starters and found is None:
            raise CorpusError(
                f"the case {self.id!r} has no starter in {framework.title}. "
                f"Give one for each framework, as in starter: {{{next(iter(starters))}: ..., {framework.key}: ...}}."
            )
        return found

    @field_validator("starter")
    @classmethod
    def _only_apps_have_frameworks(cls, starter: Any, info: ValidationInfo) -> Any:
        if isinstance(starter, dict) and info.data.get("kind") == "template":
            raise ValueError("a template's starter is its markup. Only an app's is given by framework.")
        return starter

    @field_validator(
        "tags", "context", "computed", "handlers", "functions", "assertions", "steps", "hidden", "waive", mode="before"
    )
    @classmethod
    def _null_is_absent(cls, value: Any, info: ValidationInfo) -> Any:
        return cls.model_fields[str(info.field_name)].get_default(call_default_factory=True) if value is None else value

    @field_validator("computed", "handlers", "functions")
    @classmethod
    def _names_are_free(cls, names: Any, info: ValidationInfo) -> Any:
        for field in ("context", "state", "computed", "handlers"):
            if taken := [name for name in names if name in (info.data.get(field) or ())]:
                raise ValueError(f"{taken[0]!r} is already a name in {field}")
        return names

    @field_validator("kind", "tags", "starter", "functions", "steps", "waive", mode="wrap")
    @classmethod
    def _once_an_extra_field(cls, value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        # An older run could store anything under these names.
        try:
            return handler(value)
        except ValidationError:
            if is_stored(info):
                return cls.model_fields[str(info.field_name)].get_default(call_default_factory=True)
            raise


def validate_case(fields: dict[str, Any], context: dict[str, Any] | None = None) -> Case:
    """The case that `fields` describe. Raises `CorpusError` with a line for each fault."""
    if is_blank(fields):
        raise CorpusError(f"the case {fields.get('id')!r} is still blank. Write its prompt and its assertions.")
    try:
        return Case.model_validate(fields, context=context)
    except ValidationError as error:
        raise CorpusError(*problems_of(error)) from None


def stored_case(fields: dict[str, Any]) -> Case:
    """A case as a run stored it. Fields that were ignored then are ignored still, and no mistake is pointed out."""
    return validate_case(fields, {STORED: True})


def is_blank(fields: dict[str, Any]) -> bool:
    """Whether the case is as `corpus new` left it."""
    checks = [fields.get("assertions"), fields.get("steps")]
    return fields.get("prompt") == "" and [] in checks and not any(checks)
