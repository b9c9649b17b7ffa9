"""The `replay` provider."""

import hashlib
import json

import pytest

from bnevals_core import FinalError, ModelUnavailableError
from support.provider_session import Session, answers

PLAIN = {"id": "a", "tools": False, "turns": [{"text": "<p>é\u2028</p>"}]}
CALLING = {"id": "a", "arm": "tools", "turns": [{"tool_calls": [{"name": "t", "arguments": {}}]}, {"text": "second"}]}


def replay(folder, *rows, encoding="utf-8", end="\n", **options):
    lines = [row if isinstance(row, str) else json.dumps(row, ensure_ascii=False) for row in rows]
    (folder / "tape.jsonl").write_bytes(end.join([*lines, ""]).encode(encoding))
    return Session("replay", model="tape", folder=str(folder), **options)


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n\r\n")])
def test_turns_are_found_by_case_arm_sample_and_position(tmp_path, encoding, end):
    other = r'{"id": "a", "tools": false, "sample": 1, "turns": [{"text": "\ud83d", "stop": "length"}]}'
    with replay(tmp_path, PLAIN, CALLING, other, encoding=encoding, end=end) as session:
        assert session.preflight().supports_tools
        assert session.ask(arm="plain", case_id="a").text == "<p>é\u2028</p>"
        assert session.ask(arm="plain", case_id="a", sample=1).text == "\ud83d"
        first = session.ask(arm="tools", case_id="a")
        assert session.ask(first, answers(first), arm="tools", case_id="a").text == "second"
        with pytest.raises(FinalError, match="no turn 1 for the case 'a', sample 2, in the arm 'tools'"):
            session.ask(arm="tools", case_id="a", sample=2)


def test_the_digest_follows_the_file(tmp_path):
    with replay(tmp_path, PLAIN) as session:
        before = session.preflight()
    with replay(tmp_path, PLAIN, CALLING) as session:
        assert session.preflight().digest != before.digest
    assert not before.supports_tools


@pytest.mark.parametrize(
    ("rows", "options", "complaint"),
    [
        ([], {}, "is empty"),
        ([PLAIN, "{"], {}, "line 2: not one JSON object"),
        ([PLAIN, PLAIN], {}, "line 2: repeats"),
        ([{**PLAIN, "turns": [{"txt": "<p>"}]}], {}, r"line 1: turns\.0\.txt"),
        ([PLAIN], {"encoding": "utf-16"}, "Save it as UTF-8"),
        ([PLAIN], {"temperature": 0, "max_tokens": 9}, "--temperature and --max-tokens"),
    ],
)
def test_the_preflight_names_what_is_wrong(tmp_path, rows, options, complaint):
    with replay(tmp_path, *rows, **options) as session, pytest.raises(ModelUnavailableError, match=complaint):
        session.preflight()


def test_a_note_beside_the_recording_says_where_it_came_from(tmp_path):
    with replay(tmp_path, PLAIN) as session:
        assert session.preflight().details == {}
        (tmp_path / "tape.txt").write_text("Model-written.\n", encoding="utf-8-sig")
        assert session.preflight().details == {"note": "Model-written."}


def test_a_missing_file_is_named(tmp_path):
    with Session("replay", model=str(tmp_path / "gone")) as session, pytest.raises(ModelUnavailableError, match="gone"):
        session.preflight()


def test_a_name_is_found_in_recordings_and_a_reply_to_another_prompt_is_not_played(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "recordings").mkdir()
    now, first = (
        {**PLAIN, "prompt_digest": hashlib.sha256(text.encode()).hexdigest()} for text in ("Now é.", "First.")
    )
    replay(tmp_path / "recordings", now, first | {"turns": [{"text": "old"}]})
    with Session("replay", model="tape") as session:
        assert session.ask(prompt="Now é.", arm="plain", case_id="a").text == "<p>é\u2028</p>"
        assert session.ask(prompt="First.", arm="plain", case_id="a").text == "old"
        with pytest.raises(FinalError, match="answers another prompt"):
            session.ask(prompt="Before.", arm="plain", case_id="a")
