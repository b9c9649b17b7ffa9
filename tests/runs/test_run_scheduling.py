"""The order and the pace of requests: a server's cache, and its rate limits."""

import asyncio
import json
import os
import threading
import time
from itertools import groupby, pairwise

import pytest

from bnevals_core.generation import retry
from bnevals_core.support.errors import RateLimitError
from support.project import RIGHT, VUE, case_number, outcomes, validate
from support.strict_servers import ChatServer, OllamaServer, Raw


def checks_once(request):
    return validate(VUE) if request.tools and not request.results else RIGHT


def characters_read(texts):
    """By a server that keeps only its last request, and reads what does not begin as that did."""
    return sum(len(text) - len(os.path.commonprefix([last, text])) for last, text in pairwise(["", *texts]))  # noqa: RUF071


@pytest.mark.parametrize(("cases", "samples"), [(40, 1), (6, 3)])
def test_ollama_reads_at_most_a_quarter_more_than_the_least(project, cases, samples):
    project.cases(cases, context={"name": "Zoë", "notes": "A line of the case's own. " * 20})
    with OllamaServer(checks_once) as server:
        project.run("ollama:m", ollama_url=server.url, samples=samples, arms=["plain", "tools", "checkers"])
    # As in a chat template, the tools come first.
    texts = [json.dumps([request.body.get("tools"), request.body["messages"]]).rstrip("]") for request in server.asked]
    # In sorted order every shared beginning is read once, which no cache of any size can beat.
    assert characters_read(texts) <= 1.25 * characters_read(sorted(texts))


def test_on_ollama_the_arms_still_alternate(project):
    project.cases(40, context={"name": "Zoë", "notes": "A line of the case's own. " * 40})
    with OllamaServer([RIGHT]) as server:
        project.run("ollama:m", ollama_url=server.url)
    assert len(list(groupby(request.tools for request in server.asked))) >= 6


def test_elsewhere_each_case_is_asked_in_every_arm_before_the_next_in_a_seeded_order(project):
    project.cases(8)

    def order(**plan):
        with ChatServer([RIGHT]) as server:
            project.run(server, concurrency=1, **plan)
        assert [request.tools for request in server.asked] == [False, True] * 8
        return [number for number, _ in groupby(map(case_number, server.asked))]

    first = order()
    assert sorted(first) == list(range(8))
    assert first != sorted(first)
    assert order() == first
    assert order(seed=1) != first


def test_a_long_preamble_is_sent_once_before_the_rest_go_together(project):
    project.cases(4)
    project.write({"docs.md": "A long lesson. " * 400})
    rest, answered = threading.Barrier(3), []

    def script(request):
        if request is server.asked[0]:
            answered.append(len(server.asked))
        else:
            rest.wait(30)
        return RIGHT

    with ChatServer(script) as server:
        assert outcomes(project.run(server, arms=[{"name": "docs", "docs": "docs.md"}])) == ["pass"] * 4
    assert answered == [1]


def test_ten_requests_a_minute_with_no_word_on_the_wait_answers_all_forty(project, monkeypatch):
    project.cases(20)
    # All times are a hundredth of the real ones. A slow machine only makes the limit easier to keep.
    monkeypatch.setattr("bnevals_core.generation.retry._FIRST_WAIT", retry._FIRST_WAIT / 100)
    monkeypatch.setattr("bnevals_core.generation.retry._LONGEST_WAIT", retry._LONGEST_WAIT / 100)
    lock, served = threading.Lock(), []

    def script(_):
        with lock:
            if sum(time.monotonic() - then < 0.6 for then in served) == 10:
                return Raw(429, {"error": {"message": "slow down"}})
            served.append(time.monotonic())
            return RIGHT

    with ChatServer(script) as server:
        finished = project.run(server)
    assert outcomes(finished) == ["pass"] * 40
    assert not any(result.doubtful for result in finished.results)


def test_concurrency_falls_to_what_a_service_takes_and_rises_again(impatient):
    capacity, in_flight, refused, crowds = 2, 0, 0, []

    async def request():
        nonlocal in_flight, refused
        if in_flight >= capacity:
            refused += 1
            await asyncio.sleep(0)
            raise RateLimitError("too many at once")
        in_flight += 1
        crowds.append(in_flight)
        for _ in range(10):
            await asyncio.sleep(0)
        in_flight -= 1

    async def main():
        nonlocal capacity
        requester = retry.Requester(16, 5)
        await asyncio.gather(*(requester.send(request) for _ in range(100)))
        capacity = 100
        await asyncio.gather(*(requester.send(request) for _ in range(300)))

    asyncio.run(main())
    assert refused < 60
    assert max(crowds) == 16
