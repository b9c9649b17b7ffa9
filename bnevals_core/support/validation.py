"""Pydantic's errors, in the terms of whoever typed the file or the option."""

from pydantic import ValidationError

from bnevals_core.support.strict_json import field_name
from bnevals_core.support.text import excerpt

# Pydantic speaks of Python's types, and people write JSON.
_WORDING = {
    "extra_forbidden": "is not a known field",
    "missing": "is missing",
    "dict_type": "should be an object, {...}",
    "model_type": "should be an object, {...}",
    "list_type": "should be a list, [...]",
    "tuple_type": "should be a list, [...]",
    "string_type": "should be text in double quotes",
    "int_type": "should be a whole number such as 2, without quotes",
}


def problems_of(error: ValidationError) -> list[str]:
    """One line for each fault, such as `assertions[0].value: is missing`."""
    problems = []
    for fault in error.errors(include_url=False):
        message = _WORDING.get(fault["type"]) or fault["msg"].removeprefix("Value error, ").replace("Input sh", "sh", 1)
        if fault["type"] == "literal_error":
            message += f", not {excerpt(repr(fault['input']), 60)}"
        problems.append(f"{field_name(fault['loc'])}: {message}" if fault["loc"] else message)
    return list(dict.fromkeys(problems))
