"""A case: a requirement, the data that the template gets, and the checks on what it does."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, ValidationInfo, field_validator

from bnevals_core.model.fields import Written
from bnevals_core.model.javascript import Identifier, Name, only_json
from bnevals_core.model.requests import ReadCalls, ReadSignal, SetSignal, to_wire
from bnevals_core.plugins.assertion import AnyAssertion, Assertion
from bnevals_core.support.errors import CorpusError
from bnevals_core.support.validation import problems_of

Values = Annotated[dict[str, Any], AfterValidator(only_json)]
Tier = Literal["T1", "T2", "T3", "T4", "T5"]


def _require(noun: str, name: str, fields: list[str], declared: Mapping[str, Any]) -> None:
    # A field that is itself invalid is missing here, and has been reported already.
    if all(field in declared for field in fields):
        known = [known for field in fields for known in declared[field] or ()]
        if name not in known:
            raise ValueError(f"unknown {noun} {name!r}; {' and '.join(fields)}: {', '.join(known) or 'none'}")


def _uses_declared_names(assertion: Assertion, info: ValidationInfo) -> Assertion:
    declared = dict(info.data)
    if case := (info.context or {}).get("variant_of"):
        declared = dict(case)
        if "state" in case:
            declared["state"] = {**(case["state"] or {}), **(info.data.get("state") or {})}
    for request in assertion.needs():
        match request:
            case SetSignal():
                _require("signal", request.signal, ["state"], declared)
                only_json(to_wire(request))
            case ReadSignal():
                _require("signal", request.signal, ["state", "computed"], declared)
            case ReadCalls():
                _require("handler", request.handler, ["handlers"], declared)
    return assertion


Assertions = Annotated[list[Annotated[AnyAssertion, AfterValidator(_uses_declared_names)]], Field(min_length=1)]


class Variant(Written):
    """Other data for the same template, which the model never sees. Its keys replace the case's; the rest stay."""

    context: Values | None = None
    state: Values | None = None
    assertions: Assertions

    @field_validator("context", "state")
    @classmethod
    def _names_keep_their_kind(cls, values: Any, info: ValidationInfo) -> Any:
        # The model is told which names are signals, so no answer could follow such a change.
        case = (info.context or {}).get("variant_of", {})
        for name in values or ():
            fields = [
                field for field in ("state", "context", "computed", "handlers") if name in (case.get(field) or ())
            ]
            if fields and info.field_name not in fields:
                raise ValueError(
                    f"{name!r} is in the case's {fields[0]}, so it cannot be in a variant's {info.field_name}"
                )
        return values


def _variant(data: Any, info: ValidationInfo) -> Variant:
    return Variant.model_validate(data, context={"variant_of": info.data})


class Case(Written):
    """One question and its checks. Only a corpus needs `id`, `tier` and `prompt`."""

    # The names that a case declares come before the assertions, which are checked against them.
    id: str = Field("", description="Unique in the corpus. The reference answer is <fixtures>/<id>.html.")
    tier: Tier | None = Field(None, description="T1 one directive, T2 combinations, T3 signals, T4 forms, T5 bait.")
    prompt: str | None = Field(None, description="The requirement, as the model reads it.")
    author: Any = Field(None, description='"model" marks a case that no person wrote.')
    context: Values = Field({}, description="Plain values, by name.")
    state: Values | None = Field(None, description="Signals and their first values.")
    computed: dict[Identifier, Name] = Field({}, description="Computed signals and their expressions.")
    handlers: list[Identifier] = Field([], description="Functions that the template may call. Calls are recorded.")
    assertions: Assertions
    hidden: list[Annotated[Variant, BeforeValidator(_variant)]] = Field(
        [], description="Other data, never shown to the model, that the same template must pass."
    )

    @field_validator("context", "computed", "handlers", "hidden", mode="before")
    @classmethod
    def _null_is_absent(cls, value: Any, info: ValidationInfo) -> Any:
        return cls.model_fields[str(info.field_name)].get_default() if value is None else value

    @field_validator("computed", "handlers")
    @classmethod
    def _names_are_free(cls, names: Any, info: ValidationInfo) -> Any:
        for field in ("context", "state", "computed"):
            if taken := [name for name in names if name in (info.data.get(field) or ())]:
                raise ValueError(f"{taken[0]!r} is already a name in {field}")
        return names


TEMPLATE_LIMIT = 256 * 1024


def validate_case(fields: dict[str, Any]) -> Case:
    """The case that `fields` describe. Raises `CorpusError` with a line for each fault."""
    if is_blank(fields):
        raise CorpusError(f"the case {fields.get('id')!r} is still blank. Write its prompt and its assertions.")
    try:
        return Case.model_validate(fields)
    except ValidationError as error:
        raise CorpusError(*problems_of(error)) from None


def is_blank(fields: dict[str, Any]) -> bool:
    """Whether the case is as `corpus new` left it."""
    return fields.get("prompt") == "" and fields.get("assertions") == []
