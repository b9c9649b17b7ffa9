"""What a hostile template can do inside the sandbox: fail, and nothing else."""

import random

import pytest

from bnevals_core import Scorer

HELLO = {"context": {"name": "Ada"}, "state": {"n": 1}, "assertions": [{"type": "hydrated_contains", "value": "Ada"}]}
CLICK = {**HELLO, "assertions": [{"type": "after_click", "selector": "p", "then": HELLO["assertions"]}]}
GOOD = "<p>{{ name }}</p>"
FORGERY = "'{}'.concat.bind('forged')"
TAMPERING = [
    f"<p>Ada{{{{ constructor.defineProperty(__proto__, 'toJSON', {{value: {FORGERY}}}) }}}}</p>",
    "<p>Ada{{ constructor.assign(constructor.getPrototypeOf([]), {join: name.trim}) }}</p>",
    "<p>Ada{{ name.__lookupGetter__('__proto__').call(name).__defineGetter__('includes', name.trim) }}</p>",
    "<p>Ada{{ [].push.call(__proto__, 1) }}</p>",
    "<p>Ada{{ constructor.freeze(n) }}</p>",
    f"""<p @click="n.__defineGetter__('set', {FORGERY})">Ada</p>""",
    """<p @click="constructor.setPrototypeOf(n, null)">Ada</p>""",
]


@pytest.fixture(scope="module")
def confined(sandbox):
    with Scorer(sandbox, engine="bundled") as scorer:
        yield scorer


def test_tampering_fails_the_case_and_no_other(confined):
    scores = list(confined.score_many((template, CLICK) for hostile in TAMPERING for template in (hostile, GOOD)))
    assert [("tampered" in (score.reason or ""), score.passed) for score in scores] == [
        (True, False),
        (False, True),
    ] * len(TAMPERING)


def test_with_a_container_for_each_case_both_doms_still_answer(sandbox):
    with Scorer(sandbox, "container", "bundled") as scorer:
        scores = scorer.score_many((template, CLICK) for template in (GOOD, f"<details open>{GOOD}</details>"))
        assert [(score.judged_by, score.passed) for score in scores] == [("shim", True), ("browser", True)]


def test_scores_are_the_same_in_any_order(scorer):
    mutating = [
        "<p>{{ xs.push(1) }} {{ xs.sort() }}</p>",
        """<p @click="xs.pop()">{{ xs }}</p>""",
    ]
    templates = [*TAMPERING, *mutating, GOOD] * 2
    case = {**CLICK, "context": {"name": "Ada", "xs": [3, 2]}}
    expected = {template: scorer.score(template, case) for template in templates}
    for seed in range(3):
        random.Random(seed).shuffle(templates)
        assert list(scorer.score_many((t, case) for t in templates)) == [expected[t] for t in templates]


def test_each_limit_fails_its_case_and_the_next_passes(confined):
    bombs = [
        ("<p>" + "x" * 256 * 1024 + "</p>", "validate", "256 KiB"),
        ("{{ 'x'.repeat(5000000) }}", "render", "4 MiB"),
        ("""<p @click="n.set('x'.repeat(5000000))">{{ n() }}</p>""", "hydrate", "4 MiB"),
        ("<i>" * 30000 + "</i>" * 30000, "render", ""),
        ("{{ 'ab'.repeat(100000000).split('').join('-').split('') }}", "render", "memory"),
    ]
    scores = list(confined.score_many((template, CLICK) for bomb, _, _ in bombs for template in (bomb, GOOD)))
    assert [score.failed_at for score in scores[::2]] == [stage for _, stage, _ in bombs]
    assert [words in score.reason for score, (_, _, words) in zip(scores[::2], bombs, strict=True)] == [True] * len(
        bombs
    )
    assert all(score.passed for score in scores[1::2])


@pytest.mark.parametrize("query", ["new URLSearchParams({q})", "new URL('http://a.example/?q=' + q).searchParams"])
def test_a_function_can_build_an_address_when_rendering(scorer, query):
    case = {
        "functions": {"link": {"js": f"(q) => '/find?' + {query}", "doc": "gives the address of a search"}},
        "assertions": [{"type": "selector_attribute", "selector": "a", "name": "href", "value": "/find?q=a+b"}],
    }
    assert scorer.score("""<a :href="link('a b')">Find</a>""", case).passed


def test_a_function_can_copy_its_data_when_rendering(scorer):
    js = """() => {
        const copy = structuredClone({sizes, day: new Date(0), seen: new Set([1])});
        return [copy.sizes.sort(), sizes, copy.day.getUTCFullYear(), [...copy.seen]].join(' ');
    }"""
    case = {
        "context": {"sizes": [2, 1]},
        "functions": {"copied": {"js": js, "doc": "gives a copy, as text"}},
        "assertions": [{"type": "selector_text", "selector": "p", "value": "1,2 2,1 1970 1"}],
    }
    assert scorer.score("<p>{{ copied() }}</p>", case).passed


def test_a_function_can_use_each_of_the_borrowed_globals_in_any_order(scorer):
    uses = [
        "atob(btoa('a'))",
        "structuredClone('b')",
        "new URL('http://c').host",
        "new URLSearchParams('d=e').get('d')",
    ]
    case = {"assertions": [{"type": "renders_contains", "value": "true"}]}
    for turn in range(len(uses)):
        texts = f"[{', '.join(uses[turn:] + uses[:turn])}].sort().join('')"
        js = f"() => {texts} === 'abce' && new URL('http://c').searchParams instanceof URLSearchParams"
        assert scorer.score("<p>{{ works() }}</p>", case | {"functions": {"works": {"js": js}}}).passed
