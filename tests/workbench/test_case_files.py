"""The workbench changes only the lines that it must, and never another editor's."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bnevals_core.corpus.reading import read_fields
from bnevals_core.support.errors import RefusedError
from bnevals_core.workbench.case_file import CaseText, Change, ConflictError, save
from bnevals_core.workbench.listing import Listing

CASE = """\
# yaml-language-server: $schema=case.schema.json
id: fruit
tier:   T3   # for now
prompt: >
  List the fruit.

# The data.
state:
  fruit: [ Pear, Fig ]  # unsorted
notes: mine
handlers: [save]
steps:
# At first.
- { type: selector_texts, selector: li, values: [Pear, Fig] }  # in order
# By role.
- type: after_click  # the only button
  selector: { role: button, name: Reverse }
- { type: selector_count, selector: li, count: 2 }
hidden:
  - state: { fruit: [] }  # none
    steps:
      - { type: selector_count, selector: li, count: 0 }
# The end.
"""
WAIT = {"type": "after_wait", "ms": 300}


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "fruit.yaml"
    path.write_text(CASE)
    return path


def read(file):
    return CaseText(file, file.read_text(encoding="utf-8-sig"))


def parts(file):
    return read(file).parts


def change(file, part, now):
    save(read(file), file.with_suffix(".html"), [Change(part=part, was=parts(file)[part], now=now)])
    return file.read_text()


def test_a_new_step_adds_one_line(file):
    line = "- { type: selector_count, selector: li, count: 2 }\nhidden"
    added = line.replace("\n", "\n- {type: after_wait, ms: 300}\n")
    assert change(file, "steps", [*parts(file)["steps"], WAIT]) == CASE.replace(line, added)


def test_a_moved_step_takes_its_comments_along(file):
    first, second, third = parts(file)["steps"]
    one, two = CASE[CASE.index("# At first") : CASE.index("- { type: selector_count")].split("# By role")
    assert change(file, "steps", [second, first, third]) == CASE.replace(f"{one}# By role{two}", f"# By role{two}{one}")


def test_a_changed_step_keeps_its_comments(file):
    steps = parts(file)["steps"]
    steps[0]["values"] = ["007"]
    steps[1]["selector"]["name"] = "Turn: round"
    text = change(file, "steps", steps)
    assert '# At first.\n- {type: selector_texts, selector: li, values: ["007"]}  # in order\n' in text
    assert (
        '# By role.\n- type: after_click  # the only button\n  selector: {role: button, name: "Turn: round"}\n' in text
    )


@pytest.mark.parametrize(
    ("lines", "part", "now"),
    [
        ("$schema: kept.json\n", "tier", "T2"),
        ("prompt: |  # kept\n  Say # one.\n", "prompt", "Say two."),
        ("# kept\nstarter: <p>\n", "starter", None),
        ("assertions:\n  - {type: accessible}  # kept\n", "assertions", None),
        ("state: {a: 1}\n", "data", "  state:\n    a: 2  # kept\n"),
    ],
)
def test_a_change_drops_no_comment_and_no_schema(file, lines, part, now):
    file.write_text(f"id: a\ntier: T1\n{lines}steps: []\n")
    text = change(file, part, now)
    assert (text.count("kept"), "# one" in text) == (1, False)


def test_data_with_an_alias_keeps_its_comments(file):
    file.write_text("id: a\ncontext: &all {a: 1}\nhidden:\n  - context:\n      <<: *all\n      b: 2  # kept\n")
    assert "# kept" in change(file, "hidden.0.data", parts(file)["hidden.0.data"].replace("2", "3"))


def test_data_is_edited_as_it_is_written(file):
    source = parts(file)["data"]
    assert source == "# The data.\nstate:\n  fruit: [ Pear, Fig ]  # unsorted\nhandlers: [save]\n"
    assert change(file, "data", source.replace("Fig", "Kiwi")) == CASE.replace("Fig ]", "Kiwi ]")


def test_a_long_prompt_is_folded(file):
    prompt = 'Say "# of tasks: 2" - and more. ' * 9 + "End."
    assert max(map(len, change(file, "prompt", prompt).splitlines())) < 110
    assert parts(file)["prompt"] == prompt


@pytest.mark.parametrize("part", ["data", "hidden.0.data"])
@pytest.mark.parametrize("source", ["# first\ncontext:\n  a: 1  # one\nstate: {b: 2}\n# last\n", "# only\n", ""])
def test_saving_the_same_data_again_repeats_no_comment(file, part, source):
    text = change(file, part, source)
    assert all(text.count(word) == source.count(word) for word in ("# first", "# one", "# last", "# only"))
    assert change(file, part, source + "\n") == text
    assert parts(file)["hidden.0.steps"] == [{"type": "selector_count", "selector": "li", "count": 0}]


@pytest.mark.parametrize(
    ("source", "said"), [("state: {a: ", "not valid YAML"), ("count: 3", "`state:`"), ("co", "`state:`")]
)
def test_data_that_cannot_be_read_is_not_written(file, source, said):
    with pytest.raises(RefusedError, match=said):
        change(file, "data", source)
    assert file.read_text() == CASE


def test_another_editors_change_is_kept_or_reported(file):
    seen = parts(file)
    file.write_text(CASE.replace("List the fruit", "Name the fruit"))
    save(read(file), None, [Change(part="tier", was=seen["tier"], now="T2")])
    with pytest.raises(ConflictError):
        save(
            read(file),
            None,
            [Change(part="tier", was="T2", now="T1"), Change(part="prompt", was=seen["prompt"], now="x")],
        )
    assert (parts(file)["tier"], parts(file)["prompt"]) == ("T2", "Name the fruit.\n")
    assert "# for now" in file.read_text()


def test_an_edit_made_during_a_save_is_not_overwritten(file):
    case = read(file)
    file.write_text(theirs := CASE + "# Theirs.\n")
    with pytest.raises(ConflictError):
        save(case, None, [Change(part="tier", was="T3", now="T2")])
    assert file.read_text() == theirs


def test_a_mended_case_finds_its_answer_in_a_subfolder(file, tmp_path):
    (tmp_path / "T3").mkdir()
    (tmp_path / "T3/fruit.html").write_text("<p>Mine</p>")
    file.write_text(broken := CASE + "oops: [\n")
    (listing := Listing(tmp_path, tmp_path)).scan()
    listing.save(file.name, [Change(part="file", was=broken, now=CASE)])
    listing.scan({file})
    assert listing.read(file.name).answer == "<p>Mine</p>"


def test_a_file_that_was_broken_elsewhere_is_left_so(file):
    file.write_text("id: [\n")
    with pytest.raises(ConflictError):
        save(read(file), None, [Change(part="tier", was="T3", now="T2")])
    assert file.read_text() == "id: [\n"


def test_line_endings_permissions_and_links_stay(file, tmp_path):
    file.write_bytes(CASE.replace("\n", "\r\n").encode("utf-8-sig"))
    file.chmod(0o600)
    (link := tmp_path / "link.yaml").symlink_to(file)
    change(link, "hidden.0.steps", [WAIT])
    assert link.is_symlink()
    assert file.stat().st_mode & 0o777 == 0o600
    assert b"    steps:\r\n      - {type: after_wait, ms: 300}\r\n# The end.\r\n" in file.read_bytes()


def test_an_alias_keeps_its_value_when_its_anchor_changes(file):
    file.write_text("id: a\nsteps: &all\n  - {type: after_reload}\nhidden:\n  - steps: *all\n")
    change(file, "steps", [{"type": "after_reload"}, WAIT])
    assert (parts(file)["steps"][1], parts(file)["hidden.0.steps"]) == (WAIT, [{"type": "after_reload"}])


def test_json_stays_json_in_its_order(tmp_path):
    file = tmp_path / "a.json"
    file.write_text(json.dumps({"$schema": "s.json", "steps": [], "state": {"n": "é"}, "id": "a"}, indent="\t"))
    assert parts(file)["data"] == "state:\n  n: é\n"
    text = change(file, "data", "state: {n: 2}")
    assert text == json.dumps({"$schema": "s.json", "steps": [], "state": {"n": 2}, "id": "a"}, indent="\t") + "\n"
    with pytest.raises(RefusedError, match="no comments"):
        change(file, "data", "state: {n: 3} # three")


TEXTS = st.text("ab #:-'\"\n\\{}[],&*!|>%@`?é\u2028\t01.", max_size=8) | st.sampled_from(["no", "null", "1.50", "true"])
STEPS = st.lists(
    st.fixed_dictionaries({"type": st.just("x"), "value": TEXTS | st.none() | st.lists(TEXTS)}), max_size=4
)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from(["steps", "hidden.0.steps"]), STEPS) | st.tuples(st.just("prompt"), TEXTS), max_size=3
    )
)
def test_whatever_is_saved_is_read_back(tmp_path_factory, changes):
    case = CaseText(tmp_path_factory.getbasetemp() / "a.yaml", CASE)
    for part, value in changes:
        case = case.changed(part, value)
        assert case.parts[part] == value
    assert "  fruit: [ Pear, Fig ]  # unsorted\nnotes: mine\n" in case.text
    assert list(read_fields(case.path, case.text)) == list(read_fields(case.path, CASE))
