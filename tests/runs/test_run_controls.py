"""Apps and controls through a run: asking, resuming, rescoring and merging. The cases and answers are model-written."""

import asyncio

import pytest

from bnevals_core import Plan, RefusedError, load_run, merge, rescore, summarize
from bnevals_core.runs.preview import preview
from support.project import spec
from support.strict_servers import ChatServer

DOOR = {
    "id": "door",
    "kind": "app",
    "tier": "T1",
    "prompt": 'A paragraph reads "shut", and "open" once the button is clicked.',
    "steps": [
        {"type": "selector_text", "selector": "p", "value": "shut"},
        {"type": "after_click", "selector": "button"},
        {"type": "selector_text", "selector": "p", "value": "open"},
    ],
}
BASENATIVE = """<div id="app"><p>{{ door() }}</p><button @click="door.set('open')">Open</button></div>
<script type="module">
import { hydrate, signal } from '@basenative/runtime';
hydrate(document.getElementById('app'), { door: signal('shut') });
</script>"""
REACT = """<div id="app"></div><script type="module">
import { useState } from 'react';
import { createRoot } from 'react-dom/client';
function App() {
  const [door, setDoor] = useState('shut');
  return <><p>{door}</p><button onClick={() => setDoor('open')}>Open</button></>;
}
createRoot(document.getElementById('app')).render(<App />);
</script>"""
REACT_WITH_DOCS = {"name": "react-docs", "framework": "react", "docs": "react.md"}


def fluent(request):
    return f"```html\n{REACT if 'in React' in request.prompt else BASENATIVE}\n```"


def table(finished):
    return [(result.arm, result.outcome) for result in finished.results]


@pytest.fixture
def project(project):
    project.write({"prompts/door.json": DOOR, "react.md": "Use hooks."})
    return project


@pytest.fixture
def server():
    with ChatServer(fluent) as started:
        yield started


def test_a_control_is_scored_in_its_framework_and_has_gaps_but_no_lift(project, server):
    finished = project.run(server, arms=["react", "plain", "tools"], kind="app")
    assert table(finished) == [("plain", "pass"), ("tools", "pass"), ("react", "pass")]
    summary = summarize(finished)
    assert [(delta.arm, delta.baseline) for delta in summary.deltas] == [("tools", "plain")]
    assert [(gap.arm, gap.control) for gap in summary.gaps] == [("plain", "react"), ("tools", "react")]
    assert finished.manifest.arm("react").framework_version == project.scorer.framework_version("react") != ""
    assert load_run(finished.folder) == finished


def test_with_no_arm_in_basenative_lifts_are_over_the_first(project, server):
    summary = summarize(project.run(server, arms=["react", REACT_WITH_DOCS], kind="app", min_lift=0))
    assert ([(delta.arm, delta.baseline) for delta in summary.deltas], summary.gaps) == ([("react-docs", "react")], [])


def test_arms_are_added_to_a_folder_without_asking_again_or_moving_the_baseline(project, server):
    settings = {"kind": "app", "run_dir": "run"}
    project.run(server, arms=["react"], **settings)
    project.run(server, arms=["plain"], **settings)
    plan = Plan(models=[spec(server)], arms=["reference", "react"], **settings)
    (estimate,) = asyncio.run(preview(plan)).estimates
    assert (estimate.reused, estimate.fewest_requests) == (1, 1)
    finished = project.run(server, arms=plan.arms, **settings)
    assert (table(finished), len(server.asked)) == ([("plain", "pass"), ("reference", "pass"), ("react", "pass")], 3)
    with pytest.raises(RefusedError, match="--min-lift needs a lift"):
        project.run(server, arms=["react", REACT_WITH_DOCS], min_lift=0, **settings)


def test_another_version_of_a_framework_scores_again_and_asks_nothing(project, server, monkeypatch):
    first = project.run(server, arms=["react"], kind="app", run_dir="run")
    monkeypatch.setattr(project.scorer, "framework_version", lambda _: "99.0.0")
    second = project.run(server, arms=["react"], kind="app", run_dir="run")
    assert (second.manifest.arms[0].framework_version, len(server.asked)) == ("99.0.0", 1)
    assert (first.folder / "journal.jsonl").read_text("ascii").count('"kind":"score"') == 2


def test_controls_are_merged_and_rescored_with_pictures(project, server):
    parts = [project.run(server, arms=[arm], kind="app", run_dir=arm).folder for arm in ("react", "plain")]
    merged = merge(parts, "merged")
    assert table(merged) == [("plain", "pass"), ("react", "pass")]
    project.write({"prompts/door.json": DOOR | {"steps": [*DOOR["steps"], DOOR["steps"][0]]}})
    done = rescore("merged", corpus="prompts", engine="bundled", screenshots=True)
    assert (table(done.after), len(done.flips)) == ([("plain", "fail"), ("react", "fail")], 2)
    assert all(result.score.screenshot for result in done.after.results)


@pytest.mark.parametrize(
    ("files", "plan", "words"),
    [
        ({}, {"kind": None}, "a template is always BaseNative: c00. Choose the apps with --kind app"),
        ({}, {"cases": ["c00"]}, "No case matches --kind and --case at once"),
        ({}, {"min_lift": 0}, "--min-lift needs a lift"),
        ({}, {"arms": ["plain", "tools", "react"], "must_help": ["react"]}, "can judge only tools"),
        ({}, {"arms": [{"name": "react", "docs": "react.md"}]}, "is built in"),
        ({}, {"arms": [REACT_WITH_DOCS | {"tools": ["validate_template"]}]}, "know only BaseNative"),
        ({}, {"arms": [REACT_WITH_DOCS | {"env": {"A": "b"}}]}, "has no server, and so no use for env"),
        ({}, {"arms": [REACT_WITH_DOCS | {"hint": "Look."}]}, "has a hint, but no tools"),
        ({"prompts/door.json": DOOR | {"starter": "<script></script>"}}, {}, "has no starter in React"),
        ({"fixtures/door.react.html": REACT.replace("'open'", "'ajar'")}, {}, "door.react.html: this fixture fails"),
    ],
)
def test_what_a_control_cannot_do_is_refused_before_anything_is_asked(project, server, files, plan, words):
    project.write(files)
    with pytest.raises(RefusedError, match=words):
        project.run(server, **{"arms": ["plain", "react"], "kind": "app"} | plan)
    assert server.asked == []


def test_a_folder_with_a_control_refuses_templates_even_when_the_command_names_none(project, server):
    project.run(server, arms=["react"], kind="app", run_dir="run")
    with pytest.raises(RefusedError, match="The arm react asks for apps"):
        project.run(server, arms=["plain"], run_dir="run")
