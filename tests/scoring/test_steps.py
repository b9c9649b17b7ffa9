"""Steps, and the virtual time in which they run. The answers and the verdicts are model-written."""

import json
from pathlib import Path

import pytest

from bnevals_core import Case, Scorer

pytestmark = pytest.mark.browser

ROWS = [
    json.loads(line) for line in (Path(__file__).parents[1] / "data/steps-verdicts.jsonl").read_bytes().splitlines()
]
CLICK = {"type": "after_click", "selector": {"role": "button", "name": "Go"}}


@pytest.fixture(scope="module")
def scorer():
    with Scorer(engine="bundled", workers=1) as scorer:
        yield scorer


def wait(ms):
    return {"type": "after_wait", "ms": ms}


def play(scorer, script, *steps, markup=""):
    """The score of a plain app, in which `say` adds a word to the output and `go` is a button."""
    app = f"""<button id="go">Go</button><output id="out"></output>{markup}
        <script type="module">const say = (word) => out.append(word + ' '); {script}</script>"""
    last = {"type": "selector_count", "selector": "output", "count": 1}
    return scorer.score(app, {"kind": "app", "steps": [*steps, last]}, framework="vanilla")


def said(scorer, script, *steps, markup=""):
    score = play(scorer, script, *steps, markup=markup)
    assert score.passed, score.reason
    return score.dom[-1].split('<output id="out">')[1].split("</output>")[0].split()


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["id"])
def test_the_verdicts(scorer, row):
    score = scorer.score(row["template"], row["case"])
    assert score.passed == row["passed"], score.reason


def test_100_ms_pass_after_loading_and_after_each_action_and_a_wait_passes_its_own(scorer):
    script = "for (const ms of [0, 100, 101, 200, 201, 250, 251]) setTimeout(say, ms, ms)"
    assert said(scorer, script) == ["0", "100"]
    assert said(scorer, script, CLICK)[-1] == "200"
    assert said(scorer, script, CLICK, wait(50))[-1] == "250"


def test_promises_settle_between_timers(scorer):
    script = """
        const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
        setTimeout(say, 30, 'between');
        await sleep(20); say(await new Blob(['read']).text()); say(await new Response('7').json());
        await sleep(20); say(performance.now());"""
    assert said(scorer, script) == ["read", "7", "between", "40"]


def test_time_stands_still_while_the_browser_reads_a_file_or_goes_back(scorer):
    script = """
        const reader = Object.assign(new FileReader(), { onload: () => (say(reader.result), history.back()) });
        history.pushState({}, '', '/next');
        onpopstate = () => say(location.pathname);
        setTimeout(() => reader.readAsText(new Blob(['read'])), 1);
        setTimeout(say, 2, 'later')"""
    assert said(scorer, script) == ["read", "/", "later"]


def test_an_hour_of_frames_and_intervals_is_no_burden(scorer):
    script = """
        let ticks = 0; const id = setInterval(() => ++ticks === 3000 && clearInterval(id), 1000);
        (function frame() { out.textContent = `${ticks} ${Math.round(performance.now() / 1000)}`; requestAnimationFrame(frame) })()"""  # noqa: E501
    assert said(scorer, script, wait(3_600_000)) == ["3000", "3600"]


def test_only_a_chain_of_tasks_that_takes_no_time_fails(scorer):
    many = "let n = 0; for (let i = 0; i < 600; i++) setTimeout(() => ++n === 600 && say(n))"
    assert said(scorer, f"{many}; (function again() {{ setTimeout(again) }})()") == ["600"]
    loop = "const { port1, port2 } = new MessageChannel(); go.onclick = port1.onmessage = () => port2.postMessage(0)"
    assert "never comes to rest" in play(scorer, loop, CLICK).reason


def test_the_date_and_random_numbers_are_the_same_on_each_run_but_go_on_after_a_reload(scorer):
    script = """
        sessionStorage.all = [sessionStorage.all ?? '', new Date().toISOString(), Math.random(), crypto.randomUUID(),
            new Intl.DateTimeFormat('en-US').format()].join(' ');
        say(sessionStorage.all)"""
    first, second = (said(scorer, script, {"type": "after_reload"}) for _ in range(2))
    assert first == second
    assert [first[0], first[3], first[4]] == ["2026-01-15T12:00:00.000Z", "1/15/2026", "2026-01-15T12:00:00.100Z"]
    assert first[1] != first[5] and first[2] != first[6]


def test_a_reload_keeps_the_address_and_what_is_stored_on_leaving(scorer):
    script = """
        say([localStorage.getItem('k'), document.cookie, location.search + location.hash, history.length].join());
        go.onclick = () => { document.cookie = 'a=1; path=/'; history.pushState({}, '', '?q=1'); location.hash = 'x' };
        addEventListener('beforeunload', () => localStorage.setItem('k', 'kept'))"""
    assert said(scorer, script, CLICK, {"type": "after_reload"}) == ["kept,a=1,?q=1#x,1"]
    assert said(scorer, script) == [",,,1"]


def test_the_next_page_has_no_scroll_position_and_no_typed_text(scorer):
    markup = '<div style="height: 3000px"></div><input id="field">'
    script = "setTimeout(() => say([scrollY, field.value].join()), 50)"
    play(scorer, script, {"type": "after_type", "selector": "input", "value": "left"}, markup=markup)
    assert said(scorer, script, markup=markup) == ["0,"]


def test_the_end_of_a_transition_and_of_a_dialog_are_heard(scorer):
    markup = '<dialog id="box" open></dialog><style>#go { transition: opacity 9s }</style>'
    script = """
        box.onclose = () => setTimeout(() => (go.style.opacity = 0.5), 20);
        go.ontransitionend = () => setTimeout(say, 0, 'ended');
        go.onclick = () => box.close()"""
    assert said(scorer, script, CLICK, markup=markup) == ["ended"]


def test_what_starts_two_frames_after_a_transition_is_over_too(scorer):
    script = """
        const soon = (run) => requestAnimationFrame(() => requestAnimationFrame(run));
        go.onclick = () => soon(() => (go.style.opacity = 0));
        go.ontransitionend = () => (go.style.opacity === '0' ? soon(() => (go.style.opacity = 1)) : say('back'))"""
    assert said(scorer, script, CLICK, markup="<style>#go { transition: opacity 9s }</style>") == ["back"]


def test_a_page_redraws_between_keys(scorer):
    script = """form.oninput = ({ target }) => {
        form.innerHTML = `<input value="${(out.textContent = target.value)}">`;
        requestAnimationFrame(() => { form.firstChild.focus(); form.firstChild.selectionStart = 99 }) }"""
    typing = {"type": "after_type", "selector": "input", "value": "Tea+é"}
    assert said(scorer, script, typing, markup='<p id="form"><input></p>') == ["Tea+é"]


def test_locators_see_into_shadow_roots(scorer):
    script = """host.attachShadow({ mode: 'open' }).innerHTML = '<li>Tea <button><slot></slot></button></li>';
        host.onclick = (event) => say(event.isTrusted)"""
    add = {"role": "button", "name": "Add", "within": {"role": "listitem", "text": "Tea"}}
    steps = [{"type": "after_click", "selector": add}, {"type": "selector_focused", "selector": add}]
    assert said(scorer, script, *steps, markup='<div id="host">Add</div>') == ["true"]


def test_a_date_that_is_typed_whole_names_after_input(scorer):
    markup = '<input type="date" oninput="out.textContent = this.value">'
    typing = {"type": "after_type", "selector": "input"}
    assert "use after_input" in play(scorer, "", typing | {"value": "2020-08-07"}, markup=markup).reason
    assert said(scorer, "", typing | {"value": "08072020"}, markup=markup) == ["2020-08-07"]


@pytest.mark.parametrize(
    ("handler", "passed"),
    [("event.preventDefault(); return false;", True), ("document.title = 1; return false", False)],
)
def test_a_template_may_cancel_an_event_inline_and_do_nothing_more(scorer, handler, passed):
    template = f'<form onsubmit="{handler}"><button>Go</button></form>'
    assert scorer.score(template, {"steps": [CLICK]}).passed == passed


def test_a_line_break_in_a_start_tag_is_a_space(scorer):
    case = {"assertions": [{"type": "renders_contains", "value": '<a href="/x" title="a\nb">c\nd</a>'}]}
    score = scorer.score('<a\n  href="/x"\n  title="a\nb"\n>c\nd</a>', case)
    assert score.passed, score.reason


@pytest.mark.parametrize(
    ("assertion", "remedy"), [(CLICK, "needs a `then`"), (wait(1) | {"then": CLICK}, "works only in `steps`")]
)
def test_outside_steps_an_action_needs_a_then_and_no_time_passes(assertion, remedy):
    with pytest.raises(ValueError, match=remedy):
        Case(assertions=[assertion])
