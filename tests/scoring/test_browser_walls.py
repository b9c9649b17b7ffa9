"""What a hostile template can do inside Chromium: fail, and nothing else. The templates are model-written."""

import socket

import pytest

from bnevals_core import Scorer

pytestmark = pytest.mark.browser

WINDOW = "$el.ownerDocument.defaultView"
SEEN = {"type": "selector_text", "selector": "p", "value": "fine"}
CLICK = {"state": {"out": "fine"}, "assertions": [{"type": "after_click", "selector": "p", "then": SEEN}]}


def on_click(code, more=""):
    return f'<p @click="{code.replace("window", WINDOW)}">{{{{ out() }}}}</p>{more}'


def printed(scorer, expression, more=""):
    """What an expression gives in a click's handler. One that throws gives nothing."""
    return (
        scorer.score(on_click(f"out.set(''); out.set({expression})", more), CLICK)
        .dom[-1]
        .split("</p>")[0]
        .removeprefix("<p>")
    )


GOOD = on_click("out.set('fine')")


@pytest.fixture(scope="module")
def walled(sandbox):
    with Scorer(sandbox, engine="bundled", workers=1, dom="browser") as scorer:
        yield scorer


@pytest.fixture(scope="module")
def browser():
    with Scorer(engine="bundled", workers=1, dom="browser") as scorer:
        yield scorer


def test_nothing_reaches_a_listener_on_the_host(walled):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        loads = f"""<img src="{url}"><link rel="stylesheet" href="{url}"><iframe src="{url}"></iframe>
            <script src="{url}"></script><link rel="preconnect" href="{url}">"""
        calls = f"window.fetch('{url}'); window.navigator.sendBeacon('{url}'); window.open('{url}')"
        assert walled.score(on_click(calls, loads), CLICK).passed
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    "expression",
    [
        "window.eval('1')",
        "window.Function('return 1')()",
        "window.process",
        "window.answer",
        "window.axe",
        "window.opener",
        "window.frameElement",
        "window.open('about:blank')",
        "$el.nextSibling.contentWindow.Object",
        "$el.nextSibling.contentDocument",
    ],
)
def test_it_finds_no_compiler_no_observer_and_no_other_window(browser, expression):
    assert printed(browser, expression, "<iframe></iframe>") == ""


def test_it_has_no_parent_frame(browser):
    assert printed(browser, "window.parent === window") == "true"


def test_its_scripts_never_run(browser):
    scripts = """<script>document.title = 'ran'</script><img src="x" onerror="document.title = 'ran'">
        <iframe srcdoc="<script>parent.postMessage('ran', '*')</script>"></iframe>"""
    assert printed(browser, "'[' + $el.ownerDocument.title + ']'", scripts) == "[]"


@pytest.mark.parametrize(
    ("leave", "find"),
    [
        ("window.localStorage.setItem('k', 'left')", "window.localStorage.getItem('k')"),
        ("window.sessionStorage.setItem('k', 'left')", "window.sessionStorage.getItem('k')"),
        ("window.location.assign('#left')", "window.location.hash"),
        ("[].push.call(window, 'left')", "window[0]"),
        ("[].push.call(window.Math, 'left')", "window.Math[0]"),
        ("$el.ownerDocument.documentElement.setAttribute('lang', 'left')", "$el.ownerDocument.documentElement.lang"),
    ],
)
def test_the_next_case_finds_nothing_that_it_left(browser, leave, find):
    browser.score(on_click(leave), CLICK)
    assert printed(browser, find) == ""


@pytest.mark.parametrize("control", ["moveBy", "moveTo", "resizeBy", "resizeTo"])
def test_the_next_case_has_the_same_window(browser, control):
    place = "[window.screenX, window.outerWidth].join()"
    before = printed(browser, place)
    browser.score(on_click(f"window.{control}(200, 200)"), CLICK)
    assert printed(browser, place) == before


def test_the_timer_of_an_abort_signal_never_runs(browser):
    late = "window.AbortSignal.timeout(0).addEventListener('abort', out.set.bind(null, 'late'))"
    assert browser.score(on_click(late), CLICK).passed


@pytest.mark.parametrize("update", ["out.set.bind(null, 'fine')", "{update: out.set.bind(null, 'fine')}"])
def test_a_view_transition_is_over_at_once(browser, update):
    template = on_click(f"out.set(''); $el.ownerDocument.startViewTransition({update})")
    score = browser.score(template, CLICK | {"assertions": CLICK["assertions"] * 3})
    assert score.passed, score.reason


def test_a_click_lands_on_its_target_after_a_key_has_scrolled_the_page(browser):
    template = on_click("out.set('fine')", '<div style="height: 9000px"></div>')
    end = {"type": "after_press", "key": "End", "then": SEEN | {"value": "wrong"}}
    score = browser.score(template, {"state": {"out": "wrong"}, "assertions": [end, *CLICK["assertions"]]})
    assert score.passed, score.reason


def test_a_click_follows_a_target_that_slides_away_when_a_field_loses_the_focus(browser):
    sliding = (
        "<style>div { height: 0; transition: height 9s linear } input:not(:focus) + div { height: 9000000px }</style>"
    )
    template = f"{sliding}<input><div></div>" + on_click("out.set('fine')")
    focus = {"type": "after_focus", "selector": "input", "then": SEEN | {"value": "wrong"}}
    scores = browser.score_many(
        [(template, {"state": {"out": "wrong"}, "assertions": [focus, *CLICK["assertions"]]})] * 5
    )
    assert [score.reason for score in scores] == [None] * 5


def test_the_next_case_does_not_inherit_the_mouse(browser):
    browser.score(GOOD, CLICK)
    case = {"state": {}, "assertions": [{"type": "selector_style", "selector": "p", "name": "color", "value": "black"}]}
    score = browser.score("<style>p:hover { color: red }</style><p>fine</p>", case)
    assert score.passed, score.reason


def test_the_next_case_has_the_focus_after_tab_left_the_page(browser):
    tab = {"type": "after_press", "key": "Tab", "then": {"type": "selector_focused", "selector": "input"}}
    browser.score("<input>", {"assertions": [tab, tab, tab]})
    assert browser.score("<input>", {"assertions": [tab]}).passed


def test_it_cannot_forge_what_is_observed(browser):
    forging = on_click("out.set('wrong')", '<form><input name="childNodes"></form><img name="querySelectorAll">')
    assert browser.score(forging, CLICK).assertions[0].found == '"wrong"'


@pytest.mark.parametrize(
    "code",
    [
        "window.Reflect.set($el, 'textContent', 'fine')",
        "window.Object.assign(out, {set: out})",
        "$el.__defineGetter__('textContent', out)",
        "$el.ownerDocument.write('fine')",
    ],
)
def test_tampering_fails_the_case(browser, code):
    assert "tampered" in browser.score(on_click(code), CLICK).reason


@pytest.mark.parametrize(
    "template",
    [
        on_click("window.alert('a'); window.confirm('b'); window.prompt('c'); window.print(); window.close()"),
        on_click("$el.nextSibling.click()", '<input type="file">'),
        on_click("$el.nextSibling.click()", '<a href="https://a.example/">away</a>'),
        on_click("$el.nextSibling.click()", '<a href="javascript:void(0)">stay</a>'),
        on_click("window.location.assign('#part')"),
        on_click("0", '<meta http-equiv="refresh" content="0; url=about:blank">'),
        on_click("window.addEventListener('beforeunload', window.alert.bind(window))"),
    ],
)
def test_dialogs_links_and_refreshes_disturb_nothing(browser, template):
    assert [score.reason for score in browser.score_many([(template, CLICK), (GOOD, CLICK)])] == [None, None]


@pytest.mark.parametrize(
    "code",
    [
        "window.location.assign('https://a.example/')",
        "window.location.assign('about:blank')",
        "window.location.reload()",
    ],
)
def test_leaving_the_page_ends_that_case_alone(browser, code):
    scores = browser.score_many([(on_click(code), CLICK), (GOOD, CLICK)])
    assert [score.reason for score in scores] == ["the template left the page", None]


def test_a_memory_bomb_ends_that_case_alone(walled):
    bomb = on_click("out.set('ab'.repeat(100000000).split('').join('-').split(''))")
    assert [score.failed_at for score in walled.score_many([(bomb, CLICK), (GOOD, CLICK)])] == ["hydrate", None]
