"""What a case may say."""

import pytest
from pydantic import ValidationError

from bnevals_core import Case

CONTAINS = {"type": "renders_contains", "value": "x"}


def faults(**fields):
    with pytest.raises(ValidationError) as caught:
        Case.model_validate({"assertions": [CONTAINS], **fields})
    return {".".join(map(str, error["loc"])): error["msg"] for error in caught.value.errors()}


def test_every_fault_is_listed_with_its_field():
    found = faults(
        contxt={},
        state={"n": 1},
        assertions=[
            {"type": "render_contains", "value": "x"},
            {"type": "after_set", "signal": "m", "value": 1, "then": CONTAINS},
            {"type": "renders_matches", "value": "", "flag": "i"},
            {"type": "renders_excludes", "value": None},
            {"type": "after_click", "selector": "a", "then": {"type": "handler_called", "name": "go"}},
            {"type": "renders_count", "value": "x", "count": True},
        ],
        hidden=[{"stat": {}, "assertions": [{"type": "signal_equals", "signal": "z", "value": 1}]}],
    )
    expected = {
        "contxt": "did you mean 'context'",
        "assertions.0.type": "Did you mean 'renders_contains'",
        "assertions.1": "unknown signal 'm'",
        "assertions.2.flag": "did you mean 'flags'",
        "assertions.2.value": "empty",
        "assertions.3.value": "null",
        "assertions.4": "unknown handler 'go'",
        "assertions.5.count": "integer",
        "hidden.0.stat": "did you mean 'state'",
        "hidden.0.assertions.0": "unknown signal 'z'",
    }
    assert found.keys() == expected.keys()
    assert [field for field, words in expected.items() if words not in found[field]] == []


def test_a_computed_cannot_be_set_or_hide_another_name():
    setting = {"type": "after_set", "signal": "c", "value": 1, "then": CONTAINS}
    assert "assertions.0" in faults(computed={"c": "1"}, assertions=[setting])
    assert "computed" in faults(state={"c": 1}, computed={"c": "1"})


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"context": {"n": float("nan")}}, "context"),
        ({"state": {"tags": {"a"}}}, "state"),
        (
            {"state": {"n": 1}, "assertions": [{"type": "after_set", "signal": "n", "value": {1}, "then": CONTAINS}]},
            "assertions.0",
        ),
        ({"handlers": ["on-save"]}, "handlers.0"),
        ({"state": {"n": 1}, "hidden": [{"context": {"n": 2}, "assertions": [CONTAINS]}]}, "hidden.0.context"),
        ({"context": {"n": 1}, "hidden": [{"state": {"n": 2}, "assertions": [CONTAINS]}]}, "hidden.0.state"),
    ],
)
def test_a_case_that_cannot_mean_what_it_says_is_refused(fields, place):
    assert list(faults(**fields)) == [place]


def test_extra_fields_are_kept_and_a_dump_loads_again():
    unset = {"type": "after_set", "signal": "n", "then": CONTAINS, "why": "undefined prints as nothing"}
    case = Case.model_validate(
        {"notes": "mine", "title": "t", "context": None, "state": {"n": 1}, "assertions": [unset]}
    )
    dumped = case.model_dump()
    assert (dumped["notes"], dumped["assertions"][0]["why"]) == ("mine", unset["why"])
    assert "value" not in dumped["assertions"][0]
    assert Case.model_validate(dumped) == case


@pytest.mark.parametrize("value", [15.0, -0.0, 1e21, 1e20, 1e-7, 0.000001, 0.1 + 0.2, 2**70, True, [1, [2, None], "a"]])
def test_a_value_that_is_not_text_is_printed_as_a_template_prints_it(scorer, value):
    case = {"context": {"v": value}, "assertions": [{"type": "renders_equals", "value": value}]}
    assert scorer.score("{{ v }}", case).passed
