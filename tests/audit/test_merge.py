"""Shards, models and arms join into the run that one machine would have made, or are refused with every reason."""

import pytest

from bnevals_core import Plan, RefusedError, merge, run, summarize, verify
from support.cli import bn_evals
from support.model_server import Raw
from support.project import RIGHT, WRONG, careful, case_number, essence, outcomes, spec
from support.published import Forger, command, snapshot
from support.strict_servers import ChatServer


def shards(project, count, *models, **plan):
    return [project.run(*models, shard=(i, count), run_dir=f"s{i}", **plan).folder for i in range(1, count + 1)]


def figures(finished):
    return summarize(finished).model_dump(exclude={"runs": {"__all__": {"seconds"}}})


@pytest.mark.parametrize(("cases", "count"), [(5, 3), (2, 3), (2, 1)])
def test_merged_shards_equal_an_unsharded_run(project, server, cases, count):
    project.cases(cases)
    models = spec(server, "m"), spec(server, "n")
    whole = project.run(*models, samples=2, run_dir="whole")
    merged = merge(reversed(shards(project, count, *models, samples=2)))
    assert essence(merged) == essence(whole)
    assert figures(merged) == figures(whole)
    assert merged.manifest.shard is None
    assert verify(merged.folder, allow_unsigned=True).verified


def test_the_command_writes_a_new_run_and_its_reports(project, server):
    project.cases(4)
    folders = shards(project, 2, server)
    before = [snapshot(folder) for folder in folders]
    done = bn_evals("merge", *folders, "--run-dir", "all", "--out", "all.json")
    assert done.returncode == 0
    assert "shard" not in done.stdout
    assert [(arm["passed"], arm["scored"]) for arm in project.json("all.json")["runs"]] == [(2, 4), (4, 4)]
    assert [snapshot(folder) for folder in folders] == before

    for flags in (["--run-dir", "all"], ["--run-dir", "s1/inside"], ["--out", "s1/r.md"], ["--out", "r.doc"]):
        assert command("merge", *folders, *flags).returncode == 2
    assert not (project.root / ".bn-evals").exists()


def test_every_problem_is_listed_at_once(project, server):
    project.cases(4)
    project.run(spec(server, "m"), shard=(1, 4), run_dir="a")
    project.run(spec(server, "m"), shard=(1, 4), run_dir="b", temperature=0.5, samples=2)
    project.cases(1, hidden=None)
    project.run(spec(server, "n"), shard=(2, 4), run_dir="c", mcp_delta=False, max_tool_rounds=2)
    Forger(project.root / "b").edit("manifest.json", lambda manifest: manifest["models"][0].update(digest="abc"))
    Forger(project.root / "c").edit("manifest.json", lambda manifest: manifest["engine"].update(digest="f" * 64))
    Forger(project.root / "c").edit("manifest.json", lambda manifest: manifest["scorer"].update(digest="f" * 64))
    done = command("merge", "a", "b", "c", "absent")
    assert done.returncode == 2
    for expected in (
        "absent is not a run",
        "Shard 1/4 is given more than once, an overlap: a, b",
        "missing 2/4, 3/4, 4/4",
        "For openaiCompatible:n",
        "The corpus differs between a and c, in 1 case: c00",
        "The engine differs",
        "The scorer differs between a and c: bn-evals' own scoring code",
        "--samples differs: 1 in a, c; 2 in b",
        "--max-tool-rounds differs",
        "the digest differs: null in a; abc in b",
        "option temperature differs",
    ):
        assert expected in done.stderr
    assert not (project.root / ".bn-evals").exists()


@pytest.mark.parametrize(
    ("second", "problem"),
    [({"shard": (2, 3)}, "different splits"), ({}, "whole run"), ({"shard": (2, 2), "cases": ["c00"]}, "--case")],
)
def test_runs_that_are_not_parts_of_one_split_are_refused(project, server, second, problem):
    project.cases(3)
    project.run(server, shard=(1, 2), run_dir="a")
    project.run(server, run_dir="b", **second)
    with pytest.raises(RefusedError, match=problem):
        merge(["a", "b"])


def test_each_machine_may_serve_the_model_itself_but_two_remote_hosts_are_two_models(project, server):
    project.cases(2)
    with ChatServer(careful) as other:
        project.run("openaiCompatible:m", base_url=server.url, shard=(1, 2), run_dir="a")
        project.run("openaiCompatible:m", base_url=other.url, shard=(2, 2), run_dir="b")
    assert [result.outcome for result in merge(["a", "b"]).results] == ["pass", "fail", "pass", "pass"]
    Forger(project.root / "b").edit(
        "manifest.json", lambda data: data["models"][0].update(endpoint="https://b.invalid")
    )
    with pytest.raises(RefusedError, match="endpoint differs"):
        merge(["a", "b"])


def test_a_shards_errors_stay_errors_and_the_merged_run_can_be_finished(project):
    project.cases(2)
    is_down = [True]
    with ChatServer(lambda asked: Raw(400, {}) if is_down[0] and case_number(asked) else RIGHT) as server:
        done = command("merge", *shards(project, 2, server), "--run-dir", "all")
        assert done.returncode == 3
        assert "2 of 4 results are errors" in done.stderr
        is_down[0] = False
        server.asked.clear()
        assert summarize(project.run(server, run_dir="all")).complete
        assert [case_number(asked) for asked in server.asked] == [1, 1]


def test_runs_of_other_models_and_arms_join_into_one_table(project, server):
    project.cases(2)
    m, n = spec(server, "m"), spec(server, "n")
    whole = project.run(m, n, arms=["plain", "reference", "checkers"])
    parts = [
        project.run(m, arms=["reference"]),
        project.run(m, arms=["plain"]),
        project.run(n, arms=["plain", "reference", "checkers"]),
        *(project.run(m, arms=["checkers"], shard=(index, 2)) for index in (1, 2)),
    ]
    merged = merge(part.folder for part in parts)
    assert essence(merged) == essence(whole)
    assert not any(map(merged.manifest.earlier_command, merged.results))
    assert verify(merged.folder, allow_unsigned=True).verified


def test_an_arm_that_a_model_lacks_is_an_error_until_it_is_asked(project, server):
    project.run(spec(server, "m"), run_dir="a")
    project.run(spec(server, "n"), run_dir="b", mcp_delta=False)
    assert outcomes(merge(["a", "b"], "all")) == ["pass", "pass", "pass", "error"]
    assert outcomes(project.run(spec(server, "n"), run_dir="all")) == ["pass"] * 4


def test_a_baseline_that_two_runs_answered_differently_is_never_chosen_silently(project):
    plain = [RIGHT, RIGHT, WRONG]
    with ChatServer(lambda asked: RIGHT if asked.tools else plain.pop(0)) as server:
        for folder, arm in (("a", "tools"), ("same", "checkers"), ("other", "checkers")):
            project.run(server, run_dir=folder, arms=["plain", arm])
    assert outcomes(merge(["a", "same"])) == ["pass"] * 3
    with pytest.raises(RefusedError, match="--keep-first"):
        merge(["a", "other"])
    assert outcomes(merge(["other", "a"], keep_first=True))[0] == "fail"
    with pytest.raises(RefusedError, match="given more than once"):
        merge(["a", "a"], keep_first=True)


def test_one_name_for_two_models_or_two_arms_is_refused(project, server):
    for name in "mn":
        project.write({"docs.txt": f"Docs of {name}."})
        models = [{"model": spec(server, name), "label": "mine"}]
        run(Plan(models=models, arms=[{"name": "docs", "docs": "docs.txt"}], run_dir=name), scorer=project.scorer)
    told = command("merge", "m", "n").stderr
    assert "For the model mine, the name differs" in told
    assert "For the arm docs, the digest of the text before the prompt differs" in told
