"""The base of what an owner types. A field that nothing reads is refused, since it would silently check nothing."""

import difflib
from functools import cache
from typing import Any, ClassVar, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

STORED = "stored"
"""In a validation's context, marks a case that a run has stored. It was accepted once, so it must always open."""


def is_stored(info: ValidationInfo) -> bool:
    """Whether the case under validation comes from a run."""
    return bool(info.context and info.context.get(STORED))


def optional(default: Any, description: str | None = None) -> Any:
    """A field that a dump leaves out while it has its default, so that adding one changes no older case's digest."""
    # Pydantic would make a deep copy for each model, which is slow.
    first: dict[str, Any] = {"default_factory": type(default)} if default in ([], {}) else {"default": default}
    return Field(**first, description=description, exclude_if=lambda value: value == default)


def problem(location: tuple[str | int, ...], message: str, kind: str = "value_error") -> InitErrorDetails:
    """One line of a `ValidationError`."""
    return {"type": PydanticCustomError(kind, "{message}", {"message": message}), "loc": location, "input": None}


@cache
def _names(model: type[BaseModel]) -> dict[str, None]:
    """The keys that a model reads, in order."""
    names: dict[str, None] = {}
    for name, field in model.__pydantic_fields__.items():
        alias = field.validation_alias
        aliases = alias.choices if isinstance(alias, AliasChoices) else [alias]
        names |= dict.fromkeys(key for key in (*aliases, name) if isinstance(key, str))
    return names


class CasePart(BaseModel):
    """Part of a case file. A subclass that allows extra fields still refuses one that is nearly a known name."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    misnomers: ClassVar[dict[str, str]] = {}
    """Other words that people use for a field, and its real name."""

    @classmethod
    def _objection(cls, name: str) -> str | None:
        spelt = name.strip().lower()
        # Nothing reads a note, so renaming `"not": true` to one would leave the assertion saying the opposite.
        rivals = [field for field in _names(cls) if field != "note" and abs(len(field) - len(spelt)) <= 2]
        close = cls.misnomers.get(spelt) or next(iter(difflib.get_close_matches(spelt, rivals, 1, 0.8)), None)
        if close:
            return f"unknown field; did you mean {close!r}?"
        if cls.model_config["extra"] == "allow":
            return None
        known = [field for field in _names(cls) if field not in ("type", "note")]
        remark = " A remark goes in `note`." if "note" in _names(cls) else ""
        return f"unknown field, which would be ignored. The fields here are: {', '.join(known) or 'none'}.{remark}"

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_unknown_fields(cls, data: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        names = _names(cls)
        if not isinstance(data, dict) or data.keys() <= names.keys():
            return handler(data)
        objections = {name: why for name in data if name not in names and (why := cls._objection(str(name)))}
        rest = {name: value for name, value in data.items() if name not in objections}
        if not objections or is_stored(info):
            return handler(rest)
        problems = [problem((str(name),), why) for name, why in objections.items()]
        try:
            handler(rest)
        except ValidationError as error:
            problems += [problem(line["loc"], line["msg"], line["type"]) for line in error.errors()]
        raise ValidationError.from_exception_data(cls.__name__, problems)
