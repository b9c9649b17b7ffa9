"""A folder of cases and fixtures is loaded whole, or refused with every problem."""

import os
import unicodedata
from pathlib import Path

import pytest

from bnevals_core import CorpusError, load_corpus
from bnevals_core.corpus.corpus import failing_references
from support.corpora import GREETING, GREETING_ANSWER, greeting, write_files


def problems(*arguments, **options):
    with pytest.raises(CorpusError) as refusal:
        load_corpus(*arguments, **options)
    return list(refusal.value.problems)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    return write_files(Path(), files)


@pytest.mark.parametrize("files", [{}, {"prompts/README.md": "Notes"}, {"prompts": "a file"}])
def test_no_cases_is_refused_with_why_and_how(files):
    [problem] = problems(write(files))
    assert "measures nothing" in problem
    assert "bn-evals corpus new" in problem


def test_cases_come_from_every_subfolder_sorted_by_id():
    write({"prompts/1.json": greeting(id="c"), "prompts/x/y/2.JSON": greeting(id="a"), "more/3.json": greeting(id="b")})
    Path("prompts/linked").symlink_to("../more")
    Path("prompts/x/loop").symlink_to("..")
    corpus = load_corpus()
    assert [case.id for case in corpus] == ["a", "b", "c"]
    assert len(corpus) == 3
    assert corpus[-1].id == "c"
    assert not corpus.generated


def test_droppings_hidden_folders_and_a_saved_schema_are_skipped():
    names = ["._a.json", "a.json~", "#a.json#", "a.json.bak", "~$a.json", ".git/b.json", "case.schema.json"]
    write({"prompts/a.json": GREETING, "fixtures/._greeting.html": "x", **{f"prompts/{name}": "x" for name in names}})
    Path("prompts/.#a.json").symlink_to("user@host.123")
    assert len(load_corpus()) == 1


def test_no_file_that_was_meant_as_a_case_is_skipped_in_silence():
    files = {"b.json.txt": GREETING, "b2": GREETING, "c.yaml": "prompt: Greet.\nassertions: []", "f.json": {}}
    write({"prompts/a.json": GREETING, **{f"prompts/{name}": content for name, content in files.items()}})
    Path("prompts/d.json").symlink_to("gone.json")
    os.mkfifo("prompts/e.json")
    assert {Path(problem.partition(":")[0]).name for problem in problems()} == {*files, "d.json", "e.json"}


def test_files_that_are_no_case_stop_nothing():
    others = {"ideas.txt": "A prompt on tabs", "ci.yml": "on: !Ref push", "a.txt": GREETING, "README.md": GREETING}
    others["package.json"] = {"name": "cases", "author": "Ines"}
    write({"prompts/a.json": GREETING, **{f"prompts/{name}": content for name, content in others.items()}})
    corpus = load_corpus()
    assert len(corpus) == 1
    assert corpus.unused == ["prompts/package.json: has none of a case's fields"]
    Path("prompts/a.json").unlink()
    Path("prompts/a.txt").unlink()
    assert "The corpus is empty" in problems()[0]


BAD_PATTERN = {"type": "renders_matches", "value": "(a"}
BAD_SELECTOR = {"type": "selector_count", "selector": "a[[", "count": 1}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"contxt": {}, "assertions": [BAD_PATTERN]}, ["contxt: unknown", "assertions[0]: bad regular"]),
        ({"assertions": [BAD_PATTERN | {"flag": "i"}]}, ["assertions[0].flag: unknown", "assertions[0]: bad regular"]),
        ({"assertions": [3, BAD_SELECTOR]}, ["assertions[0]: an assertion is", "assertions[1]: bad selector"]),
        ({"assertions": [BAD_SELECTOR | {"count": "x"}]}, ["assertions[0].count", "assertions[0]: bad selector"]),
        (
            {"assertions": [{"type": "after_clik", "selector": "a", "then": [BAD_PATTERN]}]},
            ["assertions[0].type: Unknown", "assertions[0]: bad regular"],
        ),
        (
            {"hidden": [[], {"asertions": [BAD_PATTERN]}]},
            ["hidden[0]", "hidden[1].asertions", "hidden[1].assertions: is missing", "hidden[1].assertions[0]: bad"],
        ),
        ({"tier": "T9", "computed": {"n": "1 +"}}, ["tier: should", "computed.n: "]),
        ({"context": None, "hidden": None, "contxt": {"m": 1}, "computed": {"n": "m"}}, ["contxt: unknown"]),
    ],
)
def test_an_invalid_case_still_has_its_patterns_selectors_and_computeds_checked(scorer, changes, expected):
    found = problems(write({"prompts/a.json": greeting(**changes)}), scorer=scorer)
    assert len(found) == len(expected), found
    assert all(line.startswith(f"prompts/a.json: {start}") for line, start in zip(found, expected, strict=True)), found


def test_every_problem_is_listed_at_once_with_file_and_field(scorer):
    nested = {"type": "after_set", "signal": "m", "value": 1, "then": {"type": "renders_contains", "value": "x"}}
    write(
        {
            "prompts/a.json": greeting(id="a", assertions=[{"type": "render_contains", "value": "x"}], tier="T9"),
            "prompts/b.json": greeting(id="b", assertions=[{"type": "renders_contains", "value": ""}], prompt=None),
            "prompts/c.json": greeting(id="c", assertions=[{"type": "renders_matches", "value": "(a"}]),
            "prompts/d.json": greeting(id="d", assertions=[nested], state={"n": 0}),
            "prompts/e.json": greeting(id="a", contxt={}),
            "prompts/f.json": "{",
            "prompts/g.json": greeting(id=" ", prompt=" ", tier=None),
        }
    )
    found = problems(scorer=scorer)
    expected = [
        ("a.json: tier", "'T9'"),
        ("a.json: assertions[0].type", "'renders_contains'"),
        ("b.json: prompt", "missing"),
        ("b.json: assertions[0].value", "empty"),
        ("c.json: assertions", "regular expression"),
        ("d.json: assertions[0]", "unknown signal 'm'"),
        ("e.json: contxt", "'context'"),
        ("e.json: id", "duplicate: prompts/a.json"),
        ("f.json: line 1", "not valid JSON"),
        ("g.json: id", "empty"),
        ("g.json: tier", "missing"),
        ("g.json: prompt", "empty"),
    ]
    for place, cause in expected:
        assert any(problem.startswith(f"prompts/{place}") and cause in problem for problem in found), (place, found)
    assert len(found) == len(expected)


@pytest.mark.parametrize("case_id", ["../secret", "a/../../b", "/etc/motd", "..\\secret", "C:\\secret"])
def test_an_id_cannot_reach_outside_the_fixtures(case_id):
    [problem] = problems(write({"prompts/a.json": greeting(id=case_id), "secret.html": "x"}))
    assert "outside the fixtures folder" in problem


@pytest.mark.parametrize("author", ["model", "Ines (model-written)"])
def test_one_model_written_case_needs_permission_and_marks_the_corpus(author):
    write({"prompts/a.json": greeting(id="a", author="Ines"), "prompts/b.json": greeting(author=author)})
    named, advice = problems()
    assert named.startswith("prompts/b.json: author")
    assert "--allow-generated" in advice
    assert load_corpus(allow_generated=True).generated


@pytest.mark.parametrize(
    ("case_id", "name"),
    [
        ("a.b", "a.b.html"),
        ("a", "T1/a.HTML"),
        ("forms/a", "forms/a.html"),
        (" a ", "a.html"),
        ("café", unicodedata.normalize("NFD", "café.html")),
    ],
)
def test_a_fixture_is_found_by_its_id(case_id, name):
    write({"prompts/x.json": greeting(id=case_id), f"fixtures/{name}": GREETING_ANSWER + "\n"})
    assert load_corpus().references == {case_id: GREETING_ANSWER}


def test_fixtures_lie_beside_the_corpus_unless_named(monkeypatch):
    write({"own/cases/a.json": GREETING, "own/fixtures/greeting.html": "beside", "other/greeting.html": "named"})
    assert load_corpus("own/cases/").references == {"greeting": "beside"}
    assert load_corpus("own/cases", "other").references == {"greeting": "named"}
    assert problems("own/cases", "gone")[0].startswith("gone: cannot be read")
    monkeypatch.chdir("own/cases")
    assert load_corpus(".").references == {"greeting": "beside"}


def test_a_fixture_without_a_case_is_listed_with_the_likely_name():
    corpus = load_corpus(
        write({"prompts/a.json": GREETING, "fixtures/Greting.html": "x", "fixtures/greeting.htm": "x"})
    )
    assert corpus.references == {}
    assert corpus.unused == [
        "fixtures/greeting.htm: a fixture's name must end in .html",
        "fixtures/Greting.html: no case has the id 'Greting'. Did you mean greeting.html?",
    ]


def test_two_fixtures_for_one_case_are_refused():
    write({"prompts/a.json": GREETING, "fixtures/greeting.html": "x", "fixtures/old/greeting.html": "y"})
    assert "second fixture" in problems()[0]


@pytest.mark.parametrize("broken", ["{", greeting(tier="T0")])
def test_the_fixture_of_a_broken_case_is_not_blamed(broken):
    [problem] = problems(write({"prompts/a.json": broken, "fixtures/greeting.html": "x"}))
    assert problem.startswith("prompts/a.json")


def test_only_a_fixture_that_fails_its_case_is_a_problem(scorer):
    write({f"prompts/{name}.json": greeting(id=name) for name in "abc"})
    write({"fixtures/a.html": GREETING_ANSWER, "fixtures/c.html": "<p>Zoë</p>"})
    [problem] = failing_references(load_corpus(), scorer)
    assert problem.startswith("fixtures/c.html: ")
    assert "at assertions" in problem
    assert '"Bo"' in problem
