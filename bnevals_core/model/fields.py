"""The base of what an owner types: extra fields are kept, but a misspelt one would silently check nothing."""

import difflib
from functools import lru_cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError


@lru_cache(maxsize=1024)
def _near_miss(name: str, fields: tuple[str, ...]) -> str | None:
    rivals = [field for field in fields if abs(len(field) - len(name)) <= 2]
    return next(iter(difflib.get_close_matches(name.strip().lower(), rivals, n=1, cutoff=0.8)), None)


def problem(location: tuple[str | int, ...], message: str, kind: str = "value_error") -> InitErrorDetails:
    """One line of a `ValidationError`."""
    return {"type": PydanticCustomError(kind, "{message}", {"message": message}), "loc": location, "input": None}


class Written(BaseModel):
    """Part of a case file."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_near_misses(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        fields = cls.__pydantic_fields__
        extra = (
            [name for name in data if isinstance(name, str) and name not in fields] if isinstance(data, dict) else []
        )
        problems = [
            problem((name,), f"unknown field; did you mean {meant!r}?")
            for name in extra
            if (meant := _near_miss(name, tuple(fields)))
        ]
        if not problems:
            return handler(data)
        try:
            handler(data)
        except ValidationError as error:
            problems += [problem(line["loc"], line["msg"], line["type"]) for line in error.errors()]
        raise ValidationError.from_exception_data(cls.__name__, problems)
