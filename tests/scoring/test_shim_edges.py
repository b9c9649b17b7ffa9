"""Model-written pages just beyond the shim's list, which only Chromium can judge."""

import pytest

pytestmark = pytest.mark.browser

CALLED = {"type": "handler_called", "name": "save"}
CLICK = {"type": "after_click", "selector": "#it", "then": CALLED}
BUTTON = '<div><button id="it" @click="save()">a</button></div>'
TABLE_FORM = '<table><form @submit="$event.preventDefault(); save()"><tr><td>a</td></tr></form></table>'


@pytest.mark.parametrize(
    ("template", "assertion"),
    [
        (BUTTON + '<a style="padding: 40px">Cancel this</a>', CLICK),
        (BUTTON + '<a style="border: 40px solid">Cancel this</a>', CLICK),
        (TABLE_FORM, {"type": "after_submit", "selector": "form", "then": CALLED}),
        (TABLE_FORM, {"type": "selector_text", "selector": "form", "value": ""}),
        (f'<img name="createComment"><template @if="true">{BUTTON}</template>', CLICK),
        ("""<a id="it" :href="to()" @click="save(); to.set('about:blank')">a</a>""", CLICK),
        ('<a id="it" href="https://" @click="save()">a</a>', CLICK),
        ('<form action="https://" @submit="save()"><button id="it">a</button></form>', CLICK),
        ("<html><body>a</body></html>", {"type": "selector_count", "selector": ":nth-child(n)", "count": 2}),
        ("<div><p>a</p></div>", {"type": "selector_count", "selector": "div:has(div p)", "count": 1}),
    ],
)
def test_what_fails_in_chromium_does_not_pass_on_the_shim(scorer, template, assertion):
    score = scorer.score(template, {"state": {"to": "#"}, "handlers": ["save"], "assertions": [assertion]})
    assert score.judged_by == "browser"
    assert not score.passed


@pytest.mark.parametrize(
    ("template", "assertion"),
    [
        ('<form id="it" @click="save()"><input name="disabled"><p>a</p></form>', CLICK),
        ('<ol><li id="it" value="3rd" @click="$el.value === 3 && save()">a</li></ol>', CLICK),
        ('<p class="a&nbsp;b">a</p>', {"type": "selector_count", "selector": ".a", "count": 0}),
        ('<p title="">a</p>', {"type": "selector_count", "selector": "[title~='']", "count": 0}),
        ('<p title="É">a</p>', {"type": "selector_count", "selector": "[title=é i]", "count": 0}),
    ],
)
def test_what_passes_in_chromium_does_not_fail_on_the_shim(scorer, template, assertion):
    assert scorer.score(template, {"handlers": ["save"], "assertions": [assertion]}).passed
