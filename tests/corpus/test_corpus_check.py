"""`corpus check` on cases with steps and on apps. All are model-written."""

import json
from concurrent.futures import CancelledError
from pathlib import Path
from threading import Event

import pytest

from bnevals_core import Case, CorpusError, load_corpus
from bnevals_core.corpus.check import check_case, check_corpus
from bnevals_core.corpus.corpus import failing_references
from bnevals_core.corpus.pages import is_undecided, pages_of
from bnevals_core.model.framework import BASENATIVE, REACT
from support.cli import bn_evals
from support.corpora import GREETING, GREETING_ANSWER, greeting, write_files

STEP_CASES = Path(__file__).parents[1] / "data/step-cases/cases"


def names(check):
    return [(flaw.kind, flaw.name) for flaw in check.findings]


def texts(selector, *values):
    return {"type": "selector_texts", "selector": selector, "values": list(values)}


@pytest.mark.browser
def test_a_weak_case_is_told_what_it_lacks_and_the_mended_one_fails_wrong_answers(scorer):
    corpus = load_corpus(STEP_CASES, allow_generated=True, only=["inbox"])
    mended, fixture = corpus[0], corpus.references["inbox"]
    weak = mended.model_copy(update={"hidden": [], "steps": mended.steps[1:-1]})
    check = check_case(weak, fixture, scorer)
    assert names(check) == [
        ("unreached", 'nothing ever shows the branch @if="!messages().length"'),
        ("mutant", 'drop the condition of @if="!message.read"'),
        ("mutant", "give remove(message.id) the first row's message.id"),
    ]
    assert all(scorer.score(flaw.template, weak).passed for flaw in check.findings)

    assert check_case(mended, fixture, scorer).findings == []
    slips = {"!message.read": "!message.seen", "messages().length": "messages.length", "(message.id)": "(4)"}
    for right, wrong in slips.items():
        assert scorer.score(fixture.replace(right, wrong), weak).passed
        assert not scorer.score(fixture.replace(right, wrong), mended).passed


FORM = """<template @if="named"><p class="name">{{ name }}</p></template>
<ul>
  <li>a</li>
  <li>b</li>
</ul>
<label>Age <input /></label>"""


@pytest.mark.parametrize(
    ("check", "change"),
    [
        ({"type": "renders_excludes", "value": "<div"}, "wrap it in a <div>"),
        ({"type": "renders_contains", "value": "<li>"}, "add a class to each element"),
        ({"type": "renders_contains", "value": ">a<"}, "indent it more"),
        ({"type": "renders_matches", "value": r"</li>\s+<li"}, "indent it less"),
        ({"type": "selector_count", "selector": "label input", "count": 1}, "tie each label by `for`"),
        ({"type": "selector_count", "selector": "p", "count": 0}, "hide a branch instead of removing it"),
        ({"type": "uses_directive", "value": "@if"}, None),
        (texts("p"), None),
    ],
)
def test_a_check_that_fails_a_harmless_rewrite_is_strict(scorer, check, change):
    case = Case(id="form", context={"named": False, "name": "Bo"}, assertions=[check])
    strict = [flaw for flaw in check_case(case, FORM, scorer).findings if flaw.kind == "strict"]
    assert [flaw.name for flaw in strict] == ([change] if change else [])
    assert not any(scorer.score(flaw.template, case).passed for flaw in strict)
    assert "strict" not in dict(names(check_case(case.model_copy(update={"waive": {"strict": "why"}}), FORM, scorer)))


def test_a_finding_hides_those_within_it(scorer):
    case = Case.model_validate(greeting(context={"name": "Zoë", "a": True, "b": False}))
    check = check_case(case, '<p :title="a && !b">{{ name }}</p>', scorer)
    assert names(check) == [("mutant", 'remove the binding :title="a && !b"')]
    assert check.mutants - check.caught == 4


def test_a_check_can_be_stopped(scorer):
    stop = Event()
    stop.set()
    with pytest.raises(CancelledError):
        check_case(Case.model_validate(GREETING), GREETING_ANSWER, scorer, stop=stop)


APP = """<div id="app"><button @click="add()">Add</button><p>{{ n() }}</p></div>
<script type="module">
  import { hydrate, signal } from '@basenative/runtime';
  import { most } from 'data';
  const n = signal(0);
  function add() {
    if (n() < most) n.set(n() + 1);
  }
  const reset = () => n.set(0);
  hydrate(document.getElementById('app'), { n, add });
</script>"""
ADD = {"type": "after_click", "selector": "button"}
COUNTER = {"id": "count", "kind": "app", "tier": "T3", "prompt": "Count up to most.", "context": {"most": 2}}


@pytest.mark.browser
def test_an_apps_scripts_its_starter_and_its_controls_are_checked(tmp_path, scorer):
    case = {**COUNTER, "starter": {"basenative": APP, "vanilla": "<script></script>"}, "steps": [ADD, texts("p", "1")]}
    files = {"prompts/count.json": case, "fixtures/count.html": APP, "fixtures/count.react.html": "<p>1</p>"}
    corpus = load_corpus(write_files(tmp_path, {**files, "fixtures/count.lit.html": APP}))
    found = names(check_corpus(corpus, scorer))
    assert {
        ("framework", "framework"),
        ("starter", None),
        ("fixture", None),
        ("unreached", "nothing ever calls () => n.set(0)"),
        ("mutant", "hard-code most"),
        ("mutant", "make n() < most always true"),
    } <= set(found)
    assert found.count(("starter", None)) == 1
    assert corpus.unused == [f"{tmp_path}/fixtures/count.lit.html: only a run with an arm in 'lit' can check it"]
    assert failing_references(corpus, scorer) == []
    (problem,) = failing_references(corpus, scorer, [BASENATIVE, REACT])
    assert "count.react.html: this fixture fails" in problem


def test_a_blank_draft_and_other_cases_problems_do_not_block_a_case(tmp_path):
    write_files(tmp_path, {"prompts/a.json": GREETING, "fixtures/greeting.html": GREETING_ANSWER})
    assert bn_evals("corpus", "new", "draft", "--tier", "T1", "--kind", "app", cwd=tmp_path).returncode == 0
    assert json.loads((tmp_path / "prompts/draft.json").read_bytes()).keys() >= {"kind", "steps"}
    done = bn_evals("corpus", "check", "--engine", "bundled", cwd=tmp_path)
    assert done.returncode == 0
    assert "Still blank, so not checked:\n    prompts/draft.json\n" in done.stdout

    folder = write_files(tmp_path, {"prompts/broken.yaml": "prompt: [", "fixtures/draft.html": "x"})
    done = bn_evals("corpus", "check", "--engine", "bundled", "--case", "gree*", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "1 case, 1 fixture, 1 of 1 broken copies caught. No findings.\n")
    for glob, problem in (
        ("broken", "is not valid YAML"),
        ("draft", "still blank"),
        ("greting", "--case greting matches no case"),
    ):
        with pytest.raises(CorpusError, match=problem):
            load_corpus(folder, only=[glob], skip_blank=True)


@pytest.mark.browser
def test_a_copy_is_played_only_until_it_reads_otherwise_than_the_fixture(scorer):
    click = {"type": "after_click", "selector": "button"}
    fixture = '<button @click="n.set(n() + 1)">Add</button><p>{{ n() }}</p>'
    [page] = pages_of(Case(id="add", state={"n": 0}, steps=[click, texts("p", "1"), click, click, texts("p", "3")]))
    short = page.until_it_differs(scorer.score(fixture, page.with_probes("probe").case)).case

    wrong = scorer.score(fixture.replace("+ 1", "+ 2"), short)
    assert (wrong.passed, is_undecided(wrong), len(wrong.dom)) == (False, False, 2)
    assert is_undecided(scorer.score(fixture.replace("<p>", '<p class="total">'), short))
    assert scorer.score(fixture.replace("<p>", "<p>\n  "), short).passed


@pytest.mark.browser
def test_a_copy_that_reads_otherwise_and_still_passes_is_found(scorer):
    case = Case(id="tip", context={"tip": "Hi"}, steps=[texts("p", "a"), {"type": "after_click", "selector": "p"}])
    assert ("mutant", 'remove the binding :title="tip"') in names(check_case(case, '<p :title="tip">a</p>', scorer))
