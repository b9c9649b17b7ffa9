"""Each assertion type's verdicts and words, on model-written cases."""

import json
from pathlib import Path
from typing import Literal

import pytest

from bnevals_core import Assertion, Case, CorpusError, PluginError, load_corpus
from bnevals_core.corpus.check import check_corpus

pytestmark = pytest.mark.browser

DATA = Path(__file__).parents[1] / "data"
ROWS = [json.loads(line) for line in (DATA / "browser-verdicts.jsonl").read_text(encoding="utf-8").splitlines()]
ANYTHING = {"type": "selector_count", "selector": "*", "min": 1}
SIZES = "<select><option>a<option>b</select>"
SELECTS_ITSELF = '<input value="ab" @focus="$el.select()">'
HOLDS = "selector_value reads what"


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["id"])
def test_a_template_gets_chromiums_verdict(scorer, row):
    score = scorer.score(row["template"], row["case"])
    assert score.passed == row["passed"], score.reason


def test_real_interfaces_can_be_asked_for_with_no_finding(scorer):
    corpus = load_corpus(DATA / "interfaces/cases", DATA / "interfaces/answers", allow_generated=True, scorer=scorer)
    assert len(corpus.references) == 6
    check = check_corpus(corpus, scorer)
    assert check.findings == []
    assert check.mutants > 30


def after(action, selector, **fields):
    return {"type": f"after_{action}", "selector": selector, "then": ANYTHING, **fields}


def on(kind, selector, **fields):
    return {"type": f"selector_{kind}", "selector": selector, **fields}


@pytest.mark.parametrize(
    ("template", "assertion", "found"),
    [
        ("<p>a</p>", after("click", {"role": "button"}), "nothing that the selector matches"),
        ("<button hidden>a</button>", after("click", "button"), "which is hidden"),
        ("<div inert><button>a</button></div>", after("click", "button"), "which is inert"),
        ("<form></form>", after("submit", "form"), "a submit that would reload the page"),
        ('<input type="checkbox">', after("input", "input", value="on"), "a box takes after_check"),
        ("<p>a</p>", after("check", "p", value=True), "the wrong kind of element"),
        ("<p>a</p>", after("focus", "p"), "cannot take the focus"),
        ("<select><option>a</option></select>", after("select", "select", value="b"), "no such option"),
        ("<p hidden>a</p>", on("text", "p", value="a"), 'only hidden matches: "a"'),
        ("<p>a</p><p hidden>b</p>", on("texts", "p", values=["a", "b"]), '"a", and 1 hidden'),
        ("<a>a</a>", on("attribute", "a", name="href", value="/"), "one without href"),
        ("<input>", after("input", "input", value="a", then=on("attribute", "input", name="value", value="a")), HOLDS),
        ('<label>Q <input value="a"></label>', on("text", {"label": "Q"}, value="a"), HOLDS),
        ("<p>a</p>", on("value", "p", value="a"), "one that is no form control"),
        ('<input type="checkbox">', on("value", "input", value=True), "one that is not ticked"),
        ('<input type="checkbox" checked>', on("value", "input", value="yes"), "is true or false"),
        ('<p class="a b c">a</p>', on("attribute", "p", name="class", value="a b"), 'class="a b c"'),
        ('<p style="margin:10px">a</p>', on("style", "p", name="margin", value="10"), '"10px"'),
        ("<p>a</p>", on("style", "p", name="border-top-width", value="1px"), '"0px"'),
        ("<p>a</p>", on("style", "p", name="transform", value="rotate(45deg)"), '"none"'),
        ("<p>a</p>", on("style", "p", name="color", value="var(--danger)"), "rgb(0, 0, 0)"),
        ("<style>* { color: blue !important }</style><p>a</p>", on("style", "p", name="color", value="red"), "255)"),
        ("<p>a<b>b</b></p>", on("text", "p", value="a b"), '"ab"'),
        ("<p>a</p>" * 14, on("texts", "p", values=[*"a" * 13, "b"]), 'number 14 is "a", not "b"'),
        ('<div @submit="$event.preventDefault()">a</div>', after("submit", "div"), "the wrong kind of element"),
        ('<form><button @submit="$event.preventDefault()">a</button></form>', after("submit", "button"), "reload"),
        ("<input>", on("focused", "input"), "the focus on no element"),
        ("<p>a</p><p>b</p>", on("count", "p", max=1), '2: "a", "b"'),
        ("<input>", {"type": "accessible"}, "label (Form elements must have labels)"),
        ("<p>a</p>", {"type": "not", "assertion": on("text", "p", value="a")}, '"a"'),
    ],
)
def test_a_failure_says_what_was_found(scorer, template, assertion, found):
    [result] = scorer.score(template, {"assertions": [assertion]}).assertions
    assert not result.passed
    assert found in result.found


@pytest.mark.parametrize("wrapped", [lambda check: check, lambda check: {"type": "not", "assertion": check}])
def test_a_misspelt_style_gives_no_verdict(scorer, wrapped):
    with pytest.raises(CorpusError, match="no CSS property named colour"):
        scorer.score("<p>a</p>", {"assertions": [wrapped(on("style", "p", name="colour", value="red"))]})


@pytest.mark.parametrize(
    ("template", "assertion"),
    [
        ("<form></form>", after("submit", "form", navigates=True)),
        ("<p>On<span hidden>Off</span></p>", on("text", "p", value="On")),
        ("<p></p>", on("visible", "p", value=False)),
        ("<p hidden>a</p>", on("count", "p", count=1)),
        ('<p style="color:#f00">a</p>', on("style", "p", name="color", value="red")),
        ("<b>a</b>", on("style", "b", name="font-weight", value="bold")),
        ('<p style="margin:0 10px">a</p>', on("style", "p", name="margin", value="0 10px")),
        ('<p class=" b  a">a</p>', on("attribute", "p", name="class", value="a b")),
        ('<input value="5">', on("value", "input", value=5)),
        ("<select multiple><option selected>a<option selected>b</select>", on("value", "select", value=["b", "a"])),
        ('<select><option>a<option value="b">Big</select>', after("select", "select", value="Big")),
        ("<label>Size <select><option>s</select></label>", on("value", {"label": "Size"}, value="s")),
        ("<label>Size <select multiple><option>s</select></label>", on("value", {"label": "Size"}, value=[])),
        ("<label>Note <textarea>a</textarea></label>", on("value", {"label": "Note"}, value="a")),
        ("<label>Note <textarea></textarea></label>", on("count", {"label": "Note"}, count=1)),
        ("<tr><td>Tea</td><td>5</td></tr>", on("texts", "tr", values=["Tea 5"])),
        ("<tr><td>Tea</td><td>5</td></tr>", on("texts", "tr", values=["Tea5"])),
        ("<p>1 High St<br>Cork</p>", on("text", {"role": "paragraph"}, value="1 High St Cork")),
        ('<p style="border:#f00 solid 1px">a</p>', on("style", "p", name="border", value="1px solid red")),
        ('<p style="background:#f00">a</p>', on("style", "p", name="background", value="red")),
        ('<p style="opacity:50%">a</p>', on("style", "p", name="opacity", value=".5")),
        ("<p>a</p>", on("style", "p", name="border-top-width", value=0)),
        ("<p>a</p>", on("style", "p", name="transform", value="none")),
        (SIZES, after("click", {"role": "option", "name": "b"}, then=on("value", "select", value="b"))),
        ('<form @submit="$event.preventDefault()"><button>a</button></form>', after("submit", "button")),
        ('<button disabled style="pointer-events:none">a</button>', after("click", "button")),
        ("<button><b>Go</b></button>", after("focus", {"text": "Go"}, then=on("focused", {"text": "Go"}))),
        ('<input value="ab">', after("press", "input", key="Backspace", then=on("value", "input", value="a"))),
        (SELECTS_ITSELF, after("press", "input", key="Backspace", then=on("value", "input", value=""))),
        ("<p>2</p>", {"type": "any_of", "assertions": [on("text", "p", value="two"), on("text", "p", value=2)]}),
    ],
)
def test_a_right_answer_passes(scorer, template, assertion):
    assert scorer.score(template, {"assertions": [assertion]}).reason is None


@pytest.mark.parametrize("value", [True, "", "disabled"])
def test_a_boolean_attribute_is_present_however_it_is_spelt(scorer, value):
    case = {"assertions": [on("attribute", "input", name="disabled", value=value)]}
    templates = ["<input disabled>", '<input :disabled="true">', '<input disabled="disabled">', "<input>"]
    assert [scorer.score(template, case).passed for template in templates] == [True, True, True, False]


def test_a_failure_below_an_action_says_which_page_it_read(scorer):
    case = {"state": {"n": 0}, "assertions": [after("click", "button"), on("text", "button", value="1")]}
    score = scorer.score('<button @click="n.set(1)">{{ n() }}</button>', case)
    assert "put this under that action's `then`" in score.reason


def test_a_judge_that_returns_no_verdict_is_the_plugins_failure(scorer):
    class Careless(Assertion):
        type: Literal["careless"] = "careless"

        def needs(self):
            return []

        def judge(self, answers):
            return True

    with pytest.raises(PluginError, match="failed while judging"):
        scorer.score("<p>a</p>", Case(assertions=[Careless()]))
