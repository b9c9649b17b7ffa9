"""An MCP server in an arm of a run: its doubts, and when its stored answers hold."""

import re
from pathlib import Path

from bnevals_core import Plan, Progress, rescore, run, summarize
from bnevals_core.generation.prompt import checking_hint
from support.project import RIGHT, WRONG, outcomes, spec
from support.strict_servers import ChatServer, Raw, Say

SERVER = """
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
let count = 0;
const tools = { count: () => String(++count), read: ({ topic }) => readFileSync(`${topic}.md`, 'utf8') };
const methods = {
  initialize: () => ({
    protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: { name: 's', version: '1' },
    instructions: 'Count first.',
  }),
  'tools/list': () => ({ tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: 'object' } })) }),
  'tools/call': ({ name, arguments: input }) => ({ content: [{ type: 'text', text: tools[name](input) }] }),
};
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const reply = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: 'no' } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
}
"""
OWN = {"name": "own", "server": "node mcp/server.mjs"}


def offered(request):
    return [tool["function"]["name"] for tool in request.body.get("tools", [])]


def reader(request):
    """A model that is right only once it has read the lesson."""
    if request.tools and not request.results:
        return Say(calls=[("read", {"topic": "tokens"})])
    return RIGHT if request.results == ["lesson"] else WRONG


def again(project, server, files, arm=OWN, **plan):
    """Change files and run in the one folder: how many requests that took, and the notes."""
    notes = []

    class Listener(Progress):
        def noted(self, model, note):
            notes.append(note)

    project.write(files)
    server.asked.clear()
    run(
        Plan(models=[spec(server)], arms=["plain", arm], run_dir="run", **plan),
        scorer=project.scorer,
        progress=Listener(),
    )
    return len(server.asked), "\n".join(notes)


def test_a_server_gives_its_instructions_and_each_conversation_its_own_state_even_after_a_resume(project):
    project.write({"mcp/server.mjs": SERVER})
    outage = [Raw(503, "down")]

    def script(request):
        if len(request.results) == 1 and outage:
            return outage.pop()
        return RIGHT if len(request.results) == 2 else Say(calls=[("count", {})])

    plan = {"arms": [OWN | {"tools": ["count"]}], "samples": 2, "retries": 0, "run_dir": "run"}
    with ChatServer(script) as server:
        assert sorted(outcomes(project.run(server, **plan))) == ["error", "pass"]
        finished = project.run(server, **plan)
    assert [request.results for request in server.asked if len(request.results) == 2] == [["1", "2"]] * 2
    assert len(server.asked) == 7
    assert server.asked[0].prompt.startswith("Count first.\n\nWrite a BaseNative")
    assert offered(server.asked[0]) == ["count"]
    assert not any(result.doubtful for result in finished.results)


def test_a_stray_field_in_a_servers_block_drops_no_answer(project):
    image = "{ type: 'image', data: 'AAAA', mimeType: 'image/png', text: 7 }"
    project.write({"mcp/server.mjs": SERVER.replace("{ type: 'text', text: tools[name](input) }", image)})
    with ChatServer(lambda request: RIGHT if request.results else Say(calls=[("count", {})])) as server:
        assert outcomes(project.run(server, arms=[OWN])) == ["pass"]
    assert server.asked[-1].results == ["[image: image/png]"]


def test_a_baseline_whose_server_crashes_lets_no_other_arm_help(project):
    project.cases(7)
    crashing = SERVER.replace("readFileSync(`", "process.exit(1, `")
    project.write({"mcp/server.mjs": SERVER, "mcp/tokens.md": "lesson", "old/server.mjs": crashing})
    with ChatServer(reader) as server:
        finished = project.run(server, arms=[{"name": "old", "server": "node old/server.mjs"}, OWN])
    assert [result.doubtful for result in finished.results] == [True] * 7 + [False] * 7
    [delta] = summarize(finished).deltas
    assert (delta.lift, delta.verdict) == (1, "inconclusive")


def test_an_arm_is_asked_again_only_if_its_server_gives_other_replies(project):
    with ChatServer(reader) as server:
        assert again(project, server, {"mcp/server.mjs": SERVER, "mcp/tokens.md": "lesson"}) == (3, "")
        assert "check your template" not in server.asked[-1].prompt
        assert again(project, server, {"mcp/server.log": "started"}) == (0, "")
        asked, notes = again(project, server, {"mcp/nohup.out": "started"})
        assert asked == 0
        assert notes == "nohup.out changed, and its server gives the same replies"
        asked, notes = again(project, server, {"mcp/tokens.md": "another"})
        assert asked == 2
        assert notes.startswith("tokens.md changed, and its server gives other replies")
        Path("mcp/nohup.out").unlink()
        assert again(project, server, {"mcp/tokens.md": "lesson"})[0] == 0


def test_a_log_counts_if_the_server_reads_it(project):
    with ChatServer(reader) as server:
        again(project, server, {"mcp/server.mjs": SERVER.replace(".md`", ".log`"), "mcp/tokens.log": "none"})
        asked, notes = again(project, server, {"mcp/tokens.log": "lesson"})
    assert asked == 2
    assert notes.startswith("tokens.log changed")


def test_only_a_log_is_forgiven_to_a_server_whose_replies_vary(project):
    timed = SERVER.replace("'utf8')", "'utf8') + new Date()")
    with ChatServer(reader) as server:
        again(project, server, {"mcp/server.mjs": timed, "mcp/tokens.md": "none"})
        assert again(project, server, {"mcp/server.log": "started"}) == (0, "")
        assert again(project, server, {"mcp/server.log": "ended", "mcp/tokens.md": "lesson"})[0] == 2


def test_the_calls_of_a_rescored_run_are_repeated_too(project):
    with ChatServer(reader) as server:
        again(project, server, {"mcp/server.mjs": SERVER, "mcp/tokens.md": "none"})
        rescore(Path("run").rename("first"), run_dir="run", sandbox=project.scorer.sandbox.name)
        assert again(project, server, {"mcp/tokens.md": "lesson"})[0] == 2


def test_the_calls_under_an_earlier_hint_are_repeated_too(project):
    idle = OWN | {"hint": "Use no tool."}
    with ChatServer(lambda request: WRONG if "Use no tool." in request.prompt else reader(request)) as server:
        again(project, server, {"mcp/server.mjs": SERVER, "mcp/tokens.md": "none"})
        again(project, server, {}, idle)
        again(project, server, {"mcp/tokens.md": "lesson"}, idle)
        assert again(project, server, {})[0] == 2


def test_answers_that_were_kept_for_other_files_do_not_hold_on_a_return_to_the_first(project):
    with ChatServer(lambda r: reader(r) if "Case 1" in r.prompt else RIGHT) as server:
        again(project, server, {"mcp/server.mjs": SERVER, "mcp/tokens.md": "none"})
        project.cases(2)
        assert again(project, server, {"mcp/tokens.md": "lesson"})[0] == 3
        # The case that read the lesson is not in this command's table.
        assert again(project, server, {"mcp/tokens.md": "other"}, cases=["c00"])[0] == 1
        assert again(project, server, {})[0] == 2
        assert again(project, server, {"mcp/tokens.md": "none"})[0] == 3


def test_a_folder_of_the_last_release_keeps_its_answers_and_its_sentence_when_its_server_moves(project):
    with ChatServer(reader) as server:
        first = OWN | {"hint": checking_hint(["count", "read"])}
        again(project, server, {"mcp/server.mjs": SERVER, "mcp/tokens.md": "lesson"}, first)
        manifest = project.json("run/manifest.json")
        del manifest["arms"][1]["server"]["files"]
        journal = Path("run/journal.jsonl")
        journal.write_text(re.sub(r'"server": ?"\w+"', '"server":null', journal.read_text("utf-8")), "utf-8")
        Path("mcp").rename("moved")
        moved = OWN | {"server": "node moved/server.mjs"}
        assert again(project, server, {"run/manifest.json": manifest, "moved/new.md": ""}, moved)[0] == 0
        assert again(project, server, {}, moved) == (0, "")
        assert again(project, server, {"moved/tokens.md": "another"}, moved)[0] == 2
        assert "check your template" not in server.asked[-1].prompt
    assert project.json("run/manifest.json")["arms"][1]["server"]["command"] == "node moved/server.mjs"


def test_a_run_stores_no_credential_and_no_folder_of_this_machine(project):
    project.write({"mcp/server.mjs": SERVER})
    with ChatServer([RIGHT]) as server:
        own = OWN | {"server": f"node {project.root}/mcp/server.mjs --api-key canary", "env": {"TOKEN": "canary"}}
        finished = project.run(server, arms=[own], run_dir="run")
    assert finished.manifest.arms[0].server.command == "node server.mjs --api-key [redacted]"
    stored = Path("run/manifest.json").read_text("utf-8")
    assert "canary" not in stored
    assert str(project.root) not in stored
