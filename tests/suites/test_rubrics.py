"""Verdicts and recorded expectations equal Nimbus's, and suite files are held to its rules."""

import json
import re
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnevals_core import ToolCall, ToolReply
from bnevals_core.suites.changing_text import clock_between
from bnevals_core.suites.errors import EvalError
from bnevals_core.suites.expectations import Unrecordable, expectation
from bnevals_core.suites.recorder import SuiteDraft
from bnevals_core.suites.scoring import mismatch_of
from bnevals_core.suites.suite_file import Inputs, parse_suite, parse_suites, read_rubric
from bnevals_core.support import jsontext
from bnevals_core.toolsets.replies import NoReply, read_listing, read_result
from support.packages import DATA, case

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["a", "$type", "$$", "1"]), inner),
    max_leaves=8,
)
ANY = {"rubric": "any"}

# Nimbus records these as `exact ""`, which a server that does nothing would pass.
NOT_EMPTY = {
    "same empty": {"skip": "empty-reply"},
    "images only": {
        "expect": {
            "rubric": "blocks",
            "value": [{"type": "image", "data": {"$type": "string"}, "mimeType": "image/png"}],
            "error": False,
        }
    },
}


def rows(name):
    found = [jsontext.parse_file(line) for line in (DATA / name).read_bytes().splitlines()]
    return [pytest.param(row, id=row["note"]) for row in found]


def answer(reply):
    if isinstance(reply, dict) and "failed" in reply:
        return NoReply(reason=reply["failed"])
    if isinstance(reply, dict) and "repeat" in reply:
        return ToolReply(text=reply["repeat"] * reply["count"])
    try:
        return read_result(reply, ToolCall(name="t", arguments={}))
    except NoReply as fault:
        return fault


def assemble(inputs, first, second):
    draft = SuiteDraft(inputs)
    for call, *answers in zip(inputs.cases, first, second, strict=True):
        draft.add(call, *answers)
    return draft.recording(set())


def verdict(text, rubric, **keys):
    return mismatch_of(read_rubric({"rubric": rubric, **keys}), ToolReply(text=text))


def suite_bytes(cases, **changes):
    return json.dumps({"format": 1, "name": "a", "cases": cases, **changes}).encode()


@pytest.mark.parametrize("row", rows("suite-match.jsonl"))
def test_verdicts_equal_nimbus(row):
    suite = parse_suite("a", suite_bytes([case("one", "echo", row["expect"])]))
    mismatch = mismatch_of(suite.cases[0].expect, answer(row["reply"]))
    assert (mismatch and mismatch.reason) == row["reason"]


@pytest.mark.parametrize("row", rows("suite-record.jsonl"))
def test_recordings_equal_nimbus_and_replay(row):
    row |= NOT_EMPTY.get(row["note"], {})
    first, second = answer(row["first"]), answer(row["second"])
    inputs = Inputs.model_validate({"format": 1, "name": "a", "cases": [{"name": "n", "tool": "t", "input": {}}]})
    if "skip" in row:
        with pytest.raises(EvalError) as refusal:
            assemble(inputs, [first], [second])
        assert refusal.value.document()["skipped"] == [{"case": "n", "why": row["skip"]}]
        return
    recording = assemble(inputs, [first], [second])
    if not row.get("upstreamDefect"):
        assert json.dumps(recording.suite["cases"][0]["expect"]) == json.dumps(row["expect"])
    expect = parse_suite("a", recording.content()).cases[0].expect
    assert mismatch_of(expect, first) is mismatch_of(expect, second) is None


def test_a_recorded_suite_stays_within_its_size_and_later_cases_still_fit():
    calls = [{"name": name, "tool": "t", "input": {}} for name in "abc"]
    inputs = Inputs.model_validate({"format": 1, "name": "a", "cases": calls})

    def recorded(middle):
        answers = [ToolReply(text="x" * size) for size in (600_000, middle, 1)]
        return assemble(inputs, answers, answers)

    room = 2**20 - len(recorded(1).content()) + 1
    assert len(recorded(room).content()) == 2**20
    assert recorded(room).skipped == []
    assert recorded(room + 1).document()["skipped"] == [{"case": "c", "why": "reply-too-large"}]
    assert recorded(600_000).document()["skipped"] == [{"case": "b", "why": "reply-too-large"}]


@given(JSON, JSON)
def test_a_merged_pattern_always_fits_both_replies(one, other):
    replies = [ToolReply(text=jsontext.encode({"same": 1, "v": value}).decode()) for value in (one, other)]
    try:
        expect = read_rubric(expectation(*replies).expect)
    except Unrecordable as skip:
        assert skip.why in ("changes-type", "changes-shape")
    else:
        assert [mismatch_of(expect, reply) for reply in replies] == [None, None]


@given(st.text('[]{}",:1 \\', max_size=8))
def test_deep_text_is_json_exactly_when_shallow_text_is(middle):
    def reason(levels):
        return verdict("[" * levels + middle + "]" * levels, "json-match", value=1).reason

    assert reason(3072) == reason(100)


@pytest.mark.parametrize(
    ("text", "value", "reason"),
    [
        ("9007199254740993", 2**53, None),
        ("9" * 5000, {"$type": "number"}, None),
        ("-0", 0, None),
        ("Infinity", {"$type": "number"}, "reply is not JSON"),
        ("[" * 500_000, [], "reply is not JSON"),
        ("[" * 500_000 + "]" * 500_000, [], "reply too deep"),
    ],
    ids=range(6),
)
def test_python_traps(text, value, reason):
    mismatch = verdict(text, "json-match", value=value)
    assert (mismatch and mismatch.reason) == reason


def test_a_failure_shows_where_the_reply_differs():
    pointer = verdict('{"a/b": [1, {"c": 3}]}', "json-match", value={"a/b": [1, {"c": 2}]})
    assert pointer.detail == "at /a~1b/1/c: expected 2, found 3"
    diff = verdict("same\n" * 9000 + "new \nend", "exact", value="same\n" * 9000 + "new\nend").detail
    assert "line 9001, column 4" in diff
    assert '- "new\\n"\n+ "new \\n"' in diff


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (suite_bytes([]), "cases: List should have at least 1"),
        (suite_bytes([case("a")], format=True), "format:"),
        (suite_bytes([case("a")], format=2), "format: is 2"),
        (suite_bytes([case("a")], extra=1), "extra: is not a known field"),
        (suite_bytes([case("a"), case("a")]), "2 cases are named 'a'"),
        (suite_bytes([case("\U0001f680" * 61)]), "cases[0].name: should have 1 to 120"),
        (suite_bytes([case("a", text="x" * 65536)]), "input: is larger than 64 KiB"),
        (suite_bytes([case("a", text=json.loads("[" * 64 + "]" * 64))]), "input: is nested more than 64"),
        (suite_bytes([case("a", "echo", {"rubric": "exakt"})]), "Did you mean 'exact'"),
        (suite_bytes([case("a", "echo", {"rubric": "exact", "value": 1})]), "cases[0].expect.value:"),
        (suite_bytes([case("a", "echo", {"rubric": "exact", "value": "", "error": 1})]), "expect.error:"),
        (suite_bytes([case("a", "echo", {"rubric": "json-match"})]), "expect.value: is missing"),
        (suite_bytes([case("a", "echo", {"rubric": "json-match", "value": [{"$type": "integer"}]})]), "$type"),
        (suite_bytes([case("a", "echo", {"rubric": "json-match", "value": {"$type": "null", "a": 1}})]), "$type"),
        (suite_bytes([case("a", "echo", {"rubric": "one-of", "values": [1], "path": None})]), "JSON Pointer"),
        (suite_bytes([case("a", "echo", {"rubric": "one-of", "values": []})]), "expect.values:"),
        (
            suite_bytes([case("a", "echo", {"rubric": "structured", "value": {"$type": "string", "$matches": "("}})]),
            "regular",
        ),
        (suite_bytes([case("a") | {"list": "tools"}]), "exactly one of tool, resource, prompt, list"),
        (suite_bytes([{"name": "a", "tool": "t", "expect": ANY}]), "should have an `input`"),
        (suite_bytes([{"name": "a", "tool": None, "input": {}, "expect": ANY}]), "exactly one"),
        (suite_bytes([{"name": "a", "list": "tool", "expect": ANY}]), "'tools'"),
        (suite_bytes([{"name": "a", "resource": "a:b", "input": {}, "expect": ANY}]), "takes no `input`"),
        (suite_bytes([{"name": "a", "prompt": "p", "input": {"n": 1}, "expect": ANY}]), "only strings"),
        (b'{"format": 1,\n}', "comma"),
        (b'{"name": "caf\xe9"}', "as UTF-8"),
        (b"[" * 100_000 + b"]" * 100_000, "should be an object"),
        (b" " * (2**20 + 1), "larger than 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_suite_is_refused_with_its_cause(data, cause):
    with pytest.raises(EvalError, match="ERR_EVAL_SUITE_INVALID: evals/a") as refusal:
        parse_suites({"evals/a.eval.json": data})
    assert cause in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_suite_loads_however_it_was_saved(encoding):
    text = suite_bytes([case("caf\u00e9 \ud83d", **{"\ud83d": 1})]).decode()
    assert parse_suite("a", text.encode(encoding)) == parse_suite("a", text.encode())


def test_the_set_of_suites():
    one = suite_bytes([case("a")])
    names = ["evals/\uff5e.eval.json", "evals/\U0001f600.eval.json", "evals/sub/a.eval.json", "evals/notes.json"]
    assert list(parse_suites(dict.fromkeys(names, one))) == [names[1], names[0]]
    many = suite_bytes([case(str(number)) for number in range(101)])
    for files, cause in [
        ({"evals/a.EVAL.json": one}, "lower-case"),
        ({f"evals/{number}.eval.json": one for number in range(21)}, "limit is 20"),
        ({"evals/a.eval.json": many, "evals/b.eval.json": many}, "202 cases"),
    ]:
        with pytest.raises(EvalError, match=cause):
            parse_suites(files)


def reply(content):
    return ToolReply(**content) if isinstance(content, dict) else ToolReply(text=content)


NOTE = {"type": "resource", "resource": {"uri": "note://1", "text": "body"}}


def note(text):
    return {"text": "", "blocks": ({"type": "resource", "resource": {"uri": "note://1", "text": text}},)}


@pytest.mark.parametrize(
    ("first", "second", "right", "wrong"),
    [
        ("Saved as 0a1b2c3d.", "Saved as 99ffe012.", "Saved as 1234567a.", "Saved as undefined."),
        ("Found 3 (in 12 ms)", "Found 3 (in 9 ms)", "Found 3 (in 0.5 ms)", "Found 4 (in 12 ms)"),
        ("row 0a1b2c3d,3,paid", "row 99ffe012,3,paid", "row 1234567a,3,paid", "row 1234567a,0,paid"),
        ("at /0a1b2c3d/v2", "at /99ffe012/v2", "at /1234567a/v2", "at /1234567a/v1"),
        tuple(f"you will find it at id={end}" for end in ("Xk3j&v=a", "p_Qz&v=a", "7-7a&v=a", "7-7a&v=b")),
        ("made note-1a2b3c4d5e", "made note-9f8e7d6c5b", "made note-abcdef0123", "made note-"),
        ("ticket 1234567", "ticket 7654321", "ticket 42", "ticket none"),
        ("at 1799076712.1234567", "at 1799076713.7654321", "at 1799076714.25", "at nan"),
        ("it uses 1,200 kB", "it uses 1,300 kB", "it uses 2,000,100 kB", "it uses NaN kB"),
        tuple(f'{{"said": "Sold {sold}"}}' for sold in ("3 as 0a1b2c3d", "3 as 99ffe012", "3 as 1234567a", "nothing")),
        tuple(map(note, ("3 as 0a1b2c3d", "3 as 99ffe012", "3 as 1234567a", "0 as 1234567a"))),
        (*[{"text": '{"n": 1}', "structured": {"n": 1}}] * 3, {"text": '{"n": 1}', "structured": {"n": 0}}),
        (*[{"text": "", "structured": {"n": 1}}] * 3, {"text": "", "structured": {"n": 2}}),
        (*[{"text": "ok", "structured": {"n": 1}}] * 3, {"text": "ok"}),
        (*[{"text": "", "blocks": (NOTE,)}] * 3, {"text": ""}),
    ],
)
def test_a_recording_accepts_the_next_reply_and_not_a_broken_one(first, second, right, wrong):
    expect = read_rubric(expectation(reply(first), reply(second)).expect)
    assert mismatch_of(expect, reply(right)) is None
    assert mismatch_of(expect, reply(wrong)) is not None


def test_structured_output_that_only_wraps_the_text_is_recorded_as_nimbus_would():
    said = ToolReply(text="3", structured={"result": 3})
    assert expectation(said, said).expect == {"rubric": "exact", "value": "3", "error": False}


NOW, LATER = datetime(2030, 5, 6, 15, 4, 5, tzinfo=UTC), datetime(2031, 12, 25, 10, 30, 59, tzinfo=UTC)


def recorded_now(text, sent=""):
    return expectation(reply(text), reply(text), clock_between(NOW, NOW, sent)).expect


@pytest.mark.parametrize(
    "form",
    [
        "size: 8\ncreated: {0:%a %b %d %Y} (UTC)",
        '{{"day": "{0:%A}", "at": "{0:%Y-%m-%d}T12:00", "size": 8}}',
        '{{"log": "{0:%Y-%m-%d}: 8 items"}}',
        "8 on {0:%Y-%m-%d}",
        "8 at {0:%H:%M}",
        "8 on {0.month}/{0.day}/{0.year}, {0:%I:%M:%S %p}",
        "8 on {0:%A, %B} {0.day}, {0.year}",
        "8 on {0:%a, %d %b %Y %H:%M:%S} GMT",
        "8 on {0:%a %b} {0.day:2} {0:%H:%M:%S %Y} +0000",
        "8 on {0:%d.%m.%Y}",
    ],
)
def test_a_recording_still_holds_on_another_day(form):
    expect = read_rubric(recorded_now(form.format(NOW)))
    assert mismatch_of(expect, reply(form.format(LATER))) is None
    assert mismatch_of(expect, reply(form.format(LATER).replace("8", "7"))) is not None


@pytest.mark.parametrize("text", ["due 2030-05-06", "due 2030-05-16 at 15:40", "on Monday", "May 60", "12:15:04"])
def test_a_date_that_was_sent_or_is_not_the_present_is_expected_back(text):
    assert recorded_now(text, sent='"2030-05-06"')["rubric"] == "exact"


@pytest.mark.parametrize(
    ("first", "second", "later", "wrong"),
    [
        (*["2030-05-06T21:00:00+09:00"] * 2, "2031-12-25T21:00:00+09:00", "2030-05-06T12:00:00+09:00"),
        (*["2030-05-06T21:34:00+09:00"] * 2, "2031-12-25T21:34:00+09:00", "2030-05-06T21:34:00+00:00"),
        (*["May 6, 2030, 9:15 PM"] * 2, "June 25, 2031, 9:15 PM", "May 6, 2030, 9:15 AM"),
        # The present in other time zones.
        (*["2030-05-06 20:34"] * 2, "2031-12-25 10:59", "oops"),
        ("2030-05-07T00:04:05+09:00", "2030-05-07T00:04:06+09:00", "2031-12-25T10:30:59+09:00", "2030-05-07"),
        (*(f"{digit * 8}-aaaa-4bbb-8ccc-{digit * 12}" for digit in "a1f"), ""),
        ("V1StGXR8_Z5jdHi6B-myT", "4f9Od13a_-42Kk0pQzx7w", "zzzzzzzz_-42Kk0pQzx7w", ""),
        (*(f"{digit * 8}-AAAA-4BBB-8CCC-{digit * 12}" for digit in "A1F"), "not-an-id-at-all"),
        ("cus_NffrFeUfNV2Hib", "cus_Qk3xw9TzPq1Lmn", "cus_zzzzzzzzzzzzzz", "sub_NffrFeUfNV2Hib"),
        ("https://a.test/NffrFeUf", "https://a.test/Qk3xw9Tz", "https://a.test/zzzzzzzz", "https://b.test/NffrFeUf"),
        ("12", "13", "7", "NaN"),
    ],
)
def test_a_string_that_changes_keeps_its_shape_and_its_stable_parts(first, second, later, wrong):
    replies = [reply(json.dumps({"at": text})) for text in (first, second, later, wrong)]
    recorded = expectation(*replies[:2], clock_between(NOW, NOW, ""))
    assert [mismatch_of(read_rubric(recorded.expect), one) is None for one in replies] == [True, True, True, False]
    assert recorded.doubts == ["in its text, only the shape of what changes is checked at /at"]


def test_whatever_a_recording_leaves_unchecked_is_named():
    assert expectation(reply('{"a": [1], "b": 0, "c": 0}'), reply('{"a": [2], "b": 0}')).doubts == [
        "in its text, only the type is checked at /a/0",
        "in its text, nothing is checked at /c",
    ]
    assert expectation(reply("Found 3 in 12 ms"), reply("Found 3 in 9 ms")).doubts[0].endswith('at "12"')


def test_two_long_strings_are_shown_where_they_differ():
    detail = verdict(json.dumps(["A" * 5000 + "new"]), "json-match", value=["A" * 5000 + "old"]).detail
    assert re.fullmatch('at /0, from character 4961: expected "A+old", found "A+new"', detail)


@given(st.lists(st.fixed_dictionaries({"name": st.sampled_from("abc"), "v": JSON}), max_size=3), JSON)
def test_a_recorded_listing_passes_only_itself(members, more):
    listing = read_listing(members)
    expect = read_rubric(expectation(listing, listing, is_listing=True).expect)
    assert mismatch_of(expect, listing) is None
    assert mismatch_of(expect, read_listing([*members, {"name": "d"}])).detail == "added d"
    assert not members or mismatch_of(expect, read_listing([members[0] | {"more": more}, *members[1:]]))


def test_the_present_moves_even_if_its_date_was_sent():
    form = "due 2030-05-06, made {:%Y-%m-%dT%H:%M:%S}"
    assert mismatch_of(read_rubric(recorded_now(form.format(NOW), '"2030-05-06"')), reply(form.format(LATER))) is None


@given(*[st.text("a1 ,.(=\n:-", max_size=6)] * 2)
def test_a_recorded_expression_always_fits_both_replies(one, other):
    try:
        expectation(*(reply(f"the words that stay: {text}") for text in (one, other)))
    except Unrecordable as skip:
        assert skip.why == "changes-not-json"


def test_nimbus_cannot_read_a_pattern_with_an_expression():
    patterns = [{"a": [{"$type": "string", **more}]} for more in ({}, {"$matches": "x"})]
    cases = [case(str(n), "echo", {"rubric": "json-match", "value": pattern}) for n, pattern in enumerate(patterns)]
    assert [one.fits_nimbus for one in parse_suite("a", suite_bytes(cases)).cases] == [True, False]


def test_a_duration_that_happened_not_to_change_is_pointed_out():
    inputs = Inputs.model_validate({"format": 1, "name": "a", "cases": [{"name": "n", "tool": "t", "input": {}}]})
    assert "how long a call took" in assemble(inputs, *[[reply('{"elapsed_ms": 0}')]] * 2).notes[0]


@pytest.mark.parametrize(
    ("rubric", "value", "reason"),
    [
        ("contains", "b c", None),
        ("contains", "B", "text is missing"),
        ("matches", "b +c$", None),
        ("matches", "^b", "text does not match"),
        ("structured", {}, "no structured output"),
    ],
)
def test_the_rubrics_that_nimbus_lacks(rubric, value, reason):
    mismatch = verdict("a b c", rubric, value=value)
    assert (mismatch and mismatch.reason) == reason
