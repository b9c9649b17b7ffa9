"""What locators find, what counts as seen, and what a failure then says. The templates are model-written."""

import itertools

import pytest

from bnevals_core import Scorer

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def scorer():
    with Scorer(engine="bundled", workers=1) as scorer:
        yield scorer


def check(scorer, template, *assertions, **case):
    return scorer.score(template, {"assertions": list(assertions), **case})


@pytest.mark.parametrize(
    "assertion",
    [
        {"type": "selector_attribute", "name": "disabled", "value": True},
        {"type": "selector_attribute", "name": "id", "value": "a"},
        {"type": "selector_count", "count": 2},
        {"type": "selector_text", "value": "Save"},
        {"type": "selector_texts", "values": ["Save"]},
        {"type": "selector_value", "value": "Save"},
        {"type": "selector_focused"},
        {"type": "selector_style", "name": "color", "value": "red"},
        {"type": "after_check", "value": True, "then": {"type": "selector_count", "selector": "button", "count": 1}},
    ],
    ids=lambda assertion: assertion["type"],
)
def test_a_wrong_element_fails_and_a_missing_one_names_the_nearest(scorer, assertion):
    wrong, missing = (
        check(scorer, "<button>Save all</button>", assertion | {"selector": {"role": "button", "name": name}})
        for name in ("Save all", "Save")
    )
    assert not wrong.passed and "nearest" not in wrong.reason
    assert missing.assertions[0].found == 'nothing that the selector matches; nearest: the button "Save all"'


@pytest.mark.parametrize(
    ("selector", "template", "nearest"),
    [
        ({"role": "button", "name": "Go"}, '<p>Hello</p><a href="#">Go</a>', 'the link "Go"'),
        ({"role": "button", "name": "Go"}, "<div>Go</div>", '<div> with the text "Go"'),
        ({"role": "button", "name": "Go"}, "<button hidden>Go</button>", 'the button "Go" (hidden)'),
        ({"role": "button"}, "<p inert><button>Go</button></p>", 'the button "Go" (inert)'),
        ({"label": "Email"}, '<input placeholder="Email">', '<input> with the placeholder "Email" and no label'),
        ({"text": "No items"}, "<p>Cart</p><p>No items yet</p>", 'the text "No items yet", the text "Cart"'),
        ({"role": "button", "nth": 1}, "<button>Go</button>", "1 match without `nth`, which counts from 0"),
        (
            {"role": "button", "within": {"role": "listitem", "text": "Tea"}},
            "<ul><li>Jam <button>x</button></li></ul>",
            'no match for `within`, but the listitem with the text "Jam x"',
        ),
    ],
)
def test_what_came_nearest(scorer, selector, template, nearest):
    score = check(scorer, template, {"type": "selector_visible", "selector": selector})
    assert score.assertions[0].found.endswith(f"nearest: {nearest}")


SILENT_ICON = '<style>b::after { content: " ↑" / "" }</style>'
TABLE = '<table><tr><th id="column">A</th><th id="other">B</th></tr><tr><th id="row">C</th><td id="cell">1</td></tr>'


@pytest.mark.parametrize(
    ("selector", "template", "found"),
    [
        ({"label": "email:"}, '<label>EMAIL *: <input id="a"></label><label>Email 2 <input id="b"></label>', "a"),
        ({"label": "Size"}, '<label>Size <select id="a"><option>S</option></select></label>', "a"),
        ({"label": "Volume"}, '<label for="a">Volume <output>5</output></label><input id="a">', "a"),
        ({"role": "textbox", "name": "Name"}, '<label>Name <input id="a"><b role="alert">Too short</b></label>', "a"),
        ({"role": "button", "name": "*"}, '<button id="a">*</button><button id="b">:</button><button></button>', "a"),
        ({"role": "button", "nth": 1}, '<button hidden></button><button></button><button id="b"></button>', "b"),
        ({"role": "listitem", "text": "Tea"}, '<li id="a">Green Tea</li><li>Jam <i hidden>Tea</i></li>', "a"),
        ({"text": "x", "within": "nav"}, '<b>x</b><nav><p><b id="a">x</b></p></nav>', "a"),
        ({"role": "button"}, '<p aria-hidden="true"><button></button></p><button id="a"></button>', "a"),
        ({"role": "button", "name": "Sort"}, "<button>Sort ↑</button>", ""),
        ({"role": "button", "name": "Follow"}, '<button aria-label="Unfollow">Follow</button>', ""),
        ({"role": "button", "name": "Sort"}, f'{SILENT_ICON}<button id="a"><b>Sort</b></button>', "a"),
        ({"role": "spinbutton", "name": "Age"}, '<input id="a" type="number" placeholder="Age">', "a"),
        ({"role": "option"}, '<select><option hidden>S</option><option id="a">M</option></select>', "a"),
        ({"role": "option", "name": "Small"}, '<select><option id="a" label="Small">S</option></select>', "a"),
        ({"role": "button", "text": "Go"}, '<input id="a" type="submit" value="Go on"><input type="button">', "a"),
        ({"role": "textbox", "text": "Go"}, '<input value="Go">', ""),
        ({"text": "Clear"}, '<input id="a" type="reset" value="Clear">', "a"),
        ({"text": "Tea", "within": "li"}, '<li id="a">Tea</li><p>Tea</p>', "a"),
        ({"role": "listitem", "within": "li"}, "<li>Tea</li>", ""),
        ({"role": "rowheader"}, '<table><tr><th id="a" scope="rowgroup">A</th></tr></table>', "a"),
        ({"role": "columnheader"}, TABLE, "column other"),
        ({"role": "rowheader"}, TABLE, "row"),
        ({"role": "cell"}, TABLE, "cell"),
        ({"role": "search"}, '<search id="a">x</search>', "a"),
    ],
)
def test_what_a_locator_finds(scorer, selector, template, found):
    ids = found.split()
    each = [{"type": "selector_attribute", "selector": selector, "name": "id", "value": one} for one in ids]
    score = check(scorer, template, {"type": "selector_count", "selector": selector, "count": len(ids)}, *each)
    assert score.passed, score.reason


@pytest.mark.parametrize("selector", ["button", {"role": "button"}])
@pytest.mark.parametrize(
    ("button", "value"), [("<p><button></button></p>", True), ("<legend><button></button></legend>", None)]
)
def test_a_fieldset_disables_all_but_its_legend(scorer, selector, button, value):
    disabled = {"type": "selector_attribute", "selector": selector, "name": "disabled", "value": value}
    assert check(scorer, f"<fieldset disabled>{button}</fieldset>", disabled).passed


TALL = '<div style="height: 2000px"></div>'


@pytest.mark.parametrize(
    ("seen", "template"),
    [
        (True, f"{TALL}<p>x</p>"),
        (True, f'<div style="height: 50px; overflow: auto">{TALL}<p>x</p></div>'),
        (True, f"<style>body {{ overflow: hidden; height: 9px }}</style>{TALL}<p>x</p>"),
        (True, '<div style="height: 0"><p style="height: 0">x</p></div>'),
        (True, '<div style="height: 0; overflow: hidden"><p style="position: absolute">x</p></div>'),
        (True, '<p style="display: contents">x</p>'),
        (True, '<p style="position: absolute; left: -9999px; width: 1px; height: 1px; overflow: hidden">x</p>'),
        (True, '<div style="width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%)"><p>x</p></div>'),
        (False, f'<div style="height: 50px; overflow: hidden">{TALL}<p>x</p></div>'),
        (False, '<div style="height: 0; overflow: auto"><p>x</p></div>'),
        (False, '<div style="display:grid;grid-template-rows:0fr"><div style="overflow:hidden"><p>x</p></div></div>'),
        (False, '<div style="position: fixed; right: 0; transform: translateX(100%)"><p>x</p></div>'),
        (True, "<style>p { animation: in 1s infinite } @keyframes in { from { opacity: 0 } }</style><p>x</p>"),
        (False, "<style>p { opacity: 0; animation: a 1s infinite } @keyframes a { to { rotate: 1turn } }</style><p>x"),
        (True, '<p style="clip-path: polygon(0 0, 100% 0, 0 100%)">x</p>'),
        (False, '<p style="clip-path: polygon(0 0, 100% 0, 100% 0, 0 0)">x</p>'),
        (False, '<div style="max-height: 0; overflow: hidden; border: 1px solid"><p style="margin: 0">x</p></div>'),
        (False, '<div style="height: 0; contain: paint"><p>x</p></div>'),
        (False, '<div style="height: 0; overflow: hidden"><p><select><option>x</option></select></p></div>'),
        (False, '<p style="transform: scale(0)">x</p>'),
        (False, '<p style="clip-path: inset(0 0 100% 0)">x</p>'),
        (False, '<p style="font-size: 0">x</p>'),
        (False, '<p style="width: 9px; margin-left: -999px">x</p>'),
        (False, '<p style="opacity: 0.0">x</p>'),
    ],
)
def test_what_is_seen(scorer, seen, template):
    score = check(scorer, template, {"type": "selector_texts", "selector": "p", "values": ["x"] if seen else []})
    assert score.passed, score.reason


def test_unseen_text_is_no_part_of_what_holds_it(scorer):
    template = '<p>Copy <b style="opacity: 0">done</b><select><option>S</option></select></p>'
    assert check(scorer, template, {"type": "selector_text", "selector": "p", "value": "Copy S"}).passed


BOX = '<label>Done <input type="checkbox" %s></label>'
OVERLAY = '<div style="position: fixed; inset: 0">%s</div>'


@pytest.mark.parametrize(
    ("template", "passed"),
    [
        (BOX % 'id="it" style="position: absolute; left: -999px"', True),
        (BOX % "" + OVERLAY % (BOX % 'id="it"'), True),
        (BOX % 'id="it"' + OVERLAY % "", False),
        (BOX % 'id="it" hidden', False),
    ],
)
def test_a_box_is_reached_by_its_label_unless_that_is_covered(scorer, template, passed):
    ticked = {"type": "selector_value", "selector": "#it", "value": True}
    tick = {"type": "after_check", "selector": {"label": "Done"}, "value": True, "then": ticked}
    assert check(scorer, template, tick).passed == passed


def test_a_click_passes_over_a_match_that_is_scaled_to_nothing(scorer):
    template = '<button style="scale: 0">Go</button><button @click="go()">Go</button>'
    click = {"type": "after_click", "selector": "button", "then": {"type": "handler_called", "name": "go"}}
    assert check(scorer, template, click, handlers=["go"]).passed


def test_a_click_does_not_reach_into_a_collapsed_panel(scorer):
    template = '<div style="height: 0; overflow: hidden"><button @click="go()">Go</button></div>'
    click = {"type": "after_click", "selector": "button", "then": {"type": "handler_called", "name": "go"}}
    assert "which is hidden" in check(scorer, template, click, handlers=["go"]).reason


def test_the_shim_sees_an_element_without_text_as_chromium_does(scorer):
    tags = ["p", "ul", "li", "span", "output", "button", "select", "textarea", "fieldset", "a", "pre", "q", "label"]
    contents = ["", " ", "<b></b>", "<b> </b>", "<b hidden>x</b>", "<input>", "<br>", "&nbsp;", "<div></div>"]
    requests = [{"kind": "Select", "view": "rendered", "selector": "#it", "visible": True}]
    declined = 0
    for tag, content in itertools.product(tags, contents):
        job = {"op": "score", "template": f'a<{tag} id="it">{content}</{tag}>b'}
        job["variants"] = [{"data": {}, "assertions": [requests]}]
        first = scorer.ask(job).result()
        if first["judged_by"] == "browser":
            declined += 1
        else:
            assert first["answers"] == scorer.ask(job | {"dom": "browser"}).result()["answers"], job["template"]
    assert declined < len(tags) * len(contents) / 2
