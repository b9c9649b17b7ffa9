"""Cases about what a template does. The cases and the answers are model-written."""

import pytest

from bnevals_core import Case, CorpusError


def check(type_, **fields):
    return {"type": type_, **fields}


SIGN_UP = {
    "state": {"email": ""},
    "computed": {"invalid": "email() !== '' && !email().includes('@')"},
    "handlers": ["register"],
    "assertions": [
        check("selector_count", selector="[role=alert]", count=0),
        check(
            "after_input",
            selector="input",
            value="ada",
            then=[
                check("selector_text", selector="[role=alert]", value="Check the address"),
                check("selector_count", selector="button[disabled]", count=1),
            ],
        ),
        check("after_input", selector="input", value="a@b.example", then=check("hydrated_excludes", value="Check")),
        check("signal_equals", signal="email", value="a@b.example"),
        check("after_click", selector="button", then=check("handler_called", name="register", count=1)),
        check("after_submit", selector="form", then=check("handler_called", name="register", args=["a@b.example"])),
    ],
}
FORM = """<form @submit="$event.preventDefault(); register(email())">
  <input :value="email()" @input="email.set($event.target.value)">
  <template @if="invalid()"><p role="alert">Check the address</p></template>
  <button :disabled="invalid()">Join</button>
</form>"""

TABLE_CASE = {
    "state": {"rows": [{"id": 1, "name": "Ada"}, {"id": 2, "name": "Bo"}]},
    "handlers": ["remove"],
    "assertions": [
        check("selector_count", selector="tbody tr", count=2),
        check(
            "after_set",
            signal="rows",
            value=[{"id": 2, "name": "Bob"}, {"id": 3, "name": "Cy"}, {"id": 1, "name": "Ada"}],
            then=check("selector_text", selector="tr:first-child td", value="Bob"),
        ),
        check("after_click", selector="tr:nth-child(2) button", then=check("handler_called", name="remove", args=[3])),
    ],
    "hidden": [{"state": {"rows": []}, "assertions": [check("selector_count", selector="tbody tr", count=0)]}],
}
TABLE = """<table><tbody><template @for="r of rows(); track r.id">
<tr><td>{{ r.name }}</td><td><button @click="remove(r.id)">x</button></td></tr></template></tbody></table>"""


@pytest.mark.parametrize(("case", "template"), [(SIGN_UP, FORM), (TABLE_CASE, TABLE)])
def test_a_right_answer_passes(scorer, case, template):
    score = scorer.score(template, case)
    assert score.passed, score.reason


@pytest.mark.parametrize(
    ("case", "template", "right", "wrong"),
    [
        (SIGN_UP, FORM, "email.set($event.target.value)", "email = $event.target.value"),
        (SIGN_UP, FORM, "register(email())", "register(email)"),
        (SIGN_UP, FORM, "register(email())", "register"),
        (SIGN_UP, FORM, "@submit=", "@submit.prevent="),
        (SIGN_UP, FORM, '@if="invalid()"', '@if="invalid"'),
        (SIGN_UP, FORM, '<button :disabled="invalid()"', "<button"),
        (SIGN_UP, FORM, "<button ", '<button type="button" '),
        (SIGN_UP, FORM, "<input ", '<input disabled="{{ false }}" '),
        (SIGN_UP, FORM, "<input ", "<input readonly "),
        (TABLE_CASE, TABLE, "rows()", "rows.peek()"),
        (TABLE_CASE, TABLE, "remove(r.id)", "remove($index)"),
        (TABLE_CASE, TABLE, "{{ r.name }}", "{{ r.id }}"),
    ],
)
def test_a_broken_answer_fails(scorer, case, template, right, wrong):
    assert right in template
    assert scorer.score(template.replace(right, wrong), case).failed_at == "assertions"


def test_a_hard_coded_answer_fails_the_hidden_variant(scorer):
    case = {
        "context": {"greeting": "Hi", "name": "Ada"},
        "assertions": [check("renders_contains", value="Hi Ada")],
        "hidden": [{"context": {"name": "Bo"}, "assertions": [check("renders_contains", value="Hi Bo")]}],
    }
    assert scorer.score("<p>{{ greeting }} {{ name }}</p>", case).passed
    score = scorer.score("<p>Hi Ada</p>", case)
    assert [(result.passed, result.hidden) for result in score.assertions] == [(True, None), (False, 0)]
    assert score.reason == 'renders_contains: with hidden[0]: expected "Hi Bo", found "<p>Hi Ada</p>"'


def test_an_action_that_matches_nothing_fails_and_the_rest_still_run(scorer):
    then = check("hydrated_contains", value="x")
    score = scorer.score("<p>x</p>", {"assertions": [check("after_click", selector="button", then=then), then]})
    assert [result.passed for result in score.assertions] == [False, True]
    assert score.dom == ["<p>x</p>"] * 2


def test_selectors_see_updates_and_ignore_order_and_space(scorer):
    template = (
        """<a class="x" :class="on() && 'on'" :href="on() && '/b'" @click="on.set(!on())">\n  Go\n on</a><a>2</a>"""
    )
    then = [
        check("selector_count", selector="a.on.x", count=1),
        check("selector_attribute", selector="a", name="href", value="/b"),
        check("selector_text", selector="a", value="Go on"),
    ]
    before = [check("selector_attribute", selector=".x", name="href", value=None)]
    case = {"state": {"on": False}, "assertions": [check("after_click", selector="a", then=then), *before]}
    assert scorer.score(template, case).passed


@pytest.mark.parametrize(
    "assertion",
    [
        check("selector_text", selector="p", value="3"),
        check("selector_attribute", selector="q", name="id", value=None),
        check("selector_count", selector="b", count=1),
        check("renders_contains", value="secret"),
        check("hydrated_contains", value="secret"),
        check("signal_equals", signal="n", value=True),
        check("signal_equals", signal="n", value="1"),
        check("handler_called", name="go"),
    ],
)
def test_a_near_answer_is_not_enough(scorer, assertion):
    case = {"state": {"n": 1}, "handlers": ["go"], "assertions": [assertion]}
    score = scorer.score("<p>13</p><!-- secret --><template><b>secret</b></template>", case)
    assert score.failed_at == "assertions"


def test_state_wins_a_clash_and_computeds_may_come_in_any_order(scorer):
    case = {
        "context": {"n": 100, "step": 1},
        "state": {"n": 2},
        "computed": {"more": "double() + step", "double": "n() * 2"},
        "assertions": [
            check("renders_equals", value="5"),
            check("after_set", signal="n", value=5, then=check("renders_equals", value=11)),
        ],
    }
    assert scorer.score("{{ more() }}", case).passed
    assert scorer.first_values(Case.model_validate(case)) == {"more": 5, "double": 4}


@pytest.mark.parametrize(
    "markup",
    [
        '<img src="data:image/png;base64,AAAA" @error="n.set(9)">',
        '<img :src="\'/a.png\'"><iframe src="/x"></iframe><video src="v.mp4"><track></video><audio src="a"></audio>',
        '<link rel="stylesheet" href="a.css"><style>p { color: red }</style>',
        '<script src="a.js"></script><script>x</script>',
        '<svg viewBox="0 0 1 1"><use xlink:href="#a"/><foreignObject><p>x</p></foreignObject></svg>',
        "<math><mi>x</mi></math>",
        "<my-card><slot></slot></my-card><svelte:head></svelte:head><canvas></canvas><dialog open></dialog>",
        "<details open><summary>x</summary></details><progress></progress><meter></meter><object data=x></object>",
    ],
)
def test_any_element_can_be_mounted(scorer, markup):
    then = check("selector_text", selector="output", value="1")
    case = {"state": {"n": 0}, "assertions": [check("after_click", selector="#go", then=then)]}
    score = scorer.score(
        f'{markup}<a id="go" href="/next" @click="n.set(n() + 1)"></a><output>{{{{ n() }}}}</output>', case
    )
    assert score.passed, score.reason


@pytest.mark.parametrize(
    ("handler", "value"),
    [
        ("$el.form.elements.who.value", "Ada"),
        ("$el.closest('form').querySelector('input').value", "Ada"),
        ("$el.form.who.value", "Ada"),
        ("$el.dataset.rowId", "7"),
        ("$el.innerText", "Go"),
        ("$el.innerHTML", "Go"),
        ("$el.style.color", "red"),
        ("$el.classList.contains('big')", True),
        ("$el.form.querySelector('a').pathname", "/docs"),
        ("$el.form.checkValidity()", True),
        ("$el.form.who.focus() || $el.ownerDocument.activeElement.name", "who"),
        ("$el.form.reset() || $el.form.who.value", "Ada"),
        ("$el.ownerDocument.defaultView.Math.max(1, 2)", 2),
    ],
)
def test_a_handler_can_use_the_dom(scorer, handler, value):
    template = f"""<form><input name="who" value="Ada" required><a href="/docs"></a>
      <button type="button" class="big" style="color: red" data-row-id="7"
        @click="out.set({handler})">Go</button></form>"""
    then = check("signal_equals", signal="out", value=value)
    score = scorer.score(
        template, {"state": {"out": 0}, "assertions": [check("after_click", selector="button", then=then)]}
    )
    assert score.passed, (score.reason, score.runtime_diagnostics)


def test_a_key_named_like_a_computed_does_not_read_it(scorer):
    case = {
        "state": {"n": 1},
        "computed": {"sums": "{total: n.peek() + n()}", "total": "sums().total"},
        "assertions": [check("renders_equals", value="2")],
    }
    assert scorer.score("{{ total() }}", case).passed


@pytest.mark.parametrize(
    ("attribute", "passes"),
    [('@click="save()"', True), (':onclick="save()"', False), ('onclick="{{ save() }}"', False)],
)
def test_a_call_made_by_mounting_does_not_pass_for_a_click(scorer, attribute, passes):
    click = check("after_click", selector="button", then=check("handler_called", name="save", count=1))
    assert (
        scorer.score(f"<button {attribute}>x</button>", {"handlers": ["save"], "assertions": [click]}).passed is passes
    )


def test_selectors_see_what_is_checked_and_disabled_now(scorer):
    template = """<input id="a" type="checkbox" checked><input id="b" type="checkbox">
      <select><option>x</option><option>y</option></select><fieldset disabled><input id="c"></fieldset>"""
    only = {name: check("selector_count", selector=f"input:checked:is(#{name})", count=1) for name in "ab"}
    assertions = [
        only["a"],
        check("selector_count", selector="#c:disabled", count=1),
        check("after_click", selector="#a", then=check("selector_count", selector="input:checked", count=0)),
        check("after_click", selector="#b", then=only["b"]),
        check("after_input", selector="select", value="y", then=check("selector_text", selector=":checked", value="y")),
    ]
    score = scorer.score(template, {"assertions": assertions})
    assert score.passed, score.reason


def test_selectors_find_the_frame_of_a_whole_page(scorer):
    page = '<!DOCTYPE html>\n<html :lang="lang"><head></head><body><h1>Hi</h1></body></html>'
    assertions = [
        check("selector_attribute", selector="html", name="lang", value="nb"),
        check("selector_text", selector="body > h1", value="Hi"),
    ]
    assert scorer.score(page, {"context": {"lang": "nb"}, "assertions": assertions}).passed


@pytest.mark.parametrize(
    "handler",
    [
        "$el.append($el.attributes[0])",
        "$el.append($el.ownerDocument.implementation.createDocumentType('a', '', ''))",
        "$el.form.addEventListener('click', $el.appendChild)",
        "$el.form.addEventListener('submit', 1)",
        "$el.append($el.ownerDocument.createElementNS($el.namespaceURI, 'x:template'))",
        "$el.click()",
    ],
)
def test_an_odd_template_cannot_turn_its_failure_into_an_error(scorer, handler):
    template = f"""<form id='a"b'><input pattern="(" value="a"><input type="radio" name='a"b' :checked="true">
      <button id="go" @click="{handler}">x</button></form>"""
    click = check("after_click", selector="#go", then=check("hydrated_contains", value="never"))
    assert scorer.score(template, {"assertions": [click]}).failed_at == "assertions"


def test_a_template_error_is_recorded_and_fails_no_stage(scorer):
    score = scorer.score(
        '<template @for="x of n; track x">x</template>ok',
        {"context": {"n": 1}, "assertions": [check("renders_equals", value="ok")]},
    )
    assert score.passed
    assert [(note.stage, note.code) for note in score.runtime_diagnostics] == [("render", "BN_FOR_NON_ARRAY")]
    assert score.dom == []


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"assertions": [check("renders_matches", value="(?P<a>x)")]}, r"assertions\[0\]: bad regular expression"),
        ({"assertions": [check("renders_matches", value="x", flags="q")]}, "bad regular expression"),
        ({"assertions": [check("selector_count", selector="p[", count=0)]}, "bad selector"),
        ({"assertions": [check("selector_count", selector="ul >", count=0)]}, "bad selector"),
        ({"assertions": [check("selector_count", selector="ul:has(li:has(a))", count=0)]}, "another :has"),
        ({"assertions": [check("selector_count", selector="li:first-child(2)", count=0)]}, "takes nothing"),
        ({"assertions": [check("selector_count", selector="text=Add", count=0)]}, "it is not CSS"),
        ({"computed": {"a": "x => 1"}}, "computed.a"),
        ({"computed": {"a": "missing()"}}, "computed.a"),
        ({"computed": {"a": "b() + 1", "b": "a()"}}, "computed.a: it depends on itself"),
        ({"state": {"n": 1}, "computed": {"a": "n * 2"}}, r"write n\(\)"),
    ],
)
def test_an_unsound_case_is_refused_whatever_the_answer(scorer, fields, complaint):
    case = {"assertions": [check("renders_contains", value="x")], **fields}
    for reply in ("<p>x</p>", '<p v-if="x"></p>', "I cannot help."):
        with pytest.raises(CorpusError, match=complaint):
            scorer.score_reply(reply, case)


TAGS = """a abbr area audio base blockquote body br button canvas caption col data datalist dd details dialog
div dl embed fieldset form h1 head hr html iframe img input ins label legend li link map menu meta meter object
ol optgroup option output p picture pre progress q script select slot source style summary table td template textarea
time title tr track video circle image use animate x-y"""


def test_no_element_trips_the_dom_when_it_is_bound_used_and_removed(scorer):
    names = "src href rel type value id name style class open for form srcdoc width selected checked onclick is slot"
    bindings = " ".join(f':{name}="v()"' for name in names.split())
    seen = check("hydrated_excludes", value="never")
    actions = [check("after_click", selector="*", then=seen), check("after_input", selector="*", then=seen, value="1")]
    actions += [check("after_set", signal="v", value=value, then=seen) for value in ("stylesheet", None)]
    case = {
        "state": {"v": "https://a.example/b", "on": True},
        "assertions": [*actions, check("after_set", signal="on", value=False, then=seen)],
    }
    elements = [f"<{tag} {bindings}>1</{tag}>" for tag in TAGS.split()]
    templates = [f'<template @if="on()">{"".join(elements[start::8])}</template>' for start in range(8)]
    for template, score in zip(templates, scorer.score_many((template, case) for template in templates), strict=True):
        assert score.failed_at in (None, "assertions"), (template, score.reason)
        assert score.runtime_diagnostics == [], template
