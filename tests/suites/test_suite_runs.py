"""`bn-evals suite` against real servers in real sandboxes."""

import json
import socket
import xml.etree.ElementTree as ET

import pytest

from bnevals_core.plugins import loader
from bnevals_core.suites.caller import Limits
from bnevals_core.suites.errors import EvalError
from bnevals_core.suites.packages.files import pack
from bnevals_core.suites.packages.package import Package
from bnevals_core.suites.runner import Target
from support.cli import bn_evals
from support.packages import (
    ALICE,
    MANIFEST,
    case,
    in_process,
    make_package,
    reasons,
    serving,
    suite_json,
    write_json,
    write_suite,
)


def test_the_json_has_the_shape_of_nimbus(tmp_path):
    package = make_package(tmp_path / "p", [case("good"), case("bad", "echo", "ho"), case("gone", "nothing")])
    document = suite_json("--package", package)
    details = document.pop("details")
    none, row = {"cases": 0, "passed": 0}, {"suite": "evals/a.eval.json", "rubric": "exact"}
    assert document == {
        "ok": True,
        "extensionId": "alice/echo",
        "version": "1.0.0",
        "report": {
            "scorer": 1,
            "score": 33,
            "cases": 3,
            "passed": 1,
            "rubrics": {"exact": {"cases": 3, "passed": 1}, "json-match": none, "one-of": none},
            "results": [
                {**row, "case": "good", "pass": True, "reason": None},
                {**row, "case": "bad", "pass": False, "reason": "text differs"},
                {**row, "case": "gone", "pass": False, "reason": "unknown-tool"},
            ],
        },
    }
    assert details["failures"][0]["reply"] == "hi"
    assert "connect" in details["uncoveredTools"]
    assert "echo" not in details["uncoveredTools"]


def test_text_and_junit_stay_inert_and_the_gate_holds(tmp_path):
    hostile = "\x1b[2J\x00]]></failure>\ud83d\nscore 100/100 (2 of 2 cases)"
    package = make_package(tmp_path / "p", [case("good"), case("bad\nname", text=hostile)])
    done = bn_evals("suite", "--package", package, "--min-score", 51, "--junit", tmp_path / "out.xml")
    assert done.returncode == 1
    lines = done.stdout.splitlines()
    assert lines[:3] == [
        "alice/echo 1.0.0",
        "evals/a.eval.json: 1/2",
        "  FAIL evals/a.eval.json bad name: text differs",
    ]
    assert [line for line in lines if line.startswith("score")] == lines[-1:] == ["score 50/100 (1 of 2 cases)"]
    assert not {"\x1b", "\x00"} & set(done.stdout)
    assert "]]></failure>" in ET.parse(tmp_path / "out.xml").find(".//failure").text
    assert in_process("suite", "--package", package, "--min-score", 50).returncode == 0


def test_a_server_that_goes_wrong_costs_one_case(tmp_path, sandbox):
    faults = {
        "crash": (case("crash", "crash"), "crash"),
        "reject": (case("reject", "reject"), "crash"),
        "endless line": (case("endless line", "flood", chunk="x"), "too-large"),
        "endless lines": (case("endless lines", "flood", chunk="x" * 63 + "\n"), "too-large"),
    }
    cases = [case("chatty", "chatty", "-32600"), case("first", "count", "1"), case("second", "count", "2")]
    for name, (fault, _) in faults.items():
        cases += [fault, case(f"after {name}", "count", "1")]
    document = suite_json("--package", make_package(tmp_path / "p", cases), "--sandbox", sandbox)
    failed = {name: reason for name, reason in reasons(document).items() if reason}
    assert failed == {name: reason for name, (_, reason) in faults.items()}
    assert "last words" in document["details"]["failures"][0]["detail"]


def test_a_server_that_stalls_costs_one_case(tmp_path, sandbox):
    cases = [case("stderr", "flood-stderr"), case("deaf", "deaf", "ok")]
    cases += [case("unread", text="x" * 65000), case("after")]
    document = suite_json("--package", make_package(tmp_path / "p", cases), "--sandbox", sandbox, "--case-timeout", 2)
    assert list(reasons(document).values()) == ["timeout", None, "timeout", None]


def test_a_run_that_passes_its_limit_has_no_score(tmp_path):
    target = Target.of_package(Package.load(make_package(tmp_path / "p", [case("good"), case("hang", "hang")])))
    with pytest.raises(EvalError, match="ERR_EVAL_RUN_TIMEOUT"):
        target.score(None, Limits(run=0.5))


def test_a_package_gets_nothing_that_its_manifest_asks_for(tmp_path, sandbox):
    package = tmp_path / "p"
    secret = write_json(package / ".env", "canary")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        cases = [
            case("network", "connect", "refused", port=listener.getsockname()[1]),
            case("key", "env", "unset", name="MY_TOKEN"),
            case("beside", "read", "refused", path=".env"),
            case("absolute", "read", "refused", path=str(secret)),
            case("own copy", "write", "done", path="dist/note"),
            case("restart", "crash"),
            case("fresh copy", "read", "refused", path="dist/note"),
        ]
        make_package(
            package, cases, permissions={"network": ["127.0.0.1"], "filesystem": {"read": ["/"], "write": ["/"]}}
        )
        found = reasons(suite_json("--package", package, "--sandbox", sandbox, env={"MY_TOKEN": "canary"}))
    assert [name for name, reason in found.items() if reason] == ["restart"]
    assert not (package / "dist/note").exists()


def test_schemas_are_applied_but_never_trusted(tmp_path):
    doubling = {f"d{level}": {"allOf": [{"$ref": f"#/$defs/d{level + 1}"}] * 2} for level in range(60)}
    write_json(tmp_path / "site/schema.json", False)
    with serving(tmp_path / "site") as (url, asked):
        schemas = {
            "echo": {"inputSchema": {"properties": {"text": {"type": "string", "pattern": "^\\p{L}+$"}}}},
            "raw": {"outputSchema": {"required": ["n"]}},
            "count": {"inputSchema": {"$ref": f"{url}/schema.json"}},
            "read": {"inputSchema": {"$ref": (tmp_path / "site/schema.json").as_uri()}},
            "env": {"inputSchema": {"properties": {"name": {"pattern": "^(?=a)(a+)+\\1$"}}}},
            "write": {"inputSchema": {"$ref": "#/$defs/d0", "$defs": {**doubling, "d60": {"required": ["path"]}}}},
        }
        cases = [
            case("wrong input", text="h1"),
            case("wrong output", "raw", "", result={"content": [], "structuredContent": {}}),
            case("no structured output", "raw", "", result={}),
            case("remote", "count", "1"),
            case("file", "read", "refused", path="nothing"),
            case("pattern", "env", "unset", name="a" * 60 + "!"),
            case("endless", "write", "done", path="note"),
            case("still checked", text="h2"),
            case("right input"),
        ]
        package = make_package(tmp_path / "p", cases)
        write_json(package / "dist/schemas.json", schemas)
        document = suite_json("--package", package)
    failed = {name: reason for name, reason in reasons(document).items() if reason}
    assert failed == {
        "wrong input": "bad-reply",
        "wrong output": "crash",
        "no structured output": "crash",
        "still checked": "bad-reply",
    }
    assert asked == []
    assert any("inputSchema of count was not checked" in note for note in document["details"]["notes"])


def test_one_suite_is_chosen_relative_to_the_package(tmp_path):
    package = make_package(tmp_path / "p", [case("in a")])
    write_suite(package, [case("in b")], "b")
    assert reasons(suite_json("--package", package, "--suite", "./evals/b.eval.json")) == {"in b": None}
    assert suite_json("--package", package, "--suite", "b.eval.json")["error"]["code"] == "ERR_EVAL_NO_SUITES"


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda package: (package / MANIFEST).unlink(), "PACKAGE_INVALID"),
        (lambda package: (package / "dist/index.js").unlink(), "PACKAGE_INVALID"),
        (lambda package: (package / "dist/link").symlink_to(package / MANIFEST), "PACKAGE_INVALID"),
        (lambda package: make_package(package, entry="../p/dist/index.js"), "PACKAGE_INVALID"),
        (lambda package: make_package(package, publisher={"id": "alice", "key": ALICE.public}), "PACKAGE_INVALID"),
        (lambda package: write_suite(make_package(package, key=ALICE), [case("other")]), "SIGNATURE_INVALID"),
        (lambda package: (package / "evals/a.eval.json").unlink(), "NO_SUITES"),
        (lambda package: write_suite(package, [], "b"), "SUITE_INVALID"),
        (lambda package: (package / "dist/index.js").write_bytes(b"throw 1"), "START_FAILED"),
    ],
)
def test_refusals_keep_their_codes(tmp_path, damage, code):
    package = make_package(tmp_path / "p", [case("good")])
    damage(package)
    assert suite_json("--package", package)["error"]["code"] == f"ERR_EVAL_{code}"


def test_no_sandbox_means_a_refusal(tmp_path):
    package = make_package(tmp_path / "p", [case("good")])
    nothing = {"PATH": str(tmp_path), "DOCKER_HOST": f"unix://{tmp_path}/none", "BNEVALS_SANDBOX": ""}
    done = bn_evals("suite", "--package", package, env=nothing)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("eval failed: ERR_EVAL_SANDBOX_UNAVAILABLE: ")


@pytest.mark.parametrize(
    "arguments",
    ["", "--extension x --package y", "--installed --yes", "--package p --image i", "--package p --threshold 1"],
)
def test_usage_errors_are_never_json(arguments):
    done = in_process("suite", "--json", *arguments.split())
    assert (done.returncode, done.stdout) == (2, "")


def test_the_bundled_engine_passes_its_own_suite(sandbox):
    document = suite_json("--bundled-engine", "--sandbox", sandbox)
    assert document["details"]["failures"] == []
    assert document["details"]["uncoveredTools"] == []
    assert document["report"]["cases"] >= 20


def write_inputs(folder, *tools):
    calls = [{"name": tool, "tool": tool, "input": {"text": "caf\u00e9"}} for tool in tools]
    return write_json(folder / "inputs.json", {"format": 1, "name": "mine", "cases": calls})


def test_a_recording_scores_100(tmp_path):
    package = make_package(tmp_path / "p")
    done = bn_evals(
        "suite", "--package", package, "--record", write_inputs(tmp_path, "echo", "count", "clock", "random")
    )
    assert done.stdout.startswith(
        "wrote evals/golden.eval.json: 3 cases recorded, 1 skipped\n  random: changes-not-json"
    )
    written = (package / "evals/golden.eval.json").read_text(encoding="utf-8")
    assert written == json.dumps(json.loads(written), indent=2, ensure_ascii=False) + "\n"
    assert [one["expect"]["value"] for one in json.loads(written)["cases"]] == [
        "caf\u00e9",
        "1",
        {"second": {"$type": "number"}, "zone": "UTC"},
    ]
    assert suite_json("--package", package)["report"]["score"] == 100


def test_recording_loses_nothing(tmp_path):
    package = make_package(tmp_path / "p", [case("by hand")])
    before = (package / "evals/a.eval.json").read_bytes()
    record = ("--package", package, "--record", write_inputs(tmp_path, "crash"), "--out")
    for out in ("evals/a.eval.json", "../a.eval.json", "evals/nul.eval.json"):
        assert suite_json(*record, out)["error"]["code"] == "ERR_EVAL_RECORD_OUT_INVALID"
    error = suite_json(*record, "evals/a.eval.json", "--force")["error"]
    assert error["code"] == "ERR_EVAL_RECORD_EMPTY"
    assert error["skipped"] == [{"case": "crash", "why": "call-failed"}]
    assert (package / "evals/a.eval.json").read_bytes() == before
    with_expect = suite_json("--package", package, "--record", package / "evals/a.eval.json")
    assert with_expect["error"]["code"] == "ERR_EVAL_RECORD_INPUTS_INVALID"
    write_suite(package, [case(str(number)) for number in range(200)])
    assert "201 cases" in suite_json(*record, "evals/b.eval.json")["error"]["message"]


def test_a_log_on_stdout_is_no_answer_and_is_shown_when_it_spoils_one(tmp_path):
    package = make_package(tmp_path / "p", [case("logs", "json-log", "ok"), case("spoilt", "progress", "ok")])
    document = suite_json("--package", package, "--case-timeout", 2)
    assert reasons(document) == {"logs": None, "spoilt": "timeout"}
    assert "working..." in document["details"]["failures"][0]["detail"]


def test_an_entry_that_needs_bun_is_named_as_the_cause(tmp_path):
    package = make_package(tmp_path / "p", [case("good")])
    (package / "dist/index.js").write_bytes(b"// @bun\nimport.meta.require('fs')")
    assert "--target=node" in suite_json("--package", package)["error"]["message"]


def test_an_archive_is_refused_before_anything_is_recorded(tmp_path):
    archive = tmp_path / "p.tgz"
    archive.write_bytes(pack(Package.load(make_package(tmp_path / "p")).files))
    error = suite_json("--package", archive, "--record", write_inputs(tmp_path, "hang"))["error"]
    assert error["code"] == "ERR_EVAL_RECORD_OUT_INVALID"
    assert "not a folder" in error["message"]


def test_a_rubric_that_breaks_is_no_failed_gate(tmp_path, monkeypatch):
    monkeypatch.setattr(loader.rubric("exact"), "check", lambda *_: {}["oops"])
    done = suite_json("--package", make_package(tmp_path / "p", [case("a")]))
    assert done["error"] == {"code": "ERR_EVAL_INTERNAL", "message": "KeyError('oops')"}


def test_tools_after_an_empty_cursor_and_those_announced_later_can_be_called(tmp_path):
    cases = [case("early", "grown", "here"), case("grow", "grow", "ok"), case("late", "grown", "here")]
    document = suite_json("--package", make_package(tmp_path / "p", cases))
    assert reasons(document) == {"early": "unknown-tool", "grow": None, "late": None}
