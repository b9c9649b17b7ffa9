"""Errors are not failures: retries, pauses, stops and scheduling."""

import threading
import time

import pytest

from bnevals_core import SandboxError
from bnevals_core.generation import retry
from bnevals_core.stats.summary import summarize
from support.project import RIGHT, case_number, outcomes, spec
from support.strict_servers import HANG_UP, ChatServer, OllamaServer, Raw


def limited(seconds=None):
    return Raw(429, {"error": {"message": "slow down"}}, {"retry-after": seconds} if seconds else {})


def test_retry_after_pauses_every_request_to_the_model_and_the_case_then_passes(project, monkeypatch):
    project.cases(6)
    times, together, paused, pause = [], threading.Barrier(2), threading.Event(), retry.Requester._pause
    monkeypatch.setattr(retry.Requester, "_pause", lambda *arguments: (pause(*arguments), paused.set()))

    def script(request):
        times.append(time.monotonic())
        if len(times) > 2:
            return RIGHT
        together.wait(30)
        if case_number(request) == 0:
            return limited("1")
        paused.wait(30)
        return RIGHT

    with ChatServer(script) as server:
        assert outcomes(project.run(server, mcp_delta=False, concurrency=2)) == ["pass"] * 6
    assert min(times[2:]) - times[1] >= 1


def test_two_rate_limits_then_an_answer_is_a_pass(project, impatient):
    with ChatServer([limited(), HANG_UP, limited(), RIGHT]) as server:
        assert outcomes(project.run(server, mcp_delta=False)) == ["pass"]


def test_an_endless_rate_limit_is_an_error_with_its_own_exit_code(project):
    with ChatServer([limited()]) as server:
        done = project.cli(server, "--retries", 1, "--out", "out.json", "--min-pass-rate", 1)
    assert (done.returncode, len(server.asked)) == (3, 4)
    assert "incomplete" in done.stderr
    assert "slow down" in done.stderr
    assert [(arm["scored"], arm["errors"]) for arm in project.json("out.json")["runs"]] == [(0, 1), (0, 1)]


def test_errors_in_one_arm_make_no_lift(project, impatient):
    project.cases(6)
    with ChatServer(lambda request: limited() if not request.tools and case_number(request) < 3 else RIGHT) as server:
        summary = summarize(project.run(server))
    assert (summary.deltas[0].lift, summary.deltas[0].dropped, summary.complete) == (0, 3, False)


@pytest.mark.parametrize(
    "response", [Raw(200, {"choices": []}), Raw(200, "<html><p>Zoë</p></html>"), Raw(500, "<p>Zoë</p>")]
)
def test_a_broken_response_is_retried_and_then_an_error_never_an_answer(project, impatient, response):
    project.cases(1, hidden=None, assertions=[{"type": "renders_excludes", "value": "never"}])
    with ChatServer([response]) as server:
        assert outcomes(project.run(server, mcp_delta=False, retries=2)) == ["error"]
    assert len(server.asked) == 3


def test_a_bad_request_is_not_retried(project):
    with ChatServer([Raw(400, {"error": {"message": "no"}})]) as server:
        assert outcomes(project.run(server)) == ["error", "error"]
    assert len(server.asked) == 2


@pytest.mark.parametrize(
    "response",
    [
        Raw(429, {"error": {"message": "no credit", "code": "insufficient_quota"}}),
        Raw(401, {"error": {"message": "revoked"}}),
        limited("86400"),
    ],
)
def test_a_spent_quota_or_bad_key_stops_that_model_at_once_and_no_other(project, response):
    project.cases(10)
    with ChatServer([response]) as spent, ChatServer([RIGHT]) as sound:
        assert outcomes(project.run(spent, sound, concurrency=1)) == ["error"] * 20 + ["pass"] * 20
    assert len(spent.asked) == 1


def test_a_dead_endpoint_is_given_up_after_a_few_cases(project, impatient):
    project.cases(60)
    with ChatServer([HANG_UP]) as server:
        assert set(outcomes(project.run(server, mcp_delta=False, concurrency=1))) == {"error"}
    assert len(server.asked) <= 20


def test_cases_that_a_service_chokes_on_do_not_starve_the_rest(project, impatient):
    project.cases(12)
    with ChatServer(lambda request: Raw(500, "oops") if case_number(request) < 9 else RIGHT) as server:
        project.run(server, mcp_delta=False, concurrency=1)
        assert outcomes(project.run(server, mcp_delta=False, concurrency=1)) == ["error"] * 9 + ["pass"] * 3


def slow(seconds):
    return lambda _: time.sleep(seconds) or RIGHT


def test_time_in_our_queue_is_not_charged_to_a_request(project):
    project.cases(20)
    with ChatServer(slow(0.06)) as server:
        assert set(outcomes(project.run(server, concurrency=1, timeout=2, retries=0))) == {"pass"}


def test_a_timeout_is_an_error_and_a_late_reply_leaves_one_result(project, impatient):
    project.cases(2)
    late = threading.Event()

    def script(request):
        if case_number(request) == 0:
            late.wait(30)
        return RIGHT

    with ChatServer(script) as server:
        plan = {"mcp_delta": False, "samples": 2, "run_dir": "run"}
        first = project.run(server, timeout=1, retries=0, **plan)
        late.set()
        second = project.run(server, **plan)
    assert (outcomes(first), outcomes(second)) == (["error", "error", "pass", "pass"], ["pass"] * 4)
    assert "--timeout" in first.results[0].error
    assert [len(result.exchanges) for result in second.results] == [1] * 4


def test_a_sandbox_failure_is_an_error_and_the_paid_reply_is_kept(project, monkeypatch):
    async def broken(*_, **__):
        raise SandboxError("The sandbox cannot start.")

    with ChatServer([RIGHT]) as server:
        with monkeypatch.context() as patch:
            patch.setattr(project.scorer, "ascore_reply", broken)
            assert [result.error for result in project.run(server).results] == ["The sandbox cannot start."] * 2
        assert outcomes(project.run(server)) == ["pass", "pass"]
    assert len(server.asked) == 2


def test_models_run_side_by_side_each_with_its_own_concurrency(project):
    project.cases(3)
    # It opens only when both models have three requests in flight.
    together = threading.Barrier(6)
    with ChatServer(lambda _: together.wait(30) * "" + RIGHT, models=["a", "b"]) as server:
        assert set(outcomes(project.run(spec(server, "a"), spec(server, "b"), concurrency=3, retries=0))) == {"pass"}


def test_models_on_one_ollama_run_in_turn(project):
    project.cases(3)
    with OllamaServer([RIGHT], models=["a", "b"]) as server:
        project.run("ollama:a", "ollama:b", ollama_url=server.url, concurrency=4)
    assert [request.body["model"] for request in server.asked] == ["a"] * 6 + ["b"] * 6


def test_scoring_holds_no_request_slot(project, monkeypatch):
    import asyncio

    project.cases(4)
    score = project.scorer.ascore_reply

    async def after_every_request(*arguments, **more):
        async with asyncio.timeout(30):
            while len(server.asked) < 4:
                await asyncio.sleep(0.01)
        return await score(*arguments, **more)

    monkeypatch.setattr(project.scorer, "ascore_reply", after_every_request)
    with ChatServer([RIGHT]) as server:
        assert outcomes(project.run(server, mcp_delta=False, concurrency=1)) == ["pass"] * 4


def test_a_proxy_sees_no_request_to_a_local_ollama(project):
    with OllamaServer([RIGHT]) as server, ChatServer() as proxy:
        env = dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), proxy.root) | {"NO_PROXY": "", "no_proxy": ""}
        done = project.cli("ollama:m", "--ollama-url", server.url, env=env)
    assert (done.returncode, len(server.asked), proxy.requests) == (0, 2, [])


@pytest.mark.parametrize(("headers", "doublings"), [({}, [1, 2, 3]), ({"retry-after": 0}, [1, 1, 1])])
def test_waits_double_only_where_the_service_names_none(project, monkeypatch, headers, doublings):
    waits = []
    monkeypatch.setattr("bnevals_core.generation.retry._back_off", lambda failures: waits.append(failures) or 0)
    with ChatServer([*[Raw(429, "slow down", headers)] * 3, RIGHT]) as server:
        assert (outcomes(project.run(server, mcp_delta=False)), waits) == (["pass"], doublings)
