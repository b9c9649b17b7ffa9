"""Cases in YAML 1.2, as people type them."""

import json
from contextlib import suppress
from textwrap import indent

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bnevals_core import Case, CorpusError, load_corpus
from bnevals_core.corpus.authoring import write_blank_case
from bnevals_core.corpus.reading import CASE_LIMIT, read_case
from bnevals_core.support.strict_yaml import parse_yaml
from support.corpora import GREETING, greeting, json_values, write_files

TYPED = """\
# Model-written.
id: greeting
tier: T1
prompt: >-
  Show the name
  in a paragraph.
context: {name: Zoë}  # shown to the model
assertions:
  - &shown {type: selector_text, selector: p, value: Zoë}
hidden:
  - context: {name: Bo}
    assertions:
      - <<: *shown
        value: Bo
"""


def parse(text):
    return parse_yaml(text, CASE_LIMIT)


@pytest.mark.parametrize(
    ("name", "encoding", "ending"),
    [("a.yaml", "utf-8", "\n"), ("a.yml", "utf-8-sig", "\r\n"), ("a.YAML", "utf-16", "\r")],
)
def test_a_yaml_case_is_the_same_as_its_json(tmp_path, name, encoding, ending):
    folder = write_files(tmp_path, {f"prompts/{name}": TYPED.replace("\n", ending).encode(encoding)})
    assert list(load_corpus(folder)) == [Case.model_validate(GREETING)]


@pytest.mark.parametrize(
    "text", ["no", "on", "y", "2024-01-02", "2024-13-45", "2024-01-02T10:00:00Z", "1:30", "1_000", "="]
)
@pytest.mark.parametrize("start", ["", "%YAML 1.1\n---\n"])
def test_what_older_yaml_converts_stays_text(start, text):
    assert parse(f"{start}{text}: {text}") == {text: text}


def test_numbers_booleans_and_null_are_those_of_the_core_schema():
    assert (
        json.dumps(parse("[10, 0o10, 0x10, 1e3, -.5, True, ~, !!str 3]"))
        == '[10, 8, 16, 1000.0, -0.5, true, null, "3"]'
    )


def test_a_key_is_always_text():
    assert list(parse("{1: a, true: b, null: c}")) == ["1", "true", "null"]


def test_an_alias_means_the_latest_anchor_of_its_name():
    assert parse("[&a [&b 1], *a, &a {k: *b}, *a]") == [[1], [1], {"k": 1}, {"k": 1}]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(50))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing yet\n", "is empty"),
        ("- id: a\n", "should hold one case"),
        ("id: a\n---\nid: b\n", "line 2: starts a second document"),
        ("id: a\ntier: T1\nid: b\n", "line 3: id: is given twice"),
        ("context:\n\tn: 1\n", "indent with spaces"),
        ("```yaml\nid: a\n```", "remove the Markdown fence"),
        ("id:\xa0a\ntier: T1\n", "line 1 has a no-break space"),
        ("value: @if\n", "Put the text in quotes"),
        ("prompt: Show this: a name\n", "Put the text in quotes"),
        ("value: {{ n }}\n", "Put the text in quotes"),
        ("id: a\nin: {selector: form #email\n}", "line 2: YAML reads # as the start of a comment"),
        ("- value: #1\n", "YAML reads # as the start of a comment"),
        ("value: !done\n", "as a tag"),
        ("value: !!python/name:os.getcwd\n", "as a tag"),
        ("value: .nan\n", "finite number"),
        ("value: 1e999\n", "finite number"),
        ("value: *gone\n", "it has no anchor"),
        ("{type: uses_directive, value: :class}", "Put the text in quotes"),
        ("id: é😀\r\nin: {selector: form #email\n}", "line 2: YAML reads # as the start of a comment"),
        ("value: a\x1b\n", "control character"),
        ("a: &a [*a]\n", "holds itself"),
        pytest.param(BOMB, "too large once its aliases are expanded", id="aliases"),
        pytest.param("[" * 100, "nested more than 64 levels", id="deep"),
        pytest.param("[" * 100_000, "nest", id="bottomless"),
    ],
)
def test_a_fault_is_named(tmp_path, text, message):
    with pytest.raises(CorpusError, match=r"a\.yaml: ") as refusal:
        read_case(write_files(tmp_path, {"prompts/a.yaml": text}) / "a.yaml")
    assert message in str(refusal.value)


@given(json_values)
def test_what_a_library_writes_is_read_back(value):
    assert parse(yaml.safe_dump({"value": value}, default_style='"')) == {"value": value}


@given(st.text("a1:-?[]{},&*!|>'\"%@#<\\Ux. \n\t", max_size=20))
def test_any_text_is_refused_or_gives_json_data(text):
    with suppress(CorpusError):
        value = parse(text)
        assert json.loads(json.dumps(value, allow_nan=False)) == value


def test_a_yaml_file_beside_its_json_is_a_source_only_while_they_agree(tmp_path):
    folder = write_files(tmp_path, {"prompts/a.json": GREETING, "prompts/a.yaml": TYPED})
    assert load_corpus(folder).unused == [f"{folder}/a.yaml: is the same case as a.json"]
    write_files(tmp_path, {"prompts/a.json": greeting(tier="T2")})
    with pytest.raises(CorpusError, match="is a duplicate"):
        load_corpus(folder)


def test_a_blank_case_can_be_yaml(tmp_path):
    assert write_blank_case(tmp_path, "007", "T1", yaml=True).name == "007.yaml"
    with pytest.raises(CorpusError, match="the case '007' is still blank"):
        load_corpus(tmp_path)


@pytest.mark.parametrize("number", ["1.50", "2.0"])
def test_a_number_that_would_lose_its_zeros_is_refused_only_as_a_text(tmp_path, number):
    write_files(tmp_path, {"text.yaml": TYPED.replace("value: Bo", f"value: {number}")})
    write_files(tmp_path, {"data.yaml": TYPED.replace("name: Bo", f"name: {number}")})
    with pytest.raises(CorpusError, match="put it in quotes"):
        read_case(tmp_path / "text.yaml")
    assert read_case(tmp_path / "data.yaml").hidden[0].context == {"name": float(number)}


@pytest.mark.parametrize(
    ("right", "slip", "remedy"),
    [
        ("{name: Zoë}", "{name: Hello, world}", "line 7: YAML reads 'world' as a key with no value. Put a text with a"),
        ("{name: Zoë}", "{name:Zoë}", "Put a space after the colon"),
        ("{name: Bo}", "{name: 01234}", "line 11: YAML reads 01234 as a number"),
        ("{name: Bo}", "{name: [+4420]}", "use quotes"),
        ("value: Bo", r'value: "\bBo\b"', r"hidden[0].assertions[0].value: between double quotes, \b is a control"),
        ("value: Bo", r'value: "\d+"', "Use single quotes"),
        ("value: Bo", "value: |\n          Bo", "Write |- to leave it out"),
        (">-\n  Show the name\n", "Show the order # and the total\n#", "put two spaces before the #"),
        (">-\n  Show the name\n  in", "Show the order\n  # in", "put two spaces before the #"),
    ],
)
def test_yaml_that_means_something_else_is_refused_with_the_remedy(tmp_path, right, slip, remedy):
    with pytest.raises(CorpusError) as refusal:
        load_corpus(write_files(tmp_path, {"prompts/a.yaml": TYPED.replace(right, slip)}))
    assert remedy in str(refusal.value)


@pytest.mark.parametrize(
    ("holder", "place"),
    [
        ("context:\n  name: Zoë\n", "context.hidden"),
        ("state:\n  user:\n    name: Zoë\n", "state.user.hidden"),
        ("prompt: |\n  Show the name.\n", "prompt"),
    ],
)
def test_variants_that_are_indented_into_what_the_model_reads_are_refused(tmp_path, holder, place):
    checks = "assertions:\n  - {type: selector_text, selector: p, value: Bo}\n"
    variants = "hidden:\n  - context: {name: Bo}\n" + indent(checks, "    ")
    depth = "  " * (holder.count("\n") - 1)
    folder = write_files(tmp_path, {"prompts/a.yaml": f"id: a\ntier: T1\n{checks}{holder}{indent(variants, depth)}"})
    for read, path in ((load_corpus, folder), (read_case, folder / "a.yaml")):
        with pytest.raises(CorpusError, match=f"{place}: holds checks.*Indent them less"):
            read(path)


def test_what_only_resembles_a_slip_is_read(tmp_path):
    text = r"""
id: a  # a comment
tier: T1
prompt: "Show the order # and these steps: - type: text"  # another
context:
  hidden: [{ context: menu }]
  steps: [{ type: address, done: , price: 0.50, zip: "01234", ask: Is it?, at: 12:30 }]
  bio: |
    Two
    lines
assertions:
  - type: selector_text
    note: |
      A remark.
    selector: p
    value: |-
      \bBo
"""
    (case,) = load_corpus(write_files(tmp_path, {"prompts/a.yaml": text}))
    assert case.context["steps"] == [
        {"type": "address", "done": None, "price": 0.5, "zip": "01234", "ask": "Is it?", "at": "12:30"}
    ]
    assert case.assertions[0].value == r"\bBo"


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("prompt: Show the total.  # reword this\n", {"prompt": "Show the total."}),
        ("tier: T1 #easy\n", {"tier": "T1"}),
        ("steps:\n  - value: |+\n      a\n", {"steps": [{"value": "a\n"}]}),
    ],
)
def test_what_can_mean_only_one_thing_is_not_refused(text, data):
    assert parse(text) == data


def test_checks_indented_into_the_starter_are_refused(tmp_path):
    text = TYPED + "starter: |\n  <p></p>\n  steps:\n    - {type: after_click, selector: p}\n"
    with pytest.raises(CorpusError, match="starter: holds checks"):
        load_corpus(write_files(tmp_path, {"prompts/a.yaml": text}))
