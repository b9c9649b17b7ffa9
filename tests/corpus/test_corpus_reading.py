"""One case file or template, as people really save it."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnevals_core import Case, CorpusError
from bnevals_core.corpus.reading import CASE_LIMIT, read_case, read_template
from bnevals_core.scoring.case import TEMPLATE_LIMIT, validate_case
from bnevals_core.support.strict_json import parse_json
from support.corpora import GREETING, greeting, json_values

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "file"
        path.write_bytes(content.encode("utf-8") if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_case_is_the_same_in_any_unicode_encoding(saved, encoding):
    text = json.dumps(GREETING, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert read_case(saved(text.encode(encoding))) == Case.model_validate(GREETING)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_template_is_the_same_however_it_was_saved(saved, encoding, ending):
    assert read_template(saved(f"<p>{ending}Zoë</p>{ending}".encode(encoding))) == "<p>\nZoë</p>"


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-32"])
def test_a_template_in_a_rarer_encoding_is_refused_rather_than_misread(saved, encoding):
    with pytest.raises(CorpusError, match="Save the file as UTF-8"):
        read_template(saved("<p>a</p>".encode(encoding)))


@pytest.mark.parametrize("read", [read_case, read_template])
def test_a_legacy_encoding_is_refused_rather_than_guessed(saved, read):
    with pytest.raises(CorpusError, match=r"line 2: .*Save the file as UTF-8"):
        read(saved('{\n"prompt": "Zoë"}'.encode("cp1252")))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "is empty"),
        ("[{}]", "one case as a JSON object"),
        ("```json\n{}\n```", "remove the Markdown fence"),
        ('{"id": "a",\n}', "no comma before a closing bracket"),
        ('{\n// why\n"id": "a"}', "line 2, column 1: is not valid JSON: JSON has no comments"),
        ("{'id': 'a'}", "straight double quotes"),
        ('{"id": \u201ca\u201d}', "straight double quotes"),
        ('{"value": "\\d+"}', "write a backslash as \\\\"),
        ('{"prompt": "a\nb"}', "write a line break as \\n"),
        ('{"id": "a"} {"id": "b"}', "follows the end"),
        ('{"id": "a"', "ends too early"),
        ('{"assertions": [{"value": 1, "value": 2}]}', "assertions[0].value: is given 2 times"),
        ('{"context": {"n": NaN}}', "context.n: should be a finite number"),
        ('{"context": {"n": [-1e999]}}', "context.n[0]: should be a finite number"),
        pytest.param('{"context": {"n": ' + "9" * 5000 + "}}", "too many digits", id="digits"),
        pytest.param('{"context": {"n": ' + "[" * 70 + "]" * 70 + "}}", "context.n: is nested more", id="deep"),
        pytest.param("[" * 500_000, "nested more than 64 levels", id="bottomless"),
    ],
)
def test_a_fault_in_the_json_is_named(saved, content, message):
    path = saved(content)
    with pytest.raises(CorpusError) as refusal:
        read_case(path)
    [problem] = refusal.value.problems
    assert problem.startswith(f"{path}: ")
    assert message in problem


def test_size_limits_are_exact(saved):
    case = json.dumps(GREETING)
    assert read_case(saved(case.ljust(CASE_LIMIT))).id == "greeting"
    with pytest.raises(CorpusError, match="1 MiB"):
        read_case(saved(case.ljust(CASE_LIMIT + 1)))
    assert len(read_template(saved("x" * TEMPLATE_LIMIT))) == TEMPLATE_LIMIT
    with pytest.raises(CorpusError, match="256 KiB"):
        read_template(saved("x" * (TEMPLATE_LIMIT + 1)))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CorpusError, match=r"gone\.json: cannot be read"):
        read_case(tmp_path / "gone.json")


def test_a_lone_case_needs_no_prompt_or_tier(saved):
    assert read_case(saved(json.dumps(greeting(prompt=None, tier=None)))).context == {"name": "Zoë"}


def test_extra_fields_are_kept_but_the_link_to_a_schema_changes_nothing(saved):
    case = read_case(saved(json.dumps({"$schema": "case.schema.json", "notes": "mine", **GREETING})))
    assert case.model_extra == {"notes": "mine"}


@given(json_values)
def test_sound_json_is_read_as_it_is(value):
    assert parse_json(json.dumps(value).encode()) == value


@given(st.binary(max_size=40) | st.text('{}[]",:\\u0 1eNa', max_size=20).map(str.encode))
def test_any_bytes_are_refused_or_mean_what_json_says(data):
    with suppress(CorpusError):
        assert repr(parse_json(data)) == repr(json.loads(data))


@given(st.sampled_from(list(Case.model_fields)), json_values)
def test_any_value_in_any_field_is_accepted_or_refused_by_that_field(name, value):
    try:
        case = validate_case({**GREETING, name: value})
    except CorpusError as error:
        assert all(problem.startswith(name) for problem in error.problems)
    else:
        assert Case.model_validate(case.model_dump()) == case


def test_a_line_of_json_lines_is_not_given_a_second_line_number():
    with pytest.raises(CorpusError, match=r"^column 3: .*one JSON object on one line"):
        parse_json(b"{\n", one_line=True)
