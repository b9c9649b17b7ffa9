"""Any number of arms: the built-in ones, docs, subsets of tools and servers, and adding them to a folder."""

import asyncio
import json
from pathlib import Path

import pytest

from bnevals_core import Plan, Progress, RefusedError, load_run, run, summarize, verify
from bnevals_core.runs.preview import preview
from bnevals_core.toolsets.engine import TURN_CALLS, TURN_CHARACTERS
from support.project import RIGHT, VUE, careful, outcomes, spec
from support.strict_servers import ChatServer, OllamaServer, Say


def offered(request):
    return [tool["function"]["name"] for tool in request.body.get("tools", [])]


def table(finished):
    return [(entry.model.partition("@")[0], entry.arm, entry.scored) for entry in summarize(finished).runs]


def test_each_arm_gets_what_it_names_and_nothing_else(project):
    project.write({"llms.txt": "\ufeffUse {{ x }}.\r\nThat is all.\r\n"})
    both = {"name": "both", "docs": "llms.txt", "tools": ["validate_template"]}
    arms = ["plain", "checkers", "reference", {"name": "docs", "docs": "llms.txt"}, both]
    with ChatServer([RIGHT]) as server:
        finished = project.run(server, arms=arms, concurrency=1)
    asked = sorted(server.asked, key=lambda request: (len(offered(request)), len(request.prompt)))
    plain, docs, reference, with_both, checkers = asked
    assert offered(checkers) == ["validate_template", "render_preview", "check_expression"]
    assert "list_directives" not in json.dumps(checkers.body)
    assert reference.prompt.endswith(f"\n\n{plain.prompt}")
    for lesson in ("@for", "signal", "v-if"):
        assert lesson in reference.prompt
    assert docs.prompt == f"Use {{{{ x }}}}.\nThat is all.\n\n{plain.prompt}"
    assert offered(with_both) == ["validate_template"]
    assert with_both.prompt.startswith("Use {{ x }}.")
    assert [delta.baseline for delta in summarize(finished).deltas] == ["plain"] * 4


def test_a_tool_that_the_arm_lacks_does_not_answer(project):
    with ChatServer([Say(calls=[("list_directives", {})]), RIGHT]) as server:
        project.run(server, arms=["checkers"])
    assert server.asked[1].results == [
        "There is no such tool. Use validate_template, render_preview, check_expression."
    ]


def test_what_a_turns_results_send_back_is_limited(project):
    large = {"template": '<template @for="n of rows">{{ text }}</template>'}
    large["context"] = {"rows": list(range(100)), "text": "x" * 1000}
    turns = [Say(calls=[("render_preview", large)] * 20), Say(calls=[("check_expression", {"expression": "a"})] * 40)]
    with ChatServer([*turns, RIGHT]) as server:
        (result,) = project.run(server, arms=["tools"]).results
    assert TURN_CHARACTERS <= sum(map(len, server.asked[1].results)) < TURN_CHARACTERS + 1000
    assert "more characters" in server.asked[1].results[0]
    assert sum(not answer.is_error for answer in result.exchanges[1].results) == TURN_CALLS
    assert result.outcome == "pass"


@pytest.mark.parametrize(
    ("arms", "told"),
    [
        (["plain", "checker"], "checker: is not one of plain, tools, checkers, reference"),
        (["plain", "plain"], "named twice"),
        ([{"name": "tools", "tools": ["render_preview"]}], "is built in"),
        ([{"name": "a", "tools": ["lint"]}], "no tool called lint"),
        ([{"name": "a", "docs": "absent.md"}], "absent.md: cannot be read"),
        ([{"name": "a", "docs": "empty.md"}], "empty.md: is empty"),
        ([{"name": "a", "docs": "old.md"}], "Save the file as UTF-8"),
        ([{"name": "a", "server": "node absent.mjs"}], "cannot start"),
    ],
)
def test_an_arm_that_cannot_be_built_is_refused(project, arms, told):
    project.write({"empty.md": " \n"})
    Path("old.md").write_text("A leçon.", "cp1252")
    with ChatServer() as server, pytest.raises(RefusedError, match=told):
        project.run(server, arms=arms)


def test_a_model_without_tools_can_be_asked_in_arms_that_have_none(project):
    with OllamaServer([RIGHT]) as server:
        server.capabilities = ["completion"]
        assert outcomes(project.run("ollama:m", ollama_url=server.url, arms=["plain", "reference"])) == ["pass"] * 2


def test_adding_an_arm_or_a_model_asks_only_for_that_and_keeps_the_others(project):
    m, n = "openaiCompatible:m", "openaiCompatible:n"
    with ChatServer([RIGHT], models=["m", "n"]) as server:
        project.run(server, run_dir="run", mcp_delta=False)
        assert table(project.run(server, run_dir="run", arms=["checkers"])) == [(m, "plain", 1), (m, "checkers", 1)]
        assert len(server.asked) == 2
        finished = project.run(spec(server, "n"), run_dir="run", arms=["checkers", "plain"])
    assert table(finished) == [(m, "checkers", 1), (m, "plain", 1), (n, "checkers", 1), (n, "plain", 1)]
    assert len(server.asked) == 4


def test_an_arm_that_only_some_models_were_asked_in_is_a_gap_and_no_forgery(project):
    with ChatServer([RIGHT], models=["m", "n"]) as server:
        project.run(server, run_dir="run", mcp_delta=False)
        project.run(spec(server, "n"), run_dir="run", arms=["checkers", "plain"])
        found = verify("run", allow_unsigned=True)
        assert found.faults == []
        assert found.gaps
        finished = project.run(server, run_dir="run", arms=["checkers"])
    assert outcomes(finished) == ["pass"] * 4
    assert not any(result.doubtful for result in finished.results)


def test_kept_answers_are_scored_again_when_their_case_changes(project):
    with ChatServer([RIGHT], models=["m", "n"]) as server:
        project.run(server, run_dir="run")
        project.cases(1, hidden=None, assertions=[{"type": "renders_contains", "value": "<b>"}])
        assert outcomes(project.run(spec(server, "n"), run_dir="run")) == ["fail"] * 4
    assert len(server.asked) == 4


def test_what_the_command_does_not_name_decides_neither_its_exit_code_nor_its_gate(project):
    with ChatServer(lambda request: RIGHT if request.body["model"] == "n" else VUE, models=["m", "n"]) as server:
        project.run(server, run_dir="run", mcp_delta=False)
        done = project.cli(spec(server, "n"), "--run-dir", "run", "--min-pass-rate", 1)
    assert done.returncode == 0
    assert f"lacking results: {spec(server)} (tools)" in done.stderr


def test_one_model_under_two_labels_has_options_and_draws_of_its_own(project):
    with ChatServer([RIGHT]) as server:
        hot = {"model": spec(server), "label": "hot", "options": {"temperature": 1.5}}
        models = [hot, hot | {"label": "hot again"}, {"model": spec(server), "label": "usual"}]
        finished = run(Plan(models=models, temperature=0.2, mcp_delta=False), scorer=project.scorer)
    assert [result.model for result in finished.results] == ["hot", "hot again", "usual"]
    assert sorted(request.body["temperature"] for request in server.asked) == [0.2, 1.5, 1.5]


def test_a_new_label_keeps_the_answers_and_one_that_names_another_model_is_refused(project):
    with ChatServer([RIGHT]) as server:
        project.run(server, run_dir="run")
        finished = project.run({"model": spec(server), "label": "ours"}, run_dir="run")
        with pytest.raises(RefusedError, match="reads as another model"):
            project.run({"model": spec(server), "label": "anthropic:claude-opus-5"})
    assert table(finished) == [("ours", "plain", 1), ("ours", "tools", 1)]
    assert len(server.asked) == 2


def test_a_dry_run_prices_the_docs_and_counts_only_the_new_arm(project):
    project.write({"llms.txt": "abc" * 10_000})
    with ChatServer([RIGHT]) as server:
        project.run(server, run_dir="run")
        arms, prices = ["plain", {"name": "docs", "docs": "llms.txt"}], {"openaiCompatible:m": (100, 0)}
        (estimate,) = asyncio.run(
            preview(Plan(models=[spec(server)], run_dir="run", arms=arms, prices=prices))
        ).estimates
    assert estimate.most_requests == 1
    assert estimate.typical_cost == pytest.approx(1, abs=0.02)


def test_a_run_of_an_earlier_bundled_engine_keeps_its_answers_and_says_when_it_mixes_tools(project, monkeypatch):
    today = project.scorer.engine
    earlier = today.model_copy(update={"version": "2.1.0-bundled", "digest": "0" * 64})
    with ChatServer(careful) as server:
        with monkeypatch.context() as patch:
            patch.setattr(project.scorer, "engine", earlier)
            project.run(server, run_dir="run")
        server.asked.clear()
        assert outcomes(project.run(server, run_dir="run")) == ["pass", "pass"]
        assert not server.asked
        arms = project.run(server, run_dir="run", arms=["checkers"]).manifest.arms
        assert [arm.engine for arm in arms] == [None, earlier, None]
        assert [arm.continued_by for arm in arms] == [None] * 3
        project.run(server, run_dir="run", samples=2)
    assert [arm.continued_by for arm in load_run("run").manifest.arms] == [None, today, None]


def test_an_option_that_a_provider_has_gained_leaves_the_stored_model_as_it_is(project):
    with ChatServer([RIGHT]) as server:
        manifest = project.run(server, run_dir="run", mcp_delta=False).manifest.model_dump()
        del manifest["models"][0]["options"]["seed"]
        project.write({"run/manifest.json": manifest})
        assert "seed" not in project.run(server, run_dir="run", mcp_delta=False).manifest.models[0].options
        assert project.run(server, run_dir="run", mcp_delta=False, seed=1).manifest.models[0].options["seed"] == 1


def notes_of(project, server, **plan):
    notes = []

    class Listener(Progress):
        def noted(self, model, note):
            notes.append(f"{model}: {note}")

    run(Plan(models=[spec(server)], run_dir="run", **plan), scorer=project.scorer, progress=Listener())
    return notes


def test_a_resume_says_once_that_another_scorer_had_scored_the_run(project):
    with ChatServer([RIGHT]) as server:
        manifest = project.run(server, run_dir="run").manifest.model_dump()
        manifest["scorer"]["digest"] = "0" * 64
        project.write({"run/manifest.json": manifest})
        assert [note.partition(":")[0] for note in notes_of(project, server)] == ["scorer"]
        assert notes_of(project, server) == []


def test_a_resume_names_a_plugin_that_has_changed(project):
    with ChatServer([RIGHT]) as server:
        manifest = project.run(server, run_dir="run").manifest.model_dump()
        name, plugin = next(iter(manifest["scorer"]["plugins"].items()))
        plugin["digest"] = "0" * 64
        project.write({"run/manifest.json": manifest})
        (note,) = notes_of(project, server)
    assert note.startswith(f"scorer: the plugin {name} (its code) changed")


def test_a_command_that_shrinks_the_folders_table_says_so_and_loses_nothing(project):
    with ChatServer([RIGHT]) as server:
        project.run(server, run_dir="run", samples=3)
        notes = notes_of(project, server, arms=["reference"])
        assert len(project.run(server, run_dir="run", samples=3).results) == 9
    assert notes[0].startswith("--samples: down from 3 to 1")
    assert len(server.asked) == 7
