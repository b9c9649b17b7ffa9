"""`bn-evals score`."""

import json
import signal
import subprocess

import pytest

from support.cli import PROGRAM, bn_evals
from support.corpora import write_files

CASE = {"state": {"n": 1}, "assertions": [{"type": "hydrated_contains", "value": "é1"}]}
GOOD = json.dumps({"case": CASE, "template": "<p>é{{ n() }}</p>"}, ensure_ascii=False)


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_each_line_gets_its_answer_in_order():
    bad_case = {"assertions": [{"type": "renders_matches", "value": "("}]}
    inputs = [
        GOOD,
        "not json",
        json.dumps({"case": CASE, "reply": 'Here:\n```html\n<p v-if="n">\ud800</p>\n```'}),
        json.dumps({"case": bad_case, "template": ""}),
        json.dumps({"case": CASE, "reply": "I cannot."}),
        json.dumps({"case": CASE, "template": 5}),
        "x" * 9_000_000,
        GOOD,
    ]
    done = bn_evals("score", stdin="\n".join(inputs))
    answers = lines(done)
    assert done.returncode == 3
    assert [answer.get("failed_at", "error") for answer in answers] == [
        None,
        "error",
        "validate",
        "error",
        "extract",
        "error",
        "error",
        None,
    ]
    assert (answers[0]["html"], answers[0]["dom"]) == ("<p>é1</p>", ["<p>é1</p>"])
    assert answers[2]["drift"] == ["vue"]
    assert answers[2]["diagnostics"][0].keys() == {"code", "severity", "line", "col", "message", "overruled"}
    assert answers[3]["error"].startswith("line 4: assertions[0]: bad regular expression")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_scores_the_same(tmp_path, encoding):
    (tmp_path / "in.jsonl").write_bytes(f"{GOOD}\r\n\r\n{GOOD}\r\n".encode(encoding))
    done = bn_evals("score", tmp_path / "in.jsonl")
    assert (done.returncode, [answer["passed"] for answer in lines(done)]) == (0, [True, True])


def test_a_line_that_is_not_unicode_is_named(tmp_path):
    (tmp_path / "in.jsonl").write_bytes(GOOD.encode("cp1252") + b"\n" + GOOD.encode())
    first, second = lines(bn_evals("score", tmp_path / "in.jsonl"))
    assert "UTF-8" in first["error"]
    assert second["passed"]


def test_an_answer_comes_before_the_next_line_is_written():
    with subprocess.Popen([*PROGRAM, "score"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for _ in range(2):
            process.stdin.write(GOOD.encode() + b"\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["passed"]
    assert process.returncode == 0


def test_one_template_is_shown_readably_and_inertly(tmp_path):
    (tmp_path / "case.json").write_text(json.dumps(CASE), encoding="utf-8")
    (tmp_path / "answer.html").write_text("<p>\x1b[2J{{ n() }}</p>", encoding="utf-8")
    done = bn_evals("score", "--case", "case.json", "answer.html", cwd=tmp_path)
    assert done.returncode == 1
    assert 'FAIL  hydrated_contains\n        expected "é1"\n        found    "<p>\\x1b[2J1</p>"' in done.stdout


@pytest.mark.browser
@pytest.mark.parametrize(("flags", "pictured"), [(["--dom", "browser"], False), (["--screenshots"], True)])
def test_a_flag_sends_a_plain_case_to_the_browser(flags, pictured):
    [answer] = lines(bn_evals("score", *flags, stdin=GOOD))
    assert answer["passed"]
    assert answer["judged_by"] == "browser"
    assert str(answer["screenshot"]).startswith("data:image/") == pictured


NO_BROWSER = {"BNEVALS_CHROMIUM": "/absent/chromium"}


def test_without_a_browser_only_an_answer_that_needs_one_is_an_error():
    styled = json.dumps({"case": CASE, "template": "<dialog>é{{ n() }}</dialog>"})
    done = bn_evals("score", "--sandbox", "bwrap", stdin=f"{styled}\n{GOOD}", env=NO_BROWSER)
    first, second = lines(done)
    assert "needs a browser" in first["error"]
    assert second["passed"]
    assert done.returncode == 3


@pytest.mark.parametrize(
    ("arguments", "need"),
    [
        (["--screenshots"], "--screenshots needs a browser"),
        (["--case", "case.json", "a.html"], "A case needs a browser"),
    ],
)
def test_without_a_browser_a_case_or_a_flag_that_needs_one_is_refused(tmp_path, arguments, need):
    write_files(tmp_path, {"case.json": {"assertions": [{"type": "accessible"}]}, "a.html": "<p>a</p>"})
    done = bn_evals("score", "--sandbox", "bwrap", *arguments, cwd=tmp_path, env=NO_BROWSER)
    assert done.returncode == 2
    assert need in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_background_job_stops_tidily_when_told_to(number):
    # A shell starts a background job with SIGINT ignored.
    command = ["sh", "-c", 'trap "" INT; exec env --default-signal=HUP "$@"', "sh", *PROGRAM, "score"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(GOOD.encode() + b"\n")
        process.stdin.flush()
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == 130
