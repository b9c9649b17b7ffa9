"""Keeps what can still be checked of an invalid case, so that its other faults are listed along with the first."""

import difflib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

from pydantic import TypeAdapter, ValidationError

from bnevals_core.model.requests import Request, Select, is_known
from bnevals_core.plugins.assertion import AnyAssertion, Assertion
from bnevals_core.scoring.case import Case, Function, Variant


class _Broken(Assertion):
    """Holds an invalid assertion's place in the list, with its selector and what follows its `then`."""

    requests: list[Any]

    def needs(self) -> Sequence[Request]:
        return self.requests

    def judge(self, answers: Sequence[Any]) -> NoReturn:
        raise TypeError("an invalid assertion judges nothing")


def checkable_part(fields: dict[str, Any]) -> Case:
    """A case that is fit only for `Scorer.problems`. Each assertion keeps its number."""
    return Case.model_construct(
        context=_part(fields, "context", dict),
        state=_part(fields, "state", dict),
        computed={name: text for name, text in _part(fields, "computed", dict).items() if isinstance(text, str)},
        handlers=[name for name in _part(fields, "handlers", list) if isinstance(name, str)],
        functions={
            name: Function.model_construct(js=_part(function, "js", str) or "() => {}")
            for name, function in _part(fields, "functions", dict).items()
        },
        **_checks(fields),
        hidden=[Variant.model_construct(**_checks(one)) for one in _part(fields, "hidden", list)],
    )


def _part(fields: object, name: str, kind: type[Any]) -> Any:
    """A field by its name or a misspelling of it. One that is absent, or of another kind, is empty."""
    if isinstance(fields, dict):
        for key in difflib.get_close_matches(name, list(fields), n=1, cutoff=0.8):
            if isinstance(fields[key], kind):
                return fields[key]
    return kind()


def _checks(fields: object) -> dict[str, Any]:
    return {name: [_assertion(data) for data in _part(fields, name, list)] for name in ("assertions", "steps")}


def _askable(assertion: Assertion) -> Assertion:
    """The assertion, unless its plugin fails or asks for what the sandbox does not know, which is reported already."""
    with suppress(Exception):
        if all(map(is_known, assertion.needs())):
            return assertion
    return _Broken(type="", requests=[])


def _assertion(data: Any) -> Assertion:
    reader: TypeAdapter[Assertion] = TypeAdapter(AnyAssertion)
    try:
        return _askable(reader.validate_python(data))
    except ValidationError as error:
        faulty = {fault["loc"][0] for fault in error.errors() if fault["loc"]}
    try:
        return _askable(reader.validate_python({key: data[key] for key in data.keys() - faulty} if faulty else data))
    except ValidationError:
        selector, then = _part(data, "selector", str), _part(data, "then", dict)
        inner = [then] if then else _part(data, "then", list)
        requests = [request for one in inner for request in _assertion(one).needs()]
        return _Broken(type="", requests=[Select(selector), *requests] if selector.strip() else requests)
