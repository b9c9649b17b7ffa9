"""Right apps pass and wrong ones fail, alike in every framework. The apps are model-written and model-labelled."""

import json
from pathlib import Path

import pytest

from bnevals_core import CorpusError, EngineError, Scorer
from support.apps import CLICK, FRAMEWORKS, app_case, counter, page, shows
from support.cli import bn_evals

pytestmark = pytest.mark.browser

ROWS = [json.loads(line) for line in Path(__file__).with_name("apps.jsonl").read_text("utf-8").splitlines()]
PREACT = {"name": "Preact", "packages": ["preact@10", "@preact/signals@2"], "jsx": "preact"}


def causes(score):
    return [cause.name for cause in score.causes]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["id"])
def test_the_labelled_apps(scorer, row):
    score = scorer.score(row["template"], row["case"], framework=row["framework"])
    assert score.passed == row["passed"], score.reason
    assert ("no_framework" in causes(score)) == ("token" in row["id"])


@pytest.mark.parametrize("framework", FRAMEWORKS)
@pytest.mark.parametrize(
    ("mistake", "stage", "step"),
    [
        ({}, None, 2),
        ({"first": "null.x"}, "load", None),
        ({"first": "const = 1"}, "load", None),
        ({"first": "import 'left-pad'"}, "load", None),
        ({"first": "import 'https://cdn.invalid/x.js'"}, "load", None),
        ({"on_click": "null.x"}, "assertions", 1),
        ({"on_click": "throw Object.assign(new Error('no'), { code: 404 })"}, "assertions", 1),
        ({"on_click": "Promise.reject(new Error('no'))"}, "assertions", 1),
        ({"on_click": "setTimeout(() => null.x, 50)"}, "assertions", 1),
        ({"on_change": "null.x"}, "assertions", 1),
    ],
    ids=str,
)
def test_the_same_mistake_fails_at_the_same_place_in_each_framework(scorer, framework, mistake, stage, step):
    score = scorer.score(counter(framework, **mistake), app_case(), framework=framework)
    assert (score.failed_at, score.assertions[-1].step if score.assertions else None) == (stage, step), score.reason
    assert bool(score.causes) == bool(mistake)


@pytest.mark.parametrize(
    "first",
    [
        "const late = Promise.reject(1); setTimeout(() => late.catch(() => {})); console.error(new Error('told'))",
        "const { default: data } = await import('data'); const { useId } = await import('react'); data.start.x",
        "const other = [<a key='1' {...{ b: 1 }} />, <>&amp; -> {/* c */}</>, 1 < 2]",
        "document.title = '<script>'; location.hash = '#/all'; sessionStorage.a = crypto.randomUUID()",
        "for (let n = 0; n < 500; n++) await import('data')",
        "const wait = () => new Promise((done) => setTimeout(done, 10)); await wait(); "
        "for (let n = 0; n < 50; n++) await import('data'); await wait()",
    ],
)
def test_other_right_ways_to_write_an_app(scorer, first):
    score = scorer.score(counter("react", first=first), app_case(), framework="react")
    assert score.passed, score.reason


def test_scripts_promises_and_events_come_in_a_browsers_order(scorer):
    app = """<output></output>
        <script>const say = (word) => document.querySelector('output').append(`${word} `);
          document.onreadystatechange = () => say(document.readyState);
          for (const type of ['DOMContentLoaded', 'load']) addEventListener(type, () => say(type));
          Promise.resolve('promise').then(say)</script>
        <script type="module">say('module')</script><script>say('script')</script>"""
    order = shows("promise script interactive module DOMContentLoaded complete load")
    score = scorer.score(app, app_case(order), framework="vanilla")
    assert score.passed, score.reason


def test_a_rejection_from_within_the_framework_fails_the_app(scorer):
    app = counter("react", first="import { Children } from 'react'; Promise.resolve([]).then(Children.only)")
    score = scorer.score(app, app_case(), framework="react")
    assert (score.failed_at, "Children.only expected" in score.reason) == ("load", True)


@pytest.mark.parametrize(
    ("markup", "stage"),
    [
        ("""<script>location = 'javascript:"gone"'</script>""", "load"),
        ("""<a role="button" href="javascript:document.querySelector('output').value = '2'">Add</a>""", "assertions"),
    ],
)
def test_an_app_that_a_javascript_address_replaces_has_left_the_page(scorer, markup, stage):
    score = scorer.score(f"<output>1</output>{markup}", app_case(), framework="vanilla")
    assert (score.failed_at, "left the page" in score.reason) == (stage, True)


def test_what_an_app_says_of_loading_is_ignored(scorer):
    head = """<!DOCTYPE html><meta http-equiv="Content-Security-Policy" content="script-src 'self' 'unsafe-inline'">
        <script type="importmap">{"scopes": {"/": {"vue": "https://cdn.invalid/vue.js"}}}</script>
        <script src="https://cdn.invalid/a.js"></script><link rel="stylesheet" href="https://cdn.invalid/a.css">"""
    score = scorer.score(head + counter("vue"), app_case(), framework="vue")
    assert score.passed, score.reason


@pytest.mark.parametrize(
    ("framework", "first", "cause", "said"),
    [
        ("react", "\nconst a = <b>x</i>", "compile_error", "closing tag for <b> (line 5)"),
        ("vue", "import { useState } from 'vue'", "import_error", "useState"),
        ("vue", "import React from 'react'", "import_error", '"react"'),
        ("vanilla", "import './util.js'", "import_error", '"./util.js" cannot be imported: only data can'),
        ("vue", "createApp({ template: '{{ 1 + }}' }).mount(document.createElement('p'))", "SyntaxError", "token"),
        ("basenative", "const n = signal(0); effect(() => n.set(n() + 1))", "BN_EFFECT_LOOP", "had read"),
        ("vanilla", "missing()", "ReferenceError", "missing is not defined"),
        ("vanilla", "throw Object.assign(new Error('x'), { name: 'Secret' })", "Error", "x"),
    ],
)
def test_an_error_is_the_cause(scorer, framework, first, cause, said):
    score = scorer.score(counter(framework, first=first), app_case(), framework=framework)
    assert (score.failed_at, causes(score)) == ("load", [cause])
    assert said in score.reason


def test_an_error_after_the_step_that_failed_is_no_cause(scorer):
    score = scorer.score(counter("vanilla", on_click="null.x"), app_case(shows(7), CLICK), framework="vanilla")
    assert (score.assertions[-1].step, score.causes) == (0, [])


def test_only_basenative_has_drift_and_its_markup_has_causes(scorer):
    uncalled = scorer.score(counter("basenative").replace("{{ count() }}", "{{ count }}"), app_case())
    assert [(cause.name, cause.fix) for cause in uncalled.causes] == [("uncalled_signal", "{{ count() }}")]
    with_vue = counter("basenative", first="const ref = (x) => `${x}`; ref(1)").replace("<output", '<output v-if="a"')
    drifted = scorer.score(with_vue, app_case())
    assert (drifted.passed, drifted.drift, drifted.causes) == (True, ["vue"], [])
    assert scorer.score(counter("vue"), app_case(), framework="vue").drift == []


MARKUP = '<div id="app"><output>1</output><button>Add</button></div><i id="side"></i>'
DRAW = """const draw = (n) => {
  const out = document.querySelector('output'); while (out.firstChild) out.firstChild.remove(); out.append(n) };"""
REACT = "import React from 'react'; import { createRoot } from 'react-dom/client';"
VUE = "import { createApp, ref, watchEffect } from 'vue';"
BASENATIVE = "import { signal, computed, effect, hydrate } from '@basenative/runtime';"
SHELL = "const Shell = ({ add }) => <><output>1</output><button onClick={add}>Add</button></>;"
ADD = '<button @click="add()">'
USES = {
    "an effect draws": (
        "basenative",
        '<button @click="n.set(2)">',
        f"{BASENATIVE} const n = signal(1); effect(() => draw(n())); hydrate(app, {{ n }})",
        True,
    ),
    "an effect draws later": (
        "basenative",
        '<button @click="n.set(2)">',
        f"""{BASENATIVE} const n = signal(1); hydrate(app, {{ n }});
        effect(async () => {{ const now = n(); await new Promise((done) => setTimeout(done, 50)); draw(now) }})""",
        True,
    ),
    "signals that a handler draws": (
        "basenative",
        ADD,
        f"""{BASENATIVE} const n = signal(1), same = computed(() => n()); effect(() => {{ localStorage.n = n() }});
        hydrate(app, {{ add() {{ n.set(2); draw(same()) }} }})""",
        False,
    ),
    "only @click": ("basenative", ADD, f"{BASENATIVE} hydrate(app, {{ add: () => draw(2) }})", False),
    "useEffect draws": (
        "react",
        "<button>",
        f"""{REACT} {SHELL} function App() {{ const [n, set] = React.useState(1);
        React.useEffect(() => draw(n), [n]); return <Shell add={{() => set(2)}} /> }}
        createRoot(app).render(<App />)""",
        True,
    ),
    "a React shell": (
        "react",
        "<button>",
        f"{REACT} {SHELL} createRoot(app).render(<Shell add={{() => draw(2)}} />)",
        False,
    ),
    "a watcher draws": (
        "vue",
        '<button @click="n++">',
        f"{VUE} createApp({{ data: () => ({{ n: 1 }}), watch: {{ n: draw }} }}).mount(app)",
        True,
    ),
    "a Vue shell": ("vue", ADD, f"{VUE} createApp({{ methods: {{ add: () => draw(2) }} }}).mount(app)", False),
    "an effect of a framework with no adapter": (
        PREACT,
        "<button>",
        """import { signal, effect } from '@preact/signals'; const n = signal(1);
        effect(() => draw(n.value)); app.lastChild.onclick = () => n.value++""",
        True,
    ),
    "a token of one": (
        PREACT,
        "<button>",
        "import { render } from 'preact'; render(<b />, side); app.lastChild.onclick = () => draw(2)",
        False,
    ),
}


@pytest.mark.parametrize(("framework", "button", "code", "uses"), USES.values(), ids=USES)
def test_an_app_must_use_its_framework(scorer, framework, button, code, uses):
    score = scorer.score(page(DRAW + code, MARKUP.replace("<button>", button)), app_case(), framework=framework)
    assert (score.passed, causes(score)) == ((True, []) if uses else (False, ["no_framework"])), score.reason


def test_a_change_that_only_a_reload_shows_counts_as_the_frameworks(scorer):
    visits = "localStorage.n = +(localStorage.n ?? 0) + 1;"
    case = app_case(shows(1), {"type": "after_reload"}, shows(2))
    markup = '<div id="app"><output>{{ n }}</output></div>'
    assert scorer.score(page(f"{BASENATIVE} {visits} hydrate(app, {{ n: localStorage.n }})", markup), case).passed
    by_hand = scorer.score(page(f"{visits} app.firstChild.value = localStorage.n", markup), case)
    assert causes(by_hand) == ["no_framework"]


def test_any_list_of_packages_is_a_framework(scorer):
    app = counter("react").replace("'react'", "'preact/hooks'").replace("'react-dom/client'", "'preact/compat/client'")
    assert scorer.score(app, app_case(), framework=PREACT).passed
    assert scorer.framework_version(PREACT).startswith("preact 10.")
    with pytest.raises(EngineError, match="npm could not install Old"):
        scorer.framework_version({"name": "Old", "packages": ["preact@0.0.0-none"]})


def test_a_built_in_frameworks_package_brings_its_adapter(scorer):
    own = {"name": "Vue with Pinia", "packages": ["vue@3.5", "pinia@2"]}
    store = "import { createPinia } from 'pinia'; createPinia()"
    score = scorer.score(counter("vue", first=store), app_case(), framework=own)
    assert score.passed, score.reason
    swallowed = scorer.score(counter("vue", on_click="throw 'no'"), app_case(), framework=own)
    assert swallowed.reason.endswith("found Error: no")


def test_calls_are_recorded_across_a_reload(scorer):
    fields = {"handlers": ["save"], "functions": {"twice": {"js": "(n) => n * 2 + start"}}}
    app = counter("vue", first="import { save, twice } from 'data'", on_click="save({ n: twice(count.value) })")
    saved = {"type": "handler_called", "name": "save", "count": 2, "args": [{"n": 5}]}
    score = scorer.score(app, app_case(CLICK, {"type": "after_reload"}, CLICK, saved, **fields), framework="vue")
    assert score.passed, score.reason


def test_the_picture_is_of_the_step_that_failed_and_never_of_a_hidden_variant(scorer):
    with Scorer(engine="bundled", screenshots=True, workers=1) as camera:

        def picture(*steps, **fields):
            return camera.score(counter("vanilla"), app_case(*steps, **fields), framework="vanilla").screenshot

        hidden = [{"context": {"start": 5}, "steps": [shows(0)]}]
        assert picture(shows(0), CLICK) == picture(shows(1), hidden=hidden) != picture(CLICK, shows(2))


def test_a_template_has_no_framework_and_a_reply_needs_markup(scorer):
    with pytest.raises(CorpusError, match="kind: app"):
        scorer.score("<p></p>", {"steps": [shows(1)]}, framework="vue")
    assert scorer.score_reply("I cannot.", app_case(), framework="vue").failed_at == "extract"


def test_the_score_command(tmp_path, sandbox):
    reply = f"Here it is:\n```html\n{counter('react')}\n```"
    lines = [{"case": app_case(), "reply": reply, "framework": name} for name in ("react", "vue", "angular")]
    done = bn_evals("score", "--sandbox", sandbox, stdin="\n".join(map(json.dumps, lines)))
    right, wrong, unknown = map(json.loads, done.stdout.splitlines())
    assert (right["passed"], wrong["failed_at"]) == (True, "load")
    assert "basenative, react, vue, vanilla" in unknown["error"]


def test_one_failure_names_its_cause(tmp_path):
    (tmp_path / "case.json").write_text(json.dumps(app_case()), "utf-8")
    (tmp_path / "app.html").write_text(counter("vue", on_click="null.x"), "utf-8")
    options = ["--case", "case.json", "--framework", "vue", "--sandbox", "bubblewrap"]
    done = bn_evals("score", *options, "app.html", cwd=tmp_path)
    assert done.returncode == 1
    assert "FAIL  after_click (steps[1])" in done.stdout
    assert "Cause: TypeError: Cannot read" in done.stdout
