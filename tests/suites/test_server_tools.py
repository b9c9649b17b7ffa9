"""An MCP server as the tools of an arm."""

import asyncio
import shutil
import subprocess
import sys

import pytest

from bnevals_core import RefusedError, ToolCall, load_run, write_report
from bnevals_core.reports.output import FORMATS
from bnevals_core.toolsets.server import ServerTools
from support.packages import DATA, write_json


def project(folder, server="unruly-server.js"):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(DATA / server, folder / "server.js")
    return folder


def call(name, **arguments):
    return ToolCall(name=name, arguments=arguments)


def converse(tools, *conversations):
    """The results of each conversation. They all run at once."""

    async def one(calls):
        async with tools.session() as session:
            return [await session.call(each) for each in calls]

    async def every():
        async with tools:
            return await asyncio.gather(*map(one, conversations))

    return asyncio.run(every())


def texts(results):
    return [result.text for result in results]


def test_no_conversation_sees_the_state_of_another(tmp_path, sandbox):
    calls = [call("read", path="note"), call("write", path="note"), call("count"), call("count")]
    first, second = converse(ServerTools("node server.js", project(tmp_path / "p"), sandbox), calls, calls)
    assert texts(first) == texts(second) == ["refused", "done", "1", "2"]
    assert not (tmp_path / "p/note").exists()


def test_what_a_call_does_to_the_server_is_an_error_for_the_model(tmp_path):
    calls = [call("count"), call("reject"), call("count"), call("crash"), call("count")]
    [results] = converse(ServerTools("node server.js", project(tmp_path / "p")), calls)
    assert [result.is_error for result in results] == [False, True, False, True, False]
    assert texts(results[:3]) == ["1", "no such thing", "2"]
    assert results[4].text == "1"


def test_a_model_reads_structured_output_and_resources(tmp_path):
    resource = {"type": "resource", "resource": {"uri": "note://1", "text": "body"}}
    image = {"type": "image", "data": "AA==", "mimeType": "image/png"}
    result = {"content": [resource, image], "structuredContent": {"n": 1}}
    [results] = converse(ServerTools("node server.js", project(tmp_path / "p")), [call("raw", result=result)])
    assert texts(results) == ['{"n":1}\nbody\n[image: image/png]']


def test_a_server_that_speaks_only_the_newest_revision(tmp_path):
    tools = ServerTools("node server.js", project(tmp_path / "p", "modern-server.js"))
    [results] = converse(tools, [call("echo", text="caf\u00e9 \ud83d"), call("list"), call("later")])
    assert texts(results) == ["caf\u00e9 \ud83d", "[1,2]", "ready"]
    assert tools.instructions == "Be modern."
    assert tools.tools[0].parameters == {"type": "object"}


def test_a_server_sees_no_corpus_run_or_report(tmp_path, sandbox):
    folder = project(tmp_path / "p")
    with (folder / "server.js").open("a") as code:
        code.write("// It may read 'prompts', 'runs' and 'docs/guide.json'.")
    private = ["prompts/a.json", "runs/old/journal.jsonl", "runs/old/manifest.json", "report.json", "out/report.json"]
    paths = [write_json(folder / name, 1) for name in ("docs/guide.json", *private)]
    names = [*(str(path.relative_to(folder)) for path in paths), *map(str, paths), *(f"/host{path}" for path in paths)]
    tools = ServerTools("node server.js", folder, sandbox, [folder / "prompts"])
    [results] = converse(tools, [call("read", path=name) for name in names])
    assert [name for name, text in zip(names, texts(results), strict=True) if text != "refused"] == ["docs/guide.json"]


def test_a_server_sees_no_report_of_an_earlier_command(tmp_path):
    folder = project(tmp_path / "p/src")
    write_json(folder / "guide.json", 1)
    shutil.copytree(DATA.parent / "run-format-2", folder / "old")
    for format in FORMATS:
        write_report(load_run(folder / "old"), folder / f"last.{format}")
    (folder / "last.csv").rename(folder / "renamed.txt")
    names = [str(path.relative_to(folder.parent)) for path in sorted(folder.rglob("*.*"))]
    [results] = converse(ServerTools("node src/server.js", folder.parent), [call("read", path=name) for name in names])
    seen = [name for name, text in zip(names, texts(results), strict=True) if text != "refused"]
    assert seen == ["src/guide.json", "src/server.js"]


def test_the_digest_follows_the_server_and_nothing_else(tmp_path):
    def digest(folder):
        tools = ServerTools(f"node {folder / 'server.js'}", folder, hidden=[folder / "prompts"])
        converse(tools)
        return tools.digest

    one, other = project(tmp_path / "one"), project(tmp_path / "deeper/other")
    for folder in (one, other):
        write_json(folder / "node_modules/library/index.js", 1)
    write_json(other / "prompts/a.js", 1)
    write_json(other / "report.json", 1)
    first = digest(one)
    assert digest(other) == first
    write_json(other / "node_modules/library/index.js", 2)
    assert digest(other) != first
    write_json(one / "helper.js", 1)
    assert digest(one) != first


def test_the_packages_of_a_workspace_come_along(tmp_path, sandbox):
    project(tmp_path / "repo/packages/shared")
    folder = write_json(tmp_path / "repo/packages/mcp/package.json", {"dependencies": {"@a/shared": "*"}}).parent
    (folder / "bin.js").write_bytes(b"require('@a/shared/server.js')")
    (tmp_path / "repo/node_modules/@a").mkdir(parents=True)
    (tmp_path / "repo/node_modules/@a/shared").symlink_to("../../packages/shared")
    for command, start in (("node bin.js", folder), ("node packages/mcp/bin.js", tmp_path / "repo")):
        [results] = converse(ServerTools(command, start, sandbox), [call("count")])
        assert texts(results) == ["1"]


def test_a_server_that_cannot_start_is_refused_with_its_own_words(tmp_path):
    (project(tmp_path / "p") / "server.js").write_bytes(b"throw new Error('no database')")
    with pytest.raises(RefusedError, match="no database"):
        converse(ServerTools("node server.js", tmp_path / "p"))


def test_the_sdk_is_imported_only_when_a_server_is_used():
    code = "import sys, bnevals_core.toolsets.server; print('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b"False"
