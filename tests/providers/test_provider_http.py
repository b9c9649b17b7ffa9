"""URLs, proxies, and what a status means."""

import json
import threading
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from bnevals_core import FinalError, ModelUnavailableError, ProviderError, Reply, TemporaryError, Turn
from bnevals_core.generation import http
from bnevals_core.plugins import loader
from bnevals_core.testing.loopback import Loopback
from support.provider_session import CALL, SERVERS, Session, one_turn
from support.strict_servers import ChatServer, Raw, Say


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.2", "[::1]:80", "0.0.0.0", "a:b@127.0.0.1"])
def test_loopback(host):
    assert http.is_loopback(f"http://{host}/v1")


@pytest.mark.parametrize("host", ["localhost.example", "127.0.0.1.example", "localhost@a.example", "192.0.2.1", ""])
def test_not_loopback(host):
    assert not http.is_loopback(f"http://{host}/localhost")


def test_credentials_are_removed():
    assert http.without_credentials("https://a:p@ss@host.example:1/v1?key=k#f") == "https://host.example:1/v1"


@pytest.mark.parametrize(
    "url", ["canary:8000", "ftp://canary", "http://", "http://a:canary/x@host", "http://a b", "http://[x"]
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(ValidationError, match="must be a URL") as caught:
        loader.provider("openaiCompatible").Options(base_url=url)
    assert "canary" not in str(caught.value)


@pytest.mark.parametrize(
    ("status", "error", "headers", "kind"),
    [
        *((status, "no", {}, TemporaryError) for status in (408, 409, 429, 500, 503, 529)),
        *((status, "no", {}, FinalError) for status in (400, 413, 422)),
        (429, {"code": "rate_limit_exceeded", "message": "See insufficient_quota"}, {}, TemporaryError),
        (429, {"type": "insufficient_quota"}, {}, ModelUnavailableError),
        (429, {"code": "credit_balance_exhausted"}, {}, ModelUnavailableError),
        (429, {"code": "project_spend_limit_exceeded"}, {}, ModelUnavailableError),
        (429, {"code": "organization_usage_limit_exceeded"}, {}, ModelUnavailableError),
        (429, {"code": "quota_exceeded"}, {}, ModelUnavailableError),
        (429, {"error_code": "enforced_spend_limit_reached"}, {}, ModelUnavailableError),
        (402, "no", {}, ModelUnavailableError),
        (402, "no", {"retry-after": "1"}, TemporaryError),
        (200, {"code": 502}, {}, TemporaryError),
        (200, {"code": 402}, {}, ModelUnavailableError),
    ],
)
def test_whether_to_ask_again(status, error, headers, kind):
    assert type(Reply(status, headers, json.dumps({"error": error}).encode(), "there").error()) is kind


def test_retry_after():
    def wait(header):
        return Reply(429, {"retry-after": header}, b"", "there").error().retry_after

    assert [wait(header) for header in ("2", "0.5", "-1", "nan", "inf", "soon", "1:2", "")] == [2, 0.5, 0, *[None] * 5]
    assert wait(formatdate(time.time() + 3600, usegmt=True)) == pytest.approx(3600, abs=120)


@pytest.mark.parametrize("name", SERVERS)
def test_a_remote_host_is_reached_through_the_proxy(name, monkeypatch):
    with Loopback(lambda request: Raw(502, "the proxy speaks")) as proxy:
        for variable, value in {"http_proxy": proxy.root, "no_proxy": ""}.items():
            monkeypatch.setenv(variable, value)
            monkeypatch.setenv(variable.upper(), value)
        with Session(name, "http://model.invalid") as session, pytest.raises(TemporaryError, match="the proxy speaks"):
            session.preflight()
    assert proxy.requests[0].path.startswith("http://model.invalid")


def test_an_oversized_answer_is_refused(monkeypatch):
    monkeypatch.setattr(http, "MAX_REPLY_BYTES", 1000)
    with pytest.raises(FinalError, match="in one answer"):
        one_turn("openaiCompatible", "x" * 1001)


def test_a_broken_compressed_answer_is_temporary():
    with pytest.raises(TemporaryError):
        one_turn("openaiCompatible", Raw(200, "not gzip", {"content-encoding": "gzip"}))


def test_an_answer_that_came_too_late_is_not_taken_for_the_next():
    given_up = threading.Event()

    def script(request):
        given_up.wait(60)
        return request.prompt

    with ChatServer(script) as server, Session("openaiCompatible", server.url, timeout=0.2) as session:
        with pytest.raises(TemporaryError, match=r"within 0\.2 s\. --timeout"):
            session.ask(prompt="slow")
        given_up.set()
        session.provider.options = session.provider.options.model_copy(update={"timeout": 60})
        assert session.ask(prompt="next").text == "next"


def places(value):
    keys = range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", SERVERS)
def test_a_damaged_answer_gives_a_turn_or_one_of_our_errors(name):
    with SERVERS[name]([Say("<p></p>", [CALL])]) as server, Session(name, server.url) as session:
        session.ask()
        whole = json.dumps(server.say(server.script[0], server.asked[0], 0))

        @given(st.data(), st.sampled_from([None, "", "\ud800", -1, 1.5, True, [], [None], {}, {"type": "x"}]))
        def damage(data, junk):
            body = json.loads(whole)
            found = list(places(body))
            parent, key = found[data.draw(st.integers(0, len(found) - 1))]
            parent[key] = junk
            server.script = [Raw(200, body)]
            try:
                assert isinstance(session.ask(), Turn)
            except ProviderError as error:
                assert server.url in str(error)

        damage()
