"""`corpus new`, `corpus schema` and `corpus check`, as the owner uses them."""

import json
import re
from pathlib import Path
from typing import Literal

import pytest
from jsonschema import Draft202012Validator

from bnevals_core import ActionAssertion, Corpus, CorpusError, load_corpus, requests
from bnevals_core.corpus.authoring import case_schema, write_blank_case
from bnevals_core.corpus.check import check_corpus
from bnevals_core.corpus.check_report import describe
from bnevals_core.corpus.flaws import CorpusCheck, Flaw
from bnevals_core.corpus.reading import read_fields
from bnevals_core.demo import CASES
from bnevals_core.plugins import loader
from support.cli import bn_evals
from support.corpora import GREETING, GREETING_ANSWER, greeting, write_files


def test_a_new_case_is_refused_by_name_until_it_is_filled_in(tmp_path):
    done = bn_evals("corpus", "new", "first", "--tier", "t3", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "prompts/first.json\n")
    assert (tmp_path / "fixtures").is_dir()
    path = tmp_path / "prompts/first.json"
    blank = json.loads(path.read_bytes())
    assert {name: value for name, value in blank.items() if value} == {"id": "first", "tier": "T3"}
    with pytest.raises(CorpusError) as refusal:
        load_corpus(path.parent)
    assert refusal.value.problems == (f"{path}: the case 'first' is still blank. Write its prompt and its assertions.",)

    write_files(tmp_path, {"prompts/first.json": {**blank, "prompt": "Greet.", "assertions": GREETING["assertions"]}})
    assert load_corpus(path.parent)[0].tier == "T3"


@pytest.mark.parametrize("files", [{"prompts/greeting.json": "half writ"}, {"prompts/T1/other.json": GREETING}])
def test_new_never_overwrites_a_file_or_repeats_an_id(tmp_path, files):
    write_files(tmp_path, files)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.json")}
    done = bn_evals("corpus", "new", "greeting", "--tier", "T1", cwd=tmp_path)
    assert done.returncode == 2
    assert next(iter(files)) in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.json")} == before


@pytest.mark.parametrize("case_id", ["", "../out", "a/b", ".hidden", "__MACOSX", "x.schema", "a\nb", "x" * 300])
def test_new_refuses_an_id_whose_file_would_not_be_loaded(tmp_path, case_id):
    with pytest.raises(CorpusError, match="cannot name a case file"):
        write_blank_case(tmp_path / "prompts", case_id, "T1")
    assert not list(tmp_path.iterdir())


def test_new_links_to_a_saved_schema(tmp_path):
    folder = write_files(tmp_path, {"prompts/case.schema.json": bn_evals("corpus", "schema").stdout})
    link = json.loads(write_blank_case(folder, "a", "T1").read_bytes())["$schema"]
    assert json.loads((folder / link).read_bytes()) == case_schema()


@pytest.fixture(scope="module")
def editor():
    schema = case_schema()
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_schema_accepts_sound_cases(editor):
    cases = [json.loads(path.read_bytes()) for path in CASES.glob("*.json")]
    assert cases
    data = Path(__file__).parents[1] / "data"
    cases += map(read_fields, data.glob("interfaces/cases/*"))
    cases += [
        greeting(**json.loads(row)["case"]) for row in (data / "browser-verdicts.jsonl").read_bytes().splitlines()
    ]
    cases.append(greeting(assertions=[{**GREETING["assertions"][0], "note": "why"}]))
    for case in [*cases, {"$schema": "case.schema.json", "notes": "mine", **GREETING}]:
        editor.validate(case)


def clicking(then):
    return {"type": "after_click", "selector": "a", "then": then}


@pytest.mark.parametrize(
    "changes",
    [
        {"id": None},
        {"prompt": " "},
        {"tier": "T6"},
        {"handlers": "save"},
        {"assertions": []},
        {"assertions": [{"value": "x"}]},
        {"assertions": [{"type": "render_contains", "value": "x"}]},
        {"assertions": [{"type": "renders_contains", "value": None}]},
        {"assertions": [{"type": "renders_contains", "value": ""}]},
        {"assertions": [{"type": "selector_count", "selector": "a", "count": -1}]},
        {"assertions": [{**GREETING["assertions"][0], "index": 0}]},
        {"assertions": [clicking({**GREETING["assertions"][0], "not": True})]},
        {"assertions": [{"type": "selector_focused", "selector": {"role": "button", "exact": False}}]},
        {"assertions": [{"type": "selector_focused", "selector": {"label": "a", "text": "b"}}]},
        {"assertions": [{"type": "selector_focused", "selector": ""}]},
        {"assertions": [{"type": "not", "assertion": {"type": "nothing"}}]},
        {"assertions": [{**clicking(GREETING["assertions"]), "type": "after_input", "value": True}]},
        {"hidden": [{**GREETING["hidden"][0], "handlers": ["go"]}]},
        {"functions": {"go": {"js": "() => 1", "params": []}}},
        {"assertions": [clicking(clicking({"type": "selector_count", "selector": "a"}))]},
        {"hidden": [{"assertions": [clicking([{"type": "nothing"}])]}]},
    ],
    ids=json.dumps,
)
def test_the_schema_rejects_what_the_loader_does(editor, tmp_path, changes):
    assert not editor.is_valid(greeting(**changes))
    with pytest.raises(CorpusError):
        load_corpus(write_files(tmp_path, {"prompts/a.json": greeting(**changes)}))


def test_the_schema_has_the_types_of_other_plugins(monkeypatch):
    class AfterWait(ActionAssertion):
        type: Literal["after_wait"]
        seconds: int

    key = ("assertion", "after_wait")
    claims = {**loader.claims(), key: [loader.Plugin("waiting", "a test", {key: AfterWait})]}
    monkeypatch.setattr(loader, "claims", lambda: claims)
    editor = Draft202012Validator(case_schema())
    waiting = {"type": "after_wait", "seconds": 1, "then": GREETING["assertions"][0]}
    assert editor.is_valid(greeting(assertions=[clicking(waiting)]))
    assert not editor.is_valid(greeting(assertions=[clicking({**waiting, "seconds": "one"})]))


SETTING = {"type": "after_set", "signal": "n", "value": 1, "then": GREETING["assertions"]}
SEARCHING = greeting(
    assertions=[{"type": "renders_contains", "value": "Zoë"}],
    hidden=[{"context": {"name": "Bo"}, "assertions": [{"type": "renders_contains", "value": "Bo"}]}],
)


def findings(tmp_path, scorer, case, fixture):
    files = {"prompts/a.json": case} | ({"fixtures/greeting.html": fixture} if fixture else {})
    return check_corpus(load_corpus(write_files(tmp_path, files)), scorer).findings


@pytest.mark.parametrize(
    ("case", "fixture", "kinds"),
    [
        (GREETING, GREETING_ANSWER, set()),
        (GREETING, None, set()),
        (GREETING, "<b>{{ name }}</b>", {"fixture"}),
        (greeting(hidden=None), GREETING_ANSWER, {"hard-coded", "mutant"}),
        (GREETING, '<p :title="name">{{ name }}</p>', {"mutant"}),
        (greeting(hidden=None, assertions=[{"type": "renders_excludes", "value": "x"}]), None, {"empty", "comment"}),
        (SEARCHING, GREETING_ANSWER, {"hidden", "hedged"}),
        (greeting(handlers=["go"]), '<p @keydown="go()">{{ name }}</p>', {"unreached"}),
        (greeting(assertions=[SETTING, *GREETING["assertions"]], state={"n": 0}), GREETING_ANSWER, {"order"}),
        ({**SEARCHING, "waive": {"hidden": "only markup is asked for"}}, GREETING_ANSWER, {"hedged"}),
        (greeting(waive={"fixture": "no time"}), "<b>{{ name }}</b>", {"fixture"}),
    ],
)
def test_check_finds_each_kind_of_weakness(tmp_path, scorer, case, fixture, kinds):
    assert {finding.kind for finding in findings(tmp_path, scorer, case, fixture)} == kinds


def test_check_shows_a_survivor_as_a_diff_and_exits_1(tmp_path):
    write_files(
        tmp_path,
        {
            "prompts/sound.json": greeting(id="sound"),
            "prompts/loose.json": greeting(id="loose\x1b[2J", tier="T2", context={"name": "Zoë", "shown": True}),
            "fixtures/sound.html": GREETING_ANSWER,
            "fixtures/loose\x1b[2J.html": f'<template @if="shown">\n{GREETING_ANSWER}\n</template>',
        },
    )
    done = bn_evals("corpus", "check", "--engine", "bundled", cwd=tmp_path)
    assert done.returncode == 1
    assert "loose\\x1b[2J: a broken copy of its fixture still passes" in done.stdout
    assert '\n    - <template @if="shown">\n' in done.stdout
    assert "sound" not in done.stdout


def test_check_lists_a_case_without_a_fixture_and_a_fixture_without_a_case_and_passes(tmp_path):
    write_files(tmp_path, {"prompts/a.json": greeting(tier="T4"), "fixtures/gone.html": "x"})
    done = bn_evals("corpus", "check", "--engine", "bundled", cwd=tmp_path)
    assert done.returncode == 0
    assert "passable:\n    greeting\n" in done.stdout
    assert "Not used:\n    fixtures/gone.html: no case has" in done.stdout
    assert "T4    1/20" in done.stdout
    assert "T5    0/20" in done.stdout


def test_check_of_plain_cases_needs_no_browser_and_refuses_others_without_one(tmp_path):
    def check(case):
        write_files(tmp_path, {"prompts/a.json": case, "fixtures/greeting.html": GREETING_ANSWER})
        absent = {"BNEVALS_CHROMIUM": "/absent/chromium"}
        return bn_evals("corpus", "check", "--sandbox", "bwrap", "--engine", "bundled", cwd=tmp_path, env=absent)

    assert check(GREETING).returncode == 0
    refused = check(greeting(assertions=[{"type": "accessible"}]))
    assert refused.returncode == 2
    assert "The case 'greeting' needs a browser" in refused.stderr


def test_check_refuses_when_there_is_no_corpus(tmp_path):
    done = bn_evals("corpus", "check", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "corpus new" in done.stderr


def test_a_diff_of_a_long_line_shows_the_change():
    fixture = "<i></i>" * 100 + "{{ name }}" + "<b></b>" * 100
    finding = Flaw(id="a", kind="mutant", template=fixture.replace("{{ name }}", "Zoë"), detail="frozen")
    lines = describe(CorpusCheck(findings=[finding], mutants=1), Corpus((), {"a": fixture}))
    removed, added = (line.text for line in lines if line.change)
    assert "{{ name }}" in removed
    assert "Zoë" in added
    assert max(len(removed), len(added)) < 130


DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.browser
def test_the_guides_examples_are_sound_cases(tmp_path, scorer):
    guide = (DOCS / "cases.md").read_text(encoding="utf-8")
    files = dict(re.findall(r"^`((?:prompts|fixtures)/[\w.]+)`[^`]*```\w+\n(.*?)```", guide, re.S | re.M))
    corpus = load_corpus(write_files(tmp_path, files), scorer=scorer)
    assert list(corpus.references) == ["counter"]
    assert check_corpus(corpus, scorer).findings == []


def test_the_reference_has_every_type_and_request():
    reference = (DOCS / "assertions.md").read_text(encoding="utf-8")
    assert [name for name in loader.names("assertion") if f"\n| `{name}` |" not in reference] == []
    assert [kind for kind in requests.KINDS if f"`{kind}(" not in reference] == []


def test_the_waiver_that_a_finding_prints_waives_it_and_an_idle_one_is_listed(tmp_path, scorer):
    def report(case):
        files = {"prompts/a.json": case, "fixtures/greeting.html": '<p :title="name">{{ name }}</p>'}
        corpus = load_corpus(write_files(tmp_path, files))
        return "\n".join(line.text for line in describe(check_corpus(corpus, scorer), corpus))

    waiver = json.loads(re.search(r'"waive": (.*)', report(GREETING))[1])
    waived = report(greeting(waive={**waiver, "hedged": "once needed"}))
    assert 'Waived:\n    greeting: remove the binding :title="name": why\n' in waived
    assert "greeting: waive: no finding is called 'hedged'" in waived
    assert waived.endswith("1 of 3 broken copies caught. No findings.")


def test_a_fixture_that_fails_through_a_function_names_its_error(tmp_path, scorer):
    case = GREETING | {"functions": {"greet": {"js": "() => nmae"}}}
    [flaw] = findings(tmp_path, scorer, case, "<p>{{ greet() }}</p>")
    assert "nmae is not defined" in flaw.detail
