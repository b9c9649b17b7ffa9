"""URLs, secrets, proxies and damaged answers."""

import json
import threading
import time
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from bnevals_core import ProviderError, Reply, TemporaryError, Turn
from bnevals_core.generation.redact import MASK, Redactor, secrets_in
from bnevals_core.plugins import loader
from bnevals_core.support.urls import is_loopback, without_credentials
from bnevals_core.testing.loopback import Loopback, Streamed
from support.provider_session import CALL, SERVERS, Session, one_turn
from support.strict_servers import ChatServer, Raw, Say


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:1", "127.0.0.2", "[::1]:80", "0.0.0.0", "a:b@127.0.0.1"])
def test_loopback(host):
    assert is_loopback(f"http://{host}/v1")


@pytest.mark.parametrize("host", ["localhost.example", "127.0.0.1.example", "localhost@a.example", "192.0.2.1", ""])
def test_not_loopback(host):
    assert not is_loopback(f"http://{host}/localhost")


def test_credentials_are_removed():
    assert without_credentials("https://a:p@ss@host.example:1/v1?key=k#f") == "https://host.example:1/v1"


@pytest.mark.parametrize("key", ["sk-0123456789abcdef", "hunter2", "XkQzPwLm", "lower-case-words-only"])
def test_a_key_in_the_path_is_sent_and_never_shown(key):
    with Loopback(lambda request: Raw(500, f"no route {request.path}")) as server:
        url = f"{server.root}/{key}/v1"
        with Session("openaiCompatible", url) as session, pytest.raises(TemporaryError) as caught:
            session.ask()
    assert server.requests[0].path == f"/{key}/v1/chat/completions"
    assert key not in str(caught.value)
    assert key not in without_credentials(url)
    assert without_credentials(url) != without_credentials(url.replace(key, key + "2"))
    assert without_credentials(without_credentials(url)) == without_credentials(url)


@pytest.mark.parametrize("path", ["/v1beta/openai", "/compatible-mode/v1", "/inference/v1", "/deployments/gpt-4o-mini"])
def test_an_apis_own_path_stays(path):
    assert without_credentials(f"https://host.example{path}") == f"https://host.example{path}"


def test_secrets_in_options_are_found_and_masked_at_any_depth():
    options = {"extra_body": {"routes": [{"api_key": "abc", "top_k": "1"}], "api_keys": ["def"], "max_tokens": "9"}}
    assert list(secrets_in(options)) == ["abc", "def"]
    masked = {"routes": [{"api_key": MASK, "top_k": "1"}], "api_keys": [MASK], "max_tokens": "9"}
    assert Redactor(secrets_in(options)).options(options) == {"extra_body": masked}


@pytest.mark.parametrize(
    "url", ["canary:8000", "ftp://canary", "http://", "http://a:canary/x@host", "http://a b", "http://[x"]
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(ValidationError, match="must be a URL") as caught:
        loader.provider("openaiCompatible").Options(base_url=url)
    assert "canary" not in str(caught.value)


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


def test_a_broken_compressed_answer_is_temporary():
    with pytest.raises(TemporaryError):
        one_turn("openaiCompatible", Raw(200, "not gzip", {"content-encoding": "gzip"}))


def test_an_answer_that_came_too_late_is_not_taken_for_the_next():
    given_up = threading.Event()

    def script(request):
        given_up.wait(60)
        return request.prompt

    with ChatServer(script) as server, Session("openaiCompatible", server.url, timeout=0.2) as session:
        with pytest.raises(TemporaryError, match=r"for 0\.2 s\. Raise --timeout"):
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
@pytest.mark.parametrize("streamed", [False, True])
def test_a_damaged_answer_gives_a_turn_or_a_doubtful_error(name, streamed):
    with SERVERS[name]([Say("<p></p>", [CALL])]) as server, Session(name, server.url) as session:
        session.ask()
        said = server.say(server.script[0], server.asked[0], 0)
        whole = json.dumps(list(server.events(said)) if streamed else said)

        def frame(event):
            return server.frame(event) if isinstance(event, dict) or event == "[DONE]" else "data: 1\n\n"

        @given(st.data(), st.sampled_from([None, "", "\ud800", -1, 1.5, True, [], [None], {}, {"type": "x"}]))
        def damage(data, junk):
            body = json.loads(whole)
            found = list(places(body))
            parent, key = found[data.draw(st.integers(0, len(found) - 1))]
            parent[key] = junk
            server.script = [Streamed(200, [frame(event) for event in body]) if streamed else Raw(200, body)]
            try:
                assert isinstance(session.ask(), Turn)
            except ProviderError as error:
                assert server.url in str(error)
                assert error.doubtful

        damage()
