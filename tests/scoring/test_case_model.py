"""What a case may say."""

from dataclasses import dataclass
from typing import Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field, ValidationError

from bnevals_core import ActionAssertion, Assertion, Case, CorpusError, Verdict, load_corpus, requests
from bnevals_core.corpus.authoring import case_schema
from bnevals_core.plugins import loader
from bnevals_core.scoring.case import stored_case
from support.corpora import GREETING, greeting, write_files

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
    unset = {"type": "after_set", "signal": "n", "then": CONTAINS, "note": "undefined prints as nothing"}
    case = Case.model_validate(
        {"notes": "mine", "title": "t", "context": None, "state": {"n": 1}, "assertions": [unset]}
    )
    dumped = case.model_dump()
    assert dumped["notes"] == "mine"
    assert dumped["assertions"][0]["note"] == unset["note"]
    assert "value" not in dumped["assertions"][0]
    assert Case.model_validate(dumped) == case


@pytest.mark.parametrize("value", [15.0, -0.0, 1e21, 1e20, 1e-7, 0.000001, 0.1 + 0.2, 2**70, True, [1, [2, None], "a"]])
def test_a_value_that_is_not_text_is_printed_as_a_template_prints_it(scorer, value):
    case = {"context": {"v": value}, "assertions": [{"type": "renders_equals", "value": value}]}
    assert scorer.score("{{ v }}", case).passed


def after(action, selector="input", then=CONTAINS, **fields):
    return {"type": f"after_{action}", "selector": selector, "then": then, **fields}


def text(selector, value):
    return {"type": "selector_text", "selector": selector, "value": value}


def attribute(name, value):
    return {"type": "selector_attribute", "selector": "p", "name": name, "value": value}


@pytest.mark.parametrize(
    ("fields", "place"),
    [
        ({"assertions": [{**text("p", "a"), "index": 0}]}, "assertions.0.index"),
        ({"assertions": [after("click", then={**CONTAINS, "not": True})]}, "assertions.0.then.0.not"),
        ({"assertions": [after("input", value="a", key="Enter")]}, "assertions.0.key"),
        ({"assertions": [text({"role": "heading", "level": 2}, "a")]}, "assertions.0.selector.level"),
        ({"assertions": [text({"label": "a", "name": "b"}, "a")]}, "assertions.0.selector.name"),
        ({"hidden": [{"computed": {}, "assertions": [CONTAINS]}]}, "hidden.0.computed"),
        ({"functions": {"go": {"js": "() => 1", "docs": "a"}}}, "functions.go.docs"),
        ({"signals": {"n": 1}}, "signals"),
        ({"variants": []}, "variants"),
        ({"Author": "model"}, "Author"),
        ({"function": {}}, "function"),
    ],
)
def test_a_field_that_nothing_reads_is_refused(fields, place):
    assert faults(**fields)[place].startswith("unknown field")


N_IS_1 = {"type": "signal_equals", "signal": "n", "value": 1}
ENTER = {"type": "after_press", "key": "Enter", "then": N_IS_1}


@pytest.mark.parametrize(
    ("assertions", "advice"),
    [
        ([after("input", "form input[type='checkbox'].a", value="on")], "takes after_check"),
        ([after("type", {"role": "radio"}, value="a")], "takes after_check"),
        ([after("input", value=True)], "takes after_check"),
        ([after("input", "select", value=["a", "b"])], "use after_select"),
        ([after("type", value="")], "use after_input"),
        ([after("input", value="tea"), text("p", "You typed tea")], "under that action's `then`"),
        ([after("click", then=N_IS_1), text("output", 1)], "under that action's `then`"),
        ([text("output", 0), after("click"), text("output", 1)], "under that action's `then`"),
        ([after("click", then=attribute("style", "width: 40px"))], "Use selector_style"),
        ([after("click", then=text("form > input.name", "tea"))], "Use selector_value"),
        ([text("li", ["a", "b"])], "use selector_texts"),
        ([{"type": "selector_style", "selector": "p", "name": "margin", "value": "0 1.5em"}], "1.5em would never"),
        ([after("input", value="tea", then=ENTER)], "moves no focus"),
        ([attribute("disabled", False)], "null for absent"),
        ([{"type": "selector_style", "selector": "p", "name": "line-height", "value": 1.5}], "1.5 would never"),
        ([{"type": "accessible", "rules": ["label", "page-has-heading-one"]}], "about a whole page"),
        ([CONTAINS | {"not": True}], "would be ignored"),
        ([{"type": "selector_style", "selector": "p", "name": "fontSize", "value": "1px"}], "as CSS spells it"),
        ([{"type": "selector_count", "selector": "p", "min": 0}], "needs a `count`"),
        ([{"type": "selector_count", "selector": "p", "min": 3, "max": 2}], "nothing could pass"),
        ([{"type": "selector_count", "selector": "p", "count": 1, "max": 2}], "either `count`"),
        ([{"type": "not", "assertion": after("click")}], "is an action"),
        ([{"type": "any_of", "assertions": [CONTAINS, after("click")]}], "is an action"),
        ([text({"name": "Add"}, "a")], "should be a CSS selector"),
    ],
)
def test_a_mistake_gets_one_message_with_the_remedy(assertions, advice):
    [message] = faults(state={"n": 0}, assertions=assertions).values()
    assert advice in message


@pytest.mark.parametrize(
    "assertions",
    [
        [after("click", then=N_IS_1), text("output", 0)],
        [after("click", then=text("h1", "Counter")), text("h1", "Counter")],
        [after("input", value="tea"), text("button", "tea")],
        [after("focus"), after("input", value="tea", then=ENTER)],
        [after("input", "input:not([type=checkbox])", value="a")],
        [after("input", "[type=checkbox] + input", value="a")],
        [text("input + p", "a"), text("p, input", "a"), text("label:has(input)", "a"), text(".input", "a")],
        [attribute("style", None), attribute("style", "color: red"), attribute("aria-pressed", False)],
    ],
)
def test_a_sound_case_that_resembles_a_mistake_loads(assertions):
    fields = {"prompt": "A button says tea.", "context": {"css": "color: red"}, "state": {"n": 0}}
    assert len(Case.model_validate({**fields, "assertions": assertions}).assertions) == len(assertions)


def test_a_stored_case_opens_with_what_was_ignored_then():
    odd = [after("click", then=[{**attribute("style", "a"), "index": 0}], key="Enter")]
    case = stored_case({"tag": "a", "functions": ["go"], "assertions": odd, "hidden": [{"why": 1, "assertions": odd}]})
    assert case.hidden[0].assertions[0].model_dump() == after("click", then=[attribute("style", "a")])
    assert case.functions == {}


def test_a_case_that_uses_nothing_new_is_dumped_as_0_1_0_did():
    assertions = [after("click", then=[{"type": "selector_count", "selector": "p", "count": 1}])]
    empty = {"context": {}, "computed": {}, "handlers": [], "state": None, "author": None, "prompt": None, "tier": None}
    hidden = [{"context": None, "state": None, "assertions": assertions}]
    dumped = {"id": "a", **empty, "assertions": assertions, "hidden": hidden}
    assert Case.model_validate(dumped).model_dump(mode="json", by_alias=True) == dumped


MODELS = [
    "Model",
    " MODEL\n",
    "X (model-written)",
    "model_generated",
    "an LLM",
    "AI",
    "ai-assisted",
    "gpt-4o",
    "Claude",
]
MODELS += ["Claude, edited by Ines", "Claude and Ines", "a coding agent", "AIGenerated", "ai, then Ines", "o4-mini"]
MODELS += ["Claude Opus 4", "qwen3:8b", ["Ines", "model"], {"name": "X", "kind": "model"}, {"model": "x-1"}]


@pytest.mark.parametrize("author", MODELS, ids=str)
def test_an_author_that_names_a_model_marks_the_case(author):
    assert Case.model_validate(greeting(author=author)).by_model


@pytest.mark.parametrize("author", [None, "Ines", "Claude Monet", "Ai Mori", "G. Modelski", {"model": False}], ids=str)
def test_a_person_is_not_taken_for_a_model(author):
    assert not Case.model_validate(greeting(author=author)).by_model


@pytest.mark.parametrize(
    ("source", "parameters"),
    [
        ("() => secret(1)", ""),
        ("id => secret(id)", "id"),
        ("// Removes one.\nasync (id,\n  done) => secret()", "id, done"),
        ("function go({ id }, end = f(')')) { secret() }", "{ id }, end = f(')')"),
    ],
)
def test_a_functions_parameters_are_known_without_its_code(source, parameters):
    assert Case.model_validate(greeting(functions={"go": {"js": source}})).functions["go"].parameters == parameters


@pytest.mark.parametrize("source", ["", "todos.set([])", "(() => () => secret)()", "(a"])
def test_code_that_is_no_function_is_refused(source):
    assert list(faults(functions={"go": {"js": source}})) == ["functions.go.js"]


def test_a_function_cannot_hide_another_name():
    assert list(faults(handlers=["go"], functions={"go": {"js": "() => 1"}})) == ["functions"]


def test_tags_are_words_each_given_once():
    assert Case.model_validate(greeting(tags="forms, lists forms")).tags == ["forms", "lists"]


def test_a_waiver_needs_its_reason():
    assert list(faults(waive={"hidden": " "})) == ["waive.hidden"]


@pytest.fixture
def install(monkeypatch):
    def with_type(name, model):
        key = ("assertion", name)
        claims = {**loader.claims(), key: [loader.Plugin(name, "a test", {key: model})]}
        monkeypatch.setattr(loader, "claims", lambda: claims)

    return with_type


@dataclass(frozen=True)
class Hover(requests.Action):
    selector: str


class Disguised(Hover):
    kind = "Click"


class Tap(requests.Click):
    pass


def action_type(request):
    class AfterMine(ActionAssertion):
        type: Literal["after_mine"]
        selector: str

        def action(self):
            return request(self.selector)

        def describe(self):
            return "my action"

    return AfterMine


@pytest.mark.parametrize("unknown", [Hover, Disguised, str])
def test_a_request_that_the_sandbox_does_not_know_is_refused_on_loading(install, tmp_path, scorer, unknown):
    install("after_mine", action_type(unknown))
    folder = write_files(tmp_path, {"prompts/a.json": greeting(assertions=[after("mine")])})
    with pytest.raises(CorpusError, match=r"assertions\[0\]: a plugin asks the sandbox for .* which it does not know"):
        load_corpus(folder, scorer=scorer)


def test_a_plugin_builds_a_type_from_a_subclass_of_a_known_action(install, scorer):
    install("after_mine", action_type(Tap))
    case = {"state": {"n": 0}, "assertions": [after("mine", "button", N_IS_1)]}
    assert scorer.score('<button @click="n.set(1)">a</button>', case).passed


def test_a_plugin_may_alias_a_field_and_read_an_actions_answer_as_a_boolean(install, scorer):
    class Clickable(Assertion):
        type: Literal["clickable"]
        target: str = Field(alias="in")

        def needs(self):
            return [requests.Click(self.target)]

        def judge(self, answers):
            return Verdict(answers == [True], "a target", "none")

    install("clickable", Clickable)
    case = {"assertions": [{"type": "clickable", "in": "button"}]}
    assert [scorer.score(template, case).passed for template in ("<button>a</button>", "<p>a</p>")] == [True, False]


def test_a_field_that_a_plugins_nested_model_would_ignore_is_refused(install):
    class Cell(BaseModel):
        text: str

    class HasCells(Assertion):
        type: Literal["has_cells"]
        cells: list[Cell]

        def needs(self):
            return [requests.Select("td")]

        def judge(self, answers):
            return Verdict(len(answers[0]) == len(self.cells), "cells", "others")

    install("has_cells", HasCells)
    case = greeting(assertions=[after("click", then={"type": "has_cells", "cells": [{"text": "a", "span": 2}]})])
    assert list(faults(**case)) == ["assertions.0.then.0.cells.0.span"]
    assert not Draft202012Validator(case_schema()).is_valid(case)
    assert stored_case(case).assertions[0].then[0].cells == [Cell(text="a")]


def test_a_failure_under_a_hidden_variant_carries_its_data(scorer):
    score = scorer.score("<p>Zoë</p>", GREETING)
    assert [result.hidden_data for result in score.assertions] == ["", 'name = "Bo"']
