"""An MCP server as the tools of an arm."""

import asyncio
import json
import shutil
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from bnevals_core import ArmSpec, Plan, RefusedError, ToolCall, ToolResult, load_run, write_report
from bnevals_core.reports.output import FORMATS
from bnevals_core.runs.server_arms import open_server
from bnevals_core.toolsets import server as server_module
from bnevals_core.toolsets.replies import for_a_model
from support.corpora import greeting, write_files
from support.packages import DATA, write_json

RUN = DATA.parent / "run-format-2"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def project(folder, server="unruly-server.js"):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(DATA / server, folder / "server.js")
    return folder


def call(name, /, **arguments):
    return ToolCall(name=name, arguments=arguments)


def converse(*conversations, server="node p/server.js", plan=None, **arm):
    """The server, what a run records of it, and the results of each conversation. They all run at once."""

    async def one(tools, calls):
        async with tools.session() as session:
            return [await session.call(each) for each in calls]

    async def every():
        async with AsyncExitStack() as stack:
            spec = ArmSpec(name="a", server=server, **arm)
            tools, info = await open_server(spec, Plan(models=["a:b"], **plan or {}), stack)
            return tools, info, *await asyncio.gather(*(one(tools, calls) for calls in conversations))

    return asyncio.run(every())


def texts(results):
    return [result.text for result in results]


def test_no_conversation_sees_the_state_of_another(tmp_path, sandbox):
    project(tmp_path / "p")
    calls = [call("read", path="note"), call("write", path="note"), call("count"), call("count")]
    *_, first, second = converse(calls, calls, plan={"sandbox": sandbox})
    assert texts(first) == texts(second) == ["refused", "done", "1", "2"]
    assert not (tmp_path / "p/note").exists()


def test_what_a_call_does_to_the_server_is_an_error_for_the_model_and_marked_as_the_servers(tmp_path, monkeypatch):
    project(tmp_path / "p")
    refusal = {"content": [], "isError": True}
    calls = [call("count"), call("reject"), call("count"), call("crash"), call("count"), call("raw", result=refusal)]
    *_, results = converse([*calls, call("raw", result={"content": 7})])
    assert [result.is_error for result in results] == [False, True, False, True, False, True, True]
    assert [result.server_fault for result in results] == [None, "crash", None, "crash", None, None, "junk"]
    assert [*texts(results[:3]), results[4].text] == ["1", "no such thing", "2", "1"]
    monkeypatch.setattr(server_module, "CALL_SECONDS", 0.2)
    assert converse([call("hang")])[-1][0].server_fault == "timeout"


def test_a_refusal_of_the_models_arguments_is_no_fault_of_the_servers(tmp_path):
    code = project(tmp_path / "p") / "server.js"
    code.write_bytes(code.read_bytes().replace(b"-32603", b"-32602"))
    [result] = converse([call("reject")])[-1]
    assert (result.is_error, result.server_fault) == (True, None)


def test_a_model_reads_structured_output_and_resources(tmp_path):
    project(tmp_path / "p")
    resource = {"type": "resource", "resource": {"uri": "note://1", "text": "body"}}
    image = {"type": "image", "data": "AA==", "mimeType": "image/png"}
    result = {"content": [{"type": "text", "text": "Done."}, resource, image], "structuredContent": {"n": 1}}
    assert texts(converse([call("raw", result=result)])[-1]) == ['Done.\n{"n":1}\nbody\n[image: image/png]']


@pytest.mark.parametrize(
    ("text", "structured", "is_added"),
    [
        ("Found 1.", {"rows": [1]}, True),
        ("", {"result": []}, True),
        ("ok", {"status": "ok", "rows": []}, True),
        (json.dumps({"b": "\u00e9", "a": 1}, indent=2), {"a": 1, "b": "\u00e9"}, False),
        ('Here it is:\n{"a": 1, "b": 2}', {"a": 1, "b": 2}, False),
        ("a lesson", {"content": "a lesson"}, False),
        ("3", {"result": 3}, False),
        ('{\n  "a": 1\n}\n{\n  "a": 2\n}', {"result": [{"a": 1}, {"a": 2}]}, False),
    ],
)
def test_structured_output_is_added_unless_the_text_says_the_same(text, structured, is_added):
    assert (for_a_model(ToolResult(text=text, structured=structured)) != text) == is_added


def test_a_server_that_speaks_only_the_newest_revision(tmp_path):
    project(tmp_path / "p", "modern-server.js")
    tools, _, results = converse([call("echo", text="caf\u00e9 \ud83d"), call("list"), call("later")])
    assert texts(results) == ["caf\u00e9 \ud83d", "[1,2]", "ready"]
    assert tools.instructions == "Be modern."
    assert tools.tools[0].parameters == {"type": "object"}


def test_a_server_gets_the_whole_project_of_its_script_and_nothing_beside_it(tmp_path, sandbox):
    project(tmp_path / "p/src")
    shown = ["package.json", "guide.md", "docs/tokens.md", "keys/api-key.txt"]
    kept = [".env", "secrets/db", "a.pem", "run/journal.jsonl", "out.json", "../prompts/a.json"]
    paths = [write_json(tmp_path / "p" / name, 1).resolve() for name in (*shown, *kept)]
    names = [*shown, *kept, *map(str, paths), *(f"/host{path}" for path in paths)]
    plan = {"sandbox": sandbox, "run_dir": "p/run", "out": ["p/out.json"]}
    _, info, results = converse([call("read", path=name) for name in names], server="node p/src/server.js", plan=plan)
    assert [name for name, text in zip(names, texts(results), strict=True) if text != "refused"] == shown
    assert info.left_out == ["a.pem", "out.json", "run/", "secrets/", ".env"]


@pytest.mark.parametrize("folder", [None, "p"])
def test_paths_start_at_the_config_file_and_lead_to_mounts_and_fixtures(tmp_path, folder):
    project(tmp_path / "p")
    for number, name in enumerate(["p/own.md", "docs/a.md", "seed/.db"]):
        write_json(tmp_path / name, number)
    calls = [call("argument", index=2), call("argument", index=3), call("setting", name="DB")]
    given = {"server": "node p/server.js p/own.md --docs=docs/a.md", "env": {"DB": "seed/.db"}, "folder": folder}
    assert texts(converse(calls, mounts=["docs"], fixtures=["seed"], **given)[-1]) == ["0", "1", "2"]
    with pytest.raises(RefusedError, match=r"(?s)given docs/a\.md, which it would not see.*given seed/\.db"):
        converse(**given)


def test_paths_start_in_a_folder_that_is_named(tmp_path):
    project(tmp_path / "p")
    assert texts(converse([call("count")], server="node server.js", folder="p")[-1]) == ["1"]


def _linked_fixture():
    write_files(Path(), {"p/kept.txt": "<p>", "fixtures/README.md": ""})
    Path("fixtures/a.html").symlink_to("../p/kept.txt")


@pytest.mark.parametrize(
    ("put", "told"),
    [
        (lambda: write_json(Path("p/old/a.json"), greeting()), r"p/old/a\.json \(a case\)"),
        (lambda: Path("p/a.YML").write_text(json.dumps(greeting()), "utf-16"), r"\(a case\)"),
        (lambda: write_json(Path("node_modules/corpus/a.json"), greeting()), r"\(a case\)"),
        (_linked_fixture, r"p/kept\.txt \(a case's fixture\)"),
        (lambda: shutil.copytree(RUN, "p/old"), r"p/old \(a run's folder\)"),
        (lambda: shutil.copy(DATA.parent / "runs-0.1.0/signed/results.csv", "p/a.txt"), "a report"),
    ],
)
def test_an_arm_whose_server_could_read_the_answers_is_refused(tmp_path, put, told):
    project(tmp_path / "p")
    put()
    with pytest.raises(RefusedError, match=f"{told}.*`folder`"):
        converse()


@pytest.mark.parametrize("format", FORMATS)
def test_a_report_is_known_under_any_name(tmp_path, format):
    project(tmp_path / "p")
    write_report(load_run(RUN), f"last.{format}")
    Path(f"last.{format}").rename("p/notes")
    with pytest.raises(RefusedError, match=r"p/notes \(a report"):
        converse()


def test_files_that_only_speak_of_cases_and_reports_are_shown(tmp_path):
    files = {"ci.yml": "steps: [{run: test}]", "a.json": '{"assertions": 3}', "run.log": "BaseNative eval results"}
    write_files(project(tmp_path / "p"), files | {"fixtures/a.html": "<p>"})
    assert texts(converse([call("read", path=name) for name in files])[-1]) == list(files.values())


def test_the_digest_follows_what_the_server_sees_but_for_logs(tmp_path):
    def info(folder, **arm):
        return converse(server=f"node {folder / 'server.js'}", **arm)[1]

    one, other = project(tmp_path / "one"), project(tmp_path / "deeper/other")
    for folder in (one, other):
        write_json(folder / "node_modules/library/index.js", 1)
    write_json(other / "server.log", 1)
    first = info(one)
    assert info(other).digest == first.digest != info(other, env={"MODE": "b"}).digest
    write_json(other / "node_modules/library/index.js", 2)
    write_json(other / "docs/a.md", 1)
    assert {name for name, _ in info(other).files.items() - first.files.items()} == {
        "(installed libraries)",
        "docs/a.md",
        "server.log",
    }


def test_a_package_of_a_pnpm_workspace_gets_its_dependencies_and_not_the_corpus(tmp_path, sandbox):
    project(tmp_path / "packages/shared")
    write_json(tmp_path / "package.json", {})
    write_json(tmp_path / "packages/evals/prompts/a.json", greeting())
    needs = {"dependencies": {"@a/shared": "workspace:*"}, "devDependencies": {"@a/evals": "workspace:*"}}
    folder = write_json(tmp_path / "packages/mcp/package.json", needs).parent
    (folder / "bin.js").write_bytes(b"require('@a/shared/server.js')")
    (folder / "node_modules/@a").mkdir(parents=True)
    for name in ("shared", "evals"):
        (folder / "node_modules/@a" / name).symlink_to(f"../../../{name}")
    calls = [call("count"), call("read", path="node_modules/@a/evals/prompts/a.json")]
    assert texts(converse(calls, server="node packages/mcp/bin.js", plan={"sandbox": sandbox})[-1]) == ["1", "refused"]


def test_a_server_that_cannot_start_is_refused_with_its_own_words(tmp_path):
    (project(tmp_path / "p") / "server.js").write_bytes(b"throw new Error('no database')")
    with pytest.raises(RefusedError, match="no database"):
        converse()


def test_the_sdk_is_imported_only_when_a_server_is_used():
    code = "import sys, bnevals_core.toolsets.server; print('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b"False"
