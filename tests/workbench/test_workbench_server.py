"""The workbench's calls, against the real sandbox. The cases are model-written."""

import json
import socket

import httpx
import pytest

from support.cli import bn_evals

pytestmark = pytest.mark.browser

COUNTER = """\
id: counter
tier: T3
author: model
prompt: Show the count as a status. The button Add adds step to it.
context: {step: 2}
state: {count: 3}
steps:
  - {type: after_click, selector: {role: button, name: Add}}
  - {type: selector_text, selector: {role: status}, value: "5"}
"""
RIGHT = '<output>{{ count() }}</output><button @click="count.set(count() + step)">Add</button>'


def played(bench, answer, fields="", at=-1, **options):
    bench.add("page.yaml", f"id: page\ntier: T1\nprompt: x\n{fields}", answer)
    return bench.call("play", name="page.yaml", at=at, **options)


def changes(view, kind="changed"):
    return [fact["step"] for fact in view["facts"] if fact.get(kind)]


def test_nothing_is_answered_without_the_secret(bench):
    origin, secret = bench.address.rstrip("/").rsplit("/", 1)
    for path in ("/", "/page.js", "/events", "/start", f"/{secret[:-1]}/", f"/é/{secret}/", f"/?{secret}"):
        for method in ("GET", "POST", "OPTIONS"):
            reply = httpx.request(method, origin + path, trust_env=False)
            assert (reply.status_code, secret in reply.text) == (403, False)
    assert origin.startswith("http://127.0.0.1:")


@pytest.mark.parametrize(
    ("call", "arguments", "said"),
    [
        ("open", {"name": "../workbench.log"}, "is not in"),
        ("create", {"case_id": "../out", "tier": "T1", "kind": "app"}, "cannot name a case file"),
        ("create", {"case_id": "a", "tier": "T9", "kind": "app"}, "tier"),
        ("save", {"name": "counter.yaml", "changes": [{"part": "answer", "was": "", "now": 1}]}, "text"),
        ("save", {"name": "counter.yaml", "changes": [{"part": "answer", "was": "", "now": "x" * 2**19}]}, "256 KiB"),
        ("play", {"name": "counter.yaml", "at": 0, "hidden": 3}, "no such hidden variant"),
    ],
)
def test_a_bad_call_is_refused_with_its_cause(bench, call, arguments, said):
    bench.add("counter.yaml", COUNTER)
    assert said in bench.post(call, **arguments).json()["error"]


def test_a_file_that_is_emptied_can_still_be_written(bench):
    file = bench.add("counter.yaml", COUNTER)
    bench.call("save", name="counter.yaml", changes=[{"part": "file", "was": COUNTER, "now": ""}])
    bench.call("create", case_id="other", tier="T1", kind="app")
    bench.call("save", name="counter.yaml", changes=[{"part": "file", "was": "", "now": COUNTER}])
    assert file.read_text() == COUNTER


def test_a_port_in_use_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = bn_evals("corpus", "edit", "--no-open", "--port", taken.getsockname()[1], cwd=tmp_path)
    assert (done.returncode, "Choose another with --port" in done.stderr) == (2, True)


def test_each_control_gets_its_sturdiest_locator(bench):
    rows = "".join(f"<li><span>{name}</span> <button>Remove</button></li>" for name in ("Green tea", "Coffee"))
    answer = f"""<button id="add">Add</button><label>Name <input></label><label>Code <input type="password"></label>
        <label>Find <input type="search"></label><ul>{rows}</ul><button>Twin</button><button>Twin</button>
        <div tabindex="0">Open</div><div tabindex="0" class="knob" style="height: 9px"></div>"""
    spots = played(bench, answer)["view"]["spots"]
    found = [spot["locators"][0] for spot in spots if spot["use"]]
    assert found == [
        {"role": "button", "name": "Add"},
        {"label": "Name"},
        {"label": "Code"},
        {"label": "Find"},
        {"role": "button", "name": "Remove", "within": {"role": "listitem", "text": "Green tea"}},
        {"role": "button", "name": "Remove", "within": {"role": "listitem", "text": "Coffee"}},
        {"role": "button", "name": "Twin", "nth": 0},
        {"role": "button", "name": "Twin", "nth": 1},
        {"text": "Open"},
        ".knob",
    ]


def test_twins_that_are_not_shown_are_not_counted(bench):
    answer = '<label><input type="checkbox" style="display: none"> Done</label>' * 2
    locators = [locator for spot in played(bench, answer)["view"]["spots"] for locator in spot["locators"]]
    assert locators
    assert all(locator.get("nth", 0) >= 0 for locator in locators if isinstance(locator, dict))


PANEL = """<button :aria-expanded="open() ? 'true' : 'false'" :disabled="open()"
  @click="open.set(true); seen('panel')">More</button>
<label>Note <input :value="open() ? 'hi' : ''" /></label><h2>Title <b>here</b></h2>
<template @if="open()"><p role="alert">Opened</p><ul><li>One</li><li>Two <a href="#">edit</a></li></ul></template>
<template @else><p>Closed <em>now</em></p></template>
<table><tr><th>A</th></tr><tr><td>1</td></tr></table><select aria-label="Size"><option>S</option></select>"""
OPENING = "state: {open: false}\nhandlers: [seen]\nsteps: [{type: after_click, selector: button}]\n"


def test_what_changed_is_offered_and_all_that_is_offered_holds(bench, scorer):
    view = played(bench, PANEL, OPENING, at=0)["view"]
    more = {"role": "button", "name": "More"}
    for step in (
        {"type": "selector_text", "selector": {"role": "alert"}, "value": "Opened"},
        {"type": "selector_count", "selector": {"role": "listitem"}, "count": 2},
        {"type": "selector_value", "selector": {"label": "Note"}, "value": "hi"},
        {"type": "selector_visible", "selector": {"text": "Closed now"}, "value": False},
        {"type": "selector_attribute", "selector": more, "name": "aria-expanded", "value": "true"},
        {"type": "selector_attribute", "selector": more, "name": "disabled", "value": True},
        {"type": "handler_called", "name": "seen", "args": ["panel"]},
        {"type": "signal_equals", "signal": "open", "value": True},
    ):
        assert step in changes(view)
    assert "Title" not in json.dumps(changes(view))
    steps = [{"type": "after_click", "selector": "button"}, *(fact["step"] for fact in view["facts"])]
    assert scorer.score(PANEL, {"state": {"open": False}, "handlers": ["seen"], "steps": steps}).reason is None


def test_a_field_and_a_list_that_go_are_offered_as_gone(bench):
    gone = "<label>Title <input></label><ul><li>Tea</li></ul>"
    answer = f"""<button @click="open.set(true)">Done</button><template @if="!open()">{gone}</template>"""
    changed = changes(played(bench, answer, OPENING, at=0)["view"])
    assert {"type": "selector_visible", "selector": {"label": "Title"}, "value": False} in changed
    assert {"type": "selector_texts", "selector": {"role": "listitem"}, "values": []} in changed


def test_what_is_behind_a_modal_dialog_is_no_change(bench):
    answer = """<ul><li>Tea <button @click="$el.closest('ul').nextElementSibling.showModal()">Drop</button></li></ul>
        <dialog><h2>Sure?</h2></dialog>"""
    changed = json.dumps(changes(played(bench, answer, OPENING, at=0)["view"]))
    assert ["Sure?" in changed, "listitem" in changed, "Tea" in changed] == [True, False, False]


def test_a_class_is_asserted_by_which_elements_have_it(bench):
    rows = '<table><tr class="late wide"><td>Tea</td></tr><tr class=""><td>Milk</td></tr></table>'
    view = played(bench, rows, copy=rows.replace("late ", ""))["view"]
    assert changes(view, "differs") == [{"type": "selector_texts", "selector": ".late", "values": ["Tea"]}]
    cell = next(spot for spot in view["spots"] if spot["locators"][0] == {"role": "cell", "name": "Tea"})
    assert view["spots"][cell["holder"]]["locators"][0] == {"role": "row", "text": "Tea"}


def test_a_copy_that_shows_every_panel_differs_by_their_number(bench):
    panel = '<p role="tabpanel">One</p>'
    view = played(bench, panel, copy=panel + panel.replace("One", "Two"))["view"]
    assert {"type": "selector_count", "selector": {"role": "tabpanel"}, "count": 1} in changes(view, "differs")


def test_the_only_dialog_is_found_without_its_name(bench):
    view = played(bench, '<dialog open aria-label="Sure?"><p>Really</p></dialog>')["view"]
    assert {"type": "selector_visible", "selector": {"role": "dialog"}} in changes(view)
    assert "Sure?" not in json.dumps(changes(view))


def test_what_a_later_step_looks_for_can_be_asserted_absent(bench):
    steps = OPENING.replace("}]", "}, {type: selector_text, selector: {role: alert}, value: Opened}]")
    offered = [fact["step"] for fact in played(bench, PANEL, steps)["view"]["facts"]]
    assert {"type": "selector_count", "selector": {"role": "alert"}, "count": 0} in offered


def test_css_without_quotes_is_read_as_when_it_is_scored(bench):
    step = {"type": "selector_text", "selector": "[data-id=1]", "value": "Tea"}
    assert played(bench, '<p data-id="1">Figs</p>', f"steps: [{json.dumps(step)}]")["view"]
    assert bench.call("propose", name="page.yaml")["proposed"] == [step | {"value": "Figs"}]


def test_a_locator_that_still_finds_something_is_not_renamed(bench):
    steps = "steps: [{type: after_click, selector: {role: button, name: Tea}}]"
    fields = f"context: {{name: Tea}}\n{steps}\nhidden: [{{context: {{name: Figs}}, {steps}}}]"
    bench.add(
        "page.yaml", f"id: page\ntier: T1\nprompt: x\n{fields}", "<button>{{ name }}</button><button>Tea</button>"
    )
    reply = bench.call("propose", name="page.yaml", hidden=0)
    assert reply["proposed"] == reply["steps"]


def test_a_fact_that_the_copy_satisfies_is_no_difference(bench):
    view = played(bench, "<ul><li>Tea</li></ul>", copy="<ul><li>Tea or Tea</li></ul>")["view"]
    assert {"type": "selector_visible", "selector": {"role": "listitem", "text": "Tea"}} not in changes(view, "differs")
    assert {"type": "selector_texts", "selector": {"role": "listitem"}, "values": ["Tea"]} in changes(view, "differs")


def test_a_long_page_can_be_scrolled_to_its_end(bench):
    answer = "<ul>" + "".join(f"<li>Item {number}. <button>Pick</button></li>" for number in range(300)) + "</ul>"
    last = [spot for spot in played(bench, answer, scroll=10**6)["view"]["spots"] if spot["box"]][-1]
    assert last["locators"][0] == {
        "role": "button",
        "name": "Pick",
        "within": {"role": "listitem", "text": "Item 299."},
    }


def test_an_unsound_step_is_named_and_the_rest_are_played(bench):
    steps = "[{type: nonsense}, {type: after_click, selector: '>>'}, 7, {type: selector_count, selector: p, count: 1}]"
    verdicts = played(bench, "<p>a</p>", f"steps: {steps}")["verdicts"]
    assert [("problem" in verdict, verdict["passed"]) for verdict in verdicts] == [(True, False)] * 3 + [(False, True)]


def test_an_app_that_throws_says_why(bench):
    reply = played(bench, "<script type='module'>nothing()</script>", "kind: app")
    assert (reply["view"], "nothing is not defined" in reply["failure"]) == (None, True)


def test_a_copy_shows_where_the_answer_differs_from_it(bench):
    bench.add("counter.yaml", COUNTER, RIGHT)
    copy = RIGHT.replace("+ step", "+ 1")
    assert bench.call("first_difference", name="counter.yaml", copy=copy) == {"hidden": None, "at": 0}
    reply = bench.call("play", name="counter.yaml", at=0, copy=copy)
    assert [verdict["passed"] for verdict in reply["copy"]["verdicts"]] == [True, False]
    assert changes(reply["view"], "differs")[0] == {
        "type": "selector_text",
        "selector": {"role": "status"},
        "value": "5",
    }


def ask(bench, text, arm="plain", **options):
    prompt = next(one["prompt"] for one in bench.call("prompts", name="counter.yaml")["arms"] if one["name"] == arm)
    return bench.post("reply", name="counter.yaml", arm=arm, prompt=prompt, text=text, **options).json()


def test_recorded_replies_are_one_draw_each_and_a_run_plays_them(bench):
    bench.add("counter.yaml", COUNTER, RIGHT)
    assert ask(bench, f"Tried:\n```html\n{RIGHT}\n```")["score"]["passed"]
    assert "seen this reply's score" in ask(bench, f"Tried: ```html\n{RIGHT}\n```\n", recording="chat")["error"]
    assert "has tools" in ask(bench, RIGHT, "tools", recording="chat")["error"]
    for sample, text in enumerate(("<p>5</p>", RIGHT, RIGHT, RIGHT)):
        bench.call("copied", name="counter.yaml")
        assert ask(bench, text, recording="chat")["sample"] == sample
        assert "seen this reply's score" in ask(bench, text, recording="chat")["error"]
    stale = bench.post("reply", name="counter.yaml", arm="plain", prompt="older", text="<p>", recording="chat")
    assert "has changed" in stale.json()["error"]

    # The recording refuses any prompt but the one that was shown, so this proves that prompt exact too.
    options = "--models replay:chat --arms plain --samples 4 --allow-generated --engine bundled --out report.csv"
    done = bn_evals("run", *options.split(), cwd=bench.folder, env={"BNEVALS_DATA": str(bench.folder / "data")})
    assert (done.returncode, "75" in done.stdout) == (0, True), done.stdout + done.stderr
