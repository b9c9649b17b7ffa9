"""The fields that apps add to a case, their prompt, and the frameworks."""

import difflib

import pytest

from bnevals_core import CorpusError, RefusedError, Tool
from bnevals_core.generation.prompt import prompt_for
from bnevals_core.model.arm import Arm, ServerInfo
from bnevals_core.model.framework import FRAMEWORKS, as_framework
from bnevals_core.scoring.apps import checks_framework
from bnevals_core.scoring.case import stored_case, validate_case
from support.apps import CLICK, app_case, shows

TEMPLATE = {"prompt": "Count.", "assertions": [shows(1)]}


def prompt(case, framework="basenative", **arm):
    return prompt_for(validate_case(case), {}, Arm(name="arm", framework=framework, **arm))


@pytest.mark.parametrize(
    ("case", "problem"),
    [
        (app_case(assertions=[shows(1)]), "assertions: an app has none"),
        (app_case(state={"n": 1}), "state: an app has none"),
        (app_case(computed={"n": "1"}), "computed: an app has none"),
        (app_case(hidden=[{"steps": [CLICK], "state": {"n": 1}}]), r"hidden\[0\].state: an app has none"),
        (app_case(hidden=[{"context": {}}]), r"hidden\[0\].steps: is missing"),
        (app_case({"type": "after_set", "signal": "n", "value": 1}), r"steps\[0\]: after_set is for templates"),
        ({"kind": "app"}, "steps: is missing"),
        ({"kind": "apps", "steps": [CLICK]}, "kind: should be"),
        ({"context": {}}, "assertions: is missing or empty, and there are no steps"),
        ({"step": [CLICK], **TEMPLATE}, "did you mean 'steps'"),
        ({"assertions": [CLICK]}, "needs a `then`"),
        ({"starter": {"react": "<p>"}, **TEMPLATE}, "starter: a template's starter is its markup"),
    ],
)
def test_a_case_that_cannot_mean_what_it_says_is_refused(case, problem):
    with pytest.raises(CorpusError, match=problem):
        validate_case(case)


def test_an_older_run_may_have_used_the_new_names_for_anything():
    case = stored_case({**TEMPLATE, "kind": "form", "steps": ["think"], "starter": 3})
    assert (case.kind, case.steps, case.starter) == ("template", [], None)
    assert not {"kind", "steps", "starter"} & case.model_dump().keys()


@pytest.mark.parametrize(
    ("steps", "applies"),
    [
        ([shows(1), CLICK, shows(2)], True),
        ([shows(1), CLICK | {"then": shows(2)}], True),
        ([CLICK, shows(1), CLICK, shows(1), CLICK, shows(2)], True),
        ([CLICK, shows(2)], False),
        ([shows(1), CLICK, shows(1)], False),
        ([shows(1), CLICK, {"type": "selector_texts", "selector": "output", "values": ["1"]}], False),
        ([shows(1), CLICK, shows(2) | {"selector": "p"}], False),
    ],
)
def test_the_framework_is_checked_only_if_a_text_must_change(steps, applies):
    assert checks_framework(validate_case(app_case(*steps))) == applies


def test_prompts_differ_only_in_the_name_the_imports_and_the_mount():
    case = app_case(prompt="Count.", handlers=["save"], functions={"load": {"js": "() => 'secret'"}})
    first, *others = (prompt(case, name).splitlines() for name in FRAMEWORKS)
    assert '{ start, save, load } from "data"' in first[2]
    assert not any("secret" in line or "output" in line for line in first)
    for other in others:
        changed = [line[2:] for line in difflib.ndiff(first, other) if line[0] == "+"]
        assert 2 <= len(changed) <= 3
        assert all(line.startswith(("Write an app in", "A <script", "  import")) for line in changed)


def test_the_prompt_shows_the_starter_of_its_framework():
    case = app_case(prompt="Fix it.", starter={"basenative": "<p>ours</p>", "React": "<pre>```</pre>"})
    assert prompt(case).endswith("```html\n<p>ours</p>\n```")
    assert prompt(case, "react").endswith("````html\n<pre>```</pre>\n````")
    for lacking in (case, case | {"starter": "<p>ours</p>"}):
        with pytest.raises(CorpusError, match="no starter in Vue"):
            prompt(lacking, "vue")


def test_only_the_engines_tools_are_said_to_check():
    tools = [Tool(name="docs.find", description="", parameters={})]
    server = ServerInfo(command="node docs.js", digest="0")

    def hint(**arm):
        return prompt(TEMPLATE, tools=tools, **arm).splitlines()[0].partition("unexplained.")[2]

    assert hint() == " Use the tools docs_find to check your template before you answer."
    assert hint(server=server) == " You have the tools docs_find."
    assert hint(server=server, hint="Look it up.") == " Look it up."
    assert hint(server=server, hint="") == ""


@pytest.mark.parametrize("package", ["../local", "a@file:../a", "a@github:b/c", "b/c", "a@npm:b", "a@x.tgz", "--force"])
def test_a_package_can_only_come_from_the_registry(package):
    with pytest.raises(RefusedError, match="package of the npm registry"):
        as_framework({"name": "Own", "packages": [package]})
