"""Recording and scoring through the library, on servers with state: ours, and those of the official SDKs."""

import shutil
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from bnevals_core import EvalError, SuiteRunner
from bnevals_core.suites import recorder
from bnevals_core.suites.suite_file import parse_suite
from support.cli import bn_evals
from support.distributions import environment
from support.packages import ALICE, DATA, case, in_process, make_package, reasons, suite_json, write_json, write_suite

REFERENCE = "node_modules/@modelcontextprotocol"


def inputs(*calls):
    cases = [{"name": f"{tool} {number}", "tool": tool, "input": sent} for number, (tool, sent) in enumerate(calls)]
    return {"format": 1, "name": "golden", "cases": cases}


def rubrics(recording):
    return [case.expect.rubric for case in parse_suite("a", recording.content()).cases]


def spoil(file, right, wrong):
    file.write_text(file.read_text("utf-8").replace(right, wrong), "utf-8")


def project(folder):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(DATA / "unruly-server.js", folder / "server.js")
    return folder


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder with the TypeScript SDK and two reference servers. Each test works in a folder inside it."""
    folder = tmp_path_factory.mktemp("npm")
    shutil.copytree(DATA / "npm", folder, dirs_exist_ok=True)
    subprocess.run(["npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit"], cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Those of a virtual environment with the Python SDK and the reference server for Git."""
    # The newest GitPython refuses the git of Debian 12.
    pinned = ["mcp-server-git==2026.10.19", "mcp==2.4.1", "gitpython==3.1.62"]
    return environment(tmp_path_factory.mktemp("venv"), "--compile-bytecode", *pinned)


NOTES = inputs(("add", {"text": "a"}), ("add", {"text": 5}), ("count", {}), ("surroundings", {}))


def test_a_server_on_the_python_sdk(tmp_path, programs):
    shutil.copy(DATA / "sdk_server.py", tmp_path)
    runner = SuiteRunner(tmp_path, command=[str(programs / "python"), "sdk_server.py"])
    recording = runner.record(NOTES)
    assert rubrics(recording) == ["matches", "exact", "exact", "exact"]
    assert recording.suite["cases"][3]["expect"]["value"] == "nobody at 127.0.0.1"
    spoil(tmp_path / "sdk_server.py", "notes.append(text)", "pass")
    assert [result.case for result in runner.run().results if not result.passed] == ["count 2"]


def test_a_server_on_the_typescript_sdk_that_speaks_only_the_newest_revision(installed):
    (folder := installed / "notes").mkdir()
    shutil.copy(DATA / "sdk-server.mjs", folder)
    runner = SuiteRunner(folder, command="node sdk-server.mjs", env={"LEGACY": "reject"})
    recording = runner.record(NOTES)
    assert rubrics(recording) == ["matches", "exact", "structured", "exact"]
    assert recording.suite["cases"][3]["expect"]["value"] == "nobody at 127.0.0.1"
    spoil(folder / "sdk-server.mjs", "notes.push(input.text);", "")
    report = runner.run()
    assert report.revision == "2026-07-28"
    assert [result.case for result in report.results if not result.passed] == ["count 2"]


LIBRARY = {
    "format": 1,
    "name": "library",
    "cases": [
        *({"name": kind, "list": kind} for kind in ("tools", "resources", "resource-templates", "prompts")),
        {"name": "rules", "resource": "library://rules"},
        {"name": "absent", "resource": "library://absent"},
        {"name": "review", "prompt": "review", "input": {"book": "Emma"}},
    ],
}


def test_listings_resources_and_prompts_are_recorded_and_each_break_is_named(installed):
    (folder := installed / "library").mkdir()
    code = Path(shutil.copy(DATA / "library-server.mjs", folder))
    runner = SuiteRunner(folder, command="node library-server.mjs")
    assert rubrics(runner.record(LIBRARY)) == [*["listing"] * 4, "all-of", "exact", "all-of"]
    report = runner.run()
    assert (report.score, len(report.beyond_nimbus)) == (100, 7)
    uncovered = {"tools": ["find", "count"], "resources": ["library://logo"], "prompts": ["greet"]}
    assert report.uncovered_by_kind() == uncovered
    spoil(code, "Finds a book", "Deletes everything")
    spoil(code, "readOnlyHint: true", "readOnlyHint: true, openWorldHint: true")
    spoil(code, "'count'", "'tally'")
    spoil(code, "'Be quiet.'", "process.exit(1)")
    spoil(code, "server.registerPrompt('greet'", "void ('greet'")
    spoil(code, "role: 'user'", "role: 'assistant'")
    assert {result.case: result.detail.splitlines() for result in runner.run().results if not result.passed} == {
        "tools": [
            "removed count",
            "added tally",
            'changed find: at /description: expected "Finds a book", found "Deletes everything"',
            "changed find: at /annotations/openWorldHint: expected no such key, found true",
        ],
        "prompts": ["removed greet"],
        "rules": ["the process ended or closed its streams"],
        "review": ['at /0/role: expected "user", found "assistant"'],
    }


def test_a_server_without_tools_can_be_scored(installed):
    (folder := installed / "no-tools").mkdir()
    spoil(Path(shutil.copy(DATA / "library-server.mjs", folder)), "server.registerTool", "void ")
    expect = {"rubric": "exact", "value": "Be quiet."}
    write_suite(folder, [{"name": "a", "resource": "library://rules", "expect": expect}, case("b")])
    found = reasons(suite_json("--command", "node library-server.mjs", cwd=folder))
    assert found == {"a": None, "b": "unknown-tool"}


def test_the_reference_memory_server(installed):
    (folder := installed / "memory").mkdir()
    runner = SuiteRunner(folder, command="mcp-server-memory")
    entity = {"name": "Ada", "entityType": "person", "observations": []}
    recording = runner.record(inputs(("create_entities", {"entities": [entity]}), ("read_graph", {})))
    assert rubrics(recording) == ["all-of", "all-of"]
    spoil(installed / REFERENCE / "server-memory/dist/index.js", "graph.entities.push(...newEntities);", "")
    assert runner.run().score == 50


def test_the_reference_filesystem_server_scores_the_same_from_another_folder(installed):
    file = write_json(installed / "files/docs/a.json", 1)
    calls = inputs(
        ("get_file_info", {"path": str(file)}),
        ("write_file", {"path": "b.txt", "content": "b"}),
        ("read_text_file", {"path": "b.txt"}),
        ("search_files", {"path": ".", "pattern": "*"}),
    )
    assert SuiteRunner(installed / "files", command="mcp-server-filesystem docs").record(calls).skipped == []
    moved = shutil.copytree(installed / "files", installed / "else/where", copy_function=shutil.copy)
    runner = SuiteRunner(moved, command="mcp-server-filesystem docs")
    assert runner.run().score == 100
    spoil(installed / REFERENCE / "server-filesystem/dist/lib.js", "(filePath, content, {", "(filePath, '', {")
    assert runner.run().score == 75


def test_the_reference_git_server_works_on_a_fixture(tmp_path, programs, monkeypatch):
    monkeypatch.setattr(recorder, "_PAUSE", 1.05)
    repository = write_json(tmp_path / "repo/a.json", 1).parent
    subprocess.run(["git", "init", "--quiet", repository], check=True)
    where = {"repo_path": "repo"}
    calls = inputs(
        ("git_add", {**where, "files": ["."]}), ("git_commit", {**where, "message": "first"}), ("git_status", where)
    )
    runner = SuiteRunner(tmp_path, command=[str(programs / "mcp-server-git")], fixtures=[repository])
    recording = runner.record(calls)
    assert rubrics(recording) == ["exact", "matches", "exact"]
    assert "nothing to commit" in recording.suite["cases"][2]["expect"]["value"]
    assert not (repository / ".git/index").exists()


def test_a_skipped_call_is_kept_only_if_a_later_one_needs_it(tmp_path):
    runner = SuiteRunner(make_package(tmp_path / "p"))
    recording = runner.record(inputs(("bump", {}), ("count", {}), ("bump", {}), ("raw", {"result": {"content": []}})))
    assert rubrics(recording) == ["setup", "exact"]
    assert [skip.why for skip in recording.skipped] == ["changes-not-json", "empty-reply"]
    assert "Nimbus cannot run this suite" in recording.notes[-1]
    assert [result.case for result in runner.run().results] == ["count 1"]


def test_skipped_calls_that_undo_each_other_are_kept(tmp_path):
    package = make_package(tmp_path / "p")
    with (package / "dist/index.js").open("a") as code:
        code.write("tools.write = () => (calls++, text('')); tools.read = () => ((calls = 0), text(''));")
    runner = SuiteRunner(package)
    assert rubrics(runner.record(inputs(("write", {}), ("read", {}), ("count", {})))) == ["setup", "setup", "exact"]
    spoil(package / "dist/index.js", "(calls = 0), ", "")
    assert runner.run().score == 0


def test_python_lists_a_set_in_the_same_order_at_each_start(tmp_path):
    assert SuiteRunner(make_package(tmp_path / "p", [case("a", "env", "0", name="PYTHONHASHSEED")])).run().score == 100


def test_a_signed_package_is_recorded_twice_with_no_signing_between(tmp_path):
    runner = SuiteRunner(make_package(tmp_path / "p", key=ALICE))
    runner.record(inputs(("count", {})))
    assert "sign it" in runner.record(inputs(("count", {})), force=True).notes[-1]


def test_a_fixture_is_writable_fresh_and_at_one_path(tmp_path, sandbox):
    seeded = write_json(tmp_path / "seed/.git/HEAD", 1)
    cases = [
        case("write", "write", "done", path="/tmp/seed/.git/HEAD"),
        case("read", "read", "written", path=str(seeded)),
        case("restart", "crash"),
        case("fresh", "read", "1", path="/tmp/seed/.git/HEAD"),
    ]
    write_suite(project(tmp_path / "p"), cases)
    report = SuiteRunner(tmp_path / "p", command="node server.js", fixtures=[tmp_path / "seed"], sandbox=sandbox).run()
    assert [result.case for result in report.results if not result.passed] == ["restart"]
    assert seeded.read_text("utf-8") == "1"


def test_a_package_gets_the_arguments_and_settings_of_its_manifest_and_ours(tmp_path):
    cases = [case("its", "argument", "1", index=2), case("ours", "argument", "2", index=3)]
    cases += [case("kept", "env", "its", name="A"), case("replaced", "env", "ours", name="B")]
    package = make_package(tmp_path / "p", cases, args=["dist/one.json"], env={"A": "its", "B": "its"})
    write_json(package / "dist/one.json", 1)
    two = write_json(tmp_path / "two.json", 2)
    assert SuiteRunner(package, args=[str(two)], env={"B": "ours"}, fixtures=[two]).run().score == 100


def test_a_fixture_is_found_by_the_name_that_it_was_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = [case(str(index), "argument", "2", index=index) for index in (2, 3, 4)]
    package = make_package(tmp_path / "p", [*cases, case("env", "setting", "2", name="DB")])
    words = ["seed.db", "--db=seed.db", f"--db={write_json(tmp_path / 'seed.db', 2)}"]
    for command in (None, "node dist/index.js"):
        assert (
            SuiteRunner(package, command=command, args=words, env={"DB": "seed.db"}, fixtures=["seed.db"]).run().score
            == 100
        )


def test_settings_in_another_form_are_refused_unless_the_package_is_signed(tmp_path):
    with pytest.raises(EvalError, match="env: "):
        SuiteRunner(make_package(tmp_path / "unsigned", [case("a")], env=["TOKEN"])).run()
    report = SuiteRunner(make_package(tmp_path / "signed", [case("a")], key=ALICE, env=["TOKEN"])).run()
    assert "were not used" in report.notes[0]


def test_a_failure_says_how_to_bring_a_path_that_was_left_out(tmp_path):
    folder = project(tmp_path / "mcp")
    write_suite(folder, [case("fails", "echo", "ho")])
    write_json(tmp_path / "data/a.json", 1)
    notes = suite_json("--command", "node server.js ../data", cwd=folder)["details"]["notes"]
    assert notes[-1] == "../data was left out; --fixture ../data brings it"


def test_the_packages_of_a_workspace_come_along(tmp_path):
    folder = write_json(tmp_path / "mcp/package.json", {"dependencies": {"shared": "*"}}).parent
    (folder / "bin.js").write_bytes(b"require('shared/server.js')")
    write_suite(folder, [case("a")])
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/shared").symlink_to(project(tmp_path / "shared"))
    assert SuiteRunner(folder, command="node bin.js").run().score == 100


def test_a_server_that_does_not_start_replaces_the_last_junit_report(tmp_path):
    package, report = make_package(tmp_path / "p", [case("a")]), write_json(tmp_path / "out.xml", "last run")
    (package / "dist/index.js").write_bytes(b"throw new Error('no database')")
    assert in_process("suite", "--package", package, "--junit", report).returncode == 2
    assert "no database" in ET.parse(report).find(".//error").text


PLUGIN = """
from typing import Literal
from bnevals_core import Mismatch, Rubric, ToolReply, hookimpl

class Contains(Rubric):
    rubric: Literal["contains"]
    value: str

    def check(self, reply: ToolReply):
        if self.value == "false":
            return False
        raise Mismatch("the plugin's own reason")

@hookimpl
def bnevals_assertions():
    return [Contains]
"""


def scored_with_plugin(folder, value):
    (folder / "site/mine-1.dist-info").mkdir(parents=True)
    (folder / "site/mine-1.dist-info/METADATA").write_bytes(b"Name: mine\nVersion: 1\n")
    (folder / "site/mine-1.dist-info/entry_points.txt").write_bytes(b"[bnevals]\nmine = mine\n")
    (folder / "site/mine.py").write_text(PLUGIN, "utf-8")
    package = make_package(folder / "p", [case("a", "echo", {"rubric": "contains", "value": value})])
    return suite_json("--package", package, run=bn_evals, env={"PYTHONPATH": str(folder / "site")})


def test_a_plugin_keeps_its_rubric_of_the_same_name_as_ours(tmp_path):
    assert reasons(scored_with_plugin(tmp_path, "hi")) == {"a": "the plugin's own reason"}


def test_a_rubric_that_returns_false_is_an_error(tmp_path):
    assert "returned False" in scored_with_plugin(tmp_path, "false")["error"]["message"]
