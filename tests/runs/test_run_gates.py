"""Gates: on a rate, a lift or a verdict, and never decided by doubtful samples or old answers."""

import pytest

from bnevals_core import Plan, RefusedError, summarize
from bnevals_core.runs.gates import check_gates
from support.made_runs import make_run
from support.project import RIGHT, WRONG, careful, case_number
from support.strict_servers import ChatServer, Raw


def judged(finished, **gates):
    return {gate.arm: gate.outcome for gate in check_gates(Plan(models=["any:one"], **gates), summarize(finished))}


def second_tries():
    """Right with tools, but in the odd cases only after a 500. Without tools it gets those wrong."""
    seen = set()

    def script(request):
        number = case_number(request)
        if request.tools and number % 2 and number not in seen:
            seen.add(number)
            return Raw(500, "oops")
        return WRONG if number % 2 and not request.tools else RIGHT

    return script


def test_gates_judge_a_rate_a_lift_and_a_verdict_by_arm(project):
    project.cases(20)
    with ChatServer(careful) as server:
        finished = project.run(server)
    assert judged(finished, min_pass_rate=0.5) == {"plain": "pass", "tools": "pass"}
    assert judged(finished, min_pass_rate=0.51) == {"plain": "fail", "tools": "pass"}
    assert judged(finished, min_pass_rate={"tools": 1}) == {"tools": "pass"}
    assert judged(finished, min_pass_rate={"*": 1, "plain": 0}) == {"plain": "pass", "tools": "pass"}
    assert judged(finished, min_lift=0.5) == {"tools": "pass"}
    assert judged(finished, min_lift={"tools": 0.51}) == {"tools": "fail"}
    assert judged(finished, must_help=["tools"]) == {"tools": "pass"}


def test_doubtful_samples_leave_a_gate_undecided_only_where_they_could_turn_it(project, impatient):
    project.cases(20)
    with ChatServer(second_tries()) as server:
        finished = project.run(server)
    assert judged(finished, min_pass_rate={"tools": 0.5}) == {"tools": "pass"}
    assert judged(finished, min_pass_rate={"tools": 0.8}) == {"tools": "undecided"}
    assert judged(finished, min_lift=0) == {"tools": "pass"}
    assert judged(finished, min_lift=0.3) == {"tools": "undecided"}
    assert judged(finished, min_lift=0.6) == {"tools": "fail"}
    assert judged(finished, must_help=["tools"]) == {"tools": "undecided"}


def test_doubt_in_the_baseline_that_could_turn_a_verdict_leaves_its_gate_undecided():
    finished = make_run({("m", False): "p" * 10, ("m", True): "P" * 10})
    assert judged(finished, must_help=["tools"]) == {"tools": "undecided"}


def test_a_gate_that_is_decided_gives_the_strict_figure_too_where_it_differs():
    finished = make_run({("m", False): "PF", ("m", True): "Pp"})
    gates = check_gates(Plan(models=["any:one"], min_pass_rate=0.5, min_lift=0), summarize(finished))
    assert [gate.message for gate in gates] == [
        "m (plain) passed 1 of 2, which meets --min-pass-rate 0.5.",
        "m (tools) passed 2 of 2 (strict 50.0%), which meets --min-pass-rate 0.5.",
        "m (tools) has a lift of +0.500 (strict +0.000) over plain, which meets --min-lift 0.",
    ]


def test_a_gate_is_not_judged_on_part_of_a_run(project):
    project.cases(2)
    with ChatServer(lambda request: Raw(503, "down") if case_number(request) else RIGHT) as server:
        finished = project.run(server, retries=0)
    assert judged(finished, min_pass_rate=0.1) == {"plain": "undecided", "tools": "undecided"}


@pytest.mark.parametrize(
    ("gate", "code", "told"),
    [
        (("--min-pass-rate", "tools=0.9"), 3, "only 50.0% if its 1 doubtful"),
        (("--must-help", "tools", "--min-lift", "0.3"), 1, "has the verdict inconclusive"),
    ],
)
def test_an_undecided_gate_exits_3_unless_another_fails(project, gate, code, told):
    project.cases(2)
    with ChatServer(second_tries()) as server:
        done = project.cli(server, *gate)
    assert done.returncode == code
    assert told in done.stderr


def test_the_gate_that_failed_is_named_last(project):
    project.cases(2)
    with ChatServer([RIGHT]) as server:
        done = project.cli(server, "--min-lift", "0.5", "--must-help", "tools", "--min-pass-rate", "0.5")
    headings = [line.partition(":")[0] for line in done.stderr.splitlines()[-4:]]
    assert headings == ["Gate passed", "Gate passed", "Gate FAILED", "Gate FAILED"]


def test_a_gate_resumes_only_when_run_dir_says_so(project):
    project.cases(4)
    with ChatServer([Raw(429, "slow down"), RIGHT]) as server:
        plan = {"mcp_delta": False, "retries": 0, "min_pass_rate": 0.7}
        first = project.run(server, **plan)
        server.script = [WRONG]
        assert summarize(project.run(server, **plan)).runs[0].passed == 0
        assert summarize(project.run(server, run_dir=first.folder, **plan)).runs[0].passed == 3


@pytest.mark.parametrize(
    ("plan", "told"),
    [
        ({"min_pass_rate": {"tool": 0.5}}, "names the arm tool"),
        ({"min_lift": {"plain": 0.1}}, "can judge only tools"),
        ({"min_lift": 0, "mcp_delta": False}, "needs a lift"),
        ({"must_help": ["checkers"]}, "names the arm checkers"),
    ],
)
def test_a_gate_that_could_never_be_judged_is_refused(project, plan, told):
    with ChatServer() as server, pytest.raises(RefusedError, match=told):
        project.run(server, **plan)
